CREATE EXTENSION snowflake;

-- Without a claim there is no id.
-- Only in the extension
SELECT snowflake_nextval();
SELECT snowflake_currval();
-- In both editions
SELECT state, node_id, holder, layout, layout_expires_at = '2093-09-06 15:47:35.552Z' AS expiry
FROM snowflake_status;

SELECT snowflake_claim_node() AS node \gset
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), item text);
CREATE TABLE refunds (id bigint PRIMARY KEY DEFAULT snowflake_id());
SELECT clock_timestamp() AS before \gset
-- Only in the extension
INSERT INTO orders (item) VALUES ('tea') RETURNING id = snowflake_currval() AS is_currval;
SELECT d.node_id = :node AS on_that_node, d.created_at BETWEEN date_trunc('ms', :'before'::timestamptz) AND clock_timestamp()
  AS dated_by_the_clock
FROM orders, snowflake_decode(id) d;
SELECT state, node_id = :node AS node, registry, last_error, pool, lanes, lease, last_id = snowflake_currval() AS last,
  holder LIKE '%:%/' || current_database() AS default_holder, valid_until > last_heartbeat AS ahead
FROM snowflake_status;
-- In both editions

-- Claiming again changes nothing.
SELECT snowflake_claim_node() = :node AS same;
SELECT count(*) FROM snowflake_history;

-- Two tables never share an id.
WITH a AS (INSERT INTO orders SELECT FROM generate_series(1, 10000) RETURNING id),
  b AS (INSERT INTO refunds SELECT FROM generate_series(1, 10000) RETURNING id)
SELECT count(*), count(DISTINCT id) FROM (TABLE a UNION ALL TABLE b) ids;

SELECT count(*), bool_and(id > previous) AS rising
FROM (SELECT id, lag(id, 1, 0::bigint) OVER () AS previous FROM snowflake_nextvals(20000) id) ids;
SELECT count(*), bool_and(id > previous) AS in_turn_with_other_calls FROM (
  SELECT *, lag(other, 1, 0::bigint) OVER () AS previous FROM (
    SELECT id, CASE WHEN n % 100 = 0 THEN snowflake_nextval() END AS other
    FROM (SELECT snowflake_nextvals(5000) AS id, generate_series(1, 5000) AS n) ids OFFSET 0) mixed
) ordered WHERE previous IS NOT NULL;
SELECT count(*) FROM snowflake_nextvals(0);
SELECT snowflake_nextvals(-1);

-- Only in the extension
-- It needs no write, and leaves lastval() alone.
CREATE TEMP SEQUENCE ticket START 42;
SELECT nextval('ticket');
BEGIN READ ONLY;
SELECT snowflake_nextval() > 0 AS works, lastval(), pg_current_xact_id_if_assigned();
COMMIT;

-- It takes no lock and writes no WAL.
BEGIN;
SELECT count(snowflake_nextval()) FROM generate_series(1, 10000);
SELECT locktype, relation::regclass FROM pg_locks WHERE pid = pg_backend_pid() ORDER BY 1;
COMMIT;
DO $$
DECLARE
  plan json;
BEGIN
  EXECUTE 'EXPLAIN (ANALYZE, WAL, FORMAT JSON) SELECT snowflake_nextvals(10000)' INTO plan;
  RAISE NOTICE '% WAL records', plan -> 0 -> 'Plan' ->> 'WAL Records';
END
$$;

-- Parallel workers draw from the same word.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
EXPLAIN (COSTS OFF) CREATE TABLE drawn AS SELECT snowflake_nextval() AS id FROM refunds;
CREATE TABLE drawn AS SELECT snowflake_nextval() AS id FROM refunds;
RESET ALL;
SELECT count(DISTINCT id), min(id) > (SELECT max(id) FROM refunds) AS later FROM drawn;
DROP TABLE drawn;
-- In both editions

