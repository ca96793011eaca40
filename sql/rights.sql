-- Installed in an awkward schema, under a hostile search_path and generous default privileges.
\set VERBOSITY terse
CREATE ROLE regress_app;
CREATE SCHEMA "Id %s";
CREATE SCHEMA trap;
GRANT ALL ON SCHEMA "Id %s", trap TO regress_app;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO regress_app;
ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO regress_app;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO regress_app;
SET ROLE regress_app;
DO $$
DECLARE
  place text;
  signature text;
BEGIN
  FOREACH place IN ARRAY '{"\"Id %s\"",trap}'::text[] LOOP
    FOREACH signature IN ARRAY ARRAY['clock_timestamp()', 'gen_random_uuid()', 'sha256(bytea)',
      'format(text, text, text)', 'format(text, text, text, text)', 'isempty(int4range)',
      'pg_extension_config_dump(text, text)', 'plus(integer, bigint)'] LOOP
      EXECUTE format('CREATE FUNCTION %s.%s RETURNS bigint LANGUAGE plpgsql'
        ' AS $f$ BEGIN RAISE ''trapped''; END $f$', place, signature);
    END LOOP;
    EXECUTE format('CREATE OPERATOR %1$s.+ (LEFTARG = integer, RIGHTARG = bigint, FUNCTION = %1$s.plus)',
      place);
  END LOOP;
END
$$;
RESET ROLE;
CREATE TEMP TABLE node_registry (trapped boolean);
SET search_path = trap, pg_catalog;
CREATE FUNCTION "Id %s".better_match(integer, int4range) RETURNS boolean RETURN 1 / 0 = 1;
CREATE OPERATOR "Id %s".<@ (LEFTARG = integer, RIGHTARG = int4range, FUNCTION = "Id %s".better_match);
-- Only in the extension
CREATE FUNCTION "Id %s".snowflake_id(text) RETURNS bigint RETURN 1 / 0;
-- In both editions
CREATE EXTENSION snowflake SCHEMA "Id %s";
SELECT "Id %s".snowflake_claim_node(pool => '[3,4)');
SELECT "Id %s".snowflake_create_segment('s');
SELECT "Id %s".snowflake_heartbeat(token) > valid_from AS renewed,
  "Id %s".snowflake_release_lease(token, valid_from)
FROM "Id %s".snowflake_acquire_lease('program');
SELECT verdict FROM "Id %s".snowflake_explain("Id %s".snowflake_nextval());
-- Only in the extension
SELECT "Id %s".snowflake_segment_nextval('s');
-- In both editions
SELECT "Id %s".snowflake_release_node();
SELECT "Id %s".snowflake_claim_node(pool => '[3,4)');
DROP TABLE pg_temp.node_registry;
SET search_path = pg_catalog, "Id %s";

-- Any role generates, decodes and looks.
SET ROLE regress_app;
SELECT snowflake_node(snowflake_nextval()), state, (SELECT count(*) FROM snowflake_history) AS leases
FROM snowflake_status;

-- And can do nothing else.
\set VERBOSITY sqlstate
SELECT snowflake_claim_node();
\set VERBOSITY terse
SELECT snowflake_release_node();
SELECT snowflake_acquire_lease('thief', 3);
SELECT snowflake_heartbeat(gen_random_uuid());
SELECT snowflake_release_lease(gen_random_uuid());
SELECT snowflake_set_layout('twitter');
SELECT snowflake_close_registry();
SELECT snowflake_explain(1);
SELECT _snowflake_acquire_for_server('thief', 5, NULL, '1 s', 1, clock_timestamp(), 'h', 'default',
  false, false, true, false);
SELECT _snowflake_grant_past('2025-01-01', '2025-01-02', NULL, 'thief', 'h', 'default');
SELECT _snowflake_reserve('s', NULL, 1, true);
SELECT _snowflake_reserve_count('c', 1, 1);
SELECT _snowflake_create_segment_here('t', 1, 1, 1, 0);
SELECT snowflake_set_schema('trap');
CREATE TABLE snowflake_internal.planted ();
TRUNCATE node_registry;
-- Only in the extension
SELECT snowflake_set_segment_registries('s', '{NULL}');
SELECT registry FROM snowflake_claim;
SELECT registries FROM snowflake_segment_registries;
SET snowflake.max_clock_skew = '1 d';
SET snowflake.own_write = on;
-- In both editions
SELECT count(*) AS tables_with_more_than_select FROM pg_class
WHERE relnamespace = '"Id %s"'::regnamespace AND relkind IN ('r', 'v')
  AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER');

-- Not even with a blanket grant.
RESET ROLE;
GRANT ALL ON ALL TABLES IN SCHEMA "Id %s" TO regress_app;
GRANT pg_read_all_data, pg_write_all_data TO regress_app;
SET ROLE regress_app;
UPDATE node_registry SET valid_until = valid_from;
DELETE FROM snowflake_segment_marks;
INSERT INTO snowflake_registry_settings (layout) VALUES ('twitter');
TRUNCATE snowflake_claim;
-- Only in the extension
SELECT count(*) AS claims_seen FROM snowflake_claim;
-- In both editions

RESET ROLE;
RESET search_path;
DROP EXTENSION snowflake;
SET client_min_messages = warning;
DROP SCHEMA "Id %s", trap CASCADE;
DROP OWNED BY regress_app;
DROP ROLE regress_app;
