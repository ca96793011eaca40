-- Sequences of kind snowflake: the calls, their rights, and the way there and back.
\set VERBOSITY terse
CREATE TEMP TABLE pristine AS SELECT p::text FROM pg_proc p WHERE oid < 16384;
CREATE EXTENSION snowflake;
SELECT snowflake_claim_node(7);
CREATE ROLE regress_owner;
CREATE ROLE regress_app;
GRANT CREATE ON SCHEMA public TO regress_owner;
CREATE FUNCTION is_id(value bigint) RETURNS boolean LANGUAGE plpgsql AS
  'BEGIN RETURN value > 1e15 AND snowflake_node(value) = 7; END';

-- Plans that were kept from before the extension reach it too.
CREATE SEQUENCE plain;
PREPARE last AS SELECT lastval() AS last;
SELECT nextval('plain');
EXECUTE last;
CREATE EXTENSION snowflake_sequences;
SELECT count(*) AS changed FROM (SELECT p::text FROM pg_proc p WHERE oid < 16384 EXCEPT TABLE pristine) p;

SET ROLE regress_owner;
CREATE TABLE orders (id bigserial PRIMARY KEY, item text);
PREPARE add AS INSERT INTO orders DEFAULT VALUES RETURNING is_id(id);
EXECUTE add;
EXECUTE add;
SELECT snowflake_set_sequence_kind('orders_id_seq', 'snowflake');
SELECT snowflake_set_sequence_kind('orders_id_seq', 'Snowflake');
EXECUTE add;
EXECUTE last \gset
SELECT max(id) = :last AS lastval, max(id) = currval(pg_get_serial_sequence('orders', 'id')) AS currval,
  max(id) = snowflake_currval() AS snowflake_currval FROM orders;
SELECT relation, id_column, column_default FROM snowflake_columns;
-- Monitoring sees a sequence that is used up, and can tell it by the sign.
SELECT last_value = max_value AS is_parked, max_value FROM pg_sequences WHERE sequencename = 'orders_id_seq';
RESET ROLE;

-- Every way to call it.
CREATE FUNCTION inlined() RETURNS bigint LANGUAGE sql RETURN nextval('orders_id_seq');
CREATE PROCEDURE put(id bigint) LANGUAGE sql AS 'INSERT INTO orders VALUES (id, ''call'')';
PREPARE put (bigint) AS INSERT INTO orders VALUES ($1, 'execute');
CALL put(nextval('orders_id_seq'));
EXECUTE put(nextval('orders_id_seq'));
INSERT INTO orders VALUES (inlined(), 'inlined'), (nextval('orders_id_seq'::text), 'by name');
DO $$ DECLARE id bigint := nextval('orders_id_seq'); BEGIN INSERT INTO orders VALUES (id, 'plpgsql'); END $$;
COPY orders (item) FROM stdin;
copy
copy
\.
ALTER TABLE orders ADD extra bigint DEFAULT nextval('orders_id_seq');
SELECT item, count(DISTINCT id) AS ids, bool_and(is_id(id) AND is_id(extra)), count(DISTINCT extra) AS extras
FROM orders WHERE item IS NOT NULL GROUP BY 1 ORDER BY 1;
ALTER TABLE orders DROP extra;
SELECT nextval(NULL), currval(NULL), setval('orders_id_seq', NULL);

-- COPY inserts in batches, for either kind: a row does not find the others of its batch in the table.
CREATE TABLE batched (id bigserial, n integer);
CREATE FUNCTION is_empty() RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN NOT EXISTS (TABLE batched); END';
ALTER TABLE batched ADD CHECK (is_empty());
COPY batched (n) FROM stdin;
1
2
\.
TRUNCATE batched;
SELECT snowflake_set_sequence_kind('batched_id_seq', 'snowflake');
COPY batched (n) FROM stdin;
1
2
\.
SELECT count(DISTINCT id), bool_and(is_id(id)) FROM batched;
DROP TABLE batched;

