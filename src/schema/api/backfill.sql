
-- Ids for old rows, from a window that the registry grants in the past.

-- It pins no search path, since it has to read the caller's. Its body is bound as it is created.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_backfill(
  relation regclass, id_column name, time_column name, pool int4range DEFAULT NULL
) RETURNS bigint LANGUAGE sql
  RETURN snowflake_internal.backfill(relation, id_column, time_column, pool,
    pg_catalog.current_setting('search_path'));
COMMENT ON FUNCTION @extschema@.snowflake_backfill(regclass, name, name, int4range) IS
  'fills NULL ids with unique ids dated by another column, and returns how many';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_grant_past(
  since timestamptz, until timestamptz, pool int4range, holder text, host text,
  layout @extschema@.snowflake_layout
) RETURNS integer LANGUAGE sql RETURN snowflake_internal.take_past(
  current_user::@extschema@._snowflake_current_role, since, until, pool, holder, host, layout);
COMMENT ON FUNCTION @extschema@._snowflake_grant_past IS 'protocol: grants a window in the past';
