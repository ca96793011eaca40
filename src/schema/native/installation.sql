
-- What the scripts and snowflake_set_schema need from an edition.

CREATE OR REPLACE FUNCTION snowflake_internal.record_as_ours(is_ours boolean) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_record_as_ours';
COMMENT ON FUNCTION snowflake_internal.record_as_ours IS
  'whether what the running script creates and grants is part of the extension';

-- No command replaces the query of a materialized view, and making one anew would lose its rows. So its
-- stored query gets the oid of the form that stays, if that form only adds optional arguments.
CREATE OR REPLACE FUNCTION snowflake_internal.rebind_rules(leaving oid[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  call record;
BEGIN
  FOR call IN
    SELECT DISTINCT r.oid AS rule, r.ev_class, gone.oid AS old_form, kept.oid AS new_form FROM pg_depend d
    JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
    JOIN pg_class c ON c.oid = r.ev_class AND (c.relkind <> 'v' OR r.rulename <> '_RETURN')
    JOIN pg_proc gone ON (gone.tableoid, gone.oid) = (d.refclassid, d.refobjid) AND gone.oid = ANY (leaving)
    JOIN pg_proc kept ON kept.proname = gone.proname AND kept.oid = ANY (snowflake_internal.members_in('pg_proc'))
      AND kept.oid <> ALL (leaving)
      AND starts_with(oidvectortypes(kept.proargtypes), replace(oidvectortypes(gone.proargtypes), 'cstring', 'name'))
  LOOP
    CREATE CAST (text AS pg_node_tree) WITHOUT FUNCTION;
    EXECUTE 'UPDATE pg_rewrite SET ev_action = replace(ev_action::text, $1, $2)::pg_node_tree WHERE oid = $3'
    USING format(':funcid %s ', call.old_form), format(':funcid %s ', call.new_form), call.rule;
    DROP CAST (text AS pg_node_tree);
    UPDATE pg_depend SET refobjid = call.new_form WHERE classid = 'pg_rewrite'::regclass AND objid = call.rule
      AND refclassid = 'pg_proc'::regclass AND refobjid = call.old_form;
    -- This makes connections read the rule again.
    UPDATE pg_class SET relhasrules = true WHERE oid = call.ev_class;
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.rebind_rules IS 'points users'' rules at the forms of functions that stay';

-- ALTER EXTENSION ... SET SCHEMA refuses an extension that has members in two schemas.
CREATE OR REPLACE FUNCTION snowflake_internal.begin_move(target regnamespace) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM snowflake_internal.commit_durably();
  ALTER EVENT TRIGGER snowflake_guard DISABLE;
  ALTER EVENT TRIGGER snowflake_repair DISABLE;
  WITH moved AS (UPDATE pg_extension SET extnamespace = target WHERE extname = 'snowflake' RETURNING tableoid, oid)
  UPDATE pg_depend d SET refobjid = target FROM moved
  WHERE (d.classid, d.objid, d.refclassid) = (moved.tableoid, moved.oid, 'pg_namespace'::regclass);
END
$$;
COMMENT ON FUNCTION snowflake_internal.begin_move IS 'the first step of snowflake_set_schema';

CREATE OR REPLACE FUNCTION snowflake_internal.end_move() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  ALTER EVENT TRIGGER snowflake_guard ENABLE ALWAYS;
  ALTER EVENT TRIGGER snowflake_repair ENABLE ALWAYS;
END
$$;
COMMENT ON FUNCTION snowflake_internal.end_move IS 'the last step of snowflake_set_schema';
