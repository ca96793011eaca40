
-- Ids to show to outsiders.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_public_id()
  RETURNS text LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_public_id() IS '128 random bits as 22 URL-safe characters';

-- These two are parallel unsafe to keep the key out of the log. A leader logs a worker's error with
-- the statement, and so does a worker that the leader's error cuts short.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_seal(id bigint, key bytea) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL UNSAFE COST 20 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_seal(bigint, bytea) IS
  'an id encrypted to 22 URL-safe characters, with a key of 16, 24 or 32 bytes';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_unseal(text, key bytea) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL UNSAFE COST 20 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_unseal(text, bytea) IS
  'the inverse of snowflake_seal; NULL for a forgery or a wrong key';
