-- snowflake_adopt on keys, references and sequences, called by an owner who is no superuser.
CREATE EXTENSION snowflake;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE ROLE regress_owner;
CREATE ROLE regress_app;
CREATE SCHEMA "Sales" AUTHORIZATION regress_owner;
GRANT USAGE ON SCHEMA "Sales" TO regress_app;
SET ROLE regress_owner;
SET search_path = "Sales", public;

CREATE VIEW narrow_columns AS
  SELECT attrelid::regclass::text COLLATE "C", string_agg(attname, ', ' ORDER BY attnum)
  FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
  WHERE relnamespace = '"Sales"'::regnamespace AND relkind IN ('r', 'p', 'v') AND attnum > 0
    AND atttypid IN ('int2'::regtype, 'int4'::regtype)
  GROUP BY 1 ORDER BY 1;

CREATE TABLE orders (id serial PRIMARY KEY, replaces int REFERENCES orders, item text);
CREATE TABLE lines (order_id int REFERENCES orders, line int, PRIMARY KEY (line, order_id));
CREATE TABLE "Line ""notes""" ("Order %s" smallint, line int,
  FOREIGN KEY ("Order %s", line) REFERENCES lines (order_id, line) ON DELETE CASCADE);
CREATE TABLE events (order_id int REFERENCES orders, day int) PARTITION BY RANGE (day);
CREATE TABLE events_1 (day int, order_id int);
ALTER TABLE events ATTACH PARTITION events_1 DEFAULT;
CREATE TABLE quotes (id int PRIMARY KEY DEFAULT nextval('orders_id_seq'));
CREATE TABLE audit ("orderId" int, first_order_id int, order_ids int[], border_id int);
CREATE VIEW last_order AS SELECT max(id) AS id FROM orders;
CREATE FUNCTION new_order() RETURNS bigint LANGUAGE sql AS 'INSERT INTO orders DEFAULT VALUES; SELECT lastval()';
INSERT INTO orders (item) VALUES ('tea'), ('milk');
INSERT INTO lines VALUES (2, 1);
INSERT INTO "Line ""notes""" VALUES (2, 1);
INSERT INTO events VALUES (2, 1);

-- These are obstacles, until they are mended or accepted.
SELECT note FROM snowflake_adopt('orders', dry_run => true) WHERE note LIKE '%accept%';
DROP FUNCTION new_order;
ALTER TABLE audit DROP "orderId", DROP first_order_id, DROP order_ids, DROP border_id;

-- Without a claim the dry run says so, and the real run refuses.
SELECT note FROM snowflake_adopt('orders', dry_run => true) WHERE note LIKE 'obstacle%';
SELECT snowflake_adopt('orders');
\echo :LAST_ERROR_SQLSTATE

-- Ids from an earlier epoch are refused. Neither that nor a dry run claims a node.
RESET ROLE;
SET snowflake.auto_claim = on;
SET ROLE regress_owner;
CREATE TABLE tweets (id bigint PRIMARY KEY);
INSERT INTO tweets VALUES (9000000000000000000);
SELECT snowflake_adopt('tweets');
SELECT snowflake_adopt('tweets', dry_run => true);
SELECT count(*) > 0 FROM snowflake_adopt('orders', dry_run => true);
SELECT state, (SELECT count(*) FROM node_registry) FROM snowflake_status;
RESET ROLE;
RESET snowflake.auto_claim;
SELECT snowflake_claim_node(node_id => 1);
SET ROLE regress_owner;

CREATE TEMP TABLE planned AS SELECT * FROM snowflake_adopt('orders', dry_run => true) WITH ORDINALITY;
-- The plan. A view's text differs between versions.
SELECT regexp_replace(statement, ' AS SELECT.*', ' AS ...'), rewrites, note FROM planned
ORDER BY ordinality;
TABLE narrow_columns;

-- A view that cannot be created again is an obstacle. If forced, its failure undoes the earlier steps.
CREATE FUNCTION label(int) RETURNS text LANGUAGE sql AS 'SELECT $1::text';
CREATE VIEW labels AS SELECT label(id) FROM orders;
SELECT note FROM snowflake_adopt('orders', dry_run => true) WHERE note LIKE '%label%';
\set VERBOSITY sqlstate
SELECT snowflake_adopt('orders');
SELECT snowflake_adopt('orders', force => true);
\set VERBOSITY default
SELECT pg_typeof(id), pg_get_serial_sequence('orders', 'id') FROM last_order;
DROP VIEW labels;

