
-- This database's claim, and the ids it makes.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_claim_node(
  node_id integer DEFAULT NULL, pool int4range DEFAULT NULL, registry text DEFAULT NULL,
  holder text DEFAULT NULL, lease interval DEFAULT NULL, lanes integer DEFAULT NULL,
  accept_clock boolean DEFAULT false
) RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_claim_node(
  integer, int4range, text, text, interval, integer, boolean
) IS 'leases a node id for this database, now and after every restart';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_release_node() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_release_node() IS 'gives the lease back and forgets the claim';

-- See src/extension/functions/planner_support.cpp. Its argument keeps SQL from calling it, and its
-- cost keeps the planner from copying a call into a function that it inlines.
CREATE OR REPLACE FUNCTION snowflake_internal.nextval_for_copy(internal) RETURNS bigint
  LANGUAGE c STABLE COST 100 AS 'MODULE_PATHNAME', 'snowflake_nextval';
COMMENT ON FUNCTION snowflake_internal.nextval_for_copy IS 'snowflake_nextval, as COPY calls it';

CREATE OR REPLACE FUNCTION snowflake_internal.nextval_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_nextval_support';
COMMENT ON FUNCTION snowflake_internal.nextval_support IS
  'lets COPY insert in batches, and starts the keeper before a parallel query';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextval() RETURNS bigint LANGUAGE c PARALLEL SAFE
  SUPPORT snowflake_internal.nextval_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_nextval() IS 'a new id';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_id() RETURNS bigint LANGUAGE c PARALLEL SAFE
  SUPPORT snowflake_internal.nextval_support AS 'MODULE_PATHNAME', 'snowflake_nextval';
COMMENT ON FUNCTION @extschema@.snowflake_id() IS
  'a new id, for clients that take any default containing "nextval" for a sequence';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_nextvals(count integer) RETURNS SETOF bigint
  LANGUAGE c STRICT PARALLEL SAFE SUPPORT snowflake_internal.nextval_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_nextvals(integer) IS 'that many new ids, rising';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_currval() RETURNS bigint
  LANGUAGE c PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_currval() IS 'the last id that this connection made';

CREATE OR REPLACE FUNCTION snowflake_internal.read_status(
  OUT state text, OUT node_id integer, OUT holder text, OUT registry text,
  OUT valid_until timestamptz, OUT last_heartbeat timestamptz, OUT last_error text,
  OUT tick_waits bigint, OUT clock_rollbacks bigint, OUT failed_heartbeats bigint,
  OUT last_id bigint, OUT keeper_pid integer, OUT layout @extschema@.snowflake_layout,
  OUT has_terms boolean, OUT claimed_node text, OUT claimed_pool text, OUT lanes integer,
  OUT lease interval
) LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_status';
COMMENT ON FUNCTION snowflake_internal.read_status IS 'the shared memory behind snowflake_status';

CREATE OR REPLACE VIEW @extschema@.snowflake_status AS
  SELECT s.state, s.node_id, s.holder, s.registry, s.valid_until, s.last_heartbeat, s.last_error,
    s.layout, (@extschema@.snowflake_layout_limits(s.layout)).expires_at AS layout_expires_at,
    s.tick_waits, s.clock_rollbacks, s.failed_heartbeats,
    CASE WHEN s.has_terms THEN
      snowflake_internal.pool(s.claimed_node::integer, s.claimed_pool::int4range, s.lanes)
    END AS pool,
    s.lanes, s.lease, s.last_id, s.keeper_pid
  FROM snowflake_internal.read_status() s;
COMMENT ON VIEW @extschema@.snowflake_status IS 'this database''s lease and the health of its generator';
