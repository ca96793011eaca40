
-- Ids as text.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_to_text(id bigint) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_to_text(bigint) IS
  'an id as 13 characters of Crockford base 32, which sort as the ids do';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_from_text(text) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_from_text(text) IS 'the inverse of snowflake_to_text';
