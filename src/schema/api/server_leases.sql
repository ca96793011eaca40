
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
  may_shorten boolean DEFAULT false,
  OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
#variable_conflict use_variable
DECLARE
  tick interval := snowflake_internal.tick();
  asked interval := lease;
  blocks int4range;
  previous_end timestamptz;
  granted record;
BEGIN
  PERFORM snowflake_internal.check_layout(layout);
  blocks := snowflake_internal.pool(node_id, pool, lanes);
  IF NOT accept_clock THEN
    PERFORM snowflake_internal.check_order(holder, host, is_local, clock);
  END IF;
  IF may_shorten THEN
    lease := snowflake_internal.lease_for_room(lease, blocks, lanes, clock + tick);
  END IF;
  -- A claim is a standing order, so a limit that was lowered since must not stop its server.
  IF lease > snowflake_internal.max_lease() THEN
    lease := snowflake_internal.max_lease();
  END IF;
  IF patient THEN
    valid_until := snowflake_internal.worth_waiting_until(holder, host, blocks, lanes, asked, clock + tick, resuming);
    IF valid_until IS NOT NULL THEN
      valid_until := greatest(valid_until, CASE WHEN NOT is_local THEN snowflake_internal.safe_from(blocks, lease) END);
      RETURN;
    END IF;
  END IF;

  SELECT max(p.valid_until) INTO previous_end FROM snowflake_internal.previous_leases(holder, host, is_local) p;
  -- The latest row may be of a grant whose reply was lost, or the real one may have been replaced.
  -- Not through snowflake_history: a database's owner can forbid views.
  previous_end := greatest(previous_end,
    (SELECT max(r.valid_until) FROM @extschema@.node_registry r
     WHERE r.holder = holder AND r.host = host),
    (SELECT max(p.valid_until) FROM @extschema@.snowflake_past_leases p
     WHERE p.holder = holder AND p.host = host));
  BEGIN
    IF is_local THEN
      granted := snowflake_internal.grant_lease(holder, node_id, pool, lease, lanes, clock, host, true);
    ELSE
      granted := @extschema@.snowflake_acquire_lease(holder, node_id, pool, lease, lanes, clock, host);
    END IF;
  EXCEPTION WHEN object_in_use OR configuration_limit_exceeded THEN
    valid_until := snowflake_internal.safe_from(blocks, lease);
    IF patient AND NOT is_local AND clock < valid_until THEN
      RETURN;
    END IF;
    RAISE;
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
  'protocol: snowflake_acquire_lease with a server''s checks';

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

-- Lets only one copy of a holder's memory go on: see src/core/beats.hpp. The token is the right to call this.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_beat(token uuid, answered bigint, sent bigint, is_repeat boolean)
  RETURNS boolean
  LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' @writes@ AS $$
DECLARE
  hash bytea := snowflake_internal.token_hash(token);
BEGIN
  -- A lower beat is one that this registry has fallen back to.
  UPDATE @extschema@.node_registry r SET beat = sent
  WHERE r.token_hash = hash AND (coalesce(r.beat, 0) <= answered OR is_repeat AND r.beat = sent);
  RETURN FOUND;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_beat IS 'protocol: whether no other copy of the caller has used its token';
