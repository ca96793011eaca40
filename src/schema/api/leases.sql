
-- Acquire, heartbeat and release.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_acquire_lease(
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
  lease := coalesce(lease, least('10 s', snowflake_internal.max_lease()));
  lanes := coalesce(lanes, 1);
  PERFORM snowflake_internal.check_terms(holder, host, lease);
  PERFORM snowflake_internal.begin_grant();
  pool := snowflake_internal.pool(node_id, pool, lanes);
  now := clock_timestamp();
  clock := coalesce(clock, now);
  PERFORM snowflake_internal.check_clock(clock);

  node_id := snowflake_internal.choose_block(holder, host, pool, lanes,
    clock + snowflake_internal.tick());
  IF node_id IS NULL THEN
    PERFORM snowflake_internal.refuse_pool(pool, pinned);
  END IF;
  valid_from := snowflake_internal.window_start(
    (SELECT coalesce(max(r.valid_until), '-infinity') FROM @extschema@.node_registry r
     WHERE r.node_id BETWEEN node_id AND node_id + lanes - 1), clock);
  valid_until := snowflake_internal.window_end(valid_from, lease);

  token := gen_random_uuid();
  -- A backfill, whose number is 0, may have replaced this holder's last lease.
  grant_number := 1 + greatest(0, (SELECT max(r.grant_number) FROM @extschema@.node_registry r),
    (SELECT max(p.grant_number) FROM @extschema@.snowflake_past_leases p WHERE p.holder = holder));
  PERFORM snowflake_internal.record_grant(ROW(
    node, holder, host, now, now, valid_from, valid_until, NULL, lease, lanes, clock, grant_number,
    snowflake_internal.token_hash(token), false)::@extschema@.node_registry)
  FROM generate_series(node_id, node_id + lanes - 1) node;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_acquire_lease(
  text, integer, int4range, interval, integer, timestamptz, text
) IS 'leases a node id for a window of time; commit before using it';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_heartbeat(
  token uuid, clock timestamptz DEFAULT clock_timestamp()
) RETURNS timestamptz LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  hash bytea := snowflake_internal.token_hash(token);
  new_end timestamptz;
BEGIN
  clock := coalesce(clock, clock_timestamp());
  PERFORM snowflake_internal.check_clock(clock);
  PERFORM snowflake_internal.commit_durably();
  -- It writes even if nothing moves: a commit that wrote nothing would not wait for a standby.
  WITH renewed AS (
    UPDATE @extschema@.node_registry r SET
      valid_until = greatest(r.valid_until,
        snowflake_internal.window_end(clock, least(r.lease, snowflake_internal.max_lease()))),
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
      DETAIL = 'The token was released or revoked, or its node id has since been granted again.',
      HINT = 'Make no id past the last valid_until, and acquire a new lease.';
  END IF;
  RETURN new_end;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_heartbeat(uuid, timestamptz) IS
  'extends a lease and returns its new end; commit before using it';

-- An unknown token is no error, so that a release can be repeated when its reply was lost.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_release_lease(token uuid, unused_from timestamptz DEFAULT NULL)
  RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  hash bytea := snowflake_internal.token_hash(token);
BEGIN
  UPDATE @extschema@.node_registry r SET
    -- A holder that names a tick's end has used that tick. One that names a time inside it may
    -- still have been waiting for it.
    (valid_until, holder_clock) = (
      SELECT coalesce(new_end, r.valid_until),
        least(new_end - snowflake_internal.tick(),
          CASE WHEN new_end = unused_from THEN new_end ELSE r.holder_clock END)
      FROM snowflake_internal.released_until(r.valid_from, r.valid_until, unused_from) new_end),
    released_at = clock_timestamp(),
    token_hash = NULL
  WHERE r.token_hash = hash;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_release_lease(uuid, timestamptz) IS
  'ends a lease, giving back the time from unused_from on';
