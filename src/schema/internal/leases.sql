
-- The steps that grants share.

CREATE OR REPLACE FUNCTION snowflake_internal.token_hash(token uuid) RETURNS bytea
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF token IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'token is null',
      HINT = 'Pass the token that snowflake_acquire_lease() returned.';
  END IF;
  RETURN sha256(uuid_send(token));
END
$$;
COMMENT ON FUNCTION snowflake_internal.token_hash IS 'what the registry stores of a token';

CREATE OR REPLACE FUNCTION snowflake_internal.check_terms(holder text, host text, lease interval)
  RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF holder IS NULL OR octet_length(holder) NOT BETWEEN 1 AND 255 OR octet_length(host) > 255 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'holder or host is missing or too long',
      DETAIL = format('The holder has %s bytes and the host %s.',
        coalesce(octet_length(holder), 0), coalesce(octet_length(host), 0)),
      HINT = 'A holder is a name of 1 to 255 bytes, and a host has at most 255.';
  END IF;
  IF lease <= interval '0' OR lease > snowflake_internal.max_lease() THEN
    RAISE invalid_parameter_value USING MESSAGE = format('lease %s is out of range', lease),
      HINT = format('A lease is longer than 0, and at most %s (snowflake.max_lease).',
        snowflake_internal.max_lease());
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_terms IS 'validates a holder, host and lease';

CREATE OR REPLACE FUNCTION snowflake_internal.check_clock(clock timestamptz) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  now timestamptz := clock_timestamp();
  skew interval := snowflake_internal.max_clock_skew();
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
COMMENT ON FUNCTION snowflake_internal.check_clock IS 'refuses a clock far from the registry''s';

CREATE OR REPLACE FUNCTION snowflake_internal.begin_grant() RETURNS void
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
  PERFORM snowflake_internal.renew_own_leases();
  PERFORM snowflake_internal.commit_durably();
END
$$;
COMMENT ON FUNCTION snowflake_internal.begin_grant IS 'the first step of every grant';

CREATE OR REPLACE FUNCTION snowflake_internal.keep_in_history(r @extschema@.node_registry) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  INSERT INTO @extschema@.snowflake_past_leases
    (node_id, holder, host, valid_from, valid_until, holder_clock, grant_number, was_received, is_backfill)
  VALUES (r.node_id, r.holder, r.host, r.valid_from, r.valid_until, r.holder_clock, r.grant_number,
    snowflake_internal.was_received(r), r.is_backfill);
END
$$;
COMMENT ON FUNCTION snowflake_internal.keep_in_history IS 'records a lease that node_registry will not show';

CREATE OR REPLACE FUNCTION snowflake_internal.record_grant(r @extschema@.node_registry) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  PERFORM snowflake_internal.keep_in_history(o) FROM @extschema@.node_registry o WHERE o.node_id = r.node_id;
  INSERT INTO @extschema@.node_registry SELECT (r).*
  ON CONFLICT (node_id) DO UPDATE SET
    holder = excluded.holder, host = excluded.host, claimed_at = excluded.claimed_at,
    heartbeat_at = excluded.heartbeat_at, valid_from = excluded.valid_from,
    valid_until = excluded.valid_until, released_at = excluded.released_at, lease = excluded.lease,
    block_size = excluded.block_size, holder_clock = excluded.holder_clock,
    grant_number = excluded.grant_number, token_hash = excluded.token_hash, is_backfill = excluded.is_backfill,
    life = excluded.life, beat = excluded.beat;
END
$$;
COMMENT ON FUNCTION snowflake_internal.record_grant IS
  'replaces a locked node''s row, and keeps the old one in the history';

-- A backfill, whose number is 0, may have replaced this holder's last lease.
CREATE OR REPLACE FUNCTION snowflake_internal.next_grant_number(holder text) RETURNS bigint LANGUAGE sql
  RETURN 1 + greatest(0, (SELECT max(r.grant_number) FROM @extschema@.node_registry r),
    (SELECT max(p.grant_number) FROM @extschema@.snowflake_past_leases p WHERE p.holder = next_grant_number.holder));
COMMENT ON FUNCTION snowflake_internal.next_grant_number IS 'a number above every earlier grant''s';

CREATE OR REPLACE FUNCTION snowflake_internal.grant_lease(
  holder text, INOUT node_id integer, pool int4range, lease interval, lanes integer, clock timestamptz, host text,
  is_own boolean, OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  pinned boolean := node_id IS NOT NULL;
  life bigint;
  now timestamptz;
  next_tick timestamptz;
  grant_number bigint;
BEGIN
  lease := coalesce(lease, least('10 s', snowflake_internal.max_lease()));
  lanes := coalesce(lanes, 1);
  PERFORM snowflake_internal.check_terms(holder, host, lease);
  PERFORM snowflake_internal.begin_grant();
  pool := snowflake_internal.pool(node_id, pool, lanes);
  -- Before the clock is read, so that a life's first grant is not dated before it.
  life := snowflake_internal.life();
  now := clock_timestamp();
  clock := coalesce(clock, now);
  PERFORM snowflake_internal.check_clock(clock);

  next_tick := clock + snowflake_internal.tick();
  node_id := CASE WHEN pinned THEN NULL
    WHEN is_own THEN snowflake_internal.own_block(holder, host, pool, lanes, next_tick, life)
    ELSE snowflake_internal.far_block(pool, lanes, next_tick, life) END;
  IF node_id IS NULL THEN
    node_id := snowflake_internal.choose_block(holder, host, pool, lanes, next_tick);
    IF node_id IS NULL THEN
      PERFORM snowflake_internal.refuse_pool(pool, pinned);
    -- Waiting would not protect this database from its old self, which renews in a registry of its own.
    ELSIF NOT is_own THEN
      PERFORM snowflake_internal.check_nothing_forgotten(pool, pinned, lease, clock);
    END IF;
  END IF;
  valid_from := snowflake_internal.window_start(
    (SELECT coalesce(max(r.valid_until), '-infinity') FROM @extschema@.node_registry r
     WHERE r.node_id BETWEEN node_id AND node_id + lanes - 1), clock);
  valid_until := snowflake_internal.window_end(valid_from, lease);

  token := gen_random_uuid();
  grant_number := snowflake_internal.next_grant_number(holder);
  PERFORM snowflake_internal.record_grant(ROW(
    node, holder, host, now, now, valid_from, valid_until, NULL, lease, lanes, clock, grant_number,
    snowflake_internal.token_hash(token), false, life, NULL)::@extschema@.node_registry)
  FROM generate_series(node_id, node_id + lanes - 1) node;
END
$$;
COMMENT ON FUNCTION snowflake_internal.grant_lease IS 'snowflake_acquire_lease, for another or for this database';

CREATE OR REPLACE FUNCTION snowflake_internal.refuse_lost_lease() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE object_not_in_prerequisite_state USING MESSAGE = 'the lease is lost',
    DETAIL = 'The token was released or revoked, or its node id has since been granted again.',
    HINT = 'Make no id past the last valid_until, and acquire a new lease.';
END
$$;
COMMENT ON FUNCTION snowflake_internal.refuse_lost_lease IS 'tells a holder to acquire anew';
