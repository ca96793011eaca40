
-- Decoding. A form that takes a layout is immutable, so it can be indexed.

CREATE OR REPLACE FUNCTION snowflake_internal.refuse_id(id bigint, f @extschema@._snowflake_fields) RETURNS bigint
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF id < 0 THEN
    RAISE invalid_parameter_value USING MESSAGE = format('id %s is negative', id),
      DETAIL = 'Ids range from 0 to 9223372036854775807.',
      HINT = 'Check whether the id passed through a narrower or an unsigned type.';
  ELSIF id <= f.max_id THEN
    RAISE datetime_field_overflow USING MESSAGE = 'timestamp out of range',
      DETAIL = 'The time lies beyond the year 294247.',
      HINT = 'Check that the layout is the one that the id was made under.';
  END IF;
  RAISE invalid_parameter_value USING MESSAGE = format('id %s is too large for the layout', id),
    DETAIL = format('The greatest id under %L is %s.', f.layout, f.max_id),
    HINT = 'Pass the layout that the id was made under. snowflake_guess() may find it.';
END
$$;
COMMENT ON FUNCTION snowflake_internal.refuse_id IS 'says why an id cannot be decoded';

CREATE OR REPLACE FUNCTION snowflake_internal.bits(id bigint, f @extschema@._snowflake_fields, shift integer, bits integer)
  RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN CASE WHEN id & ~f.max_id <> 0 THEN snowflake_internal.refuse_id(id, f)
    WHEN bits > 0 THEN (id >> shift) & snowflake_internal.low_bits(bits) END;
COMMENT ON FUNCTION snowflake_internal.bits IS 'one field of a valid id, or NULL if it has no bits';

CREATE OR REPLACE FUNCTION snowflake_internal.time(id bigint, f @extschema@._snowflake_fields) RETURNS timestamptz
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN CASE WHEN id & ~f.max_id <> 0 OR id >> f.time_shift > snowflake_internal.last_dated_tick(f)
    THEN snowflake_internal.instant(snowflake_internal.refuse_id(id, f))
    ELSE snowflake_internal.instant(f.epoch_ms + (id >> f.time_shift) * f.tick_ms) END;
COMMENT ON FUNCTION snowflake_internal.time IS 'snowflake_time';

CREATE OR REPLACE FUNCTION snowflake_internal.node(id bigint, f @extschema@._snowflake_fields) RETURNS integer
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN snowflake_internal.bits(id, f, f.node_shift, f.node_bits);
COMMENT ON FUNCTION snowflake_internal.node IS 'snowflake_node';

CREATE OR REPLACE FUNCTION snowflake_internal.sequence(id bigint, f @extschema@._snowflake_fields) RETURNS bigint
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN snowflake_internal.bits(id, f, f.sequence_shift, f.sequence_bits);
COMMENT ON FUNCTION snowflake_internal.sequence IS 'snowflake_sequence';

CREATE OR REPLACE FUNCTION snowflake_internal.datacenter(id bigint, f @extschema@._snowflake_fields) RETURNS integer
  LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN snowflake_internal.bits(id, f,
    f.node_shift + f.node_bits - f.datacenter_bits, f.datacenter_bits);
COMMENT ON FUNCTION snowflake_internal.datacenter IS 'snowflake_datacenter';

CREATE OR REPLACE FUNCTION snowflake_internal.worker(id bigint, f @extschema@._snowflake_fields) RETURNS integer
  LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN snowflake_internal.bits(id, f, f.node_shift,
    CASE WHEN f.datacenter_bits > 0 THEN f.node_bits - f.datacenter_bits END);
COMMENT ON FUNCTION snowflake_internal.worker IS 'snowflake_worker';

CREATE OR REPLACE FUNCTION snowflake_internal.decode(id bigint, f @extschema@._snowflake_fields,
  OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint
) LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
  RETURN ROW(snowflake_internal.time(id, f), snowflake_internal.node(id, f), snowflake_internal.sequence(id, f));
COMMENT ON FUNCTION snowflake_internal.decode IS 'snowflake_decode';

CREATE OR REPLACE FUNCTION snowflake_internal.check_field(name text, value bigint, bits integer) RETURNS bigint
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF value >> bits <> 0 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('%s %s is outside the layout''s range', name, value),
      DETAIL = format('The layout allows 0 to %s.', snowflake_internal.low_bits(bits)),
      HINT = 'See snowflake_layout_limits().';
  END IF;
  RETURN value;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_field IS 'a value, if it fits its field';

-- Not strict: under a layout with no node, the inverse of decoding takes a NULL node.
CREATE OR REPLACE FUNCTION snowflake_internal.compose(
  created_at timestamptz, node_id integer, sequence bigint, f @extschema@._snowflake_fields
) RETURNS bigint LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  tick bigint := snowflake_internal.tick_at(f, created_at);
BEGIN
  IF tick IS NULL OR sequence IS NULL OR (node_id IS NULL AND f.node_bits > 0) THEN
    RETURN NULL;
  ELSIF tick >> f.time_bits <> 0 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('time %s is outside the layout''s range', created_at),
      DETAIL = format('The layout runs from %s until %s.', snowflake_internal.instant(f.epoch_ms),
        snowflake_internal.start_of(f, 1::bigint << f.time_bits)),
      HINT = 'For the bounds of a search, use snowflake_min_id() and snowflake_max_id().';
  END IF;
  RETURN (tick << f.time_shift)
    | (snowflake_internal.check_field('node id', coalesce(node_id, 0)::bigint, f.node_bits)
      << f.node_shift)
    | (snowflake_internal.check_field('sequence', sequence, f.sequence_bits) << f.sequence_shift);
