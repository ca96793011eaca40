
-- This database's claim.

-- Returns the first tick that has not been used, here or in the original of a copy.
CREATE OR REPLACE FUNCTION snowflake_internal.give_up_claim() RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
  claim @extschema@.snowflake_claim;
  first_unused bigint;
BEGIN
  -- These change nothing, but wait for each transaction that has drawn or granted, and hold off new ones.
  ALTER SEQUENCE @extschema@._snowflake_shift OWNED BY NONE;
  ALTER SEQUENCE @extschema@._snowflake_held OWNED BY NONE;
  SELECT * INTO claim FROM @extschema@.snowflake_claim WHERE snowflake_internal.has_claim();
  first_unused := CASE WHEN FOUND THEN snowflake_internal.first_unused_tick()
    ELSE snowflake_internal.last_tick() + 1 END;
  PERFORM snowflake_internal.record_own_lease();
  DELETE FROM @extschema@.snowflake_claim WHERE only_row;
  PERFORM snowflake_internal.release_old_leases(claim, first_unused);
  ALTER SEQUENCE @extschema@._snowflake_stamp RESTART;
  ALTER FUNCTION snowflake_internal.planned_terms() STABLE;
  RETURN first_unused;
EXCEPTION WHEN lock_not_available THEN
  RAISE lock_not_available USING MESSAGE = 'cannot change the claim while another transaction has ids',
    DETAIL = 'It waited for 2 seconds, during which no other transaction could start to draw.',
    HINT = 'Try again when the open transactions have ended. pg_stat_activity shows them.';
END
$$;
COMMENT ON FUNCTION snowflake_internal.give_up_claim IS 'stops all drawing and releases the lease';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_claim_node(
  node_id integer DEFAULT NULL, pool int4range DEFAULT NULL, registry text DEFAULT NULL,
  holder text DEFAULT NULL, lease interval DEFAULT NULL, lanes integer DEFAULT NULL,
  accept_clock boolean DEFAULT false
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  f @extschema@._snowflake_fields;
  claim @extschema@.snowflake_claim;
  first_unused bigint;
  since timestamptz;
BEGIN
  PERFORM snowflake_internal.check_owner('snowflake_claim_node');
  IF registry IS NOT NULL THEN
    PERFORM snowflake_internal.refuse_feature('shared registry for its own claim',
      'Give each database a pool of its own, or make this one the registry of the others.');
  ELSIF lease IS NOT NULL THEN
    PERFORM snowflake_internal.refuse_feature('length for its own lease',
      'Leave it out. The node id is held until snowflake_release_node().');
  END IF;
  PERFORM snowflake_internal.lock_claim();
  -- A claim must follow a restore, which may have lost rights or added some.
  IF NOT snowflake_internal.has_claim() THEN
    PERFORM snowflake_internal.restore_rights(snowflake_internal.users_grants());
  END IF;
  f := @extschema@._snowflake_current_fields();
  lanes := coalesce(lanes, 1);
  PERFORM FROM @extschema@.snowflake_claim c
  WHERE (c.node_id, c.pool, c.holder, c.lanes) IS NOT DISTINCT FROM (node_id, pool, holder, lanes)
  FOR NO KEY UPDATE;
  IF FOUND AND snowflake_internal.has_claim() AND accept_clock IS NOT TRUE THEN
    PERFORM @extschema@.snowflake_nextval();
    RETURN (snowflake_internal.held_terms()).node_id;
  END IF;

  PERFORM snowflake_internal.pool(node_id, pool, lanes);
  first_unused := snowflake_internal.give_up_claim();
  IF accept_clock THEN
    first_unused := least(first_unused, snowflake_internal.tick_at(f, clock_timestamp()) + 1);
    PERFORM snowflake_internal.accept_clock();
  END IF;
  PERFORM snowflake_internal.check_clock_reached(snowflake_internal.start_of(f, first_unused - 1), clock_timestamp());
  PERFORM snowflake_internal.check_clock_leap();
  -- After RESTART a rollback brings the old values back, which the old claim needs.
  ALTER SEQUENCE @extschema@._snowflake_shift RESTART;
  ALTER SEQUENCE @extschema@._snowflake_counter RESTART;
  ALTER SEQUENCE @extschema@._snowflake_held RESTART;
  INSERT INTO @extschema@.snowflake_claim (database_oid, claim_id, node_id, pool, holder, lease, lanes)
  VALUES (snowflake_internal.this_database(),
    '@extschema@.snowflake_claim'::regclass::oid::bigint << 31 | snowflake_internal.random_integer(), node_id, pool, holder, '0', lanes)
  RETURNING * INTO claim;
  since := snowflake_internal.take_node(claim, first_unused);
  PERFORM snowflake_internal.commit_durably(), snowflake_internal.leave_sign_of_life(snowflake_internal.life());
  PERFORM snowflake_internal.write_own_lease(claim, least(since, clock_timestamp()));
  PERFORM setval('@extschema@._snowflake_stamp'::regclass, pg_sequence_last_value('@extschema@._snowflake_stamp'::regclass) + 1);
  -- This transaction may have planned since it gave up the old claim.
  ALTER FUNCTION snowflake_internal.planned_terms() STABLE;

  IF node_id IS NULL AND pool IS NULL THEN
    RAISE NOTICE USING MESSAGE = 'this node id is unique only within this database''s own registry',
      HINT = 'Databases whose ids must not collide need a shared registry or disjoint pools.';
  END IF;
  RETURN (snowflake_internal.held_terms()).node_id;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_claim_node(
  integer, int4range, text, text, interval, integer, boolean
) IS 'leases a node id for this database, until it is released';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_release_node() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM snowflake_internal.check_owner('snowflake_release_node');
  PERFORM snowflake_internal.lock_claim();
  PERFORM snowflake_internal.give_up_claim();
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_release_node() IS 'gives the lease back and forgets the claim';

-- With a registry of its own, a database cannot know who uses the node ids outside its pool.
CREATE OR REPLACE FUNCTION snowflake_internal.lease_past(since timestamptz, until timestamptz, pool int4range)
  RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT @extschema@._snowflake_grant_past(since, until, coalesce($3, s.pool),
    'backfill by ' || snowflake_internal.excerpt(coalesce(s.holder, current_database())),
    snowflake_internal.host(), s.layout) FROM @extschema@.snowflake_status s);
