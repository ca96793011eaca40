-- What snowflake_adopt refuses.
CREATE EXTENSION snowflake;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET client_min_messages = error;
SELECT snowflake_claim_node(node_id => 1);
CREATE ROLE regress_owner;
CREATE ROLE regress_other;
CREATE SCHEMA shop;
CREATE SCHEMA closed;
GRANT ALL ON SCHEMA shop TO PUBLIC;
SET search_path = shop, public;
SET SESSION AUTHORIZATION regress_owner;

-- Arguments.
CREATE TABLE t (id serial PRIMARY KEY, label text);
CREATE TABLE pairs (a int, b int, PRIMARY KEY (a, b));
CREATE TABLE heir () INHERITS (t);
SELECT snowflake_adopt(NULL);
SELECT snowflake_adopt('t', dry_run => NULL);
SELECT snowflake_adopt(0);
SELECT snowflake_adopt('t_id_seq');
\set VERBOSITY terse
SELECT snowflake_adopt('node_registry');
\set VERBOSITY default
SELECT snowflake_adopt('pairs');
SELECT snowflake_adopt('heir');
SELECT snowflake_adopt('heir', 'id');
SELECT snowflake_adopt('t', 'label');
SELECT snowflake_adopt('t', '');
SELECT snowflake_adopt('t', 'ctid');
SELECT snowflake_adopt('t', repeat('é', 500000)::name);

-- Only the dry run works under an old snapshot.
BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SELECT count(*) FROM snowflake_adopt('t', dry_run => true);
SELECT snowflake_adopt('t');
ROLLBACK;

-- Keys whose values come from elsewhere, and an identity whose sequence is shared.
CREATE TABLE details (id int PRIMARY KEY REFERENCES t);
SELECT snowflake_adopt('details');
CREATE TABLE computed (n bigint, id bigint PRIMARY KEY GENERATED ALWAYS AS (n + 1) STORED);
SELECT snowflake_adopt('computed');
CREATE TABLE lender (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE borrower (id int DEFAULT nextval('lender_id_seq'));
SELECT snowflake_adopt('lender');
CREATE TABLE ranged (id serial PRIMARY KEY) PARTITION BY RANGE (id);
SELECT note FROM snowflake_adopt('ranged', dry_run => true) WHERE statement IS NULL;
SELECT snowflake_adopt('ranged');

-- Every obstacle is named at once.
CREATE TABLE by_hash (ref int REFERENCES t) PARTITION BY HASH (ref);
CREATE TABLE by_expression (ref int REFERENCES t) PARTITION BY LIST ((ref % 2));
CREATE TABLE doubled (ref int REFERENCES t, twice int GENERATED ALWAYS AS (ref * 2) STORED);
CREATE DOMAIN small_id AS int CHECK (VALUE > 0);
CREATE TABLE with_domain (ref small_id REFERENCES t);
CREATE TYPE shape AS (ref int);
CREATE TABLE typed OF shape (FOREIGN KEY (ref) REFERENCES t);
CREATE TABLE mother (ref int REFERENCES t);
CREATE TABLE father (ref int);
CREATE TABLE child () INHERITS (mother, father);
CREATE INDEX ranges ON details USING brin (id int4_minmax_multi_ops);
CREATE INDEX plain_ranges ON details USING brin (id);
CREATE TABLE archive (old_rows t[]);
CREATE FUNCTION newest() RETURNS int RETURN (SELECT max(id) FROM t);
CREATE VIEW v AS SELECT id FROM t;
CREATE FUNCTION all_of_v() RETURNS SETOF v LANGUAGE sql AS 'TABLE v';
GRANT SELECT ON v TO regress_other WITH GRANT OPTION;
GRANT ALL ON t TO regress_other;
CREATE VIEW locked_in AS SELECT id FROM t;
CREATE VIEW member AS SELECT id FROM t;
SET SESSION AUTHORIZATION regress_other;
GRANT SELECT ON v TO PUBLIC;
CREATE TABLE theirs (ref int REFERENCES t);
RESET SESSION AUTHORIZATION;
ALTER VIEW locked_in SET SCHEMA closed;
ALTER EXTENSION plpgsql ADD VIEW member;
SET SESSION AUTHORIZATION regress_owner;
SELECT note FROM snowflake_adopt('t', dry_run => true) WHERE note LIKE 'obstacle%';
\set VERBOSITY terse
SELECT snowflake_adopt('t');
\set VERBOSITY default
SELECT pg_typeof(max(id)) FROM t;

CREATE VIEW hen AS SELECT a FROM pairs;
CREATE VIEW egg AS SELECT a FROM hen;
CREATE OR REPLACE VIEW hen AS SELECT a FROM pairs UNION TABLE egg;
SELECT snowflake_adopt('pairs', 'a');

-- Copies elsewhere must be widened first.
RESET SESSION AUTHORIZATION;
CREATE TABLE published (id int PRIMARY KEY);
CREATE PUBLICATION regress_feed FOR TABLE published;
CREATE FOREIGN DATA WRAPPER regress_wrapper;
CREATE SERVER regress_far FOREIGN DATA WRAPPER regress_wrapper;
CREATE TABLE near (ref int REFERENCES published);
CREATE FOREIGN TABLE far () INHERITS (near) SERVER regress_far;
SELECT note FROM snowflake_adopt('published', dry_run => true) WHERE statement IS NULL;

-- A publication's column list is in the way. PostgreSQL 14 has none, and so nothing to refuse.
SELECT current_setting('server_version_num')::int >= 150000 AS has_lists \gset
\if :has_lists
ALTER PUBLICATION regress_feed SET TABLE published (id);
\endif
SELECT count(*) = :'has_lists'::boolean::int FROM snowflake_adopt('published', dry_run => true)
WHERE note LIKE 'obstacle: publication of table shop.published%';

ALTER EXTENSION plpgsql DROP VIEW shop.member;
DROP PUBLICATION regress_feed;
DROP FOREIGN DATA WRAPPER regress_wrapper CASCADE;
DROP EXTENSION snowflake;
DROP SCHEMA shop, closed CASCADE;
DROP ROLE regress_owner, regress_other;
