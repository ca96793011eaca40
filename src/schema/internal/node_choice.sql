
-- Which node id a claimant gets. A block is `lanes` consecutive node ids, aligned to its size.

-- A released window may end a tick past its holder's clock, since that tick was the last used.
CREATE OR REPLACE FUNCTION snowflake_internal.is_free(
  r @extschema@.node_registry, now timestamptz, next_tick timestamptz
) RETURNS boolean LANGUAGE sql IMMUTABLE
  RETURN r.valid_until <= now OR (r.released_at IS NOT NULL AND r.valid_until <= next_tick);
COMMENT ON FUNCTION snowflake_internal.is_free IS 'whether a node''s window has ended';

CREATE OR REPLACE FUNCTION snowflake_internal.pool(node_id integer, pool int4range, lanes integer)
  RETURNS int4range
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  limits record := @extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout());
  -- Misconfigured generators use node 0, so it is granted only when asked for.
  first_node bigint := coalesce(node_id, lower(pool), 1);
  end_node bigint := coalesce(node_id::bigint + lanes, upper(pool), limits.max_node + 1);
BEGIN
  IF lanes NOT BETWEEN 1 AND limits.max_lanes OR lanes & (lanes - 1) <> 0 THEN
    RAISE invalid_parameter_value USING MESSAGE = format('cannot lease %s lanes', lanes),
      DETAIL = format('Lanes are a power of two from 1 to %s under this layout.', limits.max_lanes),
      HINT = 'A layout with its sequence above its node has one lane.';
  END IF;
  IF isempty(pool) OR first_node NOT BETWEEN 0 AND limits.max_node
    OR end_node > limits.max_node + 1
  THEN
    RAISE invalid_parameter_value USING
      MESSAGE = coalesce('node id ' || node_id, 'pool ' || pool::text) || ' is out of range',
      DETAIL = format('The layout has node ids from 0 to %s.', limits.max_node),
      HINT = 'Give a node id, or a pool that is not empty, within that range.';
  END IF;
  IF NOT pool @> int4range(first_node::integer, end_node::integer) THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('node id %s is not in pool %s', node_id, pool),
      HINT = 'Give either a node id or a pool.';
  END IF;
  first_node := (first_node + lanes - 1) / lanes * lanes;
  end_node := end_node / lanes * lanes;
  IF first_node >= end_node THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('%s has no room for %s lanes',
        coalesce('node id ' || node_id, 'pool ' || pool::text, 'the default pool'), lanes),
      DETAIL = format('They need %s consecutive node ids, starting at a multiple of %1$s.', lanes),
      HINT = 'Choose an aligned node id, a wider pool or fewer lanes.';
  END IF;
  RETURN int4range(first_node::integer, end_node::integer);
END
$$;
COMMENT ON FUNCTION snowflake_internal.pool IS 'the whole blocks that a claim allows';

CREATE OR REPLACE FUNCTION snowflake_internal.try_block(block integer, lanes integer, next_tick timestamptz)
  RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  last_node integer := block + lanes - 1;
  now timestamptz := clock_timestamp();
  known bigint;
  taken bigint;
BEGIN
  FOR node IN block..last_node LOOP
    IF NOT snowflake_internal.try_lock('n'::"char", node) THEN
      RETURN false;
    END IF;
  END LOOP;
  IF snowflake_internal.own_nodes() && int4range(block, last_node + 1) THEN
    RETURN false;
  END IF;
  SELECT count(*), count(*) FILTER (WHERE NOT snowflake_internal.is_free(r, now, next_tick))
  INTO known, taken FROM @extschema@.node_registry r WHERE r.node_id BETWEEN block AND last_node;
  IF taken > 0 THEN
    RETURN false;
  END IF;
  -- A row that is locked, or no longer free, is being renewed late by its holder.
  RETURN known = (
    SELECT count(*) FROM (
      SELECT FROM @extschema@.node_registry r
      WHERE r.node_id BETWEEN block AND last_node
        AND snowflake_internal.is_free(r, now, next_tick)
      FOR UPDATE SKIP LOCKED
    ) locked
  );
END
$$;
COMMENT ON FUNCTION snowflake_internal.try_block IS 'locks a block if all of it is free';

