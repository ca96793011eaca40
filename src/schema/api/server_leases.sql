
-- What a server adds to the three lease functions. These run in the registry with their caller's
-- rights, so that a role needs nothing but EXECUTE on those three. Their lock_timeout ends a call
-- whose server has given up on it, and comes before deadlock_timeout can make a user the victim.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_micros(at timestamptz) RETURNS bigint LANGUAGE sql STABLE
  RETURN (extract(epoch FROM at) * 1000000)::bigint;
COMMENT ON FUNCTION @extschema@._snowflake_micros IS 'protocol: a time in a form that no setting affects';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_acquire_for_server(
  holder text, INOUT node_id integer, pool int4range, lease interval, lanes integer,
  clock timestamptz, host text, layout @extschema@.snowflake_layout, is_local boolean,
  resuming boolean, accept_clock boolean, patient boolean,
  may_shorten boolean DEFAULT false, at_random boolean DEFAULT false,
  OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
#variable_conflict use_variable
DECLARE
  tick interval := snowflake_internal.tick();
  blocks int4range;
  previous_nodes integer[];
  previous_end timestamptz;
  chosen integer;
  granted record;
BEGIN
  PERFORM snowflake_internal.check_layout(layout);
  blocks := snowflake_internal.pool(node_id, pool, lanes);
  IF NOT accept_clock THEN
    PERFORM snowflake_internal.check_order(holder, host, is_local, clock);
  END IF;
  IF patient THEN
    valid_until := snowflake_internal.worth_waiting_until(holder, host, blocks, lanes, lease,
      clock + tick, resuming);
    IF valid_until IS NOT NULL THEN
      RETURN;
    END IF;
  END IF;

  SELECT array_agg(p.node_id), max(p.valid_until) INTO previous_nodes, previous_end
  FROM snowflake_internal.previous_leases(holder, host, is_local) p;
  -- The latest row may be of a grant whose reply was lost, or the real one may have been replaced.
  -- Not through snowflake_history: a database's owner can forbid views.
  previous_end := greatest(previous_end,
    (SELECT max(r.valid_until) FROM @extschema@.node_registry r
     WHERE r.holder = holder AND r.host = host),
    (SELECT max(p.valid_until) FROM @extschema@.snowflake_past_leases p
     WHERE p.holder = holder AND p.host = host));
  IF node_id IS NULL AND EXISTS (SELECT FROM @extschema@.node_registry) AND (at_random
    OR resuming
      AND snowflake_internal.last_released(holder, host, blocks, lanes, clock + tick) IS NULL)
  THEN
    chosen := snowflake_internal.random_block(blocks, lanes, clock + tick, previous_nodes);
  END IF;
  IF may_shorten THEN
    lease := snowflake_internal.lease_for_room(lease, blocks, lanes, clock + tick);
  END IF;
  -- A claim is a standing order, so a limit that was lowered since must not stop its server.
  IF lease > snowflake_internal.max_lease() THEN
    lease := snowflake_internal.max_lease();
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
  PERFORM snowflake_internal.check_layout(layout);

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
COMMENT ON FUNCTION @extschema@._snowflake_acquire_for_server IS
  'protocol: snowflake_acquire_lease with a server''s checks and choice of node';

-- A grant whose answer is lost, or whose claim is rolled back, is never released. So it starts short,
-- and its first heartbeat brings the full lease. The token is the right to call this.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_put_on_probation(token uuid, claim integer)
  RETURNS timestamptz
  LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  new_end timestamptz;
BEGIN
  WITH shortened AS (
    UPDATE @extschema@.node_registry r SET valid_until = least(r.valid_until,
      snowflake_internal.window_end(r.valid_from, interval '10 s'))
    WHERE r.token_hash = snowflake_internal.token_hash(token) AND r.heartbeat_at = r.claimed_at
    RETURNING r.valid_until
  )
  SELECT min(valid_until) INTO new_end FROM shortened;
  -- While commits hang, each retry would otherwise leave another node and connection behind.
  IF new_end IS NOT NULL AND NOT snowflake_internal.try_lock('c'::"char", claim) THEN
    RAISE lock_not_available USING MESSAGE = 'an earlier grant to this server has not committed yet',
      DETAIL = 'It may be waiting for a synchronous standby.', HINT = 'Check the registry.';
  END IF;
  RETURN new_end;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_put_on_probation IS
  'protocol: shortens a new lease''s first window';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_heartbeat_if_current(token uuid, clock timestamptz)
  RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
BEGIN
  RETURN @extschema@.snowflake_heartbeat(token, clock);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
  -- That name stands for the whole of class 55, which has the lock timeout too.
  IF SQLSTATE <> '55000' THEN
    RAISE;
  END IF;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_heartbeat_if_current IS
  'protocol: snowflake_heartbeat, with NULL for a lost lease';
