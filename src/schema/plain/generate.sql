
-- The generator: two sequences, which no rollback undoes.
--
-- A position is the shift minus a draw of the counter, which runs down. Its high bits are a tick and its low
-- bits a count. It becomes an id if the tick is the clock's and the count fits the layout. The count has
-- spare bits, so that draws which are refused do not carry into the tick.
--
-- 1. The counter is never set while it is in use: no lock could keep nextval() from running meanwhile.
-- 2. On one node id the shift only rises, about once a tick and under a lock.
-- 3. A draw counts only if the shift was the same before and after it. So it used the shift that
--    was in force when it was drawn. Draws and the shift only raise the position.
-- 4. The clock is read after the draw. A clock that is then behind the position really went back.
-- 5. Reading the shift locks its sequence until the transaction ends, and a change of claim waits
--    for that lock. So nobody draws under a claim that has been given up.
-- 6. The shift is stored less a multiple of the node id. So a connection that has planned with another node id
--    gets a position far from the clock.
--
-- A new connection pays for each expression that PL/pgSQL parses, so the arithmetic is in SQL bodies.

-- A double is exact enough: a clock that is misread by a microsecond cannot repeat a position.
CREATE OR REPLACE FUNCTION snowflake_internal.clock_tick(f @extschema@._snowflake_fields, clock timestamptz)
  RETURNS bigint LANGUAGE sql STABLE PARALLEL SAFE
  RETURN date_part('epoch', clock) * (1000::float8 / f.tick_ms::float8)
    - ((f.epoch_ms::float8 - 0.0005::float8) / f.tick_ms::float8 + 0.5::float8);
COMMENT ON FUNCTION snowflake_internal.clock_tick IS 'snowflake_internal.tick_at, but fast';

CREATE OR REPLACE FUNCTION snowflake_internal.place_of(t @extschema@._snowflake_terms, shift bigint, drawn bigint)
  RETURNS bigint LANGUAGE sql IMMUTABLE
  RETURN shift - drawn + (t.node_id::bigint << 60 - (t.fields).node_bits);
COMMENT ON FUNCTION snowflake_internal.place_of IS 'the position of a draw';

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

CREATE OR REPLACE FUNCTION snowflake_internal.is_full(t @extschema@._snowflake_terms, place bigint) RETURNS boolean
  LANGUAGE sql IMMUTABLE RETURN place >> t.id_bits <> place >> t.count_bits << t.count_bits - t.id_bits;
COMMENT ON FUNCTION snowflake_internal.is_full IS 'whether a position''s count is past the last that fits';

CREATE OR REPLACE FUNCTION snowflake_internal.was_reset(shift bigint, drawn bigint) RETURNS boolean
  LANGUAGE sql IMMUTABLE RETURN (abs(shift) >= 65536::bigint AND drawn <= -1::bigint << 48) IS NOT TRUE;
COMMENT ON FUNCTION snowflake_internal.was_reset IS 'whether someone else has set the shift or the counter';

CREATE OR REPLACE FUNCTION snowflake_internal.last_tick() RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  shift bigint := pg_sequence_last_value('@extschema@._snowflake_shift'::regclass);
  drawn bigint := pg_sequence_last_value('@extschema@._snowflake_counter'::regclass);
  t @extschema@._snowflake_terms := snowflake_internal.held_terms();
BEGIN
  RETURN CASE WHEN NOT snowflake_internal.was_reset(shift, drawn)
    THEN snowflake_internal.place_of(t, shift, drawn) >> t.count_bits END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.last_tick IS 'the tick of the latest position, unless it is lost';

-- Without a position, the caller has found the lock taken.
CREATE OR REPLACE FUNCTION snowflake_internal.await_tick(place bigint, waited interval)
  RETURNS interval LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  t @extschema@._snowflake_terms;
  tick bigint;
  clock timestamptz;
  wait interval;
