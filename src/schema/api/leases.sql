
-- Acquire, heartbeat and release.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_acquire_lease(
  holder text, INOUT node_id integer DEFAULT NULL, pool int4range DEFAULT NULL,
  lease interval DEFAULT NULL, lanes integer DEFAULT NULL, clock timestamptz DEFAULT NULL,
  host text DEFAULT NULL,
  OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  SELECT * INTO node_id, token, valid_from, valid_until
  FROM snowflake_internal.grant_lease(holder, node_id, pool, lease, lanes, clock, host, false);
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
  -- The sooner a new life is noticed, the sooner its waits are over.
  PERFORM snowflake_internal.life();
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
    PERFORM snowflake_internal.refuse_lost_lease();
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
