
-- The generator: two sequences, which no rollback undoes.
--
-- A position is a draw of the counter plus the shift. Its high bits are a tick and its low bits a
-- count. It becomes an id if the tick is the clock's and the count fits the layout. The count has
-- spare bits, so that draws which are refused do not carry into the tick.
--
-- 1. The counter is never set: no lock could keep nextval() from running meanwhile.
-- 2. Under one claim the shift only rises, about once a tick and under a lock.
-- 3. A draw counts only if the shift was the same before and after it. So it used the shift that
--    was in force when it was drawn. Draws rise and the shift never falls, so positions rise.
-- 4. The clock is read after the draw. A clock that is then behind the position really went back.
-- 5. Reading the shift locks its sequence until the transaction ends, and a change of claim waits
--    for that lock. So nobody draws under a claim that has been given up.

-- A double is exact enough: a clock that is misread by a microsecond cannot repeat a position.
CREATE OR REPLACE FUNCTION snowflake_internal.clock_tick(f @extschema@._snowflake_fields, clock timestamptz)
  RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
  RETURN date_part('epoch', clock) * (1000::float8 / f.tick_ms::float8)
    - ((f.epoch_ms::float8 - 0.0005::float8) / f.tick_ms::float8 + 0.5::float8);
COMMENT ON FUNCTION snowflake_internal.clock_tick IS 'snowflake_internal.tick_at, but fast';

CREATE OR REPLACE FUNCTION snowflake_internal.id_at(t @extschema@._snowflake_terms, place bigint, tick bigint)
  RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN CASE
    WHEN place >> t.id_bits = tick << t.count_bits - t.id_bits
    THEN (t.node_id::bigint << (t.fields).node_shift) | CASE
      -- The planner keeps one of these two.
      WHEN t.count_bits = (t.fields).time_shift AND (t.fields).sequence_shift = 0 THEN place
      ELSE (place >> t.count_bits << (t.fields).time_shift)
        | ((place & snowflake_internal.low_bits(t.id_bits)) << (t.fields).sequence_shift) END
  END;
COMMENT ON FUNCTION snowflake_internal.id_at IS 'a position as an id, or NULL if it is refused';

-- PL/pgSQL only names the four readings here. A SET clause would cost more than all the rest, so
-- each name has its schema.
CREATE OR REPLACE FUNCTION snowflake_internal.accept(
  shift bigint, drawn bigint, clock timestamptz, shift_after bigint
) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN CASE WHEN shift OPERATOR(pg_catalog.=) shift_after THEN snowflake_internal.id_at(
    snowflake_internal.claimed_terms(), shift OPERATOR(pg_catalog.+) drawn,
    snowflake_internal.clock_tick(@extschema@._snowflake_current_fields(), clock)) END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.accept IS 'a draw as an id, or NULL if it is refused';

CREATE OR REPLACE FUNCTION snowflake_internal.last_tick() RETURNS bigint LANGUAGE sql
  RETURN pg_sequence_last_value('@extschema@._snowflake_shift'::regclass)
    + pg_sequence_last_value('@extschema@._snowflake_counter'::regclass)
    >> snowflake_internal.count_bits();
COMMENT ON FUNCTION snowflake_internal.last_tick IS 'the tick of the latest position';

CREATE OR REPLACE FUNCTION snowflake_internal.check_clock_reached(reached timestamptz, clock timestamptz)
  RETURNS void LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF reached > clock AND reached - clock > snowflake_internal.setting('clock_tolerance') THEN
    RAISE system_error USING
      MESSAGE = format('clock moved backwards by %s ms', ceil(extract(epoch FROM reached - clock) * 1000)),
      DETAIL = format('It shows %s, and ids were made at %s.', clock, reached),
      HINT = 'Ids resume when the clock has caught up. If it was ahead and is right now, call '
        'snowflake_claim_node() with its usual arguments and accept_clock => true.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_clock_reached IS 'refuses a clock that went back';

CREATE OR REPLACE FUNCTION snowflake_internal.await_tick(place bigint, waited interval)
  RETURNS interval LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t @extschema@._snowflake_terms := snowflake_internal.claimed_terms();
  tick bigint := place >> t.count_bits;
  is_full boolean := place >> t.id_bits <> tick << t.count_bits - t.id_bits;
  clock timestamptz := clock_timestamp();
  wait interval;
