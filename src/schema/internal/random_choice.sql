
-- The two cases in which the order of node_choice.sql would give one node id to two holders.
--
-- 1. A database that is its own registry: strangers and copies would all choose alike.
-- 2. A registry that may have lost commits. The grants that it has forgotten went to the first blocks in that
--    order, and a lease that it last saw live may have been renewed since.

-- A forgotten lease may be longer than any on record, so never less than the longest default.
CREATE OR REPLACE FUNCTION snowflake_internal.longest_lease() RETURNS interval LANGUAGE sql
  RETURN (SELECT greatest(max(r.lease), '5 min') + 2 * snowflake_internal.max_clock_skew() FROM @extschema@.node_registry r);
COMMENT ON FUNCTION snowflake_internal.longest_lease IS 'how long a forgotten lease may stay in use';

-- SQL alone cannot tell a clean restart from files that were put back, and a careful choice costs nothing.
CREATE OR REPLACE FUNCTION snowflake_internal.doubtful_until(life bigint) RETURNS timestamptz LANGUAGE sql STABLE
  RETURN greatest(snowflake_internal.forgetful_until(life), CASE
    WHEN NOT snowflake_internal.is_extension() AND pg_postmaster_start_time() > snowflake_internal.began_at(life)
    THEN pg_postmaster_start_time() END);
COMMENT ON FUNCTION snowflake_internal.doubtful_until IS 'forgetful_until, or a later start that may hide a restore';

CREATE OR REPLACE FUNCTION snowflake_internal.random_integer() RETURNS integer LANGUAGE sql
  -- Not random(): copies of one server might share its seed.
  RETURN uuid_hash(gen_random_uuid()) & 2147483647;
COMMENT ON FUNCTION snowflake_internal.random_integer IS 'a number from 0 to 2^31 - 1';

-- Of a large pool it looks at an even sample. `lot` is a random order.
CREATE OR REPLACE FUNCTION snowflake_internal.free_blocks(
  pool int4range, lanes integer, next_tick timestamptz, doubtful_until timestamptz
) RETURNS TABLE (block integer, mark timestamptz, was_live boolean, may_return boolean, lot bigint)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  sample CONSTANT integer := 1024;
  seed integer := snowflake_internal.random_integer();
  spacing integer := ((upper(pool) - lower(pool)) / lanes - 1) / sample + 1;
  now timestamptz := clock_timestamp();
  last_heard timestamptz := (SELECT coalesce(max(r.heartbeat_at), '-infinity') FROM @extschema@.node_registry r
    WHERE (r.heartbeat_at >= doubtful_until) IS NOT TRUE);
BEGIN
  RETURN QUERY
  SELECT b, used.mark, coalesce(used.was_live, false), coalesce(used.may_return, false), hashint4extended(b, seed)
  FROM generate_series(lower(pool) + seed % spacing * lanes, upper(pool) - 1, spacing * lanes) b
  LEFT JOIN (
    SELECT r.node_id / lanes * lanes AS first, max(r.valid_until) AS mark,
      bool_and(snowflake_internal.is_free(r, now, next_tick)) AS is_free,
      max(greatest(r.valid_until, r.released_at)) >= last_heard AS was_live,
      -- Its holder may have woken up and renewed it, or restarted and taken it back.
      bool_or(NOT r.is_backfill AND (r.released_at IS NULL OR NOT EXISTS (
        SELECT FROM @extschema@.node_registry later
        WHERE later.holder = r.holder AND later.host = r.host AND later.grant_number > r.grant_number))) AS may_return
    FROM @extschema@.node_registry r WHERE r.node_id >= lower(pool) AND r.node_id < upper(pool) GROUP BY 1
  ) used ON used.first = b
  WHERE used.is_free IS NOT FALSE;
END
$$;
COMMENT ON FUNCTION snowflake_internal.free_blocks IS 'the free blocks of a pool, and what makes each doubtful';

