
-- This database's claim. Nothing here can commit a heartbeat, so its lease lasts until it is released.

-- Returns the last tick that may have been used, here or in the original of a copy.
CREATE OR REPLACE FUNCTION snowflake_internal.give_up_claim() RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
  t @extschema@._snowflake_terms := snowflake_internal.claimed_terms();
  token uuid := gen_random_uuid();
  last_tick bigint;
BEGIN
  -- This changes nothing, but waits for each transaction that has drawn and holds off new ones.
  ALTER SEQUENCE @extschema@._snowflake_shift OWNED BY NONE;
  last_tick := snowflake_internal.last_tick();
  PERFORM snowflake_internal.store_terms(NULL::integer, NULL::integer);
  DELETE FROM @extschema@.snowflake_claim WHERE only_row;
  -- No token is stored, so one is made for the release. A copy leaves its original's lease alone.
  UPDATE @extschema@.node_registry r SET token_hash = snowflake_internal.token_hash(token)
  WHERE r.node_id BETWEEN t.node_id AND t.node_id + t.lanes - 1;
  PERFORM @extschema@.snowflake_release_lease(token, snowflake_internal.start_of(t.fields, last_tick + 1));
  RETURN last_tick;
EXCEPTION WHEN lock_not_available THEN
  RAISE lock_not_available USING MESSAGE = 'cannot change the claim while another transaction has ids',
    DETAIL = 'It waited for 2 seconds, during which no other transaction could start to draw.',
    HINT = 'Try again when the open transactions have ended. pg_stat_activity shows them.';
END
$$;
COMMENT ON FUNCTION snowflake_internal.give_up_claim IS 'stops all drawing and releases the lease';

CREATE OR REPLACE FUNCTION snowflake_internal.open_generator(node_id integer, lanes integer, first_tick bigint)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t @extschema@._snowflake_terms;
BEGIN
  -- After RESTART a rollback brings the old shift back, which the old claim needs.
  ALTER SEQUENCE @extschema@._snowflake_shift RESTART;
  PERFORM snowflake_internal.store_terms(node_id, lanes);
  t := snowflake_internal.claimed_terms();
  -- The tick before the first looks full.
  PERFORM setval('@extschema@._snowflake_shift'::regclass, ((first_tick - 1) << t.count_bits)
    + snowflake_internal.low_bits(t.id_bits) - nextval('@extschema@._snowflake_counter'::regclass));
END
$$;
COMMENT ON FUNCTION snowflake_internal.open_generator IS 'starts drawing under a new lease';

CREATE OR REPLACE FUNCTION snowflake_internal.host() RETURNS text LANGUAGE sql STABLE
  RETURN coalesce(host(inet_server_addr()), 'localhost') || ':'::text || current_setting('port');
COMMENT ON FUNCTION snowflake_internal.host IS 'the address and port on record for this server';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_claim_node(
  node_id integer DEFAULT NULL, pool int4range DEFAULT NULL, registry text DEFAULT NULL,
  holder text DEFAULT NULL, lease interval DEFAULT NULL, lanes integer DEFAULT NULL,
  accept_clock boolean DEFAULT false
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  f @extschema@._snowflake_fields;
  t @extschema@._snowflake_terms;
  last_tick bigint;
  granted record;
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
  PERFORM snowflake_internal.restore_rights(snowflake_internal.users_grants());
  f := @extschema@._snowflake_current_fields();
  t := snowflake_internal.claimed_terms();
  lanes := coalesce(lanes, 1);
  PERFORM FROM @extschema@.snowflake_claim c
  WHERE (c.node_id, c.pool, c.holder, c.lanes) IS NOT DISTINCT FROM (node_id, pool, holder, lanes)
  FOR UPDATE;
  IF FOUND AND t.node_id IS NOT NULL AND accept_clock IS NOT TRUE THEN
    PERFORM @extschema@.snowflake_nextval();
    RETURN t.node_id;
  END IF;

  PERFORM snowflake_internal.pool(node_id, pool, lanes);
  last_tick := snowflake_internal.give_up_claim();
  IF accept_clock THEN
    last_tick := least(last_tick, snowflake_internal.tick_at(f, clock_timestamp()));
  END IF;
  PERFORM snowflake_internal.check_clock_reached(
    snowflake_internal.start_of(f, last_tick), clock_timestamp());
  granted := @extschema@.snowflake_acquire_lease(coalesce(holder, current_database()::text),
    node_id, pool, NULL::interval, lanes, NULL::timestamptz, snowflake_internal.host());
  UPDATE @extschema@.node_registry r SET valid_until = snowflake_internal.start_of(f,
    snowflake_internal.tick_from(f, '9999-01-01 00:00Z'::timestamptz))
  WHERE r.token_hash = snowflake_internal.token_hash(granted.token);
  PERFORM snowflake_internal.open_generator(granted.node_id, lanes,
    greatest(snowflake_internal.tick_at(f, granted.valid_from), last_tick + 1));
  INSERT INTO @extschema@.snowflake_claim (database_oid, claim_id, node_id, pool, holder, lease, lanes)
  VALUES ((snowflake_internal.this_database() >> 32 & 4294967295)::oid, 0, node_id, pool, holder, '0', lanes);

  IF node_id IS NULL AND pool IS NULL THEN
    RAISE NOTICE USING MESSAGE = 'this node id is unique only within this database''s own registry',
      HINT = 'Databases whose ids must not collide need a shared registry or disjoint pools.';
  END IF;
  RETURN granted.node_id;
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

CREATE OR REPLACE FUNCTION snowflake_internal.state() RETURNS text
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  last_tick bigint := snowflake_internal.last_tick();
  f @extschema@._snowflake_fields := @extschema@._snowflake_current_fields();
  clock timestamptz := clock_timestamp();
BEGIN
  RETURN CASE WHEN pg_is_in_recovery() THEN 'standby'
    WHEN (snowflake_internal.claimed_terms()).node_id IS NULL THEN 'unclaimed'
    WHEN snowflake_internal.start_of(f, last_tick) - clock > snowflake_internal.setting('clock_tolerance')
      OR snowflake_internal.tick_at(f, clock) >> f.time_bits <> 0 THEN 'refusing'
    ELSE 'active' END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.state IS 'whether ids can be made now';

CREATE OR REPLACE VIEW @extschema@.snowflake_status AS
  SELECT snowflake_internal.state() AS state, t.node_id, r.holder, NULL::text AS registry,
    r.valid_until, NULL::timestamptz AS last_heartbeat, NULL::text AS last_error,
    layout, (@extschema@.snowflake_layout_limits(layout)).expires_at AS layout_expires_at,
    NULL::bigint AS tick_waits, NULL::bigint AS clock_rollbacks, NULL::bigint AS failed_heartbeats,
    CASE WHEN c.only_row THEN snowflake_internal.pool(c.node_id, c.pool, c.lanes) END AS pool,
    c.lanes, NULL::interval AS lease, NULL::bigint AS last_id, NULL::integer AS keeper_pid
  FROM snowflake_internal.claimed_terms() t
  CROSS JOIN @extschema@.snowflake_current_layout() layout
  LEFT JOIN @extschema@.node_registry r ON r.node_id = t.node_id
  LEFT JOIN @extschema@.snowflake_claim c ON t.node_id IS NOT NULL;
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
