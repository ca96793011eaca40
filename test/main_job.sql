CREATE EXTENSION snowflake;
SELECT snowflake_claim_node();
CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), item text);
INSERT INTO orders (item) VALUES ('tea') RETURNING id;
SELECT d.* FROM orders, snowflake_decode(id) d;
SELECT node_id, holder, heartbeat_at, valid_until FROM node_registry;