BEGIN
  IF place IS NOT NULL THEN
    t := snowflake_internal.planned_terms();
    tick := place >> t.count_bits;
    clock := clock_timestamp();
    wait := snowflake_internal.start_of(t.fields, tick + snowflake_internal.is_full(t, place)::integer) - clock;
    IF snowflake_internal.clock_tick(t.fields, clock) <> tick THEN
      PERFORM snowflake_internal.check_within_time(clock);
      PERFORM snowflake_internal.check_clock_reached(snowflake_internal.start_of(t.fields, tick), clock);
    END IF;
  END IF;
  IF waited IS NOT NULL AND waited >= snowflake_internal.setting('wait_timeout') THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'could not generate an id within wait_timeout',
      DETAIL = CASE WHEN place IS NULL THEN 'Another connection is opening a tick, and has stopped.'
        ELSE format('The next usable tick is %s ms away.', ceil(extract(epoch FROM wait) * 1000)) END,
      HINT = 'Check that the clock is running. Under heavy load, claim more lanes.';
  END IF;
  -- In short naps, because the clock may be corrected meanwhile. pg_sleep counts in whole milliseconds.
  wait := least(greatest(wait, '1 us'), '50 ms');
  PERFORM pg_sleep(date_part('epoch', wait));
  RETURN coalesce(waited, '0') + greatest(wait, '1 ms');
END
$$;
COMMENT ON FUNCTION snowflake_internal.await_tick IS
  'naps after a refused draw and returns the time waited so far, or says why no id will come';

-- Light traffic would otherwise get count 0 every time. Then `id % 16` would be constant, and two strangers on
-- one node id would repeat each other. So a tick skips up to a quarter, unless the one before was full.
CREATE OR REPLACE FUNCTION snowflake_internal.rise(t @extschema@._snowflake_terms, place bigint, tick bigint)
  RETURNS bigint LANGUAGE sql
  RETURN CASE WHEN place >> t.count_bits < tick AND tick >> (t.fields).time_bits = 0::bigint
    THEN (tick << t.count_bits) - place - 1::bigint + CASE
      WHEN place >> t.count_bits = tick - 1::bigint AND snowflake_internal.is_full(t, place) THEN 0::bigint
      ELSE hashint8extended(tick, pg_sequence_last_value('@extschema@._snowflake_stamp'::regclass))
        & snowflake_internal.low_bits(t.id_bits) >> 2 END END;
COMMENT ON FUNCTION snowflake_internal.rise IS
  'what to add to the shift so that the next draw opens a tick; NULL if it is open';

