
-- Layouts, and their arithmetic as in src/core/layout.hpp. The functions in LANGUAGE sql are neither
-- STRICT nor have a SET clause, so that the planner inlines them and reads a layout once.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout_eq(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS boolean
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN (snowflake_internal.read($1)).layout = (snowflake_internal.read($2)).layout;
COMMENT ON FUNCTION @extschema@.snowflake_layout_eq(@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'implements =';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout_ne(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS boolean
  LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN NOT @extschema@.snowflake_layout_eq($1, $2);
COMMENT ON FUNCTION @extschema@.snowflake_layout_ne(@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'implements <>';

CREATE OR REPLACE FUNCTION snowflake_internal.keep_layout(layout @extschema@.snowflake_layout) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  EXECUTE format('CREATE OR REPLACE FUNCTION %s() RETURNS %s LANGUAGE sql STABLE PARALLEL SAFE RETURN %L::%2$s',
    '@extschema@._snowflake_current_fields', '@extschema@._snowflake_fields', snowflake_internal.read(layout));
END
$$;
COMMENT ON FUNCTION snowflake_internal.keep_layout IS 'sets the layout that functions go by';

DO $$
BEGIN
  IF @extschema@._snowflake_current_fields() IS NULL THEN
    PERFORM snowflake_internal.keep_layout('default'::@extschema@.snowflake_layout);
  END IF;
END
$$;

-- decode.sql says why it calls now().
CREATE OR REPLACE FUNCTION @extschema@.snowflake_current_layout() RETURNS @extschema@.snowflake_layout
  LANGUAGE sql STABLE PARALLEL SAFE
  RETURN CASE WHEN now() IS NOT NULL THEN (@extschema@._snowflake_current_fields()).layout END;
COMMENT ON FUNCTION @extschema@.snowflake_current_layout() IS 'this database''s layout';

CREATE OR REPLACE FUNCTION snowflake_internal.low_bits(count integer) RETURNS bigint
  LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN ~(-1::bigint << count);
COMMENT ON FUNCTION snowflake_internal.low_bits IS 'the greatest number of that many bits';

-- The limit is the extension's, whose times are microseconds in 64 bits.
CREATE OR REPLACE FUNCTION snowflake_internal.last_dated_tick(f @extschema@._snowflake_fields) RETURNS bigint
  LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN (9223372036854775 - f.epoch_ms) / f.tick_ms;
COMMENT ON FUNCTION snowflake_internal.last_dated_tick IS 'the last tick whose time can be told';

CREATE OR REPLACE FUNCTION snowflake_internal.start_of(f @extschema@._snowflake_fields, tick bigint) RETURNS timestamptz
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN CASE WHEN tick > snowflake_internal.last_dated_tick(f) THEN 'infinity'
    ELSE snowflake_internal.instant(f.epoch_ms + tick * f.tick_ms) END;
COMMENT ON FUNCTION snowflake_internal.start_of IS 'when a tick starts, or infinity';

CREATE OR REPLACE FUNCTION snowflake_internal.tick_at(f @extschema@._snowflake_fields, at timestamptz) RETURNS bigint
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  elapsed_ms numeric := extract(epoch FROM at) * 1000 - f.epoch_ms;
BEGIN
  RETURN CASE WHEN elapsed_ms < 0 THEN -1
    WHEN at >= snowflake_internal.start_of(f, 1::bigint << f.time_bits)
      OR elapsed_ms + f.epoch_ms > 9223372036854775 THEN 1::bigint << f.time_bits
    ELSE div(elapsed_ms, f.tick_ms)::bigint END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.tick_at IS
  'the tick that holds a time: -1 before the epoch, and one past the last after the end';

CREATE OR REPLACE FUNCTION snowflake_internal.tick_from(f @extschema@._snowflake_fields, at timestamptz) RETURNS bigint
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  tick bigint := greatest(snowflake_internal.tick_at(f, at), 0);
BEGIN
  RETURN least(tick + (at > snowflake_internal.start_of(f, tick))::integer, 1::bigint << f.time_bits);
END
$$;
COMMENT ON FUNCTION snowflake_internal.tick_from IS 'the first tick that starts at or after a time';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout_limits(
  layout @extschema@.snowflake_layout, OUT epoch timestamptz, OUT expires_at timestamptz, OUT tick interval,
  OUT max_node integer, OUT max_sequence bigint, OUT max_lanes integer, OUT max_id bigint
) LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  f @extschema@._snowflake_fields := snowflake_internal.read(layout);
BEGIN
  epoch := snowflake_internal.instant(f.epoch_ms);
  expires_at := snowflake_internal.start_of(f, 1::bigint << f.time_bits);
  tick := f.tick_ms * interval '1 ms';
  max_node := nullif(snowflake_internal.low_bits(f.node_bits), 0);
  max_sequence := snowflake_internal.low_bits(f.sequence_bits);
  max_lanes := CASE WHEN f.sequence_shift > 0 THEN 1 ELSE 1 << least(f.node_bits, 10) END;
  max_id := f.max_id;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_layout_limits(@extschema@.snowflake_layout) IS
  'the range of each of a layout''s fields';
