-- All that snowflake-adopt must carry over. A low fillfactor spreads few rows over many batches.
CREATE TABLE orders (
  id serial PRIMARY KEY CHECK (id > 0), replaces int REFERENCES orders, item text, total int DEFAULT 0
) WITH (fillfactor = 10);
CREATE TABLE "Order lines" (
  "Order" int REFERENCES orders ON DELETE CASCADE DEFERRABLE, line int, item text,
  CONSTRAINT lines_key PRIMARY KEY ("Order", line) WITH (fillfactor = 70)
) WITH (fillfactor = 10);
CREATE TABLE notes (order_id smallint, line int, FOREIGN KEY (order_id, line) REFERENCES "Order lines");
CREATE TABLE events (
  order_id int NOT NULL REFERENCES orders CHECK (order_id <> 0), day int, item text, UNIQUE (order_id, day)
) PARTITION BY LIST (day);
CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0) WITH (fillfactor = 10);
CREATE TABLE events_rest PARTITION OF events DEFAULT PARTITION BY LIST (day);
CREATE TABLE events_1 PARTITION OF events_rest DEFAULT WITH (fillfactor = 10);
CREATE TABLE remarks (order_id int, day int, FOREIGN KEY (order_id, day) REFERENCES events (order_id, day));
CREATE TABLE tickets (
  id int GENERATED ALWAYS AS IDENTITY (START 5 CACHE 2) PRIMARY KEY, item text
) WITH (fillfactor = 10);
CREATE TABLE loose (order_id float8, item text) WITH (fillfactor = 10);
CREATE TABLE countries (code int PRIMARY KEY);
CREATE TABLE fired (name text);

INSERT INTO orders (replaces, item) SELECT nullif(n / 2, 0), repeat('x', 300) FROM generate_series(1, 700) n;
INSERT INTO "Order lines" SELECT id, 1, item FROM orders;
INSERT INTO notes VALUES (7, 1);
INSERT INTO events SELECT id, id % 2, item FROM orders;
INSERT INTO remarks VALUES (7, 1);
INSERT INTO tickets (item) SELECT item FROM orders;
INSERT INTO loose SELECT id, item FROM orders;

CREATE INDEX partial ON orders ((id % 10), replaces DESC) INCLUDE (id) WHERE id > 5 AND item <> 'id';
CREATE INDEX by_order ON events (order_id);
ALTER INDEX events_0_order_id_idx RENAME TO "First events";
CREATE STATISTICS pairs ON id, replaces FROM orders;
ALTER TABLE "Order lines" REPLICA IDENTITY USING INDEX lines_key, CLUSTER ON lines_key;
ALTER TABLE orders ALTER id SET STATISTICS 30, ALTER replaces SET (n_distinct = -0.5);
ALTER TABLE events_0 ALTER order_id SET DEFAULT 1;
COMMENT ON COLUMN orders.id IS 'key';
COMMENT ON CONSTRAINT orders_pkey ON orders IS 'primary';
COMMENT ON CONSTRAINT orders_replaces_fkey ON orders IS 'self';
COMMENT ON CONSTRAINT events_order_id_fkey ON events IS 'partitioned';
COMMENT ON INDEX partial IS 'partial';
GRANT SELECT (id), UPDATE (replaces) ON orders TO PUBLIC;
GRANT USAGE ON tickets_id_seq TO PUBLIC;
CREATE VIEW summary AS SELECT o.id, o.item, count(*) FROM orders o, notes GROUP BY o.id;
GRANT SELECT ON summary TO PUBLIC;
CREATE POLICY positive ON orders USING (id > 0);

CREATE FUNCTION fire() RETURNS trigger LANGUAGE plpgsql
  AS 'BEGIN INSERT INTO fired VALUES (TG_NAME); RETURN NEW; END';
CREATE TRIGGER each_row BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION fire();
CREATE TRIGGER each_statement AFTER UPDATE ON "Order lines" EXECUTE FUNCTION fire();
CREATE CONSTRAINT TRIGGER late AFTER UPDATE ON events DEFERRABLE FOR EACH ROW
  WHEN (NEW.order_id > 0 AND NEW.day >= 0) EXECUTE FUNCTION fire();
ALTER TABLE events_0 ENABLE ALWAYS TRIGGER late;
COMMENT ON TRIGGER each_row ON orders IS 'trigger';
