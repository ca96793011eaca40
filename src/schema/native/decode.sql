
-- Decoding. A form that takes a layout is immutable, so it can be indexed.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_decode(
  id bigint, OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint
)
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_decode(bigint) IS 'when and where an id was made';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_decode(id bigint, layout @extschema@.snowflake_layout,
  OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_decode(bigint, @extschema@.snowflake_layout) IS
  'when and where an id was made, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_time(id bigint) RETURNS timestamptz
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_time(bigint) IS 'when an id was made';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_time(id bigint, layout @extschema@.snowflake_layout) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_time(bigint, @extschema@.snowflake_layout) IS
  'when an id was made, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_node(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_node(bigint) IS 'an id''s node';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_node(id bigint, layout @extschema@.snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_node(bigint, @extschema@.snowflake_layout) IS
  'an id''s node, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_sequence(id bigint) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_sequence(bigint) IS 'an id''s number within its tick';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_sequence(id bigint, layout @extschema@.snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_sequence(bigint, @extschema@.snowflake_layout) IS
  'an id''s number within its tick, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_datacenter(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_datacenter(bigint) IS 'an id''s datacenter';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_datacenter(id bigint, layout @extschema@.snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_datacenter(bigint, @extschema@.snowflake_layout) IS
  'an id''s datacenter, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_worker(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_worker(bigint) IS 'an id''s worker';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_worker(id bigint, layout @extschema@.snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_worker(bigint, @extschema@.snowflake_layout) IS
  'an id''s worker, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_compose(
  created_at timestamptz, node_id integer, sequence bigint
) RETURNS bigint
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_compose(timestamptz, integer, bigint) IS 'the id with these fields';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_compose(
  created_at timestamptz, node_id integer, sequence bigint, layout @extschema@.snowflake_layout
) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_compose(timestamptz, integer, bigint, @extschema@.snowflake_layout) IS
  'the id with these fields, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min_id(at timestamptz) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_min_id(timestamptz) IS 'the least id of a tick';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_min_id(at timestamptz, layout @extschema@.snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_min_id(timestamptz, @extschema@.snowflake_layout) IS
  'the least id of a tick, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_max_id(at timestamptz) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_max_id(timestamptz) IS 'the greatest id of a tick';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_max_id(at timestamptz, layout @extschema@.snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_max_id(timestamptz, @extschema@.snowflake_layout) IS
  'the greatest id of a tick, under a given layout';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_datacenter_pool(datacenter integer) RETURNS int4range
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_datacenter_pool(integer) IS 'a datacenter''s node ids';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_datacenter_pool(
  datacenter integer, layout @extschema@.snowflake_layout
) RETURNS int4range
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_datacenter_pool(integer, @extschema@.snowflake_layout) IS
  'a datacenter''s node ids, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_internal.first_between(since timestamptz, until timestamptz)
  RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_first_between';
COMMENT ON FUNCTION snowflake_internal.first_between(timestamptz, timestamptz) IS
  'the lower bound of snowflake_between';

CREATE OR REPLACE FUNCTION snowflake_internal.last_between(since timestamptz, until timestamptz)
  RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_last_between';
COMMENT ON FUNCTION snowflake_internal.last_between(timestamptz, timestamptz) IS
  'the upper bound of snowflake_between';

CREATE OR REPLACE FUNCTION snowflake_internal.between_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_between_support';
COMMENT ON FUNCTION snowflake_internal.between_support IS 'plans snowflake_between as a range';

-- The planner gets this body from src/extension/functions/between.cpp. Its names are resolved now,
-- and both bounds are NULL if either time is.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_between(id bigint, since timestamptz, until timestamptz)
  RETURNS boolean
  LANGUAGE sql STABLE PARALLEL SAFE SUPPORT snowflake_internal.between_support
  RETURN id >= snowflake_internal.first_between(since, until)
    AND id <= snowflake_internal.last_between(since, until);
COMMENT ON FUNCTION @extschema@.snowflake_between(bigint, timestamptz, timestamptz) IS
  'whether since <= the id''s time < until, as an index range';
