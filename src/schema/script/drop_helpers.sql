
-- An update drops the helpers, so that the new ones may have any signature. Those that something
-- outside their schema binds are replaced in place instead: a trigger, a view or a running statement
-- knows them by oid.
DO $$
DECLARE
  unbound text;
BEGIN
  WITH RECURSIVE helper AS MATERIALIZED (
    SELECT p.tableoid, p.oid FROM pg_proc p WHERE p.pronamespace = 'snowflake_internal'::regnamespace
  ), bound (classid, objid) AS (
    SELECT d.refclassid, d.refobjid FROM pg_depend d
    WHERE (d.refclassid, d.refobjid) IN (TABLE helper) AND (d.classid, d.objid) NOT IN (TABLE helper)
    UNION
    SELECT d.refclassid, d.refobjid FROM bound b JOIN pg_depend d USING (classid, objid)
    WHERE (d.refclassid, d.refobjid) IN (TABLE helper)
  )
  SELECT string_agg(h.oid::regprocedure::text, ', ') INTO unbound FROM helper h
  WHERE (h.tableoid, h.oid) NOT IN (TABLE bound);
  EXECUTE 'DROP FUNCTION ' || unbound;
END
$$;
