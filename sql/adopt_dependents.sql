-- What snowflake_adopt drops comes back as it was. The extension is in a schema of its own.
CREATE SCHEMA "Our Ids";
CREATE EXTENSION snowflake SCHEMA "Our Ids";
\pset format unaligned
\pset tuples_only on
\set SHOW_CONTEXT never
CREATE ROLE regress_owner;
CREATE ROLE "regress_Reports" ROLE regress_owner;
CREATE ROLE regress_app;
CREATE ROLE regress_guest;
CREATE SCHEMA shop AUTHORIZATION regress_owner;
GRANT ALL ON SCHEMA shop, "Our Ids" TO PUBLIC;
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE regress_space OWNER regress_owner LOCATION '';
SET search_path = shop, "Our Ids";
SELECT snowflake_claim_node(node_id => 1);
SET ROLE regress_owner;

CREATE VIEW facts(object, fact) AS
  WITH relation AS (SELECT c.oid::regclass::text AS name, c.* FROM pg_class c
    WHERE relnamespace = 'shop'::regnamespace)
  SELECT name, ROW(relkind, relowner, reltablespace, reloptions, relispopulated, relforcerowsecurity,
    coalesce(relacl, acldefault('r', relowner)), pg_get_viewdef(oid), pg_get_indexdef(oid),
    obj_description(oid, 'pg_class'),
    (SELECT ROW(indisclustered, indisreplident) FROM pg_index WHERE indexrelid = r.oid),
    (SELECT t.reloptions FROM pg_class t WHERE t.oid = r.reltoastrelid))::text
  FROM relation r
  UNION ALL
  SELECT name || '.' || attname, ROW(attacl, attstattarget, attstorage, attcompression,
    ARRAY(SELECT o FROM unnest(attoptions) o WHERE o NOT LIKE 'pg_attver=%'),
    pg_get_expr(adbin, adrelid), col_description(attrelid, attnum))::text
  FROM relation r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0
  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  UNION ALL
  SELECT name, ROW(pg_get_triggerdef(t.oid), tgenabled, obj_description(t.oid, 'pg_trigger'))::text
  FROM relation r JOIN pg_trigger t ON tgrelid = r.oid AND tgname NOT LIKE 'RI%'
  UNION ALL
  SELECT name, ROW(pg_get_ruledef(w.oid), ev_enabled, obj_description(w.oid, 'pg_rewrite'))::text
  FROM relation r JOIN pg_rewrite w ON ev_class = r.oid
  UNION ALL
  SELECT name, ROW(polname, polcmd, polpermissive, polroles, pg_get_expr(polqual, polrelid),
    pg_get_expr(polwithcheck, polrelid), obj_description(p.oid, 'pg_policy'))::text
  FROM relation r JOIN pg_policy p ON polrelid = r.oid
  UNION ALL
  SELECT name, ROW(pg_get_statisticsobjdef(s.oid), stxowner, stxstattarget,
    obj_description(s.oid, 'pg_statistic_ext'))::text
  FROM relation r JOIN pg_statistic_ext s ON stxrelid = r.oid;

CREATE TABLE orders (id serial PRIMARY KEY, item text);
CREATE TABLE events (order_id int REFERENCES orders, day int, PRIMARY KEY (order_id, day))
  PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
CREATE TABLE events_2 PARTITION OF events DEFAULT;
CREATE TABLE log (entry bigint);
INSERT INTO orders (item) VALUES ('tea'), ('hidden');
INSERT INTO events VALUES (1, 1), (2, 2);
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';

-- What ALTER TYPE forgets by itself. The last two indexes exchange their names.
ALTER INDEX events_1_pkey RENAME TO "First events";
ALTER INDEX "First events" SET (fillfactor = 50), SET TABLESPACE regress_space;
ALTER TABLE events_1 REPLICA IDENTITY USING INDEX "First events", CLUSTER ON "First events";
COMMENT ON INDEX "First events" IS 'partition';
CREATE STATISTICS order_pairs ON id, item FROM orders;
ALTER STATISTICS order_pairs SET STATISTICS 40;
CREATE INDEX ON events (order_id);
ALTER INDEX events_1_order_id_idx RENAME TO spare;
ALTER INDEX events_2_order_id_idx RENAME TO events_1_order_id_idx;
ALTER INDEX spare RENAME TO events_2_order_id_idx;

CREATE VIEW teas WITH (security_barrier) AS SELECT id, item FROM orders WHERE item LIKE 'tea%'
  WITH LOCAL CHECK OPTION;
ALTER VIEW teas ALTER item SET DEFAULT 'tea; green';
CREATE VIEW "Tea Names" AS SELECT item FROM teas;
ALTER VIEW "Tea Names" RENAME item TO "Name";
CREATE VIEW a_summary AS SELECT o.id, o.item, count(n) FROM orders o, "Tea Names" n GROUP BY o.id;
CREATE VIEW constants AS SELECT id, '0.1234567890123456'::float8 AS x,
  '2024-02-03 04:05 UTC'::timestamptz AS t FROM orders;
