
-- Ids to show to outsiders.

CREATE FUNCTION snowflake_public_id() RETURNS text LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_public_id() IS '128 random bits as 22 URL-safe characters';

-- These two stay out of parallel workers: the leader would log a worker's error again, with the
-- statement that holds the key.

CREATE FUNCTION snowflake_seal(id bigint, key bytea) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL RESTRICTED COST 20 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_seal(bigint, bytea) IS
  'an id encrypted to 22 URL-safe characters, with a key of 16, 24 or 32 bytes';

CREATE FUNCTION snowflake_unseal(text, key bytea) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL RESTRICTED COST 20 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_unseal(text, bytea) IS
  'the inverse of snowflake_seal; NULL for a forgery or a wrong key';
