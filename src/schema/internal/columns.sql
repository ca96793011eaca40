
CREATE OR REPLACE FUNCTION snowflake_internal.id_columns(relations regclass[])
  RETURNS TABLE (relation regclass, id_column name)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns name[];
BEGIN
  FOR relation, columns IN
    WITH RECURSIVE integer_type (oid) AS (
      SELECT unnest('{int2, int4, int8}'::regtype[])::oid
      UNION ALL
      SELECT t.oid FROM pg_type t JOIN integer_type base ON t.typbasetype = base.oid
    ), made AS MATERIALIZED (TABLE @extschema@.snowflake_columns)
    SELECT DISTINCT ON (r.oid) r.oid,
      array_agg(a.attname ORDER BY a.attnum) FILTER (WHERE choice.rank IS NOT NULL)
    FROM (SELECT DISTINCT unnest(coalesce(relations, ARRAY(SELECT m.relation FROM made m)))) r (oid)
    LEFT JOIN pg_attribute a ON a.attrelid = r.oid AND a.atttypid IN (TABLE integer_type)
    LEFT JOIN made m ON m.relation = r.oid AND m.id_column = a.attname
    CROSS JOIN LATERAL (SELECT CASE
      WHEN m.relation IS NOT NULL THEN 1
      WHEN relations IS NULL THEN NULL
      WHEN EXISTS (SELECT FROM pg_constraint k
        WHERE k.conrelid = r.oid AND k.contype = 'p' AND k.conkey = ARRAY[a.attnum]) THEN 2
      WHEN a.attname = 'id' THEN 3 END) choice (rank)
    GROUP BY r.oid, choice.rank ORDER BY r.oid, choice.rank
  LOOP
    IF columns IS NULL AND relations IS NULL THEN
      RAISE NOTICE 'relation % is left out: its ids are not stored as integers', relation
        USING HINT = 'Pass a view that gives them as a bigint column named id.';
    ELSIF columns IS NULL THEN
      RAISE invalid_parameter_value USING
        MESSAGE = format('cannot tell which column of %s holds the ids',
          coalesce('relation ' || relation::text, 'a null relation')),
        DETAIL = 'No integer column has a Snowflake default, is the primary key or is named id.',
        HINT = 'Pass a view that gives the ids as a bigint column named id.';
    END IF;
    RETURN QUERY SELECT relation, unnest(columns);
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.id_columns IS 'the columns that snowflake_duplicates reads';