-- The real run does what the dry run listed, whatever the search path holds.
CREATE FUNCTION format(text, regclass) RETURNS text LANGUAGE sql AS 'SELECT (1 / 0)::text';
CREATE FUNCTION snowflake_nextval() RETURNS bigint LANGUAGE sql AS 'SELECT 0';
CREATE AGGREGATE max(bigint) (sfunc = int8smaller, stype = bigint);
CREATE TEMP TABLE pg_depend ();
SET search_path = "Sales", public, pg_catalog;
CREATE TEMP TABLE done AS SELECT * FROM snowflake_adopt('orders') WITH ORDINALITY;
DROP FUNCTION format(text, regclass), "Sales".snowflake_nextval();
DROP AGGREGATE max(bigint);
DROP TABLE pg_temp.pg_depend;
SET search_path = "Sales", public;
(TABLE planned EXCEPT TABLE done) UNION ALL (TABLE done EXCEPT TABLE planned);
TABLE narrow_columns;

-- Old ids stay, new ones reach every reference, and the other table keeps the sequence.
SELECT id, item FROM orders ORDER BY id;
INSERT INTO orders (item) VALUES ('cake') RETURNING snowflake_node(id);
INSERT INTO lines SELECT id, 1 FROM last_order;
INSERT INTO "Line ""notes""" SELECT id, 1 FROM last_order;
INSERT INTO events SELECT id, 1 FROM last_order;
INSERT INTO events VALUES (77, 1);
INSERT INTO quotes DEFAULT VALUES RETURNING id;

-- A second run has no step. A later narrow reference is all that a third widens.
SELECT count(*) FROM snowflake_adopt('orders');
CREATE TABLE refunds (order_id int REFERENCES orders);
SELECT statement FROM snowflake_adopt('orders') WHERE statement IS NOT NULL;
DROP TABLE orders, lines, "Line ""notes""", events, audit, refunds, quotes CASCADE;

-- The old sequence stays owned and gives no number, until it is put back as the manual says.
CREATE TABLE fenced (id serial PRIMARY KEY);
INSERT INTO fenced DEFAULT VALUES;
SELECT count(*) > 0 FROM snowflake_adopt('fenced');
SELECT pg_get_serial_sequence('fenced', 'id');
\set VERBOSITY sqlstate
INSERT INTO fenced VALUES (nextval('fenced_id_seq'));
SELECT setval('fenced_id_seq', max(id)) FROM fenced;
\set VERBOSITY default
ALTER SEQUENCE fenced_id_seq NO MINVALUE NO MAXVALUE START 1 RESTART;
SELECT setval('fenced_id_seq', max(id)) FROM fenced;
ALTER TABLE fenced ALTER id SET DEFAULT nextval('fenced_id_seq');
INSERT INTO fenced DEFAULT VALUES RETURNING id;

-- A shared sequence is fenced with the last key that uses it.
CREATE TABLE sharer (id int PRIMARY KEY DEFAULT nextval('fenced_id_seq'));
SELECT count(*) FROM snowflake_adopt('fenced') WHERE note LIKE 'fenced%';
SELECT count(*) FROM snowflake_adopt('sharer') WHERE note LIKE 'fenced%';
DROP TABLE fenced, sharer;

-- widen_only widens the sequence of a key that is bigint already.
CREATE TABLE short (id serial PRIMARY KEY);
ALTER TABLE short ALTER id TYPE bigint;
CREATE TABLE capped (id bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 2147483647) PRIMARY KEY);
CREATE TABLE chosen (id bigint GENERATED ALWAYS AS IDENTITY (MAXVALUE 5000) PRIMARY KEY);
SELECT statement, note FROM unnest('{short,capped,chosen}'::regclass[]) t, snowflake_adopt(t, widen_only => true);
SELECT setval('short_id_seq', 2147483647), setval('capped_id_seq', 2147483647);
INSERT INTO short DEFAULT VALUES RETURNING id;
INSERT INTO capped DEFAULT VALUES RETURNING id;
DROP TABLE short, capped, chosen;

