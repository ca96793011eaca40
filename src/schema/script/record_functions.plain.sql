
-- The functions that this script has written in the user's schema are ours, and no other is, whatever
-- its name. Their rows are of one subtransaction. The layout's function is written only when it changes.
DO $$
BEGIN
  PERFORM snowflake_internal.record_signatures(ARRAY(
    SELECT p.oid FROM pg_proc p, pg_proc written
    WHERE written.oid = 'snowflake_internal.members()'::regprocedure AND p.pronamespace = snowflake_internal.own_schema()
      AND (p.xmin = written.xmin OR p.oid = '@extschema@._snowflake_current_fields()'::regprocedure)));
END
$$;
