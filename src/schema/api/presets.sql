
-- The preset layouts, and guessing which one an id has.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layouts(
  OUT preset text, OUT layout @extschema@.snowflake_layout, OUT note text
) RETURNS SETOF record LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 19 SET search_path = pg_catalog, pg_temp AS $$
  SELECT p.preset, snowflake_internal.standard_form(p.fields), p.note FROM snowflake_internal.presets() p
$$;
COMMENT ON FUNCTION @extschema@.snowflake_layouts() IS 'the preset layouts';

-- Volatile, because it compares with the clock: an id made in this transaction is later than now().
CREATE OR REPLACE FUNCTION @extschema@.snowflake_guess(
  id bigint, near timestamptz DEFAULT NULL,
  OUT layout text, OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint
) RETURNS SETOF record LANGUAGE plpgsql PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  -- The year that Twitter introduced such ids.
  earliest CONSTANT timestamptz := timestamptz '2010-01-01 00:00Z';
  now timestamptz := clock_timestamp();
BEGIN
  PERFORM @extschema@.snowflake_to_text(id);
  RETURN QUERY
  WITH fitting AS MATERIALIZED (
    SELECT p.preset, p.layout, p.ordinality, l.* FROM @extschema@.snowflake_layouts() WITH ORDINALITY p,
      @extschema@.snowflake_layout_limits(p.layout) l
    WHERE id <= l.max_id
  )
  SELECT f.preset, d.* FROM fitting f, @extschema@.snowflake_decode(id, f.layout) d,
    abs(extract(epoch FROM d.created_at) - extract(epoch FROM near)) distance
  WHERE coalesce(distance <= 366 * 86400, d.created_at BETWEEN earliest AND now + '1 min')
  -- The fewer ids are as likely as this one, the better the guess. Each tick so far is as likely as
  -- any other. Real nodes and sequence numbers are mostly small, while a wrong layout reads noise into
  -- them, so each length in bits counts as equally likely, and so does each value of that length.
  ORDER BY distance,
    greatest(extract(epoch FROM least(now, f.expires_at) - greatest(earliest, f.epoch))
        / extract(epoch FROM f.tick), 1)
      * round(log(2, coalesce(f.max_node, 0) + 1) + 1) * 2.0 ^ floor(log(2, greatest(d.node_id, 1)))
      * round(log(2, f.max_sequence + 1) + 1) * 2.0 ^ floor(log(2, greatest(d.sequence, 1))),
    f.ordinality;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_guess(bigint, timestamptz) IS
  'an id decoded under each preset that gives it a plausible time, likeliest first';
