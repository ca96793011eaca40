
-- What snowflake_checkup() looks at after an adoption.

CREATE OR REPLACE FUNCTION snowflake_internal.check_adoption() RETURNS TABLE (problem text, remedy text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  keys snowflake_internal.column[] := ARRAY(
    SELECT ROW(a.attrelid, a.attnum, a.attname)::snowflake_internal.column FROM @extschema@.snowflake_columns c
    JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.relation, c.id_column)
    WHERE snowflake_internal.base_type(a.atttypid) = 'bigint'::regtype);
  carriers snowflake_internal.column[] := ARRAY(SELECT h FROM snowflake_internal.adopt_carriers(keys) h);
BEGIN
  RETURN QUERY
  SELECT format('%s refers to Snowflake ids, and is too narrow for them', snowflake_internal.name(h.relid, h.attnum)),
    'Run snowflake_adopt again for the table that it refers to.'
  FROM unnest(carriers) h JOIN pg_attribute a ON (a.attrelid, a.attnum) = (h.relid, h.attnum) AND a.attinhcount = 0
  WHERE snowflake_internal.wider_type(h.relid, h.attnum) IS NOT NULL
  UNION ALL
  -- Unexplained ids are left out, or any external_id would raise an alert in a database that never adopted a key.
  SELECT rtrim(f.problem, '.'), 'Run snowflake_adopt again for that table, and name the column in also or in accept.'
  FROM snowflake_internal.lookalike_findings(ARRAY(SELECT k FROM unnest(keys) k WHERE NOT EXISTS (
    SELECT FROM pg_constraint p WHERE p.conrelid = k.relid AND p.contype = 'p' AND k.attnum <> ALL (p.conkey))),
    carriers, with_unexplained => false) f
  UNION ALL
  SELECT format('snowflake-adopt has not finished the conversion that %s records', j::regprocedure),
    'If it is not running, run it again to its end, or with --abort.'
  FROM snowflake_internal.journals() j
  ORDER BY 1;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_adoption IS 'narrow references to ids, and unfinished conversions';
