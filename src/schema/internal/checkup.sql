
-- One function for each thing that snowflake_checkup() looks at in both editions.

CREATE OR REPLACE FUNCTION snowflake_internal.publications()
  RETURNS TABLE (problem text, remedy text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('publication "%s" has snowflake''s tables, and stops a subscriber that lacks them', p.pubname),
    format('Install snowflake in schema %s on each subscriber, which then ignores them. '
      'Or publish only your own tables.', snowflake_internal.own_schema())
  FROM pg_publication p
  WHERE p.puballtables OR EXISTS (
    SELECT FROM pg_get_publication_tables(p.pubname::text) t
    WHERE t.relid = ANY (snowflake_internal.members_in('pg_class'::regclass)));
END
$$;
COMMENT ON FUNCTION snowflake_internal.publications IS
  'the publications that have the extension''s tables';

-- The keeper gives up on a lock quickly and tries again, so it is seldom seen waiting.
CREATE OR REPLACE FUNCTION snowflake_internal.blockers(with_writers boolean)
  RETURNS TABLE (blocker text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  tables oid[] := snowflake_internal.members_in('pg_class'::regclass);
BEGIN
  RETURN QUERY
  SELECT format('%s %s a lock on %s%s',
      coalesce('process ' || l.pid, 'a prepared transaction'),
      CASE WHEN bool_and(l.granted) THEN 'holds' ELSE 'is queued for' END,
      string_agg(DISTINCT l.relation::regclass::text, ', '),
      ' behind process ' || nullif(array_to_string(pg_blocking_pids(l.pid), ', '), '')),
    'If it lasts, end that transaction, or the one that it waits for.'
  FROM pg_locks l
  WHERE l.database = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database())
    AND l.relation = ANY (tables || ARRAY(SELECT i.indexrelid FROM pg_index i WHERE i.indrelid = ANY (tables)))
    AND l.locktype = 'relation' AND l.pid IS DISTINCT FROM pg_backend_pid()
    AND (l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
      OR with_writers AND l.mode IN ('RowShareLock', 'RowExclusiveLock'))
  GROUP BY l.pid ORDER BY l.pid;
END
$$;
COMMENT ON FUNCTION snowflake_internal.blockers IS 'who keeps the tables, or maybe a row, from being written';

CREATE OR REPLACE FUNCTION snowflake_internal.check_lease(status @extschema@.snowflake_status)
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  see_errors CONSTANT text := 'Mend the cause, and the keeper resumes by itself.';
  silence interval := clock_timestamp() - status.last_heartbeat;
  is_needed boolean;
BEGIN
  IF status.state = 'refusing' THEN
    RETURN QUERY SELECT 'error', concat_ws(': ', 'no id can be made now', status.last_error),
      CASE WHEN status.last_error IS NULL THEN 'Call snowflake_nextval(), whose error names the cause.'
        ELSE see_errors END;
  -- A keeper that has left its place to another database's sends no heartbeat until it is needed.
  ELSIF status.last_error IS NOT NULL OR status.keeper_pid IS NOT NULL AND silence > status.lease / 2 THEN
    RETURN QUERY SELECT 'warning', concat_ws(': ',
        concat('the heartbeat is late', ', and ids stop at ' || status.valid_until), status.last_error),
      CASE WHEN status.last_error IS NULL
        THEN format('See what process %s waits for in pg_stat_activity.', status.keeper_pid)
        ELSE see_errors END;
  ELSIF status.state = 'unclaimed' AND NOT snowflake_internal.auto_claim() THEN
    is_needed := EXISTS (SELECT FROM @extschema@.snowflake_columns);
    -- A database that only serves others as their registry, or only has segments, needs no claim.
    RETURN QUERY SELECT CASE WHEN is_needed THEN 'error' ELSE 'warning' END,
      'this database has not claimed a node id',
      format('As %s, call snowflake_claim_node().', snowflake_internal.owner())
    WHERE is_needed OR NOT (EXISTS (SELECT FROM @extschema@.node_registry)
      OR EXISTS (SELECT FROM @extschema@.snowflake_segment_definitions)
      OR EXISTS (SELECT FROM @extschema@.snowflake_counter_days));
  END IF;
  IF status.layout_expires_at < now() + interval '2 years' THEN
    RETURN QUERY SELECT CASE WHEN status.layout_expires_at <= now() THEN 'error' ELSE 'warning' END,
      format('the layout''s time runs out at %s', status.layout_expires_at),
      'Move to a database whose layout has time left.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_lease IS
  'checks the claim, the heartbeat and the layout''s expiry';

-- One registry grants no overlap, but a data-only restore can bring another's history. It can also bring
-- a second record of one lease. Each lease is compared only with the latest end before it, because a
-- join of the history with itself would take quadratic time.
CREATE OR REPLACE FUNCTION snowflake_internal.check_history()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH lease AS MATERIALIZED (
    SELECT h.node_id, h.valid_from, h.holder, max(h.valid_until) AS valid_until FROM @extschema@.snowflake_history h
    -- A pruned row also spans the gaps between its leases.
    WHERE h.valid_from < h.valid_until AND (h.holder, h.host) IS DISTINCT FROM ('pruned history', NULL)
    GROUP BY h.node_id, h.valid_from, h.holder, h.host
  ), overlap AS (
    SELECT * FROM (
      SELECT l.node_id, l.valid_from, max(l.valid_until) OVER (PARTITION BY l.node_id ORDER BY l.valid_from
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier_end
      FROM lease l
    ) l WHERE l.valid_from < l.earlier_end
  )
  SELECT 'warning', format('leases overlap on %s node id(s), last from %s on node id %s, held by %s',
      (SELECT count(DISTINCT o.node_id) FROM overlap o), latest.valid_from, latest.node_id, (
        SELECT string_agg(l.holder, ', ' ORDER BY l.valid_from, l.holder) FROM lease l
        WHERE l.node_id = latest.node_id AND l.valid_from <= latest.valid_from AND l.valid_until > latest.valid_from)),
    'Look for repeated ids with snowflake_duplicates(), and give the holders one registry or disjoint pools. '
      'Then snowflake_prune_history() can forget those leases.'
  FROM (SELECT * FROM overlap o ORDER BY o.valid_from DESC, o.node_id LIMIT 1) latest;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_history IS 'checks that no two leases had one node id at one time';

CREATE OR REPLACE FUNCTION snowflake_internal.check_registry(status @extschema@.snowflake_status)
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  nearly_full CONSTANT numeric := 0.8;
  -- A pin is always full. Like a database with no claim, it may serve others from the default pool.
  has_pool boolean := upper(status.pool) - lower(status.pool) > status.lanes;
  pool int4range := CASE WHEN has_pool THEN status.pool
    ELSE snowflake_internal.pool(NULL::integer, NULL::int4range, 1) END;
  size integer := upper(pool) - lower(pool);
BEGIN
  severity := 'warning';
  BEGIN
    RETURN QUERY SELECT severity, format('pool %s has %s of its %s node ids in use', pool, used, size),
      'Widen the pool, or release the leases of holders that are gone. See node_registry in the registry.'
    FROM snowflake_internal.nodes_in_use(pool) used WHERE used >= nearly_full * size AND size > 1;
  EXCEPTION WHEN OTHERS THEN
    RETURN QUERY SELECT severity, format('the registry cannot be read: %s', SQLERRM),
      'Check the registry that snowflake_status shows. Ids stop when the lease ends.';
  END;
  RETURN QUERY
  SELECT severity, format('this registry is closed to new claims until %s', s.closed_until),
    'Wait until then, or call snowflake_close_registry(''0'').'
  FROM @extschema@.snowflake_registry_settings s WHERE s.closed_until > clock_timestamp()
  UNION ALL
  -- As after a data-only restore of a fleet's member, over a migration that made a bare claim.
  SELECT severity, 'this database has used a shared registry, but takes any node id from its own',
    'Claim again with that registry, or with a pool that no other server has.'
  FROM @extschema@.snowflake_registry_settings s, @extschema@.snowflake_claim c
  WHERE s.has_joined AND status.state <> 'unclaimed' AND num_nonnulls(c.registry, c.pool, c.node_id) = 0
  UNION ALL
  SELECT severity, format('%s of %s counter names are in use', count(DISTINCT c.name),
      snowflake_internal.most_counters()),
    'Use fewer names, and call snowflake_forget_counters().'
  FROM @extschema@.snowflake_counter_days c
  HAVING count(DISTINCT c.name) >= nearly_full * snowflake_internal.most_counters()
  UNION ALL
  SELECT 'error', format('the registry of segment "%s" is not known', d.name),
    CASE WHEN d.is_listed THEN 'Call snowflake_set_segment_registries().'
      ELSE 'Call snowflake_claim_node() with that registry.' END
  FROM @extschema@.snowflake_segment_definitions d
  WHERE CASE WHEN d.is_listed
    THEN NOT EXISTS (SELECT FROM @extschema@.snowflake_segment_registries r WHERE r.name = d.name)
    ELSE d.is_shared AND status.registry IS NULL END
  UNION ALL
  SELECT * FROM snowflake_internal.check_history();
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_registry IS
  'checks that the registry has node ids and names to give, and a sound history';
