-- A migration tool does everything in one transaction, where the keeper can see none of it.
\set VERBOSITY terse
BEGIN;
CREATE EXTENSION snowflake;
SELECT snowflake_claim_node(5, lease => '100 ms');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
INSERT INTO t DEFAULT VALUES;
SELECT pg_sleep(0.3);
INSERT INTO t SELECT FROM generate_series(1, 1000);

-- Past the lease, in parallel workers.
SELECT pg_sleep(0.3);
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
CREATE TABLE more AS SELECT snowflake_nextval() AS id FROM t;

-- To the transaction itself, its node is not free either.
CREATE TABLE old AS SELECT NULL::bigint AS id, snowflake_time(max(id)) AS at FROM more;
\set VERBOSITY sqlstate
SAVEPOINT before_backfill;
SELECT snowflake_backfill('old', 'id', 'at');
ROLLBACK TO before_backfill;
\set VERBOSITY terse

-- A claim that is undone gives way to the one before it.
SAVEPOINT before_change;
SELECT snowflake_claim_node(6);
SELECT snowflake_node(snowflake_nextval());
ROLLBACK TO before_change;
INSERT INTO t DEFAULT VALUES;

-- Only in the extension
-- Segments and counters work too, and ROLLBACK TO brings no value back.
SELECT snowflake_create_segment('invoices', start => 100, stride => 10, remainder => 3);
SELECT snowflake_segment_nextval('invoices'), snowflake_counter_nextval('visits') & 4294967295 AS count;
SAVEPOINT before_draw;
SELECT snowflake_ticket('invoices'), * FROM snowflake_segment_reserve('invoices', 2);
ROLLBACK TO before_draw;
-- In both editions

-- The true ends are written at commit, whatever the transaction has become by then.
SELECT pg_sleep(0.3);
INSERT INTO t DEFAULT VALUES;
CREATE ROLE regress_migrator;
SET LOCAL ROLE regress_migrator;
SET TRANSACTION READ ONLY;
COMMIT;

INSERT INTO t TABLE more;
INSERT INTO t DEFAULT VALUES;
SELECT node_id, verdict, sum(ids) AS ids FROM snowflake_audit('t', 'id') GROUP BY 1, 2;
-- Only in the extension
SELECT snowflake_segment_nextval('invoices');
SELECT next_count FROM snowflake_counter_days;
-- In both editions

-- A change or a release that is rolled back leaves the claim as it was.
SELECT snowflake_claim_node(5, lease => '1 hour');
BEGIN;
SELECT snowflake_claim_node(9);
SELECT snowflake_nextval() AS void \gset
ROLLBACK;
SELECT snowflake_node(snowflake_nextval());
-- Only in the extension
SELECT snowflake_nextval() > :void AS in_order;
-- In both editions
BEGIN;
SELECT snowflake_release_node();
SELECT snowflake_nextval();
ROLLBACK;
SELECT snowflake_node(snowflake_nextval());

-- Only in the extension
BEGIN;
SELECT snowflake_claim_node(9);
PREPARE TRANSACTION 'claim';

-- So does a drop of the extension.
BEGIN;
DROP EXTENSION snowflake CASCADE;
CREATE EXTENSION snowflake;
SELECT snowflake_nextval();
ROLLBACK;
SELECT snowflake_node(snowflake_nextval());
-- In both editions

DROP TABLE t, more, old;
DROP EXTENSION snowflake;

-- A first claim that is rolled back leaves none, and auto_claim works before the first commit.
CREATE EXTENSION snowflake;
BEGIN;
SELECT snowflake_claim_node(5);
ROLLBACK;
SELECT snowflake_nextval();
-- Only in the extension
DROP EXTENSION snowflake;
SET snowflake.auto_claim = on;
BEGIN;
CREATE EXTENSION snowflake;
SELECT snowflake_node(snowflake_nextval()) AS node \gset
COMMIT;
SELECT snowflake_node(snowflake_nextval()) = :node AS same;
-- In both editions

DROP EXTENSION snowflake;
DROP ROLE regress_migrator;