-- lastval follows the latest sequence, even an identity's.
CREATE TABLE log (n integer GENERATED ALWAYS AS IDENTITY);
SELECT is_id(nextval('orders_id_seq')), nextval('plain'), lastval(), nextval('orders_id_seq') = lastval() AS same;
INSERT INTO log DEFAULT VALUES;
SELECT lastval(), is_id(currval('orders_id_seq'));

-- setval and restarts are accepted, unless they are meant to reserve values.
SELECT is_id(nextval('orders_id_seq')), setval('orders_id_seq', 5), currval('orders_id_seq'), lastval();
SELECT setval('orders_id_seq', 9, false), currval('orders_id_seq'), is_id(nextval('orders_id_seq'));
SELECT setval('orders_id_seq', nextval('orders_id_seq') + 99);
SELECT setval('orders_id_seq', nextval('orders_id_seq') + 2000000);
SELECT setval('orders_id_seq', last_value + 100) FROM orders_id_seq;
DO $$BEGIN EXECUTE 'ALTER SEQUENCE orders_id_seq RESTART WITH ' || nextval('orders_id_seq') + 100; END$$;
SELECT bool_and(setval('orders_id_seq', nextval('orders_id_seq') + 1) < nextval('orders_id_seq')) FROM generate_series(1, 20);
SELECT setval('orders_id_seq', snowflake_max_id(clock_timestamp() + '0.3 s')) < nextval('orders_id_seq') AS is_passed;
SELECT setval('orders_id_seq', snowflake_min_id(now() + '1 day'));
ALTER SEQUENCE orders_id_seq RESTART WITH 9000000000000000000;
SELECT is_id(setval('orders_id_seq', max(id))) FROM orders;
ALTER SEQUENCE orders_id_seq RESTART WITH 1000 START 1;
EXECUTE add;
DISCARD SEQUENCES;
SELECT currval('orders_id_seq');
SELECT lastval();
SELECT setval('orders_id_seq', 9, false), currval('orders_id_seq');
SELECT nextval('orders_id_seq') = currval('orders_id_seq');

-- The mark stays.
ALTER SEQUENCE orders_id_seq NO MAXVALUE;
ALTER SEQUENCE orders_id_seq CYCLE;
ALTER SEQUENCE orders_id_seq MINVALUE 1 MAXVALUE 1000 RESTART;
ALTER SEQUENCE orders_id_seq AS integer;
ALTER SEQUENCE orders_id_seq INCREMENT -1;
ALTER SEQUENCE orders_id_seq AS bigint RESTART NO CYCLE START 5 CACHE 20;
SELECT cache_size, start_value FROM pg_sequences WHERE sequencename = 'orders_id_seq';
ALTER SEQUENCE orders_id_seq RENAME TO renamed;
EXECUTE add;
ALTER SEQUENCE renamed RENAME TO orders_id_seq;

-- PostgreSQL's usual rights.
SET ROLE regress_app;
SELECT nextval('orders_id_seq');
SELECT currval('orders_id_seq');
SELECT lastval();
SELECT snowflake_set_sequence_kind('orders_id_seq', 'local');
SELECT snowflake_attach_sequences();
RESET ROLE;
GRANT USAGE ON orders_id_seq TO regress_app;
SET ROLE regress_app;
SELECT nextval('orders_id_seq') = lastval();
SELECT setval('orders_id_seq', 1);
RESET ROLE;
BEGIN;
REVOKE EXECUTE ON FUNCTION nextval FROM PUBLIC;
SET ROLE regress_app;
SELECT nextval('orders_id_seq');
ROLLBACK;
REVOKE USAGE ON orders_id_seq FROM regress_app;
SET ROLE regress_app;
SELECT nextval('orders_id_seq');
RESET ROLE;
BEGIN READ ONLY;
SELECT nextval('orders_id_seq');
ROLLBACK;

-- Keys that are ahead of the ids count, even if the sequence has only been set past them.
CREATE SEQUENCE ahead;
SELECT setval('ahead', 9000000000000000000, false);
SELECT snowflake_set_sequence_kind('ahead', 'snowflake');
DROP SEQUENCE ahead;

