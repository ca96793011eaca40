
-- What the shared SQL needs from an edition. plain/primitives.sql has the same without C.

CREATE OR REPLACE FUNCTION snowflake_internal.lock_claim() RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_lock_claim';
COMMENT ON FUNCTION snowflake_internal.lock_claim() IS
  'takes the lease lock, so that this transaction maintains the lease';

CREATE OR REPLACE FUNCTION snowflake_internal.commit_durably() RETURNS void LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_commit_durably';
COMMENT ON FUNCTION snowflake_internal.commit_durably() IS
  'makes this transaction''s commit synchronous';

CREATE OR REPLACE FUNCTION snowflake_internal.max_clock_skew() RETURNS interval LANGUAGE c STABLE
  AS 'MODULE_PATHNAME', 'snowflake_max_clock_skew';
COMMENT ON FUNCTION snowflake_internal.max_clock_skew() IS 'snowflake.max_clock_skew';

CREATE OR REPLACE FUNCTION snowflake_internal.has_grants() RETURNS boolean LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_has_grants';
COMMENT ON FUNCTION snowflake_internal.has_grants() IS
  'whether node_registry has a row, at any isolation level';

CREATE OR REPLACE FUNCTION snowflake_internal.try_lock(kind "char", key integer)
  RETURNS boolean LANGUAGE c STRICT
  AS 'MODULE_PATHNAME', 'snowflake_try_lock';
COMMENT ON FUNCTION snowflake_internal.try_lock IS
  'locks a node id (n), the gaps in its history (g) or a claim (c), without waiting';

CREATE OR REPLACE FUNCTION snowflake_internal.renew_own_leases() RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_renew_own_leases';
COMMENT ON FUNCTION snowflake_internal.renew_own_leases IS
  'renews the leases that this transaction claimed, which would look free to it';

CREATE OR REPLACE FUNCTION snowflake_internal.max_lease() RETURNS interval LANGUAGE c STABLE
  AS 'MODULE_PATHNAME', 'snowflake_max_lease';
COMMENT ON FUNCTION snowflake_internal.max_lease() IS 'snowflake.max_lease';

CREATE OR REPLACE FUNCTION snowflake_internal.join_segment(
  name text, start bigint, step integer, stride integer, remainder integer
) RETURNS bigint LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_join_segment';
COMMENT ON FUNCTION snowflake_internal.join_segment IS
  'finds or creates a segment in the shared registry, and returns its id; NULL with no such registry';

CREATE OR REPLACE FUNCTION snowflake_internal.note_new_mark(name text, id bigint, mark bigint, stride integer)
  RETURNS void LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_note_new_mark';
COMMENT ON FUNCTION snowflake_internal.note_new_mark IS 'lets a transaction draw from a segment that it made';

CREATE OR REPLACE FUNCTION snowflake_internal.forget_ranges(name text, id bigint) RETURNS void
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_forget_ranges';
COMMENT ON FUNCTION snowflake_internal.forget_ranges IS 'empties a segment''s cache';

CREATE OR REPLACE FUNCTION snowflake_internal.nodes_in_use(pool int4range) RETURNS bigint
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_nodes_in_use';
COMMENT ON FUNCTION snowflake_internal.nodes_in_use IS
  'how many of a pool''s node ids the claim''s registry has leased';

CREATE OR REPLACE FUNCTION snowflake_internal.auto_claim() RETURNS boolean LANGUAGE c STABLE
  AS 'MODULE_PATHNAME', 'snowflake_auto_claim';
COMMENT ON FUNCTION snowflake_internal.auto_claim IS 'snowflake.auto_claim';

CREATE OR REPLACE FUNCTION snowflake_internal.this_place() RETURNS text LANGUAGE c STABLE
  AS 'MODULE_PATHNAME', 'snowflake_this_place';
COMMENT ON FUNCTION snowflake_internal.this_place IS 'names this database in this data directory';

CREATE OR REPLACE FUNCTION snowflake_internal.own_nodes() RETURNS int4range LANGUAGE sql RETURN NULL::int4range;
COMMENT ON FUNCTION snowflake_internal.own_nodes IS 'NULL: node_registry shows every node id that is in use';
