
-- Keeps the tokens that holders send out of the server's log: see src/extension/functions/tokens.cpp.

CREATE OR REPLACE FUNCTION snowflake_internal.hide_token(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_hide_token';
COMMENT ON FUNCTION snowflake_internal.hide_token IS
  'keeps the parameters of a statement that has a token out of the log';

ALTER FUNCTION @extschema@.snowflake_heartbeat(uuid, timestamptz)
  SUPPORT snowflake_internal.hide_token;
ALTER FUNCTION @extschema@.snowflake_release_lease(uuid, timestamptz)
  SUPPORT snowflake_internal.hide_token;
ALTER FUNCTION @extschema@._snowflake_heartbeat_if_current(uuid, timestamptz)
  SUPPORT snowflake_internal.hide_token;
ALTER FUNCTION @extschema@._snowflake_beat(uuid, bigint, bigint, boolean)
  SUPPORT snowflake_internal.hide_token;
