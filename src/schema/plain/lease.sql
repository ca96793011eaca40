
-- This database's own lease. Nothing here can commit a heartbeat, so it lasts until it is released.
--
-- After any start the server may be a copy, whose original goes on with the node id. So the first draw moves to
-- another. That draw's transaction may roll back, so the move is made in the sequences alone, and
-- node_registry catches up with the first transaction that commits.

-- No token hashes to this, so nobody can renew or release such a lease.
CREATE OR REPLACE FUNCTION snowflake_internal.own_hash(claim @extschema@.snowflake_claim) RETURNS bytea
  LANGUAGE sql IMMUTABLE RETURN int8send(claim.claim_id);
COMMENT ON FUNCTION snowflake_internal.own_hash IS 'what marks a claim''s rows in node_registry';

CREATE OR REPLACE FUNCTION snowflake_internal.host() RETURNS text LANGUAGE sql STABLE
  RETURN coalesce(host(inet_server_addr()), 'localhost') || ':'::text || current_setting('port');
COMMENT ON FUNCTION snowflake_internal.host IS 'the address and port on record for this server';

CREATE OR REPLACE FUNCTION snowflake_internal.can_move(claim @extschema@.snowflake_claim) RETURNS boolean LANGUAGE sql STABLE
  RETURN (SELECT upper(p) - lower(p) > claim.lanes FROM snowflake_internal.pool(claim.node_id, claim.pool, claim.lanes) p);
COMMENT ON FUNCTION snowflake_internal.can_move IS 'whether a claim has another node id to move to';

-- A crash loses the latest draws, and a reset all of them. They may have reached the present tick.
CREATE OR REPLACE FUNCTION snowflake_internal.first_unused_tick() RETURNS bigint LANGUAGE sql
  RETURN 1 + greatest(snowflake_internal.last_tick(), CASE WHEN NOT snowflake_internal.is_current()
    THEN snowflake_internal.tick_at(@extschema@._snowflake_current_fields(), clock_timestamp()) END);
COMMENT ON FUNCTION snowflake_internal.first_unused_tick IS 'the tick after the last that may have been used';

CREATE OR REPLACE FUNCTION snowflake_internal.release_old_leases(claim @extschema@.snowflake_claim, first_unused bigint)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  token uuid := gen_random_uuid();
  held int4range := snowflake_internal.own_nodes();
BEGIN
  UPDATE @extschema@.node_registry r SET token_hash = snowflake_internal.token_hash(token)
  WHERE r.node_id IN (SELECT o.node_id FROM @extschema@.node_registry o
    WHERE o.token_hash = snowflake_internal.own_hash(claim) AND (o.node_id <@ held) IS NOT TRUE FOR UPDATE SKIP LOCKED);
  PERFORM @extschema@.snowflake_release_lease(token,
    snowflake_internal.start_of(@extschema@._snowflake_current_fields(), first_unused));
END
$$;
COMMENT ON FUNCTION snowflake_internal.release_old_leases IS 'ends the leases that the generator no longer holds';

CREATE OR REPLACE FUNCTION snowflake_internal.write_own_lease(claim @extschema@.snowflake_claim, since timestamptz)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  holder text := coalesce(claim.holder, current_database());
  grant_number bigint := snowflake_internal.next_grant_number(holder);
  nodes int4range := snowflake_internal.own_nodes();
  f @extschema@._snowflake_fields := @extschema@._snowflake_current_fields();
  valid_from timestamptz := snowflake_internal.window_start((SELECT coalesce(max(r.valid_until), '-infinity')
    FROM @extschema@.node_registry r WHERE r.node_id <@ nodes), greatest(since, snowflake_internal.start_of(f, 0::bigint)));
BEGIN
  PERFORM snowflake_internal.record_grant(ROW(node, holder, snowflake_internal.host(), since, since, valid_from,
    snowflake_internal.start_of(f, snowflake_internal.tick_from(f, '9999-01-01 00:00Z'::timestamptz)), NULL, '0',
    claim.lanes, since, grant_number, snowflake_internal.own_hash(claim), false, snowflake_internal.life(), NULL
  )::@extschema@.node_registry) FROM generate_series(lower(nodes), upper(nodes) - 1) node;
END
$$;
COMMENT ON FUNCTION snowflake_internal.write_own_lease IS 'puts the node id that the generator holds in node_registry';

-- It runs in a user's transaction, which it must neither hold up nor fail. A later draw tries again.
CREATE OR REPLACE FUNCTION snowflake_internal.record_own_lease() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' AS $$
DECLARE
  stamp bigint := pg_sequence_last_value('@extschema@._snowflake_stamp'::regclass);
  claim @extschema@.snowflake_claim;
  is_committed boolean;
  life bigint;
BEGIN
  IF stamp & 1 = 1 OR NOT snowflake_internal.is_current() THEN
    RETURN;
  END IF;
  SELECT * INTO claim FROM @extschema@.snowflake_claim WHERE snowflake_internal.has_claim();
  SELECT age(r.xmin) > 0 INTO is_committed FROM @extschema@.node_registry r
  WHERE r.node_id = lower(snowflake_internal.own_nodes()) AND r.token_hash = snowflake_internal.own_hash(claim);
  IF is_committed THEN
    PERFORM setval('@extschema@._snowflake_stamp'::regclass, stamp + 1);
  ELSIF NOT FOUND AND claim.only_row AND snowflake_internal.try_lock('o'::"char", 0) THEN
    life := snowflake_internal.life();
    PERFORM snowflake_internal.leave_sign_of_life(life);
    PERFORM snowflake_internal.release_old_leases(claim, snowflake_internal.first_unused_tick());
    PERFORM snowflake_internal.write_own_lease(claim,
      least(clock_timestamp(), greatest(pg_postmaster_start_time(), snowflake_internal.began_at(life))))
    WHERE NOT EXISTS (SELECT FROM @extschema@.node_registry r
      WHERE r.node_id <@ snowflake_internal.own_nodes() AND r.token_hash = snowflake_internal.own_hash(claim));
  END IF;
