
CREATE OR REPLACE FUNCTION snowflake_internal.is_extension() RETURNS boolean LANGUAGE sql IMMUTABLE RETURN false;
COMMENT ON FUNCTION snowflake_internal.is_extension IS 'which edition this is';

-- It leaves out the schema, which snowflake_set_schema changes.
CREATE OR REPLACE FUNCTION snowflake_internal.signature(function pg_proc) RETURNS text
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN format('%s(%s)', function.proname,
    replace(oidvectortypes(function.proargtypes), function.pronamespace::regnamespace::text || '.', ''));
END
$$;
COMMENT ON FUNCTION snowflake_internal.signature IS 'a function''s name and argument types';

-- The list is a function's body, so that a dump of the schema alone keeps it.
CREATE OR REPLACE FUNCTION snowflake_internal.record_signatures(functions oid[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  EXECUTE format('CREATE OR REPLACE FUNCTION snowflake_internal.signatures() RETURNS text[] LANGUAGE sql STABLE RETURN %L::text[]',
    ARRAY(SELECT snowflake_internal.signature(p) COLLATE "C" FROM pg_proc p WHERE p.oid = ANY (functions) ORDER BY 1));
  COMMENT ON FUNCTION snowflake_internal.signatures IS 'snowflake''s functions in the user''s schema';
END
$$;
COMMENT ON FUNCTION snowflake_internal.record_signatures IS 'sets what signatures() returns';
DO $$
BEGIN
  PERFORM snowflake_internal.record_signatures('{}') WHERE to_regprocedure('snowflake_internal.signatures()') IS NULL;
END
$$;

-- The user's schema may have the user's own objects, under any name. The build lists the relations and
-- types that the source creates.
CREATE OR REPLACE FUNCTION snowflake_internal.members() RETURNS TABLE (classid oid, objid oid)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  names CONSTANT name[] := '@relations@'::name[];
  signatures text[] := snowflake_internal.signatures();
  owner oid := snowflake_internal.owner();
  own_schema oid := snowflake_internal.own_schema();
  private oid := 'snowflake_internal'::regnamespace;
BEGIN
  RETURN QUERY
  WITH routine AS (
    SELECT p.tableoid, p.oid FROM pg_proc p
    WHERE p.pronamespace = private OR p.pronamespace = own_schema AND p.proname ~ '^_?snowflake_'
      AND snowflake_internal.signature(p) = ANY (signatures)
  )
  TABLE routine
  UNION ALL SELECT o.tableoid, o.oid FROM pg_operator o
  WHERE o.oprowner = owner AND o.oprname IN ('=', '<>') AND o.oprcode::oid IN (SELECT r.oid FROM routine r)
  UNION ALL SELECT c.tableoid, c.oid FROM pg_class c
  WHERE c.relnamespace = own_schema AND c.relname = ANY (names) AND c.relkind <> 'c'
  UNION ALL SELECT t.tableoid, t.oid FROM pg_type t
  WHERE t.typnamespace = private OR t.typnamespace = own_schema AND t.typname = ANY (names)
  UNION ALL SELECT 'pg_namespace'::regclass::oid, private;
END
$$;
COMMENT ON FUNCTION snowflake_internal.members IS 'this edition''s objects';
