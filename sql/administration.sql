-- Limiting and revoking leases, and pruning the history.
\set VERBOSITY terse
CREATE EXTENSION snowflake;
CREATE ROLE regress_greedy;
GRANT EXECUTE ON FUNCTION snowflake_acquire_lease, snowflake_heartbeat TO regress_greedy;

SET ROLE regress_greedy;
SELECT token AS pair FROM snowflake_acquire_lease('greedy', 2, lease => '366 days', lanes => 2) \gset
SELECT token AS single FROM snowflake_acquire_lease('greedy', 5, lease => '366 days') \gset
SELECT snowflake_revoke_lease(5);
SELECT snowflake_prune_history(now());
-- Only in the extension
SET snowflake.max_lease = '1 h';
-- In both editions
RESET ROLE;

-- The limit refuses a longer lease, and cuts a default one.
SET snowflake.max_lease = '1 min';
SELECT snowflake_acquire_lease('greedy', 9, lease => '61 s');
-- Only in the extension
SELECT snowflake_claim_node(lease => '61 s');
-- In both editions
SELECT snowflake_claim_node(pool => '[100,200)') AS node \gset
-- Only in the extension
SELECT lease FROM node_registry WHERE node_id = :node;
-- In both editions
RESET snowflake.max_lease;

-- A revoked lease is not renewed, but its window stands, on every lane.
SELECT snowflake_revoke_lease(3);
SELECT snowflake_heartbeat(:'pair');
SELECT node_id, valid_until > now() + '365 days' AS still_taken FROM node_registry
WHERE holder = 'greedy' AND token_hash IS NULL ORDER BY 1;
SELECT snowflake_heartbeat(:'single') > now() AS other_lease_is_renewed;

-- A dead holder's window ends now, and no later one overlaps it.
SELECT snowflake_revoke_lease(2, holder_is_dead => true), snowflake_revoke_lease(5, true);
SELECT node_id FROM snowflake_acquire_lease('next', 3);
SELECT max(valid_until) FILTER (WHERE holder = 'greedy') <= max(valid_from) AS apart
FROM snowflake_history WHERE node_id = 3;
SELECT snowflake_close_registry() < now() + '6 min' AS closes_for_minutes;
SELECT snowflake_close_registry('0') IS NOT NULL AS reopened;

-- Time that may have been used is never given back.
SELECT FROM snowflake_acquire_lease('ahead', 7, lease => '2 h');
UPDATE node_registry SET heartbeat_at = now() + '1 h', holder_clock = now() + '1 h' WHERE node_id = 7;
SELECT snowflake_revoke_lease(7, true);
UPDATE node_registry SET released_at = now(), token_hash = NULL WHERE node_id = 7;
SELECT FROM snowflake_revoke_lease(7, true);
SELECT valid_until > now() + '1 h' AS still_taken FROM node_registry WHERE node_id = 7;

SELECT snowflake_revoke_lease(77);
SELECT snowflake_revoke_lease(NULL);
\set VERBOSITY sqlstate
SELECT snowflake_revoke_lease(:node, holder_is_dead => true);
\set VERBOSITY terse

-- Reversed bounds give a value like any other.
SELECT snowflake_internal.released_until('2026-01-02Z', '2026-01-01Z', '2025-12-31Z') = '2026-01-01Z' AS at_end;

-- Pruned time still counts as used.
DO $$
BEGIN
  FOR n IN 1..4 LOOP
    PERFORM snowflake_release_lease(token, valid_from + '1 ms'), pg_sleep(0.01)
    FROM snowflake_acquire_lease('job ' || n, 9);
  END LOOP;
END
$$;
SELECT min(valid_from) AS since, max(valid_until) AS until FROM snowflake_past_leases WHERE node_id = 9 \gset
SELECT snowflake_prune_history(:'since') AS saved;
SELECT snowflake_prune_history(now()) AS saved;
SELECT holder, (valid_from, valid_until) = (:'since', :'until') AS spans_them
FROM snowflake_history WHERE node_id = 9 ORDER BY valid_from;

-- Only in the extension
-- A pooler's next client does not see this one's id.
SELECT snowflake_nextval() = snowflake_currval() AS known;
DISCARD ALL;
SELECT snowflake_currval();
-- In both editions

DROP EXTENSION snowflake;
DROP ROLE regress_greedy;