-- A client may take a block below each value, or above it.
CREATE SEQUENCE blocks INCREMENT 50;
SELECT snowflake_set_sequence_kind('blocks', 'snowflake');
WITH drawn AS MATERIALIZED (SELECT nextval('blocks') AS value, snowflake_nextval() AS single FROM generate_series(1, 500))
SELECT count(*), count(DISTINCT id), bool_and(is_id(id))
FROM (SELECT generate_series(value - 50, value + 49) FROM drawn UNION ALL SELECT single FROM drawn) ids (id);
ALTER SEQUENCE blocks INCREMENT 2049;
ALTER SEQUENCE blocks INCREMENT 2048;
SELECT bool_and(snowflake_sequence(nextval('blocks')) = 2048) FROM generate_series(1, 5);
DROP SEQUENCE blocks;
SELECT lastval();

-- Refusals.
\set VERBOSITY default
\set SHOW_CONTEXT never
CREATE DOMAIN small AS numeric(12);
CREATE TABLE narrow (id serial PRIMARY KEY);
CREATE TABLE wide (id bigserial PRIMARY KEY);
CREATE TABLE middle (id bigint PRIMARY KEY REFERENCES wide);
CREATE TABLE far (wide_id integer REFERENCES middle);
CREATE SEQUENCE shared;
CREATE TABLE sharer (n small DEFAULT nextval('shared'));
CREATE TABLE always (id bigint GENERATED ALWAYS AS IDENTITY);
CREATE SEQUENCE ahead START 9000000000000000000;
SELECT nextval('ahead');
SELECT snowflake_set_sequence_kind('narrow_id_seq', 'snowflake');
SELECT snowflake_set_sequence_kind('wide_id_seq', 'snowflake');
SELECT snowflake_set_sequence_kind('shared', 'snowflake');
SELECT snowflake_set_sequence_kind('always_id_seq', 'snowflake');
SELECT snowflake_set_sequence_kind('ahead', 'snowflake');
SELECT snowflake_set_sequence_kind('wide', 'snowflake');
SELECT snowflake_set_sequence_kind('shared', 'galloc');
SELECT snowflake_set_sequence_kind(NULL, 'local');
DROP TABLE narrow, wide, middle, far, sharer, always;
\set VERBOSITY terse

-- A sequence that adoption has retired is not of this kind.
CREATE SEQUENCE retired MINVALUE -9000000000000000002 MAXVALUE -9000000000000000001;
SELECT setval('retired', -9000000000000000001);
SELECT nextval('retired');

-- Going back keeps a writer's remainder, and the checkup finds a local key that counts among ids.
CREATE TABLE odd (id bigserial PRIMARY KEY);
ALTER SEQUENCE odd_id_seq INCREMENT 2;
SELECT snowflake_set_sequence_kind('odd_id_seq', 'snowflake');
INSERT INTO odd VALUES (4);
SELECT snowflake_set_sequence_kind('odd_id_seq', 'local');
SELECT nextval('odd_id_seq');
ALTER SEQUENCE odd_id_seq NO MAXVALUE;
SELECT is_id(setval('odd_id_seq', snowflake_nextval()));
SELECT problem FROM snowflake_checkup() WHERE problem ~ 'odd';
DROP TABLE odd;

-- A restore's setval stands for keys that the table may no longer have.
CREATE SEQUENCE restored;
SELECT snowflake_set_sequence_kind('restored', 'snowflake');
SET check_function_bodies = off;
SELECT setval('restored', 100), setval('restored', 7), is_id(setval('restored', nextval('restored')));
RESET check_function_bodies;
-- Any other writes no catalog, where it would wait for other transactions.
SELECT setval('restored', 5000), setval('restored', last_value + 1, false) < 0 AS is_accepted FROM restored;
-- Only a value that was drawn can start a block.
SELECT pg_sleep(0.05);
SELECT setval('restored', id) < setval('restored', id + 2) AS is_accepted FROM snowflake_min_id(now()) id;
SELECT snowflake_set_sequence_kind('restored', 'local');
SELECT nextval('restored');
DROP SEQUENCE restored;