CREATE VIEW untouched AS SELECT item FROM orders;
CREATE TEMP VIEW passing AS SELECT id FROM teas;
GRANT SELECT ON teas TO "regress_Reports", PUBLIC;
GRANT SELECT, UPDATE (item) ON teas TO regress_app WITH GRANT OPTION;
REVOKE DELETE ON teas FROM regress_owner;
GRANT SELECT ("Name") ON "Tea Names" TO regress_guest;
SET ROLE regress_app;
GRANT SELECT, UPDATE (item) ON teas TO regress_guest;
SET ROLE regress_owner;
COMMENT ON VIEW teas IS 'it''s \ tea';
COMMENT ON COLUMN "Tea Names"."Name" IS 'thé';

CREATE MATERIALIZED VIEW stock WITH (fillfactor = 70, toast.autovacuum_enabled = off) AS
  SELECT id, item, current_user::text AS filled_by FROM teas;
CREATE UNIQUE INDEX stock_id ON stock (id) TABLESPACE regress_space;
CREATE INDEX stock_item ON stock (lower(item)) WHERE id > 0;
ALTER INDEX stock_item ALTER 1 SET STATISTICS 20;
CREATE STATISTICS stock_pairs ON id, item FROM stock;
ALTER STATISTICS stock_pairs SET STATISTICS 30;
ALTER MATERIALIZED VIEW stock CLUSTER ON stock_id, ALTER item SET STORAGE EXTERNAL,
  ALTER item SET STATISTICS 10, ALTER item SET (n_distinct = 5), ALTER item SET COMPRESSION pglz,
  OWNER TO "regress_Reports";
COMMENT ON MATERIALIZED VIEW stock IS 'stock';
COMMENT ON INDEX stock_id IS 'index';
COMMENT ON STATISTICS stock_pairs IS 'statistics';
CREATE MATERIALIZED VIEW restock TABLESPACE regress_space AS SELECT id FROM stock;
CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM stock WITH NO DATA;

CREATE TRIGGER instead INSTEAD OF INSERT ON "Tea Names" FOR EACH ROW EXECUTE FUNCTION pass();
CREATE TRIGGER moved AFTER UPDATE OF order_id ON events FOR EACH ROW EXECUTE FUNCTION pass('x');
CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON orders DEFERRABLE FOR EACH ROW
  WHEN (OLD.id <> NEW.id) EXECUTE FUNCTION pass();
ALTER TABLE ONLY events ENABLE REPLICA TRIGGER moved;
ALTER TABLE events_1 DISABLE TRIGGER moved;
COMMENT ON TRIGGER moved ON events_2 IS 'trigger';
CREATE RULE forget AS ON DELETE TO "Tea Names" DO INSTEAD DELETE FROM log WHERE EXISTS (TABLE a_summary);
CREATE RULE remember AS ON DELETE TO orders DO ALSO INSERT INTO log VALUES (OLD.id);
ALTER TABLE orders ENABLE ALWAYS RULE remember;
COMMENT ON RULE remember ON orders IS 'rule';
CREATE POLICY visible ON orders USING (id <> 2) WITH CHECK (id > 0);
CREATE POLICY "Only tea" ON log AS RESTRICTIVE FOR SELECT TO regress_app, "regress_Reports"
  USING (entry > (SELECT count(*) FROM teas));
COMMENT ON POLICY visible ON orders IS 'policy';
ALTER TABLE orders ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;

ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_guest;
ALTER DEFAULT PRIVILEGES IN SCHEMA shop GRANT INSERT ON TABLES TO PUBLIC;
ALTER DEFAULT PRIVILEGES REVOKE TRUNCATE ON TABLES FROM regress_owner;
CREATE TEMP TABLE before AS TABLE facts;
SELECT 'untouched'::regclass::oid AS untouched \gset

SET extra_float_digits = -5;
SET DateStyle = 'SQL, DMY';
SET default_tablespace = regress_space;
BEGIN;
SELECT statement FROM snowflake_adopt('orders') WHERE rewrites OR statement LIKE 'DROP%';
SELECT current_user;
COMMIT;
RESET extra_float_digits;
RESET DateStyle;
RESET default_tablespace;

-- The key's default is the one difference.
SELECT object FROM ((TABLE before EXCEPT ALL TABLE facts) UNION ALL (TABLE facts EXCEPT ALL TABLE before)) d;
SELECT 'untouched'::regclass::oid = :untouched;
SELECT pg_typeof(id), * FROM stock;
SELECT pg_typeof(id), * FROM restock;
SELECT pg_typeof(id), * FROM passing;
INSERT INTO teas DEFAULT VALUES RETURNING snowflake_node(id), item;

-- A forced policy hides neither a referenced row nor an id from the future.
CREATE TABLE users (id bigserial PRIMARY KEY);
CREATE TABLE profiles (id bigint PRIMARY KEY REFERENCES users);
CREATE TABLE avatars (profile int REFERENCES profiles);
INSERT INTO users VALUES (1);
INSERT INTO profiles VALUES (1);
INSERT INTO avatars VALUES (1);
ALTER TABLE profiles ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT statement FROM snowflake_adopt('users') WHERE rewrites OR statement LIKE '%FORCE%';
CREATE TABLE tenants (id bigint PRIMARY KEY);
INSERT INTO tenants VALUES (9000000000000000000);
ALTER TABLE tenants ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT statement FROM snowflake_adopt('tenants', dry_run => true);
SELECT snowflake_adopt('tenants');

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA shop, "Our Ids" CASCADE;
DROP TABLESPACE regress_space;
DROP OWNED BY regress_owner;
DROP ROLE regress_owner, "regress_Reports", regress_app, regress_guest;
