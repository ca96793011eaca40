
-- The type snowflake_layout.

CREATE TYPE @extschema@.snowflake_layout;

CREATE FUNCTION @extschema@.snowflake_layout_in(cstring) RETURNS @extschema@.snowflake_layout
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_layout_in(cstring) IS 'I/O';

CREATE FUNCTION @extschema@.snowflake_layout_out(@extschema@.snowflake_layout) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_layout_out(@extschema@.snowflake_layout) IS 'I/O';

CREATE FUNCTION @extschema@.snowflake_layout_recv(internal) RETURNS @extschema@.snowflake_layout
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_layout_recv(internal) IS 'I/O';

CREATE FUNCTION @extschema@.snowflake_layout_send(@extschema@.snowflake_layout) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_layout_send(@extschema@.snowflake_layout) IS 'I/O';

CREATE TYPE @extschema@.snowflake_layout (
  INPUT = @extschema@.snowflake_layout_in, OUTPUT = @extschema@.snowflake_layout_out,
  RECEIVE = @extschema@.snowflake_layout_recv, SEND = @extschema@.snowflake_layout_send,
  INTERNALLENGTH = 16, ALIGNMENT = double
);
COMMENT ON TYPE @extschema@.snowflake_layout IS 'how an id''s bits are divided, with its epoch and tick';

-- Drivers send parameters as text or varchar, and a preset's name is text.
CREATE CAST (text AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
COMMENT ON CAST (text AS @extschema@.snowflake_layout) IS 'reads a layout';
CREATE CAST (varchar AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
COMMENT ON CAST (varchar AS @extschema@.snowflake_layout) IS 'reads a layout';

CREATE FUNCTION @extschema@.snowflake_layout_eq(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_layout_eq(@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'implements =';

CREATE FUNCTION @extschema@.snowflake_layout_ne(@extschema@.snowflake_layout, @extschema@.snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_layout_ne(@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'implements <>';

CREATE OPERATOR @extschema@.= (
  LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
  FUNCTION = @extschema@.snowflake_layout_eq
);
COMMENT ON OPERATOR @extschema@.= (@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'equal';
CREATE OPERATOR @extschema@.<> (
  LEFTARG = @extschema@.snowflake_layout, RIGHTARG = @extschema@.snowflake_layout,
  FUNCTION = @extschema@.snowflake_layout_ne
);
COMMENT ON OPERATOR @extschema@.<> (@extschema@.snowflake_layout, @extschema@.snowflake_layout) IS 'not equal';
