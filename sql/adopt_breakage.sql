-- What snowflake_adopt says will break, and also, accept, widen_only and force.
CREATE EXTENSION snowflake;
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
SET client_min_messages = warning;
CREATE SCHEMA s;
SET search_path = s, public;

-- widen_only needs no claim, and keeps a sequence or an identity, now as wide as the key.
CREATE TABLE early (id serial PRIMARY KEY, twin int GENERATED ALWAYS AS IDENTITY);
CREATE FUNCTION newest() RETURNS int LANGUAGE sql AS 'SELECT max(id) FROM early';
SELECT statement, regexp_replace(note, '\d+ (kB|bytes)', 'SIZE') FROM snowflake_adopt('early', widen_only => true);
SELECT setval('early_id_seq', 5000000000);
INSERT INTO early DEFAULT VALUES RETURNING id;
SELECT count(*) FROM snowflake_adopt('early', widen_only => true);
SELECT snowflake_claim_node(node_id => 1);
SELECT snowflake_adopt('early');
\echo :LAST_ERROR_SQLSTATE
SELECT statement, note FROM snowflake_adopt('early', 'id', force => true);
DROP TABLE early;
DROP FUNCTION newest;

-- Code that is certain to break.
CREATE TABLE t (id serial PRIMARY KEY, label text, n int);
CREATE TABLE t_log (LIKE t);
CREATE TABLE notes (at date, subject int, n int);
CREATE SEQUENCE old;
CREATE FUNCTION bump(text, int) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION on_t() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.id := nextval('old');
  PERFORM bump(concat('a', ','), NEW.id), pg_advisory_xact_lock(1, NEW."id");
  INSERT INTO t_log SELECT NEW.*;
  INSERT INTO notes (n, subject) VALUES (coalesce(NEW.n, 0), NEW.id);
  RETURN NEW;
END $$;
CREATE TRIGGER on_t BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION on_t();
CREATE FUNCTION all_ids() RETURNS SETOF integer LANGUAGE sql AS 'SELECT x.id FROM s.t AS x';
CREATE FUNCTION listing() RETURNS TABLE (a text, b int) LANGUAGE plpgsql
  AS 'BEGIN RETURN QUERY SELECT label, id FROM t; END';
CREATE FUNCTION add() RETURNS bigint LANGUAGE plpgsql
  AS 'DECLARE made integer; BEGIN INSERT INTO t DEFAULT VALUES RETURNING id INTO made; RETURN made; END';
