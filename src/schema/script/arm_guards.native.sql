
-- The repair puts the guards on the tables, and takes the objects from the installing role.
DO $$
DECLARE
  hazard record;
BEGIN
  PERFORM snowflake_internal.repair(NULL::oid[]);
  PERFORM snowflake_internal.leave_subscriptions();
  FOR hazard IN SELECT * FROM snowflake_internal.publications() LOOP
    RAISE WARNING USING MESSAGE = hazard.problem, HINT = hazard.remedy;
  END LOOP;
END
$$;

-- This fails if the server still runs an earlier library, whose keeper could not read the new catalog.
SELECT FROM @extschema@.snowflake_claim, LATERAL (SELECT * FROM snowflake_internal.read_status() WHERE only_row) s;

CREATE EVENT TRIGGER snowflake_guard ON ddl_command_end
  WHEN TAG IN ('ALTER EXTENSION', 'ALTER SCHEMA', 'CREATE TRIGGER')
  EXECUTE FUNCTION snowflake_internal.guard_ddl();
COMMENT ON EVENT TRIGGER snowflake_guard IS 'internal: protects the keeper from other roles'' code';

-- The commands that can attach something to a table, change an owner, or publish or subscribe.
CREATE EVENT TRIGGER snowflake_repair ON ddl_command_end
  WHEN TAG IN ('ALTER TABLE', 'ALTER VIEW', 'ALTER INDEX', 'ALTER SEQUENCE', 'ALTER MATERIALIZED VIEW',
    'ALTER FOREIGN TABLE', 'ALTER FUNCTION', 'ALTER ROUTINE', 'ALTER AGGREGATE', 'ALTER TYPE', 'ALTER DOMAIN',
    'ALTER OPERATOR', 'ALTER OPERATOR CLASS', 'ALTER OPERATOR FAMILY', 'ALTER TRIGGER', 'ALTER POLICY',
    'CREATE TABLE', 'CREATE FOREIGN TABLE', 'CREATE SCHEMA', 'CREATE INDEX', 'CREATE POLICY',
    'CREATE RULE', 'CREATE STATISTICS', 'DROP TRIGGER', 'CREATE PUBLICATION', 'ALTER PUBLICATION',
    'CREATE SUBSCRIPTION', 'ALTER SUBSCRIPTION')
  EXECUTE FUNCTION snowflake_internal.guard_ddl();
COMMENT ON EVENT TRIGGER snowflake_repair IS 'internal: keeps the guards and owners as they are';

-- pg_upgrade fails on an event trigger whose owner is no longer a superuser.
DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{snowflake_guard,snowflake_repair}'::text[] LOOP
    EXECUTE format('ALTER EVENT TRIGGER %1$I OWNER TO %2$s; ALTER EVENT TRIGGER %1$I ENABLE ALWAYS',
      name, 10::regrole);
  END LOOP;
END
$$;