CREATE OR REPLACE FUNCTION snowflake_internal.own_block(
  holder text, host text, pool int4range, lanes integer, next_tick timestamptz, life bigint
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  doubtful_until timestamptz := snowflake_internal.doubtful_until(life);
  is_careful boolean := clock_timestamp() < doubtful_until + snowflake_internal.longest_lease();
  block integer := snowflake_internal.last_released(holder, host, pool, lanes, next_tick);
BEGIN
  -- A copy would take back the very node id that its original takes back.
  IF snowflake_internal.is_extension()
    AND EXISTS (SELECT FROM @extschema@.node_registry r WHERE r.node_id = block AND r.life = own_block.life)
    AND snowflake_internal.try_block(block, lanes, next_tick)
  THEN
    RETURN block;
  END IF;
  FOR block IN
    SELECT f.block FROM snowflake_internal.free_blocks(pool, lanes, next_tick, doubtful_until) f
    WINDOW line AS (ORDER BY f.mark NULLS FIRST, f.block)
    -- It may serve others too, whose forgotten grants are at the front.
    ORDER BY f.was_live,
      (is_careful AND row_number() OVER line <= least(count(*) OVER () / 2, greatest(count(*) OVER () / 16, 4))) IS TRUE, f.lot
  LOOP
    IF snowflake_internal.try_block(block, lanes, next_tick) THEN
      RETURN block;
    END IF;
  END LOOP;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.own_block IS 'locks a block for this database itself, or returns NULL';

CREATE OR REPLACE FUNCTION snowflake_internal.far_block(
  pool int4range, lanes integer, next_tick timestamptz, life bigint
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  fewest_passed_over CONSTANT integer := 4;
  doubtful_until timestamptz := snowflake_internal.doubtful_until(life);
  size bigint := upper(pool) - lower(pool);
  half bigint := (size + 1) / 2;
  luck bigint;
  start bigint;
  last_run bigint;
  block integer;
BEGIN
  IF (clock_timestamp() < doubtful_until + snowflake_internal.longest_lease()) IS NOT TRUE THEN
    RETURN NULL;
  END IF;
  -- These grants may be forgotten in their turn. So they run on from one random place in the upper half, which is
  -- at least a quarter of the way round from where the run of the life before had got to.
  luck := hashint8(@extschema@._snowflake_micros(doubtful_until)) & 2147483647;
  last_run := (SELECT r.node_id FROM @extschema@.node_registry r
    WHERE r.node_id <@ pool AND r.claimed_at < doubtful_until ORDER BY r.grant_number DESC LIMIT 1);
  start := upper(pool) - 1 - coalesce(upper(pool) - 1 - last_run + half - half / 4 - luck % (half / 2 + 1), luck) % half;
  FOR block IN
    WITH free AS (
      SELECT * FROM snowflake_internal.free_blocks(pool, lanes, next_tick, doubtful_until) f WHERE NOT f.was_live
    ), line AS (
      SELECT f.*, row_number() OVER (ORDER BY f.mark NULLS FIRST, f.block) AS place, count(*) OVER () AS length
      FROM free f
      -- While there are enough blocks that were never used, the line ends with them.
      WHERE f.mark IS NULL OR (SELECT count(*) FROM free u WHERE u.mark IS NULL) < 8 * fewest_passed_over
    )
    SELECT l.block FROM line l WHERE l.place > greatest(l.length / 2, fewest_passed_over)
    -- The holders that left last are the likeliest to have come back.
    ORDER BY l.may_return, l.may_return AND l.place > l.length * 3 / 4, (l.block - start + size) % size
  LOOP
    IF snowflake_internal.try_block(block, lanes, next_tick) THEN
      RETURN block;
    END IF;
  END LOOP;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.far_block IS
  'locks a block that no forgotten lease is likely to have; NULL if there is none, or no need';

-- A pool's forgotten leases are taken to be no longer than the one asked for, or those on record for it. One that was
-- released counts for 5 minutes at most, or a single long lease would close the pool for as long after every crash.
CREATE OR REPLACE FUNCTION snowflake_internal.safe_from(pool int4range, lease interval) RETURNS timestamptz
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN snowflake_internal.forgetful_until(snowflake_internal.life()) + snowflake_internal.max_clock_skew()
    + 2 * snowflake_internal.tick() + greatest(lease, 3 * snowflake_internal.tick(), coalesce(
      (SELECT max(least(r.lease, CASE WHEN r.released_at IS NOT NULL THEN interval '5 min' END))
       FROM @extschema@.node_registry r WHERE r.node_id <@ pool AND NOT r.is_backfill), '5 min'));
END
$$;
COMMENT ON FUNCTION snowflake_internal.safe_from IS 'when every forgotten lease in a pool has ended; NULL if none';

CREATE OR REPLACE FUNCTION snowflake_internal.check_nothing_forgotten(
  pool int4range, pinned boolean, lease interval, clock timestamptz
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = ISO AS $$
DECLARE
  safe_from timestamptz := snowflake_internal.safe_from(pool, lease);
BEGIN
  IF clock < safe_from THEN
    RAISE USING ERRCODE = CASE WHEN pinned THEN 'object_in_use' ELSE 'configuration_limit_exceeded' END,
      MESSAGE = format('%s may be in use until %s',
        CASE WHEN pinned THEN 'node id ' || lower(pool) ELSE 'the rest of pool ' || pool::text END, safe_from),
      DETAIL = 'The registry has crashed, failed over or been restored, and may have forgotten a lease.',
      HINT = 'Try again then, or ask for a pool with more room.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_nothing_forgotten IS 'refuses a block that a forgotten lease may have';