-- Lanes lift the ceiling, and ids still rise.
SELECT snowflake_claim_node(pool => '[100,116)', lanes => 8);
SELECT node_id, block_size FROM node_registry WHERE released_at IS NULL ORDER BY 1;
SELECT bool_and(id > previous) AS rising, min(snowflake_node(id)), max(snowflake_node(id)) < 112 AS within
FROM (SELECT id, lag(id, 1, 0::bigint) OVER () AS previous FROM snowflake_nextvals(200000) id) ids;

-- A claim that fails leaves the old one in force.
\set VERBOSITY sqlstate
SELECT node_id FROM snowflake_acquire_lease('other', 7, lease => '1 hour');
SELECT snowflake_claim_node(7);
\set VERBOSITY terse
SELECT snowflake_claim_node(1024);
SELECT snowflake_claim_node(lanes => 3);
SELECT snowflake_claim_node(9, lanes => 8);
SELECT snowflake_claim_node(9, '[1,5)');
SELECT snowflake_claim_node(pool => 'empty');
SELECT snowflake_claim_node(holder => '');
-- Only in the extension
SELECT snowflake_claim_node(lease => '-1 s');
SELECT snowflake_claim_node(registry => 'password secret');
-- In both editions
SELECT snowflake_set_layout('twitter');
SELECT snowflake_node(snowflake_nextval()) / 8 * 8 AS block;

SELECT snowflake_claim_node(0, holder => 'zero, on request');
SELECT snowflake_release_node();
SELECT snowflake_release_node();
\set VERBOSITY sqlstate
SELECT snowflake_nextval();
SELECT holder FROM node_registry WHERE released_at IS NULL;

-- Only in the extension
-- With auto_claim the first call claims, even in a read-only transaction.
SET snowflake.auto_claim = on;
BEGIN READ ONLY;
SELECT snowflake_nextval() > 0 AS works;
COMMIT;
RESET snowflake.auto_claim;
SELECT state FROM snowflake_status;
-- In both editions

DROP TABLE orders, refunds;
DROP EXTENSION snowflake;

-- An extension that is made again has no claim. Each layout with a node and time left generates.
CREATE FUNCTION try_layout(layout text, lanes integer, OUT node integer, OUT rising boolean,
  OUT truthful boolean, OUT on_ticks boolean) LANGUAGE plpgsql AS $$
DECLARE
  tick interval;
  start timestamptz := clock_timestamp();
BEGIN
  CREATE EXTENSION snowflake;
  PERFORM snowflake_set_layout(layout);
  tick := (snowflake_layout_limits(layout)).tick;
  node := snowflake_claim_node(pool => int4range(16, 16 + lanes), lanes => lanes);
  SELECT bool_and(id > previous AND snowflake_node(id) BETWEEN node AND node + lanes - 1),
    bool_and(snowflake_time(id) BETWEEN start - tick AND clock_timestamp())
  INTO rising, truthful
  FROM (SELECT id, lag(id, 1, 0::bigint) OVER () AS previous FROM snowflake_nextvals(3000) id) ids;
  PERFORM snowflake_acquire_lease('program');
  SELECT bool_and(valid_until = snowflake_time(snowflake_min_id(valid_until))) INTO on_ticks
  FROM node_registry WHERE valid_until < (snowflake_layout_limits(layout)).expires_at;
  DROP EXTENSION snowflake;
END
$$;
SELECT lanes, t.*, layout FROM (VALUES
  ('datacenter', 4), ('js53', 2), ('instagram', 1), ('sonyflake', 1), ('pgedge_v1', 1),
  ('baidu_29', 2), ('time=28 node=22 sequence=13 epoch=2026-01-01T00:00Z tick=10s', 1)
) v (layout, lanes), try_layout(layout, lanes) t;
SELECT try_layout('sonyflake', 2);
SELECT try_layout('mastodon', 1);
SELECT try_layout('baidu', 1);
DROP FUNCTION try_layout;
