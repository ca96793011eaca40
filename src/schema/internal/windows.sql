
-- The arithmetic of windows. src/core/window.hpp has the same rules for holders and the simulation.

CREATE OR REPLACE FUNCTION snowflake_internal.check_within_time(clock timestamptz) RETURNS void
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC'
  SET DateStyle = ISO AS $$
DECLARE
  layout @extschema@.snowflake_layout := @extschema@.snowflake_current_layout();
  limits record := @extschema@.snowflake_layout_limits(layout);
  detail text := format('The clock shows %s, and the layout is %L.', clock, layout);
BEGIN
  IF clock >= limits.expires_at THEN
    RAISE sequence_generator_limit_exceeded USING DETAIL = detail,
      MESSAGE = format('the layout''s time ran out at %s', limits.expires_at),
      HINT = 'Check the clock. If it is right, new ids need a layout with time left.';
  ELSIF clock < limits.epoch THEN
    RAISE sequence_generator_limit_exceeded USING DETAIL = detail,
      MESSAGE = format('the layout''s time does not begin until %s', limits.epoch),
      HINT = 'Check the clock. If it is right, choose a layout with an earlier epoch.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_within_time IS 'refuses a clock outside the layout';

CREATE OR REPLACE FUNCTION snowflake_internal.next_tick_start(at timestamptz) RETURNS timestamptz
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  l record := @extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout());
BEGIN
  RETURN CASE WHEN at >= l.expires_at THEN l.expires_at
    ELSE date_bin(l.tick, greatest(at, l.epoch) + (l.tick - interval '1 us'), l.epoch) END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.next_tick_start IS 'the first start of a tick at or after a time';

CREATE OR REPLACE FUNCTION snowflake_internal.window_end(start timestamptz, lease interval) RETURNS timestamptz
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  fewest_ticks CONSTANT integer := 3;
  l record := @extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout());
  -- extract() gives a year 365.25 days, and comparisons give it 360.
  seconds numeric := extract(epoch FROM lease) - extract(year FROM lease) * 5.25 * 86400;
BEGIN
  RETURN least(l.expires_at, date_bin(l.tick, greatest(start, l.epoch), l.epoch)
    + l.tick * greatest(ceil(seconds / extract(epoch FROM l.tick)), fewest_ticks)::float8);
END
$$;
COMMENT ON FUNCTION snowflake_internal.window_end IS 'the end of a lease that starts in the tick of a time';

CREATE OR REPLACE FUNCTION snowflake_internal.window_start(mark timestamptz, clock timestamptz)
  RETURNS timestamptz LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM snowflake_internal.check_within_time(clock);
  RETURN snowflake_internal.next_tick_start(greatest(mark, clock - snowflake_internal.tick() + interval '1 us'));
END
$$;
COMMENT ON FUNCTION snowflake_internal.window_start IS 'the start of a new lease, on a node id with that mark';

CREATE OR REPLACE FUNCTION snowflake_internal.released_until(
  valid_from timestamptz, valid_until timestamptz, unused_from timestamptz
) RETURNS timestamptz LANGUAGE sql STABLE STRICT
  RETURN least(valid_until, greatest(valid_from, snowflake_internal.next_tick_start(least(unused_from, valid_until))));
COMMENT ON FUNCTION snowflake_internal.released_until IS 'a window''s end after its release';
