
CREATE OR REPLACE FUNCTION snowflake_internal.is_extension() RETURNS boolean LANGUAGE sql IMMUTABLE RETURN false;
COMMENT ON FUNCTION snowflake_internal.is_extension IS 'which edition this is';

-- The build lists the names that the source creates. The pattern finds those of an earlier version.
CREATE OR REPLACE FUNCTION snowflake_internal.members() RETURNS TABLE (classid oid, objid oid)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  names CONSTANT name[] := '@names@'::name[];
  owner oid := snowflake_internal.owner();
  own_schema oid := snowflake_internal.own_schema();
  private oid := 'snowflake_internal'::regnamespace;
BEGIN
  RETURN QUERY
  WITH routine AS (
    SELECT p.tableoid, p.oid FROM pg_proc p
    WHERE p.pronamespace = private OR p.pronamespace = own_schema AND p.proowner = owner
      AND (p.proname = ANY (names) OR p.proname ~ '^_snowflake_([a-z_]+|adopt_1_0)$')
  )
  TABLE routine
  UNION ALL SELECT o.tableoid, o.oid FROM pg_operator o
  WHERE o.oprowner = owner AND o.oprcode::oid IN (SELECT r.oid FROM routine r)
  UNION ALL SELECT c.tableoid, c.oid FROM pg_class c
  WHERE c.relnamespace = own_schema AND c.relname = ANY (names) AND c.relkind <> 'c'
  UNION ALL SELECT t.tableoid, t.oid FROM pg_type t
  WHERE t.typnamespace = private OR t.typnamespace = own_schema AND t.typname = ANY (names)
  UNION ALL SELECT 'pg_namespace'::regclass::oid, private;
END
$$;
COMMENT ON FUNCTION snowflake_internal.members IS 'this edition''s objects';
