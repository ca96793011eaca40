
-- The marks of counters.

-- Any role can use any name, so without a limit any role could fill the registry's disk.
CREATE OR REPLACE FUNCTION snowflake_internal.most_counters() RETURNS integer LANGUAGE sql IMMUTABLE
  RETURN 10000;
COMMENT ON FUNCTION snowflake_internal.most_counters IS 'how many counter names a registry keeps';

-- Old days go by their number and not their age, so that one wrong date cannot sweep away today.
-- It locks only rows: a lock on the table would wait for any ANALYZE or VACUUM.
CREATE OR REPLACE FUNCTION snowflake_internal.reserve_count(
  caller @extschema@._snowflake_current_role, name text, day bigint, wanted bigint, seen bigint,
  OUT first bigint, OUT count bigint, OUT stride bigint
) LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' @writes@ AS $$
#variable_conflict use_variable
DECLARE
  days_kept CONSTANT integer := 7;
  most CONSTANT integer := snowflake_internal.most_counters();
  step CONSTANT bigint := 1000;
  life bigint;
  mark @extschema@.snowflake_counter_days;
  oldest_kept bigint;
BEGIN
  PERFORM snowflake_internal.commit_durably();
  PERFORM snowflake_internal.check_may_call(caller, 'snowflake_acquire_lease');
  PERFORM snowflake_internal.check_name(name);
  count := CASE WHEN wanted > 0 THEN least(wanted, 2147483647) ELSE step END;
  stride := 1;
  life := snowflake_internal.life();
  IF NOT EXISTS (SELECT FROM @extschema@.snowflake_counter_days c WHERE c.name = name)
    AND (SELECT count(*) FROM (SELECT DISTINCT c.name FROM @extschema@.snowflake_counter_days c) n) >= most
  THEN
    RAISE configuration_limit_exceeded USING MESSAGE = 'too many counters',
      DETAIL = format('A registry keeps %s names, and "%s" would be one more.', most, name),
      HINT = 'Use fewer names. In the registry, snowflake_forget_counters() frees those that were '
        'not used for a week.';
  END IF;
  -- The row of a day that began before this life may have been forgotten. It takes its rate from the day before.
  INSERT INTO @extschema@.snowflake_counter_days AS c
  SELECT name, day, 1, CASE WHEN life < greatest(day, 0) * 86400000000::numeric THEN life END, p.moved_at, p.hourly
  FROM (SELECT) one LEFT JOIN @extschema@.snowflake_counter_days p ON p.name = name AND p.day = day - 1
  ON CONFLICT ON CONSTRAINT snowflake_counter_days_pkey DO UPDATE SET next_count = c.next_count
  RETURNING c.* INTO mark;
  first := snowflake_internal.safe_mark(name, mark.next_count, mark.life IS DISTINCT FROM life, least(seen, 4294967296),
    mark.hourly, mark.moved_at, step, stride, 4294967295);
  UPDATE @extschema@.snowflake_counter_days c SET next_count = first + count, life = life,
    hourly = snowflake_internal.hourly_after(c.hourly, c.moved_at, count), moved_at = clock_timestamp()
  WHERE c.name = name AND c.day = day;
  -- After the insert, which has waited for any transaction that was removing this day. The later
  -- days that made it do so then show, and the day does not begin again.
  SELECT c.day INTO oldest_kept FROM @extschema@.snowflake_counter_days c WHERE c.name = name
  ORDER BY c.day DESC OFFSET days_kept - 1 LIMIT 1;
  IF day < oldest_kept THEN
    RAISE system_error USING
      MESSAGE = format('clock moved backwards by %s days or more', oldest_kept - day),
      DETAIL = format('Counter "%s" no longer knows the count of so old a day.', name),
      HINT = 'Correct the clock.';
  END IF;
  DELETE FROM @extschema@.snowflake_counter_days c WHERE c.name = name AND c.day < oldest_kept;
END
$$;
COMMENT ON FUNCTION snowflake_internal.reserve_count IS 'reserves counts, and removes old days';
