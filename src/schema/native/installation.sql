
-- What the scripts and snowflake_set_schema need from an edition.

CREATE OR REPLACE FUNCTION snowflake_internal.record_as_ours(is_ours boolean) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_record_as_ours';
COMMENT ON FUNCTION snowflake_internal.record_as_ours IS
  'whether what the running script creates and grants is part of the extension';

-- No command replaces the query of a materialized view, and making one anew would lose its rows. Nor does
-- one replace a constraint without reading its table. So a stored expression gets the oid of the form that
-- stays, if that form only adds optional arguments.
CREATE OR REPLACE FUNCTION snowflake_internal.rebind_rules(leaving oid[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  call record;
  relation oid;
BEGIN
  FOR call IN
    SELECT DISTINCT d.objid, stored.*, gone.oid AS old_form, kept.oid AS new_form FROM pg_depend d
    JOIN (VALUES ('pg_rewrite'::regclass, 'ev_class', 'ev_action'), ('pg_rewrite', 'ev_class', 'ev_qual'),
      ('pg_policy', 'polrelid', 'polqual'), ('pg_policy', 'polrelid', 'polwithcheck'),
      ('pg_constraint', 'conrelid', 'conbin'), ('pg_attrdef', 'adrelid', 'adbin'), ('pg_trigger', 'tgrelid', 'tgqual')
    ) stored (catalog, table_column, expression) ON stored.catalog = d.classid
    JOIN pg_proc gone ON (gone.tableoid, gone.oid) = (d.refclassid, d.refobjid) AND gone.oid = ANY (leaving)
    JOIN pg_proc kept ON kept.proname = gone.proname AND kept.oid = ANY (snowflake_internal.members_in('pg_proc'))
      AND kept.oid <> ALL (leaving)
      AND starts_with(oidvectortypes(kept.proargtypes), replace(oidvectortypes(gone.proargtypes), 'cstring', 'name'))
    WHERE NOT EXISTS (
      SELECT FROM pg_rewrite r JOIN pg_class v ON v.oid = r.ev_class
      WHERE (r.tableoid, r.oid) = (d.classid, d.objid) AND v.relkind = 'v' AND r.rulename = '_RETURN')
  LOOP
    CREATE CAST (text AS pg_node_tree) WITHOUT FUNCTION;
    EXECUTE format('UPDATE %1$s SET %2$I = replace(%2$I::text, $1, $2)::pg_node_tree WHERE oid = $3 RETURNING %3$I',
      call.catalog, call.expression, call.table_column)
    INTO relation USING format(':funcid %s ', call.old_form), format(':funcid %s ', call.new_form), call.objid;
    DROP CAST (text AS pg_node_tree);
    UPDATE pg_depend SET refobjid = call.new_form WHERE classid = call.catalog AND objid = call.objid
      AND refclassid = 'pg_proc'::regclass AND refobjid = call.old_form;
    -- This changes nothing, but makes connections read the expression again.
    UPDATE pg_class SET relkind = relkind WHERE oid = relation;
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.rebind_rules IS
  'points users'' rules, policies, constraints, defaults and triggers at the forms of functions that stay';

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
