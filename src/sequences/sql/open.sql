\echo Use "CREATE EXTENSION snowflake_sequences" to load this file. \quit

-- Nothing planted in the extension's schema may run.
SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
BEGIN
  IF to_regnamespace('snowflake_internal') IS NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'extension "snowflake" must be updated first',
      HINT = 'Run ALTER EXTENSION snowflake UPDATE.';
  END IF;
END
$$;

-- A schema of this name that someone else has made is an error.
CREATE SCHEMA snowflake_sequences_internal;
COMMENT ON SCHEMA snowflake_sequences_internal IS 'the helpers of snowflake_sequences';
