
-- A migration retires a form of a documented function by moving it among the helpers. Users' views and
-- SQL bodies that call it are pointed at the form that stays. Then what has left the source is dropped.
DO $$
DECLARE
  leaving oid[] := ARRAY(
    SELECT p.oid FROM pg_proc p JOIN snowflake_internal.marked m ON (m.helper, m.place) = (p.oid, p.ctid));
  definition text;
  in_the_way text;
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
    WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = ANY (leaving)
      AND pg_has_role(coalesce(p.proowner, v.relowner), 'USAGE')
  LOOP
    EXECUTE regexp_replace(definition, 'snowflake_internal\.(snowflake_[a-z]+)\w*\(', '@extschema@.\1(', 'g');
  END LOOP;
  PERFORM snowflake_internal.record_as_ours(true);
  SELECT string_agg(DISTINCT CASE WHEN r.rulename = '_RETURN' THEN pg_describe_object('pg_class'::regclass, r.ev_class, 0)
    ELSE pg_describe_object(d.classid, d.objid, d.objsubid) END, ', ') INTO in_the_way
  FROM pg_depend d LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
  WHERE d.refclassid = 'pg_proc'::regclass AND d.refobjid = ANY (leaving) AND d.deptype = 'n'
    AND NOT (d.classid = d.refclassid AND d.objid = ANY (leaving));
  IF in_the_way IS NOT NULL THEN
    RAISE dependent_objects_still_exist USING MESSAGE = format('cannot update snowflake under %s', in_the_way),
      DETAIL = 'Each calls a form of a function that this version replaces. Nothing was changed.',
      HINT = 'Drop each as its owner, update, and then create it again from the same SQL.';
  ELSIF leaving <> '{}' THEN
    EXECUTE 'DROP FUNCTION ' || array_to_string(leaving::regprocedure[], ', ');
  END IF;
  DROP TABLE snowflake_internal.marked;
END
$$;