-- Both kinds of identity. The application has no right but INSERT.
CREATE TABLE always (id smallint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE by_default (id int GENERATED BY DEFAULT AS IDENTITY, day int) PARTITION BY LIST (day);
CREATE TABLE by_default_1 PARTITION OF by_default DEFAULT;
GRANT INSERT ON always, by_default, by_default_1 TO regress_app;
SELECT * FROM snowflake_adopt('always');
SELECT statement FROM snowflake_adopt('by_default', 'id') WHERE statement IS NOT NULL;
SET ROLE regress_app;
INSERT INTO always DEFAULT VALUES;
INSERT INTO by_default DEFAULT VALUES;
INSERT INTO by_default_1 DEFAULT VALUES;
SET ROLE regress_owner;
SELECT snowflake_node(id) FROM always UNION ALL SELECT snowflake_node(id) FROM by_default;
DROP TABLE always, by_default;

-- A bigint key is not rewritten, under a domain or as a partition key either.
CREATE DOMAIN big_id AS bigint CHECK (VALUE > 0);
CREATE SEQUENCE photo_numbers;
CREATE FUNCTION next_id() RETURNS bigint LANGUAGE sql AS $$SELECT nextval('"Sales".photo_numbers')$$;
CREATE TABLE photos (id big_id PRIMARY KEY DEFAULT next_id());
INSERT INTO photos DEFAULT VALUES;
SELECT pg_relation_filenode('photos') AS file \gset
SELECT * FROM snowflake_adopt('photos');
SELECT pg_relation_filenode('photos') = :file, count(*) FROM snowflake_adopt('photos');
CREATE TABLE ranged (id bigserial PRIMARY KEY CHECK (id < 1000)) PARTITION BY RANGE (id);
CREATE TABLE ranged_1 PARTITION OF ranged FOR VALUES FROM (1) TO (1000);
SELECT note FROM snowflake_adopt('ranged', dry_run => true) WHERE statement IS NULL;

-- A default in the manner of pgEdge's names its sequence. snowflake_id() counts as adopted.
CREATE FUNCTION edge_nextval(regclass) RETURNS bigint LANGUAGE sql AS 'SELECT nextval($1)';
CREATE TABLE edge (id bigserial PRIMARY KEY);
ALTER TABLE edge ALTER id SET DEFAULT edge_nextval('edge_id_seq');
SELECT * FROM snowflake_adopt('edge');
ALTER TABLE edge ALTER id SET DEFAULT snowflake_id();
SELECT count(*) FROM snowflake_adopt('edge');

-- A circle of keys, inheritance on both sides, and a foreign key on one partition only.
CREATE TABLE hens (id serial PRIMARY KEY);
CREATE TABLE bantams (UNIQUE (id)) INHERITS (hens);
CREATE TABLE eggs (id int PRIMARY KEY REFERENCES hens);
ALTER TABLE hens ADD FOREIGN KEY (id) REFERENCES eggs DEFERRABLE;
CREATE TABLE prizes (winner int, year int);
CREATE TABLE bantam_prizes (FOREIGN KEY (winner) REFERENCES bantams (id)) INHERITS (prizes);
CREATE TABLE meals (eater int, day int) PARTITION BY LIST (day);
CREATE TABLE meals_1 PARTITION OF meals (FOREIGN KEY (eater) REFERENCES eggs) FOR VALUES IN (1);
CREATE TABLE meals_2 PARTITION OF meals DEFAULT;
SELECT statement FROM snowflake_adopt('hens') WHERE rewrites;
INSERT INTO bantams DEFAULT VALUES RETURNING snowflake_node(id);

-- A partitioned parent with a composite key that refers to itself.
CREATE TABLE posts (id serial, day int, parent int, PRIMARY KEY (id, day),
  FOREIGN KEY (parent, day) REFERENCES posts) PARTITION BY LIST (day);
CREATE TABLE posts_1 PARTITION OF posts FOR VALUES IN (1);
CREATE TABLE posts_2 PARTITION OF posts DEFAULT;
CREATE TABLE likes (post int, day int, FOREIGN KEY (post, day) REFERENCES posts);
INSERT INTO posts (day) VALUES (1), (2);
INSERT INTO likes VALUES (2, 2);
SELECT statement FROM snowflake_adopt('posts', 'id') WHERE rewrites;
WITH post AS (INSERT INTO posts (day, parent) VALUES (2, 2) RETURNING id, day)
INSERT INTO likes TABLE post RETURNING snowflake_node(post);
TABLE narrow_columns;

RESET ROLE;
SET client_min_messages = warning;
DROP OWNED BY regress_owner, regress_app CASCADE;
DROP ROLE regress_owner, regress_app;
DROP EXTENSION snowflake;
