
-- Version 1.1 lists its functions by name alone. A helper's comment tells it from a user's function of
-- the same name, unless a restore has left out all comments.
DO $$
DECLARE
  list regprocedure := to_regprocedure('@extschema@._snowflake_members()');
BEGIN
  IF list IS NOT NULL THEN
    PERFORM snowflake_internal.record_signatures(ARRAY(
      SELECT p.oid FROM @extschema@._snowflake_members() m JOIN pg_proc p ON (p.tableoid, p.oid) = (m.classid, m.objid)
      WHERE p.proname !~ '^_' OR obj_description(p.oid, 'pg_proc') ~ '^(internal|open|protocol)'
        OR obj_description(list, 'pg_proc') IS NULL));
  END IF;
END
$$;
