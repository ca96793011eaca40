
-- A migration retires a form of a documented function by moving it among the helpers. Users' views and
-- SQL bodies that call it are pointed at the form that stays. Then what has left the source is dropped.
DO $$
DECLARE
  leaving oid[] := ARRAY(
    SELECT p.oid FROM pg_proc p JOIN snowflake_internal.marked m ON (m.helper, m.place) = (p.oid, p.ctid));
  definition text;
BEGIN
  PERFORM snowflake_internal.rebind_rules(leaving);
  PERFORM snowflake_internal.record_as_ours(false);
  FOR definition IN
    SELECT DISTINCT coalesce(pg_get_functiondef(p.oid), format('CREATE OR REPLACE VIEW %s %s AS %s',
      v.oid::regclass, 'WITH (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid)))
    FROM pg_depend d
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (d.classid, d.objid) AND p.oid <> ALL (leaving)
    LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid) AND r.rulename = '_RETURN'
    LEFT JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v'
    WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = ANY (leaving) AND num_nonnulls(p.oid, v.oid) > 0
  LOOP
    EXECUTE regexp_replace(definition, 'snowflake_internal\.(snowflake_[a-z]+)\w*\(', '@extschema@.\1(', 'g');
  END LOOP;
  PERFORM snowflake_internal.record_as_ours(true);
  IF leaving <> '{}' THEN
    EXECUTE 'DROP FUNCTION ' || array_to_string(leaving::regprocedure[], ', ');
  END IF;
  DROP TABLE snowflake_internal.marked;
END
$$;
