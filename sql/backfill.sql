CREATE EXTENSION snowflake;
SET TimeZone = UTC;
SET DateStyle = ISO;
\set VERBOSITY terse
SELECT snowflake_claim_node(pool => '[1,4)', lease => '1 hour') AS live \gset

-- Twice 70,000 rows with one timestamp, at which live ids exist too.
CREATE TABLE t (id bigint UNIQUE, at timestamptz);
INSERT INTO t SELECT id, snowflake_time(id) FROM snowflake_nextvals(5000) id;
SELECT min(at) AS crowded FROM t \gset
INSERT INTO t SELECT NULL, :'crowded' FROM generate_series(1, 70000);
SELECT snowflake_backfill('t', 'id', 'at');
INSERT INTO t SELECT NULL, :'crowded' FROM generate_series(1, 70000);
SELECT snowflake_backfill('t', 'id', 'at');
SELECT snowflake_backfill('t', 'id', 'at');
SELECT node_id = :live AS live, holder LIKE 'backfill by %' AS backfill, verdict, ids, duplicates,
  CASE WHEN node_id <> :live THEN last_at - :'crowded' END AS spill
FROM snowflake_audit('t', 'id') ORDER BY 1 DESC;

-- No node of the pool is free for that time any more, unless the caller names others.
\set VERBOSITY sqlstate
INSERT INTO t VALUES (NULL, :'crowded');
SELECT snowflake_backfill('t', 'id', 'at');
SELECT snowflake_backfill('t', 'id', 'at', pool => '[900,910)');
SELECT count(*) FROM t WHERE snowflake_node(id) BETWEEN 905 AND 909;

-- Another generator may have had a pinned node's number before the claim, so its past is not used.
-- Rows keep the order of their times.
SELECT snowflake_claim_node(7);
CREATE TABLE "Old" ("Id" bigint, "At" timestamp) PARTITION BY RANGE ("At");
CREATE TABLE old_2024 PARTITION OF "Old" FOR VALUES FROM (MINVALUE) TO ('2025-01-01');
CREATE TABLE old_rest PARTITION OF "Old" DEFAULT;
INSERT INTO "Old" ("At") VALUES ('2025-06-01 12:00:00.0009'), ('2024-01-01'), ('2025-06-01 12:00:00.0001');
SELECT snowflake_backfill('"Old"', 'Id', 'At');
SELECT snowflake_backfill('"Old"', 'Id', 'At', pool => '[7,8)');
SELECT snowflake_backfill('"Old"', 'Id', 'At', pool => '[8,9)');
SELECT "At", d.* FROM "Old", snowflake_decode("Id") d ORDER BY "Id";
INSERT INTO "Old" ("At") VALUES ('2024-06-01');
SELECT snowflake_backfill('"Old"', 'Id', 'At', pool => '[8,9)');

-- A domain over a domain, and a trigger that relies on the search path.
SELECT snowflake_claim_node(pool => '[20,30)') BETWEEN 20 AND 29 AS in_pool;
CREATE DOMAIN big AS bigint;
CREATE DOMAIN big_id AS big;
CREATE TABLE watched AS SELECT NULL::big_id AS id, '2025-01-01'::date AS day;
CREATE TABLE seen (id bigint);
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO seen VALUES (NEW.id); RETURN NEW; END';
CREATE TRIGGER watch BEFORE UPDATE ON watched FOR EACH ROW EXECUTE FUNCTION watch();
SELECT snowflake_backfill('watched', 'id', 'day'), current_setting('search_path');
SELECT snowflake_time(id) FROM seen;
DROP TABLE watched, seen;
DROP FUNCTION watch;
DROP DOMAIN big_id, big;

-- Times that no id can hold change nothing.
CREATE TABLE bad (id bigint, small integer, at timestamptz);
INSERT INTO bad (at) VALUES ('2023-12-31 23:59:59.999');
SELECT snowflake_backfill('bad', 'id', 'at');
UPDATE bad SET at = now() + '1 hour';
SELECT snowflake_backfill('bad', 'id', 'at');
UPDATE bad SET at = 'infinity';
SELECT snowflake_backfill('bad', 'id', 'at');
UPDATE bad SET at = '-infinity';
SELECT snowflake_backfill('bad', 'id', 'at');
UPDATE bad SET at = NULL;
SELECT snowflake_backfill('bad', 'id', 'at');
\set VERBOSITY terse
SELECT snowflake_backfill('bad', 'small', 'at');
SELECT snowflake_backfill('bad', 'id', 'missing');
SELECT id FROM bad;

-- The table's owner needs the right to lease.
CREATE ROLE regress_owner;
ALTER TABLE bad OWNER TO regress_owner;
UPDATE bad SET at = '2025-12-01';
SET ROLE regress_owner;
SELECT snowflake_backfill('bad', 'id', 'at');
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowflake_acquire_lease TO regress_owner;
SET ROLE regress_owner;
SELECT snowflake_backfill('bad', 'id', 'at');
RESET ROLE;

DROP TABLE t, "Old", bad;
DROP EXTENSION snowflake;
DROP ROLE regress_owner;
