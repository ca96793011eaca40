\echo Use "CREATE EXTENSION snowflake" to load this file. \quit

-- Names that begin with an underscore are internal and may change.
-- Calls between functions match their argument types exactly, so that no function planted in the
-- extension's schema can be a better match.

CREATE FUNCTION _snowflake_become_steward() RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_become_steward';
COMMENT ON FUNCTION _snowflake_become_steward() IS
  'internal: makes this transaction look after the lease in place of the keeper';

-- The keeper cannot see the extension until this transaction commits.
SELECT @extschema@._snowflake_become_steward();

-- The type snowflake_layout.

CREATE TYPE snowflake_layout;

CREATE FUNCTION snowflake_layout_in(cstring) RETURNS snowflake_layout
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_in(cstring) IS 'I/O';

CREATE FUNCTION snowflake_layout_out(snowflake_layout) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_out(snowflake_layout) IS 'I/O';

CREATE FUNCTION snowflake_layout_recv(internal) RETURNS snowflake_layout
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_recv(internal) IS 'I/O';

CREATE FUNCTION snowflake_layout_send(snowflake_layout) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_send(snowflake_layout) IS 'I/O';

CREATE TYPE snowflake_layout (
  INPUT = snowflake_layout_in, OUTPUT = snowflake_layout_out,
  RECEIVE = snowflake_layout_recv, SEND = snowflake_layout_send,
  INTERNALLENGTH = 16, ALIGNMENT = double
);
COMMENT ON TYPE snowflake_layout IS 'how an id''s bits are divided, with its epoch and tick';

-- Drivers send parameters as text or varchar, and a preset's name is text.
CREATE CAST (text AS snowflake_layout) WITH INOUT AS IMPLICIT;
COMMENT ON CAST (text AS snowflake_layout) IS 'reads a layout';
CREATE CAST (varchar AS snowflake_layout) WITH INOUT AS IMPLICIT;
COMMENT ON CAST (varchar AS snowflake_layout) IS 'reads a layout';

CREATE FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout) IS 'implements =';

CREATE FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout) IS 'implements <>';

CREATE OPERATOR = (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_eq
);
COMMENT ON OPERATOR = (snowflake_layout, snowflake_layout) IS 'equal';
CREATE OPERATOR <> (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ne
);
COMMENT ON OPERATOR <> (snowflake_layout, snowflake_layout) IS 'not equal';

CREATE FUNCTION snowflake_layouts(
  OUT preset text, OUT layout snowflake_layout, OUT note text
) RETURNS SETOF record
  LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 15 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layouts() IS 'the preset layouts';

CREATE FUNCTION snowflake_current_layout() RETURNS snowflake_layout
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_current_layout() IS 'this database''s layout';

CREATE FUNCTION snowflake_layout_limits(
  layout snowflake_layout, OUT epoch timestamptz, OUT expires_at timestamptz, OUT tick interval,
  OUT max_node integer, OUT max_sequence bigint, OUT max_lanes integer, OUT max_id bigint
)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_limits(snowflake_layout) IS
  'the range of each of a layout''s fields';

-- Decoding. A form that takes a layout is immutable, so it can be indexed.

CREATE FUNCTION snowflake_decode(
  id bigint, OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint
)
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'when and where an id was made';

