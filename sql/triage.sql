\set SHOW_CONTEXT never
CREATE EXTENSION snowflake;
SET TimeZone = UTC;
SET DateStyle = ISO;

-- A history that is the same in every run.
INSERT INTO snowflake_past_leases (node_id, holder, host, valid_from, valid_until) VALUES
  (7, 'alpha', 'a:5432', '2025-01-01', '2025-01-02'),
  (7, 'unused', 'u:5432', '2025-01-02', '2025-01-02'),
  (7, 'beta', 'b:5432', '2025-01-03', '2025-01-04'),
  (7, 'beta', 'b:5432', '2025-01-04', '2025-01-05'),
  (9, 'wrong date', 'w:5432', '2080-01-01', '2080-01-02');
CREATE TABLE "Merged" ("Id" bigint);
INSERT INTO "Merged" SELECT snowflake_compose(at::timestamptz, node, 1) FROM (VALUES
  ('2024-12-31 23:59:59.999', 7), ('2025-01-01', 7), ('2025-01-01', 7), ('2025-01-01', 7),
  ('2025-01-01 23:59:59.999', 7), ('2025-01-02', 7), ('2025-01-03', 7), ('2025-01-04', 7),
  ('2025-01-01', 8), ('2025-01-01', 8), ('2080-01-01', 7), ('2080-01-01', 9), (NULL, NULL)
) v (at, node);

SELECT e.* FROM (SELECT DISTINCT "Id" FROM "Merged") m, snowflake_explain("Id") e ORDER BY "Id";
SELECT * FROM snowflake_audit('"Merged"', 'Id') ORDER BY node_id, first_at;
SELECT snowflake_audit('"Merged"', 'id');
SELECT snowflake_explain(-1);

-- 132485480448000001 as JavaScript prints it, and then itself.
SELECT verdict FROM snowflake_explain(132485480448000000);
SELECT verdict FROM snowflake_explain(132485480448000001);

-- Triage is for pg_monitor, and an audit reads with its caller's rights.
CREATE ROLE regress_monitor IN ROLE pg_monitor;
SET ROLE regress_monitor;
SELECT verdict FROM snowflake_explain(1);
\set VERBOSITY terse
SELECT snowflake_audit('"Merged"', 'Id');
RESET ROLE;

-- Only in the extension
-- Only a superuser makes the server connect somewhere. NULL names no registry.
SET ROLE regress_monitor;
SELECT snowflake_explain(1, 'host=/nonexistent');
SELECT snowflake_audit('"Merged"', registry => 'host=/nonexistent');
SELECT holder FROM snowflake_explain(snowflake_compose('2025-01-01', 7, 1), NULL);
RESET ROLE;
SELECT snowflake_explain(1, 'password=hunter2 nonsense');
-- In both editions

-- Old keys are one row, whatever node ids they would decode to. The column defaults to the key.
CREATE TABLE adopted (note text, key bigint PRIMARY KEY DEFERRABLE);
INSERT INTO adopted (key) SELECT generate_series(-4096000, 4096000, 4096)
  UNION ALL VALUES (-9223372036854775808), (-1), (9999999999999), (10000000000000),
    (snowflake_compose('2025-01-01', 7, 1));
SELECT * FROM snowflake_audit('adopted') ORDER BY verdict;
SELECT * FROM snowflake_explain(4096);
CREATE VIEW twice AS SELECT key FROM adopted, generate_series(1, 2) WHERE key BETWEEN -1 AND 0;
SELECT verdict, ids, duplicates FROM snowflake_audit('twice', 'key');
SELECT snowflake_audit('twice');
SELECT (SELECT sum(ids) FROM snowflake_audit('adopted', registry => NULL)) AS named,
  (SELECT sum(ids) FROM snowflake_audit(id_column => 'key', relation => 'adopted')) AS reordered,
  (SELECT sum(ids) FROM snowflake_audit('adopted', 'key'::text, NULL)) AS typed,
  (SELECT sum(ids) FROM snowflake_audit('adopted', NULL)) AS null_column;

-- A history of many pages, asked in any order, gives what a join gives. Each node has a lease for
-- the first 20 of every 30 seconds, and an id every 10.
INSERT INTO snowflake_past_leases (node_id, holder, valid_from, valid_until)
SELECT node, node || '/' || n, at, at + '20 s' FROM generate_series(100, 104, 2) node,
  generate_series(1, 700) n, LATERAL (SELECT timestamptz '2025-06-01' + n * interval '30 s') t (at);
CREATE TABLE many AS
  SELECT snowflake_compose(timestamptz '2025-06-01' + n * interval '10 s', node, 1) AS id,
    CASE WHEN node % 2 = 0 AND n % 3 < 2 AND n / 3 BETWEEN 1 AND 700 THEN node || '/' || n / 3 END AS truth
  FROM generate_series(99, 105) node, generate_series(0, 2110) n;
SELECT count(*) AS ids, count(holder) AS leased, count(holder IS DISTINCT FROM truth OR NULL) AS wrong
FROM (SELECT * FROM many ORDER BY md5(id::text)) m, snowflake_explain(id);
SELECT count(holder IS DISTINCT FROM truth OR NULL) AS wrong
FROM (SELECT * FROM many ORDER BY id DESC) m, snowflake_explain(id);
SELECT verdict, count(*) AS rows, count(DISTINCT holder) AS holders, sum(ids) AS ids
FROM snowflake_audit('many', 'id') GROUP BY 1 ORDER BY 1;

-- One statement sees the leases that it causes after it has begun to explain.
SET client_min_messages = warning;
CREATE FUNCTION verdicts() RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  RETURN NEXT (snowflake_explain(snowflake_compose('2025-02-01', 20, 1))).verdict;
  CREATE TABLE dated AS SELECT NULL::bigint AS id, timestamptz '2025-02-01' AS at;
  PERFORM snowflake_backfill('dated', 'id', 'at', '[20,21)');
  RETURN QUERY SELECT verdict FROM dated, snowflake_explain(id);
  PERFORM snowflake_claim_node(21);
  RETURN NEXT (snowflake_explain(snowflake_nextval())).verdict;
END
$$;
SELECT verdicts();
RESET client_min_messages;

-- With no lease on record, a statement says so once. Keys too wide for the layout are old keys.
DROP EXTENSION snowflake;
CREATE EXTENSION snowflake;
SELECT snowflake_set_layout('js53');
SELECT count(verdict) FROM generate_series(1, 3) n, snowflake_explain(snowflake_compose('2025-01-01', n, 1));
SELECT verdict, sum(ids) FROM snowflake_audit('adopted') GROUP BY 1 ORDER BY 1;

DROP TABLE "Merged", adopted, many, dated CASCADE;
DROP FUNCTION verdicts;
DROP EXTENSION snowflake;
DROP ROLE regress_monitor;
