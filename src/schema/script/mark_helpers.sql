
-- A type cannot be replaced, so the helpers' types go, with the helpers that take them.
DO $$
DECLARE
  old_type regtype;
BEGIN
  FOR old_type IN
    SELECT c.reltype FROM pg_class c WHERE c.relnamespace = 'snowflake_internal'::regnamespace AND c.relkind = 'c'
  LOOP
    EXECUTE format('DROP TYPE %s CASCADE', old_type);
  END LOOP;
END
$$;

-- A helper that the code replaces gets a new row. So one whose row is still here has left the source.
CREATE UNLOGGED TABLE snowflake_internal.marked AS
  SELECT p.oid AS helper, p.ctid AS place FROM pg_proc p WHERE p.pronamespace = 'snowflake_internal'::regnamespace;