EXCEPTION WHEN lock_not_available OR serialization_failure OR deadlock_detected THEN
  RETURN;
END
$$;
COMMENT ON FUNCTION snowflake_internal.record_own_lease IS 'brings node_registry up to date after a move';

-- The grant only chooses and checks. It is rolled back once the sequences keep others off its node id.
CREATE OR REPLACE FUNCTION snowflake_internal.take_node(claim @extschema@.snowflake_claim, first_unused bigint)
  RETURNS timestamptz LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  granted record;
BEGIN
  PERFORM snowflake_internal.release_old_leases(claim, first_unused);
  granted := snowflake_internal.grant_lease(coalesce(claim.holder, current_database()::text), claim.node_id, claim.pool,
    NULL::interval, claim.lanes, NULL::timestamptz, snowflake_internal.host(), true);
  PERFORM snowflake_internal.open_generator(granted.node_id, claim.lanes,
    greatest(first_unused, snowflake_internal.tick_at(@extschema@._snowflake_current_fields(), granted.valid_from)));
  RAISE SQLSTATE 'SF001';
EXCEPTION WHEN SQLSTATE 'SF001' THEN
  RETURN granted.valid_from;
END
$$;
COMMENT ON FUNCTION snowflake_internal.take_node IS 'starts drawing on a free node id, and returns from when';

-- Until the last step it looks reset, so that the next draw does again what a cancel cuts short.
CREATE OR REPLACE FUNCTION snowflake_internal.open_generator(node_id integer, lanes integer, first_tick bigint)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  held bigint := snowflake_internal.held(node_id, lanes);
  t @extschema@._snowflake_terms := snowflake_internal.terms_of(@extschema@._snowflake_current_fields(), held);
  drawn bigint;
BEGIN
  PERFORM snowflake_internal.life(), setval('@extschema@._snowflake_shift'::regclass, 0, false);
  drawn := nextval('@extschema@._snowflake_counter'::regclass);
  IF drawn > -1::bigint << 48 THEN
    drawn := setval('@extschema@._snowflake_counter'::regclass, -1::bigint << 48);
  END IF;
  PERFORM setval('@extschema@._snowflake_held'::regclass, held);
  PERFORM setval('@extschema@._snowflake_stamp'::regclass, snowflake_internal.stamp(held));
  -- The tick before the first looks full.
  PERFORM setval('@extschema@._snowflake_shift'::regclass, ((first_tick - 1) << t.count_bits)
    + snowflake_internal.low_bits(t.id_bits) - snowflake_internal.place_of(t, 0::bigint, drawn));
END
$$;
COMMENT ON FUNCTION snowflake_internal.open_generator IS 'starts drawing on a node id';

CREATE OR REPLACE FUNCTION snowflake_internal.take_care() RETURNS @extschema@._snowflake_terms
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  claim @extschema@.snowflake_claim;
  kept integer;
BEGIN
  PERFORM snowflake_internal.check_clock_leap();
  IF NOT snowflake_internal.is_current() THEN
    -- The lock fails in a snapshot from before a change of claim.
    SELECT * INTO claim FROM @extschema@.snowflake_claim WHERE snowflake_internal.has_claim() FOR KEY SHARE;
    IF NOT FOUND THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = format('database "%s" has not claimed a node id', current_database()),
        DETAIL = 'There is no default node id, and a restored or copied database does not inherit a claim.',
        HINT = format('As %s, run SELECT @extschema@.snowflake_claim_node().', snowflake_internal.owner());
    END IF;
    kept := coalesce(
      (SELECT min(r.node_id) FROM @extschema@.node_registry r WHERE r.token_hash = snowflake_internal.own_hash(claim)),
      CASE WHEN NOT snowflake_internal.can_move(claim) THEN lower(snowflake_internal.pool(claim.node_id, claim.pool, claim.lanes)) END);
    IF snowflake_internal.can_move(claim) THEN
      BEGIN
        -- The closure is for other claimants, and comes back with the rollback of the caller's block.
        UPDATE @extschema@.snowflake_registry_settings SET closed_until = NULL WHERE closed_until > clock_timestamp();
        PERFORM snowflake_internal.take_node(claim, snowflake_internal.first_unused_tick());
        RETURN snowflake_internal.held_terms();
      -- A full pool leaves one node id, as a pin does.
      EXCEPTION WHEN configuration_limit_exceeded THEN
        kept := coalesce(lower(snowflake_internal.own_nodes()), kept);
        IF kept IS NULL THEN
          RAISE;
        END IF;
      END;
    END IF;
    PERFORM snowflake_internal.open_generator(kept, claim.lanes, snowflake_internal.first_unused_tick());
  END IF;
  RETURN snowflake_internal.held_terms();
END
$$;
COMMENT ON FUNCTION snowflake_internal.take_care IS
  'under the generator''s lock: checks the clock, and moves after a start or a reset';