END
$$;
COMMENT ON FUNCTION snowflake_internal.lease_past IS 'asks the registry for a window in the past';

-- Between a start and the first draw, a database that moves has no node id yet.
CREATE OR REPLACE FUNCTION snowflake_internal.read_status(OUT state text, OUT node_id integer, OUT pool int4range)
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  f @extschema@._snowflake_fields := @extschema@._snowflake_current_fields();
  last_tick bigint := snowflake_internal.last_tick();
  clock timestamptz := clock_timestamp();
  claim @extschema@.snowflake_claim;
BEGIN
  SELECT * INTO claim FROM @extschema@.snowflake_claim WHERE snowflake_internal.has_claim();
  state := CASE WHEN pg_is_in_recovery() THEN 'standby' WHEN NOT FOUND THEN 'unclaimed'
    WHEN snowflake_internal.start_of(f, last_tick) - clock > snowflake_internal.setting('clock_tolerance')
      OR snowflake_internal.tick_at(f, clock) >> f.time_bits <> 0 OR snowflake_internal.clock_leap() IS NOT NULL
    THEN 'refusing' ELSE 'active' END;
  IF FOUND THEN
    pool := snowflake_internal.pool(claim.node_id, claim.pool, claim.lanes);
    node_id := CASE WHEN NOT snowflake_internal.can_move(claim) THEN lower(pool)
      WHEN pg_is_in_recovery() OR snowflake_internal.is_current() THEN (snowflake_internal.held_terms()).node_id END;
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.read_status IS 'whether ids can be made now, and on which node id';

CREATE OR REPLACE VIEW @extschema@.snowflake_status AS
  SELECT s.state, s.node_id, CASE WHEN c.only_row THEN coalesce(c.holder, current_database()::text COLLATE "default") END AS holder,
    NULL::text AS registry, r.valid_until, NULL::timestamptz AS last_heartbeat, NULL::text AS last_error,
    layout, (@extschema@.snowflake_layout_limits(layout)).expires_at AS layout_expires_at,
    NULL::bigint AS tick_waits, NULL::bigint AS clock_rollbacks, NULL::bigint AS failed_heartbeats,
    s.pool, c.lanes, NULL::interval AS lease, NULL::bigint AS last_id, NULL::integer AS keeper_pid
  FROM snowflake_internal.read_status() s
  CROSS JOIN @extschema@.snowflake_current_layout() layout
  LEFT JOIN @extschema@.node_registry r ON r.node_id = s.node_id AND r.valid_until > now()
  LEFT JOIN @extschema@.snowflake_claim c ON s.pool IS NOT NULL;
COMMENT ON VIEW @extschema@.snowflake_status IS 'this database''s lease and the health of its generator';

CREATE OR REPLACE VIEW @extschema@.snowflake_segments AS
  SELECT d.name, d.start, d.step, d.stride, d.remainder, m.next_value AS mark, d.step AS current_step,
    NULL::bigint AS cached_first, NULL::bigint AS cached_last,
    NULL::bigint AS next_first, NULL::bigint AS next_last,
    CASE WHEN d.is_listed THEN 'listed' WHEN d.is_shared THEN 'shared' ELSE 'local' END AS registry,
    d.owner, d.users
  FROM @extschema@.snowflake_segment_definitions d
  LEFT JOIN @extschema@.snowflake_segment_marks m USING (name);
COMMENT ON VIEW @extschema@.snowflake_segments IS 'each segment''s stored mark';