CREATE FUNCTION label_of(wanted int) RETURNS text LANGUAGE sql AS 'SELECT label FROM t WHERE id = wanted';
-- None of this breaks.
CREATE FUNCTION either(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION either(bigint) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION harmless() RETURNS int LANGUAGE plpgsql AS $$
DECLARE total int; wide bigint;
BEGIN
  -- SELECT id::int FROM t;
  RAISE NOTICE 'bump(1, id) FROM t';
  SELECT max(id) INTO wide FROM t WHERE either(id) = 1 AND (id % 16)::int = n;
  SELECT count(id)::int INTO total FROM t WHERE id = wide;
  total := total + (SELECT n FROM t WHERE label = 'one');
  IF total > 3 THEN
    RAISE NOTICE '% of %', total, wide;
    UPDATE t SET n = n + 1, label = lpad(id::text, 20) WHERE id = wide;
  END IF;
  RETURN total;
END $$;
SELECT note FROM snowflake_adopt('t', dry_run => true) WHERE statement IS NULL;
SELECT note FROM snowflake_adopt('t', NULL, true, '{t_log.id, s.notes.subject}', true, false)
WHERE note LIKE 'obstacle%';
DROP SCHEMA s CASCADE;
CREATE SCHEMA s;

-- Ids that go through arrays, dynamic SQL, records, views, aliases and other functions.
CREATE SCHEMA other;
CREATE TABLE t (id serial PRIMARY KEY, path text);
CREATE TABLE c (ref int REFERENCES t);
CREATE TABLE tally (entry int, n int);
CREATE VIEW renamed AS SELECT id AS number FROM t;
CREATE FUNCTION touch(int[]) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION other.touch(int[]) RETURNS void LANGUAGE sql AS '';
CREATE FUNCTION parts(path text) RETURNS bigint[] LANGUAGE sql AS $$
  /* Over
     two lines. */
  SELECT string_to_array(path, '.')::int[]$$;
CREATE FUNCTION other.parts(path text) RETURNS bigint[] LANGUAGE sql AS 'SELECT ARRAY[path::int]';
CREATE FUNCTION by_array() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM other.touch(ARRAY[OLD.ref]); RETURN OLD; END';
CREATE FUNCTION by_execute() RETURNS trigger LANGUAGE plpgsql
  AS $$DECLARE n int; BEGIN EXECUTE 'SELECT $1.' || TG_ARGV[0] INTO n USING NEW; RETURN NEW; END$$;
CREATE FUNCTION by_call() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM s.parts(NEW.path); RETURN NEW; END';
CREATE TRIGGER a AFTER DELETE ON c FOR EACH ROW EXECUTE FUNCTION by_array();
CREATE TRIGGER b AFTER INSERT ON c FOR EACH ROW EXECUTE FUNCTION by_execute('ref');
CREATE TRIGGER c AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION by_call();
CREATE FUNCTION by_record() RETURNS void LANGUAGE plpgsql
  AS 'DECLARE r record; BEGIN SELECT * INTO r FROM t; PERFORM hashint4(r.id + 1); END';
CREATE FUNCTION by_view() RETURNS void LANGUAGE sql AS 'UPDATE tally SET entry = (SELECT max(number) FROM renamed)';
CREATE FUNCTION by_alias() RETURNS int LANGUAGE sql AS 'SELECT x FROM (SELECT id AS x FROM t) y';
CREATE FUNCTION by_variable() RETURNS void LANGUAGE plpgsql
  AS 'DECLARE v bigint := (SELECT max(id) FROM t); BEGIN INSERT INTO tally (n, entry) VALUES (1, v); END';
CREATE FUNCTION newest() RETURNS bigint LANGUAGE sql AS 'SELECT max(id) FROM t';
CREATE FUNCTION by_result() RETURNS void LANGUAGE plpgsql AS 'DECLARE v tally.n%TYPE; BEGIN v := newest(); UPDATE tally SET n = v; END';
CREATE FUNCTION by_loop() RETURNS void LANGUAGE plpgsql AS 'BEGIN FOR i IN 1..s.newest() LOOP NULL; END LOOP; END';
CREATE FUNCTION by_list() RETURNS void LANGUAGE sql AS 'UPDATE tally SET (entry) = (SELECT max(id) FROM t)';
CREATE FUNCTION by_row() RETURNS void LANGUAGE plpgsql AS 'DECLARE r tally; BEGIN SELECT id, 1 INTO r FROM t; END';
CREATE TABLE queue (job bigint);
CREATE FUNCTION by_column() RETURNS void LANGUAGE plpgsql
  AS 'DECLARE v int; BEGIN INSERT INTO queue SELECT id FROM t; SELECT job INTO v FROM queue; END';
CREATE FUNCTION by_sequence() RETURNS bigint LANGUAGE sql AS $$SELECT currval('t_id_seq')$$;
SELECT regexp_replace(note, ' Use bigint.*', '') FROM snowflake_adopt('t', dry_run => true) WHERE statement IS NULL;
SELECT substring(note FROM '.*accept (.*)') FROM snowflake_adopt('t', dry_run => true, widen_only => true) WHERE note LIKE 'obstacle%';
-- A name is accepted with or without its schema and its arguments, and accepts nothing else.
SELECT substring(note FROM '.*accept (.*)') FROM snowflake_adopt('t', dry_run => true,
  accept => '{by_array, s.by_execute, " S.Parts (text) ", "by_record()", other.by_view, by_al, by_variable, by_result, NULL}')
WHERE statement IS NULL;
DROP SCHEMA s, other CASCADE;
CREATE SCHEMA s;

-- Expressions, on a key that is bigint already.
CREATE TABLE t (id bigserial PRIMARY KEY, other bigint CHECK (other <> id) CHECK (id::int > 0),
  copy int GENERATED ALWAYS AS (id) STORED, bucket int GENERATED ALWAYS AS (id % 8) STORED);
CREATE INDEX short ON t ((id::int));
CREATE POLICY own ON t USING (id = current_setting('app.id')::int);
CREATE POLICY wide ON t USING (id = current_setting('app.id')::bigint AND bucket = current_setting('app.b')::int);
CREATE VIEW shortened AS SELECT CAST(id AS int) FROM t;
SELECT note FROM snowflake_adopt('t', dry_run => true) WHERE statement IS NULL;
DROP TABLE t CASCADE;

-- Ids that are cut, multiplied or put in short text.
CREATE TABLE t (id serial PRIMARY KEY, code varchar(12), roomy varchar(60), big bigint, tag char(12) GENERATED ALWAYS AS (id::text) STORED);
CREATE FUNCTION padded() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.roomy := 'ORD-'||lpad(NEW.id::text,8,'0'); RETURN NEW; END$$;
CREATE FUNCTION prefixed() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.code := 'O'||NEW.id; RETURN NEW; END$$;
CREATE FUNCTION scaled() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.big := NEW.id*1000; RETURN NEW; END';
CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION padded();
CREATE TRIGGER b BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION prefixed();
CREATE TRIGGER c BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION scaled();
CREATE VIEW shifted AS SELECT id << 8 AS key FROM t;
CREATE FUNCTION held() RETURNS void LANGUAGE plpgsql AS 'DECLARE v varchar(10); BEGIN SELECT id INTO v FROM t; END';
CREATE FUNCTION copied() RETURNS void LANGUAGE sql AS $$INSERT INTO t (code) SELECT 'O' || id FROM t$$;
CREATE FUNCTION passed(n bigint) RETURNS void LANGUAGE sql AS 'INSERT INTO t (code) VALUES (n)';
CREATE FUNCTION relayed() RETURNS void LANGUAGE plpgsql AS 'DECLARE v text := (SELECT max(id) FROM t); BEGIN UPDATE t SET code = v; END';
CREATE FUNCTION returned(OUT v text) LANGUAGE plpgsql AS 'BEGIN SELECT max(id) INTO v FROM t; UPDATE t SET code = v; END';
CREATE FUNCTION reused(v text) RETURNS void LANGUAGE plpgsql AS 'BEGIN v = (SELECT max(id) FROM t); UPDATE t SET code = v; END';
CREATE FUNCTION numbered(v text) RETURNS void LANGUAGE plpgsql AS 'BEGIN $1 := (SELECT max(id) FROM t); UPDATE t SET code = v; END';
CREATE FUNCTION labelled(v text) RETURNS void LANGUAGE plpgsql AS 'BEGIN SELECT max(id) INTO labelled.v FROM t; UPDATE t SET code = v; END';
CREATE FUNCTION filled(v text) RETURNS void LANGUAGE plpgsql AS 'BEGIN CALL fill(v); UPDATE t SET code = v; END';
CREATE FUNCTION unassigned(v text) RETURNS void LANGUAGE plpgsql AS 'BEGIN INSERT INTO t (code) SELECT v WHERE v = lower(v); END';
CREATE FUNCTION harmless(wanted text) RETURNS void LANGUAGE sql AS $$
  UPDATE t SET code = wanted, roomy = 'O' || id WHERE id::numeric * 2 > 9; INSERT INTO t (code) VALUES (wanted)$$;
SELECT regexp_replace(note, ' Use bigint.*', '') FROM snowflake_adopt('t', dry_run => true) WHERE statement IS NULL;
DROP SCHEMA s CASCADE;
CREATE SCHEMA s;

-- Defaults, inserts by position, and the triggers of tables that a trigger writes.
CREATE TABLE t (id serial PRIMARY KEY);
CREATE TABLE lines (ref int DEFAULT currval('t_id_seq') REFERENCES t, n int DEFAULT '1'::text::int);
CREATE TABLE labels (code text DEFAULT 'ORD-' || currval('t_id_seq'), number bigint DEFAULT nextval('t_id_seq'));
CREATE TABLE visits (ref int DEFAULT current_setting('app.o')::integer REFERENCES t);
CREATE FUNCTION add_line(o integer) RETURNS void LANGUAGE sql AS 'INSERT INTO lines VALUES (o, 1)';
CREATE TABLE events (subject bigint, copy int);
CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO events (subject) VALUES (NEW.id); RETURN NEW; END';
CREATE FUNCTION relay() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.copy := NEW.subject; RETURN NEW; END';
CREATE TRIGGER announce AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION announce();
CREATE TRIGGER relay BEFORE INSERT ON events FOR EACH ROW EXECUTE FUNCTION relay();
SELECT regexp_replace(note, ' Use bigint.*', '') FROM snowflake_adopt('t', dry_run => true) WHERE statement IS NULL;
DROP SCHEMA s CASCADE;
CREATE SCHEMA s;

-- What widen_only lets pass is an obstacle to the switch.
CREATE TABLE orders (id serial PRIMARY KEY);
CREATE TABLE shipments (order_id int, "Other" int);
CREATE FUNCTION ship() RETURNS trigger LANGUAGE plpgsql AS 'DECLARE v integer := NEW.order_id; BEGIN RETURN NEW; END';
CREATE TRIGGER ship BEFORE INSERT ON shipments FOR EACH ROW EXECUTE FUNCTION ship();
SET client_min_messages = error;
CREATE PUBLICATION regress_orders FOR TABLE orders;
SET client_min_messages = warning;
SELECT statement FROM snowflake_adopt('orders', also => ARRAY['shipments.order_id', 'shipments."Other"'], widen_only => true)
WHERE statement LIKE 'COMMENT%';
SELECT count(*) FROM snowflake_adopt('orders', also => '{shipments.order_id}', widen_only => true);
SELECT note FROM snowflake_adopt('orders', dry_run => true) WHERE statement IS NULL;
DROP PUBLICATION regress_orders;
ALTER TABLE shipments RENAME order_id TO purchase;
SELECT note FROM snowflake_adopt('orders', dry_run => true) WHERE statement IS NULL;
DROP SCHEMA s CASCADE;
CREATE SCHEMA s;

-- What twins would disturb, in an online run with --move-columns. The functions named kept_* are safe.
CREATE TABLE t (id serial PRIMARY KEY, n bigint, total bigint GENERATED ALWAYS AS (n + 1) STORED);
CREATE TABLE ln (ref int REFERENCES t, amount bigint);
CREATE TABLE ln_arch (ref bigint, amount bigint);
INSERT INTO t DEFAULT VALUES;
INSERT INTO ln VALUES (1, 2);
CREATE FUNCTION looped() RETURNS void LANGUAGE plpgsql AS 'DECLARE r ln_arch%ROWTYPE; BEGIN FOR r IN SELECT * FROM ln LOOP END LOOP; END';
CREATE FUNCTION fetched() RETURNS void LANGUAGE plpgsql AS 'DECLARE r ln_arch; BEGIN SELECT * INTO r FROM ln; END';
CREATE FUNCTION restored() RETURNS void LANGUAGE plpgsql AS 'DECLARE r ln; BEGIN SELECT ref, amount INTO r FROM ln_arch; END';
CREATE FUNCTION kept_rows() RETURNS void LANGUAGE plpgsql AS $$DECLARE r record; own s.ln%ROWTYPE; BEGIN
  FOR r IN SELECT * FROM ln LOOP END LOOP; SELECT * INTO own FROM s.ln; DELETE FROM ln RETURNING * INTO STRICT own; END$$;
CREATE FUNCTION kept_quiet() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN coalesce(NEW, OLD); END';
CREATE FUNCTION logged() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE LOG ''%'', to_jsonb(NEW); RETURN NEW; END';
CREATE FUNCTION archived() RETURNS SETOF ln LANGUAGE sql AS 'SELECT ref, amount FROM ln_arch';
CREATE FUNCTION listed() RETURNS ln LANGUAGE sql AS 'VALUES (1, 500::bigint)';
CREATE FUNCTION relayed() RETURNS ln LANGUAGE plpgsql AS 'DECLARE r record; BEGIN SELECT 1, 500 INTO r; RETURN r; END';
CREATE FUNCTION assigned() RETURNS void LANGUAGE plpgsql AS 'DECLARE r ln; BEGIN r := (1, 500); END';
CREATE FUNCTION converted() RETURNS jsonb LANGUAGE sql AS 'SELECT to_jsonb(CAST(ROW(1, 500) AS ln))';
CREATE FUNCTION kept_line(l ln) RETURNS void LANGUAGE sql AS 'INSERT INTO ln (ref, amount) VALUES (l.ref, l.amount)';
CREATE FUNCTION handed() RETURNS void LANGUAGE sql AS 'SELECT kept_line((1, 2))';
CREATE FUNCTION kept_first() RETURNS ln LANGUAGE plpgsql AS 'DECLARE r ln; BEGIN r.amount := (1 + 2); RETURN r; END';
CREATE FUNCTION put_out(OUT m ln) LANGUAGE plpgsql AS 'BEGIN SELECT ref, amount INTO m FROM ln; END';
CREATE FUNCTION kept_out(OUT m ln) LANGUAGE plpgsql AS 'BEGIN m := NULL; SELECT * INTO m FROM ln; END';
CREATE FUNCTION taken() RETURNS void LANGUAGE plpgsql AS 'DECLARE a ln_arch; m ln; BEGIN IF 1 = 1 THEN m := a; END IF; END';
CREATE FUNCTION started(a ln_arch) RETURNS void LANGUAGE plpgsql AS 'DECLARE m ln%ROWTYPE := a; BEGIN END';
CREATE VIEW counted AS SELECT count(ln.*) FROM t LEFT JOIN ln ON ref = id;
CREATE DOMAIN one_line AS ln;
CREATE FUNCTION kept_none() RETURNS SETOF one_line LANGUAGE plpgsql AS 'BEGIN RETURN; END';
CREATE VIEW through_domain AS SELECT ref, amount FROM kept_none();
CREATE VIEW in_array AS SELECT (('{"(1,500)"}'::ln[])[1]).amount;
CREATE VIEW compared AS SELECT ref FROM ln l WHERE l = ROW(1, 500::bigint);
CREATE POLICY by_name ON ln_arch USING (amount = (kept_first()).amount);
CREATE POLICY whole ON ln USING (to_jsonb(ln) ? 'ref');
CREATE TRIGGER of_total AFTER UPDATE OF total ON t FOR EACH ROW EXECUTE FUNCTION kept_quiet();
CREATE TRIGGER changed AFTER UPDATE ON t FOR EACH ROW WHEN (OLD.* IS DISTINCT FROM NEW.*) EXECUTE FUNCTION kept_quiet();
CREATE TRIGGER logged AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION logged();
CREATE VIEW aliased AS SELECT a, b FROM ln l(a, b);
CREATE VIEW joined AS SELECT a, b FROM (ln JOIN (SELECT 1) one(x) ON true) j(a, b);
CREATE VIEW parsed AS SELECT ref, amount FROM jsonb_populate_record(NULL::ln, '{"ref": 1, "amount": 500}');
CREATE VIEW unnested AS SELECT r.ref FROM unnest(ARRAY(SELECT l FROM ln l)) r;
CREATE VIEW built AS SELECT to_jsonb(ROW(1, 500)::ln);
CREATE VIEW whole AS SELECT to_jsonb(l) FROM ln l;
CREATE VIEW unaliased AS SELECT ref FROM ln l JOIN unnest('{1}'::bigint[]) u ON amount > u
  JOIN (SELECT 1 FROM ln_arch JOIN ln USING (amount)) one(x) ON true WHERE (amount > 0);
SELECT detail FROM snowflake_internal.online_plan(
  snowflake_internal.online_request(ARRAY['t'::regclass::oid], NULL, '{}', false, false, '{}', true, false, '{s}'), false, true)
WHERE kind = 'obstacle';
DROP SCHEMA s CASCADE;
CREATE SCHEMA s;

-- Columns with no foreign key.
CREATE TABLE people (id serial PRIMARY KEY);
CREATE TABLE shop_product (id serial PRIMARY KEY);
CREATE TABLE nodes (id serial PRIMARY KEY);
CREATE TABLE "Posts" (author_id int, created_by int, thing_type text, thing_id int, person_id float8,
  "personIds" int[], product_id numeric(10), first_person_id numeric, stripe_id int, title text, node int);
SELECT t, note FROM unnest('{people,shop_product,nodes}'::regclass[]) t, snowflake_adopt(t, dry_run => true)
WHERE statement IS NULL;
CREATE TABLE outbox (send_node_peers_of int, node_ref int, parent_node int, node_count int, max_nodes int, max_per_node int);
SELECT substring(note FROM 's\.outbox\.\w+') FROM snowflake_adopt('nodes', dry_run => true) WHERE note ~ 'outbox';
DROP TABLE outbox;
-- An id whose name explains nothing may refer to any key. The checkup does not go by so little.
CREATE TABLE threads (id serial PRIMARY KEY);
CREATE TABLE threads_search (id int PRIMARY KEY, reply_id int, "featuredThread1Id" int, last_person_id int, paid int,
  blocked_by_id int, other_id2 int);
CREATE TABLE replies (body text);
CREATE TABLE deleted (id int, kind text, PRIMARY KEY (id, kind));
CREATE TABLE colours (id int PRIMARY KEY);
SELECT substring(note FROM 's\.\S+') FROM snowflake_adopt('threads', dry_run => true) WHERE note ~ 'threads_search|deleted|colours';
SELECT count(*) > 0 FROM snowflake_adopt('threads', force => true);
CREATE TABLE threads_log (id int, reply_id int);
SELECT problem FROM snowflake_checkup() WHERE problem ~ 'threads_';
DROP TABLE threads, threads_search, threads_log, replies, deleted, colours;
INSERT INTO "Posts" (person_id, "personIds") VALUES (1.5, '{1,2}');
SELECT snowflake_adopt('people', also => ARRAY['"Posts".person_id'], force => true);
UPDATE "Posts" SET person_id = 2;
SELECT statement FROM snowflake_adopt('people',
  also => ARRAY['"Posts".person_id', ' S."Posts"."personIds" ', '"Posts".first_person_id'],
  accept => '{Posts.author_id, Posts.created_by, Posts.product_id, Posts.stripe_id, Posts.thing_id}')
WHERE rewrites;
SELECT person_id, "personIds" FROM "Posts";
SELECT snowflake_adopt('people', also => '{Posts.author_id}');
SELECT snowflake_adopt('people', also => '{people.name}');
SELECT snowflake_adopt('people', also => '{author_id}');
SELECT snowflake_adopt('people', also => '{NULL}');
SELECT snowflake_adopt('people', also => ARRAY['"Posts".title']);

-- The checkup reports what was neither widened nor accepted, and so does a later run.
SELECT count(*) FROM snowflake_checkup() WHERE problem LIKE '%narrow%';
CREATE TABLE person_emails (person_id int, owner int REFERENCES people);
SELECT problem FROM snowflake_checkup() WHERE problem LIKE '%narrow%';
ALTER TABLE person_emails DROP owner;
SELECT snowflake_adopt('people');
SELECT statement FROM snowflake_adopt('people', accept => '{person_emails.person_id}');
SELECT count(*) FROM snowflake_checkup() WHERE problem LIKE '%narrow%';
DROP TABLE "Posts";

-- An inherited key does not end a loop of dry runs.
CREATE TABLE heir () INHERITS (nodes);
SELECT note FROM snowflake_adopt('heir', 'id', true) WHERE note LIKE 'obstacle%';

-- Each form of call finds one function.
PREPARE untyped AS SELECT count(*) FROM snowflake_adopt($1, $2, $3);
EXECUTE untyped('people', 'id', true);
SELECT count(*) FROM snowflake_adopt('people'::text, 'id'::name, true);
SELECT count(*) FROM snowflake_adopt('people'::regclass::oid, 'id'::varchar, dry_run => true);

DROP SCHEMA s CASCADE;
DROP EXTENSION snowflake;
