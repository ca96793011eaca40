
-- Node ids from the names of a StatefulSet's pods.

CREATE OR REPLACE FUNCTION snowflake_internal.hostname() RETURNS text LANGUAGE c STABLE PARALLEL SAFE
  AS 'MODULE_PATHNAME', 'snowflake_hostname';
COMMENT ON FUNCTION snowflake_internal.hostname IS 'the name of the server''s host';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_ordinal(
  hostname text DEFAULT snowflake_internal.hostname()
) RETURNS integer LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_ordinal IS
  'the 7 of a host name like notes-api-7; by default the server''s host';
