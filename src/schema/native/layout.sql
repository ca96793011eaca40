
-- Layouts. A migration makes their type.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_current_layout() RETURNS @extschema@.snowflake_layout
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_current_layout() IS 'this database''s layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_layout_limits(
  layout @extschema@.snowflake_layout, OUT epoch timestamptz, OUT expires_at timestamptz, OUT tick interval,
  OUT max_node integer, OUT max_sequence bigint, OUT max_lanes integer, OUT max_id bigint
)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_layout_limits(@extschema@.snowflake_layout) IS
  'the range of each of a layout''s fields';

CREATE OR REPLACE FUNCTION snowflake_internal.standard_form(typed text) RETURNS @extschema@.snowflake_layout
  LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN typed::@extschema@.snowflake_layout;
COMMENT ON FUNCTION snowflake_internal.standard_form IS 'a layout, as it prints';
