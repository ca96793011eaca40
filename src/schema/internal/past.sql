
-- Granting a lease in the past, for a backfill.

CREATE OR REPLACE FUNCTION snowflake_internal.take_past(
  caller @extschema@._snowflake_current_role, since timestamptz, until timestamptz, pool int4range,
  holder text, host text, layout @extschema@.snowflake_layout
) RETURNS integer LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp @writes@ AS $$
#variable_conflict use_variable
DECLARE
  now timestamptz := clock_timestamp();
  half integer;
  start integer;
  node integer;
BEGIN
  PERFORM snowflake_internal.check_may_call(caller, 'snowflake_acquire_lease');
  PERFORM snowflake_internal.check_terms(holder, host, NULL::interval);
  PERFORM snowflake_internal.begin_grant();
  PERFORM snowflake_internal.check_layout(layout);
  pool := snowflake_internal.pool(NULL::integer, pool, 1);
  -- Crowded ticks spill over, so the end may lie a little ahead.
  IF (since < until AND isfinite(since) AND until < now + '1 day') IS NOT TRUE THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('cannot grant the time from %s to %s', since, until),
      HINT = 'A backfill takes a window that has begun, and ends within a day from now.';
  END IF;

  -- The upper half first, because other generators start at the bottom. Within it from anywhere, because a
  -- stranger or a forgotten grant may have filled the same time.
  half := (upper(pool) - lower(pool) + 1) / 2;
  start := snowflake_internal.random_integer() % half;
  FOR tried IN 0..upper(pool) - lower(pool) - 1 LOOP
    node := upper(pool) - 1 - CASE WHEN tried < half THEN (start + tried) % half ELSE tried END;
    CONTINUE WHEN EXISTS (
      SELECT FROM @extschema@.node_registry r WHERE r.node_id = node AND r.valid_until > since);
    CONTINUE WHEN NOT snowflake_internal.try_block(node, 1, now);
    CONTINUE WHEN EXISTS (
      SELECT FROM @extschema@.node_registry r WHERE r.node_id = node AND r.valid_until > since);
    PERFORM snowflake_internal.record_grant(ROW(
      node, holder, host, now, now, since, until, now, '0', 1, since, 0, NULL, true, snowflake_internal.life(), NULL
    )::@extschema@.node_registry);
    RETURN node;
  END LOOP;

  -- A pinned node's mark is always ahead, but its history may have a gap. Only a fresh snapshot can
  -- prove that. The time before its first live lease is no gap: whatever made ids before this
  -- extension did may have had the same number.
  FOR node IN
    SELECT r.node_id FROM @extschema@.node_registry r
    WHERE r.node_id <@ pool AND r.valid_from >= until
      AND current_setting('transaction_isolation') = 'read committed'
      AND (least(CASE WHEN NOT r.is_backfill THEN r.valid_from END,
        (SELECT min(p.valid_from) FROM @extschema@.snowflake_past_leases p
         WHERE p.node_id = r.node_id AND NOT p.is_backfill)) > since) IS NOT TRUE
    ORDER BY r.node_id DESC
  LOOP
    CONTINUE WHEN NOT snowflake_internal.try_lock('g'::"char", node);
    INSERT INTO @extschema@.snowflake_past_leases (node_id, holder, host, valid_from, valid_until, is_backfill)
    SELECT node, holder, host, since, until, true
    WHERE NOT EXISTS (
      SELECT FROM @extschema@.snowflake_history h
      WHERE h.node_id = node AND h.valid_until > since AND h.valid_from < until);
    IF FOUND THEN
      RETURN node;
    END IF;
  END LOOP;

  RAISE configuration_limit_exceeded USING
    MESSAGE = format('pool %s is used up for the time from %s to %s', pool, since, until),
    DETAIL = 'Each of its node ids has been leased for some of that time, or may have been used '
      'before its first lease.',
    HINT = 'Pass snowflake_backfill() a pool of node ids that no other generator has used.';
END
$$;
COMMENT ON FUNCTION snowflake_internal.take_past IS 'grants a window in the past on some node id';