-- Care is due once in 2^26 ms, which is most of a day, and every 32 ms while node_registry lacks the lease.
CREATE OR REPLACE FUNCTION snowflake_internal.is_routine(
  t @extschema@._snowflake_terms, callers_node integer, shift bigint, drawn bigint, place bigint, tick bigint, took_care boolean
) RETURNS boolean LANGUAGE sql
  RETURN NOT snowflake_internal.was_reset(shift, drawn) AND callers_node = t.node_id
    AND pg_sequence_last_value('@extschema@._snowflake_held'::regclass) = snowflake_internal.held(t.node_id, t.lanes)
    AND (took_care OR ((place >> t.count_bits) * (t.fields).tick_ms # tick * (t.fields).tick_ms)
      >> 5 + 21 * (pg_sequence_last_value('@extschema@._snowflake_stamp'::regclass) & 1::bigint)::integer = 0::bigint);
COMMENT ON FUNCTION snowflake_internal.is_routine IS 'whether a tick can be opened without take_care';

CREATE OR REPLACE FUNCTION snowflake_internal.try_draw(
  t @extschema@._snowflake_terms, shift bigint, drawn bigint, clock timestamptz, shift_after bigint
) RETURNS bigint LANGUAGE sql STABLE
  RETURN CASE WHEN shift = shift_after THEN snowflake_internal.id_at(
    t, snowflake_internal.place_of(t, shift, drawn), snowflake_internal.clock_tick(t.fields, clock)) END;
COMMENT ON FUNCTION snowflake_internal.try_draw IS 'a draw as an id, or NULL if it is refused';

-- It waits for the holder of the lock, who needs far less time than the shortest nap.
CREATE OR REPLACE FUNCTION snowflake_internal.draw_once_open() RETURNS bigint
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  shift bigint;
  drawn bigint;
  clock timestamptz;
  shift_after bigint;
  id bigint;
BEGIN
  FOR attempt IN 1..12 LOOP
    shift := pg_sequence_last_value('@extschema@._snowflake_shift'::regclass);
    drawn := nextval('@extschema@._snowflake_counter'::regclass);
    clock := clock_timestamp();
    shift_after := pg_sequence_last_value('@extschema@._snowflake_shift'::regclass);
    id := snowflake_internal.try_draw(snowflake_internal.planned_terms(), shift, drawn, clock, shift_after);
    EXIT WHEN id IS NOT NULL;
  END LOOP;
  RETURN id;
END
$$;
COMMENT ON FUNCTION snowflake_internal.draw_once_open IS 'an id from a tick that another connection is opening, or NULL';

-- PL/pgSQL sets each expression up again in every transaction, so each has the terms folded in.
CREATE OR REPLACE FUNCTION snowflake_internal.draw_slowly(callers_node integer) RETURNS bigint
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  shift bigint;
  drawn bigint;
  place bigint;
  tick bigint;
  rise bigint;
  id bigint;
  held_node integer;
  took_care boolean;
  waited interval;
BEGIN
  LOOP
    -- The block is always rolled back. That frees the lock at once, and a cancel cannot leak it.
    BEGIN
      -- Connections that queued for it would be served more slowly than ticks come.
      LOCK TABLE @extschema@._snowflake_shift_lock IN SHARE UPDATE EXCLUSIVE MODE NOWAIT;
      shift := pg_sequence_last_value('@extschema@._snowflake_shift'::regclass);
      drawn := nextval('@extschema@._snowflake_counter'::regclass);
      tick := snowflake_internal.clock_tick(@extschema@._snowflake_current_fields(), clock_timestamp());
      place := snowflake_internal.place_of(snowflake_internal.planned_terms(), shift, drawn);
      IF snowflake_internal.is_routine(snowflake_internal.planned_terms(), callers_node, shift, drawn, place, tick, took_care) THEN
        rise := snowflake_internal.rise(snowflake_internal.planned_terms(), place, tick);
        IF rise > 0 THEN
          -- The counter has run on since it was drawn.
          place := place + (setval('@extschema@._snowflake_shift'::regclass, shift + rise) - shift)
            + (drawn - nextval('@extschema@._snowflake_counter'::regclass));
        END IF;
        RAISE SQLSTATE 'SF004';
      END IF;
      held_node := (snowflake_internal.take_care()).node_id;
      RAISE SQLSTATE 'SF003';
    EXCEPTION WHEN SQLSTATE 'SF004' THEN
      id := snowflake_internal.id_at(snowflake_internal.planned_terms(), place, tick);
    WHEN SQLSTATE 'SF003' THEN
      PERFORM snowflake_internal.record_own_lease();
      IF (callers_node = held_node AND (snowflake_internal.planned_terms()).node_id = held_node AND place IS NOT NULL) IS NOT TRUE THEN
        DISCARD PLANS;
      END IF;
      callers_node := held_node;
      place := NULL;
      IF took_care IS NULL THEN
        took_care := true;
        CONTINUE;
      END IF;
    WHEN lock_not_available THEN
      id := snowflake_internal.draw_once_open();
      place := NULL;
    END;
    EXIT WHEN id IS NOT NULL;
    waited := snowflake_internal.await_tick(place, waited);
    took_care := NULL;
  END LOOP;
  RETURN id;
END
$$;
COMMENT ON FUNCTION snowflake_internal.draw_slowly IS 'opens the present tick and draws, or waits for the next';

CREATE OR REPLACE FUNCTION snowflake_internal.draw(
  t @extschema@._snowflake_terms, shift bigint, drawn bigint, clock timestamptz, shift_after bigint
) RETURNS bigint LANGUAGE sql
  RETURN coalesce(snowflake_internal.try_draw(t, shift, drawn, clock, shift_after), snowflake_internal.draw_slowly(t.node_id));
COMMENT ON FUNCTION snowflake_internal.draw IS 'a draw as an id, or else another';

-- PL/pgSQL only names the four readings here. A SET clause would cost more than all the rest, so
-- each name has its schema. It is called stable so that it takes no snapshot.
CREATE OR REPLACE FUNCTION snowflake_internal.accept(
  shift bigint, drawn bigint, clock timestamptz, shift_after bigint
) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
  RETURN snowflake_internal.draw(snowflake_internal.planned_terms(), shift, drawn, clock, shift_after);
END
$$;
COMMENT ON FUNCTION snowflake_internal.accept IS 'an id, from these readings if it can be';

-- The planner inlines this, and arguments are evaluated from left to right.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval() RETURNS bigint LANGUAGE sql
  RETURN snowflake_internal.accept(
    pg_sequence_last_value('@extschema@._snowflake_shift'::regclass),
    nextval('@extschema@._snowflake_counter'::regclass),
    clock_timestamp(),
    pg_sequence_last_value('@extschema@._snowflake_shift'::regclass));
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