CREATE OR REPLACE FUNCTION snowflake_internal.last_released(
  holder text, host text, pool int4range, lanes integer, next_tick timestamptz
) RETURNS integer LANGUAGE sql RETURN (
  SELECT r.node_id / lanes * lanes FROM @extschema@.node_registry r
  WHERE r.holder = last_released.holder
    AND r.host IS NOT DISTINCT FROM last_released.host
    AND r.released_at IS NOT NULL AND r.node_id <@ pool
    AND snowflake_internal.is_free(r, clock_timestamp(), next_tick)
  ORDER BY r.grant_number DESC, r.node_id LIMIT 1);
COMMENT ON FUNCTION snowflake_internal.last_released IS
  'the free block that this holder last released from this host';

CREATE OR REPLACE FUNCTION snowflake_internal.choose_block(
  holder text, host text, pool int4range, lanes integer, next_tick timestamptz
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  block integer := snowflake_internal.last_released(holder, host, pool, lanes, next_tick);
  now timestamptz := clock_timestamp();
BEGIN
  IF block IS NOT NULL AND snowflake_internal.try_block(block, lanes, next_tick) THEN
    RETURN block;
  END IF;

  -- The lowest block never used either starts the search or follows a used one.
  block := lower(pool);
  LOOP
    SELECT min(candidate) INTO block FROM (
      SELECT block UNION ALL
      SELECT (r.node_id / lanes + 1) * lanes FROM @extschema@.node_registry r
      WHERE r.node_id >= block AND r.node_id < upper(pool)
      EXCEPT
      SELECT r.node_id / lanes * lanes FROM @extschema@.node_registry r
      WHERE r.node_id >= block AND r.node_id < upper(pool)
    ) unused (candidate);
    EXIT WHEN block >= upper(pool);
    IF snowflake_internal.try_block(block, lanes, next_tick) THEN
      RETURN block;
    END IF;
    block := block + lanes;
  END LOOP;

  FOR block IN
    SELECT r.node_id / lanes * lanes FROM @extschema@.node_registry r
    WHERE r.node_id >= lower(pool) AND r.node_id < upper(pool)
    GROUP BY 1 HAVING bool_and(snowflake_internal.is_free(r, now, next_tick))
    ORDER BY max(r.valid_until), 1
  LOOP
    IF snowflake_internal.try_block(block, lanes, next_tick) THEN
      RETURN block;
    END IF;
  END LOOP;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.choose_block IS
  'locks the holder''s own old block, else the lowest unused, else the one free longest';

CREATE OR REPLACE FUNCTION snowflake_internal.refuse_pool(pool int4range, pinned boolean) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = ISO
AS $$
DECLARE
  r @extschema@.node_registry;
BEGIN
  SELECT * INTO r FROM @extschema@.node_registry n
  WHERE n.node_id <@ pool AND n.valid_until > clock_timestamp() ORDER BY n.valid_until LIMIT 1;
  IF NOT pinned THEN
    RAISE configuration_limit_exceeded USING MESSAGE = format('pool %s is used up', pool),
      DETAIL = CASE WHEN r.node_id IS NULL THEN 'Its node ids are being claimed or renewed.'
        ELSE format('The first lease to end is that of "%s" on node id %s, at %s.',
          r.holder, r.node_id, r.valid_until) END,
      HINT = 'Widen the pool, release a lease or wait for one to end. See node_registry.';
  ELSIF r.node_id IS NULL THEN
    RAISE object_in_use USING
      MESSAGE = format('node id %s is held by a transaction that is still open', lower(pool)),
      DETAIL = 'That transaction is claiming or renewing it.',
      HINT = 'Try again when it has ended, or choose another node id.';
  END IF;
  RAISE object_in_use USING
    MESSAGE = format('node id %s is held by "%s" until %s', r.node_id, r.holder, r.valid_until),
    DETAIL = format('The last heartbeat came at %s%s.', r.heartbeat_at, ', from ' || r.host),
    HINT = 'Choose another node id, or stop that holder and let its lease end.';
END
$$;
COMMENT ON FUNCTION snowflake_internal.refuse_pool IS 'says why no node id can be granted';
