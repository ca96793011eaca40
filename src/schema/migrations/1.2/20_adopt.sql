
-- snowflake_adopt gains an argument, and keeps one form.
DO $$
DECLARE
  old regprocedure := to_regprocedure('@extschema@.snowflake_adopt(regclass, text, boolean, text[], boolean, boolean)');
BEGIN
  IF old::oid = ANY (snowflake_internal.members_in('pg_proc')) THEN
    EXECUTE format('ALTER FUNCTION %s SET SCHEMA snowflake_internal', old);
  END IF;
END
$$;
