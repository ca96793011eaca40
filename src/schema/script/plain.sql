-- snowflake @version@, the plain edition: 64-bit, time-ordered ids for a PostgreSQL server that allows
-- no C extension. Run this as the owner of the database. It installs, upgrades an earlier version in
-- place, and can be run again. It is one statement, so it is all or nothing in any tool.
DO $snowflake$
DECLARE
  target CONSTANT name := (parse_ident('@extschema@'))[1];
  -- Heartbeats wait until this commits, so it must not wait long behind anyone else.
  wanted CONSTANT jsonb := '{"search_path": "pg_catalog, pg_temp", "client_min_messages": "warning",
    "standard_conforming_strings": "on", "check_function_bodies": "off", "lock_timeout": "2s", "role": null}';
  callers jsonb := (SELECT pg_catalog.jsonb_object_agg(name, pg_catalog.current_setting(name))
    FROM pg_catalog.jsonb_object_keys(wanted) name);
  found_in name;
  owner name;
  installed integer[] := '{0}';
  obstacle text;
  detail text;
  hint text;
BEGIN
  PERFORM pg_catalog.set_config(key, value, true) FROM pg_catalog.jsonb_each_text(wanted) WHERE value IS NOT NULL;
  IF current_setting('server_version_num')::integer < 140000 THEN
    RAISE feature_not_supported USING MESSAGE = 'snowflake needs PostgreSQL 14 or later',
      HINT = 'Upgrade the server first.';
  ELSIF NOT pg_has_role('pg_database_owner', 'MEMBER') THEN
    RAISE insufficient_privilege USING
      MESSAGE = format('must be owner of database %I to install snowflake', current_database()),
      DETAIL = 'Clients trust no registry that another role has installed.',
      HINT = 'Run this as the database''s owner, or as a member of that role.';
  ELSIF EXISTS (SELECT FROM pg_extension WHERE extname = 'snowflake') THEN
    RAISE duplicate_object USING MESSAGE = 'this database has extension "snowflake" already',
      HINT = 'Use that, or move to a new database with snowflake-change-edition.';
  END IF;

  SELECT n.nspname, pg_get_userbyid(p.proowner) INTO found_in, owner
  FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
  WHERE p.proname = '_snowflake_plain_version' AND pg_has_role(p.proowner, 'pg_database_owner', 'MEMBER');
  IF found_in <> target THEN
    RAISE duplicate_object USING MESSAGE = format('snowflake is installed in schema %I already', found_in),
      DETAIL = 'Two registries in one database would grant the same node ids.',
      HINT = format('To upgrade it, use the script of make plain SCHEMA=%s.', found_in);
  ELSIF FOUND THEN
    installed := string_to_array(@extschema@._snowflake_plain_version(), '.');
    IF installed > string_to_array('@version@', '.')::integer[] THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('snowflake %s is installed, and this script is version @version@',
          array_to_string(installed, '.')),
        HINT = 'Use the later script.';
    END IF;
    -- New objects must have the owner of the old ones, whose functions run with that role's rights.
    PERFORM set_config('role', owner, true);
    LOCK TABLE @extschema@.snowflake_claim IN SHARE UPDATE EXCLUSIVE MODE;
    IF installed < string_to_array('@version@', '.')::integer[] THEN
      -- This waits for the transactions that have drawn, and holds off new ones. A draw that went on
      -- under the old code would miss its helpers.
      ALTER SEQUENCE @extschema@._snowflake_shift OWNED BY NONE;
    END IF;
  END IF;

  IF to_regnamespace('@extschema@') IS NULL THEN
    CREATE SCHEMA @extschema@;
  END IF;
  -- The owner of a schema can replace anything in it. Schema public is the host's. The private schema
  -- may be left from an installation whose other schema was dropped.
  SELECT format('schema %I belongs to role %s', n.nspname, n.nspowner::regrole) INTO obstacle
  FROM pg_namespace n
  WHERE n.nspname = target AND target <> 'public' AND NOT pg_has_role(n.nspowner, 'pg_database_owner', 'MEMBER')
    OR n.nspname = 'snowflake_internal' AND (pg_get_userbyid(n.nspowner) <> current_user
      OR NOT EXISTS (SELECT FROM pg_proc p WHERE p.pronamespace = n.oid AND p.proname = 'is_extension'));
  IF NOT FOUND THEN
    SELECT pg_describe_object(o.tableoid, o.oid, 0) || ' exists already' INTO obstacle FROM (
      SELECT tableoid, oid, proname, pronamespace, proowner FROM pg_proc UNION ALL
      SELECT tableoid, oid, relname, relnamespace, relowner FROM pg_class UNION ALL
      SELECT tableoid, oid, typname, typnamespace, typowner FROM pg_type
    ) o (tableoid, oid, name, namespace, role)
    WHERE o.namespace = to_regnamespace('@extschema@') AND o.name = ANY ('@names@')
      AND pg_get_userbyid(o.role) IS DISTINCT FROM owner;
  END IF;
  IF obstacle IS NOT NULL THEN
    RAISE duplicate_object USING MESSAGE = 'cannot install snowflake: ' || obstacle,
      HINT = 'Rename it, or choose another schema with make plain SCHEMA=name.';
  END IF;
  CREATE SCHEMA IF NOT EXISTS snowflake_internal;

@steps@

  -- The caller's transaction may go on.
  PERFORM pg_catalog.set_config(key, value, true) FROM jsonb_each_text(callers);
-- The error's context would quote the whole script.
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
  RAISE USING ERRCODE = SQLSTATE, MESSAGE = SQLERRM,
    DETAIL = coalesce(nullif(detail, ''), 'Nothing was changed.'),
    HINT = coalesce(nullif(hint, ''), 'Mend the cause, and run the script again.');
END
$snowflake$;
