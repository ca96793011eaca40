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

-- A time range is a range of the primary key, and prunes partitions.
CREATE TABLE events (id bigint PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE january PARTITION OF events
  FOR VALUES FROM (snowflake_min_id('2025-01-01')) TO (snowflake_min_id('2025-02-01'));
CREATE TABLE february PARTITION OF events
  FOR VALUES FROM (snowflake_min_id('2025-02-01')) TO (snowflake_min_id('2025-03-01'));
INSERT INTO events SELECT snowflake_compose(at, 1, 0)
FROM generate_series('2025-01-01'::timestamptz, '2025-02-28', '5 min') at;
ANALYZE events;
CREATE FUNCTION plan(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
  line text;
BEGIN
  FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
    RETURN NEXT regexp_replace(line, '\(''[^)]*\)', '(...)', 'g');
  END LOOP;
END
$$;
SELECT plan($$SELECT * FROM events WHERE snowflake_between(id, '2025-02-03', '2025-02-04')$$);
SELECT plan($$SELECT * FROM events
  WHERE id BETWEEN snowflake_min_id('2025-02-03', 'default') AND snowflake_max_id('2025-02-04', 'default')$$);
SELECT since, until, count(id), bool_and(snowflake_time(id) >= since AND snowflake_time(id) < until)
FROM (VALUES ('2025-02-03'::timestamptz, '2025-02-04'::timestamptz),
  ('2025-02-03 00:00:00.0001', '2025-02-04 00:00:00.0001'), ('-infinity', 'infinity'),
  ('2025-02-04', '2025-02-03'), ('-infinity', '2000-01-01'), ('2200-01-01', 'infinity')
) v (since, until) LEFT JOIN events ON snowflake_between(id, since, until)
GROUP BY 1, 2 ORDER BY 1, 2;
SELECT snowflake_between(1, NULL, '2000-01-01') IS NULL AS null_since,
  snowflake_between(1, '2025-01-01', NULL) IS NULL AS null_until,
  snowflake_between(9223372036854775807, '2025-01-01', 'infinity') AS greatest;

DROP TABLE "Merged", events;
DROP FUNCTION plan;
DROP EXTENSION snowflake;
DROP ROLE regress_monitor;
