
-- The checks and choices of _snowflake_acquire_for_server. They run with its caller's rights.

CREATE OR REPLACE FUNCTION snowflake_internal.check_layout(layout @extschema@.snowflake_layout) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF (layout OPERATOR(@extschema@.=) @extschema@.snowflake_current_layout()) IS NOT TRUE THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'the registry''s layout differs from this database''s',
      DETAIL = format('It has %L, and this database has %L.',
        @extschema@.snowflake_current_layout(), layout),
      HINT = 'Check that the connection string leads to the right registry.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_layout IS 'refuses a server with another layout';

-- In a database's own registry the latest lease counts whoever held it: after a failover or a
-- rename it was this database's under another name, and it was dated by the same clock.
CREATE OR REPLACE FUNCTION snowflake_internal.previous_leases(holder text, host text, is_local boolean)
  RETURNS SETOF @extschema@.node_registry LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
  (SELECT * FROM @extschema@.node_registry r
   WHERE r.holder = previous_leases.holder AND r.host = previous_leases.host
   ORDER BY r.grant_number DESC LIMIT 1)
  UNION ALL
  (SELECT * FROM @extschema@.node_registry r WHERE is_local ORDER BY r.grant_number DESC LIMIT 1)
$$;
COMMENT ON FUNCTION snowflake_internal.previous_leases IS
  'the leases that a server''s next ids must follow';

CREATE OR REPLACE FUNCTION snowflake_internal.check_order(
  holder text, host text, is_local boolean, clock timestamptz
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  last_received bigint;
  reached timestamptz;
BEGIN
  -- Its last lease may be in the history by now, or be followed by grants whose answers were lost.
  -- Earlier ones don't count, so that accept_clock lasts.
  last_received := greatest(0,
    (SELECT max(r.grant_number) FROM @extschema@.node_registry r
     WHERE r.holder = holder AND r.host = host AND snowflake_internal.was_received(r)),
    (SELECT p.grant_number FROM @extschema@.snowflake_past_leases p
     WHERE p.holder = holder AND p.host = host AND p.was_received
     ORDER BY p.grant_number DESC LIMIT 1));
  reached := greatest(
    (SELECT max(r.holder_clock) FROM @extschema@.node_registry r
     WHERE r.holder = holder AND r.host = host AND r.grant_number >= last_received),
    (SELECT max(p.holder_clock) FROM @extschema@.snowflake_past_leases p
     WHERE p.holder = holder AND p.host = host AND p.grant_number >= last_received));
  -- Another holder's clock says nothing about ours, but the registry's does if it is ours.
  SELECT greatest(reached, max(CASE WHEN r.holder = holder THEN r.holder_clock
    -- That holder may have written its row since `clock` was read.
    WHEN least(r.holder_clock, r.heartbeat_at) > clock_timestamp()
    THEN least(r.holder_clock, r.heartbeat_at) END))
  INTO reached FROM @extschema@.node_registry r
  WHERE is_local AND r.grant_number = (SELECT max(l.grant_number) FROM @extschema@.node_registry l);
  IF reached > clock THEN
    RAISE system_error USING
      MESSAGE = format('clock moved backwards by %s ms',
        ceil(extract(epoch FROM reached - clock) * 1000)),
      DETAIL = format('It shows %s, and the last lease was in use at %s.', clock, reached),
      HINT = 'Ids resume when the clock has caught up. If it was ahead and is right now, call '
        'snowflake_claim_node() with its usual arguments and accept_clock => true.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_order IS
  'refuses a server whose clock is behind its own last heartbeat';

-- A server may wait for its own window, or when resuming for any no longer than its own would be.
-- Not for one that a wrong clock has put far in the future.
CREATE OR REPLACE FUNCTION snowflake_internal.worth_waiting_until(
  holder text, host text, pool int4range, lanes integer, lease interval, next_tick timestamptz,
  resuming boolean
) RETURNS timestamptz LANGUAGE sql RETURN (
  WITH blocks AS (
    SELECT max(r.valid_until) AS valid_until, bool_and(
      r.valid_until - snowflake_internal.max_clock_skew() <= clock_timestamp() + CASE
        WHEN r.holder = worth_waiting_until.holder
          AND r.host = worth_waiting_until.host THEN r.lease
        WHEN resuming THEN worth_waiting_until.lease END IS TRUE) AS worth_it
    FROM @extschema@.node_registry r
    WHERE r.node_id <@ pool AND NOT snowflake_internal.is_free(r, clock_timestamp(), next_tick)
    GROUP BY r.node_id / lanes
  )
  SELECT min(valid_until) FILTER (WHERE worth_it) FROM blocks
  HAVING count(*) = (upper(pool) - lower(pool)) / lanes);
COMMENT ON FUNCTION snowflake_internal.worth_waiting_until IS
  'when a full pool gets back a window that a crash may have left behind';

-- Each crash leaves a node id taken for a whole lease. The last eight free ones get less and less,
-- and the very last 10 seconds, so that a server in a crash loop never waits longer than that.
CREATE OR REPLACE FUNCTION snowflake_internal.lease_for_room(
  lease interval, pool int4range, lanes integer, next_tick timestamptz
) RETURNS interval LANGUAGE sql RETURN (
  SELECT greatest(least(lease_for_room.lease, '10 s'), lease_for_room.lease
    * (least((upper(pool) - lower(pool)) / lanes - count(DISTINCT r.node_id / lanes) - 1, 8)::float8
      / 8::float8))
  FROM @extschema@.node_registry r
  WHERE r.node_id <@ pool AND NOT snowflake_internal.is_free(r, clock_timestamp(), next_tick));
COMMENT ON FUNCTION snowflake_internal.lease_for_room IS 'a default lease, cut if few node ids are free';
