
-- How snowflake_backfill gets its window in the past.

CREATE OR REPLACE FUNCTION snowflake_internal.lease_past(
  since timestamptz, until timestamptz, pool int4range
) RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_lease_past';
COMMENT ON FUNCTION snowflake_internal.lease_past IS
  'asks this database''s registry for a window in the past';
