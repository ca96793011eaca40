\echo Use "CREATE EXTENSION snowflake" or "ALTER EXTENSION snowflake UPDATE" to load this file. \quit

-- Nothing planted in the extension's schema may run. So that schema is off the path, and calls between
-- functions match their argument types exactly, which leaves no room for a better match.
SET LOCAL search_path = pg_catalog, pg_temp;

-- An update locks the registry's tables until the commit, and heartbeats wait meanwhile. One that
-- went on to wait behind a long reader would let the lease run out.
SELECT set_config('lock_timeout', '2s', true) WHERE current_setting('lock_timeout') = '0';

DROP EVENT TRIGGER IF EXISTS snowflake_guard;
DROP EVENT TRIGGER IF EXISTS snowflake_repair;

-- A schema of this name that someone else has made is an error.
DO $$
BEGIN
  IF NOT EXISTS (
    SELECT FROM pg_depend d JOIN pg_extension e ON (d.refclassid, d.refobjid) = (e.tableoid, e.oid)
    WHERE e.extname = 'snowflake' AND d.classid = 'pg_namespace'::regclass AND d.deptype = 'e')
  THEN
    CREATE SCHEMA snowflake_internal;
  END IF;
END
$$;