-- Going back counts on from the old place, or from the highest small key, and stops short of any id.
SET ROLE regress_owner;
DELETE FROM orders WHERE id < 3;
BEGIN;
SELECT snowflake_set_sequence_kind('orders_id_seq', 'local');
SELECT nextval('orders_id_seq'), currval('orders_id_seq'), lastval();
ROLLBACK;
EXECUTE add;
INSERT INTO orders VALUES (9999999999999);
SELECT snowflake_set_sequence_kind('orders_id_seq', 'local');
UPDATE orders SET id = 41 WHERE id = 9999999999999;
SELECT snowflake_set_sequence_kind('orders_id_seq', 'local');
SELECT is_id(currval('orders_id_seq')), nextval('orders_id_seq');
SELECT setval('orders_id_seq', 10000000000000);
-- After another switch, currval does not go back to the id from before.
BEGIN;
SELECT snowflake_set_sequence_kind('orders_id_seq', 'snowflake');
SELECT currval('orders_id_seq');
ROLLBACK;

-- An identity becomes a serial, into which the same roles may insert, and comes back.
CREATE TABLE parts (id bigint GENERATED BY DEFAULT AS IDENTITY, kind integer) PARTITION BY LIST (kind);
CREATE TABLE part PARTITION OF parts DEFAULT;
GRANT INSERT, SELECT ON parts TO regress_app;
INSERT INTO parts DEFAULT VALUES;
SELECT snowflake_set_sequence_kind('parts_id_seq', 'snowflake');
SELECT table_name, is_identity, column_default FROM information_schema.columns
WHERE table_name = 'parts' AND column_name = 'id';
SET ROLE regress_app;
INSERT INTO parts DEFAULT VALUES RETURNING is_id(id);
SET ROLE regress_owner;
SELECT snowflake_set_sequence_kind('parts_id_seq', 'local');
SELECT is_identity, column_default FROM information_schema.columns WHERE table_name = 'parts' AND column_name = 'id';
SET ROLE regress_app;
INSERT INTO parts DEFAULT VALUES RETURNING id;
SELECT nextval('parts_id_seq');
SET ROLE regress_owner;
-- The owner's grant outlasts both switches, and so does a partition's default, which it can have only before 17.
GRANT USAGE ON parts_id_seq TO PUBLIC;
DO $$BEGIN
  IF current_setting('server_version_num')::int < 170000 THEN ALTER TABLE part ALTER id SET DEFAULT nextval('parts_id_seq'); END IF;
END$$;
SELECT snowflake_set_sequence_kind('parts_id_seq', 'snowflake'), snowflake_set_sequence_kind('parts_id_seq', 'local');
INSERT INTO part DEFAULT VALUES RETURNING id;
SELECT has_sequence_privilege('public', 'parts_id_seq', 'USAGE');
RESET ROLE;

-- With the extension gone, a key gets an error, even after a restart that no trigger sees.
SELECT snowflake_set_sequence_kind('orders_id_seq', 'snowflake');
TRUNCATE orders RESTART IDENTITY;
EXECUTE add;
TRUNCATE orders RESTART IDENTITY;
DROP EXTENSION snowflake;
EXECUTE add;
TRUNCATE orders RESTART IDENTITY;
DROP EXTENSION snowflake_sequences;
SELECT count(*) AS changed FROM (SELECT p::text FROM pg_proc p WHERE oid < 16384 EXCEPT TABLE pristine) p;
EXECUTE add;
SELECT nextval('plain');
SELECT * FROM snowflake_checkup() WHERE problem ~ 'sequence';
CREATE EXTENSION snowflake_sequences;
EXECUTE add;

SET client_min_messages = warning;
DROP EXTENSION snowflake CASCADE;
SELECT count(*) AS changed FROM (SELECT p::text FROM pg_proc p WHERE oid < 16384 EXCEPT TABLE pristine) p;
DROP ROUTINE is_id, is_empty, inlined, put;
DROP TABLE log;
DROP SEQUENCE plain, shared, ahead, retired;
DROP DOMAIN small;
DROP OWNED BY regress_owner, regress_app;
DROP ROLE regress_owner, regress_app;