CREATE FUNCTION snowflake_decode(id bigint, layout snowflake_layout,
  OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS
  'when and where an id was made, under a given layout';

CREATE FUNCTION snowflake_time(id bigint) RETURNS timestamptz
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_time(bigint) IS 'when an id was made';

CREATE FUNCTION snowflake_time(id bigint, layout snowflake_layout) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_time(bigint, snowflake_layout) IS
  'when an id was made, under a given layout';

CREATE FUNCTION snowflake_node(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_node(bigint) IS 'an id''s node';

CREATE FUNCTION snowflake_node(id bigint, layout snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_node(bigint, snowflake_layout) IS
  'an id''s node, under a given layout';

CREATE FUNCTION snowflake_sequence(id bigint) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_sequence(bigint) IS 'an id''s number within its tick';

CREATE FUNCTION snowflake_sequence(id bigint, layout snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_sequence(bigint, snowflake_layout) IS
  'an id''s number within its tick, under a given layout';

CREATE FUNCTION snowflake_datacenter(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_datacenter(bigint) IS 'an id''s datacenter';

CREATE FUNCTION snowflake_datacenter(id bigint, layout snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_datacenter(bigint, snowflake_layout) IS
  'an id''s datacenter, under a given layout';

CREATE FUNCTION snowflake_worker(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_worker(bigint) IS 'an id''s worker';

CREATE FUNCTION snowflake_worker(id bigint, layout snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_worker(bigint, snowflake_layout) IS
  'an id''s worker, under a given layout';

CREATE FUNCTION snowflake_compose(
  created_at timestamptz, node_id integer, sequence bigint
) RETURNS bigint
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, bigint) IS 'the id with these fields';

CREATE FUNCTION snowflake_compose(
  created_at timestamptz, node_id integer, sequence bigint, layout snowflake_layout
) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, bigint, snowflake_layout) IS
  'the id with these fields, under a given layout';

CREATE FUNCTION snowflake_min_id(at timestamptz) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_min_id(timestamptz) IS 'the least id of a tick';

CREATE FUNCTION snowflake_min_id(at timestamptz, layout snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_min_id(timestamptz, snowflake_layout) IS
  'the least id of a tick, under a given layout';

CREATE FUNCTION snowflake_max_id(at timestamptz) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_max_id(timestamptz) IS 'the greatest id of a tick';

CREATE FUNCTION snowflake_max_id(at timestamptz, layout snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_max_id(timestamptz, snowflake_layout) IS
  'the greatest id of a tick, under a given layout';

CREATE FUNCTION snowflake_datacenter_pool(datacenter integer) RETURNS int4range
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_datacenter_pool(integer) IS 'a datacenter''s node ids';

CREATE FUNCTION snowflake_datacenter_pool(
  datacenter integer, layout snowflake_layout
) RETURNS int4range
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_datacenter_pool(integer, snowflake_layout) IS
  'a datacenter''s node ids, under a given layout';

CREATE FUNCTION _snowflake_first_between(since timestamptz, until timestamptz) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_first_between';
COMMENT ON FUNCTION _snowflake_first_between(timestamptz, timestamptz) IS
  'internal: the lower bound of snowflake_between';

CREATE FUNCTION _snowflake_last_between(since timestamptz, until timestamptz) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_last_between';
COMMENT ON FUNCTION _snowflake_last_between(timestamptz, timestamptz) IS
  'internal: the upper bound of snowflake_between';

-- Neither STRICT nor a SET clause, which would keep the planner from inlining it. The names in its
-- body are resolved now, and both bounds are NULL if either time is.
CREATE FUNCTION snowflake_between(id bigint, since timestamptz, until timestamptz) RETURNS boolean
  LANGUAGE sql STABLE PARALLEL SAFE
  RETURN id >= @extschema@._snowflake_first_between(since, until)
    AND id <= @extschema@._snowflake_last_between(since, until);
COMMENT ON FUNCTION snowflake_between(bigint, timestamptz, timestamptz) IS
  'whether since <= the id''s time < until, as an index range';

-- Ids as text.

CREATE FUNCTION snowflake_to_text(id bigint) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_to_text(bigint) IS
  'an id as 13 characters of Crockford base 32, which sort as the ids do';

CREATE FUNCTION snowflake_from_text(text) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_from_text(text) IS 'the inverse of snowflake_to_text';

-- Volatile, because it compares with the clock: an id made in this transaction is later than now().
CREATE FUNCTION snowflake_guess(
  id bigint, near timestamptz DEFAULT NULL,
  OUT layout text, OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint
) RETURNS SETOF record
  LANGUAGE c PARALLEL SAFE COST 100 ROWS 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_guess(bigint, timestamptz) IS
  'an id decoded under each preset that gives it a plausible time, likeliest first';

-- The registry's tables, and what an operator can change in them.

CREATE TABLE node_registry (
  node_id integer PRIMARY KEY,
  holder text NOT NULL,
  host text,
  claimed_at timestamptz NOT NULL,
  heartbeat_at timestamptz NOT NULL,
  valid_from timestamptz NOT NULL,
  valid_until timestamptz NOT NULL,
  released_at timestamptz,
  lease interval NOT NULL,
  block_size integer NOT NULL,
  holder_clock timestamptz NOT NULL,
  grant_number bigint NOT NULL,
  token_hash bytea,
  CHECK (valid_from <= valid_until)
);
CREATE INDEX node_registry_token_hash_idx ON node_registry (token_hash);
CREATE INDEX node_registry_grant_number_idx ON node_registry (grant_number);
CREATE INDEX node_registry_holder_idx ON node_registry (holder, grant_number);
COMMENT ON TABLE node_registry IS 'the latest lease on each node id ever granted';
COMMENT ON COLUMN node_registry.valid_until IS 'the node''s mark: no later lease starts before it';
COMMENT ON COLUMN node_registry.block_size IS 'how many node ids, or lanes, the lease has';
COMMENT ON COLUMN node_registry.holder_clock IS 'the latest time the holder may have put in an id';
COMMENT ON COLUMN node_registry.grant_number IS 'orders grants without trusting a clock';

CREATE TABLE snowflake_past_leases (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  node_id integer NOT NULL,
  holder text NOT NULL,
  host text,
  valid_from timestamptz NOT NULL,
  valid_until timestamptz NOT NULL,
  holder_clock timestamptz,
  grant_number bigint NOT NULL DEFAULT 0,
  was_received boolean NOT NULL DEFAULT false
);
CREATE INDEX snowflake_past_leases_node_id_idx ON snowflake_past_leases (node_id, valid_until);
CREATE INDEX snowflake_past_leases_holder_idx ON snowflake_past_leases (holder, valid_until);
CREATE INDEX snowflake_past_leases_grant_idx ON snowflake_past_leases (holder, grant_number);
COMMENT ON TABLE snowflake_past_leases IS 'the leases that node_registry no longer shows';

CREATE FUNCTION _snowflake_was_received(r @extschema@.node_registry) RETURNS boolean
  LANGUAGE sql IMMUTABLE RETURN r.heartbeat_at > r.claimed_at OR r.released_at IS NOT NULL;
COMMENT ON FUNCTION _snowflake_was_received IS
  'internal: whether a lease''s holder has shown that it got the token';

CREATE VIEW snowflake_history AS
  SELECT node_id, holder, host, valid_from, valid_until FROM @extschema@.snowflake_past_leases
  UNION ALL
  SELECT node_id, holder, host, valid_from, valid_until FROM @extschema@.node_registry;
COMMENT ON VIEW snowflake_history IS 'every lease, past and current, with its holder';

-- It has no row until something is set, so that a restored dump can bring its own.
CREATE TABLE snowflake_registry_settings (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  layout @extschema@.snowflake_layout,
  has_joined boolean NOT NULL DEFAULT false,
  closed_until timestamptz
);
COMMENT ON TABLE snowflake_registry_settings IS
  'the layout if it is not the default, and until when new claims are refused';
COMMENT ON COLUMN snowflake_registry_settings.has_joined IS
  'whether a shared registry has granted this database a lease, which freezes the layout too';

SELECT pg_catalog.pg_extension_config_dump('@extschema@.node_registry', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_past_leases', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_registry_settings', '');

CREATE FUNCTION _snowflake_commit_durably() RETURNS void LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_commit_durably';
COMMENT ON FUNCTION _snowflake_commit_durably() IS
  'internal: makes this transaction''s commit synchronous';

CREATE FUNCTION _snowflake_max_clock_skew() RETURNS interval LANGUAGE c STABLE
  AS 'MODULE_PATHNAME', 'snowflake_max_clock_skew';
COMMENT ON FUNCTION _snowflake_max_clock_skew() IS 'internal: snowflake.max_clock_skew';

CREATE FUNCTION _snowflake_has_grants() RETURNS boolean LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_has_grants';
COMMENT ON FUNCTION _snowflake_has_grants() IS
  'internal: whether node_registry has a row, at any isolation level';

CREATE FUNCTION _snowflake_store_layout(layout @extschema@.snowflake_layout, joining boolean)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old_layout text := @extschema@.snowflake_current_layout();
BEGIN
  IF layout::text <> old_layout THEN
    PERFORM @extschema@._snowflake_become_steward();
    old_layout := @extschema@.snowflake_current_layout();
  END IF;
  IF layout::text = old_layout AND NOT joining THEN
    RETURN;
  END IF;
  IF layout::text <> old_layout THEN
    -- This waits for grants under way, and holds off new ones.
    LOCK TABLE @extschema@.node_registry IN SHARE MODE;
    IF @extschema@._snowflake_has_grants()
      OR EXISTS (SELECT FROM @extschema@.snowflake_registry_settings s WHERE s.has_joined)
    THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'cannot change the layout: it is frozen by the first grant',
        DETAIL = format('This database has %L, and %s %L.', old_layout,
          CASE WHEN joining THEN 'the registry has' ELSE 'you asked for' END, layout),
        HINT = 'Its ids would decode differently. Use a new database for another layout.';
    END IF;
  END IF;
  INSERT INTO @extschema@.snowflake_registry_settings AS s (layout, has_joined)
  VALUES (layout, joining)
  ON CONFLICT (only_row) DO UPDATE SET layout = excluded.layout, has_joined = excluded.has_joined;
END
$$;
COMMENT ON FUNCTION _snowflake_store_layout IS 'internal: sets the layout unless it is frozen';

CREATE FUNCTION snowflake_set_layout(layout @extschema@.snowflake_layout) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF (@extschema@.snowflake_layout_limits(layout)).max_node IS NULL THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('layout %L has no node, so it cannot generate ids', layout),
      HINT = 'Choose one with a node. Any layout can be passed to snowflake_decode().';
  END IF;
  PERFORM @extschema@._snowflake_store_layout(layout, false);
END
$$;
COMMENT ON FUNCTION snowflake_set_layout(snowflake_layout) IS
  'sets this database''s layout, until the first grant';

CREATE FUNCTION snowflake_close_registry(duration interval DEFAULT NULL) RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  reopening timestamptz;
BEGIN
  IF duration < interval '0' THEN
    RAISE invalid_parameter_value USING MESSAGE = format('duration %s is negative', duration),
      HINT = 'Leave it out for a safe default, or pass ''0'' to reopen the registry.';
  END IF;
  -- A forgotten lease may be longer than any on record, so never less than the longest default.
  SELECT clock_timestamp() + coalesce(duration,
    greatest(max(r.lease), '5 min') + 2 * @extschema@._snowflake_max_clock_skew())
  INTO reopening FROM @extschema@.node_registry r;
  PERFORM @extschema@._snowflake_commit_durably();
  INSERT INTO @extschema@.snowflake_registry_settings (closed_until) VALUES (reopening)
  ON CONFLICT (only_row) DO UPDATE SET closed_until = excluded.closed_until;
  RETURN reopening;
END
$$;
COMMENT ON FUNCTION snowflake_close_registry(interval) IS
  'refuses new claims for a while, after the registry was restored or rolled back';

-- Which node id a claimant gets. A block is `lanes` consecutive node ids, aligned to its size.

-- A released window may end a tick past its holder's clock, since that tick was the last used.
CREATE FUNCTION _snowflake_is_free(r @extschema@.node_registry, now timestamptz, next_tick timestamptz)
  RETURNS boolean LANGUAGE sql IMMUTABLE
  RETURN r.valid_until <= now OR (r.released_at IS NOT NULL AND r.valid_until <= next_tick);
COMMENT ON FUNCTION _snowflake_is_free IS 'internal: whether a node''s window has ended';

CREATE FUNCTION _snowflake_pool(node_id integer, pool int4range, lanes integer) RETURNS int4range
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
COMMENT ON FUNCTION _snowflake_pool IS 'internal: the whole blocks that a claim allows';

CREATE FUNCTION _snowflake_try_lock(kind "char", key integer) RETURNS boolean LANGUAGE c STRICT
  AS 'MODULE_PATHNAME', 'snowflake_try_lock';
COMMENT ON FUNCTION _snowflake_try_lock IS
  'internal: locks a node id (n), the gaps in its history (g) or a claim (c), without waiting';

CREATE FUNCTION _snowflake_try_block(block integer, lanes integer, next_tick timestamptz)
  RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  last_node integer := block + lanes - 1;
  now timestamptz := clock_timestamp();
  known bigint;
  taken bigint;
BEGIN
  FOR node IN block..last_node LOOP
    IF NOT @extschema@._snowflake_try_lock('n'::"char", node) THEN
      RETURN false;
    END IF;
  END LOOP;
  SELECT count(*), count(*) FILTER (WHERE NOT @extschema@._snowflake_is_free(r, now, next_tick))
  INTO known, taken FROM @extschema@.node_registry r WHERE r.node_id BETWEEN block AND last_node;
  IF taken > 0 THEN
    RETURN false;
  END IF;
  -- A row that is locked, or no longer free, is being renewed late by its holder.
  RETURN known = (
    SELECT count(*) FROM (
      SELECT FROM @extschema@.node_registry r
      WHERE r.node_id BETWEEN block AND last_node
        AND @extschema@._snowflake_is_free(r, now, next_tick)
      FOR UPDATE SKIP LOCKED
    ) locked
  );
END
$$;
COMMENT ON FUNCTION _snowflake_try_block IS 'internal: locks a block if all of it is free';

CREATE FUNCTION _snowflake_last_released(
  holder text, host text, pool int4range, lanes integer, next_tick timestamptz
) RETURNS integer LANGUAGE sql
BEGIN ATOMIC
  SELECT r.node_id / lanes * lanes FROM @extschema@.node_registry r
  WHERE r.holder = _snowflake_last_released.holder
    AND r.host IS NOT DISTINCT FROM _snowflake_last_released.host
    AND r.released_at IS NOT NULL AND r.node_id <@ pool
    AND @extschema@._snowflake_is_free(r, clock_timestamp(), next_tick)
  ORDER BY r.grant_number DESC, r.node_id LIMIT 1;
END;
COMMENT ON FUNCTION _snowflake_last_released IS
  'internal: the free block that this holder last released from this host';

CREATE FUNCTION _snowflake_choose_block(
  holder text, host text, pool int4range, lanes integer, next_tick timestamptz
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  block integer := @extschema@._snowflake_last_released(holder, host, pool, lanes, next_tick);
  now timestamptz := clock_timestamp();
BEGIN
  IF block IS NOT NULL AND @extschema@._snowflake_try_block(block, lanes, next_tick) THEN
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
    IF @extschema@._snowflake_try_block(block, lanes, next_tick) THEN
      RETURN block;
    END IF;
    block := block + lanes;
  END LOOP;

  FOR block IN
    SELECT r.node_id / lanes * lanes FROM @extschema@.node_registry r
    WHERE r.node_id >= lower(pool) AND r.node_id < upper(pool)
    GROUP BY 1 HAVING bool_and(@extschema@._snowflake_is_free(r, now, next_tick))
    ORDER BY max(r.valid_until), 1
  LOOP
    IF @extschema@._snowflake_try_block(block, lanes, next_tick) THEN
      RETURN block;
    END IF;
  END LOOP;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION _snowflake_choose_block IS
  'internal: locks the holder''s own old block, else the lowest unused, else the one free longest';

CREATE FUNCTION _snowflake_refuse_pool(pool int4range, pinned boolean) RETURNS void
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
COMMENT ON FUNCTION _snowflake_refuse_pool IS 'internal: says why no node id can be granted';

-- Acquire, heartbeat and release. The arithmetic of windows is the core's (src/core/window.hpp).

CREATE FUNCTION _snowflake_grant_window(
  mark timestamptz, clock timestamptz, lease interval,
  OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'snowflake_grant_window';
COMMENT ON FUNCTION _snowflake_grant_window IS 'internal: the window of a new lease';

CREATE FUNCTION _snowflake_renewed_until(valid_until timestamptz, clock timestamptz, lease interval)
  RETURNS timestamptz LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'snowflake_renewed_until';
COMMENT ON FUNCTION _snowflake_renewed_until IS 'internal: a window''s end after a heartbeat';

CREATE FUNCTION _snowflake_released_until(
  valid_from timestamptz, valid_until timestamptz, unused_from timestamptz
) RETURNS timestamptz LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'snowflake_released_until';
COMMENT ON FUNCTION _snowflake_released_until IS 'internal: a window''s end after its release';

CREATE FUNCTION _snowflake_token_hash(token uuid) RETURNS bytea
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF token IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'token is null',
      HINT = 'Pass the token that snowflake_acquire_lease() returned.';
  END IF;
  RETURN sha256(uuid_send(token));
END
$$;
COMMENT ON FUNCTION _snowflake_token_hash IS 'internal: what the registry stores of a token';

CREATE FUNCTION _snowflake_tick() RETURNS interval LANGUAGE sql STABLE
  RETURN (@extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout())).tick;
COMMENT ON FUNCTION _snowflake_tick IS 'internal: the length of this database''s tick';

CREATE FUNCTION _snowflake_check_terms(holder text, host text, lease interval) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF holder IS NULL OR octet_length(holder) NOT BETWEEN 1 AND 255 OR octet_length(host) > 255 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'holder or host is missing or too long',
      DETAIL = format('The holder has %s bytes and the host %s.',
        coalesce(octet_length(holder), 0), coalesce(octet_length(host), 0)),
      HINT = 'A holder is a name of 1 to 255 bytes, and a host has at most 255.';
  END IF;
  IF lease <= interval '0' OR lease > interval '366 days' THEN
    RAISE invalid_parameter_value USING MESSAGE = format('lease %s is out of range', lease),
      HINT = 'A lease is longer than 0, and at most 366 days.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_terms IS 'internal: validates a holder, host and lease';

CREATE FUNCTION _snowflake_check_clock(clock timestamptz) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  now timestamptz := clock_timestamp();
  skew interval := @extschema@._snowflake_max_clock_skew();
BEGIN
  IF NOT isfinite(clock) THEN
    RAISE invalid_parameter_value USING MESSAGE = format('clock %s is not finite', clock),
      HINT = 'Pass the time that the holder''s clock shows.';
  END IF;
  IF clock NOT BETWEEN now - skew AND now + skew THEN
    RAISE system_error USING
      MESSAGE = format('clock is %s ms %s the registry''s',
        ceil(abs(extract(epoch FROM clock) - extract(epoch FROM now)) * 1000),
        CASE WHEN clock < now THEN 'behind' ELSE 'ahead of' END),
      DETAIL = format('It shows %s and the registry''s shows %s. snowflake.max_clock_skew is %s.',
        clock, now, skew),
      HINT = 'Correct whichever clock is wrong.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_clock IS 'internal: refuses a clock far from the registry''s';

CREATE FUNCTION _snowflake_write_true_ends() RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_write_true_ends';
COMMENT ON FUNCTION _snowflake_write_true_ends IS
  'internal: renews the leases that this transaction claimed, which would look free to it';

CREATE FUNCTION _snowflake_begin_grant() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  reopening timestamptz;
  has_joined boolean;
BEGIN
  -- Taken before the layout is read, so that it cannot change under the grant.
  LOCK TABLE @extschema@.node_registry IN ROW EXCLUSIVE MODE;
  SELECT s.closed_until, s.has_joined INTO reopening, has_joined
  FROM @extschema@.snowflake_registry_settings s;
  IF has_joined AND EXISTS (SELECT FROM @extschema@.snowflake_claim WHERE registry IS NOT NULL) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'this database takes its node id from a shared registry, and grants none itself',
      DETAIL = 'That registry may have granted any node id to someone else.',
      HINT = 'Connect to the registry that snowflake_status shows.';
  END IF;
  IF reopening > clock_timestamp() THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('the registry is closed to new claims until %s', reopening),
      DETAIL = 'It may have forgotten leases that are still in use.',
      HINT = 'Wait until then. snowflake_close_registry(''0'') reopens it at once.';
  END IF;
  PERFORM @extschema@._snowflake_write_true_ends();
  PERFORM @extschema@._snowflake_commit_durably();
END
$$;
COMMENT ON FUNCTION _snowflake_begin_grant IS 'internal: the first step of every grant';

CREATE FUNCTION _snowflake_record_grant(r @extschema@.node_registry) RETURNS void LANGUAGE sql
BEGIN ATOMIC
  INSERT INTO @extschema@.snowflake_past_leases
    (node_id, holder, host, valid_from, valid_until, holder_clock, grant_number, was_received)
  SELECT old_row.node_id, old_row.holder, old_row.host, old_row.valid_from, old_row.valid_until,
    old_row.holder_clock, old_row.grant_number, @extschema@._snowflake_was_received(old_row)
  FROM @extschema@.node_registry old_row WHERE old_row.node_id = (r).node_id;
  INSERT INTO @extschema@.node_registry SELECT (r).*
  ON CONFLICT (node_id) DO UPDATE SET
    holder = excluded.holder, host = excluded.host, claimed_at = excluded.claimed_at,
    heartbeat_at = excluded.heartbeat_at, valid_from = excluded.valid_from,
    valid_until = excluded.valid_until, released_at = excluded.released_at, lease = excluded.lease,
    block_size = excluded.block_size, holder_clock = excluded.holder_clock,
    grant_number = excluded.grant_number, token_hash = excluded.token_hash;
END;
COMMENT ON FUNCTION _snowflake_record_grant IS
  'internal: replaces a locked node''s row, and keeps the old one in the history';

CREATE FUNCTION snowflake_acquire_lease(
  holder text, INOUT node_id integer DEFAULT NULL, pool int4range DEFAULT NULL,
  lease interval DEFAULT NULL, lanes integer DEFAULT NULL, clock timestamptz DEFAULT NULL,
  host text DEFAULT NULL,
  OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  pinned boolean := node_id IS NOT NULL;
  now timestamptz;
  grant_number bigint;
BEGIN
  lease := coalesce(lease, '10 s');
  lanes := coalesce(lanes, 1);
  PERFORM @extschema@._snowflake_check_terms(holder, host, lease);
  PERFORM @extschema@._snowflake_begin_grant();
  pool := @extschema@._snowflake_pool(node_id, pool, lanes);
  now := clock_timestamp();
  clock := coalesce(clock, now);
  PERFORM @extschema@._snowflake_check_clock(clock);

  node_id := @extschema@._snowflake_choose_block(holder, host, pool, lanes,
    clock + @extschema@._snowflake_tick());
  IF node_id IS NULL THEN
    PERFORM @extschema@._snowflake_refuse_pool(pool, pinned);
  END IF;
  SELECT w.valid_from, w.valid_until INTO valid_from, valid_until
  FROM @extschema@._snowflake_grant_window(
    (SELECT coalesce(max(r.valid_until), '-infinity') FROM @extschema@.node_registry r
     WHERE r.node_id BETWEEN node_id AND node_id + lanes - 1),
    clock, lease) w;

  token := gen_random_uuid();
  -- A backfill, whose number is 0, may have replaced this holder's last lease.
  grant_number := 1 + greatest(0, (SELECT max(r.grant_number) FROM @extschema@.node_registry r),
    (SELECT max(p.grant_number) FROM @extschema@.snowflake_past_leases p WHERE p.holder = holder));
  PERFORM @extschema@._snowflake_record_grant(ROW(
    node, holder, host, now, now, valid_from, valid_until, NULL, lease, lanes, clock, grant_number,
    @extschema@._snowflake_token_hash(token))::@extschema@.node_registry)
  FROM generate_series(node_id, node_id + lanes - 1) node;
END
$$;
COMMENT ON FUNCTION snowflake_acquire_lease(
  text, integer, int4range, interval, integer, timestamptz, text
) IS 'leases a node id for a window of time; commit before using it';

CREATE FUNCTION snowflake_heartbeat(token uuid, clock timestamptz DEFAULT clock_timestamp())
  RETURNS timestamptz LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  hash bytea := @extschema@._snowflake_token_hash(token);
  new_end timestamptz;
BEGIN
  clock := coalesce(clock, clock_timestamp());
  PERFORM @extschema@._snowflake_check_clock(clock);
  PERFORM @extschema@._snowflake_commit_durably();
  -- It writes even if nothing moves: a commit that wrote nothing would not wait for a standby.
  WITH renewed AS (
    UPDATE @extschema@.node_registry r SET
      valid_until = @extschema@._snowflake_renewed_until(r.valid_until, clock, r.lease),
      heartbeat_at = greatest(r.heartbeat_at, clock_timestamp()),
      holder_clock = greatest(r.holder_clock, clock)
    WHERE r.token_hash = hash
    RETURNING r.valid_until, r.block_size
  )
  -- Another holder may have taken a part of an expired block, and then all of it is lost.
  SELECT min(renewed.valid_until) INTO new_end FROM renewed
  HAVING count(*) = min(renewed.block_size);
  IF new_end IS NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'the lease is lost',
      DETAIL = 'The token was released, or its node id has since been granted again.',
      HINT = 'Make no id past the last valid_until, and acquire a new lease.';
  END IF;
  RETURN new_end;
END
$$;
COMMENT ON FUNCTION snowflake_heartbeat(uuid, timestamptz) IS
  'extends a lease and returns its new end; commit before using it';

-- An unknown token is no error, so that a release can be repeated when its reply was lost.
CREATE FUNCTION snowflake_release_lease(token uuid, unused_from timestamptz DEFAULT NULL)
  RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  hash bytea := @extschema@._snowflake_token_hash(token);
BEGIN
  UPDATE @extschema@.node_registry r SET
    -- A holder that names a tick's end has used that tick. One that names a time inside it may
    -- still have been waiting for it.
    (valid_until, holder_clock) = (
      SELECT coalesce(new_end, r.valid_until),
        least(new_end - @extschema@._snowflake_tick(),
          CASE WHEN new_end = unused_from THEN new_end ELSE r.holder_clock END)
      FROM @extschema@._snowflake_released_until(r.valid_from, r.valid_until, unused_from) new_end),
    released_at = clock_timestamp(),
    token_hash = NULL
  WHERE r.token_hash = hash;
END
$$;
COMMENT ON FUNCTION snowflake_release_lease(uuid, timestamptz) IS
  'ends a lease, giving back the time from unused_from on';

-- What a server adds to the three lease functions. These run in the registry with their caller's
-- rights, so that a role needs nothing but EXECUTE on those three. Their lock_timeout ends a call
-- whose server has given up on it, and comes before deadlock_timeout can make a user the victim.

CREATE FUNCTION _snowflake_micros(at timestamptz) RETURNS bigint LANGUAGE sql STABLE
  RETURN (extract(epoch FROM at) * 1000000)::bigint;
COMMENT ON FUNCTION _snowflake_micros IS 'internal: a time in a form that no setting affects';

CREATE FUNCTION _snowflake_check_layout(layout @extschema@.snowflake_layout) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF layout::text IS DISTINCT FROM @extschema@.snowflake_current_layout()::text THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'the registry''s layout differs from this database''s',
      DETAIL = format('It has %L, and this database has %L.',
        @extschema@.snowflake_current_layout(), layout),
      HINT = 'Check that the connection string leads to the right registry.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_layout IS 'internal: refuses a server with another layout';

-- In a database's own registry the latest lease counts whoever held it: after a failover or a
-- rename it was this database's under another name, and it was dated by the same clock.
CREATE FUNCTION _snowflake_previous_leases(holder text, host text, is_local boolean)
  RETURNS SETOF @extschema@.node_registry LANGUAGE sql STABLE
BEGIN ATOMIC
  (SELECT * FROM @extschema@.node_registry r
   WHERE r.holder = _snowflake_previous_leases.holder AND r.host = _snowflake_previous_leases.host
   ORDER BY r.grant_number DESC LIMIT 1)
  UNION ALL
  (SELECT * FROM @extschema@.node_registry r WHERE is_local ORDER BY r.grant_number DESC LIMIT 1);
END;
COMMENT ON FUNCTION _snowflake_previous_leases IS
  'internal: the leases that a server''s next ids must follow';

CREATE FUNCTION _snowflake_check_order(holder text, host text, is_local boolean, clock timestamptz)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  reached timestamptz;
BEGIN
  -- Its last lease may be in the history by now, or be followed by grants whose answers were lost.
  -- Earlier ones don't count, so that accept_clock lasts.
  WITH own AS NOT MATERIALIZED (
    SELECT r.grant_number, r.holder_clock, @extschema@._snowflake_was_received(r) AS was_received
    FROM @extschema@.node_registry r WHERE r.holder = holder AND r.host = host
    UNION ALL
    SELECT p.grant_number, p.holder_clock, p.was_received
    FROM @extschema@.snowflake_past_leases p WHERE p.holder = holder AND p.host = host
  )
  SELECT max(own.holder_clock) INTO reached FROM own WHERE own.grant_number >=
    (SELECT coalesce(max(own.grant_number), 0) FROM own WHERE own.was_received);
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
COMMENT ON FUNCTION _snowflake_check_order IS
  'internal: refuses a server whose clock is behind its own last heartbeat';

-- Copies of a server that each carry their own registry then rarely pick the same node.
CREATE FUNCTION _snowflake_random_block(
  pool int4range, lanes integer, next_tick timestamptz, avoided integer[]
) RETURNS integer LANGUAGE sql
BEGIN ATOMIC
  SELECT block FROM (
    -- Not random(): copies of one server might share its seed.
    SELECT lower(pool) + lanes * (('x' || left(gen_random_uuid()::text, 7))::bit(28)::integer
      % ((upper(pool) - lower(pool)) / lanes))
    FROM generate_series(1, 64) OFFSET 0
  ) drawn (block)
  WHERE NOT EXISTS (
    SELECT FROM @extschema@.node_registry r
    WHERE r.node_id BETWEEN block AND block + lanes - 1
      AND (r.node_id = ANY (avoided)
        OR NOT @extschema@._snowflake_is_free(r, clock_timestamp(), next_tick))
    OFFSET 0)
  LIMIT 1;
END;
COMMENT ON FUNCTION _snowflake_random_block IS
  'internal: a free block at random, or NULL if few are free';

-- A server may wait for its own window, or when resuming for any no longer than its own would be.
-- Not for one that a wrong clock has put far in the future.
CREATE FUNCTION _snowflake_worth_waiting_until(
  holder text, host text, pool int4range, lanes integer, lease interval, next_tick timestamptz,
  resuming boolean
) RETURNS timestamptz LANGUAGE sql
BEGIN ATOMIC
  WITH blocks AS (
    SELECT max(r.valid_until) AS valid_until, bool_and(
      r.valid_until - @extschema@._snowflake_max_clock_skew() <= clock_timestamp() + CASE
        WHEN r.holder = _snowflake_worth_waiting_until.holder
          AND r.host = _snowflake_worth_waiting_until.host THEN r.lease
        WHEN resuming THEN _snowflake_worth_waiting_until.lease END IS TRUE) AS worth_it
    FROM @extschema@.node_registry r
    WHERE r.node_id <@ pool AND NOT @extschema@._snowflake_is_free(r, clock_timestamp(), next_tick)
    GROUP BY r.node_id / lanes
  )
  SELECT min(valid_until) FILTER (WHERE worth_it) FROM blocks
  HAVING count(*) = (upper(pool) - lower(pool)) / lanes;
END;
COMMENT ON FUNCTION _snowflake_worth_waiting_until IS
  'internal: when a full pool gets back a window that a crash may have left behind';

CREATE FUNCTION _snowflake_acquire_for_server(
  holder text, INOUT node_id integer, pool int4range, lease interval, lanes integer,
  clock timestamptz, host text, layout @extschema@.snowflake_layout, is_local boolean,
  resuming boolean, accept_clock boolean, patient boolean,
  OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
#variable_conflict use_variable
DECLARE
  tick interval := @extschema@._snowflake_tick();
  blocks int4range;
  previous_nodes integer[];
  previous_end timestamptz;
  chosen integer;
  granted record;
BEGIN
  PERFORM @extschema@._snowflake_check_layout(layout);
  blocks := @extschema@._snowflake_pool(node_id, pool, lanes);
  IF NOT accept_clock THEN
    PERFORM @extschema@._snowflake_check_order(holder, host, is_local, clock);
  END IF;
  IF patient THEN
    valid_until := @extschema@._snowflake_worth_waiting_until(holder, host, blocks, lanes, lease,
      clock + tick, resuming);
    IF valid_until IS NOT NULL THEN
      RETURN;
    END IF;
  END IF;

  SELECT array_agg(p.node_id), max(p.valid_until) INTO previous_nodes, previous_end
  FROM @extschema@._snowflake_previous_leases(holder, host, is_local) p;
  -- The latest row may be of a grant whose reply was lost, or the real one may have been replaced.
  SELECT greatest(previous_end, max(h.valid_until)) INTO previous_end
  FROM @extschema@.snowflake_history h WHERE h.holder = holder AND h.host = host;
  IF resuming AND node_id IS NULL AND EXISTS (SELECT FROM @extschema@.node_registry)
    AND @extschema@._snowflake_last_released(holder, host, blocks, lanes, clock + tick) IS NULL
  THEN
    chosen := @extschema@._snowflake_random_block(blocks, lanes, clock + tick, previous_nodes);
  END IF;
  BEGIN
    granted := @extschema@.snowflake_acquire_lease(holder, coalesce(chosen, node_id), pool, lease,
      lanes, clock, host);
  EXCEPTION WHEN object_in_use THEN
    IF chosen IS NULL THEN
      RAISE;
    END IF;
    granted := @extschema@.snowflake_acquire_lease(holder, node_id, pool, lease, lanes, clock, host);
  END;
  -- The layout could still change until the grant took its lock.
  PERFORM @extschema@._snowflake_check_layout(layout);

  node_id := granted.node_id;
  token := granted.token;
  valid_from := granted.valid_from;
  valid_until := granted.valid_until;
  -- An earlier lease may have used this very tick, on another node id.
  IF previous_end > valid_from AND NOT accept_clock THEN
    valid_from := valid_from + tick;
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_acquire_for_server IS
  'internal: snowflake_acquire_lease with a server''s checks and choice of node';

-- A grant whose answer is lost, or whose claim is rolled back, is never released. So it starts short,
-- and its first heartbeat brings the full lease. The token is the right to call this.
CREATE FUNCTION _snowflake_put_on_probation(token uuid, claim integer) RETURNS timestamptz
  LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  new_end timestamptz;
BEGIN
  WITH shortened AS (
    UPDATE @extschema@.node_registry r SET valid_until = least(r.valid_until,
      (@extschema@._snowflake_grant_window(r.valid_from, r.holder_clock, interval '10 s')).valid_until)
    WHERE r.token_hash = @extschema@._snowflake_token_hash(token) AND r.heartbeat_at = r.claimed_at
    RETURNING r.valid_until
  )
  SELECT min(valid_until) INTO new_end FROM shortened;
  -- While commits hang, each retry would otherwise leave another node and connection behind.
  IF new_end IS NOT NULL AND NOT @extschema@._snowflake_try_lock('c'::"char", claim) THEN
    RAISE lock_not_available USING MESSAGE = 'an earlier grant to this server has not committed yet',
      DETAIL = 'It may be waiting for a synchronous standby.', HINT = 'Check the registry.';
  END IF;
  RETURN new_end;
END
$$;
COMMENT ON FUNCTION _snowflake_put_on_probation IS 'internal: shortens a new lease''s first window';

CREATE FUNCTION _snowflake_heartbeat_if_current(token uuid, clock timestamptz) RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
BEGIN
  RETURN @extschema@.snowflake_heartbeat(token, clock);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION _snowflake_heartbeat_if_current IS
  'internal: snowflake_heartbeat, with NULL for a lost lease';

-- This database's claim, and the ids it makes.

-- Not dumped, and void where database_oid is another database's: a copy must claim for itself.
CREATE TABLE snowflake_claim (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  database_oid oid NOT NULL,
  claim_id bigint NOT NULL,
  node_id integer,
  pool int4range,
  registry text,
  holder text,
  lease interval NOT NULL,
  lanes integer NOT NULL
);
-- With no policy, this hides the password even from pg_read_all_data.
ALTER TABLE snowflake_claim ENABLE ROW LEVEL SECURITY;
COMMENT ON TABLE snowflake_claim IS 'internal: the arguments of snowflake_claim_node';

CREATE FUNCTION snowflake_claim_node(
  node_id integer DEFAULT NULL, pool int4range DEFAULT NULL, registry text DEFAULT NULL,
  holder text DEFAULT NULL, lease interval DEFAULT NULL, lanes integer DEFAULT NULL,
  accept_clock boolean DEFAULT false
) RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_claim_node(
  integer, int4range, text, text, interval, integer, boolean
) IS 'leases a node id for this database, now and after every restart';

CREATE FUNCTION snowflake_release_node() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_release_node() IS 'gives the lease back and forgets the claim';

-- See src/pg/copy_batching.cpp. Its argument keeps SQL from calling it, and its cost keeps the
-- planner from copying a call into a function that it inlines.
CREATE FUNCTION _snowflake_nextval_for_copy(internal) RETURNS bigint
  LANGUAGE c STABLE COST 100 AS 'MODULE_PATHNAME', 'snowflake_nextval';
COMMENT ON FUNCTION _snowflake_nextval_for_copy IS 'internal: snowflake_nextval, as COPY calls it';

CREATE FUNCTION _snowflake_nextval_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_nextval_support';
COMMENT ON FUNCTION _snowflake_nextval_support IS 'internal: lets COPY insert in batches';

CREATE FUNCTION snowflake_nextval() RETURNS bigint LANGUAGE c PARALLEL SAFE
  SUPPORT @extschema@._snowflake_nextval_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_nextval() IS 'a new id';

CREATE FUNCTION snowflake_id() RETURNS bigint LANGUAGE c PARALLEL SAFE
  SUPPORT @extschema@._snowflake_nextval_support AS 'MODULE_PATHNAME', 'snowflake_nextval';
COMMENT ON FUNCTION snowflake_id() IS
  'a new id, for clients that take any default containing "nextval" for a sequence';

CREATE FUNCTION snowflake_nextvals(count integer) RETURNS SETOF bigint
  LANGUAGE c STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_nextvals(integer) IS 'that many new ids, rising';

CREATE FUNCTION snowflake_currval() RETURNS bigint
  LANGUAGE c PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_currval() IS 'the last id that this connection made';

CREATE FUNCTION _snowflake_status(
  OUT state text, OUT node_id integer, OUT holder text, OUT registry text,
  OUT valid_until timestamptz, OUT last_heartbeat timestamptz, OUT last_error text,
  OUT tick_waits bigint, OUT clock_rollbacks bigint, OUT failed_heartbeats bigint,
  OUT last_id bigint, OUT keeper_pid integer
) LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_status';
COMMENT ON FUNCTION _snowflake_status IS 'internal: the shared memory behind snowflake_status';

CREATE VIEW snowflake_status AS
  SELECT s.state, s.node_id, s.holder, s.registry, s.valid_until, s.last_heartbeat, s.last_error,
    layout, (@extschema@.snowflake_layout_limits(layout)).expires_at AS layout_expires_at,
    s.tick_waits, s.clock_rollbacks, s.failed_heartbeats,
    CASE WHEN c.only_row THEN @extschema@._snowflake_pool(c.node_id, c.pool, c.lanes) END AS pool,
    c.lanes, c.lease, s.last_id, s.keeper_pid
  FROM @extschema@._snowflake_status() s
  CROSS JOIN @extschema@.snowflake_current_layout() layout
  LEFT JOIN @extschema@.snowflake_claim c
    ON c.database_oid = (SELECT oid FROM pg_database WHERE datname = current_database());
COMMENT ON VIEW snowflake_status IS 'this database''s lease and the health of its generator';

-- Node ids from the names of a StatefulSet's pods.

CREATE FUNCTION _snowflake_hostname() RETURNS text LANGUAGE c STABLE PARALLEL SAFE
  AS 'MODULE_PATHNAME', 'snowflake_hostname';
COMMENT ON FUNCTION _snowflake_hostname IS 'internal: the name of the server''s host';

CREATE FUNCTION snowflake_ordinal(hostname text DEFAULT @extschema@._snowflake_hostname())
  RETURNS integer LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ordinal IS
  'the 7 of a host name like notes-api-7; by default the server''s host';

-- Segments, tickets and counters. src/segments has the code.

-- Apart from the marks, so that a transaction that changes rights does not hold up the keeper.
CREATE TABLE snowflake_segment_definitions (
  name text COLLATE "C" PRIMARY KEY,
  id bigint NOT NULL,
  start bigint NOT NULL,
  step integer NOT NULL,
  stride integer NOT NULL,
  remainder integer NOT NULL,
  -- Names, not oids, so that a dump restores whichever roles exist.
  owner text NOT NULL,
  users text[] NOT NULL DEFAULT '{}',
  is_shared boolean NOT NULL,
  is_listed boolean NOT NULL DEFAULT false
);
COMMENT ON TABLE snowflake_segment_definitions IS 'internal: each segment''s numbering and rights';

CREATE TABLE snowflake_segment_marks (
  name text COLLATE "C" PRIMARY KEY,
  next_value bigint
);
COMMENT ON TABLE snowflake_segment_marks IS
  'internal: each segment''s first value never reserved, or NULL if there is none left';

CREATE TABLE snowflake_segment_registries (
  name text COLLATE "C" PRIMARY KEY,
  registries text[] NOT NULL
);
ALTER TABLE snowflake_segment_registries ENABLE ROW LEVEL SECURITY;
COMMENT ON TABLE snowflake_segment_registries IS
  'internal: connection strings, which are private and not dumped';

CREATE TABLE snowflake_counter_days (
  name text COLLATE "C",
  day bigint,
  next_count bigint NOT NULL,
  PRIMARY KEY (name, day)
);
COMMENT ON TABLE snowflake_counter_days IS
  'internal: each counter''s first count never reserved, for its latest UTC days since 1970';

SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_segment_definitions', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_segment_marks', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_counter_days', '');

CREATE FUNCTION snowflake_create_segment(
  name text, start bigint DEFAULT 1, step integer DEFAULT 1000, stride integer DEFAULT 1,
  remainder integer DEFAULT 0
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_create_segment(text, bigint, integer, integer, integer) IS
  'creates a named source of small, dense numbers';

CREATE FUNCTION snowflake_drop_segment(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_drop_segment(text) IS 'removes a segment from this database';

CREATE FUNCTION snowflake_grant_segment(name text, role name) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_grant_segment(text, name) IS
  'lets a role, or public, draw from a segment';

CREATE FUNCTION snowflake_revoke_segment(name text, role name) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_revoke_segment(text, name) IS 'undoes snowflake_grant_segment';

CREATE FUNCTION snowflake_set_segment_registries(name text, registries text[]) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_set_segment_registries(text, text[]) IS
  'makes a segment draw from whichever of several independent registries is up';

CREATE FUNCTION snowflake_segment_nextval(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_segment_nextval(text) IS
  'the next value of this server''s cached range';

CREATE FUNCTION snowflake_segment_reserve(
  name text, count bigint, OUT first bigint, OUT last bigint, OUT stride integer
) LANGUAGE c STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_segment_reserve(text, bigint) IS
  'a range of values for the caller to use up';

CREATE FUNCTION snowflake_ticket(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ticket(text) IS
  'one value from the registry, rising across all servers';

CREATE FUNCTION snowflake_counter_nextval(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_counter_nextval(text) IS
  'the second in the high bits, and the name''s count for the UTC day in the low 32';

CREATE FUNCTION _snowflake_cached_ranges(
  name text, id bigint, OUT step integer, OUT cached_first bigint, OUT cached_last bigint,
  OUT next_first bigint, OUT next_last bigint
) LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_cached_ranges';
COMMENT ON FUNCTION _snowflake_cached_ranges IS 'internal: a segment''s state in shared memory';

CREATE VIEW snowflake_segments AS
  SELECT d.name, d.start, d.step, d.stride, d.remainder, m.next_value AS mark,
    coalesce(c.step, d.step) AS current_step,
    c.cached_first, c.cached_last, c.next_first, c.next_last,
    CASE WHEN d.is_listed THEN 'listed' WHEN d.is_shared THEN 'shared' ELSE 'local' END AS registry,
    d.owner, d.users
  FROM @extschema@.snowflake_segment_definitions d
  LEFT JOIN @extschema@.snowflake_segment_marks m USING (name)
  CROSS JOIN @extschema@._snowflake_cached_ranges(d.name, d.id) c;
COMMENT ON VIEW snowflake_segments IS 'each segment''s stored mark, current step and cached ranges';

-- What servers call in their registry. Each checks its caller's rights itself.

CREATE FUNCTION _snowflake_create_segment_here(
  name text, start bigint, step integer, stride integer, remainder integer
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_create_segment_here';
COMMENT ON FUNCTION _snowflake_create_segment_here IS 'internal: creates a segment for a server';

CREATE FUNCTION _snowflake_reserve(
  name text, id bigint, wanted bigint, all_or_none boolean,
  OUT first bigint, OUT count bigint, OUT stride bigint
) LANGUAGE c SET lock_timeout = '1s' AS 'MODULE_PATHNAME', 'snowflake_reserve';
COMMENT ON FUNCTION _snowflake_reserve IS 'internal: moves a segment''s mark for a server';

CREATE FUNCTION _snowflake_reserve_count(
  name text, day bigint, wanted bigint, OUT first bigint, OUT count bigint, OUT stride bigint
) LANGUAGE c STRICT SET lock_timeout = '1s' AS 'MODULE_PATHNAME', 'snowflake_reserve_count';
COMMENT ON FUNCTION _snowflake_reserve_count IS 'internal: moves a counter''s mark for a server';

-- Old days go by their number and not their age, so that one wrong date cannot sweep away today.
CREATE FUNCTION _snowflake_move_count(name text, day bigint, count bigint) RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  days_kept CONSTANT integer := 7;
  oldest_kept bigint;
  first_count bigint;
BEGIN
  PERFORM @extschema@._snowflake_commit_durably();
  -- One at a time, so that no day is made again while another transaction removes it.
  LOCK TABLE @extschema@.snowflake_counter_days IN SHARE ROW EXCLUSIVE MODE;
  SELECT c.day INTO oldest_kept FROM @extschema@.snowflake_counter_days c WHERE c.name = name
  ORDER BY c.day DESC OFFSET days_kept - 1 LIMIT 1;
  IF day < oldest_kept THEN
    RAISE system_error USING
      MESSAGE = format('clock moved backwards by %s days or more', oldest_kept - day),
      DETAIL = format('Counter "%s" no longer knows the count of so old a day.', name),
      HINT = 'Correct the clock.';
  END IF;
  DELETE FROM @extschema@.snowflake_counter_days c WHERE c.name = name AND c.day < oldest_kept;
  INSERT INTO @extschema@.snowflake_counter_days AS c VALUES (name, day, 1 + count)
  ON CONFLICT ON CONSTRAINT snowflake_counter_days_pkey
  DO UPDATE SET next_count = c.next_count + count
  RETURNING c.next_count - count INTO first_count;
  RETURN first_count;
END
$$;
COMMENT ON FUNCTION _snowflake_move_count IS 'internal: reserves counts, and removes old days';

-- Tracing ids to leases. src/triage has the code.

CREATE FUNCTION snowflake_explain(
  id bigint, OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint, OUT holder text,
  OUT host text, OUT valid_from timestamptz, OUT valid_until timestamptz, OUT verdict text
) LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_explain(bigint) IS
  'when an id was made, by which machine, and whether a lease covered it';

CREATE FUNCTION snowflake_audit(relation regclass, id_column name) RETURNS TABLE (
  node_id integer, holder text, verdict text, ids bigint, duplicates bigint,
  first_at timestamptz, last_at timestamptz
) LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_audit(regclass, name) IS
  'counts a column''s ids and duplicates by node, lease and verdict';

CREATE FUNCTION _snowflake_lease_at_or_after(node integer, at timestamptz)
  RETURNS TABLE (holder text, host text, valid_from bigint, valid_until bigint) LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT h.holder, h.host,
    @extschema@._snowflake_micros(h.valid_from), @extschema@._snowflake_micros(h.valid_until)
  FROM @extschema@.snowflake_history h
  WHERE h.node_id = node AND h.valid_until > at AND h.valid_from < h.valid_until
  ORDER BY h.valid_until LIMIT 1;
END;
COMMENT ON FUNCTION _snowflake_lease_at_or_after IS
  'internal: a node''s first lease that ends after a time';

-- Ids for old rows, from a window that the registry grants in the past.

CREATE FUNCTION _snowflake_take_past(
  since timestamptz, until timestamptz, pool int4range, holder text, host text,
  layout @extschema@.snowflake_layout
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  now timestamptz := clock_timestamp();
  node integer;
BEGIN
  PERFORM @extschema@._snowflake_check_terms(holder, host, NULL::interval);
  PERFORM @extschema@._snowflake_begin_grant();
  PERFORM @extschema@._snowflake_check_layout(layout);
  pool := @extschema@._snowflake_pool(NULL::integer, pool, 1);
  -- Crowded ticks spill over, so the end may lie a little ahead.
  IF (since < until AND isfinite(since) AND until < now + '1 day') IS NOT TRUE THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('cannot grant the time from %s to %s', since, until),
      HINT = 'A backfill takes a window that has begun, and ends within a day from now.';
  END IF;

  -- From the top, because live claims start at the bottom.
  FOR node IN REVERSE upper(pool) - 1..lower(pool) LOOP
    CONTINUE WHEN EXISTS (
      SELECT FROM @extschema@.node_registry r WHERE r.node_id = node AND r.valid_until > since);
    CONTINUE WHEN NOT @extschema@._snowflake_try_block(node, 1, now);
    CONTINUE WHEN EXISTS (
      SELECT FROM @extschema@.node_registry r WHERE r.node_id = node AND r.valid_until > since);
    PERFORM @extschema@._snowflake_record_grant(ROW(
      node, holder, host, now, now, since, until, now, '0', 1, since, 0, NULL
    )::@extschema@.node_registry);
    RETURN node;
  END LOOP;

  -- A pinned node's mark is always ahead, but its history may have a gap. Only a fresh snapshot can
  -- prove that.
  FOR node IN
    SELECT r.node_id FROM @extschema@.node_registry r
    WHERE r.node_id <@ pool AND r.valid_from >= until
      AND current_setting('transaction_isolation') = 'read committed'
    ORDER BY r.node_id DESC
  LOOP
    CONTINUE WHEN NOT @extschema@._snowflake_try_lock('g'::"char", node);
    INSERT INTO @extschema@.snowflake_past_leases (node_id, holder, host, valid_from, valid_until)
    SELECT node, holder, host, since, until
    WHERE NOT EXISTS (
      SELECT FROM @extschema@.snowflake_history h
      WHERE h.node_id = node AND h.valid_until > since AND h.valid_from < until);
    IF FOUND THEN
      RETURN node;
    END IF;
  END LOOP;

  RAISE configuration_limit_exceeded USING
    MESSAGE = format('pool %s is used up for the time from %s to %s', pool, since, until),
    DETAIL = 'Each of its node ids has been leased for some of that time.',
    HINT = 'Pass snowflake_backfill() a pool of node ids that no other generator has used.';
END
$$;
COMMENT ON FUNCTION _snowflake_take_past IS 'internal: grants a window in the past on some node id';

CREATE FUNCTION _snowflake_grant_past(
  since timestamptz, until timestamptz, pool int4range, holder text, host text,
  layout @extschema@.snowflake_layout
) RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_grant_past';
COMMENT ON FUNCTION _snowflake_grant_past IS
  'internal: _snowflake_take_past for anyone with the right to lease';

CREATE FUNCTION _snowflake_lease_past(since timestamptz, until timestamptz, pool int4range)
  RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_lease_past';
COMMENT ON FUNCTION _snowflake_lease_past IS
  'internal: asks this database''s registry for a window in the past';

CREATE FUNCTION _snowflake_check_column(relation regclass, column_name name, types regtype[])
  RETURNS void LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  found_type regtype;
BEGIN
  SELECT coalesce(nullif(t.typbasetype, 0), t.oid) INTO found_type
  FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
  WHERE a.attrelid = relation AND a.attname = column_name AND a.attnum > 0;
  IF found_type IS NULL THEN
    RAISE undefined_column USING
      MESSAGE = format('relation %s has no column "%s"', relation, column_name),
      HINT = 'Give the name in its exact letter case, without double quotes.';
  ELSIF found_type <> ALL (types) THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column "%s" of %s has type %s', column_name, relation, found_type),
      HINT = format('It must be %s.', array_to_string(types, ' or '));
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_column IS 'internal: validates a column''s name and type';

CREATE FUNCTION snowflake_backfill(
  relation regclass, id_column name, time_column name, pool int4range DEFAULT NULL
) RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  layout @extschema@.snowflake_layout;
  limits record;
  per_tick bigint;
  -- A row's place counts sequence numbers from the epoch. It is the first place of the row's own
  -- tick, or the one after the previous row's if that is later.
  places text;
  undated bigint;
  oldest timestamptz;
  newest timestamptz;
  first_place bigint;
  last_place bigint;
  node integer;
  filled bigint;
BEGIN
  IF num_nulls(relation, id_column, time_column) > 0 THEN
    RETURN NULL;
  END IF;
  PERFORM @extschema@._snowflake_check_column(relation, id_column, '{bigint}'::regtype[]);
  PERFORM @extschema@._snowflake_check_column(relation, time_column,
    '{timestamptz,timestamp,date}'::regtype[]);
  -- Both passes must see the same rows.
  EXECUTE format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', relation);
  layout := @extschema@.snowflake_current_layout();
  limits := @extschema@.snowflake_layout_limits(layout);
  per_tick := limits.max_sequence + 1;
  places := format($sql$
    SELECT tableoid, ctid, at,
      number + max(own_place - number) OVER (ORDER BY at, tableoid, ctid ROWS UNBOUNDED PRECEDING)
        AS place
    FROM (
      SELECT tableoid, ctid, %2$I::timestamptz AS at,
        %6$s.snowflake_min_id(%2$I::timestamptz, $1) / %5$s * %4$s AS own_place,
        row_number() OVER (ORDER BY %2$I::timestamptz, tableoid, ctid) AS number
      FROM %1$s WHERE %3$I IS NULL
    ) numbered
  $sql$, relation, time_column, id_column, per_tick, per_tick * (limits.max_node + 1),
    '@extschema@');

  EXECUTE format(
    'SELECT count(*) - count(at), min(at), max(at), min(place), max(place) FROM (%s) p', places)
  INTO undated, oldest, newest, first_place, last_place USING layout;
  IF undated = 0 AND oldest IS NULL THEN
    RETURN 0;
  END IF;
  IF undated > 0 OR oldest < limits.epoch OR newest > clock_timestamp() THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('column "%s" has times that an id cannot hold', time_column),
      DETAIL = format('They run from %s to %s, and %s are NULL. Ids run from %s to the present.',
        oldest, newest, undated, limits.epoch),
      HINT = 'Correct those rows, or fill them from snowflake_nextval() first. Before the first '
        'claim you can still choose a layout with an earlier epoch.';
  END IF;

  node := @extschema@._snowflake_lease_past(limits.epoch + limits.tick * (first_place / per_tick),
    limits.epoch + limits.tick * (last_place / per_tick + 1), pool);
  EXECUTE format($sql$
    UPDATE %1$s t SET %2$I = %5$s.snowflake_compose(
      $2 + $3 * (p.place / %4$s), $4, p.place %% %4$s, $1)
    FROM (%3$s) p WHERE t.tableoid = p.tableoid AND t.ctid = p.ctid AND p.place BETWEEN $5 AND $6
  $sql$, relation, id_column, places, per_tick, '@extschema@')
  USING layout, limits.epoch, limits.tick, node, first_place, last_place;
  GET DIAGNOSTICS filled = ROW_COUNT;
  RETURN filled;
END
$$;
COMMENT ON FUNCTION snowflake_backfill(regclass, name, name, int4range) IS
  'fills NULL ids with unique ids dated by another column, and returns how many';

-- snowflake_adopt: what a change of key reaches.

CREATE TYPE _snowflake_column AS (relid oid, attnum smallint, attname name);
COMMENT ON TYPE _snowflake_column IS 'internal: a table''s column';

-- A partition's copy of a trigger has no definition: it comes and goes with the original.
CREATE TYPE _snowflake_attachment AS (
  classid oid, objid oid, relid oid, kind text, name name, definition text, enabled "char"
);
COMMENT ON TYPE _snowflake_attachment IS 'internal: a trigger, rule or policy';

CREATE TYPE _snowflake_scope AS (
  key @extschema@._snowflake_column,
  keys @extschema@._snowflake_column[],     -- the key, in its table and in those that inherit it
  holders @extschema@._snowflake_column[],  -- every column that will hold its values
  narrow @extschema@._snowflake_column[],   -- those of them that are not bigint yet
  views oid[],                              -- in their way, each after those that it reads
  attachments @extschema@._snowflake_attachment[]  -- in the way of either
);
COMMENT ON TYPE _snowflake_scope IS 'internal: the objects that snowflake_adopt works on';

CREATE FUNCTION _snowflake_name(relid oid, attnum smallint DEFAULT 0) RETURNS text
  LANGUAGE sql STABLE STRICT
  RETURN (pg_identify_object('pg_class'::regclass, relid, attnum)).identity;
COMMENT ON FUNCTION _snowflake_name IS 'internal: the quoted, full name of a relation or column';

CREATE FUNCTION _snowflake_base_type(type_id oid) RETURNS regtype
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce((SELECT @extschema@._snowflake_base_type(t.typbasetype) FROM pg_type t
    WHERE t.oid = type_id AND t.typtype = 'd'), type_id::regtype);
END
$$;
COMMENT ON FUNCTION _snowflake_base_type IS 'internal: the type beneath any domains';

CREATE FUNCTION _snowflake_adopt_heirs(ancestor @extschema@._snowflake_column)
  RETURNS SETOF @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE family(relid) AS (
    SELECT ancestor.relid
    UNION SELECT i.inhrelid FROM family f JOIN pg_inherits i ON i.inhparent = f.relid
  )
  SELECT a.attrelid, a.attnum, a.attname
  FROM family f JOIN pg_attribute a ON a.attrelid = f.relid AND a.attname = ancestor.attname;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_heirs IS 'internal: a column, and those inherited from it';

-- Inheritance is followed both ways, because a column has one type in a whole family of tables.
CREATE FUNCTION _snowflake_adopt_holders(key @extschema@._snowflake_column)
  RETURNS SETOF @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE link AS MATERIALIZED (
    SELECT c.confrelid AS from_relid, k.referenced AS from_attnum, c.conrelid AS relid,
      k.referring AS attnum
    FROM pg_constraint c, unnest(c.confkey, c.conkey) k(referenced, referring)
    WHERE c.contype = 'f'
    UNION ALL
    SELECT a.attrelid, a.attnum, b.attrelid, b.attnum
    FROM pg_inherits i
    CROSS JOIN LATERAL (VALUES (i.inhparent, i.inhrelid), (i.inhrelid, i.inhparent)) r(one, other)
    JOIN pg_attribute a ON a.attrelid = r.one AND a.attnum > 0
    JOIN pg_attribute b ON b.attrelid = r.other AND b.attname = a.attname
  ), holder(relid, attnum) AS (
    SELECT key.relid, key.attnum
    UNION
    SELECT l.relid, l.attnum
    FROM holder h JOIN link l ON (l.from_relid, l.from_attnum) = (h.relid, h.attnum)
  )
  SELECT a.attrelid, a.attnum, a.attname
  FROM holder h JOIN pg_attribute a ON (a.attrelid, a.attnum) = (h.relid, h.attnum);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_holders IS
  'internal: a key, and the columns that foreign keys and inheritance tie to it';

CREATE FUNCTION _snowflake_adopt_dependents(columns @extschema@._snowflake_column[], views oid[])
  RETURNS TABLE (classid oid, objid oid, objsubid integer, relid oid, attnum smallint)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT d.classid, d.objid, d.objsubid, c.relid, c.attnum
  FROM unnest(columns) c JOIN pg_depend d
    ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, c.relid, c.attnum)
  UNION
  SELECT d.classid, d.objid, d.objsubid, t.typrelid, 0::smallint
  FROM pg_type t
  CROSS JOIN LATERAL (VALUES ('pg_class'::regclass, t.typrelid),
    ('pg_type'::regclass, t.oid), ('pg_type'::regclass, t.typarray)) r(classid, objid)
  JOIN pg_depend d ON (d.refclassid, d.refobjid) = (r.classid, r.objid)
  WHERE t.typrelid = ANY (views) AND d.deptype <> 'i';
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_dependents IS
  'internal: what depends directly on some columns, on some views or on their row types';

CREATE FUNCTION _snowflake_adopt_views(narrow @extschema@._snowflake_column[]) RETURNS oid[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  views oid[] := ARRAY[]::oid[];
  layer oid[] := ARRAY[]::oid[];
BEGIN
  -- A view that is met again moves to the end. Only a circle has more layers than views.
  FOR depth IN 0..2147483646 LOOP
    layer := ARRAY(
      SELECT r.ev_class FROM @extschema@._snowflake_adopt_dependents(narrow, layer) d
      JOIN pg_rewrite r ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
      WHERE r.rulename = '_RETURN' AND r.ev_class <> d.relid
      GROUP BY r.ev_class ORDER BY @extschema@._snowflake_name(r.ev_class) COLLATE "C");
    EXIT WHEN layer = '{}';
    views := ARRAY(SELECT v FROM unnest(views) v WHERE v <> ALL (layer)) || layer;
    narrow := '{}';
    IF depth >= cardinality(views) THEN
      RAISE invalid_object_definition USING MESSAGE = 'cannot recreate views that read each other',
        DETAIL = format('The circle leads to %s.', layer[1]::regclass), HINT = 'Drop or mend them.';
    END IF;
  END LOOP;
  RETURN views;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_views IS
  'internal: the views over some columns, in an order in which they can be created';

CREATE FUNCTION _snowflake_policy_definition(policy oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', p.polname, p.polrelid::regclass,
        CASE WHEN p.polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
        CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
          WHEN 'd' THEN 'DELETE' WHEN '*' THEN 'ALL' END,
        (SELECT string_agg(@extschema@._snowflake_grantee(r), ', ') FROM unnest(p.polroles) r))
      || concat(' USING (' || pg_get_expr(p.polqual, p.polrelid) || ')',
        ' WITH CHECK (' || pg_get_expr(p.polwithcheck, p.polrelid) || ')')
    FROM pg_policy p WHERE p.oid = policy);
END
$$;
COMMENT ON FUNCTION _snowflake_policy_definition IS 'internal: a policy''s CREATE statement';

CREATE FUNCTION _snowflake_adopt_attachments(narrow @extschema@._snowflake_column[], views oid[])
  RETURNS SETOF @extschema@._snowflake_attachment
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH dependent AS (
    SELECT d.classid, d.objid FROM @extschema@._snowflake_adopt_dependents(narrow, views) d
  )
  SELECT t.tableoid, t.oid, t.tgrelid, 'TRIGGER', t.tgname,
    CASE WHEN t.tgparentid = 0 THEN pg_get_triggerdef(t.oid) END, t.tgenabled
  FROM pg_trigger t WHERE (t.tableoid, t.oid) IN (TABLE dependent)
  UNION ALL
  SELECT r.tableoid, r.oid, r.ev_class, 'RULE', r.rulename, rtrim(pg_get_ruledef(r.oid), ';'),
    r.ev_enabled
  FROM pg_rewrite r WHERE (r.tableoid, r.oid) IN (TABLE dependent) AND r.rulename <> '_RETURN'
  UNION ALL
  SELECT p.tableoid, p.oid, p.polrelid, 'POLICY', p.polname,
    @extschema@._snowflake_policy_definition(p.oid), 'O'
  FROM pg_policy p WHERE (p.tableoid, p.oid) IN (TABLE dependent);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_attachments IS
  'internal: the triggers, rules and policies that mention some columns or views';

CREATE FUNCTION _snowflake_adopt_scope(key @extschema@._snowflake_column)
  RETURNS @extschema@._snowflake_scope
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  scope @extschema@._snowflake_scope;
BEGIN
  scope.key := key;
  scope.keys := ARRAY(SELECT h FROM @extschema@._snowflake_adopt_heirs(key) h);
  scope.holders := ARRAY(SELECT h FROM @extschema@._snowflake_adopt_holders(key) h);
  scope.narrow := ARRAY(
    SELECT h FROM unnest(scope.holders) h
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (h.relid, h.attnum)
    WHERE @extschema@._snowflake_base_type(a.atttypid) <> 'bigint'::regtype);
  scope.views := @extschema@._snowflake_adopt_views(scope.narrow);
  scope.attachments := ARRAY(
    SELECT a FROM @extschema@._snowflake_adopt_attachments(scope.narrow, scope.views) a
    ORDER BY @extschema@._snowflake_name(a.relid) COLLATE "C", a.kind, a.name);
  RETURN scope;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_scope IS 'internal: finds all that a change of key reaches';

CREATE FUNCTION _snowflake_adopt_relations(scope @extschema@._snowflake_scope) RETURNS SETOF oid
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.relid FROM unnest(scope.keys || scope.narrow) c
  UNION SELECT a.relid FROM unnest(scope.attachments) a
  UNION SELECT unnest(scope.views);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_relations IS 'internal: the tables and views that change';

CREATE FUNCTION _snowflake_adopt_roots(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.* FROM unnest(scope.narrow) c
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum) WHERE a.attinhcount = 0;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_roots IS 'internal: the narrow columns that are not inherited';

-- The tie is 'i' for an identity's sequence, 'a' for an owned one, and 'n' for one in the default.
CREATE FUNCTION _snowflake_adopt_sequences(scope @extschema@._snowflake_scope)
  RETURNS TABLE (sequence oid, relid oid, tie "char")
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT s.seqrelid, k.relid, d.deptype FROM unnest(scope.keys) k
  JOIN pg_depend d
    ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, k.relid, k.attnum)
  JOIN pg_sequence s ON (d.classid, d.objid) = ('pg_class'::regclass, s.seqrelid)
  UNION
  SELECT s.seqrelid, k.relid, d.deptype FROM unnest(scope.keys) k
  JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (k.relid, k.attnum)
  JOIN pg_depend d ON (d.classid, d.objid) = (f.tableoid, f.oid)
  JOIN pg_sequence s ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, s.seqrelid);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_sequences IS 'internal: the sequences behind a key';

CREATE FUNCTION _snowflake_adopt_sharers(scope @extschema@._snowflake_scope)
  RETURNS TABLE (sequence oid, is_identity boolean, sharer text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT s.sequence, s.tie = 'i', @extschema@._snowflake_describe(d.classid, d.objid, 0)
  FROM @extschema@._snowflake_adopt_sequences(scope) s
  JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, s.sequence)
  WHERE d.deptype = 'n' AND NOT EXISTS (
    SELECT FROM unnest(scope.keys) k JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (k.relid, k.attnum)
    WHERE (f.tableoid, f.oid) = (d.classid, d.objid));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_sharers IS 'internal: what else uses a key''s sequences';

CREATE FUNCTION _snowflake_describe(classid oid, objid oid, objsubid integer) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Versions differ on whether a column or its expression has the dependency.
  RETURN coalesce(
    (SELECT pg_describe_object('pg_class'::regclass, f.adrelid, f.adnum) FROM pg_attrdef f
     WHERE (f.tableoid, f.oid) = (classid, objid)),
    pg_describe_object(classid, objid, objsubid));
END
$$;
COMMENT ON FUNCTION _snowflake_describe IS 'internal: an object, as messages name it';

-- snowflake_adopt: the key itself.

CREATE FUNCTION _snowflake_adopt_check_table(relation regclass) RETURNS void
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  owner regrole;
BEGIN
  SELECT c.relowner INTO owner FROM pg_class c WHERE c.oid = relation AND c.relkind IN ('r', 'p');
  IF NOT FOUND THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation),
      HINT = 'Name an ordinary or partitioned table.';
  ELSIF NOT pg_has_role(owner, 'USAGE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', relation),
      HINT = format('Run this as %s.', owner);
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_check_table IS
  'internal: refuses all but the caller''s tables';

CREATE FUNCTION _snowflake_primary_key(relation regclass) RETURNS name
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns name[] := ARRAY(
    SELECT a.attname FROM pg_constraint c
    JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
    WHERE c.conrelid = relation AND c.contype = 'p');
BEGIN
  IF cardinality(columns) <> 1 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('table %s has no primary key of one column', relation),
      HINT = 'Name the column with id_column.';
  END IF;
  RETURN columns[1];
END
$$;
COMMENT ON FUNCTION _snowflake_primary_key IS 'internal: the only column of a primary key';

CREATE FUNCTION _snowflake_adopt_key(relation regclass, id_column name)
  RETURNS @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key record;
BEGIN
  PERFORM @extschema@._snowflake_adopt_check_table(relation);
  id_column := coalesce(id_column, @extschema@._snowflake_primary_key(relation));
  SELECT a.* INTO key FROM pg_attribute a
  WHERE a.attrelid = relation AND a.attname = id_column AND a.attnum > 0 AND NOT a.attisdropped;
  IF NOT FOUND THEN
    RAISE undefined_column USING MESSAGE = format('table %s has no column %I', relation, id_column),
      HINT = 'Pass the name as it is stored, without quotes.';
  ELSIF @extschema@._snowflake_base_type(key.atttypid) <> ALL ('{int2,int4,int8}'::regtype[]) THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column %I of %s has type %s', id_column, relation, key.atttypid::regtype),
      HINT = 'Only a smallint, integer or bigint key can be adopted.';
  ELSIF key.attinhcount > 0 THEN
    RAISE wrong_object_type USING
      MESSAGE = format('column %I of %s is inherited', id_column, relation),
      HINT = format('Adopt %s, which covers its children.', (
        SELECT min(i.inhparent::regclass::text) FROM pg_inherits i
        JOIN pg_attribute a ON a.attrelid = i.inhparent AND a.attname = id_column
        WHERE i.inhrelid = relation));
  END IF;
  RETURN ROW(key.attrelid, key.attnum, key.attname);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_key IS 'internal: finds and validates the column to adopt';

CREATE FUNCTION _snowflake_default(of_column @extschema@._snowflake_column) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT pg_get_expr(f.adbin, f.adrelid) FROM pg_attrdef f
    WHERE (f.adrelid, f.adnum) = (of_column.relid, of_column.attnum));
END
$$;
COMMENT ON FUNCTION _snowflake_default IS 'internal: a column''s default';

CREATE FUNCTION _snowflake_is_adopted(key @extschema@._snowflake_column) RETURNS boolean
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce(@extschema@._snowflake_default(key) IN (
    '@extschema@.snowflake_nextval()'::regprocedure::text,
    '@extschema@.snowflake_id()'::regprocedure::text), false);
END
$$;
COMMENT ON FUNCTION _snowflake_is_adopted IS 'internal: whether a column defaults to a new id';

-- It goes by the clock, since making an id might claim a node, which freezes the layout.
CREATE FUNCTION _snowflake_adopt_check_ids(relation regclass, id_column name) RETURNS void
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
  greatest_id bigint;
BEGIN
  EXECUTE format('SELECT max(%I) FROM %s', id_column, relation) INTO greatest_id;
  IF greatest_id >= @extschema@.snowflake_min_id(clock_timestamp()) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot adopt %s: its greatest id is above the next id', relation),
      DETAIL = format('New ids of layout %L would sort before %s, and could meet old ones later.',
        @extschema@.snowflake_current_layout(), greatest_id),
      HINT = 'Find the layout that made it with snowflake_guess(), and choose that with '
        'snowflake_set_layout() before the first claim.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_check_ids IS 'internal: refuses ids that lie in the future';

-- snowflake_adopt: what makes it refuse.

CREATE TYPE _snowflake_obstacle AS (condition text, problem text, remedy text);
COMMENT ON TYPE _snowflake_obstacle IS 'internal: a reason for snowflake_adopt to refuse';

CREATE FUNCTION _snowflake_adopt_key_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'feature_not_supported',
    format('%s takes its values from %s.', @extschema@._snowflake_name(k.relid, k.attnum),
      c.confrelid::regclass),
    'Adopt that table, which widens this column too.'
  FROM unnest(scope.keys) k
  JOIN pg_constraint c ON c.conrelid = k.relid AND k.attnum = ANY (c.conkey)
  WHERE c.contype = 'f' AND c.conparentid = 0 AND NOT EXISTS (
    -- A circle of foreign keys has no first table, so any may be taken for it.
    SELECT FROM unnest(scope.holders) h
    WHERE (h.relid, h.attnum) = (c.confrelid, c.confkey[array_position(c.conkey, k.attnum)]))
  UNION ALL
  SELECT 'dependent_objects_still_exist',
    format('%s uses %s, which goes with the identity.', s.sharer, s.sequence::regclass),
    'Give it a sequence of its own.'
  FROM @extschema@._snowflake_adopt_sharers(scope) s WHERE s.is_identity
  UNION ALL
  SELECT 'object_not_in_prerequisite_state', 'This database has not claimed a node id.',
    'As a superuser, run SELECT snowflake_claim_node().'
  FROM @extschema@.snowflake_status s
  WHERE s.state = 'unclaimed' AND NOT current_setting('snowflake.auto_claim')::boolean;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_key_obstacles IS 'internal: why a key cannot take new ids';

CREATE FUNCTION _snowflake_is_partition_key(of_column @extschema@._snowflake_column) RETURNS boolean
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Unlike pg_partitioned_table, this covers the columns within expressions.
  RETURN EXISTS (
    SELECT FROM pg_depend d
    WHERE d.classid = 'pg_class'::regclass
      AND (d.objid, d.objsubid) = (of_column.relid, of_column.attnum)
      AND (d.refclassid, d.refobjid, d.refobjsubid, d.deptype) = (d.classid, d.objid, 0, 'i'));
END
$$;
COMMENT ON FUNCTION _snowflake_is_partition_key IS
  'internal: whether a column''s table is partitioned by it';

CREATE FUNCTION _snowflake_adopt_column_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'feature_not_supported',
    format('%s %s.', @extschema@._snowflake_name(c.relid, c.attnum), o.problem), o.remedy
  FROM unnest(scope.narrow || scope.keys) c
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
  JOIN pg_class r ON r.oid = c.relid
  JOIN pg_type t ON t.oid = a.atttypid
  CROSS JOIN LATERAL (SELECT @extschema@._snowflake_base_type(t.oid) <> 'int8'::regtype) w(narrow)
  CROSS JOIN LATERAL (VALUES
    (a.attgenerated <> '', 'is a generated column', 'Drop its expression first.'),
    (w.narrow AND @extschema@._snowflake_is_partition_key(c),
      'is in a partition key, whose type cannot change',
      'Move the rows to a new table in which it is bigint.'),
    (w.narrow AND r.reloftype <> 0, 'belongs to a typed table',
      'Run ALTER TABLE ... NOT OF first.'),
    (w.narrow AND t.typtype = 'd' AND a.attinhcount = 0,
      format('has the domain %s, which is narrower than bigint', t.oid::regtype),
      'Change its type to integer, or to a domain over bigint.')
  ) o(applies, problem, remedy)
  WHERE o.applies
  UNION ALL
  SELECT 'feature_not_supported',
    format('%s is inherited from unrelated tables.',
      @extschema@._snowflake_name(h.relid, h.attnum)),
    'Detach it from all but one with ALTER TABLE ... NO INHERIT, and attach it afterwards.'
  FROM @extschema@._snowflake_adopt_roots(scope) root, @extschema@._snowflake_adopt_heirs(root) h
  GROUP BY h.relid, h.attnum HAVING count(*) > 1;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_column_obstacles IS 'internal: columns that cannot be altered';

CREATE FUNCTION _snowflake_adopt_dependent_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- It lists what is known to survive, so that a kind of object added to PostgreSQL is refused.
  RETURN QUERY
  SELECT 'dependent_objects_still_exist',
    format('%s depends on %s.', @extschema@._snowflake_describe(d.classid, d.objid, d.objsubid),
      @extschema@._snowflake_name(d.relid, d.attnum)),
    'Drop it first, and create it again for bigint afterwards.'
  FROM @extschema@._snowflake_adopt_dependents(scope.narrow, scope.views) d
  LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
  LEFT JOIN pg_attrdef f ON (f.tableoid, f.oid) = (d.classid, d.objid)
  WHERE (d.classid = ANY ('{pg_rewrite,pg_trigger,pg_policy,pg_statistic_ext}'::regclass[])
    OR d.classid = 'pg_constraint'::regclass AND d.attnum > 0
    OR c.relkind IN ('i', 'I') OR c.relkind = 'S' AND d.attnum > 0 OR c.oid = ANY (scope.views)
    OR (f.adrelid, f.adnum) = (d.relid, d.attnum) OR f.adrelid = ANY (scope.views)) IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_dependent_obstacles IS
  'internal: dependent objects that neither PostgreSQL nor snowflake_adopt rebuilds';

CREATE FUNCTION _snowflake_adopt_row_type_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE container(relid, type_id, user_id, user_column) AS (
    SELECT r.oid, r.reltype, NULL::oid, 0 FROM unnest(scope.narrow) n
    JOIN pg_class r ON r.oid = n.relid
    UNION
    SELECT c.relid, coalesce(r.reltype, d.objid), r.oid, d.objsubid FROM container c
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_type'::regclass, c.type_id)
    LEFT JOIN pg_class r ON (r.tableoid, r.oid) = (d.classid, d.objid)
    WHERE d.classid = 'pg_type'::regclass OR d.objsubid > 0
  )
  SELECT 'dependent_objects_still_exist',
    format('%s stores whole rows of %s.',
      @extschema@._snowflake_name(r.oid, c.user_column::smallint), c.relid::regclass),
    'Change its type first, for example to jsonb.'
  FROM container c JOIN pg_class r ON r.oid = c.user_id
  WHERE r.relkind IN ('r', 'p', 'm') AND r.oid <> ALL (scope.views);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_row_type_obstacles IS
  'internal: stored values of the row type of a table that must be widened';

CREATE FUNCTION _snowflake_can_become(member name, role_id oid) RETURNS boolean
  LANGUAGE sql STABLE STRICT
  RETURN pg_has_role(member, role_id,
    CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END);
COMMENT ON FUNCTION _snowflake_can_become IS 'internal: whether a role may SET ROLE to another';

CREATE FUNCTION _snowflake_adopt_rights_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'insufficient_privilege', format('%s %s.', @extschema@._snowflake_name(c.oid), o.problem),
    'Run this as a role that has those rights, or as a superuser.'
  FROM @extschema@._snowflake_adopt_relations(scope) relid JOIN pg_class c ON c.oid = relid
  CROSS JOIN LATERAL (SELECT c.oid = ANY (scope.views)) v(is_view)
  CROSS JOIN LATERAL (
    SELECT format('belongs to %s', c.relowner::regrole)
    WHERE NOT pg_has_role(c.relowner, 'USAGE')
      OR v.is_view AND NOT @extschema@._snowflake_can_become(current_user, c.relowner)
    UNION ALL
    SELECT format('is in a schema that %I cannot use', current_user)
    WHERE NOT has_schema_privilege(c.relnamespace, 'USAGE')
    UNION ALL
    SELECT format('is in a schema where %s cannot create it again', c.relowner::regrole)
    WHERE v.is_view AND NOT has_schema_privilege(c.relowner, c.relnamespace, 'CREATE')
      AND NOT (SELECT r.rolsuper FROM pg_roles r WHERE r.rolname = current_user)
    UNION ALL
    SELECT format('has a grant that only %s can make again', g.grantor::regrole)
    FROM @extschema@._snowflake_grants(c.oid) g
    WHERE v.is_view AND g.grantor <> c.relowner
      AND NOT @extschema@._snowflake_can_become(session_user, g.grantor)
  ) o(problem);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_rights_obstacles IS 'internal: rights that the caller lacks';

CREATE FUNCTION _snowflake_adopt_view_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'dependent_objects_still_exist',
    format('%s %s.', @extschema@._snowflake_name(c.oid), o.problem),
    'Drop it first, and create it again afterwards.'
  FROM pg_class c, LATERAL (
    SELECT 'is a temporary view of another connection' WHERE pg_is_other_temp_schema(c.relnamespace)
    UNION ALL
    SELECT 'has a security label' FROM pg_seclabel l
    WHERE (l.classoid, l.objoid) = (c.tableoid, c.oid)
    UNION ALL
    SELECT 'is tied to ' || pg_describe_object(d.refclassid, d.refobjid, 0) FROM pg_depend d
    WHERE (d.classid, d.objid) = (c.tableoid, c.oid) AND d.deptype IN ('e', 'x')
  ) o(problem)
  WHERE c.oid = ANY (scope.views);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_view_obstacles IS 'internal: views that cannot be recreated';

CREATE FUNCTION _snowflake_adopt_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT o.* FROM (
    SELECT * FROM @extschema@._snowflake_adopt_key_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_column_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_dependent_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_row_type_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_rights_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_view_obstacles(scope)
  ) o ORDER BY o.problem COLLATE "C";
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_obstacles IS 'internal: every reason to refuse';

-- snowflake_adopt: what it cannot mend.

CREATE FUNCTION _snowflake_adopt_generator_warnings(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'lastval() and currval() no longer give the new id. Clients must use RETURNING.'
  FROM @extschema@._snowflake_adopt_sequences(scope)
  UNION
  SELECT format('%s goes on using %s.', s.sharer, s.sequence::regclass)
  FROM @extschema@._snowflake_adopt_sharers(scope) s WHERE NOT s.is_identity
  UNION
  SELECT format('Function %s mentions %s.', p.oid::regprocedure, word)
  FROM @extschema@._snowflake_adopt_sequences(scope) s
  JOIN pg_class c ON c.oid = s.sequence
  CROSS JOIN unnest(ARRAY[c.relname::text, 'lastval']) word
  JOIN pg_proc p ON strpos(lower(p.prosrc), lower(word)) > 0
  JOIN pg_language l ON l.oid = p.prolang AND l.lanname NOT IN ('c', 'internal')
  WHERE NOT EXISTS (
    SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (p.tableoid, p.oid, 'e'))
  UNION
  SELECT 'The key was GENERATED ALWAYS. It now accepts ids that clients supply.'
  FROM unnest(scope.keys) k JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.relid, k.attnum)
  WHERE a.attidentity = 'a'
  UNION
  SELECT format('No lease covers ids from %s. Stop all use of it for this key.', old_default)
  FROM unnest(scope.keys) k, @extschema@._snowflake_default(k) old_default
  WHERE old_default NOT LIKE 'nextval(%' AND NOT @extschema@._snowflake_is_adopted(k);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_generator_warnings IS
  'internal: what may still rely on a key''s old source of values';

CREATE FUNCTION _snowflake_snake_case(identifier name) RETURNS text LANGUAGE sql IMMUTABLE STRICT
  RETURN lower(regexp_replace(identifier::text, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'));
COMMENT ON FUNCTION _snowflake_snake_case IS 'internal: orderId as order_id';

CREATE FUNCTION _snowflake_adopt_lookalike_warnings(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key_name text := @extschema@._snowflake_snake_case((scope.key).attname);
  -- For orders.id: order_id, orders_id, orderid, order_ids and so on.
  endings text[] := ARRAY(
    SELECT '_' || stem || ending
    FROM pg_class c, @extschema@._snowflake_snake_case(c.relname) plural,
      unnest(ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
        regexp_replace(plural, 'ies$', 'y')]) stem,
      unnest(ARRAY['_id', 'id', '_ids', '_' || key_name]) ending
    WHERE c.oid = (scope.key).relid
    UNION SELECT '_' || key_name WHERE strpos(key_name, '_') > 0);
BEGIN
  RETURN QUERY
  SELECT format('%s looks like a reference but has no foreign key, so it stays %s.',
    @extschema@._snowflake_name(a.attrelid, a.attnum), a.atttypid::regtype)
  FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND a.attinhcount = 0
  WHERE c.relkind IN ('r', 'p', 'f') AND NOT pg_is_other_temp_schema(c.relnamespace)
    AND a.atttypid = ANY ('{int2,int4,int2[],int4[]}'::regtype[])
    AND EXISTS (SELECT FROM unnest(endings) ending
      WHERE right('_' || @extschema@._snowflake_snake_case(a.attname), length(ending)) = ending)
    AND (c.oid, a.attnum) NOT IN (SELECT h.relid, h.attnum FROM unnest(scope.holders) h)
    AND NOT EXISTS (SELECT FROM pg_constraint f
      WHERE f.conrelid = c.oid AND f.contype = 'f' AND a.attnum = ANY (f.conkey));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_lookalike_warnings IS
  'internal: narrow columns that are named after a key';

CREATE FUNCTION _snowflake_adopt_table_warnings(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('%s is partitioned by %s. New ids need partitions: see snowflake_min_id().',
    h.relid::regclass, pg_get_partkeydef(h.relid))
  FROM unnest(scope.holders) h JOIN pg_partitioned_table p ON p.partrelid = h.relid
  WHERE p.partstrat <> 'h' AND @extschema@._snowflake_is_partition_key(h)
  UNION
  SELECT format('Constraint %I of %s must accept 64-bit ids: %s.', c.conname, h.relid::regclass,
    pg_get_constraintdef(c.oid))
  FROM unnest(scope.holders) h
  JOIN pg_constraint c ON c.conrelid = h.relid AND h.attnum = ANY (c.conkey)
  WHERE c.contype = 'c' AND c.coninhcount = 0
  UNION
  SELECT format('Publication %I carries %s. Widen the column on its subscribers first.', p.pubname,
    @extschema@._snowflake_name(n.relid, n.attnum))
  FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t, unnest(scope.narrow) n
  WHERE t.relid = n.relid
  UNION
  SELECT format('%s is a foreign table. Widen %I on its server too.', n.relid::regclass, n.attname)
  FROM unnest(scope.narrow) n JOIN pg_foreign_table f ON f.ftrelid = n.relid
  UNION
  SELECT format('%s takes a narrow integer. If %s passes it an id, the run fails and is undone.',
    p.oid::regprocedure, pg_describe_object(d.classid, d.objid, 0))
  FROM @extschema@._snowflake_adopt_dependents(scope.narrow, scope.views) d
  JOIN pg_depend call USING (classid, objid)
  JOIN pg_proc p ON (p.tableoid, p.oid) = (call.refclassid, call.refobjid)
  WHERE p.proargtypes::oid[] && '{int2,int4}'::regtype[]::oid[];
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_table_warnings IS 'internal: what may not fit 64-bit ids';

CREATE FUNCTION _snowflake_adopt_warnings(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT w.warning FROM (
    SELECT @extschema@._snowflake_adopt_generator_warnings(scope)
    UNION SELECT @extschema@._snowflake_adopt_lookalike_warnings(scope)
    UNION SELECT @extschema@._snowflake_adopt_table_warnings(scope)
  ) w(warning) ORDER BY w.warning COLLATE "C";
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_warnings IS 'internal: all that is left to the user';

-- snowflake_adopt: giving a recreated view the grants that it had, and no others.

CREATE FUNCTION _snowflake_grantee(role_id oid) RETURNS text LANGUAGE sql STABLE STRICT
  RETURN CASE WHEN role_id = 0::oid THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(role_id)) END;
COMMENT ON FUNCTION _snowflake_grantee IS 'internal: a role as GRANT names it';

-- In the order of the access lists, where a grant option comes before the grants made with it.
CREATE FUNCTION _snowflake_grants(relid oid) RETURNS TABLE (grantor oid, statement text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT g.grantor, format('GRANT %s ON %s TO %s%s',
    string_agg(g.privilege_type || list.columns, ', ' ORDER BY g.ordinality),
    @extschema@._snowflake_name(relid), @extschema@._snowflake_grantee(g.grantee),
    CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END)
  FROM (
    SELECT 0, '', coalesce(c.relacl, acldefault('r', c.relowner))
    FROM pg_class c WHERE c.oid = relid
    UNION ALL
    SELECT a.attnum, format(' (%I)', a.attname), a.attacl
    FROM pg_attribute a WHERE a.attrelid = relid
  ) list(attnum, columns, acl), aclexplode(list.acl) WITH ORDINALITY g
  GROUP BY list.attnum, g.grantor, g.grantee, g.is_grantable
  ORDER BY list.attnum, min(g.ordinality);
END
$$;
COMMENT ON FUNCTION _snowflake_grants IS 'internal: the grants on a relation and its columns';

CREATE FUNCTION _snowflake_adopt_grant_statements(relid oid) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old_view record;
  default_grantees oid[];
BEGIN
  SELECT c.relowner, c.relnamespace, c.relacl IS NOT NULL
    OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = relid AND a.attacl IS NOT NULL)
    AS has_grants
  INTO old_view FROM pg_class c WHERE c.oid = relid;
  -- Not NULL if the caller's default privileges apply, even if all they do is revoke.
  SELECT array_agg(g.grantee) INTO default_grantees
  FROM pg_default_acl d LEFT JOIN LATERAL aclexplode(d.defaclacl) g ON true
  WHERE pg_get_userbyid(d.defaclrole) = current_user AND d.defaclobjtype = 'r'
    AND d.defaclnamespace IN (0, old_view.relnamespace);
  IF default_grantees IS NULL AND NOT old_view.has_grants THEN
    RETURN;
  END IF;

  RETURN QUERY
  SELECT format('REVOKE ALL ON %s FROM %s', @extschema@._snowflake_name(relid),
    string_agg(DISTINCT @extschema@._snowflake_grantee(grantee), ', '))
  FROM unnest(default_grantees || old_view.relowner) grantee;
  RETURN QUERY
  SELECT CASE WHEN g.grantor = old_view.relowner THEN g.statement
    ELSE format('SET LOCAL ROLE %s; %s; SET LOCAL ROLE %I', g.grantor::regrole, g.statement,
      current_setting('role')) END
  FROM @extschema@._snowflake_grants(relid) g;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_grant_statements IS 'internal: restores a view''s grants';

-- snowflake_adopt: the statements that create a view again, as it is now.

-- This and the next give NULL where there is nothing to restore.
CREATE FUNCTION _snowflake_comment_statement(classid oid, objid oid, objsubid integer)
  RETURNS text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('COMMENT ON %s %s IS %L',
      CASE WHEN d.objsubid > 0 THEN 'COLUMN'
        ELSE replace(upper(o.type COLLATE "C"), ' OBJECT', '') END,
      o.identity, d.description)
    FROM pg_description d, pg_identify_object(d.classoid, d.objoid, d.objsubid) o
    WHERE (d.classoid, d.objoid, d.objsubid) = ($1, $2, $3));
END
$$;
COMMENT ON FUNCTION _snowflake_comment_statement IS 'internal: restores an object''s comment';

CREATE FUNCTION _snowflake_option_list(options text[], prefix text) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT string_agg(format('%s%I = %L', prefix, o.option_name, o.option_value), ', ')
    FROM pg_options_to_table(options) o);
END
$$;
COMMENT ON FUNCTION _snowflake_option_list IS 'internal: stored options, as DDL writes them';

CREATE FUNCTION _snowflake_view_kind(relid oid) RETURNS text LANGUAGE sql STABLE STRICT
  RETURN upper((pg_identify_object('pg_class'::regclass, relid, 0)).type COLLATE "C");
COMMENT ON FUNCTION _snowflake_view_kind IS 'internal: VIEW or MATERIALIZED VIEW';

CREATE FUNCTION _snowflake_owner_statement(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT format('ALTER %s %s OWNER TO %s', @extschema@._snowflake_view_kind(relid),
    @extschema@._snowflake_name(relid), c.relowner::regrole) FROM pg_class c WHERE c.oid = relid);
END
$$;
COMMENT ON FUNCTION _snowflake_owner_statement IS 'internal: restores a view''s owner';

CREATE FUNCTION _snowflake_view_definition(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT concat_ws(' ', 'CREATE', @extschema@._snowflake_view_kind(relid),
      @extschema@._snowflake_name(relid), 'USING ' || quote_ident(m.amname),
      'WITH (' || nullif(concat_ws(', ', @extschema@._snowflake_option_list(c.reloptions, ''::text),
        @extschema@._snowflake_option_list(toast.reloptions, 'toast.'::text)), '') || ')',
      'TABLESPACE ' || quote_ident(s.spcname), 'AS', btrim(pg_get_viewdef(relid), ' ;'),
      -- REFRESH fills it later, with its owner's rights and not the caller's.
      CASE WHEN c.relkind = 'm' THEN 'WITH NO DATA' END)
    FROM pg_class c
    LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
    LEFT JOIN pg_am m ON m.oid = c.relam
    LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
    WHERE c.oid = relid);
END
$$;
COMMENT ON FUNCTION _snowflake_view_definition IS 'internal: a view''s CREATE statement';

CREATE FUNCTION _snowflake_adopt_column_statements(relid oid) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER %s %s ALTER %I SET %s', @extschema@._snowflake_view_kind(relid),
    @extschema@._snowflake_name(relid), a.attname, s.setting)
  FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
  LEFT JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
  CROSS JOIN unnest(ARRAY[
    'DEFAULT ' || pg_get_expr(f.adbin, f.adrelid),
    'STATISTICS ' || nullif(a.attstattarget, -1),
    'STORAGE ' || CASE nullif(a.attstorage, t.typstorage) WHEN 'p' THEN 'PLAIN'
      WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
    'COMPRESSION ' || CASE a.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
    -- Only the options that users set: some releases keep a marker of their own among them.
    '(' || @extschema@._snowflake_option_list(ARRAY(
      SELECT o FROM unnest(a.attoptions) o WHERE starts_with(o, 'n_distinct')), ''::text) || ')'
  ]) WITH ORDINALITY s(setting)
  WHERE a.attrelid = relid AND a.attnum > 0 AND s.setting IS NOT NULL
  ORDER BY a.attnum, s.ordinality;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_column_statements IS
  'internal: restores the defaults and settings of a view''s columns';

CREATE FUNCTION _snowflake_adopt_view_statements(relid oid) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN NEXT @extschema@._snowflake_view_definition(relid);
  RETURN NEXT @extschema@._snowflake_owner_statement(relid);
  RETURN QUERY SELECT @extschema@._snowflake_adopt_grant_statements(relid);
  RETURN QUERY SELECT @extschema@._snowflake_adopt_column_statements(relid);
  RETURN QUERY
  SELECT unnest(pg_get_indexdef(i.indexrelid)
    || @extschema@._snowflake_index_settings(i.indexrelid))
  FROM pg_index i WHERE i.indrelid = relid ORDER BY i.indexrelid;
  RETURN QUERY
  SELECT unnest(pg_get_statisticsobjdef(s.oid) || @extschema@._snowflake_statistics_settings(s.oid))
  FROM pg_statistic_ext s WHERE s.stxrelid = relid ORDER BY s.oid;
  RETURN QUERY
  SELECT @extschema@._snowflake_comment_statement(d.classoid, d.objoid, d.objsubid)
  FROM pg_description d WHERE (d.classoid, d.objoid) = ('pg_class'::regclass, relid)
  ORDER BY d.objsubid;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_view_statements IS
  'internal: restores a view, but for its triggers, rules and rows';

-- snowflake_adopt: the settings of indexes and statistics objects that are built again.

CREATE FUNCTION _snowflake_index_settings(index_id oid) RETURNS text[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT array_remove(ARRAY[
      alter_index || 'SET TABLESPACE ' || quote_ident(s.spcname),
      CASE WHEN c.relispartition AND c.relkind = 'i' THEN alter_index
        || 'SET (' || @extschema@._snowflake_option_list(c.reloptions, ''::text) || ')' END,
      CASE WHEN i.indisclustered THEN
        format('ALTER TABLE %s CLUSTER ON %I', i.indrelid::regclass, c.relname) END,
      CASE WHEN i.indisreplident THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I',
        i.indrelid::regclass, c.relname) END,
      @extschema@._snowflake_comment_statement(c.tableoid, c.oid, 0)
    ], NULL) || ARRAY(
      SELECT alter_index || format('ALTER %s SET STATISTICS %s', a.attnum, a.attstattarget)
      FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attstattarget >= 0 ORDER BY a.attnum)
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
    CROSS JOIN format('ALTER INDEX %s ', c.oid::regclass) alter_index
    WHERE i.indexrelid = index_id);
END
$$;
COMMENT ON FUNCTION _snowflake_index_settings IS 'internal: restores an index''s settings';

CREATE FUNCTION _snowflake_statistics_settings(statistics_id oid) RETURNS text[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT array_remove(ARRAY[
      format('ALTER STATISTICS %s OWNER TO %s', o.identity, s.stxowner::regrole),
      format('ALTER STATISTICS %s SET STATISTICS ', o.identity) || nullif(s.stxstattarget, -1),
      @extschema@._snowflake_comment_statement(s.tableoid, s.oid, 0)], NULL)
    FROM pg_statistic_ext s, pg_identify_object(s.tableoid, s.oid, 0) o
    WHERE s.oid = statistics_id);
END
$$;
COMMENT ON FUNCTION _snowflake_statistics_settings IS
  'internal: restores a statistics object''s settings';

-- No plain statement can do this, since the name that PostgreSQL will choose is not known before.
CREATE FUNCTION _snowflake_rename_index(partition regclass, root_index regclass, old_name name)
  RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rebuilt record;
  namesake regclass;
BEGIN
  SELECT c.oid, c.relname, c.relnamespace INTO rebuilt
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE i.indrelid = partition AND pg_partition_root(c.oid) = root_index AND c.relname <> old_name;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  -- Another rebuilt index may have been given the name. Its own turn comes later.
  namesake := to_regclass(format('%s.%I', rebuilt.relnamespace::regnamespace, old_name));
  IF namesake IS NOT NULL THEN
    EXECUTE format('ALTER INDEX %s RENAME TO %I', namesake, '_snowflake_' || namesake::oid);
  END IF;
  EXECUTE format('ALTER INDEX %s RENAME TO %I', rebuilt.oid::regclass, old_name);
END
$$;
COMMENT ON FUNCTION _snowflake_rename_index IS 'internal: gives a partition''s index its name back';

-- ALTER TYPE makes a partition's indexes afresh from its parent's, and a published partition that
-- lost its replica identity that way would refuse every update.
CREATE FUNCTION _snowflake_adopt_index_statements(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT unnest(format('SELECT %s(%L::regclass, %L::regclass, %L::name)',
      '@extschema@._snowflake_rename_index', i.indrelid::regclass,
      pg_partition_root(c.oid), c.relname)
    || @extschema@._snowflake_index_settings(c.oid))
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE c.relispartition AND (c.tableoid, c.oid) IN (
    SELECT CASE WHEN k.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END,
      coalesce(k.conindid, d.objid)
    FROM @extschema@._snowflake_adopt_dependents(scope.narrow, ARRAY[]::oid[]) d
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid) AND k.contype <> 'f')
  ORDER BY c.oid;

  RETURN QUERY
  SELECT unnest(@extschema@._snowflake_statistics_settings(s.oid)) FROM pg_statistic_ext s
  WHERE (s.tableoid, s.oid) IN (
    SELECT d.classid, d.objid
    FROM @extschema@._snowflake_adopt_dependents(scope.narrow, ARRAY[]::oid[]) d)
  ORDER BY s.oid;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_index_statements IS
  'internal: restores what ALTER TYPE forgets';

-- snowflake_adopt: the steps, in the order in which they run.

CREATE TYPE _snowflake_step AS (statement text, rewrites boolean, note text);
COMMENT ON TYPE _snowflake_step IS 'internal: a row of snowflake_adopt';

-- Outer views come first and tables last, the order in which a query locks them.
CREATE FUNCTION _snowflake_adopt_lock_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- LOCK TABLE refuses a materialized view, and on a view it locks all that the view reads.
  RETURN QUERY
  SELECT @extschema@._snowflake_owner_statement(c.oid), false, 'only locks it'
  FROM @extschema@._snowflake_adopt_relations(scope) relid JOIN pg_class c ON c.oid = relid
  WHERE c.relkind IN ('v', 'm')
  ORDER BY array_position(scope.views, c.oid) DESC, c.relname;

  RETURN QUERY
  WITH changed AS (SELECT relid FROM @extschema@._snowflake_adopt_relations(scope) relid)
  SELECT format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE', string_agg(c.oid::regclass::text, ', '
      ORDER BY c.oid <> (scope.key).relid, c.oid::regclass::text COLLATE "C")),
    false, 'blocks reads and writes until the transaction ends'
  FROM changed JOIN pg_class c ON c.oid = changed.relid
  WHERE c.relkind IN ('r', 'p') AND NOT EXISTS (
    SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid AND i.inhparent IN (TABLE changed));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_lock_steps IS 'internal: locks all that will change';

-- Forced policies would hide rows from the check of the ids, and from that of the foreign keys.
CREATE FUNCTION _snowflake_adopt_force_steps(scope @extschema@._snowflake_scope, forced boolean)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER TABLE %s %sFORCE ROW LEVEL SECURITY', c.oid::regclass,
    CASE WHEN NOT forced THEN 'NO ' END), false, NULL::text
  FROM pg_class c
  WHERE c.relforcerowsecurity AND pg_has_role(c.relowner, 'USAGE') AND c.oid IN (
    SELECT (scope.key).relid UNION
    SELECT unnest(ARRAY[f.conrelid, f.confrelid])
    FROM @extschema@._snowflake_adopt_dependents(scope.narrow, scope.views) d
    JOIN pg_constraint f ON (f.tableoid, f.oid) = (d.classid, d.objid) AND f.contype = 'f')
  ORDER BY c.oid::regclass::text COLLATE "C";

  IF NOT forced AND row_security_active((scope.key).relid) THEN
    RETURN QUERY SELECT format('SELECT %s(%L::regclass, %L::name)',
        '@extschema@._snowflake_adopt_check_ids', (scope.key).relid::regclass, (scope.key).attname),
      false, 'refuses ids above the next one, which policies hide from a dry run';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_force_steps IS
  'internal: lifts or restores row security for the tables'' owner';

CREATE FUNCTION _snowflake_adopt_drop_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('DROP %s %I ON %s', a.kind, a.name, a.relid::regclass), false, 'created again below'
  FROM unnest(scope.attachments) a WHERE a.definition IS NOT NULL;
  RETURN QUERY
  SELECT format('DROP %s %s', @extschema@._snowflake_view_kind(v.relid), v.relid::regclass), false,
    'created again below'
  FROM unnest(scope.views) WITH ORDINALITY v(relid) ORDER BY v.ordinality DESC;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_drop_steps IS 'internal: clears the way for ALTER TYPE';

-- An owned sequence is kept, for whatever else calls it. It is disowned, or tools that reset a
-- column's sequence to its greatest value would overflow it.
CREATE FUNCTION _snowflake_adopt_sequence_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER TABLE %s ALTER %I DROP IDENTITY', s.relid::regclass, (scope.key).attname),
    false, format('drops %s', s.sequence::regclass)
  FROM @extschema@._snowflake_adopt_sequences(scope) s WHERE s.tie = 'i'
  UNION ALL
  SELECT format('ALTER SEQUENCE %s OWNED BY NONE', s.sequence::regclass), false,
    'kept: drop it once nothing uses it'
  FROM @extschema@._snowflake_adopt_sequences(scope) s WHERE s.tie = 'a'
  ORDER BY 1;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_sequence_steps IS 'internal: parts a key from its sequence';

CREATE FUNCTION _snowflake_adopt_column_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- One statement for each table, so that it is rewritten once.
  RETURN QUERY
  SELECT format('ALTER TABLE %s %s', c.relid::regclass,
      string_agg(format('ALTER %I TYPE bigint', c.attname), ', ' ORDER BY c.attnum)), true,
    CASE WHEN EXISTS (SELECT FROM pg_inherits i WHERE i.inhparent = c.relid)
      THEN 'with its partitions or children' END
  FROM @extschema@._snowflake_adopt_roots(scope) c
  GROUP BY c.relid ORDER BY c.relid <> (scope.key).relid, c.relid::regclass::text COLLATE "C";

  RETURN QUERY
  SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', (scope.key).relid::regclass,
      (scope.key).attname, CASE WHEN @extschema@._snowflake_is_adopted(scope.key)
        THEN old_default ELSE '@extschema@.snowflake_nextval()' END),
    false, 'was ' || old_default
  FROM @extschema@._snowflake_default(scope.key) old_default
  WHERE EXISTS (SELECT FROM unnest(scope.keys) k WHERE NOT @extschema@._snowflake_is_adopted(k));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_column_steps IS
  'internal: widens columns, and sets the default';

CREATE FUNCTION _snowflake_adopt_create_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT s.statement, false, NULL::text
  FROM unnest(scope.views) WITH ORDINALITY v(relid),
    @extschema@._snowflake_adopt_view_statements(v.relid) WITH ORDINALITY s(statement)
  ORDER BY v.ordinality, s.ordinality;

  -- Every definition comes first, because one may bring the copies that later steps adjust.
  RETURN QUERY
  SELECT s.statement, false, NULL::text
  FROM unnest(scope.attachments) WITH ORDINALITY a, unnest(ARRAY[
    a.definition,
    format('ALTER TABLE ONLY %s ', a.relid::regclass) || CASE a.enabled WHEN 'D' THEN 'DISABLE'
      WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END
      || format(' %s %I', a.kind, a.name),
    @extschema@._snowflake_comment_statement(a.classid, a.objid, 0)
  ]) WITH ORDINALITY s(statement)
  WHERE s.statement IS NOT NULL ORDER BY s.ordinality, a.ordinality;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_create_steps IS 'internal: restores what was dropped';

CREATE FUNCTION _snowflake_adopt_refresh_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'ANALYZE ' || string_agg(DISTINCT c.relid::regclass::text COLLATE "C", ', '), false,
    'a change of type discards statistics'
  FROM @extschema@._snowflake_adopt_roots(scope) c HAVING count(*) > 0;
  RETURN QUERY
  SELECT format(s.command, c.oid::regclass), s.rewrites, NULL::text
  FROM unnest(scope.views) WITH ORDINALITY v(relid) JOIN pg_class c ON c.oid = v.relid,
    (VALUES ('REFRESH MATERIALIZED VIEW %s', true), ('ANALYZE %s', false)) s(command, rewrites)
  WHERE c.relkind = 'm' AND c.relispopulated ORDER BY v.ordinality, s.rewrites DESC;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_refresh_steps IS
  'internal: restores statistics and the rows of materialized views';

CREATE FUNCTION _snowflake_adopt_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM @extschema@._snowflake_adopt_column_steps(scope)) THEN
    RETURN;
  END IF;
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_force_steps(scope, false);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_drop_steps(scope);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_sequence_steps(scope);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_column_steps(scope);
  RETURN QUERY
  SELECT s, false, NULL::text FROM @extschema@._snowflake_adopt_index_statements(scope) s;
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_create_steps(scope);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_force_steps(scope, true);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_refresh_steps(scope);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_steps IS 'internal: every change, or none if all is done';

-- snowflake_adopt: making the plan, and running it.

CREATE TYPE _snowflake_plan AS (
  obstacles @extschema@._snowflake_obstacle[], locks @extschema@._snowflake_step[],
  changes @extschema@._snowflake_step[], warnings text[]
);
COMMENT ON TYPE _snowflake_plan IS 'internal: what snowflake_adopt will do';

CREATE FUNCTION _snowflake_adopt_plan(relation regclass, id_column name)
  RETURNS @extschema@._snowflake_plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  key @extschema@._snowflake_column := @extschema@._snowflake_adopt_key(relation, id_column);
  scope @extschema@._snowflake_scope := @extschema@._snowflake_adopt_scope(key);
  plan @extschema@._snowflake_plan;
BEGIN
  plan.changes := ARRAY(SELECT s FROM @extschema@._snowflake_adopt_steps(scope) s);
  IF cardinality(plan.changes) = 0 THEN
    RETURN plan;
  END IF;
  IF NOT row_security_active(relation) THEN
    PERFORM @extschema@._snowflake_adopt_check_ids(relation, key.attname);
  END IF;
  plan.obstacles := ARRAY(SELECT o FROM @extschema@._snowflake_adopt_obstacles(scope) o);
  plan.locks := ARRAY(SELECT s FROM @extschema@._snowflake_adopt_lock_steps(scope) s);
  plan.warnings := ARRAY(SELECT @extschema@._snowflake_adopt_warnings(scope));
  RETURN plan;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_plan IS 'internal: the plan of both the dry and the real run';

-- Planning takes weak locks. Kept, they would deadlock with whoever waits for a strong one.
CREATE FUNCTION _snowflake_adopt_preview(relation regclass, id_column name)
  RETURNS @extschema@._snowflake_plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  plan @extschema@._snowflake_plan;
BEGIN
  PERFORM pg_advisory_xact_lock_shared(hashtext('snowflake_adopt'), relation::integer);
  plan := @extschema@._snowflake_adopt_plan(relation, id_column);
  RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
  RETURN plan;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_preview IS 'internal: makes the plan and keeps no lock';

CREATE FUNCTION _snowflake_adopt_check_plan(relation regclass, plan @extschema@._snowflake_plan)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF cardinality(plan.obstacles) > 0 THEN
    RAISE USING ERRCODE = (plan.obstacles[1]).condition,
      MESSAGE = format('cannot adopt %s', relation),
      DETAIL = (SELECT string_agg(o.problem, E'\n') FROM unnest(plan.obstacles) o),
      HINT = (SELECT string_agg(o.remedy, E'\n') FROM unnest(plan.obstacles) o);
  END IF;
  -- An older snapshot would miss rows, views and foreign keys committed before the locks were won.
  IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
    RAISE invalid_transaction_state USING
      MESSAGE = format('cannot adopt %s at isolation level %s', relation,
        current_setting('transaction_isolation')),
      HINT = 'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_check_plan IS 'internal: refuses a plan that cannot be run';

CREATE FUNCTION _snowflake_adopt_run(relation regclass, id_column name)
  RETURNS @extschema@._snowflake_plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  plan @extschema@._snowflake_plan;
  held @extschema@._snowflake_step[];
  step @extschema@._snowflake_step;
BEGIN
  -- Runs on one table take turns, so that none reads a view that another is dropping.
  PERFORM pg_advisory_xact_lock(hashtext('snowflake_adopt'), relation::integer);
  plan := @extschema@._snowflake_adopt_preview(relation, id_column);
  -- The schema may change during the wait for a lock. Only a plan made under all its locks is run.
  WHILE cardinality(plan.changes) > 0 LOOP
    PERFORM @extschema@._snowflake_adopt_check_plan(relation, plan);
    EXIT WHEN plan.locks <@ held;
    -- A key whose default fails would stop every insert.
    PERFORM @extschema@.snowflake_nextval();
    FOREACH step IN ARRAY plan.locks LOOP
      EXECUTE step.statement;
    END LOOP;
    held := held || plan.locks;
    plan := @extschema@._snowflake_adopt_plan(relation, id_column);
  END LOOP;
  FOREACH step IN ARRAY plan.changes LOOP
    EXECUTE step.statement;
  END LOOP;
  RETURN plan;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_run IS 'internal: locks, plans and changes';

-- The settings make definitions read back as they were written out, and to the same tablespace.
CREATE FUNCTION snowflake_adopt(
  relation regclass, id_column name DEFAULT NULL, dry_run boolean DEFAULT false
) RETURNS TABLE (statement text, rewrites boolean, note text) LANGUAGE plpgsql
  SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET extra_float_digits = 3
  SET array_nulls = on SET transform_null_equals = off SET default_tablespace = '' AS $$
DECLARE
  plan @extschema@._snowflake_plan;
BEGIN
  IF relation IS NULL OR dry_run IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'relation or dry_run is null',
      HINT = 'Name a table, and pass true or false for dry_run.';
  ELSIF dry_run THEN
    plan := @extschema@._snowflake_adopt_preview(relation, id_column);
  ELSE
    plan := @extschema@._snowflake_adopt_run(relation, id_column);
  END IF;
  RETURN QUERY
  SELECT NULL, false, format('obstacle: %s %s', o.problem, o.remedy) FROM unnest(plan.obstacles) o;
  RETURN QUERY SELECT * FROM unnest(plan.locks || plan.changes);
  RETURN QUERY SELECT NULL, false, 'warning: ' || w FROM unnest(plan.warnings) w;
END
$$;
COMMENT ON FUNCTION snowflake_adopt IS
  'moves an integer key, and every column that refers to it, to Snowflake ids';

-- UUIDv7 and ULID. They need no claim.

CREATE FUNCTION snowflake_uuidv7() RETURNS uuid LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_uuidv7() IS 'a new UUID of version 7, rising across connections';

CREATE FUNCTION snowflake_ulid() RETURNS text LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ulid() IS 'a new ULID, rising across connections';

CREATE FUNCTION snowflake_uuid_time(uuid) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_uuid_time(uuid) IS
  'when a UUID of version 1, 6 or 7 was made; NULL for any other';

CREATE FUNCTION snowflake_ulid_time(text) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ulid_time(text) IS 'when a ULID was made';

CREATE FUNCTION snowflake_ulid_to_uuid(text) RETURNS uuid
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ulid_to_uuid(text) IS 'a ULID''s 128 bits as a uuid';

CREATE FUNCTION snowflake_uuid_to_ulid(uuid) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_uuid_to_ulid(uuid) IS 'a uuid''s 128 bits as a ULID';

-- Ids to show to outsiders.

CREATE FUNCTION snowflake_public_id() RETURNS text LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_public_id() IS '128 random bits as 22 URL-safe characters';

-- These two are parallel unsafe to keep the key out of the log. A leader logs a worker's error with
-- the statement, and so does a worker that the leader's error cuts short.

CREATE FUNCTION snowflake_seal(id bigint, key bytea) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL UNSAFE COST 20 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_seal(bigint, bytea) IS
  'an id encrypted to 22 URL-safe characters, with a key of 16, 24 or 32 bytes';

CREATE FUNCTION snowflake_unseal(text, key bytea) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL UNSAFE COST 20 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_unseal(text, bytea) IS
  'the inverse of snowflake_seal; NULL for a forgery or a wrong key';

-- Rights, and the guard on each table.

CREATE FUNCTION _snowflake_guard() RETURNS trigger LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_guard';
COMMENT ON FUNCTION _snowflake_guard IS
  'internal: refuses direct writes, and discards those that logical replication brings';

-- Nothing is created from here on, and nothing planted in the schema may run.
SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
  -- Nobody but a superuser may call these until granted. Anyone may call the rest.
  restricted CONSTANT name[] := ARRAY[
    '_snowflake_become_steward', '_snowflake_begin_grant', '_snowflake_choose_block',
    '_snowflake_guard', '_snowflake_move_count', '_snowflake_record_grant',
    '_snowflake_store_layout', '_snowflake_take_past', '_snowflake_try_block',
    '_snowflake_try_lock', 'snowflake_acquire_lease', 'snowflake_audit',
    'snowflake_close_registry', 'snowflake_create_segment', 'snowflake_explain',
    'snowflake_heartbeat',
    'snowflake_release_lease', 'snowflake_release_node', 'snowflake_set_layout'
  ];
  member record;
  grantee text;
BEGIN
  FOR member IN
    SELECT CASE WHEN p.oid IS NULL THEN 'TABLE' ELSE 'FUNCTION' END AS kind, o.identity,
      coalesce(c.relacl, p.proacl) AS acl, c.relkind, c.relname,
      coalesce(NOT c.relrowsecurity, p.proname <> ALL (restricted)) AS is_public
    FROM pg_depend d
    JOIN pg_extension e ON d.refclassid = 'pg_extension'::regclass AND d.refobjid = e.oid
    LEFT JOIN pg_class c ON d.classid = 'pg_class'::regclass AND d.objid = c.oid
    LEFT JOIN pg_proc p ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid
    CROSS JOIN pg_identify_object(d.classid, d.objid, 0) o
    WHERE e.extname = 'snowflake' AND d.deptype = 'e' AND coalesce(c.oid, p.oid) IS NOT NULL
  LOOP
    -- ALTER DEFAULT PRIVILEGES may have granted anything to anyone.
    FOR grantee IN
      SELECT 'PUBLIC' UNION
      SELECT a.grantee::regrole::text FROM aclexplode(member.acl) a
      WHERE a.grantee NOT IN (0, a.grantor)
    LOOP
      EXECUTE format('REVOKE ALL ON %s %s FROM %s', member.kind, member.identity, grantee);
    END LOOP;
    IF member.is_public THEN
      EXECUTE format('GRANT %s ON %s %s TO PUBLIC',
        CASE member.kind WHEN 'TABLE' THEN 'SELECT' ELSE 'EXECUTE' END,
        member.kind, member.identity);
    END IF;
    IF member.relkind = 'r' THEN
      EXECUTE format($sql$
        CREATE TRIGGER guard_rows BEFORE INSERT OR UPDATE OR DELETE ON %1$s
          FOR EACH ROW EXECUTE FUNCTION %3$s(%2$s);
        CREATE TRIGGER guard_truncate BEFORE TRUNCATE ON %1$s
          EXECUTE FUNCTION %3$s(%2$s);
        ALTER TABLE %1$s ENABLE ALWAYS TRIGGER guard_rows, ENABLE ALWAYS TRIGGER guard_truncate
      $sql$, member.identity,
        CASE member.relname WHEN 'snowflake_registry_settings' THEN '''cached''' END,
        '@extschema@._snowflake_guard');
    END IF;
  END LOOP;
END
$$;

GRANT EXECUTE ON FUNCTION
  @extschema@.snowflake_explain(bigint), @extschema@.snowflake_audit(regclass, name) TO pg_monitor;

-- Views and SQL bodies bind their names as they are created, when someone else's function or
-- operator in the schema could be a better match than the built-in one.
DO $$
DECLARE
  intruder text;
BEGIN
  WITH RECURSIVE ours (classid, objid) AS (
    SELECT e.tableoid, e.oid FROM pg_extension e WHERE e.extname = 'snowflake'
    UNION
    SELECT d.classid, d.objid FROM pg_depend d
    JOIN ours ON (d.refclassid, d.refobjid) = (ours.classid, ours.objid)
    WHERE d.deptype IN ('e', 'i', 'a')
  )
  SELECT pg_describe_object(d.refclassid, d.refobjid, 0) INTO intruder
  FROM pg_depend d JOIN ours USING (classid, objid)
  WHERE d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
    AND (d.refclassid, d.refobjid) NOT IN (TABLE ours);
  IF FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = format('cannot install beside %s', intruder),
      DETAIL = 'The extension would call it in place of a built-in one, as a superuser.',
      HINT = 'Install the extension in a schema of its own.';
  END IF;
END
$$;

-- Two commands would let a role that is no superuser put its own code in the keeper's way.
-- Function bodies name the schema, which the database's owner may be able to rename and replace.
-- And GRANT ALL ON ALL TABLES includes the right to add or replace triggers.
CREATE FUNCTION @extschema@._snowflake_guard_ddl() RETURNS event_trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT EXISTS (
    SELECT FROM pg_extension e
    WHERE e.extname = 'snowflake' AND e.extnamespace = to_regnamespace('@extschema@')
  ) THEN
    RAISE dependent_objects_still_exist USING
      MESSAGE = 'cannot rename the schema of extension "snowflake"',
      DETAIL = 'Its functions find each other by that name.',
      HINT = 'Move your own objects to a new schema instead.';
  END IF;
  IF EXISTS (
    SELECT FROM pg_event_trigger_ddl_commands() c
    JOIN pg_trigger t ON (t.tableoid, t.oid) = (c.classid, c.objid)
    JOIN pg_depend d ON (d.classid, d.objid) = ('pg_class'::regclass, t.tgrelid)
    JOIN pg_extension e ON (e.tableoid, e.oid) = (d.refclassid, d.refobjid)
    WHERE e.extname = 'snowflake' AND NOT pg_has_role(e.extowner, 'USAGE')
  ) THEN
    RAISE insufficient_privilege USING
      MESSAGE = 'cannot put a trigger on a table of extension "snowflake"',
      DETAIL = 'It would run as a superuser.', HINT = 'Read the table instead.';
  END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_guard_ddl() IS
  'internal: keeps the schema''s name, and other roles'' triggers off the tables';

CREATE EVENT TRIGGER snowflake_guard ON ddl_command_end
  WHEN TAG IN ('ALTER SCHEMA', 'CREATE TRIGGER') EXECUTE FUNCTION @extschema@._snowflake_guard_ddl();
ALTER EVENT TRIGGER snowflake_guard ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER snowflake_guard IS 'internal: protects the keeper from other roles'' code';