END
$$;
COMMENT ON FUNCTION snowflake_internal.compose IS 'snowflake_compose';

CREATE OR REPLACE FUNCTION snowflake_internal.id_of_tick(f @extschema@._snowflake_fields, tick bigint, is_last boolean)
  RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN CASE WHEN tick < 0 THEN 0 WHEN tick >> f.time_bits > 0 THEN f.max_id
    ELSE (tick << f.time_shift) + is_last::integer::bigint * snowflake_internal.low_bits(f.time_shift) END;
COMMENT ON FUNCTION snowflake_internal.id_of_tick IS
  'a tick''s first or last id, or outside the layout''s time its nearest id';

CREATE OR REPLACE FUNCTION snowflake_internal.min_id(at timestamptz, f @extschema@._snowflake_fields) RETURNS bigint
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN snowflake_internal.id_of_tick(f, snowflake_internal.tick_at(f, at), false);
COMMENT ON FUNCTION snowflake_internal.min_id IS 'snowflake_min_id';

CREATE OR REPLACE FUNCTION snowflake_internal.max_id(at timestamptz, f @extschema@._snowflake_fields) RETURNS bigint
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN snowflake_internal.id_of_tick(f, snowflake_internal.tick_at(f, at), true);
COMMENT ON FUNCTION snowflake_internal.max_id IS 'snowflake_max_id';

CREATE OR REPLACE FUNCTION snowflake_internal.datacenter_pool(datacenter integer, f @extschema@._snowflake_fields)
  RETURNS int4range
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  worker_bits integer := f.node_bits - f.datacenter_bits;
BEGIN
  IF f.datacenter_bits = 0 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'the layout has no datacenter field',
      DETAIL = format('The layout is %L.', f.layout),
      HINT = 'Use a layout such as ''datacenter'', or write the pool as an int4range.';
  END IF;
  PERFORM snowflake_internal.check_field('datacenter', datacenter::bigint, f.datacenter_bits);
  RETURN int4range(datacenter << worker_bits, (datacenter + 1) << worker_bits);
END
$$;
COMMENT ON FUNCTION snowflake_internal.datacenter_pool IS 'snowflake_datacenter_pool';

-- The two forms that users call: under the database's layout, and under a given one.
DO $$
DECLARE
  form record;
BEGIN
  FOR form IN
    SELECT * FROM (VALUES
      ('snowflake_decode', 'id bigint', 'id', NULL, 'when and where an id was made'),
      ('snowflake_time', 'id bigint', 'id', 'timestamptz', 'when an id was made'),
      ('snowflake_node', 'id bigint', 'id', 'integer', 'an id''s node'),
      ('snowflake_sequence', 'id bigint', 'id', 'bigint', 'an id''s number within its tick'),
      ('snowflake_datacenter', 'id bigint', 'id', 'integer', 'an id''s datacenter'),
      ('snowflake_worker', 'id bigint', 'id', 'integer', 'an id''s worker'),
      ('snowflake_compose', 'created_at timestamptz, node_id integer, sequence bigint',
        'created_at, node_id, sequence', 'bigint', 'the id with these fields'),
      ('snowflake_min_id', 'at timestamptz', 'at', 'bigint', 'the least id of a tick'),
      ('snowflake_max_id', 'at timestamptz', 'at', 'bigint', 'the greatest id of a tick'),
      ('snowflake_datacenter_pool', 'datacenter integer', 'datacenter', 'int4range',
        'a datacenter''s node ids')
    ) functions (name, parameters, arguments, result, purpose), (VALUES
      -- Without now(), the inlined body would pass for immutable, and an index could rest on it.
      ('', '@extschema@._snowflake_current_fields()', 'STABLE', 'now() IS NOT NULL', ''),
      (', layout @extschema@.snowflake_layout', 'snowflake_internal.read(layout)', 'IMMUTABLE', 'true', ', under a given layout')
    ) forms (parameter, fields, volatility, condition, proviso)
  LOOP
    EXECUTE format($sql$
      CREATE OR REPLACE FUNCTION %10$s.%1$s(%2$s%3$s%4$s LANGUAGE sql %5$s PARALLEL SAFE
        RETURN CASE WHEN %9$s THEN snowflake_internal.%11$s(%6$s, %7$s) END;
      COMMENT ON FUNCTION %10$s.%1$s(%2$s%3$s) IS %8$L
    $sql$, form.name, form.parameters, form.parameter,
      CASE WHEN form.result IS NOT NULL THEN concat(') RETURNS ', form.result)
        ELSE ', OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint) STRICT' END,
      form.volatility, form.arguments, form.fields, concat(form.purpose, form.proviso),
      form.condition, snowflake_internal.own_schema(), replace(form.name, 'snowflake_', ''));
  END LOOP;
END
$$;
