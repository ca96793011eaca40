
-- Who may do what. api/grants.sql has the grants themselves.

CREATE OR REPLACE FUNCTION snowflake_internal.grantee(role_id oid) RETURNS text LANGUAGE sql STABLE STRICT
  RETURN CASE WHEN role_id = 0::oid THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(role_id)) END;
COMMENT ON FUNCTION snowflake_internal.grantee IS 'a role as GRANT names it';

-- Schema public, and one that holds anything of the user's, is the user's to open or close.
CREATE OR REPLACE FUNCTION snowflake_internal.open_schema(schema regnamespace) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF schema::text <> 'public' AND NOT has_schema_privilege('public', schema, 'USAGE') AND NOT EXISTS (
    SELECT d.classid, d.objid FROM pg_depend d
    WHERE (d.refclassid, d.refobjid, d.deptype) = ('pg_namespace'::regclass, schema, 'n')
    EXCEPT SELECT * FROM snowflake_internal.members())
  THEN
    EXECUTE format('GRANT USAGE ON SCHEMA %s TO PUBLIC', schema);
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.open_schema IS 'lets every role into a schema that has only snowflake''s objects';

-- A function that is gone was a form that an update has retired, and its grants pass to the form that stays.
CREATE OR REPLACE FUNCTION snowflake_internal.grants_on_ours(users_grants jsonb)
  RETURNS TABLE (function regprocedure, grantee oid, is_grantable boolean, is_unasked boolean)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  ours oid[] := snowflake_internal.members_in('pg_proc');
BEGIN
  RETURN QUERY SELECT p.oid::regprocedure, g.grantee, g.is_grantable, g.is_unasked
  FROM jsonb_to_recordset(users_grants)
    g (oid oid, proname name, grantee oid, is_grantable boolean, is_unasked boolean, ordinality bigint)
  JOIN pg_proc p USING (proname)
  WHERE p.oid = ANY (ours) AND (p.oid = g.oid OR NOT EXISTS (SELECT FROM pg_proc old WHERE old.oid = g.oid))
  ORDER BY g.ordinality;
END
$$;
COMMENT ON FUNCTION snowflake_internal.grants_on_ours IS 'those of users_grants() that are on snowflake''s functions';

CREATE OR REPLACE FUNCTION snowflake_internal.restore_rights(users_grants jsonb) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statement text;
  lost record;
BEGIN
  FOR statement IN
    SELECT DISTINCT format('REVOKE ALL ON %s %s FROM %s CASCADE', o.kind, o.name,
      snowflake_internal.grantee(a.grantee))
    FROM snowflake_internal.members() m, LATERAL (
      SELECT 'FUNCTION', p.oid::regprocedure::text, p.proowner, coalesce(p.proacl, acldefault('f', p.proowner))
      FROM pg_proc p WHERE (p.tableoid, p.oid) = (m.classid, m.objid)
      UNION ALL SELECT 'TABLE', c.oid::regclass::text, c.relowner,
        c.relacl || ARRAY(SELECT unnest(t.attacl) FROM pg_attribute t WHERE t.attrelid = c.oid)
      FROM pg_class c WHERE (c.tableoid, c.oid) = (m.classid, m.objid)
      UNION ALL SELECT 'TYPE', t.oid::regtype::text, t.typowner, t.typacl
      FROM pg_type t WHERE (t.tableoid, t.oid) = (m.classid, m.objid)
      UNION ALL SELECT 'SCHEMA', n.nspname::text, n.nspowner, n.nspacl
      FROM pg_namespace n WHERE (n.tableoid, n.oid) = (m.classid, m.objid)
    ) o (kind, name, owner, acl), aclexplode(nullif(o.acl, '{}')) a
    WHERE a.grantee <> o.owner
  LOOP
    EXECUTE statement;
  END LOOP;
  -- A type is open to PUBLIC, as PostgreSQL makes it when there are no default privileges.
  FOR statement IN
    SELECT format('GRANT USAGE ON TYPE %s TO PUBLIC', t.oid::regtype) FROM snowflake_internal.members() m
    JOIN pg_type t ON (t.tableoid, t.oid) = (m.classid, m.objid) WHERE t.typacl IS NOT NULL
  LOOP
    EXECUTE statement;
  END LOOP;
  PERFORM snowflake_internal.grant_rights();

  -- pg_dump leaves out the rights that it takes for an extension's own.
  PERFORM snowflake_internal.record_as_ours(false);
  FOR statement IN
    SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s %s', g.function,
      snowflake_internal.grantee(g.grantee), CASE WHEN g.is_grantable THEN 'WITH GRANT OPTION' END)
    FROM snowflake_internal.grants_on_ours(users_grants) g WHERE NOT g.is_unasked
  LOOP
    EXECUTE statement;
  END LOOP;
  PERFORM snowflake_internal.record_as_ours(true);

  FOR lost IN
    SELECT snowflake_internal.grantee(g.grantee) AS role,
      string_agg(DISTINCT p.proname::text, ', ' ORDER BY p.proname::text) AS functions
    FROM snowflake_internal.grants_on_ours(users_grants) g JOIN pg_proc p ON p.oid = g.function
    WHERE g.is_unasked AND NOT EXISTS (SELECT FROM aclexplode(p.proacl) a WHERE a.grantee IN (0, g.grantee))
    GROUP BY 1 ORDER BY 1
  LOOP
    RAISE WARNING USING MESSAGE = format('took back from %s the right to execute %s', lost.role, lost.functions),
      DETAIL = 'A restore gives such rights without being asked.', HINT = 'Grant again those that you meant to give.';
  END LOOP;
  IF snowflake_internal.has_rights_of_restore() THEN
    ALTER SEQUENCE @extschema@._snowflake_rights RESTART;
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.restore_rights IS
  'takes every right back, and then makes snowflake''s grants and those of users_grants()';

CREATE OR REPLACE FUNCTION snowflake_internal.check_owner(function_name text) RETURNS void
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT pg_has_role(snowflake_internal.owner(), 'USAGE') THEN
    RAISE insufficient_privilege USING
      MESSAGE = format('must be the owner of snowflake to call %s()', function_name),
      DETAIL = 'It decides which values this whole database may hand out.',
      HINT = format('Call it as %s.', snowflake_internal.owner());
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_owner IS 'refuses all but the owner and its members';

CREATE OR REPLACE FUNCTION snowflake_internal.check_may_call(caller name, function_name name) RETURNS void
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  forms oid[] := ARRAY(
    SELECT p.oid FROM pg_proc p WHERE p.proname = function_name AND p.pronamespace = snowflake_internal.own_schema());
BEGIN
  -- A user's function may have the same name. Listing ours is too slow for each reservation.
  IF cardinality(forms) > 1 THEN
    forms := ARRAY(SELECT unnest(forms) INTERSECT SELECT unnest(snowflake_internal.members_in('pg_proc')));
  END IF;
  IF has_function_privilege(caller, forms[1], 'EXECUTE') IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = format('permission denied for function %s', function_name),
      DETAIL = 'This takes the same right as that function does.',
      HINT = format('Its owner can GRANT EXECUTE ON FUNCTION %s TO %I.', function_name, caller);
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_may_call IS 'asks for EXECUTE on a documented function';
