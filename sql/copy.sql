-- COPY inserts in batches, although the default is volatile.
\set VERBOSITY terse
SET client_min_messages = warning;
CREATE EXTENSION snowflake;
SELECT snowflake_claim_node(7);

-- A row of a batch does not find the others in the table.
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n integer);
CREATE FUNCTION count_rows() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
  RAISE WARNING 'the table has % rows', (SELECT count(*) FROM t);
  RETURN true;
END
$$;
ALTER TABLE t ADD CHECK (count_rows());
COPY t (n) FROM stdin;
1
2
\.
ALTER TABLE t ALTER id SET DEFAULT snowflake_id();
COPY t (n) FROM stdin;
3
4
\.
SELECT array_agg(n ORDER BY id), max(id) = snowflake_currval() AS is_currval FROM t;
DROP TABLE t;

-- A new column gets an id for each row, even from a trigger during a COPY.
CREATE TABLE old AS SELECT generate_series(1, 100) AS n;
ALTER TABLE old ADD direct bigint DEFAULT snowflake_nextval();
CREATE FUNCTION add_column() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('ALTER TABLE old ADD %I bigint DEFAULT snowflake_nextval()', lower(TG_WHEN));
  RETURN NULL;
END
$$;
CREATE TABLE t (id bigint DEFAULT snowflake_nextval(), n integer);
CREATE TRIGGER early BEFORE INSERT ON t EXECUTE FUNCTION add_column();
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION add_column();
COPY t (n) FROM stdin;
1
\.
SELECT count(DISTINCT direct) AS direct, count(DISTINCT before) AS before,
  count(DISTINCT after) AS after FROM old;
DROP TABLE t, old;

-- A function that uses its argument twice gets one id.
CREATE FUNCTION twice(id bigint) RETURNS bigint[] LANGUAGE sql RETURN ARRAY[id, id];
CREATE TABLE t (ids bigint[] DEFAULT twice(snowflake_nextval()), n integer);
COPY t (n) FROM stdin;
1
\.
SET cpu_operator_cost = 0;
COPY t (n) FROM stdin;
2
\.
RESET cpu_operator_cost;
DELETE FROM t RETURNING ids[1] = ids[2] AS same;

-- The right that counts is that on the function in the default.
CREATE ROLE regress_loader;
GRANT INSERT ON t TO regress_loader;
REVOKE EXECUTE ON FUNCTION snowflake_nextval FROM PUBLIC;
SET ROLE regress_loader;
\copy t (n) FROM /dev/null
RESET ROLE;
GRANT EXECUTE ON FUNCTION snowflake_nextval TO regress_loader;
REVOKE EXECUTE ON FUNCTION snowflake_internal.nextval_for_copy FROM PUBLIC;
SET ROLE regress_loader;
COPY t (n) FROM stdin;
2
\.
RESET ROLE;
SELECT count(*) FROM t;

DROP TABLE t;
DROP FUNCTION count_rows, add_column, twice;
DROP EXTENSION snowflake;
DROP ROLE regress_loader;