BEGIN
  IF t.node_id IS NULL THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('database "%s" has not claimed a node id', current_database()),
      DETAIL = 'There is no default node id, and a restored or copied database does not inherit a claim.',
      HINT = format('As %s, run SELECT @extschema@.snowflake_claim_node().', snowflake_internal.owner());
  ELSIF snowflake_internal.clock_tick(t.fields, clock) <> tick THEN
    PERFORM snowflake_internal.check_within_time(clock);
    PERFORM snowflake_internal.check_clock_reached(snowflake_internal.start_of(t.fields, tick), clock);
  END IF;
  wait := snowflake_internal.start_of(t.fields, tick + is_full::integer) - clock;
  IF waited > '0' AND waited >= snowflake_internal.setting('wait_timeout') THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'could not generate an id within wait_timeout',
      DETAIL = format('The next usable tick is %s ms away.', ceil(extract(epoch FROM wait) * 1000)),
      HINT = 'Check that the clock is running. Under heavy load, claim more lanes.';
  END IF;
  -- In short naps, because the clock may be corrected meanwhile.
  wait := least(greatest(wait, '1 us'), '50 ms');
  PERFORM pg_sleep(date_part('epoch', wait));
  RETURN waited + wait;
END
$$;
COMMENT ON FUNCTION snowflake_internal.await_tick IS
  'naps after a refused draw and returns the time waited so far, or says why no id will come';

-- Light traffic would otherwise get count 0 every time, and `id % 16` would be constant. So a tick
-- starts at a hash below 64, and skips at most a quarter.
CREATE OR REPLACE FUNCTION snowflake_internal.rise(t @extschema@._snowflake_terms, place bigint, tick bigint)
  RETURNS bigint LANGUAGE sql IMMUTABLE
  RETURN CASE WHEN place >> t.count_bits < tick AND tick >> (t.fields).time_bits = 0
    THEN (tick << t.count_bits) - place
      + (hashint8(tick)::bigint & (snowflake_internal.low_bits(t.id_bits) >> 2 & 63::bigint)) - 1 END;
COMMENT ON FUNCTION snowflake_internal.rise IS
  'what to add to the shift so that the next draw opens a tick; NULL if it is open';

CREATE OR REPLACE FUNCTION snowflake_internal.draw_slowly() RETURNS bigint
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  shift bigint;
  place bigint;
  tick bigint;
  rise bigint;
  id bigint;
  waited interval;
BEGIN
  LOOP
    -- The block is always rolled back. That frees the lock at once, and a cancel cannot leak it.
    BEGIN
      LOCK TABLE @extschema@._snowflake_shift_lock IN SHARE UPDATE EXCLUSIVE MODE;
      shift := pg_sequence_last_value('@extschema@._snowflake_shift'::regclass);
      place := shift + nextval('@extschema@._snowflake_counter'::regclass);
      tick := snowflake_internal.clock_tick(@extschema@._snowflake_current_fields(), clock_timestamp());
      rise := snowflake_internal.rise(snowflake_internal.claimed_terms(), place, tick);
      IF rise > 0 THEN
        place := setval('@extschema@._snowflake_shift'::regclass, shift + rise)
          + nextval('@extschema@._snowflake_counter'::regclass);
      END IF;
      RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
      id := snowflake_internal.id_at(snowflake_internal.claimed_terms(), place, tick);
    END;
    EXIT WHEN id IS NOT NULL;
    waited := snowflake_internal.await_tick(place, coalesce(waited, '0'));
  END LOOP;
  RETURN id;
END
$$;
COMMENT ON FUNCTION snowflake_internal.draw_slowly IS 'opens the present tick and draws, or waits for the next';

-- The planner inlines this, and arguments are evaluated from left to right.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval() RETURNS bigint LANGUAGE sql
  RETURN coalesce(
    snowflake_internal.accept(
      pg_sequence_last_value('@extschema@._snowflake_shift'::regclass),
      nextval('@extschema@._snowflake_counter'::regclass),
      clock_timestamp(),
      pg_sequence_last_value('@extschema@._snowflake_shift'::regclass)),
    snowflake_internal.draw_slowly());
COMMENT ON FUNCTION @extschema@.snowflake_nextval() IS 'a new id';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_id() RETURNS bigint LANGUAGE sql
  RETURN @extschema@.snowflake_nextval();
COMMENT ON FUNCTION @extschema@.snowflake_id() IS
  'a new id, for clients that take any default containing "nextval" for a sequence';

CREATE OR REPLACE FUNCTION snowflake_internal.check_count(count integer) RETURNS integer
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF count < 0 THEN
    RAISE invalid_parameter_value USING MESSAGE = format('count %s is negative', count),
      HINT = 'Ask for 0 or more ids.';
  END IF;
  RETURN count;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_count IS 'a count, unless it is negative';

-- In PL/pgSQL it would make every id before it returned the first.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextvals(count integer) RETURNS SETOF bigint LANGUAGE sql STRICT AS $$
  SELECT @extschema@.snowflake_nextval()
  FROM (SELECT pg_catalog.generate_series(1, snowflake_internal.check_count(count))) numbers
$$;
COMMENT ON FUNCTION @extschema@.snowflake_nextvals(integer) IS 'that many new ids, rising';
