
-- UUIDv7 and ULID. They need no claim.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_uuidv7()
  RETURNS uuid LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_uuidv7() IS 'a new UUID of version 7, rising across connections';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_ulid()
  RETURNS text LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_ulid() IS 'a new ULID, rising across connections';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_uuid_time(uuid) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_uuid_time(uuid) IS
  'when a UUID of version 1, 6 or 7 was made; NULL for any other';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_ulid_time(text) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_ulid_time(text) IS 'when a ULID was made';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_ulid_to_uuid(text) RETURNS uuid
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_ulid_to_uuid(text) IS 'a ULID''s 128 bits as a uuid';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_uuid_to_ulid(uuid) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_uuid_to_ulid(uuid) IS 'a uuid''s 128 bits as a ULID';
