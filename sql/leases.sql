CREATE EXTENSION snowflake;
\set VERBOSITY sqlstate
SET snowflake.max_clock_skew = '10 min';

-- The lowest node never used; one name and one host do not share a node.
SELECT node_id, valid_until - valid_from AS length
FROM generate_series(1, 3) n, snowflake_acquire_lease(left('app', 3 + n), host => 'h');
SELECT * FROM snowflake_acquire_lease('pinned', 500, lease => '1 hour') \gset
SELECT node_id FROM snowflake_acquire_lease('second', 500);
SELECT count(*) AS tokens_stored FROM node_registry r WHERE r::text LIKE '%' || :'token' || '%';
SELECT valid_until - valid_from AS at_least_three_ticks
FROM snowflake_acquire_lease('brief', 900, lease => '1 us');

-- A heartbeat moves nothing back, and refuses a clock far from the registry's.
SELECT snowflake_heartbeat(:'token', clock_timestamp() + '4 s') AS later \gset
SELECT :'later'::timestamptz >= :'valid_until'::timestamptz + '4 s' AS moved,
  snowflake_heartbeat(:'token', :'later'::timestamptz - '1 hour 1 s'::interval) = :'later' AS kept;
SELECT snowflake_heartbeat(:'token', clock_timestamp() + '20 min');
SELECT snowflake_acquire_lease('behind', clock => clock_timestamp() - '20 min'::interval);
SELECT snowflake_heartbeat(gen_random_uuid());
SELECT snowflake_heartbeat(NULL);

-- A release that names no time shortens nothing, and kills the token.
SELECT snowflake_release_lease(:'token');
SELECT snowflake_release_lease(:'token', '-infinity');
SELECT valid_until = :'later' AS kept, released_at IS NOT NULL AS released
FROM node_registry WHERE node_id = 500;
SELECT snowflake_heartbeat(:'token');
SELECT snowflake_acquire_lease('second', 500);

-- The time that a release names is rounded up, and clamped to the window.
CREATE FUNCTION kept(node integer, used interval) RETURNS interval LANGUAGE plpgsql AS $$
DECLARE
  granted record := snowflake_acquire_lease('app', node, lease => '1 min');
BEGIN
  PERFORM snowflake_release_lease(granted.token, granted.valid_from + used);
  RETURN (SELECT valid_until - valid_from FROM node_registry WHERE node_id = node);
END
$$;
SELECT kept(601, '1500 us'), kept(602, '-1 hour'), kept(603, '1 hour');

-- A holder gets back the node that it released from the same host. Others take an unused one,
-- and then the one free longest.
SELECT token FROM snowflake_acquire_lease('web', 21, host => 'a') \gset
SELECT snowflake_release_lease(:'token', '-infinity');
SELECT node_id, token FROM snowflake_acquire_lease('web', pool => '[20,23)', host => 'a') \gset
SELECT :node_id AS own, snowflake_release_lease(:'token', '-infinity');
SELECT node_id FROM generate_series(1, 3) n,
  snowflake_acquire_lease('web', pool => '[20,23)', host => 'b' || n, lease => '1 hour');
SELECT snowflake_acquire_lease('web', pool => '[20,23)');
SELECT holder, host FROM snowflake_history WHERE node_id = 21 ORDER BY host;

-- Fifty rounds of acquire, abandon and expire on a pool of four.
DO $$
BEGIN
  FOR round IN 1..50 LOOP
    PERFORM pg_sleep_until((snowflake_acquire_lease('crasher', pool => '[30,34)', lease => '3 ms')).valid_until);
  END LOOP;
END
$$;
SELECT count(*), count(DISTINCT node_id) AS nodes, count(*) FILTER (WHERE valid_from < previous) AS overlapping
FROM (SELECT *, lag(valid_until) OVER (PARTITION BY node_id ORDER BY valid_from) AS previous
  FROM snowflake_history WHERE holder = 'crasher') h;

-- A late heartbeat succeeds while its token is current.
SELECT token, valid_until FROM snowflake_acquire_lease('late', 40, lease => '3 ms') \gset
SELECT pg_sleep_until(:'valid_until');
SELECT snowflake_heartbeat(:'token') AS valid_until \gset
SELECT pg_sleep_until(:'valid_until');

-- A new holder whose clock is behind starts at the old mark.
SET snowflake.max_clock_skew = '1 h';
SELECT valid_from = :'valid_until' AS at_the_mark
FROM snowflake_acquire_lease('behind', 40, clock => clock_timestamp() - '30 min'::interval);
SELECT snowflake_heartbeat(:'token');

-- Losing a part of a block loses all of it.
SELECT token, valid_until FROM snowflake_acquire_lease('wide', 64, lease => '3 ms', lanes => 4) \gset
SELECT pg_sleep_until(:'valid_until');
SELECT node_id FROM snowflake_acquire_lease('narrow', 66, lease => '1 hour');
SELECT snowflake_heartbeat(:'token');
SELECT node_id FROM snowflake_acquire_lease('wide', pool => '[63,72)', lanes => 4);

-- A closed registry renews, and grants nothing.
SELECT token FROM snowflake_acquire_lease('old', 50) \gset
SELECT snowflake_close_registry() - clock_timestamp() BETWEEN '2:50' AND '3:00' AS longest_lease_and_skews;
SELECT snowflake_acquire_lease('new');
SELECT snowflake_claim_node();
SELECT snowflake_heartbeat(:'token') IS NOT NULL AS renewed;
SELECT snowflake_close_registry('0') IS NOT NULL AS reopened;
SELECT node_id FROM snowflake_acquire_lease('new');

DROP FUNCTION kept;
DROP EXTENSION snowflake;
CREATE EXTENSION snowflake;

-- The default pool has 1,023 nodes.
\set VERBOSITY terse
SELECT count(DISTINCT node_id), min(node_id), max(node_id)
FROM generate_series(1, 1023) n, snowflake_acquire_lease('holder ' || n, lease => '1 hour');
SELECT snowflake_acquire_lease('one too many');

-- A heartbeat reads nothing of the history.
SELECT token FROM snowflake_acquire_lease('zero', 0) \gset
INSERT INTO public.snowflake_past_leases (id, node_id, holder, valid_from, valid_until)
SELECT lpad(to_hex(n), 32, '0')::uuid, 0, 'old', at, at + '1 s'
FROM generate_series(1, 20000) n, to_timestamp(1704067200 + n) at;
ANALYZE snowflake_past_leases;
BEGIN;
SELECT snowflake_heartbeat(:'token') IS NOT NULL AS renewed;
SELECT DISTINCT c.relname FROM pg_locks l JOIN pg_class c ON c.oid = l.relation
WHERE l.pid = pg_backend_pid() AND c.relkind = 'r' AND c.relname ~ 'registry$|leases';
COMMIT;

DROP EXTENSION snowflake;
