\echo Use "CREATE EXTENSION snowflake" or "ALTER EXTENSION snowflake UPDATE" to load this file. \quit

-- A function whose name begins with an underscore is not for users. Its comment says who may call
-- it: see rights.sql.
-- Calls between functions match their argument types exactly, so that no function planted in the
-- extension's schema can be a better match.

-- The objects that are here already keep the rights that users have granted on them.
SELECT pg_catalog.set_config('snowflake_script.old_objects',
  coalesce(pg_catalog.array_agg(d.objid), '{}')::pg_catalog.text, true)
FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_extension e
  ON d.refclassid OPERATOR(pg_catalog.=) e.tableoid AND d.refobjid OPERATOR(pg_catalog.=) e.oid
WHERE e.extname OPERATOR(pg_catalog.=) 'snowflake';

-- What only CREATE EXTENSION runs, and no update.

-- The keeper cannot see the extension until this transaction commits, so the transaction takes the
-- lease lock. An update must not: the lock's holder replaces the lease that others are drawing on.
CREATE FUNCTION _snowflake_become_steward() RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_become_steward';
SELECT @extschema@._snowflake_become_steward();

CREATE TYPE snowflake_layout;

CREATE FUNCTION snowflake_layout_in(cstring) RETURNS snowflake_layout
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_in(cstring) IS 'I/O';

CREATE FUNCTION snowflake_layout_out(snowflake_layout) RETURNS cstring
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_out(snowflake_layout) IS 'I/O';

CREATE FUNCTION snowflake_layout_recv(internal) RETURNS snowflake_layout
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_recv(internal) IS 'I/O';

CREATE FUNCTION snowflake_layout_send(snowflake_layout) RETURNS bytea
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_send(snowflake_layout) IS 'I/O';

CREATE TYPE snowflake_layout (
  INPUT = snowflake_layout_in, OUTPUT = snowflake_layout_out,
  RECEIVE = snowflake_layout_recv, SEND = snowflake_layout_send,
  INTERNALLENGTH = 16, ALIGNMENT = double
);
COMMENT ON TYPE snowflake_layout IS 'how an id''s bits are divided, with its epoch and tick';

-- Drivers send parameters as text or varchar, and a preset's name is text.
CREATE CAST (text AS snowflake_layout) WITH INOUT AS IMPLICIT;
COMMENT ON CAST (text AS snowflake_layout) IS 'reads a layout';
CREATE CAST (varchar AS snowflake_layout) WITH INOUT AS IMPLICIT;
COMMENT ON CAST (varchar AS snowflake_layout) IS 'reads a layout';

CREATE FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_eq(snowflake_layout, snowflake_layout) IS 'implements =';

CREATE FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_ne(snowflake_layout, snowflake_layout) IS 'implements <>';

CREATE OPERATOR = (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_eq,
  COMMUTATOR = =, NEGATOR = <>, RESTRICT = eqsel, JOIN = eqjoinsel, HASHES, MERGES
);
COMMENT ON OPERATOR = (snowflake_layout, snowflake_layout) IS 'equal';
CREATE OPERATOR <> (
  LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = snowflake_layout_ne,
  COMMUTATOR = <>, NEGATOR = =, RESTRICT = neqsel, JOIN = neqjoinsel
);
COMMENT ON OPERATOR <> (snowflake_layout, snowflake_layout) IS 'not equal';

CREATE OR REPLACE FUNCTION _snowflake_members() RETURNS TABLE (classid oid, objid oid)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT d.classid, d.objid FROM pg_depend d
  JOIN pg_extension e ON (d.refclassid, d.refobjid) = (e.tableoid, e.oid)
  WHERE e.extname = 'snowflake' AND d.deptype = 'e';
END
$$;
COMMENT ON FUNCTION _snowflake_members IS 'internal: this edition''s objects';

-- Layouts. Their type is made in first_install.sql.

CREATE OR REPLACE FUNCTION snowflake_layouts(
  OUT preset text, OUT layout snowflake_layout, OUT note text
) RETURNS SETOF record
  LANGUAGE c IMMUTABLE PARALLEL SAFE ROWS 19 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layouts() IS 'the preset layouts';

CREATE OR REPLACE FUNCTION snowflake_current_layout() RETURNS snowflake_layout
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_current_layout() IS 'this database''s layout';

CREATE OR REPLACE FUNCTION snowflake_layout_limits(
  layout snowflake_layout, OUT epoch timestamptz, OUT expires_at timestamptz, OUT tick interval,
  OUT max_node integer, OUT max_sequence bigint, OUT max_lanes integer, OUT max_id bigint
)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_layout_limits(snowflake_layout) IS
  'the range of each of a layout''s fields';

-- Sorting and hashing layouts, which DISTINCT, GROUP BY, UNION and indexes need.

CREATE OR REPLACE FUNCTION _snowflake_layout_lt(snowflake_layout, snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_lt';
COMMENT ON FUNCTION _snowflake_layout_lt IS 'open: implements <';

CREATE OR REPLACE FUNCTION _snowflake_layout_le(snowflake_layout, snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_le';
COMMENT ON FUNCTION _snowflake_layout_le IS 'open: implements <=';

CREATE OR REPLACE FUNCTION _snowflake_layout_gt(snowflake_layout, snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_gt';
COMMENT ON FUNCTION _snowflake_layout_gt IS 'open: implements >';

CREATE OR REPLACE FUNCTION _snowflake_layout_ge(snowflake_layout, snowflake_layout) RETURNS boolean
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_ge';
COMMENT ON FUNCTION _snowflake_layout_ge IS 'open: implements >=';

CREATE OR REPLACE FUNCTION _snowflake_layout_cmp(snowflake_layout, snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_cmp';
COMMENT ON FUNCTION _snowflake_layout_cmp IS 'open: orders layouts by epoch, tick and widths';

CREATE OR REPLACE FUNCTION _snowflake_layout_hash(snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_layout_hash';
COMMENT ON FUNCTION _snowflake_layout_hash IS 'open: hashes a layout';

-- Operators and their classes have no IF NOT EXISTS.
DO $$
BEGIN
  IF EXISTS (SELECT FROM pg_catalog.pg_opclass
    WHERE opcintype OPERATOR(pg_catalog.=) 'snowflake_layout'::pg_catalog.regtype::pg_catalog.oid)
  THEN
    RETURN;
  END IF;

  CREATE OPERATOR < (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = _snowflake_layout_lt,
    COMMUTATOR = >, NEGATOR = >=, RESTRICT = scalarltsel, JOIN = scalarltjoinsel
  );
  COMMENT ON OPERATOR < (snowflake_layout, snowflake_layout) IS 'less than';

  CREATE OPERATOR <= (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = _snowflake_layout_le,
    COMMUTATOR = >=, NEGATOR = >, RESTRICT = scalarlesel, JOIN = scalarlejoinsel
  );
  COMMENT ON OPERATOR <= (snowflake_layout, snowflake_layout) IS 'less than or equal';

  CREATE OPERATOR > (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = _snowflake_layout_gt,
    COMMUTATOR = <, NEGATOR = <=, RESTRICT = scalargtsel, JOIN = scalargtjoinsel
  );
  COMMENT ON OPERATOR > (snowflake_layout, snowflake_layout) IS 'greater than';

  CREATE OPERATOR >= (
    LEFTARG = snowflake_layout, RIGHTARG = snowflake_layout, FUNCTION = _snowflake_layout_ge,
    COMMUTATOR = <=, NEGATOR = <, RESTRICT = scalargesel, JOIN = scalargejoinsel
  );
  COMMENT ON OPERATOR >= (snowflake_layout, snowflake_layout) IS 'greater than or equal';

  CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 _snowflake_layout_cmp;
  COMMENT ON OPERATOR CLASS snowflake_layout_ops USING btree IS 'sorts layouts';
  COMMENT ON OPERATOR FAMILY snowflake_layout_ops USING btree IS 'sorts layouts';

  CREATE OPERATOR CLASS snowflake_layout_ops DEFAULT FOR TYPE snowflake_layout USING hash AS
    OPERATOR 1 =, FUNCTION 1 _snowflake_layout_hash;
  COMMENT ON OPERATOR CLASS snowflake_layout_ops USING hash IS 'hashes layouts';
  COMMENT ON OPERATOR FAMILY snowflake_layout_ops USING hash IS 'hashes layouts';
END
$$;

-- Decoding. A form that takes a layout is immutable, so it can be indexed.

CREATE OR REPLACE FUNCTION snowflake_decode(
  id bigint, OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint
)
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_decode(bigint) IS 'when and where an id was made';

CREATE OR REPLACE FUNCTION snowflake_decode(id bigint, layout snowflake_layout,
  OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint)
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_decode(bigint, snowflake_layout) IS
  'when and where an id was made, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_time(id bigint) RETURNS timestamptz
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_time(bigint) IS 'when an id was made';

CREATE OR REPLACE FUNCTION snowflake_time(id bigint, layout snowflake_layout) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_time(bigint, snowflake_layout) IS
  'when an id was made, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_node(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_node(bigint) IS 'an id''s node';

CREATE OR REPLACE FUNCTION snowflake_node(id bigint, layout snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_node(bigint, snowflake_layout) IS
  'an id''s node, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_sequence(id bigint) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_sequence(bigint) IS 'an id''s number within its tick';

CREATE OR REPLACE FUNCTION snowflake_sequence(id bigint, layout snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_sequence(bigint, snowflake_layout) IS
  'an id''s number within its tick, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_datacenter(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_datacenter(bigint) IS 'an id''s datacenter';

CREATE OR REPLACE FUNCTION snowflake_datacenter(id bigint, layout snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_datacenter(bigint, snowflake_layout) IS
  'an id''s datacenter, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_worker(id bigint) RETURNS integer
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_worker(bigint) IS 'an id''s worker';

CREATE OR REPLACE FUNCTION snowflake_worker(id bigint, layout snowflake_layout) RETURNS integer
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_worker(bigint, snowflake_layout) IS
  'an id''s worker, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_compose(
  created_at timestamptz, node_id integer, sequence bigint
) RETURNS bigint
  LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, bigint) IS 'the id with these fields';

CREATE OR REPLACE FUNCTION snowflake_compose(
  created_at timestamptz, node_id integer, sequence bigint, layout snowflake_layout
) RETURNS bigint
  LANGUAGE c IMMUTABLE PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_compose(timestamptz, integer, bigint, snowflake_layout) IS
  'the id with these fields, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_min_id(at timestamptz) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_min_id(timestamptz) IS 'the least id of a tick';

CREATE OR REPLACE FUNCTION snowflake_min_id(at timestamptz, layout snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_min_id(timestamptz, snowflake_layout) IS
  'the least id of a tick, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_max_id(at timestamptz) RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_max_id(timestamptz) IS 'the greatest id of a tick';

CREATE OR REPLACE FUNCTION snowflake_max_id(at timestamptz, layout snowflake_layout) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_max_id(timestamptz, snowflake_layout) IS
  'the greatest id of a tick, under a given layout';

CREATE OR REPLACE FUNCTION snowflake_datacenter_pool(datacenter integer) RETURNS int4range
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_datacenter_pool(integer) IS 'a datacenter''s node ids';

CREATE OR REPLACE FUNCTION snowflake_datacenter_pool(
  datacenter integer, layout snowflake_layout
) RETURNS int4range
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_datacenter_pool(integer, snowflake_layout) IS
  'a datacenter''s node ids, under a given layout';

CREATE OR REPLACE FUNCTION _snowflake_first_between(since timestamptz, until timestamptz)
  RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_first_between';
COMMENT ON FUNCTION _snowflake_first_between(timestamptz, timestamptz) IS
  'open: the lower bound of snowflake_between';

CREATE OR REPLACE FUNCTION _snowflake_last_between(since timestamptz, until timestamptz)
  RETURNS bigint
  LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'snowflake_last_between';
COMMENT ON FUNCTION _snowflake_last_between(timestamptz, timestamptz) IS
  'open: the upper bound of snowflake_between';

CREATE OR REPLACE FUNCTION _snowflake_between_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_between_support';
COMMENT ON FUNCTION _snowflake_between_support IS 'internal: plans snowflake_between as a range';

-- The planner gets this body from src/extension/functions/between.cpp. Its names are resolved now,
-- and both bounds are NULL if either time is.
CREATE OR REPLACE FUNCTION snowflake_between(id bigint, since timestamptz, until timestamptz)
  RETURNS boolean
  LANGUAGE sql STABLE PARALLEL SAFE SUPPORT @extschema@._snowflake_between_support
  RETURN id >= @extschema@._snowflake_first_between(since, until)
    AND id <= @extschema@._snowflake_last_between(since, until);
COMMENT ON FUNCTION snowflake_between(bigint, timestamptz, timestamptz) IS
  'whether since <= the id''s time < until, as an index range';

-- Ids as text.

CREATE OR REPLACE FUNCTION snowflake_to_text(id bigint) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_to_text(bigint) IS
  'an id as 13 characters of Crockford base 32, which sort as the ids do';

CREATE OR REPLACE FUNCTION snowflake_from_text(text) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_from_text(text) IS 'the inverse of snowflake_to_text';

-- Volatile, because it compares with the clock: an id made in this transaction is later than now().
CREATE OR REPLACE FUNCTION snowflake_guess(
  id bigint, near timestamptz DEFAULT NULL,
  OUT layout text, OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint
) RETURNS SETOF record
  LANGUAGE c PARALLEL SAFE COST 100 ROWS 10 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_guess(bigint, timestamptz) IS
  'an id decoded under each preset that gives it a plausible time, likeliest first';

-- What a database keeps about its own claim and lists. Both editions have each table, so that either
-- can subscribe to a publication of all tables.

-- Not dumped, and void where database_oid is another database's: a copy must claim for itself.
CREATE TABLE IF NOT EXISTS snowflake_claim (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  database_oid oid NOT NULL,
  claim_id bigint NOT NULL,
  node_id integer,
  pool int4range,
  registry text,
  holder text,
  lease interval NOT NULL,
  lanes integer NOT NULL
);
COMMENT ON TABLE snowflake_claim IS 'internal: the arguments of snowflake_claim_node';
COMMENT ON COLUMN snowflake_claim.lease IS 'zero for the default of a pool';

CREATE TABLE IF NOT EXISTS snowflake_segment_registries (
  name text COLLATE "C" PRIMARY KEY,
  registries text[] NOT NULL
);
COMMENT ON TABLE snowflake_segment_registries IS
  'internal: connection strings, which are private and not dumped';

CREATE TABLE IF NOT EXISTS snowflake_segment_remainders (
  name text COLLATE "C" PRIMARY KEY,
  listed text[] NOT NULL,
  used jsonb NOT NULL
);
COMMENT ON TABLE snowflake_segment_remainders IS
  'internal: the segment''s id in each listed registry, and the id that each remainder was ever used by';

-- What the registry's rules need from an edition: the core's arithmetic, settings and locks.

CREATE OR REPLACE FUNCTION _snowflake_become_steward() RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_become_steward';
COMMENT ON FUNCTION _snowflake_become_steward() IS
  'internal: takes the lease lock, so that this transaction maintains the lease';

CREATE OR REPLACE FUNCTION _snowflake_commit_durably() RETURNS void LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_commit_durably';
COMMENT ON FUNCTION _snowflake_commit_durably() IS
  'internal: makes this transaction''s commit synchronous';

CREATE OR REPLACE FUNCTION _snowflake_max_clock_skew() RETURNS interval LANGUAGE c STABLE
  AS 'MODULE_PATHNAME', 'snowflake_max_clock_skew';
COMMENT ON FUNCTION _snowflake_max_clock_skew() IS 'open: snowflake.max_clock_skew';

CREATE OR REPLACE FUNCTION _snowflake_has_grants() RETURNS boolean LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_has_grants';
COMMENT ON FUNCTION _snowflake_has_grants() IS
  'internal: whether node_registry has a row, at any isolation level';

CREATE OR REPLACE FUNCTION _snowflake_try_lock(kind "char", key integer)
  RETURNS boolean LANGUAGE c STRICT
  AS 'MODULE_PATHNAME', 'snowflake_try_lock';
COMMENT ON FUNCTION _snowflake_try_lock IS
  'internal: locks a node id (n), the gaps in its history (g) or a claim (c), without waiting';

CREATE OR REPLACE FUNCTION _snowflake_grant_window(
  mark timestamptz, clock timestamptz, lease interval,
  OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'snowflake_grant_window';
COMMENT ON FUNCTION _snowflake_grant_window IS 'internal: the window of a new lease';

CREATE OR REPLACE FUNCTION _snowflake_renewed_until(
  valid_until timestamptz, clock timestamptz, lease interval
) RETURNS timestamptz LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'snowflake_renewed_until';
COMMENT ON FUNCTION _snowflake_renewed_until IS 'internal: a window''s end after a heartbeat';

CREATE OR REPLACE FUNCTION _snowflake_released_until(
  valid_from timestamptz, valid_until timestamptz, unused_from timestamptz
) RETURNS timestamptz LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'snowflake_released_until';
COMMENT ON FUNCTION _snowflake_released_until IS 'internal: a window''s end after its release';

CREATE OR REPLACE FUNCTION _snowflake_write_true_ends() RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_write_true_ends';
COMMENT ON FUNCTION _snowflake_write_true_ends IS
  'internal: renews the leases that this transaction claimed, which would look free to it';

CREATE OR REPLACE FUNCTION _snowflake_max_lease() RETURNS interval LANGUAGE c STABLE
  AS 'MODULE_PATHNAME', 'snowflake_max_lease';
COMMENT ON FUNCTION _snowflake_max_lease() IS 'open: snowflake.max_lease';

-- The registry's tables, and its layout.

CREATE TABLE IF NOT EXISTS node_registry (
  node_id integer PRIMARY KEY,
  holder text NOT NULL,
  host text,
  claimed_at timestamptz NOT NULL,
  heartbeat_at timestamptz NOT NULL,
  valid_from timestamptz NOT NULL,
  valid_until timestamptz NOT NULL,
  released_at timestamptz,
  lease interval NOT NULL,
  block_size integer NOT NULL,
  holder_clock timestamptz NOT NULL,
  grant_number bigint NOT NULL,
  token_hash bytea,
  CHECK (valid_from <= valid_until)
);
CREATE INDEX IF NOT EXISTS node_registry_token_hash_idx ON node_registry (token_hash);
CREATE INDEX IF NOT EXISTS node_registry_grant_number_idx ON node_registry (grant_number);
CREATE INDEX IF NOT EXISTS node_registry_holder_idx ON node_registry (holder, grant_number);
COMMENT ON TABLE node_registry IS 'the latest lease on each node id ever granted';
COMMENT ON COLUMN node_registry.valid_until IS 'the node''s mark: no later lease starts before it';
COMMENT ON COLUMN node_registry.block_size IS 'how many node ids, or lanes, the lease has';
COMMENT ON COLUMN node_registry.holder_clock IS 'the latest time the holder may have put in an id';
COMMENT ON COLUMN node_registry.grant_number IS 'orders grants without trusting a clock';

CREATE TABLE IF NOT EXISTS snowflake_past_leases (
  id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
  node_id integer NOT NULL,
  holder text NOT NULL,
  host text,
  valid_from timestamptz NOT NULL,
  valid_until timestamptz NOT NULL,
  holder_clock timestamptz,
  grant_number bigint NOT NULL DEFAULT 0,
  was_received boolean NOT NULL DEFAULT false
);
CREATE INDEX IF NOT EXISTS snowflake_past_leases_node_id_idx
  ON snowflake_past_leases (node_id, valid_until);
CREATE INDEX IF NOT EXISTS snowflake_past_leases_host_end_idx
  ON snowflake_past_leases (holder, host, valid_until);
CREATE INDEX IF NOT EXISTS snowflake_past_leases_host_grant_idx
  ON snowflake_past_leases (holder, host, grant_number);
CREATE INDEX IF NOT EXISTS snowflake_past_leases_grant_idx
  ON snowflake_past_leases (holder, grant_number);
COMMENT ON TABLE snowflake_past_leases IS 'the leases that node_registry no longer shows';

CREATE OR REPLACE FUNCTION _snowflake_was_received(r @extschema@.node_registry) RETURNS boolean
  LANGUAGE sql IMMUTABLE RETURN r.heartbeat_at > r.claimed_at OR r.released_at IS NOT NULL;
COMMENT ON FUNCTION _snowflake_was_received IS
  'open: whether a lease''s holder has shown that it got the token';

CREATE OR REPLACE VIEW snowflake_history AS
  SELECT node_id, holder, host, valid_from, valid_until FROM @extschema@.snowflake_past_leases
  UNION ALL
  SELECT node_id, holder, host, valid_from, valid_until FROM @extschema@.node_registry;
COMMENT ON VIEW snowflake_history IS 'every lease, past and current, with its holder';

-- It has no row until something is set, so that a restored dump can bring its own.
CREATE TABLE IF NOT EXISTS snowflake_registry_settings (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  layout @extschema@.snowflake_layout,
  has_joined boolean NOT NULL DEFAULT false,
  closed_until timestamptz
);
COMMENT ON TABLE snowflake_registry_settings IS
  'the layout if it is not the default, and until when new claims are refused';
COMMENT ON COLUMN snowflake_registry_settings.has_joined IS
  'whether a shared registry has granted this database a lease, which freezes the layout too';

CREATE OR REPLACE FUNCTION _snowflake_store_layout(
  layout @extschema@.snowflake_layout, joining boolean
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old_layout @extschema@.snowflake_layout := @extschema@.snowflake_current_layout();
BEGIN
  IF layout OPERATOR(@extschema@.<>) old_layout THEN
    PERFORM @extschema@._snowflake_become_steward();
    old_layout := @extschema@.snowflake_current_layout();
  END IF;
  IF layout OPERATOR(@extschema@.=) old_layout AND NOT joining THEN
    RETURN;
  END IF;
  IF layout OPERATOR(@extschema@.<>) old_layout THEN
    -- This waits for grants under way, and holds off new ones.
    LOCK TABLE @extschema@.node_registry IN SHARE MODE;
    IF @extschema@._snowflake_has_grants()
      OR EXISTS (SELECT FROM @extschema@.snowflake_registry_settings s WHERE s.has_joined)
    THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'cannot change the layout: it is frozen by the first grant',
        DETAIL = format('This database has %L, and %s %L.', old_layout,
          CASE WHEN joining THEN 'the registry has' ELSE 'you asked for' END, layout),
        HINT = 'Its ids would decode differently. Use a new database for another layout.';
    END IF;
  END IF;
  INSERT INTO @extschema@.snowflake_registry_settings AS s (layout, has_joined)
  VALUES (layout, joining)
  ON CONFLICT (only_row) DO UPDATE SET layout = excluded.layout, has_joined = excluded.has_joined;
END
$$;
COMMENT ON FUNCTION _snowflake_store_layout IS 'internal: sets the layout unless it is frozen';

CREATE OR REPLACE FUNCTION snowflake_set_layout(layout @extschema@.snowflake_layout) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF (@extschema@.snowflake_layout_limits(layout)).max_node IS NULL THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('layout %L has no node, so it cannot generate ids', layout),
      HINT = 'Choose one with a node. Any layout can be passed to snowflake_decode().';
  END IF;
  PERFORM @extschema@._snowflake_store_layout(layout, false);
END
$$;
COMMENT ON FUNCTION snowflake_set_layout(snowflake_layout) IS
  'sets this database''s layout, until the first grant';

-- Which node id a claimant gets. A block is `lanes` consecutive node ids, aligned to its size.

-- A released window may end a tick past its holder's clock, since that tick was the last used.
CREATE OR REPLACE FUNCTION _snowflake_is_free(
  r @extschema@.node_registry, now timestamptz, next_tick timestamptz
) RETURNS boolean LANGUAGE sql IMMUTABLE
  RETURN r.valid_until <= now OR (r.released_at IS NOT NULL AND r.valid_until <= next_tick);
COMMENT ON FUNCTION _snowflake_is_free IS 'open: whether a node''s window has ended';

CREATE OR REPLACE FUNCTION _snowflake_pool(node_id integer, pool int4range, lanes integer)
  RETURNS int4range
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  limits record := @extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout());
  -- Misconfigured generators use node 0, so it is granted only when asked for.
  first_node bigint := coalesce(node_id, lower(pool), 1);
  end_node bigint := coalesce(node_id::bigint + lanes, upper(pool), limits.max_node + 1);
BEGIN
  IF lanes NOT BETWEEN 1 AND limits.max_lanes OR lanes & (lanes - 1) <> 0 THEN
    RAISE invalid_parameter_value USING MESSAGE = format('cannot lease %s lanes', lanes),
      DETAIL = format('Lanes are a power of two from 1 to %s under this layout.', limits.max_lanes),
      HINT = 'A layout with its sequence above its node has one lane.';
  END IF;
  IF isempty(pool) OR first_node NOT BETWEEN 0 AND limits.max_node
    OR end_node > limits.max_node + 1
  THEN
    RAISE invalid_parameter_value USING
      MESSAGE = coalesce('node id ' || node_id, 'pool ' || pool::text) || ' is out of range',
      DETAIL = format('The layout has node ids from 0 to %s.', limits.max_node),
      HINT = 'Give a node id, or a pool that is not empty, within that range.';
  END IF;
  IF NOT pool @> int4range(first_node::integer, end_node::integer) THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('node id %s is not in pool %s', node_id, pool),
      HINT = 'Give either a node id or a pool.';
  END IF;
  first_node := (first_node + lanes - 1) / lanes * lanes;
  end_node := end_node / lanes * lanes;
  IF first_node >= end_node THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('%s has no room for %s lanes',
        coalesce('node id ' || node_id, 'pool ' || pool::text, 'the default pool'), lanes),
      DETAIL = format('They need %s consecutive node ids, starting at a multiple of %1$s.', lanes),
      HINT = 'Choose an aligned node id, a wider pool or fewer lanes.';
  END IF;
  RETURN int4range(first_node::integer, end_node::integer);
END
$$;
COMMENT ON FUNCTION _snowflake_pool IS 'open: the whole blocks that a claim allows';

CREATE OR REPLACE FUNCTION _snowflake_try_block(block integer, lanes integer, next_tick timestamptz)
  RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  last_node integer := block + lanes - 1;
  now timestamptz := clock_timestamp();
  known bigint;
  taken bigint;
BEGIN
  FOR node IN block..last_node LOOP
    IF NOT @extschema@._snowflake_try_lock('n'::"char", node) THEN
      RETURN false;
    END IF;
  END LOOP;
  SELECT count(*), count(*) FILTER (WHERE NOT @extschema@._snowflake_is_free(r, now, next_tick))
  INTO known, taken FROM @extschema@.node_registry r WHERE r.node_id BETWEEN block AND last_node;
  IF taken > 0 THEN
    RETURN false;
  END IF;
  -- A row that is locked, or no longer free, is being renewed late by its holder.
  RETURN known = (
    SELECT count(*) FROM (
      SELECT FROM @extschema@.node_registry r
      WHERE r.node_id BETWEEN block AND last_node
        AND @extschema@._snowflake_is_free(r, now, next_tick)
      FOR UPDATE SKIP LOCKED
    ) locked
  );
END
$$;
COMMENT ON FUNCTION _snowflake_try_block IS 'internal: locks a block if all of it is free';

CREATE OR REPLACE FUNCTION _snowflake_last_released(
  holder text, host text, pool int4range, lanes integer, next_tick timestamptz
) RETURNS integer LANGUAGE sql
BEGIN ATOMIC
  SELECT r.node_id / lanes * lanes FROM @extschema@.node_registry r
  WHERE r.holder = _snowflake_last_released.holder
    AND r.host IS NOT DISTINCT FROM _snowflake_last_released.host
    AND r.released_at IS NOT NULL AND r.node_id <@ pool
    AND @extschema@._snowflake_is_free(r, clock_timestamp(), next_tick)
  ORDER BY r.grant_number DESC, r.node_id LIMIT 1;
END;
COMMENT ON FUNCTION _snowflake_last_released IS
  'open: the free block that this holder last released from this host';

CREATE OR REPLACE FUNCTION _snowflake_choose_block(
  holder text, host text, pool int4range, lanes integer, next_tick timestamptz
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  block integer := @extschema@._snowflake_last_released(holder, host, pool, lanes, next_tick);
  now timestamptz := clock_timestamp();
BEGIN
  IF block IS NOT NULL AND @extschema@._snowflake_try_block(block, lanes, next_tick) THEN
    RETURN block;
  END IF;

  -- The lowest block never used either starts the search or follows a used one.
  block := lower(pool);
  LOOP
    SELECT min(candidate) INTO block FROM (
      SELECT block UNION ALL
      SELECT (r.node_id / lanes + 1) * lanes FROM @extschema@.node_registry r
      WHERE r.node_id >= block AND r.node_id < upper(pool)
      EXCEPT
      SELECT r.node_id / lanes * lanes FROM @extschema@.node_registry r
      WHERE r.node_id >= block AND r.node_id < upper(pool)
    ) unused (candidate);
    EXIT WHEN block >= upper(pool);
    IF @extschema@._snowflake_try_block(block, lanes, next_tick) THEN
      RETURN block;
    END IF;
    block := block + lanes;
  END LOOP;

  FOR block IN
    SELECT r.node_id / lanes * lanes FROM @extschema@.node_registry r
    WHERE r.node_id >= lower(pool) AND r.node_id < upper(pool)
    GROUP BY 1 HAVING bool_and(@extschema@._snowflake_is_free(r, now, next_tick))
    ORDER BY max(r.valid_until), 1
  LOOP
    IF @extschema@._snowflake_try_block(block, lanes, next_tick) THEN
      RETURN block;
    END IF;
  END LOOP;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION _snowflake_choose_block IS
  'internal: locks the holder''s own old block, else the lowest unused, else the one free longest';

CREATE OR REPLACE FUNCTION _snowflake_refuse_pool(pool int4range, pinned boolean) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' SET DateStyle = ISO
AS $$
DECLARE
  r @extschema@.node_registry;
BEGIN
  SELECT * INTO r FROM @extschema@.node_registry n
  WHERE n.node_id <@ pool AND n.valid_until > clock_timestamp() ORDER BY n.valid_until LIMIT 1;
  IF NOT pinned THEN
    RAISE configuration_limit_exceeded USING MESSAGE = format('pool %s is used up', pool),
      DETAIL = CASE WHEN r.node_id IS NULL THEN 'Its node ids are being claimed or renewed.'
        ELSE format('The first lease to end is that of "%s" on node id %s, at %s.',
          r.holder, r.node_id, r.valid_until) END,
      HINT = 'Widen the pool, release a lease or wait for one to end. See node_registry.';
  ELSIF r.node_id IS NULL THEN
    RAISE object_in_use USING
      MESSAGE = format('node id %s is held by a transaction that is still open', lower(pool)),
      DETAIL = 'That transaction is claiming or renewing it.',
      HINT = 'Try again when it has ended, or choose another node id.';
  END IF;
  RAISE object_in_use USING
    MESSAGE = format('node id %s is held by "%s" until %s', r.node_id, r.holder, r.valid_until),
    DETAIL = format('The last heartbeat came at %s%s.', r.heartbeat_at, ', from ' || r.host),
    HINT = 'Choose another node id, or stop that holder and let its lease end.';
END
$$;
COMMENT ON FUNCTION _snowflake_refuse_pool IS 'internal: says why no node id can be granted';

-- Acquire, heartbeat and release. The arithmetic of windows is the core's (src/core/window.hpp).

CREATE OR REPLACE FUNCTION _snowflake_token_hash(token uuid) RETURNS bytea
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF token IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'token is null',
      HINT = 'Pass the token that snowflake_acquire_lease() returned.';
  END IF;
  RETURN sha256(uuid_send(token));
END
$$;
COMMENT ON FUNCTION _snowflake_token_hash IS 'internal: what the registry stores of a token';

CREATE OR REPLACE FUNCTION _snowflake_tick() RETURNS interval LANGUAGE sql STABLE
  RETURN (@extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout())).tick;
COMMENT ON FUNCTION _snowflake_tick IS 'open: the length of this database''s tick';

CREATE OR REPLACE FUNCTION _snowflake_check_terms(holder text, host text, lease interval)
  RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF holder IS NULL OR octet_length(holder) NOT BETWEEN 1 AND 255 OR octet_length(host) > 255 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'holder or host is missing or too long',
      DETAIL = format('The holder has %s bytes and the host %s.',
        coalesce(octet_length(holder), 0), coalesce(octet_length(host), 0)),
      HINT = 'A holder is a name of 1 to 255 bytes, and a host has at most 255.';
  END IF;
  IF lease <= interval '0' OR lease > @extschema@._snowflake_max_lease() THEN
    RAISE invalid_parameter_value USING MESSAGE = format('lease %s is out of range', lease),
      HINT = format('A lease is longer than 0, and at most %s (snowflake.max_lease).',
        @extschema@._snowflake_max_lease());
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_terms IS 'internal: validates a holder, host and lease';

CREATE OR REPLACE FUNCTION _snowflake_check_clock(clock timestamptz) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  now timestamptz := clock_timestamp();
  skew interval := @extschema@._snowflake_max_clock_skew();
BEGIN
  IF NOT isfinite(clock) THEN
    RAISE invalid_parameter_value USING MESSAGE = format('clock %s is not finite', clock),
      HINT = 'Pass the time that the holder''s clock shows.';
  END IF;
  IF clock NOT BETWEEN now - skew AND now + skew THEN
    RAISE system_error USING
      MESSAGE = format('clock is %s ms %s the registry''s',
        ceil(abs(extract(epoch FROM clock) - extract(epoch FROM now)) * 1000),
        CASE WHEN clock < now THEN 'behind' ELSE 'ahead of' END),
      DETAIL = format('It shows %s and the registry''s shows %s. snowflake.max_clock_skew is %s.',
        clock, now, skew),
      HINT = 'Correct whichever clock is wrong.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_clock IS 'internal: refuses a clock far from the registry''s';

CREATE OR REPLACE FUNCTION _snowflake_begin_grant() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  reopening timestamptz;
  has_joined boolean;
BEGIN
  -- Taken before the layout is read, so that it cannot change under the grant.
  LOCK TABLE @extschema@.node_registry IN ROW EXCLUSIVE MODE;
  SELECT s.closed_until, s.has_joined INTO reopening, has_joined
  FROM @extschema@.snowflake_registry_settings s;
  IF has_joined AND EXISTS (SELECT FROM @extschema@.snowflake_claim WHERE registry IS NOT NULL) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'this database takes its node id from a shared registry, and grants none itself',
      DETAIL = 'That registry may have granted any node id to someone else.',
      HINT = 'Connect to the registry that snowflake_status shows.';
  END IF;
  IF reopening > clock_timestamp() THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('the registry is closed to new claims until %s', reopening),
      DETAIL = 'It may have forgotten leases that are still in use.',
      HINT = 'Wait until then. snowflake_close_registry(''0'') reopens it at once.';
  END IF;
  PERFORM @extschema@._snowflake_write_true_ends();
  PERFORM @extschema@._snowflake_commit_durably();
END
$$;
COMMENT ON FUNCTION _snowflake_begin_grant IS 'internal: the first step of every grant';

CREATE OR REPLACE FUNCTION _snowflake_record_grant(r @extschema@.node_registry)
  RETURNS void LANGUAGE sql
BEGIN ATOMIC
  INSERT INTO @extschema@.snowflake_past_leases
    (node_id, holder, host, valid_from, valid_until, holder_clock, grant_number, was_received)
  SELECT old_row.node_id, old_row.holder, old_row.host, old_row.valid_from, old_row.valid_until,
    old_row.holder_clock, old_row.grant_number, @extschema@._snowflake_was_received(old_row)
  FROM @extschema@.node_registry old_row WHERE old_row.node_id = (r).node_id;
  INSERT INTO @extschema@.node_registry SELECT (r).*
  ON CONFLICT (node_id) DO UPDATE SET
    holder = excluded.holder, host = excluded.host, claimed_at = excluded.claimed_at,
    heartbeat_at = excluded.heartbeat_at, valid_from = excluded.valid_from,
    valid_until = excluded.valid_until, released_at = excluded.released_at, lease = excluded.lease,
    block_size = excluded.block_size, holder_clock = excluded.holder_clock,
    grant_number = excluded.grant_number, token_hash = excluded.token_hash;
END;
COMMENT ON FUNCTION _snowflake_record_grant IS
  'internal: replaces a locked node''s row, and keeps the old one in the history';

CREATE OR REPLACE FUNCTION snowflake_acquire_lease(
  holder text, INOUT node_id integer DEFAULT NULL, pool int4range DEFAULT NULL,
  lease interval DEFAULT NULL, lanes integer DEFAULT NULL, clock timestamptz DEFAULT NULL,
  host text DEFAULT NULL,
  OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  pinned boolean := node_id IS NOT NULL;
  now timestamptz;
  grant_number bigint;
BEGIN
  lease := coalesce(lease, least('10 s', @extschema@._snowflake_max_lease()));
  lanes := coalesce(lanes, 1);
  PERFORM @extschema@._snowflake_check_terms(holder, host, lease);
  PERFORM @extschema@._snowflake_begin_grant();
  pool := @extschema@._snowflake_pool(node_id, pool, lanes);
  now := clock_timestamp();
  clock := coalesce(clock, now);
  PERFORM @extschema@._snowflake_check_clock(clock);

  node_id := @extschema@._snowflake_choose_block(holder, host, pool, lanes,
    clock + @extschema@._snowflake_tick());
  IF node_id IS NULL THEN
    PERFORM @extschema@._snowflake_refuse_pool(pool, pinned);
  END IF;
  SELECT w.valid_from, w.valid_until INTO valid_from, valid_until
  FROM @extschema@._snowflake_grant_window(
    (SELECT coalesce(max(r.valid_until), '-infinity') FROM @extschema@.node_registry r
     WHERE r.node_id BETWEEN node_id AND node_id + lanes - 1),
    clock, lease) w;

  token := gen_random_uuid();
  -- A backfill, whose number is 0, may have replaced this holder's last lease.
  grant_number := 1 + greatest(0, (SELECT max(r.grant_number) FROM @extschema@.node_registry r),
    (SELECT max(p.grant_number) FROM @extschema@.snowflake_past_leases p WHERE p.holder = holder));
  PERFORM @extschema@._snowflake_record_grant(ROW(
    node, holder, host, now, now, valid_from, valid_until, NULL, lease, lanes, clock, grant_number,
    @extschema@._snowflake_token_hash(token))::@extschema@.node_registry)
  FROM generate_series(node_id, node_id + lanes - 1) node;
END
$$;
COMMENT ON FUNCTION snowflake_acquire_lease(
  text, integer, int4range, interval, integer, timestamptz, text
) IS 'leases a node id for a window of time; commit before using it';

CREATE OR REPLACE FUNCTION snowflake_heartbeat(
  token uuid, clock timestamptz DEFAULT clock_timestamp()
) RETURNS timestamptz LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  hash bytea := @extschema@._snowflake_token_hash(token);
  new_end timestamptz;
BEGIN
  clock := coalesce(clock, clock_timestamp());
  PERFORM @extschema@._snowflake_check_clock(clock);
  PERFORM @extschema@._snowflake_commit_durably();
  -- It writes even if nothing moves: a commit that wrote nothing would not wait for a standby.
  WITH renewed AS (
    UPDATE @extschema@.node_registry r SET
      valid_until = @extschema@._snowflake_renewed_until(r.valid_until, clock,
        least(r.lease, @extschema@._snowflake_max_lease())),
      heartbeat_at = greatest(r.heartbeat_at, clock_timestamp()),
      holder_clock = greatest(r.holder_clock, clock)
    WHERE r.token_hash = hash
    RETURNING r.valid_until, r.block_size
  )
  -- Another holder may have taken a part of an expired block, and then all of it is lost.
  SELECT min(renewed.valid_until) INTO new_end FROM renewed
  HAVING count(*) = min(renewed.block_size);
  IF new_end IS NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'the lease is lost',
      DETAIL = 'The token was released or revoked, or its node id has since been granted again.',
      HINT = 'Make no id past the last valid_until, and acquire a new lease.';
  END IF;
  RETURN new_end;
END
$$;
COMMENT ON FUNCTION snowflake_heartbeat(uuid, timestamptz) IS
  'extends a lease and returns its new end; commit before using it';

-- An unknown token is no error, so that a release can be repeated when its reply was lost.
CREATE OR REPLACE FUNCTION snowflake_release_lease(token uuid, unused_from timestamptz DEFAULT NULL)
  RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  hash bytea := @extschema@._snowflake_token_hash(token);
BEGIN
  UPDATE @extschema@.node_registry r SET
    -- A holder that names a tick's end has used that tick. One that names a time inside it may
    -- still have been waiting for it.
    (valid_until, holder_clock) = (
      SELECT coalesce(new_end, r.valid_until),
        least(new_end - @extschema@._snowflake_tick(),
          CASE WHEN new_end = unused_from THEN new_end ELSE r.holder_clock END)
      FROM @extschema@._snowflake_released_until(r.valid_from, r.valid_until, unused_from) new_end),
    released_at = clock_timestamp(),
    token_hash = NULL
  WHERE r.token_hash = hash;
END
$$;
COMMENT ON FUNCTION snowflake_release_lease(uuid, timestamptz) IS
  'ends a lease, giving back the time from unused_from on';

-- What a server adds to the three lease functions. These run in the registry with their caller's
-- rights, so that a role needs nothing but EXECUTE on those three. Their lock_timeout ends a call
-- whose server has given up on it, and comes before deadlock_timeout can make a user the victim.

CREATE OR REPLACE FUNCTION _snowflake_micros(at timestamptz) RETURNS bigint LANGUAGE sql STABLE
  RETURN (extract(epoch FROM at) * 1000000)::bigint;
COMMENT ON FUNCTION _snowflake_micros IS 'protocol 1: a time in a form that no setting affects';

CREATE OR REPLACE FUNCTION _snowflake_check_layout(layout @extschema@.snowflake_layout) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF layout::text IS DISTINCT FROM @extschema@.snowflake_current_layout()::text THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'the registry''s layout differs from this database''s',
      DETAIL = format('It has %L, and this database has %L.',
        @extschema@.snowflake_current_layout(), layout),
      HINT = 'Check that the connection string leads to the right registry.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_layout IS 'open: refuses a server with another layout';

-- In a database's own registry the latest lease counts whoever held it: after a failover or a
-- rename it was this database's under another name, and it was dated by the same clock.
CREATE OR REPLACE FUNCTION _snowflake_previous_leases(holder text, host text, is_local boolean)
  RETURNS SETOF @extschema@.node_registry LANGUAGE sql STABLE
BEGIN ATOMIC
  (SELECT * FROM @extschema@.node_registry r
   WHERE r.holder = _snowflake_previous_leases.holder AND r.host = _snowflake_previous_leases.host
   ORDER BY r.grant_number DESC LIMIT 1)
  UNION ALL
  (SELECT * FROM @extschema@.node_registry r WHERE is_local ORDER BY r.grant_number DESC LIMIT 1);
END;
COMMENT ON FUNCTION _snowflake_previous_leases IS
  'open: the leases that a server''s next ids must follow';

CREATE OR REPLACE FUNCTION _snowflake_check_order(
  holder text, host text, is_local boolean, clock timestamptz
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  last_received bigint;
  reached timestamptz;
BEGIN
  -- Its last lease may be in the history by now, or be followed by grants whose answers were lost.
  -- Earlier ones don't count, so that accept_clock lasts.
  last_received := greatest(0,
    (SELECT max(r.grant_number) FROM @extschema@.node_registry r
     WHERE r.holder = holder AND r.host = host AND @extschema@._snowflake_was_received(r)),
    (SELECT p.grant_number FROM @extschema@.snowflake_past_leases p
     WHERE p.holder = holder AND p.host = host AND p.was_received
     ORDER BY p.grant_number DESC LIMIT 1));
  reached := greatest(
    (SELECT max(r.holder_clock) FROM @extschema@.node_registry r
     WHERE r.holder = holder AND r.host = host AND r.grant_number >= last_received),
    (SELECT max(p.holder_clock) FROM @extschema@.snowflake_past_leases p
     WHERE p.holder = holder AND p.host = host AND p.grant_number >= last_received));
  -- Another holder's clock says nothing about ours, but the registry's does if it is ours.
  SELECT greatest(reached, max(CASE WHEN r.holder = holder THEN r.holder_clock
    -- That holder may have written its row since `clock` was read.
    WHEN least(r.holder_clock, r.heartbeat_at) > clock_timestamp()
    THEN least(r.holder_clock, r.heartbeat_at) END))
  INTO reached FROM @extschema@.node_registry r
  WHERE is_local AND r.grant_number = (SELECT max(l.grant_number) FROM @extschema@.node_registry l);
  IF reached > clock THEN
    RAISE system_error USING
      MESSAGE = format('clock moved backwards by %s ms',
        ceil(extract(epoch FROM reached - clock) * 1000)),
      DETAIL = format('It shows %s, and the last lease was in use at %s.', clock, reached),
      HINT = 'Ids resume when the clock has caught up. If it was ahead and is right now, call '
        'snowflake_claim_node() with its usual arguments and accept_clock => true.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_order IS
  'open: refuses a server whose clock is behind its own last heartbeat';

-- Copies of a server that each carry their own registry then rarely pick the same node.
CREATE OR REPLACE FUNCTION _snowflake_random_block(
  pool int4range, lanes integer, next_tick timestamptz, avoided integer[]
) RETURNS integer LANGUAGE sql
BEGIN ATOMIC
  SELECT block FROM (
    -- Not random(): copies of one server might share its seed.
    SELECT lower(pool) + lanes * (('x' || left(gen_random_uuid()::text, 7))::bit(28)::integer
      % ((upper(pool) - lower(pool)) / lanes))
    FROM generate_series(1, 64) OFFSET 0
  ) drawn (block)
  WHERE NOT EXISTS (
    SELECT FROM @extschema@.node_registry r
    WHERE r.node_id BETWEEN block AND block + lanes - 1
      AND (r.node_id = ANY (avoided)
        OR NOT @extschema@._snowflake_is_free(r, clock_timestamp(), next_tick))
    OFFSET 0)
  LIMIT 1;
END;
COMMENT ON FUNCTION _snowflake_random_block IS
  'open: a free block at random, or NULL if few are free';

-- A server may wait for its own window, or when resuming for any no longer than its own would be.
-- Not for one that a wrong clock has put far in the future.
CREATE OR REPLACE FUNCTION _snowflake_worth_waiting_until(
  holder text, host text, pool int4range, lanes integer, lease interval, next_tick timestamptz,
  resuming boolean
) RETURNS timestamptz LANGUAGE sql
BEGIN ATOMIC
  WITH blocks AS (
    SELECT max(r.valid_until) AS valid_until, bool_and(
      r.valid_until - @extschema@._snowflake_max_clock_skew() <= clock_timestamp() + CASE
        WHEN r.holder = _snowflake_worth_waiting_until.holder
          AND r.host = _snowflake_worth_waiting_until.host THEN r.lease
        WHEN resuming THEN _snowflake_worth_waiting_until.lease END IS TRUE) AS worth_it
    FROM @extschema@.node_registry r
    WHERE r.node_id <@ pool AND NOT @extschema@._snowflake_is_free(r, clock_timestamp(), next_tick)
    GROUP BY r.node_id / lanes
  )
  SELECT min(valid_until) FILTER (WHERE worth_it) FROM blocks
  HAVING count(*) = (upper(pool) - lower(pool)) / lanes;
END;
COMMENT ON FUNCTION _snowflake_worth_waiting_until IS
  'open: when a full pool gets back a window that a crash may have left behind';

-- Each crash leaves a node id taken for a whole lease. The last eight free ones get less and less,
-- and the very last 10 seconds, so that a server in a crash loop never waits longer than that.
CREATE OR REPLACE FUNCTION _snowflake_lease_for_room(
  lease interval, pool int4range, lanes integer, next_tick timestamptz
) RETURNS interval LANGUAGE sql
BEGIN ATOMIC
  SELECT greatest(least(_snowflake_lease_for_room.lease, '10 s'), _snowflake_lease_for_room.lease
    * (least((upper(pool) - lower(pool)) / lanes - count(DISTINCT r.node_id / lanes) - 1, 8)::float8
      / 8::float8))
  FROM @extschema@.node_registry r
  WHERE r.node_id <@ pool AND NOT @extschema@._snowflake_is_free(r, clock_timestamp(), next_tick);
END;
COMMENT ON FUNCTION _snowflake_lease_for_room IS 'open: a default lease, cut if few node ids are free';

CREATE OR REPLACE FUNCTION _snowflake_acquire_for_server(
  holder text, INOUT node_id integer, pool int4range, lease interval, lanes integer,
  clock timestamptz, host text, layout @extschema@.snowflake_layout, is_local boolean,
  resuming boolean, accept_clock boolean, patient boolean,
  OUT token uuid, OUT valid_from timestamptz, OUT valid_until timestamptz
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
#variable_conflict use_variable
DECLARE
  tick interval := @extschema@._snowflake_tick();
  -- See kAcquireForServer in src/protocol/statements.hpp.
  wishes text := current_setting('snowflake_call.wishes', true);
  blocks int4range;
  previous_nodes integer[];
  previous_end timestamptz;
  chosen integer;
  granted record;
BEGIN
  PERFORM @extschema@._snowflake_check_layout(layout);
  blocks := @extschema@._snowflake_pool(node_id, pool, lanes);
  IF NOT accept_clock THEN
    PERFORM @extschema@._snowflake_check_order(holder, host, is_local, clock);
  END IF;
  IF patient THEN
    valid_until := @extschema@._snowflake_worth_waiting_until(holder, host, blocks, lanes, lease,
      clock + tick, resuming);
    IF valid_until IS NOT NULL THEN
      RETURN;
    END IF;
  END IF;

  SELECT array_agg(p.node_id), max(p.valid_until) INTO previous_nodes, previous_end
  FROM @extschema@._snowflake_previous_leases(holder, host, is_local) p;
  -- The latest row may be of a grant whose reply was lost, or the real one may have been replaced.
  -- Not through snowflake_history: a database's owner can forbid views.
  previous_end := greatest(previous_end,
    (SELECT max(r.valid_until) FROM @extschema@.node_registry r
     WHERE r.holder = holder AND r.host = host),
    (SELECT max(p.valid_until) FROM @extschema@.snowflake_past_leases p
     WHERE p.holder = holder AND p.host = host));
  IF node_id IS NULL AND EXISTS (SELECT FROM @extschema@.node_registry) AND (wishes ~ 'random'
    OR resuming
      AND @extschema@._snowflake_last_released(holder, host, blocks, lanes, clock + tick) IS NULL)
  THEN
    chosen := @extschema@._snowflake_random_block(blocks, lanes, clock + tick, previous_nodes);
  END IF;
  IF wishes ~ 'shorten' THEN
    lease := @extschema@._snowflake_lease_for_room(lease, blocks, lanes, clock + tick);
  END IF;
  -- A claim is a standing order, so a limit that was lowered since must not stop its server.
  IF lease > @extschema@._snowflake_max_lease() THEN
    lease := @extschema@._snowflake_max_lease();
  END IF;
  BEGIN
    granted := @extschema@.snowflake_acquire_lease(holder, coalesce(chosen, node_id), pool, lease,
      lanes, clock, host);
  EXCEPTION WHEN object_in_use THEN
    IF chosen IS NULL THEN
      RAISE;
    END IF;
    granted := @extschema@.snowflake_acquire_lease(holder, node_id, pool, lease, lanes, clock, host);
  END;
  -- The layout could still change until the grant took its lock.
  PERFORM @extschema@._snowflake_check_layout(layout);

  node_id := granted.node_id;
  token := granted.token;
  valid_from := granted.valid_from;
  valid_until := granted.valid_until;
  -- An earlier lease may have used this very tick, on another node id.
  IF previous_end > valid_from AND NOT accept_clock THEN
    valid_from := valid_from + tick;
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_acquire_for_server IS
  'protocol 1: snowflake_acquire_lease with a server''s checks and choice of node';

-- A grant whose answer is lost, or whose claim is rolled back, is never released. So it starts short,
-- and its first heartbeat brings the full lease. The token is the right to call this.
CREATE OR REPLACE FUNCTION _snowflake_put_on_probation(token uuid, claim integer)
  RETURNS timestamptz
  LANGUAGE plpgsql STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  new_end timestamptz;
BEGIN
  WITH shortened AS (
    UPDATE @extschema@.node_registry r SET valid_until = least(r.valid_until,
      (@extschema@._snowflake_grant_window(r.valid_from, r.holder_clock, interval '10 s')).valid_until)
    WHERE r.token_hash = @extschema@._snowflake_token_hash(token) AND r.heartbeat_at = r.claimed_at
    RETURNING r.valid_until
  )
  SELECT min(valid_until) INTO new_end FROM shortened;
  -- While commits hang, each retry would otherwise leave another node and connection behind.
  IF new_end IS NOT NULL AND NOT @extschema@._snowflake_try_lock('c'::"char", claim) THEN
    RAISE lock_not_available USING MESSAGE = 'an earlier grant to this server has not committed yet',
      DETAIL = 'It may be waiting for a synchronous standby.', HINT = 'Check the registry.';
  END IF;
  RETURN new_end;
END
$$;
COMMENT ON FUNCTION _snowflake_put_on_probation IS
  'protocol 1: shortens a new lease''s first window';

CREATE OR REPLACE FUNCTION _snowflake_heartbeat_if_current(token uuid, clock timestamptz)
  RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
BEGIN
  RETURN @extschema@.snowflake_heartbeat(token, clock);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
  -- That name stands for the whole of class 55, which has the lock timeout too.
  IF SQLSTATE <> '55000' THEN
    RAISE;
  END IF;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION _snowflake_heartbeat_if_current IS
  'protocol 1: snowflake_heartbeat, with NULL for a lost lease';

-- What an administrator can do to a registry.

CREATE OR REPLACE FUNCTION snowflake_close_registry(duration interval DEFAULT NULL)
  RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  reopening timestamptz;
BEGIN
  IF duration < interval '0' THEN
    RAISE invalid_parameter_value USING MESSAGE = format('duration %s is negative', duration),
      HINT = 'Leave it out for a safe default, or pass ''0'' to reopen the registry.';
  END IF;
  -- A forgotten lease may be longer than any on record, so never less than the longest default.
  SELECT clock_timestamp() + coalesce(duration,
    greatest(max(r.lease), '5 min') + 2 * @extschema@._snowflake_max_clock_skew())
  INTO reopening FROM @extschema@.node_registry r;
  PERFORM @extschema@._snowflake_commit_durably();
  INSERT INTO @extschema@.snowflake_registry_settings (closed_until) VALUES (reopening)
  ON CONFLICT (only_row) DO UPDATE SET closed_until = excluded.closed_until;
  RETURN reopening;
END
$$;
COMMENT ON FUNCTION snowflake_close_registry(interval) IS
  'refuses new claims for a while, after the registry was restored or rolled back';

CREATE OR REPLACE FUNCTION snowflake_revoke_lease(node_id integer, holder_is_dead boolean DEFAULT false)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  held @extschema@.node_registry;
  lanes int4range;
BEGIN
  SELECT * INTO held FROM @extschema@.node_registry r WHERE r.node_id = node_id FOR UPDATE;
  IF NOT FOUND THEN
    RAISE undefined_object USING MESSAGE =
      format('node id %s has no lease in this registry', coalesce(node_id::text, 'NULL')),
      HINT = 'Call this in the registry that granted it. Its table node_registry lists the leases.';
  END IF;
  lanes := int4range(node_id / held.block_size * held.block_size,
    (node_id / held.block_size + 1) * held.block_size);
  IF holder_is_dead AND EXISTS (
    SELECT FROM @extschema@.snowflake_status s
    WHERE s.node_id <@ lanes AND s.holder = held.holder AND s.valid_until > clock_timestamp()
  ) THEN
    RAISE object_in_use USING
      MESSAGE = format('the holder of node id %s is this very database', node_id),
      DETAIL = 'It would go on making ids while another holder had its node id.',
      HINT = 'Call snowflake_release_node() instead.';
  END IF;
  IF holder_is_dead AND held.released_at IS NULL AND held.heartbeat_at > clock_timestamp() THEN
    RAISE system_error USING
      MESSAGE = format('the last heartbeat on node id %s is dated in the future', node_id),
      DETAIL = 'The clock has moved backwards, so the holder may have used any of its window.',
      HINT = 'Leave out holder_is_dead, and let the window end by itself.';
  END IF;
  PERFORM @extschema@._snowflake_commit_durably();
  UPDATE @extschema@.node_registry r SET
    token_hash = NULL,
    lease = '0',  -- so that its length no longer counts in snowflake_close_registry()
    released_at = coalesce(r.released_at, CASE WHEN holder_is_dead THEN clock_timestamp() END),
    -- The holder's clock may have been ahead of this one. A released window was all in use.
    valid_until = CASE WHEN holder_is_dead AND r.released_at IS NULL
      THEN @extschema@._snowflake_released_until(r.valid_from, r.valid_until,
        clock_timestamp() + greatest(r.holder_clock - r.heartbeat_at, '0'))
      ELSE r.valid_until END
  WHERE r.node_id <@ lanes AND r.grant_number = held.grant_number;
END
$$;
COMMENT ON FUNCTION snowflake_revoke_lease(integer, boolean) IS
  'stops a lease from being renewed, and ends its window too if its holder is dead';

-- One row takes the place of a node's old leases. With none, a backfill would take their time for
-- unused.
CREATE OR REPLACE FUNCTION snowflake_prune_history(before timestamptz) RETURNS bigint
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp, pg_catalog AS $$
DECLARE
  removed bigint;
BEGIN
  WITH old_leases AS (
    DELETE FROM @extschema@.snowflake_past_leases p WHERE p.valid_until <= before RETURNING p.*
  ), merged AS (
    INSERT INTO @extschema@.snowflake_past_leases (node_id, holder, valid_from, valid_until)
    SELECT o.node_id, 'pruned history', min(o.valid_from), max(o.valid_until)
    FROM old_leases o GROUP BY o.node_id RETURNING node_id
  )
  SELECT (SELECT count(*) FROM old_leases) - (SELECT count(*) FROM merged) INTO removed;
  RETURN removed;
END
$$;
COMMENT ON FUNCTION snowflake_prune_history(timestamptz) IS
  'merges each node id''s leases that ended by a time into one row, and returns the rows saved';

-- Leases in the past: granting one for a backfill, and finding the one that covers a time.

CREATE OR REPLACE FUNCTION _snowflake_take_past(
  since timestamptz, until timestamptz, pool int4range, holder text, host text,
  layout @extschema@.snowflake_layout
) RETURNS integer LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_variable
DECLARE
  now timestamptz := clock_timestamp();
  node integer;
BEGIN
  PERFORM @extschema@._snowflake_check_terms(holder, host, NULL::interval);
  PERFORM @extschema@._snowflake_begin_grant();
  PERFORM @extschema@._snowflake_check_layout(layout);
  pool := @extschema@._snowflake_pool(NULL::integer, pool, 1);
  -- Crowded ticks spill over, so the end may lie a little ahead.
  IF (since < until AND isfinite(since) AND until < now + '1 day') IS NOT TRUE THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('cannot grant the time from %s to %s', since, until),
      HINT = 'A backfill takes a window that has begun, and ends within a day from now.';
  END IF;

  -- From the top, because live claims start at the bottom.
  FOR node IN REVERSE upper(pool) - 1..lower(pool) LOOP
    CONTINUE WHEN EXISTS (
      SELECT FROM @extschema@.node_registry r WHERE r.node_id = node AND r.valid_until > since);
    CONTINUE WHEN NOT @extschema@._snowflake_try_block(node, 1, now);
    CONTINUE WHEN EXISTS (
      SELECT FROM @extschema@.node_registry r WHERE r.node_id = node AND r.valid_until > since);
    PERFORM @extschema@._snowflake_record_grant(ROW(
      node, holder, host, now, now, since, until, now, '0', 1, since, 0, NULL
    )::@extschema@.node_registry);
    RETURN node;
  END LOOP;

  -- A pinned node's mark is always ahead, but its history may have a gap. Only a fresh snapshot can
  -- prove that. The time before its first live lease is no gap: whatever made ids before this
  -- extension did may have had the same number.
  FOR node IN
    SELECT r.node_id FROM @extschema@.node_registry r
    WHERE r.node_id <@ pool AND r.valid_from >= until
      AND current_setting('transaction_isolation') = 'read committed'
      AND (SELECT min(h.valid_from) > since FROM @extschema@.snowflake_history h
        WHERE h.node_id = r.node_id AND NOT starts_with(h.holder, 'backfill by ')) IS NOT TRUE
    ORDER BY r.node_id DESC
  LOOP
    CONTINUE WHEN NOT @extschema@._snowflake_try_lock('g'::"char", node);
    INSERT INTO @extschema@.snowflake_past_leases (node_id, holder, host, valid_from, valid_until)
    SELECT node, holder, host, since, until
    WHERE NOT EXISTS (
      SELECT FROM @extschema@.snowflake_history h
      WHERE h.node_id = node AND h.valid_until > since AND h.valid_from < until);
    IF FOUND THEN
      RETURN node;
    END IF;
  END LOOP;

  RAISE configuration_limit_exceeded USING
    MESSAGE = format('pool %s is used up for the time from %s to %s', pool, since, until),
    DETAIL = 'Each of its node ids has been leased for some of that time, or may have been used '
      'before its first lease.',
    HINT = 'Pass snowflake_backfill() a pool of node ids that no other generator has used.';
END
$$;
COMMENT ON FUNCTION _snowflake_take_past IS 'internal: grants a window in the past on some node id';

CREATE OR REPLACE FUNCTION _snowflake_lease_at_or_after(node integer, at timestamptz)
  RETURNS TABLE (holder text, host text, valid_from bigint, valid_until bigint) LANGUAGE sql STABLE
BEGIN ATOMIC
  SELECT h.holder, h.host,
    @extschema@._snowflake_micros(h.valid_from), @extschema@._snowflake_micros(h.valid_until)
  FROM @extschema@.snowflake_history h
  WHERE h.node_id = node AND h.valid_until > at AND h.valid_from < h.valid_until
  ORDER BY h.valid_until LIMIT 1;
END;
COMMENT ON FUNCTION _snowflake_lease_at_or_after IS
  'protocol 1: a node''s first lease that ends after a time';

-- The marks of segments and counters.

-- Apart from the marks, so that a transaction that changes rights does not hold up the keeper.
CREATE TABLE IF NOT EXISTS snowflake_segment_definitions (
  name text COLLATE "C" PRIMARY KEY,
  id bigint NOT NULL,
  start bigint NOT NULL,
  step integer NOT NULL,
  stride integer NOT NULL,
  remainder integer NOT NULL,
  -- Names, not oids, so that a dump restores whichever roles exist.
  owner text NOT NULL,
  users text[] NOT NULL DEFAULT '{}',
  is_shared boolean NOT NULL,
  is_listed boolean NOT NULL DEFAULT false
);
COMMENT ON TABLE snowflake_segment_definitions IS 'internal: each segment''s numbering and rights';

CREATE TABLE IF NOT EXISTS snowflake_segment_marks (
  name text COLLATE "C" PRIMARY KEY,
  next_value bigint
);
COMMENT ON TABLE snowflake_segment_marks IS
  'internal: each segment''s first value never reserved, or NULL if there is none left';

CREATE TABLE IF NOT EXISTS snowflake_counter_days (
  name text COLLATE "C",
  day bigint,
  next_count bigint NOT NULL,
  PRIMARY KEY (name, day)
);
COMMENT ON TABLE snowflake_counter_days IS
  'internal: each counter''s first count never reserved, for its latest UTC days since 1970';

-- Any role can use any name, so without a limit any role could fill the registry's disk.
CREATE OR REPLACE FUNCTION _snowflake_most_counters() RETURNS integer LANGUAGE sql IMMUTABLE
  RETURN 10000;
COMMENT ON FUNCTION _snowflake_most_counters IS 'internal: how many counter names a registry keeps';

-- Old days go by their number and not their age, so that one wrong date cannot sweep away today.
-- It locks only rows: a lock on the table would wait for any ANALYZE or VACUUM.
CREATE OR REPLACE FUNCTION _snowflake_move_count(name text, day bigint, count bigint) RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp, pg_catalog AS $$
#variable_conflict use_variable
DECLARE
  days_kept CONSTANT integer := 7;
  most CONSTANT integer := @extschema@._snowflake_most_counters();
  oldest_kept bigint;
  first_count bigint;
BEGIN
  PERFORM @extschema@._snowflake_commit_durably();
  UPDATE @extschema@.snowflake_counter_days c SET next_count = c.next_count + count
  WHERE c.name = name AND c.day = day RETURNING c.next_count - count INTO first_count;
  IF FOUND THEN
    RETURN first_count;
  END IF;

  IF NOT EXISTS (SELECT FROM @extschema@.snowflake_counter_days c WHERE c.name = name)
    AND (SELECT count(*) FROM (SELECT DISTINCT c.name FROM @extschema@.snowflake_counter_days c) n) >= most
  THEN
    RAISE configuration_limit_exceeded USING MESSAGE = 'too many counters',
      DETAIL = format('A registry keeps %s names, and "%s" would be one more.', most, name),
      HINT = 'Use fewer names. In the registry, snowflake_forget_counters() frees those that were '
        'not used for a week.';
  END IF;
  INSERT INTO @extschema@.snowflake_counter_days AS c VALUES (name, day, 1 + count)
  ON CONFLICT ON CONSTRAINT snowflake_counter_days_pkey
  DO UPDATE SET next_count = c.next_count + count
  RETURNING c.next_count - count INTO first_count;
  -- After the insert, which has waited for any transaction that was removing this day. The later
  -- days that made it do so then show, and the day does not begin again.
  SELECT c.day INTO oldest_kept FROM @extschema@.snowflake_counter_days c WHERE c.name = name
  ORDER BY c.day DESC OFFSET days_kept - 1 LIMIT 1;
  IF day < oldest_kept THEN
    RAISE system_error USING
      MESSAGE = format('clock moved backwards by %s days or more', oldest_kept - day),
      DETAIL = format('Counter "%s" no longer knows the count of so old a day.', name),
      HINT = 'Correct the clock.';
  END IF;
  DELETE FROM @extschema@.snowflake_counter_days c WHERE c.name = name AND c.day < oldest_kept;
  RETURN first_count;
END
$$;
COMMENT ON FUNCTION _snowflake_move_count IS 'internal: reserves counts, and removes old days';

-- Not automatic, because a clock that is wrong for a moment would sweep away today's counts.
CREATE OR REPLACE FUNCTION snowflake_forget_counters() RETURNS bigint
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp, pg_catalog AS $$
DECLARE
  today bigint := floor(extract(epoch FROM clock_timestamp()) / 86400);
  forgotten bigint;
BEGIN
  WITH removed AS (
    DELETE FROM @extschema@.snowflake_counter_days c WHERE c.day < today - 7 AND c.name IN (
      SELECT d.name FROM @extschema@.snowflake_counter_days d GROUP BY 1 HAVING max(d.day) < today - 7)
    RETURNING c.name
  )
  SELECT count(DISTINCT removed.name) INTO forgotten FROM removed;
  RETURN forgotten;
END
$$;
COMMENT ON FUNCTION snowflake_forget_counters() IS
  'frees the names of counters that were not used for a week, and returns how many';

-- This database's claim, and the ids it makes.

-- See src/extension/lease/home.hpp. Unlogged, so that no standby, base backup or subscriber gets it.
CREATE UNLOGGED TABLE IF NOT EXISTS snowflake_home (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  place text NOT NULL,
  since timestamptz NOT NULL
);
COMMENT ON TABLE snowflake_home IS 'internal: tells this registry from a copy of it';

CREATE OR REPLACE FUNCTION _snowflake_this_place() RETURNS text LANGUAGE c STABLE
  AS 'MODULE_PATHNAME', 'snowflake_this_place';
COMMENT ON FUNCTION _snowflake_this_place IS 'internal: names this database in this data directory';

INSERT INTO @extschema@.snowflake_home (place, since)
SELECT @extschema@._snowflake_this_place(), CASE WHEN EXISTS (SELECT FROM @extschema@.snowflake_claim)
  THEN '-infinity' ELSE pg_catalog.clock_timestamp() END
ON CONFLICT DO NOTHING;

CREATE OR REPLACE FUNCTION snowflake_claim_node(
  node_id integer DEFAULT NULL, pool int4range DEFAULT NULL, registry text DEFAULT NULL,
  holder text DEFAULT NULL, lease interval DEFAULT NULL, lanes integer DEFAULT NULL,
  accept_clock boolean DEFAULT false
) RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_claim_node(
  integer, int4range, text, text, interval, integer, boolean
) IS 'leases a node id for this database, now and after every restart';

CREATE OR REPLACE FUNCTION snowflake_release_node() RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_release_node() IS 'gives the lease back and forgets the claim';

-- See src/extension/functions/planner_support.cpp. Its argument keeps SQL from calling it, and its
-- cost keeps the planner from copying a call into a function that it inlines.
CREATE OR REPLACE FUNCTION _snowflake_nextval_for_copy(internal) RETURNS bigint
  LANGUAGE c STABLE COST 100 AS 'MODULE_PATHNAME', 'snowflake_nextval';
COMMENT ON FUNCTION _snowflake_nextval_for_copy IS 'open: snowflake_nextval, as COPY calls it';

CREATE OR REPLACE FUNCTION _snowflake_nextval_support(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_nextval_support';
COMMENT ON FUNCTION _snowflake_nextval_support IS
  'internal: lets COPY insert in batches, and starts the keeper before a parallel query';

CREATE OR REPLACE FUNCTION snowflake_nextval() RETURNS bigint LANGUAGE c PARALLEL SAFE
  SUPPORT @extschema@._snowflake_nextval_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_nextval() IS 'a new id';

CREATE OR REPLACE FUNCTION snowflake_id() RETURNS bigint LANGUAGE c PARALLEL SAFE
  SUPPORT @extschema@._snowflake_nextval_support AS 'MODULE_PATHNAME', 'snowflake_nextval';
COMMENT ON FUNCTION snowflake_id() IS
  'a new id, for clients that take any default containing "nextval" for a sequence';

CREATE OR REPLACE FUNCTION snowflake_nextvals(count integer) RETURNS SETOF bigint
  LANGUAGE c STRICT PARALLEL SAFE SUPPORT @extschema@._snowflake_nextval_support AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_nextvals(integer) IS 'that many new ids, rising';

CREATE OR REPLACE FUNCTION snowflake_currval() RETURNS bigint
  LANGUAGE c PARALLEL RESTRICTED AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_currval() IS 'the last id that this connection made';

CREATE OR REPLACE FUNCTION _snowflake_status(
  OUT state text, OUT node_id integer, OUT holder text, OUT registry text,
  OUT valid_until timestamptz, OUT last_heartbeat timestamptz, OUT last_error text,
  OUT tick_waits bigint, OUT clock_rollbacks bigint, OUT failed_heartbeats bigint,
  OUT last_id bigint, OUT keeper_pid integer, OUT layout @extschema@.snowflake_layout,
  OUT has_terms boolean, OUT claimed_node text, OUT claimed_pool text, OUT lanes integer,
  OUT lease interval
) LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_status';
COMMENT ON FUNCTION _snowflake_status IS 'open: the shared memory behind snowflake_status';

CREATE OR REPLACE VIEW snowflake_status AS
  SELECT s.state, s.node_id, s.holder, s.registry, s.valid_until, s.last_heartbeat, s.last_error,
    s.layout, (@extschema@.snowflake_layout_limits(s.layout)).expires_at AS layout_expires_at,
    s.tick_waits, s.clock_rollbacks, s.failed_heartbeats,
    CASE WHEN s.has_terms THEN
      @extschema@._snowflake_pool(s.claimed_node::integer, s.claimed_pool::int4range, s.lanes)
    END AS pool,
    s.lanes, s.lease, s.last_id, s.keeper_pid
  FROM @extschema@._snowflake_status() s;
COMMENT ON VIEW snowflake_status IS 'this database''s lease and the health of its generator';

-- Node ids from the names of a StatefulSet's pods.

CREATE OR REPLACE FUNCTION _snowflake_hostname() RETURNS text LANGUAGE c STABLE PARALLEL SAFE
  AS 'MODULE_PATHNAME', 'snowflake_hostname';
COMMENT ON FUNCTION _snowflake_hostname IS 'open: the name of the server''s host';

CREATE OR REPLACE FUNCTION snowflake_ordinal(
  hostname text DEFAULT @extschema@._snowflake_hostname()
) RETURNS integer LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ordinal IS
  'the 7 of a host name like notes-api-7; by default the server''s host';

-- Segments, tickets and counters. src/extension/segments has the code.

CREATE OR REPLACE FUNCTION snowflake_create_segment(
  name text, start bigint DEFAULT 1, step integer DEFAULT 1000, stride integer DEFAULT 1,
  remainder integer DEFAULT 0
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_create_segment(text, bigint, integer, integer, integer) IS
  'creates a named source of small, dense numbers';

CREATE OR REPLACE FUNCTION snowflake_drop_segment(name text)
  RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_drop_segment(text) IS 'removes a segment from this database';

CREATE OR REPLACE FUNCTION snowflake_grant_segment(name text, role name) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_grant_segment(text, name) IS
  'lets a role, or public, draw from a segment';

CREATE OR REPLACE FUNCTION snowflake_revoke_segment(name text, role name) RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_revoke_segment(text, name) IS 'undoes snowflake_grant_segment';

CREATE OR REPLACE FUNCTION snowflake_set_segment_registries(name text, registries text[])
  RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_set_segment_registries(text, text[]) IS
  'makes a segment draw from whichever of several independent registries is up';

CREATE OR REPLACE FUNCTION snowflake_segment_nextval(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED SUPPORT @extschema@._snowflake_nextval_support
  AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_segment_nextval(text) IS
  'the next value of this server''s cached range';

CREATE OR REPLACE FUNCTION snowflake_segment_reserve(
  name text, count bigint, OUT first bigint, OUT last bigint, OUT stride integer
) LANGUAGE c STRICT PARALLEL RESTRICTED SUPPORT @extschema@._snowflake_nextval_support
  AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_segment_reserve(text, bigint) IS
  'a range of values for the caller to use up';

CREATE OR REPLACE FUNCTION snowflake_ticket(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED SUPPORT @extschema@._snowflake_nextval_support
  AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ticket(text) IS
  'one value from the registry, rising across all servers';

CREATE OR REPLACE FUNCTION snowflake_counter_nextval(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED SUPPORT @extschema@._snowflake_nextval_support
  AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_counter_nextval(text) IS
  'the second in the high bits, and the name''s count for the UTC day in the low 32';

CREATE OR REPLACE FUNCTION _snowflake_cached_ranges(
  name text, id bigint, OUT step integer, OUT cached_first bigint, OUT cached_last bigint,
  OUT next_first bigint, OUT next_last bigint
) LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_cached_ranges';
COMMENT ON FUNCTION _snowflake_cached_ranges IS 'open: a segment''s state in shared memory';

CREATE OR REPLACE VIEW snowflake_segments AS
  SELECT d.name, d.start, d.step, d.stride, d.remainder, m.next_value AS mark,
    coalesce(c.step, d.step) AS current_step,
    c.cached_first, c.cached_last, c.next_first, c.next_last,
    CASE WHEN d.is_listed THEN 'listed' WHEN d.is_shared THEN 'shared' ELSE 'local' END AS registry,
    d.owner, d.users
  FROM @extschema@.snowflake_segment_definitions d
  LEFT JOIN @extschema@.snowflake_segment_marks m USING (name)
  CROSS JOIN @extschema@._snowflake_cached_ranges(d.name, d.id) c;
COMMENT ON VIEW snowflake_segments IS 'each segment''s stored mark, current step and cached ranges';

-- What servers call in their registry. Each checks its caller's rights itself.

CREATE OR REPLACE FUNCTION _snowflake_create_segment_here(
  name text, start bigint, step integer, stride integer, remainder integer
) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_create_segment_here';
COMMENT ON FUNCTION _snowflake_create_segment_here IS 'protocol 1: creates a segment for a server';

CREATE OR REPLACE FUNCTION _snowflake_reserve(
  name text, id bigint, wanted bigint, all_or_none boolean,
  OUT first bigint, OUT count bigint, OUT stride bigint
) LANGUAGE c SET lock_timeout = '1s' AS 'MODULE_PATHNAME', 'snowflake_reserve';
COMMENT ON FUNCTION _snowflake_reserve IS 'protocol 1: moves a segment''s mark for a server';

CREATE OR REPLACE FUNCTION _snowflake_reserve_count(
  name text, day bigint, wanted bigint, OUT first bigint, OUT count bigint, OUT stride bigint
) LANGUAGE c STRICT SET lock_timeout = '1s' AS 'MODULE_PATHNAME', 'snowflake_reserve_count';
COMMENT ON FUNCTION _snowflake_reserve_count IS 'protocol 1: moves a counter''s mark for a server';

-- Tracing ids to leases. Users' views may depend on the forms without a registry, so those with one
-- are further functions.

CREATE OR REPLACE FUNCTION snowflake_explain(
  id bigint, OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint, OUT holder text,
  OUT host text, OUT valid_from timestamptz, OUT valid_until timestamptz, OUT verdict text
) LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_explain(bigint) IS
  'when an id was made, by which machine, and whether a lease covered it';

CREATE OR REPLACE FUNCTION snowflake_explain(
  id bigint, registry text,
  OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint, OUT holder text,
  OUT host text, OUT valid_from timestamptz, OUT valid_until timestamptz, OUT verdict text
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_explain(bigint, text) IS 'explains an id, asking that registry too';

CREATE OR REPLACE FUNCTION snowflake_audit(relation regclass, id_column name) RETURNS TABLE (
  node_id integer, holder text, verdict text, ids bigint, duplicates bigint,
  first_at timestamptz, last_at timestamptz
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_audit(regclass, name) IS
  'counts a column''s ids and duplicates by node, lease and verdict';

CREATE OR REPLACE FUNCTION snowflake_audit(relation regclass, id_column name, registry text)
RETURNS TABLE (
  node_id integer, holder text, verdict text, ids bigint, duplicates bigint,
  first_at timestamptz, last_at timestamptz
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_audit(regclass, name, text) IS
  'audits a column, asking that registry too';

-- For calls that leave out id_column. Defaults on the form above would make every call with two
-- arguments ambiguous. An untyped literal prefers a string type, which cstring is not, so a call
-- that names a column never comes here.
CREATE OR REPLACE FUNCTION snowflake_audit(
  relation regclass, id_column cstring DEFAULT NULL, registry text DEFAULT NULL
) RETURNS TABLE (
  node_id integer, holder text, verdict text, ids bigint, duplicates bigint,
  first_at timestamptz, last_at timestamptz
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_audit(regclass, cstring, text) IS 'audits a table''s primary key';

-- Which columns hold Snowflake ids, and which ids they hold twice.

CREATE OR REPLACE VIEW snowflake_columns AS
  -- The generators, and then the functions, domains and defaults that are known to call one.
  WITH RECURSIVE maker (classid, objid) AS (
    SELECT 'pg_proc'::regclass::oid, generator::oid
    FROM (VALUES ('@extschema@.snowflake_nextval()'::regprocedure),
      ('@extschema@.snowflake_id()'::regprocedure)) v (generator)
    UNION
    SELECT d.classid, d.objid FROM maker m
    JOIN pg_depend d ON d.refclassid = m.classid AND d.refobjid = m.objid AND d.deptype = 'n'
    WHERE m.classid = 'pg_proc'::regclass::oid
  ), made (relid, attnum) AS (
    SELECT f.adrelid, f.adnum FROM maker m
    JOIN pg_attrdef f ON f.tableoid = m.classid AND f.oid = m.objid
    UNION
    SELECT a.attrelid, a.attnum FROM maker m
    JOIN pg_attribute a ON m.classid = 'pg_type'::regclass::oid AND a.atttypid = m.objid
    WHERE NOT a.atthasdef AND NOT a.attisdropped
  ), listed AS (
    SELECT c.oid, c.relispartition, a.attname, format_type(a.atttypid, a.atttypmod) AS data_type,
      coalesce(pg_get_expr(f.adbin, f.adrelid), pg_get_expr(t.typdefaultbin, 0::oid)) AS expression
    FROM made
    JOIN pg_class c ON c.oid = made.relid
    JOIN pg_attribute a ON a.attrelid = made.relid AND a.attnum = made.attnum
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef f ON f.adrelid = made.relid AND f.adnum = made.attnum
    WHERE strpos('rpf', c.relkind::text) > 0 AND NOT pg_is_other_temp_schema(c.relnamespace)
  )
  SELECT l.oid::regclass AS relation, l.attname AS id_column, l.data_type,
    l.expression AS column_default
  FROM listed l
  -- A partitioned table stands for its partitions.
  WHERE NOT EXISTS (
    SELECT FROM pg_inherits i JOIN listed parent ON parent.oid = i.inhparent
    WHERE i.inhrelid = l.oid AND l.relispartition AND parent.attname = l.attname);
COMMENT ON VIEW snowflake_columns IS 'each column whose default makes Snowflake ids';

CREATE OR REPLACE FUNCTION _snowflake_id_columns(relations regclass[])
  RETURNS TABLE (relation regclass, id_column name)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns name[];
BEGIN
  FOR relation, columns IN
    WITH RECURSIVE integer_type (oid) AS (
      SELECT unnest('{int2, int4, int8}'::regtype[])::oid
      UNION ALL
      SELECT t.oid FROM pg_type t JOIN integer_type base ON t.typbasetype = base.oid
    ), made AS MATERIALIZED (TABLE @extschema@.snowflake_columns)
    SELECT DISTINCT ON (r.oid) r.oid,
      array_agg(a.attname ORDER BY a.attnum) FILTER (WHERE choice.rank IS NOT NULL)
    FROM (SELECT DISTINCT unnest(coalesce(relations, ARRAY(SELECT m.relation FROM made m)))) r (oid)
    LEFT JOIN pg_attribute a ON a.attrelid = r.oid AND a.atttypid IN (TABLE integer_type)
    LEFT JOIN made m ON m.relation = r.oid AND m.id_column = a.attname
    CROSS JOIN LATERAL (SELECT CASE
      WHEN m.relation IS NOT NULL THEN 1
      WHEN relations IS NULL THEN NULL
      WHEN EXISTS (SELECT FROM pg_constraint k
        WHERE k.conrelid = r.oid AND k.contype = 'p' AND k.conkey = ARRAY[a.attnum]) THEN 2
      WHEN a.attname = 'id' THEN 3 END) choice (rank)
    GROUP BY r.oid, choice.rank ORDER BY r.oid, choice.rank
  LOOP
    IF columns IS NULL AND relations IS NULL THEN
      RAISE NOTICE 'relation % is left out: its ids are not stored as integers', relation
        USING HINT = 'Pass a view that gives them as a bigint column named id.';
    ELSIF columns IS NULL THEN
      RAISE invalid_parameter_value USING
        MESSAGE = format('cannot tell which column of %s holds the ids',
          coalesce('relation ' || relation::text, 'a null relation')),
        DETAIL = 'No integer column has a Snowflake default, is the primary key or is named id.',
        HINT = 'Pass a view that gives the ids as a bigint column named id.';
    END IF;
    RETURN QUERY SELECT relation, unnest(columns);
  END LOOP;
END
$$;
COMMENT ON FUNCTION _snowflake_id_columns IS 'open: the columns that snowflake_duplicates reads';

CREATE OR REPLACE FUNCTION snowflake_duplicates(VARIADIC relations regclass[] DEFAULT NULL)
  RETURNS TABLE (id bigint, copies bigint, found_in regclass[])
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  tables regclass[];
  columns name[];
  scans text;
  old_keys_end bigint;
  greatest_id bigint;
BEGIN
  SELECT array_agg(c.relation), array_agg(c.id_column) INTO tables, columns
  FROM @extschema@._snowflake_id_columns(relations) c;

  -- A table's rows are read along with its parent's, and must not be read a second time.
  WITH RECURSIVE chosen AS (
    SELECT * FROM unnest(tables, columns) WITH ORDINALITY c (relation, id_column, n)
  ), reached (n, id_column, relid, depth) AS (
    SELECT c.n, c.id_column, c.relation::oid, 0 FROM chosen c
    UNION
    SELECT r.n, r.id_column, i.inhrelid, r.depth + 1
    FROM reached r JOIN pg_inherits i ON i.inhparent = r.relid
  ), assigned AS (
    SELECT r.n, r.relid,
      r.n = first_value(r.n) OVER (PARTITION BY r.relid, r.id_column ORDER BY r.depth DESC, r.n)
        AS is_read_here
    FROM reached r
  )
  SELECT string_agg(
    format('SELECT %I::int8, %s, %s::oid FROM %s', c.id_column, c.n, c.relation::oid, c.relation)
      || coalesce(' WHERE tableoid <> ALL (' || quote_literal(a.elsewhere) || ')', ''),
    ' UNION ALL ')
  INTO scans
  FROM chosen c JOIN (
    SELECT a.n, array_agg(a.relid) FILTER (WHERE NOT a.is_read_here) AS elsewhere
    FROM assigned a GROUP BY a.n HAVING bool_or(a.is_read_here)
  ) a USING (n);
  IF scans IS NULL THEN
    RETURN;
  END IF;

  -- Tables that once had a sequence each share their old keys, and that is no incident.
  -- snowflake_audit() has the same limit, in src/extension/functions/verdict.cpp.
  SELECT l.max_id, least(1e13::bigint, @extschema@.snowflake_min_id(l.epoch + interval '24 hours'),
    (SELECT @extschema@.snowflake_min_id(min(h.valid_from)) FROM @extschema@.snowflake_history h))
  INTO greatest_id, old_keys_end
  FROM @extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout()) l;

  -- In one sort, which obeys work_mem, the copies of an id are neighbours.
  FOR id, copies, found_in IN EXECUTE format($query$
    SELECT id, count(*), array_agg(DISTINCT relation)::regclass[]
    FROM (
      SELECT *, id IN (lag(id) OVER sorted, lead(id) OVER sorted) AS is_repeated
      FROM (%s) ids (id, source, relation) WHERE id IS NOT NULL WINDOW sorted AS (ORDER BY id)
    ) ids
    WHERE is_repeated GROUP BY id
    HAVING $1 OR id BETWEEN $2 AND $3 OR count(*) > count(DISTINCT source)
    ORDER BY id$query$, scans)
  USING relations IS NOT NULL, old_keys_end, greatest_id
  LOOP
    RETURN NEXT;
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_duplicates(regclass[]) IS
  'the ids found more than once within or across tables, by default all of snowflake_columns';

-- How snowflake_backfill gets its window in the past.

CREATE OR REPLACE FUNCTION _snowflake_grant_past(
  since timestamptz, until timestamptz, pool int4range, holder text, host text,
  layout @extschema@.snowflake_layout
) RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_grant_past';
COMMENT ON FUNCTION _snowflake_grant_past IS
  'protocol 1: _snowflake_take_past for anyone with the right to lease';

CREATE OR REPLACE FUNCTION _snowflake_lease_past(
  since timestamptz, until timestamptz, pool int4range
) RETURNS integer LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_lease_past';
COMMENT ON FUNCTION _snowflake_lease_past IS
  'open: asks this database''s registry for a window in the past';

-- Ids for old rows, from a window that the registry grants in the past.

CREATE OR REPLACE FUNCTION _snowflake_check_column(
  relation regclass, column_name name, types regtype[]
) RETURNS void LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  found_type regtype;
BEGIN
  SELECT @extschema@._snowflake_base_type(a.atttypid) INTO found_type FROM pg_attribute a
  WHERE a.attrelid = relation AND a.attname = column_name AND a.attnum > 0;
  IF found_type IS NULL THEN
    RAISE undefined_column USING
      MESSAGE = format('relation %s has no column "%s"', relation, column_name),
      HINT = 'Give the name in its exact letter case, without double quotes.';
  ELSIF found_type <> ALL (types) THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column "%s" of %s has type %s', column_name, relation, found_type),
      HINT = format('It must be %s.', array_to_string(types, ' or '));
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_check_column IS 'open: validates a column''s name and type';

CREATE OR REPLACE FUNCTION _snowflake_backfill(
  relation regclass, id_column name, time_column name, pool int4range, path text
) RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  layout @extschema@.snowflake_layout;
  limits record;
  per_tick bigint;
  -- A row's place counts sequence numbers from the epoch. It is the first place of the row's own
  -- tick, or the one after the previous row's if that is later.
  places text;
  statement text;
  undated bigint;
  oldest timestamptz;
  newest timestamptz;
  first_place bigint;
  last_place bigint;
  node integer;
  filled bigint;
BEGIN
  IF num_nulls(relation, id_column, time_column) > 0 THEN
    RETURN NULL;
  END IF;
  PERFORM @extschema@._snowflake_check_column(relation, id_column, '{bigint}'::regtype[]);
  PERFORM @extschema@._snowflake_check_column(relation, time_column,
    '{timestamptz,timestamp,date}'::regtype[]);
  -- Both passes must see the same rows.
  EXECUTE format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', relation);
  layout := @extschema@.snowflake_current_layout();
  limits := @extschema@.snowflake_layout_limits(layout);
  per_tick := limits.max_sequence + 1;
  places := format($sql$
    SELECT tableoid, ctid, at,
      number + max(own_place - number) OVER (ORDER BY at, tableoid, ctid ROWS UNBOUNDED PRECEDING)
        AS place
    FROM (
      SELECT tableoid, ctid, %2$I::timestamptz AS at,
        %6$s.snowflake_min_id(%2$I::timestamptz, $1) / %5$s * %4$s AS own_place,
        row_number() OVER (ORDER BY %2$I::timestamptz, tableoid, ctid) AS number
      FROM %1$s WHERE %3$I IS NULL
    ) numbered
  $sql$, relation, time_column, id_column, per_tick, per_tick * (limits.max_node + 1),
    '@extschema@');

  EXECUTE format(
    'SELECT count(*) - count(at), min(at), max(at), min(place), max(place) FROM (%s) p', places)
  INTO undated, oldest, newest, first_place, last_place USING layout;
  IF undated = 0 AND oldest IS NULL THEN
    RETURN 0;
  END IF;
  IF undated > 0 OR oldest < limits.epoch OR newest > clock_timestamp() THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('column "%s" has times that an id cannot hold', time_column),
      DETAIL = format('They run from %s to %s, and %s are NULL. Ids run from %s to the present.',
        oldest, newest, undated, limits.epoch),
      HINT = 'Correct those rows, or fill them from snowflake_nextval() first. Before the first '
        'claim you can still choose a layout with an earlier epoch.';
  END IF;

  node := @extschema@._snowflake_lease_past(limits.epoch + limits.tick * (first_place / per_tick),
    limits.epoch + limits.tick * (last_place / per_tick + 1), pool);
  statement := format($sql$
    UPDATE %1$s t SET %2$I = %5$s.snowflake_compose(
      $2 + $3 * (p.place / %4$s)::float8, $4, p.place %% %4$s, $1)
    FROM (%3$s) p WHERE t.tableoid = p.tableoid AND t.ctid = p.ctid AND p.place BETWEEN $5 AND $6
  $sql$, relation, id_column, places, per_tick, '@extschema@');
  -- The table's triggers find their names on the caller's path.
  PERFORM set_config('search_path', 'pg_catalog, ' || coalesce(nullif(path, ''), 'pg_temp'), true);
  EXECUTE statement USING layout, limits.epoch, limits.tick, node, first_place, last_place;
  GET DIAGNOSTICS filled = ROW_COUNT;
  RETURN filled;
END
$$;
COMMENT ON FUNCTION _snowflake_backfill IS 'open: snowflake_backfill, told its caller''s search path';

-- It pins no search path, since it has to read the caller's. Its body is bound as it is created.
CREATE OR REPLACE FUNCTION snowflake_backfill(
  relation regclass, id_column name, time_column name, pool int4range DEFAULT NULL
) RETURNS bigint LANGUAGE sql
  RETURN @extschema@._snowflake_backfill(relation, id_column, time_column, pool,
    pg_catalog.current_setting('search_path'));
COMMENT ON FUNCTION snowflake_backfill(regclass, name, name, int4range) IS
  'fills NULL ids with unique ids dated by another column, and returns how many';

-- snowflake_adopt: what a change of key reaches.

CREATE TYPE _snowflake_column AS (relid oid, attnum smallint, attname name);
COMMENT ON TYPE _snowflake_column IS 'internal: a table''s column';

-- A partition's copy of a trigger has no definition: it comes and goes with the original.
CREATE TYPE _snowflake_attachment AS (
  classid oid, objid oid, relid oid, kind text, name name, definition text, enabled "char"
);
COMMENT ON TYPE _snowflake_attachment IS 'internal: a trigger, rule or policy';

CREATE TYPE _snowflake_request AS (
  key @extschema@._snowflake_column, also @extschema@._snowflake_column[],
  widen_only boolean, force boolean,
  path text  -- the caller's search path, on which the application's functions find their names
);
COMMENT ON TYPE _snowflake_request IS 'internal: the arguments of snowflake_adopt, validated';

CREATE TYPE _snowflake_scope AS (
  key @extschema@._snowflake_column,
  widen_only boolean,
  keys @extschema@._snowflake_column[],     -- the key, in its table and in those that inherit it
  holders @extschema@._snowflake_column[],  -- every column that will hold its values
  narrow @extschema@._snowflake_column[],   -- those of them that cannot hold 64 bits yet
  views oid[],                              -- in their way, each after those that it reads
  attachments @extschema@._snowflake_attachment[]  -- in the way of either
);
COMMENT ON TYPE _snowflake_scope IS 'internal: the objects that snowflake_adopt works on';

CREATE OR REPLACE FUNCTION _snowflake_name(relid oid, attnum smallint DEFAULT 0) RETURNS text
  LANGUAGE sql STABLE STRICT
  RETURN (pg_identify_object('pg_class'::regclass, relid, attnum)).identity;
COMMENT ON FUNCTION _snowflake_name IS 'open: the quoted, full name of a relation or column';

CREATE OR REPLACE FUNCTION _snowflake_base_type(type_id oid) RETURNS regtype
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce((SELECT @extschema@._snowflake_base_type(t.typbasetype) FROM pg_type t
    WHERE t.oid = type_id AND t.typtype = 'd'), type_id::regtype);
END
$$;
COMMENT ON FUNCTION _snowflake_base_type IS 'open: the type beneath any domains';

CREATE OR REPLACE FUNCTION _snowflake_is_narrow(type_id oid) RETURNS boolean
  LANGUAGE sql IMMUTABLE STRICT RETURN type_id = ANY ('{int2,int4}'::regtype[]::oid[]);
COMMENT ON FUNCTION _snowflake_is_narrow IS 'open: whether a type is smallint or integer';

-- NULL if the column holds any id as it is, or is no number.
CREATE OR REPLACE FUNCTION _snowflake_wider_type(relid oid, attnum smallint) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT CASE WHEN base = ANY ('{int2[],int4[]}'::regtype[]) THEN 'bigint[]'
      WHEN base = ANY ('{int2,int4,float4,float8}'::regtype[]) THEN 'bigint'
      WHEN digits[1]::integer - digits[2]::integer < 19 THEN 'bigint' END
    FROM pg_attribute a, @extschema@._snowflake_base_type(a.atttypid) base,
      regexp_match(format_type(a.atttypid, a.atttypmod), '^numeric[(]([0-9]+),(.+)[)]$') digits
    WHERE (a.attrelid, a.attnum) = ($1, $2));
END
$$;
COMMENT ON FUNCTION _snowflake_wider_type IS 'open: the type that a column needs for new ids';

CREATE OR REPLACE FUNCTION _snowflake_adopt_heirs(ancestor @extschema@._snowflake_column)
  RETURNS SETOF @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE family(relid) AS (
    SELECT ancestor.relid
    UNION SELECT i.inhrelid FROM family f JOIN pg_inherits i ON i.inhparent = f.relid
  )
  SELECT a.attrelid, a.attnum, a.attname
  FROM family f JOIN pg_attribute a ON a.attrelid = f.relid AND a.attname = ancestor.attname;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_heirs IS 'open: a column, and those inherited from it';

CREATE OR REPLACE FUNCTION _snowflake_family_size(relid oid) RETURNS bigint
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    WITH RECURSIVE family(member) AS (
      SELECT relid UNION SELECT i.inhrelid FROM family f JOIN pg_inherits i
        ON i.inhparent = f.member
    )
    SELECT sum(pg_total_relation_size(f.member)) FROM family f);
END
$$;
COMMENT ON FUNCTION _snowflake_family_size IS
  'open: the bytes of a table, with its indexes, partitions and children';

-- Inheritance is followed both ways, because a column has one type in a whole family of tables.
CREATE OR REPLACE FUNCTION _snowflake_adopt_holders(named @extschema@._snowflake_column[])
  RETURNS SETOF @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE link AS MATERIALIZED (
    SELECT c.confrelid AS from_relid, k.referenced AS from_attnum, c.conrelid AS relid,
      k.referring AS attnum
    FROM pg_constraint c, unnest(c.confkey, c.conkey) k(referenced, referring)
    WHERE c.contype = 'f'
    UNION ALL
    SELECT a.attrelid, a.attnum, b.attrelid, b.attnum
    FROM pg_inherits i
    CROSS JOIN LATERAL (VALUES (i.inhparent, i.inhrelid), (i.inhrelid, i.inhparent)) r(one, other)
    JOIN pg_attribute a ON a.attrelid = r.one AND a.attnum > 0
    JOIN pg_attribute b ON b.attrelid = r.other AND b.attname = a.attname
  ), holder(relid, attnum) AS (
    SELECT a.attrelid, a.attnum
    FROM unnest(named) n JOIN pg_attribute a ON (a.attrelid, a.attname) = (n.relid, n.attname)
    UNION
    SELECT l.relid, l.attnum
    FROM holder h JOIN link l ON (l.from_relid, l.from_attnum) = (h.relid, h.attnum)
  )
  SELECT a.attrelid, a.attnum, a.attname
  FROM holder h JOIN pg_attribute a ON (a.attrelid, a.attnum) = (h.relid, h.attnum);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_holders IS
  'open: some columns, and those that foreign keys and inheritance tie to them';

CREATE OR REPLACE FUNCTION _snowflake_adopt_dependents(
  columns @extschema@._snowflake_column[], views oid[]
) RETURNS TABLE (classid oid, objid oid, objsubid integer, relid oid, attnum smallint)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT d.classid, d.objid, d.objsubid, c.relid, c.attnum
  FROM unnest(columns) c JOIN pg_depend d
    ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, c.relid, c.attnum)
  UNION
  SELECT d.classid, d.objid, d.objsubid, t.typrelid, 0::smallint
  FROM pg_type t
  CROSS JOIN LATERAL (VALUES ('pg_class'::regclass, t.typrelid),
    ('pg_type'::regclass, t.oid), ('pg_type'::regclass, t.typarray)) r(classid, objid)
  JOIN pg_depend d ON (d.refclassid, d.refobjid) = (r.classid, r.objid)
  WHERE t.typrelid = ANY (views) AND d.deptype <> 'i';
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_dependents IS
  'open: what depends directly on some columns, on some views or on their row types';

CREATE OR REPLACE FUNCTION _snowflake_adopt_views(narrow @extschema@._snowflake_column[])
  RETURNS oid[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  views oid[] := ARRAY[]::oid[];
  layer oid[] := ARRAY[]::oid[];
BEGIN
  -- A view that is met again moves to the end. Only a circle has more layers than views.
  FOR depth IN 0..2147483646 LOOP
    layer := ARRAY(
      SELECT r.ev_class FROM @extschema@._snowflake_adopt_dependents(narrow, layer) d
      JOIN pg_rewrite r ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
      WHERE r.rulename = '_RETURN' AND r.ev_class <> d.relid
      GROUP BY r.ev_class ORDER BY @extschema@._snowflake_name(r.ev_class) COLLATE "C");
    EXIT WHEN layer = '{}';
    views := ARRAY(SELECT v FROM unnest(views) v WHERE v <> ALL (layer)) || layer;
    narrow := '{}';
    IF depth >= cardinality(views) THEN
      RAISE invalid_object_definition USING MESSAGE = 'cannot recreate views that read each other',
        DETAIL = format('The circle leads to %s.', layer[1]::regclass), HINT = 'Drop or mend them.';
    END IF;
  END LOOP;
  RETURN views;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_views IS
  'open: the views over some columns, in an order in which they can be created';

CREATE OR REPLACE FUNCTION _snowflake_policy_definition(policy oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', p.polname, p.polrelid::regclass,
        CASE WHEN p.polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
        CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
          WHEN 'd' THEN 'DELETE' WHEN '*' THEN 'ALL' END,
        (SELECT string_agg(@extschema@._snowflake_grantee(r), ', ') FROM unnest(p.polroles) r))
      || concat(' USING (' || pg_get_expr(p.polqual, p.polrelid) || ')',
        ' WITH CHECK (' || pg_get_expr(p.polwithcheck, p.polrelid) || ')')
    FROM pg_policy p WHERE p.oid = policy);
END
$$;
COMMENT ON FUNCTION _snowflake_policy_definition IS 'open: a policy''s CREATE statement';

CREATE OR REPLACE FUNCTION _snowflake_adopt_attachments(
  narrow @extschema@._snowflake_column[], views oid[]
) RETURNS SETOF @extschema@._snowflake_attachment
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  -- A partition's copy of a trigger records no dependency for its WHEN clause.
  WITH RECURSIVE dependent AS (
    SELECT d.classid, d.objid FROM @extschema@._snowflake_adopt_dependents(narrow, views) d
    UNION
    SELECT t.tableoid, t.oid FROM dependent d
    JOIN pg_trigger t ON (t.tableoid, t.tgparentid) = (d.classid, d.objid)
  )
  SELECT t.tableoid, t.oid, t.tgrelid, 'TRIGGER', t.tgname,
    CASE WHEN t.tgparentid = 0 THEN pg_get_triggerdef(t.oid) END, t.tgenabled
  FROM pg_trigger t WHERE (t.tableoid, t.oid) IN (TABLE dependent)
  UNION ALL
  SELECT r.tableoid, r.oid, r.ev_class, 'RULE', r.rulename, rtrim(pg_get_ruledef(r.oid), ';'),
    r.ev_enabled
  FROM pg_rewrite r WHERE (r.tableoid, r.oid) IN (TABLE dependent) AND r.rulename <> '_RETURN'
  UNION ALL
  SELECT p.tableoid, p.oid, p.polrelid, 'POLICY', p.polname,
    @extschema@._snowflake_policy_definition(p.oid), 'O'
  FROM pg_policy p WHERE (p.tableoid, p.oid) IN (TABLE dependent);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_attachments IS
  'open: the triggers, rules and policies that mention some columns or views';

CREATE OR REPLACE FUNCTION _snowflake_adopt_scope(request @extschema@._snowflake_request)
  RETURNS @extschema@._snowflake_scope
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  scope @extschema@._snowflake_scope;
BEGIN
  -- The request's columns are found by name, since a swap of snowflake-adopt changes their numbers.
  scope.keys := ARRAY(SELECT h FROM @extschema@._snowflake_adopt_heirs(request.key) h);
  scope.key := (SELECT k FROM unnest(scope.keys) k WHERE k.relid = (request.key).relid);
  scope.widen_only := request.widen_only;
  scope.holders := ARRAY(
    SELECT h FROM @extschema@._snowflake_adopt_holders(request.key || request.also) h);
  scope.narrow := ARRAY(
    SELECT h FROM unnest(scope.holders) h
    WHERE @extschema@._snowflake_wider_type(h.relid, h.attnum) IS NOT NULL);
  scope.views := @extschema@._snowflake_adopt_views(scope.narrow);
  scope.attachments := ARRAY(
    SELECT a FROM @extschema@._snowflake_adopt_attachments(scope.narrow, scope.views) a
    ORDER BY @extschema@._snowflake_name(a.relid) COLLATE "C", a.kind, a.name);
  RETURN scope;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_scope IS 'open: finds all that a change of key reaches';

CREATE OR REPLACE FUNCTION _snowflake_adopt_relations(scope @extschema@._snowflake_scope)
  RETURNS SETOF oid
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.relid FROM unnest(scope.keys || scope.narrow) c
  UNION SELECT a.relid FROM unnest(scope.attachments) a
  UNION SELECT unnest(scope.views);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_relations IS 'open: the tables and views that change';

CREATE OR REPLACE FUNCTION _snowflake_adopt_roots(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.* FROM unnest(scope.narrow) c
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum) WHERE a.attinhcount = 0;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_roots IS 'open: the narrow columns that are not inherited';

-- The tie is 'i' for an identity's sequence, 'a' for an owned one, and 'n' for one in the default.
CREATE OR REPLACE FUNCTION _snowflake_adopt_sequences(scope @extschema@._snowflake_scope)
  RETURNS TABLE (sequence oid, relid oid, tie "char")
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT s.seqrelid, k.relid, d.deptype FROM unnest(scope.keys) k
  JOIN pg_depend d
    ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, k.relid, k.attnum)
  JOIN pg_sequence s ON (d.classid, d.objid) = ('pg_class'::regclass, s.seqrelid)
  UNION
  SELECT s.seqrelid, k.relid, d.deptype FROM unnest(scope.keys) k
  JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (k.relid, k.attnum)
  JOIN pg_depend d ON (d.classid, d.objid) = (f.tableoid, f.oid)
  JOIN pg_sequence s ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, s.seqrelid);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_sequences IS 'open: the sequences behind a key';

-- pgEdge's extension clears a column's identity by hand, and leaves the sequence tied to it.
CREATE OR REPLACE FUNCTION _snowflake_is_identity(relid oid, attname name) RETURNS boolean
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (
    SELECT FROM pg_attribute a WHERE (a.attrelid, a.attname) = ($1, $2) AND a.attidentity <> '');
END
$$;
COMMENT ON FUNCTION _snowflake_is_identity IS 'open: whether a column is an identity';

CREATE OR REPLACE FUNCTION _snowflake_adopt_sharers(scope @extschema@._snowflake_scope)
  RETURNS TABLE (sequence oid, is_identity boolean, sharer text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT s.sequence,
    s.tie = 'i' AND @extschema@._snowflake_is_identity(s.relid, (scope.key).attname),
    @extschema@._snowflake_describe(d.classid, d.objid, 0)
  FROM @extschema@._snowflake_adopt_sequences(scope) s
  JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, s.sequence)
  WHERE d.deptype = 'n' AND NOT scope.widen_only AND NOT EXISTS (
    SELECT FROM unnest(scope.keys) k JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (k.relid, k.attnum)
    WHERE (f.tableoid, f.oid) = (d.classid, d.objid));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_sharers IS 'open: what else uses a key''s sequences';

CREATE OR REPLACE FUNCTION _snowflake_describe(classid oid, objid oid, objsubid integer)
  RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Versions differ on whether a column or its expression has the dependency.
  RETURN coalesce(
    (SELECT pg_describe_object('pg_class'::regclass, f.adrelid, f.adnum) FROM pg_attrdef f
     WHERE (f.tableoid, f.oid) = (classid, objid)),
    pg_describe_object(classid, objid, objsubid));
END
$$;
COMMENT ON FUNCTION _snowflake_describe IS 'open: an object, as messages name it';

-- snowflake_adopt: the key itself.

CREATE OR REPLACE FUNCTION _snowflake_adopt_check_table(relation regclass) RETURNS void
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  owner regrole;
BEGIN
  SELECT c.relowner INTO owner FROM pg_class c WHERE c.oid = relation AND c.relkind IN ('r', 'p');
  IF NOT FOUND THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation),
      HINT = 'Name an ordinary or partitioned table.';
  ELSIF NOT pg_has_role(owner, 'USAGE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', relation),
      HINT = format('Run this as %s.', owner);
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_check_table IS
  'open: refuses all but the caller''s tables';

CREATE OR REPLACE FUNCTION _snowflake_primary_key(relation regclass) RETURNS name
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns name[] := ARRAY(
    SELECT a.attname FROM pg_constraint c
    JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
    WHERE c.conrelid = relation AND c.contype = 'p');
BEGIN
  IF cardinality(columns) <> 1 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('table %s has no primary key of one column', relation),
      HINT = 'Name the column with id_column.';
  END IF;
  RETURN columns[1];
END
$$;
COMMENT ON FUNCTION _snowflake_primary_key IS 'open: the only column of a primary key';

CREATE OR REPLACE FUNCTION _snowflake_adopt_key(relation regclass, id_column name)
  RETURNS @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key record;
BEGIN
  PERFORM @extschema@._snowflake_adopt_check_table(relation);
  id_column := coalesce(id_column, @extschema@._snowflake_primary_key(relation));
  SELECT a.* INTO key FROM pg_attribute a
  WHERE a.attrelid = relation AND a.attname = id_column AND a.attnum > 0 AND NOT a.attisdropped;
  IF NOT FOUND THEN
    RAISE undefined_column USING MESSAGE = format('table %s has no column %I', relation, id_column),
      HINT = 'Pass the name as it is stored, without quotes.';
  ELSIF @extschema@._snowflake_base_type(key.atttypid) <> ALL ('{int2,int4,int8}'::regtype[]) THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column %I of %s has type %s', id_column, relation, key.atttypid::regtype),
      HINT = 'Only a smallint, integer or bigint key can be adopted.';
  END IF;
  RETURN ROW(key.attrelid, key.attnum, key.attname);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_key IS 'open: finds and validates the column to adopt';

CREATE OR REPLACE FUNCTION _snowflake_find_column(written text, schemas name[])
  RETURNS @extschema@._snowflake_column
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  parts name[];
  found_column record;
BEGIN
  BEGIN
    parts := parse_ident(written)::name[];
  EXCEPTION WHEN invalid_parameter_value THEN
    parts := NULL;  -- refused below, with a hint
  END;
  IF cardinality(parts) = 3 THEN
    schemas := parts[:1];
    parts := parts[2:];
  END IF;
  IF cardinality(parts) IS DISTINCT FROM 2 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('%L is not a table''s column', left(written, 200)),
      HINT = 'Write table.column or schema.table.column, one in each element of also.';
  END IF;
  SELECT c.oid, a.attnum, a.attname, a.atttypid INTO found_column
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = parts[2] AND a.attnum > 0
  WHERE c.relname = parts[1] AND n.nspname = ANY (schemas)
  ORDER BY array_position(schemas, n.nspname) LIMIT 1;
  IF found_column.attnum IS NULL THEN
    RAISE USING ERRCODE = CASE WHEN FOUND THEN 'undefined_column' ELSE 'undefined_table' END,
      MESSAGE = format('column %s does not exist', written),
      HINT = 'Write it as in SQL, with double quotes around a name that has capitals.';
  END IF;
  PERFORM @extschema@._snowflake_adopt_check_table(found_column.oid::regclass);
  IF @extschema@._snowflake_base_type(found_column.atttypid)
    <> ALL ('{int2,int4,int8,float4,float8,numeric,int2[],int4[],int8[]}'::regtype[])
  THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column %s has type %s', written, found_column.atttypid::regtype),
      HINT = 'Only numbers and arrays of integers can be widened.';
  END IF;
  RETURN ROW(found_column.oid, found_column.attnum, found_column.attname);
END
$$;
COMMENT ON FUNCTION _snowflake_find_column IS 'open: finds and validates a column named in also';

CREATE OR REPLACE FUNCTION _snowflake_adopt_request(
  relation regclass, id_column name, also text[], widen_only boolean, force boolean, schemas name[]
) RETURNS @extschema@._snowflake_request
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF num_nulls(relation, widen_only, force) > 0 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'relation, widen_only or force is null',
      HINT = 'Name a table, and pass true or false for the others.';
  END IF;
  RETURN ROW(@extschema@._snowflake_adopt_key(relation, id_column),
    ARRAY(SELECT @extschema@._snowflake_find_column(written, schemas) FROM unnest(also) written),
    widen_only, force, (SELECT string_agg(quote_ident(s), ', ') FROM unnest(schemas) s));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_request IS 'open: validates the arguments of snowflake_adopt';

CREATE OR REPLACE FUNCTION _snowflake_default(of_column @extschema@._snowflake_column) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT pg_get_expr(f.adbin, f.adrelid) FROM pg_attrdef f
    WHERE (f.adrelid, f.adnum) = (of_column.relid, of_column.attnum));
END
$$;
COMMENT ON FUNCTION _snowflake_default IS 'open: a column''s default';

CREATE OR REPLACE FUNCTION _snowflake_is_adopted(key @extschema@._snowflake_column) RETURNS boolean
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce(@extschema@._snowflake_default(key) IN (
    '@extschema@.snowflake_nextval()'::regprocedure::text,
    '@extschema@.snowflake_id()'::regprocedure::text), false);
END
$$;
COMMENT ON FUNCTION _snowflake_is_adopted IS 'open: whether a column defaults to a new id';

-- It goes by the clock, since making an id might claim a node, which freezes the layout.
CREATE OR REPLACE FUNCTION _snowflake_adopt_check_ids(relation regclass, id_column name)
  RETURNS void
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
  greatest_id bigint;
BEGIN
  EXECUTE format('SELECT max(%I) FROM %s', id_column, relation) INTO greatest_id;
  IF greatest_id >= @extschema@.snowflake_min_id(clock_timestamp()) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot adopt %s: its greatest id is above the next id', relation),
      DETAIL = format('New ids of layout %L would sort before %s, and could meet old ones later.',
        @extschema@.snowflake_current_layout(), greatest_id),
      HINT = 'Find the layout that made it with snowflake_guess(), and choose that with '
        'snowflake_set_layout() before the first claim.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_check_ids IS 'open: refuses ids that lie in the future';

-- snowflake_adopt: what makes it refuse.

CREATE TYPE _snowflake_obstacle AS (condition text, problem text, remedy text);
COMMENT ON TYPE _snowflake_obstacle IS 'internal: a reason for snowflake_adopt to refuse';

CREATE OR REPLACE FUNCTION _snowflake_adopt_key_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'wrong_object_type',
    format('%s is inherited.', @extschema@._snowflake_name(a.attrelid, (scope.key).attnum)),
    format('Adopt %s, which covers its children.', min(i.inhparent::regclass::text))
  FROM pg_attribute a JOIN pg_inherits i ON i.inhrelid = a.attrelid
  JOIN pg_attribute p ON (p.attrelid, p.attname) = (i.inhparent, a.attname)
  WHERE (a.attrelid, a.attnum) = ((scope.key).relid, (scope.key).attnum) GROUP BY a.attrelid
  UNION ALL
  SELECT 'feature_not_supported',
    format('%s takes its values from %s.', @extschema@._snowflake_name(k.relid, k.attnum),
      c.confrelid::regclass),
    'Adopt that table, which widens this column too.'
  FROM unnest(scope.keys) k
  JOIN pg_constraint c ON c.conrelid = k.relid AND k.attnum = ANY (c.conkey)
  WHERE c.contype = 'f' AND c.conparentid = 0 AND NOT EXISTS (
    -- A circle of foreign keys has no first table, so any may be taken for it.
    SELECT FROM unnest(scope.holders) h
    WHERE (h.relid, h.attnum) = (c.confrelid, c.confkey[array_position(c.conkey, k.attnum)]))
  UNION ALL
  SELECT 'dependent_objects_still_exist',
    format('%s uses %s, which goes with the identity.', s.sharer, s.sequence::regclass),
    'Give it a sequence of its own.'
  FROM @extschema@._snowflake_adopt_sharers(scope) s WHERE s.is_identity
  UNION ALL
  SELECT 'object_not_in_prerequisite_state', 'This database has not claimed a node id.',
    'As a superuser, run SELECT snowflake_claim_node().'
  FROM @extschema@.snowflake_status s
  WHERE s.state = 'unclaimed' AND NOT scope.widen_only
    AND nullif(current_setting('snowflake.auto_claim', true), '')::boolean IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_key_obstacles IS 'open: why a key cannot take new ids';

CREATE OR REPLACE FUNCTION _snowflake_is_partition_key(of_column @extschema@._snowflake_column)
  RETURNS boolean
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Unlike pg_partitioned_table, this covers the columns within expressions.
  RETURN EXISTS (
    SELECT FROM pg_depend d
    WHERE d.classid = 'pg_class'::regclass
      AND (d.objid, d.objsubid) = (of_column.relid, of_column.attnum)
      AND (d.refclassid, d.refobjid, d.refobjsubid, d.deptype) = (d.classid, d.objid, 0, 'i'));
END
$$;
COMMENT ON FUNCTION _snowflake_is_partition_key IS
  'open: whether a column''s table is partitioned by it';

CREATE OR REPLACE FUNCTION _snowflake_adopt_column_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'feature_not_supported',
    format('%s %s.', @extschema@._snowflake_name(c.relid, c.attnum), o.problem), o.remedy
  FROM unnest(scope.narrow || scope.keys) c
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
  JOIN pg_class r ON r.oid = c.relid
  JOIN pg_type t ON t.oid = a.atttypid
  CROSS JOIN LATERAL (SELECT c = ANY (scope.narrow)) w(narrow)
  CROSS JOIN LATERAL (VALUES
    (a.attgenerated <> '', 'is a generated column', 'Drop its expression first.'),
    (w.narrow AND @extschema@._snowflake_is_partition_key(c),
      'is in a partition key, whose type cannot change',
      'Move the rows to a new table in which it is bigint.'),
    (w.narrow AND @extschema@._snowflake_has_fractions(c), 'holds fractions, which would be lost',
      'Correct them, or leave it out of also.'),
    (w.narrow AND r.reloftype <> 0, 'belongs to a typed table',
      'Run ALTER TABLE ... NOT OF first.'),
    (w.narrow AND t.typtype = 'd' AND a.attinhcount = 0,
      format('has the domain %s, which is narrower than bigint', t.oid::regtype),
      'Change its type to integer, or to a domain over bigint.')
  ) o(applies, problem, remedy)
  WHERE o.applies
  UNION ALL
  SELECT 'feature_not_supported',
    format('%s is inherited from unrelated tables.',
      @extschema@._snowflake_name(h.relid, h.attnum)),
    'Detach it from all but one with ALTER TABLE ... NO INHERIT, and attach it afterwards.'
  FROM @extschema@._snowflake_adopt_roots(scope) root, @extschema@._snowflake_adopt_heirs(root) h
  GROUP BY h.relid, h.attnum HAVING count(*) > 1;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_column_obstacles IS 'open: columns that cannot be altered';

CREATE OR REPLACE FUNCTION _snowflake_has_fractions(of_column @extschema@._snowflake_column)
  RETURNS boolean LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  has_any boolean := false;
BEGIN
  IF (SELECT a.atttypid = ANY ('{float4,float8,numeric}'::regtype[]) FROM pg_attribute a
    WHERE (a.attrelid, a.attnum) = (of_column.relid, of_column.attnum))
  THEN
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE %2$I <> round(%2$I))',
      of_column.relid::regclass, of_column.attname) INTO has_any;
  END IF;
  RETURN has_any;
END
$$;
COMMENT ON FUNCTION _snowflake_has_fractions IS
  'open: whether bigint would round a column''s values';

CREATE OR REPLACE FUNCTION _snowflake_adopt_dependent_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- It lists what is known to survive, so that a kind of object added to PostgreSQL is refused.
  RETURN QUERY
  SELECT 'dependent_objects_still_exist',
    format('%s depends on %s.', @extschema@._snowflake_describe(d.classid, d.objid, d.objsubid),
      @extschema@._snowflake_name(d.relid, d.attnum)),
    'Drop it first, and create it again for bigint afterwards.'
  FROM @extschema@._snowflake_adopt_dependents(scope.narrow, scope.views) d
  LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
  LEFT JOIN pg_attrdef f ON (f.tableoid, f.oid) = (d.classid, d.objid)
  WHERE (d.classid = ANY ('{pg_rewrite,pg_trigger,pg_policy,pg_statistic_ext}'::regclass[])
    OR d.classid = 'pg_constraint'::regclass AND d.attnum > 0
    OR c.relkind IN ('i', 'I') OR c.relkind = 'S' AND d.attnum > 0 OR c.oid = ANY (scope.views)
    OR (f.adrelid, f.adnum) = (d.relid, d.attnum) OR f.adrelid = ANY (scope.views)) IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_dependent_obstacles IS
  'open: dependent objects that neither PostgreSQL nor snowflake_adopt rebuilds';

CREATE OR REPLACE FUNCTION _snowflake_adopt_row_type_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE container(relid, type_id, user_id, user_column) AS (
    SELECT r.oid, r.reltype, NULL::oid, 0 FROM unnest(scope.narrow) n
    JOIN pg_class r ON r.oid = n.relid
    UNION
    SELECT c.relid, coalesce(r.reltype, d.objid), r.oid, d.objsubid FROM container c
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_type'::regclass, c.type_id)
    LEFT JOIN pg_class r ON (r.tableoid, r.oid) = (d.classid, d.objid)
    WHERE d.classid = 'pg_type'::regclass OR d.objsubid > 0
  )
  SELECT 'dependent_objects_still_exist',
    format('%s stores whole rows of %s.',
      @extschema@._snowflake_name(r.oid, c.user_column::smallint), c.relid::regclass),
    'Change its type first, for example to jsonb.'
  FROM container c JOIN pg_class r ON r.oid = c.user_id
  WHERE r.relkind IN ('r', 'p', 'm') AND r.oid <> ALL (scope.views);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_row_type_obstacles IS
  'open: stored values of the row type of a table that must be widened';

CREATE OR REPLACE FUNCTION _snowflake_can_become(member name, role_id oid) RETURNS boolean
  LANGUAGE sql STABLE STRICT
  RETURN pg_has_role(member, role_id,
    CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END);
COMMENT ON FUNCTION _snowflake_can_become IS 'open: whether a role may SET ROLE to another';

CREATE OR REPLACE FUNCTION _snowflake_adopt_rights_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'insufficient_privilege', format('%s %s.', @extschema@._snowflake_name(c.oid), o.problem),
    'Run this as a role that has those rights, or as a superuser.'
  FROM @extschema@._snowflake_adopt_relations(scope) relid JOIN pg_class c ON c.oid = relid
  CROSS JOIN LATERAL (SELECT c.oid = ANY (scope.views)) v(is_view)
  CROSS JOIN LATERAL (
    SELECT format('belongs to %s', c.relowner::regrole)
    WHERE NOT pg_has_role(c.relowner, 'USAGE')
      OR v.is_view AND NOT @extschema@._snowflake_can_become(current_user, c.relowner)
    UNION ALL
    SELECT format('is in a schema that %I cannot use', current_user)
    WHERE NOT has_schema_privilege(c.relnamespace, 'USAGE')
    UNION ALL
    SELECT format('is in a schema where %s cannot create it again', c.relowner::regrole)
    WHERE v.is_view AND NOT has_schema_privilege(c.relowner, c.relnamespace, 'CREATE')
      AND NOT (SELECT r.rolsuper FROM pg_roles r WHERE r.rolname = current_user)
    UNION ALL
    SELECT format('has a grant that only %s can make again', g.grantor::regrole)
    FROM @extschema@._snowflake_grant_list(c.oid) g
    WHERE v.is_view AND g.grantor <> c.relowner
      AND NOT @extschema@._snowflake_can_become(session_user, g.grantor)
  ) o(problem);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_rights_obstacles IS 'open: rights that the caller lacks';

CREATE OR REPLACE FUNCTION _snowflake_adopt_view_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'dependent_objects_still_exist',
    format('%s %s.', @extschema@._snowflake_name(c.oid), o.problem),
    'Drop it first, and create it again afterwards.'
  FROM pg_class c, LATERAL (
    SELECT 'is a temporary view of another connection' WHERE pg_is_other_temp_schema(c.relnamespace)
    UNION ALL
    SELECT 'has a security label' FROM pg_seclabel l
    WHERE (l.classoid, l.objoid) = (c.tableoid, c.oid)
    UNION ALL
    SELECT 'is tied to ' || pg_describe_object(d.refclassid, d.refobjid, 0) FROM pg_depend d
    WHERE (d.classid, d.objid) = (c.tableoid, c.oid) AND d.deptype IN ('e', 'x')
  ) o(problem)
  WHERE c.oid = ANY (scope.views);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_view_obstacles IS 'open: views that cannot be recreated';

CREATE OR REPLACE FUNCTION _snowflake_adopt_obstacles(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT o.* FROM (
    SELECT * FROM @extschema@._snowflake_adopt_key_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_column_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_dependent_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_row_type_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_rights_obstacles(scope)
    UNION SELECT * FROM @extschema@._snowflake_adopt_view_obstacles(scope)
  ) o ORDER BY o.problem COLLATE "C";
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_obstacles IS 'open: every reason to refuse';

-- snowflake_adopt: finding where functions and expressions handle a key's values.
--
-- The catalog does not record what a function's text uses, so the text is read here, roughly: in
-- lower case, without comments, strings and quotes, one statement at a time. A reference to the
-- column in question is replaced by a backtick, which breakage.sql then looks for.

CREATE OR REPLACE FUNCTION _snowflake_word(identifier name) RETURNS text
  LANGUAGE sql IMMUTABLE STRICT
  RETURN regexp_replace(lower(identifier::text), '[][(){}.*+?^$|\\]', '\\\&', 'g');
COMMENT ON FUNCTION _snowflake_word IS 'open: a regular expression for a name in lower case';

-- The plain edition's objects belong to no extension, so they are known by their names.
CREATE OR REPLACE FUNCTION _snowflake_is_users(classid oid, objid oid, namespace oid, name name)
  RETURNS boolean LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN namespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
    AND NOT pg_is_other_temp_schema(namespace) AND NOT starts_with(name, '_snowflake_')
    AND NOT (namespace = '@extschema@'::regnamespace AND name ~ '^(snowflake_|node_registry$)')
    AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = ($1, $2, 'e'));
END
$$;
COMMENT ON FUNCTION _snowflake_is_users IS 'open: whether an object is the application''s own';

CREATE OR REPLACE FUNCTION _snowflake_user_functions() RETURNS TABLE (oid oid, prosrc text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Objects below 16384 came with the server.
  RETURN QUERY
  SELECT p.oid, coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) COLLATE "default"
  FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname NOT IN ('c', 'internal')
  WHERE p.oid >= 16384 AND NOT starts_with(p.proname, '_snowflake_')
    AND @extschema@._snowflake_is_users(p.tableoid, p.oid, p.pronamespace, p.proname);
END
$$;
COMMENT ON FUNCTION _snowflake_user_functions IS
  'open: the application''s functions and their text';

-- Each comes with the relation whose trigger calls it, or else once with NULL.
CREATE OR REPLACE FUNCTION _snowflake_adopt_functions(
  columns @extschema@._snowflake_column[], views oid[]
) RETURNS TABLE (function_id oid, relid oid, source text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  relations oid[] := ARRAY(SELECT c.relid FROM unnest(columns) c) || views;
  names text := (SELECT string_agg(DISTINCT @extschema@._snowflake_word(c.relname), '|')
    FROM pg_class c WHERE c.oid = ANY (relations));
BEGIN
  RETURN QUERY
  SELECT DISTINCT p.oid, t.tgrelid, p.prosrc FROM @extschema@._snowflake_user_functions() p
  LEFT JOIN pg_trigger t ON t.tgfoid = p.oid AND t.tgrelid = ANY (relations) AND t.tgparentid = 0
    AND t.tgenabled <> 'D'
  WHERE t.oid IS NOT NULL OR lower(p.prosrc) ~ ('\m(' || names || ')\M');
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_functions IS
  'open: the functions that name some relations, or that their triggers call';

CREATE OR REPLACE FUNCTION _snowflake_plain_code(source text) RETURNS text
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  source := regexp_replace(source, $re$(')[^']*'|--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/$re$,
    '\1\1 ', 'g');
  RETURN regexp_replace(translate(lower(source), '"`', ''), '\s+', ' ', 'g');
END
$$;
COMMENT ON FUNCTION _snowflake_plain_code IS 'open: code without what hides its words';

CREATE OR REPLACE FUNCTION _snowflake_adopt_code(scope @extschema@._snowflake_scope)
  RETURNS TABLE (object text, function_id oid, relid oid, code text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'Function ' || f.function_id::regprocedure::text, f.function_id, f.relid,
    @extschema@._snowflake_plain_code(f.source)
  FROM @extschema@._snowflake_adopt_functions(scope.holders, '{}'::oid[]) f;

  RETURN QUERY
  SELECT DISTINCT CASE WHEN r.rulename = '_RETURN' THEN 'View ' || r.ev_class::regclass::text
      ELSE 'The ' || pg_describe_object(d.classid, d.objid, 0) END,
    NULL::oid, d.relid, @extschema@._snowflake_plain_code(coalesce(
      CASE r.rulename WHEN '_RETURN' THEN pg_get_viewdef(r.ev_class) ELSE pg_get_ruledef(r.oid) END,
      @extschema@._snowflake_policy_definition(p.oid), pg_get_indexdef(i.oid),
      pg_get_triggerdef(t.oid), 'ON ' || k.conrelid::regclass || ' ' || pg_get_constraintdef(k.oid)
    )) COLLATE "default"
  FROM @extschema@._snowflake_adopt_dependents(scope.holders, '{}'::oid[]) d
  LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
  LEFT JOIN pg_policy p ON (p.tableoid, p.oid) = (d.classid, d.objid)
  LEFT JOIN pg_class i ON (i.tableoid, i.oid) = (d.classid, d.objid) AND NOT i.relispartition
  LEFT JOIN pg_trigger t ON (t.tableoid, t.oid) = (d.classid, d.objid) AND t.tgparentid = 0
  LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid)
    AND k.contype IN ('c', 'x') AND k.coninhcount = 0;

  -- A generated column's cast to its own type is not shown, so it is added.
  RETURN QUERY
  SELECT 'Generated column ' || @extschema@._snowflake_name(a.attrelid, a.attnum), NULL::oid,
    a.attrelid, @extschema@._snowflake_plain_code(format('ON %s CHECK (%s)::%s',
      a.attrelid::regclass, pg_get_expr(f.adbin, f.adrelid), a.atttypid::regtype))
  FROM pg_attribute a JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
  WHERE a.attgenerated <> '' AND a.attinhcount = 0
    AND a.attrelid IN (SELECT h.relid FROM unnest(scope.holders) h);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_code IS 'open: the functions and expressions that may see ids';

CREATE OR REPLACE FUNCTION _snowflake_mark_ids(
  statement text, holder @extschema@._snowflake_column, holders @extschema@._snowflake_column[],
  own_relation oid, own_schema oid
) RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  field text := @extschema@._snowflake_word(holder.attname);
  mention text;
  qualifiers text[] := CASE WHEN own_relation = holder.relid THEN ARRAY['new', 'old'] END;
BEGIN
  -- A bare name means another table if the function's own schema has one of that name.
  SELECT format('(?<![\w.])(?:%s\.)%s(%s)\M', @extschema@._snowflake_word(n.nspname),
    CASE WHEN NOT EXISTS (SELECT FROM pg_class o
      WHERE (o.relname, o.relnamespace) = (c.relname, own_schema) AND o.oid <> c.oid) THEN '?' END,
    @extschema@._snowflake_word(c.relname))
  INTO mention FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.oid = holder.relid AND strpos(statement, lower(c.relname::text)) > 0;
  IF statement ~ mention THEN
    qualifiers := qualifiers || ARRAY(
      SELECT @extschema@._snowflake_word(word::name)
      FROM regexp_matches(statement, mention || '(?: (?:as )?(\w+))?', 'g') m, unnest(m) word
      WHERE word IS NOT NULL);
    -- A bare column may be that of another table in the statement.
    IF NOT EXISTS (
      SELECT FROM regexp_split_to_table(statement, '\W+') word
      JOIN pg_class c ON c.relname = word::name AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
      JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.oid, holder.attname)
      WHERE (a.attrelid, a.attnum) NOT IN (SELECT h.relid, h.attnum FROM unnest(holders) h)
        AND c.relname <> (SELECT o.relname FROM pg_class o WHERE o.oid = holder.relid)
        AND statement !~ format('\minsert into (\w+\.)?%s\M', word))
    THEN
      statement := regexp_replace(statement, '(?<![\w.$])' || field || '\M(?![.(])', '`', 'g');
    END IF;
  END IF;
  IF qualifiers IS NOT NULL THEN
    statement := regexp_replace(statement,
      format('(\w+\.)?\m(%s)\.%s\M', array_to_string(qualifiers, '|'), field), '`', 'g');
  END IF;
  RETURN regexp_replace(statement, '\m(max|min) ?\( ?` ?\)', '`', 'g');
END
$$;
COMMENT ON FUNCTION _snowflake_mark_ids IS 'open: a statement with a column''s uses marked';

-- The statement itself comes last, with no head. Inner parentheses are left out of each list.
CREATE OR REPLACE FUNCTION _snowflake_parentheses(statement text)
  RETURNS TABLE (head text, list text)
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  WHILE statement ~ '\([^()]*\)' LOOP
    RETURN QUERY SELECT m[1], m[2] FROM regexp_matches(statement, '(\w*) ?\(([^()]*)\)', 'g') m;
    statement := regexp_replace(statement, '\([^()]*\)', '#', 'g');
  END LOOP;
  RETURN QUERY SELECT NULL, statement;
END
$$;
COMMENT ON FUNCTION _snowflake_parentheses IS 'open: each list of a statement, and the word before';

CREATE OR REPLACE FUNCTION _snowflake_marked_places(list text) RETURNS SETOF integer
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- After a star, the places are unknown.
  RETURN QUERY
  SELECT i.place::integer
  FROM string_to_table(regexp_replace(list, '(^ ?|, ?|\.)\*.*', ''), ',')
    WITH ORDINALITY i(item, place)
  WHERE i.item ~ '^ ?`( as \w+)? ?$';
END
$$;
COMMENT ON FUNCTION _snowflake_marked_places IS 'open: which items of a list are just an id';

-- snowflake_adopt: the functions and expressions that would stop working.
--
-- A finding has the form of an obstacle, and its condition says when the code fails:
--   numeric_value_out_of_range  with the first new id
--   any other                   as soon as the column is widened
--   NULL                        depending on what its callers do

-- Where a statement hands an id to a function, a table or a cast.
CREATE OR REPLACE FUNCTION _snowflake_adopt_expression_findings(
  scope @extschema@._snowflake_scope, holder @extschema@._snowflake_column, marked text
) RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  narrow CONSTANT text := '(?:int|integer|int[24]|smallint)\M';
  operand CONSTANT text := '(?:(?!\m(?:and|or|with)\M)[^=])*';
BEGIN
  -- bigint is not cast to integer for a call, so only an overload would take it.
  RETURN QUERY
  SELECT 'undefined_function',
    format('passes %%s to %s, which takes no bigint.',
      replace(min(p.oid::regprocedure::text), '%', '%%')),
    'Change that function''s parameter, or call another.'
  FROM @extschema@._snowflake_parentheses(marked) g
  CROSS JOIN @extschema@._snowflake_marked_places(g.list) place
  JOIN pg_proc p ON p.proname = g.head::name AND (p.provariadic <> 0
    OR cardinality(string_to_array(g.list, ',')) BETWEEN p.pronargs - p.pronargdefaults
      AND p.pronargs)
  WHERE holder = ANY (scope.narrow) GROUP BY g.head, g.list, place
  HAVING bool_or(@extschema@._snowflake_is_narrow(p.proargtypes[place - 1]))
    AND bool_and(@extschema@._snowflake_is_narrow(p.proargtypes[place - 1]) OR (
      SELECT t.typcategory NOT IN ('N', 'P') FROM pg_type t WHERE t.oid = p.proargtypes[place - 1]
    ) IS TRUE AND p.provariadic = 0);

  RETURN QUERY
  SELECT 'numeric_value_out_of_range', c.problem, 'Cast to bigint instead.'
  FROM (VALUES
    ('(?:`|(?<!\w)\(+`(?: ?[-+*] ?\d+)?\)+) ?:: ?' || narrow || '|\mcast ?\( ?` as ' || narrow,
      'casts %s to a narrow integer.'),
    (format('` ?= ?%1$scurrent_setting%1$s(?::: ?| as )%2$s'
      '|current_setting%1$s(?::: ?| as )%2$s\)* ?= ?`',
      operand, narrow), 'compares %s with a setting that it casts to a narrow integer.')
  ) c(pattern, problem)
  WHERE marked ~ c.pattern;

  RETURN QUERY
  SELECT NULL, format('compares %%s with %s, which cannot return a new id.',
      replace(p.oid::regprocedure::text, '%', '%%')), 'Make that function return bigint.'
  FROM regexp_matches(marked, '` ?= ?(?:\( ?select )?(?:\w+\.)?(\w+) ?\(', 'g') m
  JOIN pg_proc p ON p.proname = m[1]::name
  WHERE @extschema@._snowflake_is_narrow(p.prorettype)
    AND @extschema@._snowflake_is_users(p.tableoid, p.oid, p.pronamespace, p.proname);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_expression_findings IS
  'open: calls and casts that narrow an id';

CREATE OR REPLACE FUNCTION _snowflake_adopt_insert_findings(
  scope @extschema@._snowflake_scope, holder @extschema@._snowflake_column, statement text,
  marked text, own_relation oid, own_schema oid
) RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  target text[] := regexp_match(statement, '\minsert into (?:(\w+)\.)?(\w+) ?(?:\(([^()]*)\))?');
  source text := substring(marked FROM '\minsert into .*');
  place integer;
BEGIN
  FOR place IN
    SELECT @extschema@._snowflake_marked_places(CASE WHEN g.head = 'values' THEN g.list
      WHEN g.head IS NULL THEN substring(g.list FROM '\mselect ((?:(?! from ).)*)') END)
    FROM @extschema@._snowflake_parentheses(source) g
    UNION
    -- NEW.* stands for every column, after the items that come before it.
    SELECT count(*) + before.commas FROM pg_attribute a,
      LATERAL (SELECT cardinality(string_to_array(
          ' ' || regexp_replace(m[1], '\([^()]*\)', '', 'g'), ',')) - 1
        FROM regexp_match(source, '(?:\mvalues ?\(|\mselect )(.*)\m(?:new|old)\)?\.\*') m
      ) before(commas)
    WHERE a.attrelid = own_relation AND own_relation = holder.relid AND NOT a.attisdropped
      AND a.attnum BETWEEN 1 AND holder.attnum AND source ~ '\m(new|old)\)?\.\*'
    GROUP BY before.commas
  LOOP
    RETURN QUERY
    SELECT 'numeric_value_out_of_range', format('copies %%s to %s, which is %s.',
        replace(@extschema@._snowflake_name(a.attrelid, a.attnum), '%', '%%'),
        format_type(a.atttypid, a.atttypmod)), 'Name that column in also.'
    FROM (
      SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE lower(c.relname::text) = target[2] AND c.relkind IN ('r', 'p')
        AND lower(n.nspname::text) = coalesce(target[1], lower(n.nspname::text))
      ORDER BY n.oid <> own_schema LIMIT 1
    ) c, LATERAL (
      SELECT a.*, row_number() OVER (ORDER BY a.attnum) AS number FROM pg_attribute a
      WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    ) a
    WHERE coalesce(lower(a.attname::text) = btrim(split_part(target[3], ',', place)),
      a.number = place)
      AND @extschema@._snowflake_wider_type(a.attrelid, a.attnum) IS NOT NULL
      AND (a.attrelid, a.attnum) NOT IN (SELECT h.relid, h.attnum FROM unnest(scope.holders) h);
  END LOOP;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_insert_findings IS
  'open: inserts of an id into a narrow column';

-- Where a function puts an id in one of its own results, variables or parameters.
CREATE OR REPLACE FUNCTION _snowflake_adopt_variable_findings(
  function_id oid, code text, marked text, is_last boolean, is_widened boolean
) RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  narrow CONSTANT text := '(?:int|integer|int[24]|smallint)\M';
  flat text := (SELECT g.list FROM @extschema@._snowflake_parentheses(marked) g
    WHERE g.head IS NULL);
  selected integer[] := ARRAY(SELECT @extschema@._snowflake_marked_places(coalesce(
    substring(flat FROM '\mreturning ((?:(?! into ).)*)'),
    substring(flat FROM '\mselect (?:distinct )?((?:(?! (?:from|into) ).)*)'))));
  targets text[] := regexp_split_to_array(
    substring(flat FROM '(?<!insert )\minto (?:strict )?(\w+(?: ?, ?\w+)*)'), ' ?, ?');
  declared text[] := ARRAY(
    SELECT m[1] FROM regexp_matches(code, '(?:\mdeclare|;) ?(\w+) (?:constant )?'
      || narrow, 'g') m);
  parameters text[];
  results oid[];
  is_sql boolean;
BEGIN
  SELECT array_agg(lower(a.name)) FILTER (WHERE @extschema@._snowflake_is_narrow(a.type))
      || array_agg('$' || a.place) FILTER (WHERE @extschema@._snowflake_is_narrow(a.type)),
    coalesce(array_agg(a.type ORDER BY a.place) FILTER (WHERE a.mode IN ('o', 'b', 't')),
      ARRAY[p.prorettype]), l.lanname = 'sql'
  INTO parameters, results, is_sql
  FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
  LEFT JOIN LATERAL unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargmodes,
    p.proargnames) WITH ORDINALITY a(type, mode, name, place) ON true
  WHERE p.oid = function_id GROUP BY p.prorettype, l.lanname;

  -- RETURN QUERY does not cast at all.
  RETURN QUERY
  SELECT CASE WHEN flat ~ '\mreturn query ' AND is_widened THEN 'datatype_mismatch'
      ELSE 'numeric_value_out_of_range' END,
    'returns %s as a narrow integer.', 'Create it again with a bigint result.'
  WHERE (is_sql AND is_last OR flat ~ '\mreturn query ')
      AND EXISTS (SELECT FROM unnest(selected) s WHERE @extschema@._snowflake_is_narrow(results[s]))
    OR marked ~ '\mreturn (next )?(` ?$|\( ?select `( as \w+)? from )'
      AND @extschema@._snowflake_is_narrow(results[1]);

  RETURN QUERY
  SELECT 'numeric_value_out_of_range', format('keeps %%s in the narrow variable %s.', v.name),
    'Declare that as bigint.'
  FROM (
    SELECT targets[s] FROM unnest(selected) s
    UNION SELECT substring(flat FROM '\mfor (\w+) in select ` from ')
    UNION SELECT substring(marked FROM '(?:^|\m(?:declare|begin|then|else|loop)) ?(\w+)(?: '
      || narrow
      || ')? ?:?= ?(?:` ?$|\( ?select ` from )')
  ) v(name)
  WHERE v.name = ANY (declared || parameters);

  RETURN QUERY
  SELECT NULL, format('compares %%s with the narrow variable %s, which cannot hold a new id.',
    name),
    'Declare that as bigint.'
  FROM regexp_matches(marked, '` ?= ?([\w$]+)(?![\w.(])|(?<![\w.:])([\w$]+) ?= ?`', 'g') m,
    unnest(m) name
  WHERE name = ANY (declared || parameters) AND marked ~ '\m(where|on|if)\M';
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_variable_findings IS
  'open: narrow results, variables and parameters that meet an id';

CREATE OR REPLACE FUNCTION _snowflake_adopt_code_findings(scope @extschema@._snowflake_scope)
  RETURNS TABLE (object text, finding @extschema@._snowflake_obstacle)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH code AS MATERIALIZED (
    SELECT c.*, p.pronamespace, string_to_array(rtrim(c.code, '; '), ';') AS statements
    FROM @extschema@._snowflake_adopt_code(scope) c LEFT JOIN pg_proc p ON p.oid = c.function_id
  ), use AS MATERIALIZED (
    SELECT c.*, h AS holder, s.statement, s.number = cardinality(c.statements) AS is_last,
      @extschema@._snowflake_mark_ids(s.statement, h, scope.holders, c.relid,
        c.pronamespace) AS marked
    FROM code c, unnest(c.statements) WITH ORDINALITY s(statement, number), unnest(scope.holders) h
    WHERE strpos(s.statement, lower(h.attname::text)) > 0
      OR s.statement ~ '\.\*' AND h.relid = c.relid
  )
  SELECT u.object, ROW(f.condition, u.object || ' ' || format(f.problem,
      min(@extschema@._snowflake_name((u.holder).relid, (u.holder).attnum) COLLATE "C")), f.remedy
    )::@extschema@._snowflake_obstacle
  FROM use u, LATERAL (
    SELECT * FROM @extschema@._snowflake_adopt_expression_findings(scope, u.holder, u.marked)
    WHERE strpos(u.marked, '`') > 0
    UNION ALL
    SELECT * FROM @extschema@._snowflake_adopt_variable_findings(u.function_id, u.code, u.marked,
      u.is_last, u.holder = ANY (scope.narrow))
    WHERE strpos(u.marked, '`') > 0
    UNION ALL
    SELECT * FROM @extschema@._snowflake_adopt_insert_findings(scope, u.holder, u.statement,
      u.marked, u.relid, u.pronamespace)
    WHERE strpos(u.statement, 'insert into ') > 0
    UNION ALL
    SELECT NULL, 'creates a table with a narrow column named like %s.', 'Declare that as bigint.'
    WHERE strpos((u.holder).attname, '_') > 0 AND u.statement ~ format(
      '\mcreate (\w+ )*table .*\m%s (int|integer|int[24]|smallint)\M',
      @extschema@._snowflake_word((u.holder).attname))
    UNION ALL
    -- A trigger that first asks whether the id is NULL leaves the new default's alone.
    SELECT 'triggered_action_exception', 'sets %s from a sequence, in place of the new default.',
      'Remove that assignment, or its trigger.'
    WHERE u.holder = ANY (scope.keys) AND NOT scope.widen_only AND u.relid = (u.holder).relid
      AND u.marked ~
        '` ?:?= ?(\( ?select )?(\w+\.)?nextval\M|\mnextval\M.* into `|\minto ` .*nextval\M'
      AND u.code !~ format('\mnew\.%s is null', @extschema@._snowflake_word((u.holder).attname))
  ) f
  GROUP BY u.object, f.condition, f.problem, f.remedy;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_code_findings IS
  'open: what the text of the code shows to break';

-- snowflake_adopt: asking plpgsql_check about functions, before and after the change.
--
-- A dry run may not lock the tables, so it changes empty temporary copies, and checks copies of the
-- functions that name those. All of it is rolled back.

CREATE OR REPLACE FUNCTION _snowflake_check_copy(
  checker regproc, function_id oid, relid oid, copied oid[], path text
) RETURNS text[] LANGUAGE plpgsql
  SET search_path = pg_catalog, pg_temp SET check_function_bodies = off AS $$
DECLARE
  definition text := regexp_replace(pg_get_functiondef(function_id),
    '^(CREATE OR REPLACE \w+ )("[^"]*"|[^".])+\.', '\1pg_temp.');
  original record;
  copy_id oid;
  row_source oid := 0;
  question text := format($sql$
    SELECT pg_catalog.array_agg(pg_catalog.concat_ws(': ', c.level, c.lineno, c.message, c.detail))
    FROM %s($1, $2, fatal_errors => false, performance_warnings => true) c $sql$, checker);
  messages text[];
BEGIN
  FOR original IN
    SELECT c.oid, c.relname, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid = ANY (copied)
  LOOP
    definition := regexp_replace(definition, format('(?<!\w)"?%s"?\.(?="?%s\M(?!"?\())',
      @extschema@._snowflake_word(original.nspname), @extschema@._snowflake_word(original.relname)),
      'pg_temp.', 'gi');
    IF original.oid = relid THEN
      row_source := format('pg_temp.%I', original.relname)::regclass;
    END IF;
  END LOOP;
  EXECUTE definition;
  SELECT p.oid INTO copy_id FROM pg_proc p JOIN pg_proc o ON o.proname = p.proname
  WHERE o.oid = function_id AND p.pronamespace = pg_my_temp_schema() ORDER BY p.oid DESC LIMIT 1;
  PERFORM set_config('search_path', 'pg_temp, ' || path, true);
  EXECUTE question INTO messages USING copy_id::pg_catalog.regprocedure,
    row_source::pg_catalog.regclass;
  RAISE SQLSTATE 'SF000';
EXCEPTION WHEN OTHERS THEN
  -- A function that cannot be copied or checked has no messages, and is left to code.sql.
  RETURN messages;
END
$$;
COMMENT ON FUNCTION _snowflake_check_copy IS
  'open: what plpgsql_check says of a function that uses the copies of some tables';

CREATE OR REPLACE FUNCTION _snowflake_adopt_rehearse(scope @extschema@._snowflake_scope, path text)
  RETURNS TABLE (object text, finding @extschema@._snowflake_obstacle)
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp
    SET client_min_messages = error AS $$
DECLARE
  -- Only a superuser can have created a function in C.
  checker regproc := (
    SELECT min(p.oid) FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname = 'c'
    WHERE p.proname = 'plpgsql_check_function_tb'
      AND has_schema_privilege(p.pronamespace, 'USAGE'));
  copied oid[] := ARRAY(
    SELECT DISTINCT ON (c.relname) c.oid FROM unnest(scope.narrow) n JOIN pg_class c
      ON c.oid = n.relid
    WHERE NOT c.relispartition AND to_regclass(format('pg_temp.%I', c.relname)) IS NULL
      AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE'));
  suspects oid[];
  relations oid[];
  statement text;
  before text[];
BEGIN
  IF checker IS NULL OR current_setting('transaction_read_only')::boolean
    OR NOT has_database_privilege(current_database(), 'TEMPORARY')
  THEN
    RETURN;
  END IF;
  SELECT array_agg(p.oid), array_agg(f.relid) INTO suspects, relations
  FROM @extschema@._snowflake_adopt_functions(scope.narrow, '{}'::oid[]) f
  JOIN pg_proc p ON p.oid = f.function_id
  JOIN pg_language l ON l.oid = p.prolang AND l.lanname = 'plpgsql';
  IF suspects IS NULL THEN
    RETURN;
  END IF;

  FOR statement IN
    SELECT format('CREATE TEMP TABLE %I (LIKE %s)', c.relname, c.oid::regclass)
    FROM pg_class c WHERE c.oid = ANY (copied)
  LOOP
    EXECUTE statement;
  END LOOP;
  before := ARRAY(
    SELECT s.id || message FROM unnest(suspects, relations) s(id, relid),
      unnest(@extschema@._snowflake_check_copy(checker, s.id, s.relid, copied, path)) message);
  FOR statement IN
    SELECT format('ALTER TABLE pg_temp.%I ALTER %I TYPE %s', c.relname, n.attname,
      @extschema@._snowflake_wider_type(n.relid, n.attnum))
    FROM unnest(scope.narrow) n JOIN pg_class c ON c.oid = n.relid WHERE c.oid = ANY (copied)
  LOOP
    EXECUTE statement;
  END LOOP;

  RETURN QUERY
  SELECT DISTINCT name, ROW(CASE WHEN m[1] = 'error' THEN 'invalid_function_definition' END,
      format(CASE WHEN m[1] = 'error' THEN '%s would fail at line %s: %s.'
        ELSE '%s puts a bigint in a narrow integer at line %s.' END, name, m[2], rtrim(m[3], '.')),
      'Use bigint there.')::@extschema@._snowflake_obstacle
  FROM unnest(suspects, relations) s(id, relid), concat('Function ', s.id::regprocedure) name,
    unnest(@extschema@._snowflake_check_copy(checker, s.id, s.relid, copied, path)) message,
    regexp_match(message, '^([a-z ]+): (\d+): (.*)') m
  WHERE s.id || message <> ALL (before)
    AND (m[1] = 'error' OR m[3] ~ '"bigint" value to "(integer|smallint)"');
  RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
  RETURN;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_rehearse IS
  'open: what plpgsql_check finds only after the change';

-- snowflake_adopt: narrow columns that may hold a key's values although no foreign key says so.

CREATE OR REPLACE FUNCTION _snowflake_snake_case(identifier name)
  RETURNS text LANGUAGE sql IMMUTABLE STRICT
  RETURN lower(regexp_replace(identifier::text, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'));
COMMENT ON FUNCTION _snowflake_snake_case IS 'open: orderId as order_id';

CREATE OR REPLACE FUNCTION _snowflake_singulars(plural text) RETURNS text[]
  LANGUAGE sql IMMUTABLE STRICT
  RETURN ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
    regexp_replace(plural, 'ies$', 'y'), regexp_replace(plural, 'people$', 'person'),
    regexp_replace(plural, 'children$', 'child'), regexp_replace(plural, 'men$', 'man')];
COMMENT ON FUNCTION _snowflake_singulars IS 'open: what one row of a table may be called';

CREATE OR REPLACE FUNCTION _snowflake_loose_columns(scope @extschema@._snowflake_scope)
  RETURNS TABLE (relid oid, attnum smallint, table_name text, column_name text, type text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid, a.attnum, @extschema@._snowflake_snake_case(c.relname) COLLATE "default",
    @extschema@._snowflake_snake_case(a.attname) COLLATE "default",
      format_type(a.atttypid, a.atttypmod)
  FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND a.attinhcount = 0
  WHERE c.relkind IN ('r', 'p', 'f') AND c.oid >= 16384 AND NOT a.attisdropped
    AND a.attidentity = ''
    AND (a.attname ~* '(ids?|by)$' OR a.attname IN (SELECT h.attname FROM unnest(scope.holders) h))
    AND (c.oid, a.attnum) NOT IN (SELECT h.relid, h.attnum FROM unnest(scope.holders) h)
    AND NOT EXISTS (SELECT FROM pg_constraint f
      WHERE f.conrelid = c.oid AND f.contype = 'f' AND a.attnum = ANY (f.conkey))
    -- A column that owns a sequence is a key itself.
    AND NOT EXISTS (SELECT FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
      WHERE (d.classid, d.refclassid, d.refobjid, d.refobjsubid) =
        (c.tableoid, c.tableoid, c.oid, a.attnum));
END
$$;
COMMENT ON FUNCTION _snowflake_loose_columns IS 'open: columns named like ids, with no foreign key';

CREATE OR REPLACE FUNCTION _snowflake_adopt_lookalike_warnings(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  people CONSTANT text := '(^|_)(users?|accounts?|people|persons?|members?|staff|employees?)$';
  roles CONSTANT text := '(ed_by(_id)?|(^|_)(actor|admin|approver|assignee|author|creator|editor|'
    'manager|modifier|owner|recipient|reporter|reviewer|sender|updater|user)_?ids?)$';
  key_name text := @extschema@._snowflake_snake_case((scope.key).attname);
  own_name text := (
    SELECT @extschema@._snowflake_snake_case(c.relname) FROM pg_class c
    WHERE c.oid = (scope.key).relid);
  tables text[] := ARRAY(
    SELECT @extschema@._snowflake_snake_case(c.relname) FROM pg_class c
    WHERE c.relkind IN ('r', 'p') AND c.oid >= 16384 AND NOT c.relispartition
      AND c.oid <> (scope.key).relid);
  others text[] := ARRAY(SELECT unnest(@extschema@._snowflake_singulars(t)) FROM unnest(tables) t);
  -- For shop_orders.id: shop_order_id, order_id, orderid, order_ids and so on.
  endings text[] := ARRAY(
    SELECT '_' || stem || ending
    FROM unnest(@extschema@._snowflake_singulars(own_name)) whole,
      unnest(ARRAY[whole, substring(whole FROM '_(.+)')]) stem,
      unnest(ARRAY['_id', 'id', '_ids', '_' || key_name]) ending
    WHERE stem = whole OR stem <> ALL (others)
    UNION SELECT '_' || key_name WHERE strpos(key_name, '_') > 0);
BEGIN
  RETURN QUERY
  WITH guess AS MATERIALIZED (
    SELECT l.*, CASE
      -- cart_item_id is named after cart_items, if there is such a table, and not after items.
      WHEN stem = ANY (others) AND '_' || l.column_name <> ALL (endings) THEN NULL
      WHEN EXISTS (SELECT FROM unnest(endings) e WHERE right('_' || l.column_name, length(e)) = e)
        OR l.column_name = 'parent_id' AND l.relid = (scope.key).relid
        OR l.column_name = key_name AND regexp_replace(l.table_name,
          '_(archive|audit|history|log|version)s?$', '') =
            ANY (@extschema@._snowflake_singulars(own_name))
          AND l.table_name <> own_name
        THEN 'named'
      WHEN EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = l.relid AND a.attname IN (
          (stem || '_type')::name, (stem || 'Type')::name,
          CASE stem WHEN 'object' THEN 'content_type_id' END))
        OR l.column_name ~ roles AND (own_name ~ people
          OR NOT EXISTS (SELECT FROM unnest(tables) t WHERE t ~ people))
        THEN 'possible' END AS kind
    FROM @extschema@._snowflake_loose_columns(scope) l,
      regexp_replace(l.column_name, '_?ids?$', '') stem
  ), narrow AS (
    SELECT g.kind, g.type, @extschema@._snowflake_name(g.relid, g.attnum) COLLATE "C" AS name
    FROM guess g JOIN pg_class c ON c.oid = g.relid
    WHERE CASE WHEN g.kind IS NOT NULL THEN @extschema@._snowflake_wider_type(g.relid, g.attnum)
      IS NOT NULL AND @extschema@._snowflake_is_users(c.tableoid, c.oid, c.relnamespace,
        c.relname) END
  )
  SELECT format('%s looks like a reference but has no foreign key, so it stays %s. To widen it, '
    'name it in also.', n.name, n.type)
  FROM narrow n WHERE n.kind = 'named'
  UNION ALL
  SELECT format('These narrow columns have no foreign key, and their names do not say which table '
    'they refer to: %s. Name those that hold this key in also.',
      string_agg(n.name, ', ' ORDER BY n.name))
  FROM narrow n WHERE n.kind = 'possible' HAVING count(*) > 0;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_lookalike_warnings IS
  'open: narrow columns whose names suggest that they hold a key';

-- snowflake_adopt: what it cannot mend.

CREATE OR REPLACE FUNCTION _snowflake_adopt_generator_warnings(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF scope.widen_only THEN
    RETURN;
  END IF;
  RETURN QUERY
  SELECT format('%s goes on using %s. Adopt it too, or keep the sequence.', s.sharer,
    s.sequence::regclass)
  FROM @extschema@._snowflake_adopt_sharers(scope) s WHERE NOT s.is_identity
  UNION
  SELECT format('Function %s mentions %s, which no longer gives this key''s ids. Use RETURNING.',
    p.oid::regprocedure, word)
  FROM @extschema@._snowflake_adopt_sequences(scope) s
  JOIN pg_class c ON c.oid = s.sequence
  CROSS JOIN unnest(ARRAY[c.relname, 'lastval', 'pg_get_serial_sequence']) word
  JOIN @extschema@._snowflake_user_functions() p ON strpos(lower(p.prosrc), lower(word)) > 0
  WHERE p.prosrc ~* format('[[:<:]]%s[[:>:]]', @extschema@._snowflake_word(word)) AND (
    word = c.relname OR p.oid IN (
      SELECT f.function_id FROM @extschema@._snowflake_adopt_functions(scope.keys, '{}'::oid[]) f))
  UNION
  SELECT format('%s is still tied to the key as an identity''s sequence, so a dump will not '
      'restore. As a superuser, run UPDATE pg_depend SET deptype = ''a'' WHERE classid = '
      '''pg_class''::regclass AND objid = %1$L::regclass AND deptype = ''i''.',
        s.sequence::regclass)
  FROM @extschema@._snowflake_adopt_sequences(scope) s
  WHERE s.tie = 'i' AND NOT @extschema@._snowflake_is_identity(s.relid, (scope.key).attname)
  UNION
  SELECT 'The key was GENERATED ALWAYS. It now accepts ids that clients supply.'
  FROM unnest(scope.keys) k JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.relid, k.attnum)
  WHERE a.attidentity = 'a'
  UNION
  SELECT format('No lease covers ids from %s. Stop all use of it for this key.', old_default)
  FROM unnest(scope.keys) k, @extschema@._snowflake_default(k) old_default
  WHERE old_default NOT LIKE 'nextval(%' AND NOT @extschema@._snowflake_is_adopted(k);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_generator_warnings IS
  'open: what may still rely on a key''s old source of values';

CREATE OR REPLACE FUNCTION _snowflake_adopt_table_warnings(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('%s is partitioned by %s. New ids need partitions: see snowflake_min_id().',
    h.relid::regclass, pg_get_partkeydef(h.relid))
  FROM unnest(scope.holders) h JOIN pg_partitioned_table p ON p.partrelid = h.relid
  WHERE p.partstrat <> 'h' AND @extschema@._snowflake_is_partition_key(h)
  UNION
  SELECT format('Constraint %I of %s must accept 64-bit ids: %s.', c.conname, h.relid::regclass,
    pg_get_constraintdef(c.oid))
  FROM unnest(scope.holders) h
  JOIN pg_constraint c ON c.conrelid = h.relid AND h.attnum = ANY (c.conkey)
  WHERE c.contype = 'c' AND c.coninhcount = 0 AND pg_get_constraintdef(c.oid) ~* format(
    '[(]"?%1$s"? (<=? [''(]*[0-9]|= ANY)|[0-9](''::[a-z]+)? >=? "?%1$s"?[)]',
    @extschema@._snowflake_word(h.attname))
  UNION
  SELECT format('Publication %I carries %s. Widen the column on its subscribers first.', p.pubname,
    @extschema@._snowflake_name(n.relid, n.attnum))
  FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t, unnest(scope.narrow) n
  WHERE t.relid = n.relid
  UNION
  SELECT format('%s is a foreign table. Widen %I on its server too.', n.relid::regclass, n.attname)
  FROM unnest(scope.narrow) n JOIN pg_foreign_table f ON f.ftrelid = n.relid
  UNION
  SELECT format('Open connections that have run %s may fail in it until they reconnect. Run this '
    'as its owner, or recycle them.', f.function_id)
  FROM @extschema@._snowflake_adopt_stale_functions(scope) f WHERE NOT f.is_ours;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_table_warnings IS 'open: what may not fit 64-bit ids';

CREATE OR REPLACE FUNCTION _snowflake_adopt_warnings(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT @extschema@._snowflake_adopt_generator_warnings(scope)
  UNION SELECT @extschema@._snowflake_adopt_lookalike_warnings(scope)
  UNION SELECT @extschema@._snowflake_adopt_table_warnings(scope);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_warnings IS
  'open: what the catalog shows to be left to the user';

-- snowflake_adopt: giving a recreated view the grants that it had, and no others.

CREATE OR REPLACE FUNCTION _snowflake_grantee(role_id oid) RETURNS text LANGUAGE sql STABLE STRICT
  RETURN CASE WHEN role_id = 0::oid THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(role_id)) END;
COMMENT ON FUNCTION _snowflake_grantee IS 'open: a role as GRANT names it';

-- In the order of the access lists, where a grant option comes before the grants made with it.
-- The number of a column is 0 for the relation itself.
CREATE OR REPLACE FUNCTION _snowflake_grant_list(relid oid)
  RETURNS TABLE (attnum integer, grantor oid, statement text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT list.attnum, g.grantor, format(
    CASE WHEN g.grantor = (SELECT c.relowner FROM pg_class c WHERE c.oid = relid)
      THEN 'GRANT %s ON %s TO %s%s'
      ELSE 'SET LOCAL ROLE %5$s; GRANT %1$s ON %2$s TO %3$s%4$s; SET LOCAL ROLE %6$I' END,
    string_agg(g.privilege_type || list.columns, ', ' ORDER BY g.ordinality),
    @extschema@._snowflake_name(relid), @extschema@._snowflake_grantee(g.grantee),
    CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END,
    g.grantor::regrole, current_setting('role'))
  FROM (
    SELECT 0, '', coalesce(c.relacl, acldefault('r', c.relowner))
    FROM pg_class c WHERE c.oid = relid
    UNION ALL
    SELECT a.attnum, format(' (%I)', a.attname), a.attacl
    FROM pg_attribute a WHERE a.attrelid = relid
  ) list(attnum, columns, acl), aclexplode(list.acl) WITH ORDINALITY g
  GROUP BY list.attnum, g.grantor, g.grantee, g.is_grantable
  ORDER BY list.attnum, min(g.ordinality);
END
$$;
COMMENT ON FUNCTION _snowflake_grant_list IS 'open: the grants on a relation and its columns';

CREATE OR REPLACE FUNCTION _snowflake_adopt_grant_statements(relid oid) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old_view record;
  default_grantees oid[];
BEGIN
  SELECT c.relowner, c.relnamespace, c.relacl IS NOT NULL
    OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = relid AND a.attacl IS NOT NULL)
    AS has_grants
  INTO old_view FROM pg_class c WHERE c.oid = relid;
  -- Not NULL if the caller's default privileges apply, even if all they do is revoke.
  SELECT array_agg(g.grantee) INTO default_grantees
  FROM pg_default_acl d LEFT JOIN LATERAL aclexplode(d.defaclacl) g ON true
  WHERE pg_get_userbyid(d.defaclrole) = current_user AND d.defaclobjtype = 'r'
    AND d.defaclnamespace IN (0, old_view.relnamespace);
  IF default_grantees IS NULL AND NOT old_view.has_grants THEN
    RETURN;
  END IF;

  RETURN QUERY
  SELECT format('REVOKE ALL ON %s FROM %s', @extschema@._snowflake_name(relid),
    string_agg(DISTINCT @extschema@._snowflake_grantee(grantee), ', '))
  FROM unnest(default_grantees || old_view.relowner) grantee;
  RETURN QUERY SELECT g.statement FROM @extschema@._snowflake_grant_list(relid) g;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_grant_statements IS 'open: restores a view''s grants';

-- snowflake_adopt: the statements that create a view again, as it is now.

-- This and the next give NULL where there is nothing to restore.
CREATE OR REPLACE FUNCTION _snowflake_comment_statement(classid oid, objid oid, objsubid integer)
  RETURNS text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('COMMENT ON %s %s IS %L',
      CASE WHEN d.objsubid > 0 THEN 'COLUMN'
        ELSE regexp_replace(upper(o.type COLLATE "C"), ' OBJECT|TABLE (?=CONSTRAINT)', '') END,
      o.identity, d.description)
    FROM pg_description d, pg_identify_object(d.classoid, d.objoid, d.objsubid) o
    WHERE (d.classoid, d.objoid, d.objsubid) = ($1, $2, $3));
END
$$;
COMMENT ON FUNCTION _snowflake_comment_statement IS 'open: restores an object''s comment';

CREATE OR REPLACE FUNCTION _snowflake_option_list(options text[], prefix text) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT string_agg(format('%s%I = %L', prefix, o.option_name, o.option_value), ', ')
    FROM pg_options_to_table(options) o);
END
$$;
COMMENT ON FUNCTION _snowflake_option_list IS 'open: stored options, as DDL writes them';

CREATE OR REPLACE FUNCTION _snowflake_view_kind(relid oid) RETURNS text LANGUAGE sql STABLE STRICT
  RETURN upper((pg_identify_object('pg_class'::regclass, relid, 0)).type COLLATE "C");
COMMENT ON FUNCTION _snowflake_view_kind IS 'open: VIEW, MATERIALIZED VIEW or TABLE';

CREATE OR REPLACE FUNCTION _snowflake_owner_statement(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT format('ALTER %s %s OWNER TO %s', @extschema@._snowflake_view_kind(relid),
    @extschema@._snowflake_name(relid), c.relowner::regrole) FROM pg_class c WHERE c.oid = relid);
END
$$;
COMMENT ON FUNCTION _snowflake_owner_statement IS 'open: restores a view''s owner';

CREATE OR REPLACE FUNCTION _snowflake_view_definition(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT concat_ws(' ', 'CREATE', @extschema@._snowflake_view_kind(relid),
      @extschema@._snowflake_name(relid), 'USING ' || quote_ident(m.amname),
      'WITH (' || nullif(concat_ws(', ', @extschema@._snowflake_option_list(c.reloptions, ''::text),
        @extschema@._snowflake_option_list(toast.reloptions, 'toast.'::text)), '') || ')',
      'TABLESPACE ' || quote_ident(s.spcname), 'AS', btrim(pg_get_viewdef(relid), ' ;'),
      -- REFRESH fills it later, with its owner's rights and not the caller's.
      CASE WHEN c.relkind = 'm' THEN 'WITH NO DATA' END)
    FROM pg_class c
    LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
    LEFT JOIN pg_am m ON m.oid = c.relam
    LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
    WHERE c.oid = relid);
END
$$;
COMMENT ON FUNCTION _snowflake_view_definition IS 'open: a view''s CREATE statement';

CREATE OR REPLACE FUNCTION _snowflake_column_settings(relid oid, attnum smallint) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER %s %s ALTER %I SET %s',
    replace(@extschema@._snowflake_view_kind(relid), 'TABLE', 'TABLE ONLY'),
    @extschema@._snowflake_name(relid), a.attname, s.setting)
  FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
  LEFT JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
  CROSS JOIN unnest(ARRAY[
    'DEFAULT ' || pg_get_expr(f.adbin, f.adrelid),
    'STATISTICS ' || nullif(a.attstattarget, -1),
    'STORAGE ' || CASE nullif(a.attstorage, t.typstorage) WHEN 'p' THEN 'PLAIN'
      WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
    'COMPRESSION ' || CASE a.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
    -- Only the options that users set: some releases keep a marker of their own among them.
    '(' || @extschema@._snowflake_option_list(ARRAY(
      SELECT o FROM unnest(a.attoptions) o WHERE starts_with(o, 'n_distinct')), ''::text) || ')'
  ]) WITH ORDINALITY s(setting)
  WHERE (a.attrelid, a.attnum) = ($1, $2) AND s.setting IS NOT NULL ORDER BY s.ordinality;
END
$$;
COMMENT ON FUNCTION _snowflake_column_settings IS 'open: restores a column''s default and settings';

CREATE OR REPLACE FUNCTION _snowflake_adopt_view_statements(relid oid) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN NEXT @extschema@._snowflake_view_definition(relid);
  RETURN NEXT @extschema@._snowflake_owner_statement(relid);
  RETURN QUERY SELECT @extschema@._snowflake_adopt_grant_statements(relid);
  RETURN QUERY
  SELECT @extschema@._snowflake_column_settings(relid, a.attnum)
  FROM pg_attribute a WHERE a.attrelid = relid AND a.attnum > 0 ORDER BY a.attnum;
  RETURN QUERY
  SELECT unnest(pg_get_indexdef(i.indexrelid)
    || @extschema@._snowflake_index_settings(i.indexrelid))
  FROM pg_index i WHERE i.indrelid = relid ORDER BY i.indexrelid;
  RETURN QUERY
  SELECT unnest(pg_get_statisticsobjdef(s.oid) || @extschema@._snowflake_statistics_settings(s.oid))
  FROM pg_statistic_ext s WHERE s.stxrelid = relid ORDER BY s.oid;
  RETURN QUERY
  SELECT @extschema@._snowflake_comment_statement(d.classoid, d.objoid, d.objsubid)
  FROM pg_description d WHERE (d.classoid, d.objoid) = ('pg_class'::regclass, relid)
  ORDER BY d.objsubid;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_view_statements IS
  'open: restores a view, but for its triggers, rules and rows';

-- snowflake_adopt: the settings of indexes and statistics objects that are built again.

CREATE OR REPLACE FUNCTION _snowflake_index_settings(index_id oid) RETURNS text[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT array_remove(ARRAY[
      alter_index || 'SET TABLESPACE ' || quote_ident(s.spcname),
      CASE WHEN c.relispartition AND c.relkind = 'i' THEN alter_index
        || 'SET (' || @extschema@._snowflake_option_list(c.reloptions, ''::text) || ')' END,
      CASE WHEN i.indisclustered THEN
        format('ALTER TABLE %s CLUSTER ON %I', i.indrelid::regclass, c.relname) END,
      CASE WHEN i.indisreplident THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I',
        i.indrelid::regclass, c.relname) END,
      @extschema@._snowflake_comment_statement(c.tableoid, c.oid, 0)
    ], NULL) || ARRAY(
      SELECT alter_index || format('ALTER %s SET STATISTICS %s', a.attnum, a.attstattarget)
      FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attstattarget >= 0 ORDER BY a.attnum)
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
    CROSS JOIN format('ALTER INDEX %s ', c.oid::regclass) alter_index
    WHERE i.indexrelid = index_id);
END
$$;
COMMENT ON FUNCTION _snowflake_index_settings IS 'open: restores an index''s settings';

CREATE OR REPLACE FUNCTION _snowflake_statistics_settings(statistics_id oid) RETURNS text[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT array_remove(ARRAY[
      format('ALTER STATISTICS %s OWNER TO %s', o.identity, s.stxowner::regrole),
      format('ALTER STATISTICS %s SET STATISTICS ', o.identity) || nullif(s.stxstattarget, -1),
      @extschema@._snowflake_comment_statement(s.tableoid, s.oid, 0)], NULL)
    FROM pg_statistic_ext s, pg_identify_object(s.tableoid, s.oid, 0) o
    WHERE s.oid = statistics_id);
END
$$;
COMMENT ON FUNCTION _snowflake_statistics_settings IS
  'open: restores a statistics object''s settings';

-- No plain statement can do this, since the name that PostgreSQL will choose is not known before.
CREATE OR REPLACE FUNCTION _snowflake_rename_index(
  partition regclass, root_index regclass, old_name name
) RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rebuilt record;
  namesake regclass;
BEGIN
  SELECT c.oid, c.relname, c.relnamespace INTO rebuilt
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE i.indrelid = partition AND pg_partition_root(c.oid) = root_index AND c.relname <> old_name;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  -- Another rebuilt index may have been given the name. Its own turn comes later.
  namesake := to_regclass(format('%s.%I', rebuilt.relnamespace::regnamespace, old_name));
  IF namesake IS NOT NULL THEN
    EXECUTE format('ALTER INDEX %s RENAME TO %I', namesake, '_snowflake_' || namesake::oid);
  END IF;
  EXECUTE format('ALTER INDEX %s RENAME TO %I', rebuilt.oid::regclass, old_name);
END
$$;
COMMENT ON FUNCTION _snowflake_rename_index IS 'open: gives a partition''s index its name back';

-- ALTER TYPE makes a partition's indexes afresh from its parent's, and a published partition that
-- lost its replica identity that way would refuse every update.
CREATE OR REPLACE FUNCTION _snowflake_adopt_index_statements(scope @extschema@._snowflake_scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT unnest(format('SELECT %s(%L::regclass, %L::regclass, %L::name)',
      '@extschema@._snowflake_rename_index', i.indrelid::regclass,
      pg_partition_root(c.oid), c.relname)
    || @extschema@._snowflake_index_settings(c.oid))
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE c.relispartition AND (c.tableoid, c.oid) IN (
    SELECT CASE WHEN k.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END,
      coalesce(k.conindid, d.objid)
    FROM @extschema@._snowflake_adopt_dependents(scope.narrow, ARRAY[]::oid[]) d
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid) AND k.contype <> 'f')
  ORDER BY c.oid;

  RETURN QUERY
  SELECT unnest(@extschema@._snowflake_statistics_settings(s.oid)) FROM pg_statistic_ext s
  WHERE (s.tableoid, s.oid) IN (
    SELECT d.classid, d.objid
    FROM @extschema@._snowflake_adopt_dependents(scope.narrow, ARRAY[]::oid[]) d)
  ORDER BY s.oid;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_index_statements IS
  'open: restores what ALTER TYPE forgets';

-- snowflake_adopt: the steps, in the order in which they run.

CREATE TYPE _snowflake_step AS (statement text, rewrites boolean, note text);
COMMENT ON TYPE _snowflake_step IS 'internal: a row of snowflake_adopt';

-- Forced policies would hide rows from the check of the ids, and from that of the foreign keys.
CREATE OR REPLACE FUNCTION _snowflake_adopt_force_steps(
  scope @extschema@._snowflake_scope, forced boolean
) RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER TABLE %s %sFORCE ROW LEVEL SECURITY', c.oid::regclass,
    CASE WHEN NOT forced THEN 'NO ' END), false, NULL::text
  FROM pg_class c
  WHERE c.relforcerowsecurity AND pg_has_role(c.relowner, 'USAGE') AND c.oid IN (
    SELECT (scope.key).relid UNION
    SELECT unnest(ARRAY[f.conrelid, f.confrelid])
    FROM @extschema@._snowflake_adopt_dependents(scope.narrow, scope.views) d
    JOIN pg_constraint f ON (f.tableoid, f.oid) = (d.classid, d.objid) AND f.contype = 'f')
  ORDER BY c.oid::regclass::text COLLATE "C";

  IF NOT forced AND NOT scope.widen_only AND row_security_active((scope.key).relid) THEN
    RETURN QUERY SELECT format('SELECT %s(%L::regclass, %L::name)',
        '@extschema@._snowflake_adopt_check_ids', (scope.key).relid::regclass, (scope.key).attname),
      false, 'refuses ids above the next one, which policies hide from a dry run';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_force_steps IS
  'open: lifts or restores row security for the tables'' owner';

CREATE OR REPLACE FUNCTION _snowflake_adopt_drop_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('DROP %s %I ON %s', a.kind, a.name, a.relid::regclass), false, 'created again below'
  FROM unnest(scope.attachments) a WHERE a.definition IS NOT NULL;
  RETURN QUERY
  SELECT format('DROP %s %s', @extschema@._snowflake_view_kind(v.relid), v.relid::regclass), false,
    'created again below'
  FROM unnest(scope.views) WITH ORDINALITY v(relid) ORDER BY v.ordinality DESC;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_drop_steps IS 'open: clears the way for ALTER TYPE';

-- An owned sequence is kept, for whatever else calls it. It is disowned, or tools that reset a
-- column's sequence to its greatest value would overflow it.
CREATE OR REPLACE FUNCTION _snowflake_adopt_sequence_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER TABLE %s ALTER %I DROP IDENTITY', s.relid::regclass, (scope.key).attname),
    false, format('drops %s', s.sequence::regclass)
  FROM @extschema@._snowflake_adopt_sequences(scope) s
  WHERE s.tie = 'i' AND @extschema@._snowflake_is_identity(s.relid, (scope.key).attname)
    AND NOT scope.widen_only
  UNION ALL
  SELECT format('ALTER SEQUENCE %s OWNED BY NONE', s.sequence::regclass), false,
    format('kept: once nothing uses it, DROP SEQUENCE %s', s.sequence::regclass)
  FROM @extschema@._snowflake_adopt_sequences(scope) s WHERE s.tie = 'a' AND NOT scope.widen_only
  UNION ALL
  SELECT format('ALTER SEQUENCE %s AS bigint', s.sequence::regclass), false, NULL
  FROM @extschema@._snowflake_adopt_sequences(scope) s JOIN pg_sequence q ON q.seqrelid = s.sequence
  WHERE s.tie = 'a' AND scope.widen_only AND q.seqtypid <> 'bigint'::regtype
  ORDER BY 1;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_sequence_steps IS
  'open: parts a key from its sequence, or widens the sequence with it';

CREATE OR REPLACE FUNCTION _snowflake_adopt_column_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- One statement for each table, so that it is rewritten once.
  RETURN QUERY
  SELECT format('ALTER TABLE %s %s', c.relid::regclass,
      string_agg(format('ALTER %I TYPE %s', c.attname,
        @extschema@._snowflake_wider_type(c.relid, c.attnum)), ', ' ORDER BY c.attnum)), true,
    concat('rewrites ', pg_size_pretty(@extschema@._snowflake_family_size(c.relid)),
      (SELECT ', with its partitions or children' FROM pg_inherits i
        WHERE i.inhparent = c.relid LIMIT 1))
  FROM @extschema@._snowflake_adopt_roots(scope) c
  GROUP BY c.relid ORDER BY c.relid <> (scope.key).relid, c.relid::regclass::text COLLATE "C";

  RETURN QUERY
  SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', (scope.key).relid::regclass,
      (scope.key).attname, CASE WHEN @extschema@._snowflake_is_adopted(scope.key)
        THEN old_default ELSE '@extschema@.snowflake_nextval()' END),
    false, 'was ' || old_default
  FROM @extschema@._snowflake_default(scope.key) old_default
  WHERE NOT scope.widen_only
    AND EXISTS (SELECT FROM unnest(scope.keys) k WHERE NOT @extschema@._snowflake_is_adopted(k));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_column_steps IS
  'open: widens columns, and sets the default';

CREATE OR REPLACE FUNCTION _snowflake_enable_statement(relid oid, kind text, name name,
  enabled "char")
  RETURNS text LANGUAGE sql STABLE STRICT
  RETURN pg_catalog.format('ALTER TABLE ONLY %s ', relid::regclass) || CASE enabled
    WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END
    || pg_catalog.format(' %s %I', kind, name);
COMMENT ON FUNCTION _snowflake_enable_statement IS 'open: restores when a trigger or rule fires';

CREATE OR REPLACE FUNCTION _snowflake_adopt_create_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT s.statement, false, NULL::text
  FROM unnest(scope.views) WITH ORDINALITY v(relid),
    @extschema@._snowflake_adopt_view_statements(v.relid) WITH ORDINALITY s(statement)
  ORDER BY v.ordinality, s.ordinality;

  -- Every definition comes first, because one may bring the copies that later steps adjust.
  RETURN QUERY
  SELECT s.statement, false, NULL::text
  FROM unnest(scope.attachments) WITH ORDINALITY a, unnest(ARRAY[
    a.definition,
    @extschema@._snowflake_enable_statement(a.relid, a.kind, a.name, a.enabled),
    @extschema@._snowflake_comment_statement(a.classid, a.objid, 0)
  ]) WITH ORDINALITY s(statement)
  WHERE s.statement IS NOT NULL ORDER BY s.ordinality, a.ordinality;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_create_steps IS 'open: restores what was dropped';

-- A connection that has run a PL/pgSQL function remembers the type of NEW.id or of a record's
-- field, and fails with 42804 once that changes. Any change to the function makes it compile
-- afresh.
CREATE OR REPLACE FUNCTION _snowflake_adopt_stale_functions(scope @extschema@._snowflake_scope)
  RETURNS TABLE (function_id regprocedure, cost real, is_ours boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT p.oid::regprocedure, CASE WHEN p.prokind = 'f' THEN p.procost END,
    pg_has_role(p.proowner, 'USAGE') AND has_schema_privilege(p.pronamespace, 'USAGE')
  FROM @extschema@._snowflake_adopt_functions(scope.narrow, scope.views) f
  JOIN pg_proc p ON p.oid = f.function_id
  JOIN pg_language l ON l.oid = p.prolang AND l.lanname = 'plpgsql'
  WHERE EXISTS (SELECT FROM unnest(scope.narrow) n
    WHERE p.prosrc ~* format('[.]"?%s[[:>:]]', @extschema@._snowflake_word(n.attname)));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_stale_functions IS
  'open: the functions in which open connections may remember a column''s old type';

CREATE OR REPLACE FUNCTION _snowflake_adopt_function_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- A procedure has no cost to set.
  RETURN QUERY
  SELECT format('ALTER ROUTINE %s %s', f.function_id, coalesce('COST ' || f.cost,
      CASE WHEN p.prosecdef THEN 'SECURITY DEFINER' ELSE 'SECURITY INVOKER' END)),
    false, 'changes nothing, but open connections compile it again'
  FROM @extschema@._snowflake_adopt_stale_functions(scope) f JOIN pg_proc p ON p.oid = f.function_id
  WHERE f.is_ours ORDER BY f.function_id::text COLLATE "C";
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_function_steps IS 'open: renews what connections have cached';

CREATE OR REPLACE FUNCTION _snowflake_adopt_refresh_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'ANALYZE ' || string_agg(DISTINCT c.relid::regclass::text COLLATE "C", ', '), false,
    'a change of type discards statistics'
  FROM @extschema@._snowflake_adopt_roots(scope) c HAVING count(*) > 0;
  RETURN QUERY
  SELECT format(s.command, c.oid::regclass), s.rewrites,
    CASE WHEN s.rewrites THEN 'rewrites ' || pg_size_pretty(pg_total_relation_size(c.oid)) END
  FROM unnest(scope.views) WITH ORDINALITY v(relid) JOIN pg_class c ON c.oid = v.relid,
    (VALUES ('REFRESH MATERIALIZED VIEW %s', true), ('ANALYZE %s', false)) s(command, rewrites)
  WHERE c.relkind = 'm' AND c.relispopulated ORDER BY v.ordinality, s.rewrites DESC;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_refresh_steps IS
  'open: restores statistics and the rows of materialized views';

CREATE OR REPLACE FUNCTION _snowflake_adopt_steps(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT EXISTS (SELECT FROM @extschema@._snowflake_adopt_column_steps(scope)) THEN
    RETURN;
  END IF;
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_force_steps(scope, false);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_drop_steps(scope);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_sequence_steps(scope);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_column_steps(scope);
  RETURN QUERY
  SELECT s, false, NULL::text FROM @extschema@._snowflake_adopt_index_statements(scope) s;
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_create_steps(scope);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_function_steps(scope);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_force_steps(scope, true);
  RETURN QUERY SELECT * FROM @extschema@._snowflake_adopt_refresh_steps(scope);
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_steps IS 'open: every change, or none if all is done';

-- snowflake_adopt: locking several relations among writers that take them in any order.
--
-- Holding one table and waiting for the next is a deadlock as soon as a writer has the next and
-- wants the first. PostgreSQL would end it a second later by failing either side. So the locker
-- looks for such a writer, lets go of everything at once, and tries again from the table that it
-- could not get.

-- Outer views come first and partitions last, the order in which a query locks them.
CREATE OR REPLACE FUNCTION _snowflake_adopt_lock_order(scope @extschema@._snowflake_scope)
  RETURNS oid[] LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT c.oid FROM @extschema@._snowflake_adopt_relations(scope) relid
    JOIN pg_class c ON c.oid = relid AND c.relkind <> 'f'
    ORDER BY c.relkind IN ('r', 'p'), array_position(scope.views, c.oid) DESC, c.relispartition,
      c.oid <> (scope.key).relid, c.oid::regclass::text COLLATE "C");
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_lock_order IS 'open: the relations that will change';

-- LOCK TABLE refuses a materialized view, and on a view it locks all that the view reads.
CREATE OR REPLACE FUNCTION _snowflake_lock_statement(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT CASE WHEN c.relkind IN ('v', 'm') THEN @extschema@._snowflake_owner_statement(relid)
      ELSE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', relid::regclass) END
    FROM pg_class c WHERE c.oid = relid);
END
$$;
COMMENT ON FUNCTION _snowflake_lock_statement IS 'open: locks one relation';

CREATE OR REPLACE FUNCTION _snowflake_lock_steps(relations oid[])
  RETURNS SETOF @extschema@._snowflake_step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT @extschema@._snowflake_lock_statement(c.oid), false, 'only locks it'
  FROM unnest(relations) WITH ORDINALITY r(relid) JOIN pg_class c ON c.oid = r.relid
  WHERE c.relkind IN ('v', 'm') ORDER BY r.ordinality;

  RETURN QUERY
  SELECT format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE',
      string_agg(c.oid::regclass::text, ', ' ORDER BY r.ordinality)),
    false, 'blocks reads and writes until the transaction ends'
  FROM unnest(relations) WITH ORDINALITY r(relid) JOIN pg_class c ON c.oid = r.relid
  WHERE c.relkind IN ('r', 'p') AND NOT EXISTS (
    SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid AND i.inhparent = ANY (relations));
END
$$;
COMMENT ON FUNCTION _snowflake_lock_steps IS 'open: the locks, as the plan shows them';

-- Raises deadlock_detected as soon as a holder of the relation waits for the caller. The waits
-- double, since a writer may come to wait at any time, and yet a long transaction must be
-- outlasted.
CREATE OR REPLACE FUNCTION _snowflake_lock_next(relid oid, deadline timestamptz, is_first boolean)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
  statement text := @extschema@._snowflake_lock_statement(relid);
  millis float8 := CASE WHEN is_first THEN 1e9 ELSE 1 END;
BEGIN
  WHILE statement IS NOT NULL LOOP
    BEGIN
      PERFORM set_config('lock_timeout', greatest(1, ceil(least(millis, 1e9,
        1000 * date_part('epoch', deadline - clock_timestamp()))))::integer::text, true);
      EXECUTE statement;
      RETURN;
    EXCEPTION WHEN lock_not_available THEN
      IF clock_timestamp() >= deadline THEN
        RAISE lock_not_available
          USING MESSAGE = format('could not lock %s in time', relid::regclass),
          DETAIL = format('It is in use by process %s.', coalesce((
            SELECT string_agg(DISTINCT l.pid::text, ', ') FROM pg_locks l
            WHERE l.relation = relid AND l.granted AND l.pid <> pg_backend_pid()), 'unknown')),
          HINT = 'Try again when its transactions are shorter, or allow a longer wait.';
      ELSIF EXISTS (SELECT FROM pg_locks l
        WHERE l.relation = relid AND l.granted AND pg_backend_pid() = ANY (pg_blocking_pids(l.pid)))
      THEN
        RAISE deadlock_detected USING MESSAGE = format('deadlock over %s', relid::regclass),
          HINT = 'End this transaction, whose locks another is waiting for, and try again.';
      END IF;
    END;
    millis := 2 * millis;
  END LOOP;
END
$$;
COMMENT ON FUNCTION _snowflake_lock_next IS 'open: locks a relation while others are held';

-- A NULL deadline is none. The attempts are counted, because the lock that a writer waits for may
-- be one that the caller took earlier.
CREATE OR REPLACE FUNCTION _snowflake_lock_all(relations oid[], deadline timestamptz) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  ordered oid[] := relations;
  relid oid;
BEGIN
  FOR attempt IN 1..2000 LOOP
    BEGIN
      FOREACH relid IN ARRAY ordered LOOP
        PERFORM @extschema@._snowflake_lock_next(relid, deadline, relid = ordered[1]);
      END LOOP;
      RETURN;
    EXCEPTION WHEN deadlock_detected THEN
      IF attempt = 2000 OR clock_timestamp() >= deadline THEN
        RAISE;
      END IF;
      ordered := relid || array_remove(ordered, relid);
    END;
    PERFORM pg_sleep(0.002 * random());
  END LOOP;
END
$$;
COMMENT ON FUNCTION _snowflake_lock_all IS 'open: locks relations, and fails no writer';

-- snowflake_adopt: making the plan, and running it.

CREATE TYPE _snowflake_plan AS (
  obstacles @extschema@._snowflake_obstacle[], locks oid[],
    lock_steps @extschema@._snowflake_step[],
  changes @extschema@._snowflake_step[], warnings text[]
);
COMMENT ON TYPE _snowflake_plan IS 'internal: what snowflake_adopt will do';

-- Sorts findings, which breakage.sql describes, into obstacles and warnings.
CREATE OR REPLACE FUNCTION _snowflake_adopt_weigh(
  plan @extschema@._snowflake_plan, request @extschema@._snowflake_request,
  findings @extschema@._snowflake_obstacle[]
) RETURNS @extschema@._snowflake_plan
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  finding @extschema@._snowflake_obstacle;
BEGIN
  FOR finding IN SELECT * FROM unnest(findings) f ORDER BY f.problem COLLATE "C" LOOP
    IF finding.condition IS NULL OR request.force
      OR request.widen_only AND finding.condition = 'numeric_value_out_of_range'
    THEN
      plan.warnings := plan.warnings || concat_ws(' ', finding.problem, finding.remedy);
    ELSE
      plan.obstacles := plan.obstacles || finding;
    END IF;
  END LOOP;
  RETURN plan;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_weigh IS 'open: adds what would break to a plan';

CREATE OR REPLACE FUNCTION _snowflake_adopt_plan(request @extschema@._snowflake_request)
  RETURNS @extschema@._snowflake_plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
  SET standard_conforming_strings = on AS $$
DECLARE
  relation regclass := (request.key).relid;
  scope @extschema@._snowflake_scope := @extschema@._snowflake_adopt_scope(request);
  plan @extschema@._snowflake_plan;
BEGIN
  plan.changes := ARRAY(SELECT s FROM @extschema@._snowflake_adopt_steps(scope) s);
  IF cardinality(plan.changes) = 0 THEN
    RETURN plan;
  END IF;
  IF NOT request.widen_only AND NOT row_security_active(relation) THEN
    PERFORM @extschema@._snowflake_adopt_check_ids(relation, (request.key).attname);
  END IF;
  plan.obstacles := ARRAY(SELECT o FROM @extschema@._snowflake_adopt_obstacles(scope) o
    UNION ALL SELECT o FROM @extschema@._snowflake_online_rivals(scope) o);
  plan.locks := @extschema@._snowflake_adopt_lock_order(scope);
  plan.lock_steps := ARRAY(SELECT s FROM @extschema@._snowflake_lock_steps(plan.locks) s);
  plan.warnings := ARRAY(
    SELECT w FROM @extschema@._snowflake_adopt_warnings(scope) w ORDER BY w COLLATE "C");
  -- plpgsql_check adds only what the text has not shown.
  RETURN @extschema@._snowflake_adopt_weigh(plan, request, ARRAY(
    WITH shown AS (SELECT * FROM @extschema@._snowflake_adopt_code_findings(scope))
    SELECT s.finding FROM shown s
    UNION
    SELECT r.finding FROM @extschema@._snowflake_adopt_rehearse(scope, request.path) r
    WHERE NOT EXISTS (SELECT FROM shown s WHERE s.object = r.object
      AND ((r.finding).condition IS NULL
      OR (s.finding).condition <> 'numeric_value_out_of_range'))));
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_plan IS 'open: the plan of both the dry and the real run';

-- Planning takes weak locks. Kept, they would deadlock with whoever waits for a strong one.
CREATE OR REPLACE FUNCTION _snowflake_adopt_preview(request @extschema@._snowflake_request)
  RETURNS @extschema@._snowflake_plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  plan @extschema@._snowflake_plan;
BEGIN
  PERFORM pg_advisory_xact_lock_shared(hashtext('snowflake_adopt'), (request.key).relid::integer);
  plan := @extschema@._snowflake_adopt_plan(request);
  RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
  RETURN plan;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_preview IS 'open: makes the plan and keeps no lock';

CREATE OR REPLACE FUNCTION _snowflake_adopt_check_plan(
  relation regclass, plan @extschema@._snowflake_plan
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF cardinality(plan.obstacles) > 0 THEN
    RAISE USING ERRCODE = (plan.obstacles[1]).condition,
      MESSAGE = format('cannot adopt %s', relation),
      DETAIL = (SELECT string_agg(o.problem, E'\n') FROM unnest(plan.obstacles) o),
      HINT = (SELECT string_agg(o.remedy, E'\n') FROM unnest(plan.obstacles) o);
  END IF;
  -- An older snapshot would miss rows, views and foreign keys committed before the locks were won.
  IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
    RAISE invalid_transaction_state USING
      MESSAGE = format('cannot adopt %s at isolation level %s', relation,
        current_setting('transaction_isolation')),
      HINT = 'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
  END IF;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_check_plan IS 'open: refuses a plan that cannot be run';

CREATE OR REPLACE FUNCTION _snowflake_adopt_run(request @extschema@._snowflake_request)
  RETURNS @extschema@._snowflake_plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  patience interval := nullif(current_setting('lock_timeout'), '0')::interval;
  plan @extschema@._snowflake_plan;
  held oid[];
  step @extschema@._snowflake_step;
BEGIN
  -- Runs on one table take turns, so that none reads a view that another is dropping.
  PERFORM pg_advisory_xact_lock(hashtext('snowflake_adopt'), (request.key).relid::integer);
  plan := @extschema@._snowflake_adopt_preview(request);
  -- The schema may change during the wait for a lock. Only a plan made under all its locks is run.
  WHILE cardinality(plan.changes) > 0 LOOP
    PERFORM @extschema@._snowflake_adopt_check_plan((request.key).relid::regclass, plan);
    EXIT WHEN plan.locks <@ held;
    -- A key whose default fails would stop every insert.
    PERFORM @extschema@.snowflake_nextval() WHERE NOT request.widen_only;
    PERFORM @extschema@._snowflake_lock_all(plan.locks, clock_timestamp() + patience);
    held := held || plan.locks;
    plan := @extschema@._snowflake_adopt_plan(request);
  END LOOP;
  FOREACH step IN ARRAY plan.changes LOOP
    EXECUTE step.statement;
  END LOOP;
  RETURN plan;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt_run IS 'open: locks, plans and changes';

-- The settings make definitions read back as they were written out, and to the same tablespace.
-- snowflake-adopt makes the same ones for its connection.
-- Its signature has no internal type, or dropping one would take snowflake_adopt along.
CREATE OR REPLACE FUNCTION _snowflake_adopt(
  relation regclass, id_column name, dry_run boolean, also text[], widen_only boolean,
    force boolean,
  schemas name[]
) RETURNS TABLE (statement text, rewrites boolean, note text) LANGUAGE plpgsql
  SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET extra_float_digits = 3
  SET array_nulls = on SET transform_null_equals = off SET default_tablespace = ''
  SET standard_conforming_strings = on AS $$
DECLARE
  request @extschema@._snowflake_request :=
    @extschema@._snowflake_adopt_request(relation, id_column, also, widen_only, force, schemas);
  plan @extschema@._snowflake_plan;
BEGIN
  IF dry_run IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'dry_run is null', HINT = 'Pass true or false.';
  ELSIF dry_run THEN
    plan := @extschema@._snowflake_adopt_preview(request);
  END IF;
  -- A step can still lose a deadlock over something that the plan does not lock, such as a
  -- sequence.
  FOR attempt IN 1..5 LOOP
    EXIT WHEN dry_run;
    BEGIN
      plan := @extschema@._snowflake_adopt_run(request);
      EXIT;
    EXCEPTION WHEN deadlock_detected THEN
      IF attempt = 5 THEN
        RAISE;
      END IF;
    END;
  END LOOP;
  RETURN QUERY
  SELECT NULL, false, format('obstacle: %s %s', o.problem, o.remedy) FROM unnest(plan.obstacles) o;
  RETURN QUERY SELECT * FROM unnest(plan.lock_steps || plan.changes);
  RETURN QUERY SELECT NULL, false, 'warning: ' || w FROM unnest(plan.warnings) w;
END
$$;
COMMENT ON FUNCTION _snowflake_adopt IS 'open: snowflake_adopt, told its caller''s schemas';

-- It pins no search path, since it has to read the caller's. Its body is bound as it is created.
-- id_column is text so that a call with three arguments can choose between this and the next.
CREATE OR REPLACE FUNCTION snowflake_adopt(
  relation regclass, id_column text DEFAULT NULL, dry_run boolean DEFAULT false,
  also text[] DEFAULT '{}', widen_only boolean DEFAULT false, force boolean DEFAULT false
) RETURNS TABLE (statement text, rewrites boolean, note text) LANGUAGE sql
BEGIN ATOMIC
  SELECT * FROM @extschema@._snowflake_adopt(relation, id_column::name, dry_run, also, widen_only,
    force, pg_catalog.current_schemas(true));
END;
COMMENT ON FUNCTION snowflake_adopt(regclass, text, boolean, text[], boolean, boolean) IS
  'moves an integer key, and every column that refers to it, to Snowflake ids';

-- Grants in scripts and dumps name this signature. With defaults, it would make short calls
-- ambiguous.
CREATE OR REPLACE FUNCTION snowflake_adopt(relation regclass, id_column name, dry_run boolean)
  RETURNS TABLE (statement text, rewrites boolean, note text) LANGUAGE sql
BEGIN ATOMIC
  SELECT * FROM @extschema@.snowflake_adopt(relation, id_column::text, dry_run);
END;
COMMENT ON FUNCTION snowflake_adopt(regclass, name, boolean) IS
  'snowflake_adopt without also, widen_only and force';

-- Defaults cannot be taken from a function, so the update gives 1.0's this name. Views on it live
-- on.
CREATE OR REPLACE FUNCTION _snowflake_adopt_1_0(
  relation regclass, id_column name DEFAULT NULL, dry_run boolean DEFAULT false
) RETURNS TABLE (statement text, rewrites boolean, note text) LANGUAGE sql
BEGIN ATOMIC
  SELECT * FROM @extschema@.snowflake_adopt(relation, id_column::text, dry_run);
END;
COMMENT ON FUNCTION _snowflake_adopt_1_0 IS 'open: snowflake_adopt, for views created under 1.0';

-- snowflake-adopt: the state of a conversion.
--
-- Each narrow column of a large table gets a bigint twin, which a trigger keeps equal to it. The
-- twins are filled, proved equal by a check constraint, and indexed. One short transaction then
-- swaps them in, and adds the constraints again unvalidated. The last steps validate those.
--
-- The catalog shows how far most of that has come. The rest is JSON in the comment of the trigger's
-- function, the journal: a table would be replicated by a publication of all tables.
--   also, widen_only  the arguments of the first run
--   fill              for each partition, the next page and the end
--   after             the tasks that the swap left

-- The kind is 'alter', 'fill', 'alone' for a statement outside a transaction, or 'swap'.
CREATE TYPE _snowflake_task AS (kind text, title text, statements text[], locks oid[]);
COMMENT ON TYPE _snowflake_task IS 'internal: one transaction or one fill of snowflake-adopt';

CREATE OR REPLACE FUNCTION _snowflake_journal_name(key @extschema@._snowflake_column) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('%s.%I', c.relnamespace::regnamespace, @extschema@._snowflake_twin_name(
      format('adopt_%s.%s', c.relname, key.attname))) FROM pg_class c WHERE c.oid = key.relid);
END
$$;
COMMENT ON FUNCTION _snowflake_journal_name IS
  'open: the function that holds a conversion''s state';

CREATE OR REPLACE FUNCTION _snowflake_twin_name(original text) RETURNS name
  LANGUAGE sql STABLE STRICT
  RETURN '_snowflake_' || CASE WHEN octet_length(original) <= 52 THEN original
    ELSE encode(substr(sha256(convert_to(original, 'UTF8'::name)), 1, 12), 'hex') END;
COMMENT ON FUNCTION _snowflake_twin_name IS 'open: the name of a temporary object';

CREATE OR REPLACE FUNCTION _snowflake_journal(key @extschema@._snowflake_column) RETURNS jsonb
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  journal oid := to_regprocedure(@extschema@._snowflake_journal_name(key) || '()');
  owner regrole := (SELECT p.proowner FROM pg_proc p WHERE p.oid = journal);
BEGIN
  -- The journal holds statements, which must not run with more rights than their writer has.
  IF NOT pg_has_role(owner, current_user, 'MEMBER') THEN
    RAISE insufficient_privilege USING
      MESSAGE = format('the conversion of %s was started by %s', key.relid::regclass, owner),
      HINT = 'Connect as that role.';
  END IF;
  RETURN obj_description(journal, 'pg_proc')::jsonb;
END
$$;
COMMENT ON FUNCTION _snowflake_journal IS 'open: a conversion''s state, or NULL';

CREATE OR REPLACE FUNCTION _snowflake_note(key @extschema@._snowflake_column, change jsonb)
  RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  EXECUTE format('COMMENT ON FUNCTION %s() IS %L', @extschema@._snowflake_journal_name(key),
    coalesce(@extschema@._snowflake_journal(key), '{}') || change);
END
$$;
COMMENT ON FUNCTION _snowflake_note IS 'open: replaces entries of the journal';

-- A later run that lacks an argument of the first must not skip a column, or switch the default.
CREATE OR REPLACE FUNCTION _snowflake_online_request(
  relation regclass, id_column name, also text[], widen_only boolean, force boolean, schemas name[]
) RETURNS @extschema@._snowflake_request
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  column_name name := coalesce(id_column, @extschema@._snowflake_generated_key(relation));
  journal jsonb := @extschema@._snowflake_journal(
    @extschema@._snowflake_adopt_key(relation, column_name));
BEGIN
  RETURN @extschema@._snowflake_adopt_request(relation, column_name,
    also || ARRAY(SELECT jsonb_array_elements_text(journal -> 'also')),
    widen_only OR (journal -> 'widen_only')::boolean IS TRUE, force, schemas);
END
$$;
COMMENT ON FUNCTION _snowflake_online_request IS
  'open: the arguments of snowflake-adopt, validated';

CREATE OR REPLACE FUNCTION _snowflake_generated_key(relation regclass) RETURNS name
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT min(a.attname::text) FROM pg_constraint k
    JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
    LEFT JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
    WHERE k.conrelid = relation AND k.contype = 'p' AND a.attgenerated = ''
      AND @extschema@._snowflake_base_type(a.atttypid) = ANY ('{int2,int4,int8}'::regtype[])
      AND (a.attidentity <> '' OR pg_get_expr(f.adbin, f.adrelid) ~ '\w"?[(]')
      AND NOT EXISTS (SELECT FROM pg_constraint r WHERE r.conrelid = relation AND r.contype = 'f'
        AND a.attnum = ANY (r.conkey) AND r.confrelid <> relation)
    HAVING count(*) = 1);
END
$$;
COMMENT ON FUNCTION _snowflake_generated_key IS
  'open: the one column of a primary key that a sequence or a function fills, or NULL';

-- snowflake-adopt: making, filling and removing the twins. journal.sql has the outline.

-- Rewriting this much takes about as long as a writer may be kept waiting.
CREATE OR REPLACE FUNCTION _snowflake_is_large(relid oid) RETURNS boolean LANGUAGE sql STRICT
  RETURN @extschema@._snowflake_family_size(relid) > 2 * 1024 * 1024;
COMMENT ON FUNCTION _snowflake_is_large IS 'open: whether a table is too large to rewrite or scan';

CREATE OR REPLACE FUNCTION _snowflake_twinned(scope @extschema@._snowflake_scope)
  RETURNS @extschema@._snowflake_column[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT h FROM @extschema@._snowflake_adopt_roots(scope) r,
      @extschema@._snowflake_adopt_heirs(r) h
    WHERE @extschema@._snowflake_is_large(r.relid) OR EXISTS (SELECT FROM pg_attribute a
      WHERE (a.attrelid, a.attname) = (r.relid, @extschema@._snowflake_twin_name(r.attname::text)))
    ORDER BY (SELECT count(*) FROM pg_partition_ancestors(h.relid)), h.relid, h.attnum);
END
$$;
COMMENT ON FUNCTION _snowflake_twinned IS 'open: the narrow columns that get twins, parents first';

-- The session's user is asked about, so that nobody else can silence a trigger with the setting.
CREATE OR REPLACE FUNCTION _snowflake_is_no_fill(owner name) RETURNS boolean LANGUAGE sql STABLE
  RETURN current_setting('snowflake_adopt.filling', true) IS DISTINCT FROM 'on'
    OR NOT pg_has_role(session_user, owner, 'MEMBER');
COMMENT ON FUNCTION _snowflake_is_no_fill IS 'open: false while snowflake-adopt fills a twin';

-- Only a superuser may turn triggers off for one session. So those that the fill would fire get a
-- condition until the swap.
CREATE OR REPLACE FUNCTION _snowflake_muffle_statements(family oid[], muffled boolean)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  guard regproc := '@extschema@._snowflake_is_no_fill'::regproc;
  call text := regexp_replace(guard::text, '\W', '\\\&', 'g') || $re$\(('[^']*')+::name\)$re$;
  t record;
BEGIN
  FOR t IN
    SELECT g.oid, g.tgname, g.tgrelid::regclass, pg_get_triggerdef(g.oid) AS definition,
      format('%s(%L::name)', guard, pg_get_userbyid(c.relowner)) AS condition
    FROM pg_trigger g JOIN pg_class c ON c.oid = g.tgrelid
    WHERE g.tgrelid = ANY (family) AND NOT g.tgisinternal AND g.tgparentid = 0 AND g.tgtype & 16 > 0
      AND cardinality(g.tgattr::smallint[]) = 0 AND g.tgname <> '~snowflake_adopt'
      AND muffled <> (pg_get_triggerdef(g.oid) ~ call)
    ORDER BY g.oid
  LOOP
    RETURN NEXT format('DROP TRIGGER %I ON %s', t.tgname, t.tgrelid);
    RETURN NEXT CASE
      WHEN NOT muffled THEN regexp_replace(t.definition, format(' WHEN \(%s\)|%1$s AND ', call), '')
      ELSE replace(regexp_replace(regexp_replace(t.definition,
          '( FOR EACH (?:ROW|STATEMENT)) WHEN \(', E'\\1 WHEN (\x01 AND '),
        '( FOR EACH (?:ROW|STATEMENT)) EXECUTE ', E'\\1 WHEN (\x01) EXECUTE '), E'\x01',
          t.condition) END;
    RETURN QUERY
    WITH RECURSIVE copy AS (
      SELECT g.tableoid, g.oid, g.tgrelid, g.tgenabled FROM pg_trigger g WHERE g.oid = t.oid
      UNION ALL
      SELECT g.tableoid, g.oid, g.tgrelid, g.tgenabled FROM copy c JOIN pg_trigger g
        ON g.tgparentid = c.oid
    )
    SELECT s FROM copy c, unnest(ARRAY[
      @extschema@._snowflake_enable_statement(c.tgrelid, 'TRIGGER'::text, t.tgname, c.tgenabled),
      @extschema@._snowflake_comment_statement(c.tableoid, c.oid, 0)]) s
    WHERE s IS NOT NULL;
  END LOOP;
END
$$;
COMMENT ON FUNCTION _snowflake_muffle_statements IS
  'open: hides the fill from the application''s triggers, or restores them';

-- A proof is named after its text, so that one made for fewer columns does not count.
CREATE OR REPLACE FUNCTION _snowflake_proofs(twinned @extschema@._snowflake_column[])
  RETURNS TABLE (relid oid, name name, condition text, is_valid boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT p.relid, n.name::name, p.condition, k.convalidated
  FROM (
    SELECT t.relid, string_agg(format(CASE WHEN a.attnotnull THEN '%I IS NOT NULL AND %1$I = %I::%s'
        ELSE '%I IS NOT DISTINCT FROM %I::%s' END,
          @extschema@._snowflake_twin_name(t.attname::text),
      t.attname, @extschema@._snowflake_wider_type(t.relid, t.attnum)), ' AND ' ORDER BY t.attnum)
    FROM unnest(twinned) t JOIN pg_attribute a ON (a.attrelid, a.attnum) = (t.relid, t.attnum)
    JOIN pg_class c ON c.oid = t.relid AND c.relkind = 'r' GROUP BY t.relid
  ) p(relid, condition)
  CROSS JOIN @extschema@._snowflake_twin_name(rpad(p.condition, 53 + length(p.condition))) n(name)
  LEFT JOIN pg_constraint k ON (k.conrelid, k.conname) = (p.relid, n.name);
END
$$;
COMMENT ON FUNCTION _snowflake_proofs IS 'open: the checks that each partition''s twins are right';

CREATE OR REPLACE FUNCTION _snowflake_twinned_indexes(twinned @extschema@._snowflake_column[])
  RETURNS TABLE (index_id oid, relid oid, constraint_id oid, twin name, definition text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH dependent AS MATERIALIZED (
    SELECT d.classid, d.objid FROM @extschema@._snowflake_adopt_dependents(twinned, '{}'::oid[]) d
  )
  SELECT c.oid, i.indrelid, k.oid, twin_name,
    format('CREATE %sINDEX CONCURRENTLY %I ON %s ', CASE WHEN i.indisunique THEN 'UNIQUE ' END,
      twin_name, i.indrelid::regclass) || (
      -- A word is a column unless it is a type, a function, an option or part of a longer name.
      SELECT string_agg(coalesce((
        SELECT quote_ident(@extschema@._snowflake_twin_name(t.attname::text)) FROM unnest(twinned) t
        WHERE t.relid = i.indrelid AND quote_ident(t.attname) = m.token[1]), m.token[1]), ''
        ORDER BY m.ordinality)
      FROM regexp_matches(concat(left(body, length(body) - length(predicate)),
          ' TABLESPACE ' || quote_ident(s.spcname), predicate),
        $re$(?:'[^']*')+|(?:::|\.|USING |COLLATE )?(?:(?:"[^"]*")+|\w+)[(.=]?|.$re$, 'g')
        WITH ORDINALITY m(token))
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
  LEFT JOIN pg_constraint k ON k.conindid = c.oid AND k.contype IN ('p', 'u', 'x')
  CROSS JOIN pg_get_indexdef(c.oid) original
  CROSS JOIN @extschema@._snowflake_twin_name(rpad(original || (SELECT string_agg(t.attname, ',')
    FROM unnest(twinned) t WHERE t.relid = i.indrelid), 4000 + length(original))) twin_name
  CROSS JOIN substr(original, strpos(original, format(' %s USING ', i.indrelid::regclass))
    + length(i.indrelid::regclass::text) + 2) body
  CROSS JOIN concat(' WHERE ' || pg_get_expr(i.indpred, i.indrelid)) predicate
  WHERE i.indrelid IN (SELECT t.relid FROM unnest(twinned) t)
    AND NOT starts_with(c.relname, '_snowflake_')
    AND ((c.tableoid, c.oid) IN (TABLE dependent) OR (k.tableoid, k.oid) IN (TABLE dependent))
  ORDER BY c.relkind <> 'i', (SELECT count(*) FROM pg_partition_ancestors(c.oid)) DESC, c.oid;
END
$$;
COMMENT ON FUNCTION _snowflake_twinned_indexes IS
  'open: the indexes over columns that get twins, partitions first';

CREATE OR REPLACE FUNCTION _snowflake_journal_statements(
  request @extschema@._snowflake_request, twinned @extschema@._snowflake_column[]
) RETURNS text[] LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY[
    format('CREATE OR REPLACE FUNCTION %s() RETURNS trigger LANGUAGE plpgsql AS %L',
      @extschema@._snowflake_journal_name(request.key), concat('BEGIN ', (
        SELECT string_agg(DISTINCT format('IF %L = ANY (TG_ARGV) THEN NEW.%I := NEW.%1$I; END IF; ',
          t.attname, @extschema@._snowflake_twin_name(t.attname::text)), '')
        FROM unnest(twinned) t), 'RETURN NEW; END')),
    format('SELECT %s(%L::%s, %L::jsonb)', '@extschema@._snowflake_note', request.key,
      pg_typeof(request.key), jsonb_build_object('widen_only', request.widen_only, 'also', ARRAY(
        SELECT DISTINCT format('%s.%I', a.relid::regclass, a.attname)
        FROM unnest(request.also) a)))];
END
$$;
COMMENT ON FUNCTION _snowflake_journal_statements IS
  'open: creates the trigger function and journal';

CREATE OR REPLACE FUNCTION _snowflake_twin_tasks(
  request @extschema@._snowflake_request, twinned @extschema@._snowflake_column[]
) RETURNS SETOF @extschema@._snowflake_task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- The trigger's name sorts last, so that it sees what the application's triggers have changed.
  RETURN QUERY
  SELECT 'alter', format('add a twin of %s to %s', r.columns, r.relid::regclass),
    @extschema@._snowflake_journal_statements(request, twinned) || ARRAY[
      format('ALTER TABLE %s %s', r.relid::regclass, r.additions),
      format('CREATE OR REPLACE TRIGGER "~snowflake_adopt" BEFORE INSERT OR UPDATE ON %s '
        'FOR EACH ROW WHEN (%s) EXECUTE FUNCTION %s(%s)', r.relid::regclass, r.differs,
        @extschema@._snowflake_journal_name(request.key), r.arguments)]
    || ARRAY(SELECT format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER "~snowflake_adopt"',
      m::regclass)
      FROM unnest(f.family) m) || f.missing, f.family
  FROM (
    SELECT t.relid, string_agg(quote_ident(t.attname), ', ' ORDER BY t.attnum) AS columns,
      string_agg(quote_literal(t.attname), ', ') AS arguments,
      string_agg(format('ADD IF NOT EXISTS %I %s', twin, type), ', '
        ORDER BY t.attnum) AS additions,
      string_agg(format('NEW.%I IS DISTINCT FROM NEW.%I::%s', twin, t.attname, type),
        ' OR ') AS differs
    FROM unnest(twinned) t JOIN pg_class c ON c.oid = t.relid AND NOT c.relispartition,
      @extschema@._snowflake_twin_name(t.attname::text) twin,
      @extschema@._snowflake_wider_type(t.relid, t.attnum) type
    GROUP BY t.relid
  ) r, @extschema@._snowflake_partitions(r.relid) members, LATERAL (
    SELECT members, ARRAY(
      SELECT format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (%s) NOT VALID', p.relid::regclass,
        p.name,
        p.condition)
      FROM @extschema@._snowflake_proofs(twinned) p WHERE p.relid = ANY (members)
        AND p.is_valid IS NULL
      UNION ALL SELECT @extschema@._snowflake_muffle_statements(members, true))
  ) f(family, missing)
  WHERE f.missing <> '{}' OR NOT EXISTS (
    SELECT FROM pg_trigger g WHERE (g.tgrelid, g.tgname) = (r.relid, '~snowflake_adopt'))
  ORDER BY r.relid;

  RETURN QUERY
  SELECT s.kind, format(s.title, p.relid::regclass), s.statements, s.locks
  FROM @extschema@._snowflake_proofs(twinned) p, LATERAL (VALUES
    ('fill', 'fill %s', ARRAY[p.relid::text, p.name::text], NULL::oid[]),
    ('alter', 'check the twins of %s', ARRAY[
      format('ALTER TABLE %s VALIDATE CONSTRAINT %I', p.relid::regclass, p.name),
      format('ANALYZE %s', p.relid::regclass)], NULL)
  ) s(kind, title, statements, locks)
  WHERE p.is_valid IS NOT TRUE ORDER BY p.relid, s.kind DESC;

  -- A build that was interrupted has left an invalid index.
  RETURN QUERY
  SELECT 'alone', format(s.title, x.index_id::regclass), ARRAY[s.statement], NULL::oid[]
  FROM @extschema@._snowflake_twinned_indexes(twinned) WITH ORDINALITY x
  JOIN pg_class c ON c.oid = x.index_id AND c.relkind = 'i'
  LEFT JOIN pg_index built
    ON built.indexrelid = to_regclass(format('%s.%I', c.relnamespace::regnamespace, x.twin)),
  LATERAL (VALUES
    ('drop the unfinished twin of %s', 'DROP INDEX CONCURRENTLY ' || built.indexrelid::regclass),
    ('build a twin of %s', x.definition)) s(title, statement)
  WHERE built.indisvalid IS NOT TRUE AND s.statement IS NOT NULL
  ORDER BY x.ordinality, s.title DESC;
END
$$;
COMMENT ON FUNCTION _snowflake_twin_tasks IS 'open: what remains to be done before the swap';

CREATE OR REPLACE FUNCTION _snowflake_partitions(root oid) RETURNS oid[] LANGUAGE sql STABLE STRICT
  RETURN root || ARRAY(SELECT t.relid::oid FROM pg_partition_tree(root::regclass) t
    WHERE t.level > 0);
COMMENT ON FUNCTION _snowflake_partitions IS 'open: a table, and then its partitions';

-- Rows written since the trigger came have their twins, so the pages that exist at the first batch
-- are all that need a visit. A rewrite moves rows, and so starts the fill again.
CREATE OR REPLACE FUNCTION _snowflake_fill(
  request @extschema@._snowflake_request, task @extschema@._snowflake_task, pages bigint,
  patience interval, OUT done bigint, OUT total bigint, OUT blocked boolean
) LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET enable_seqscan = off
  SET enable_indexscan = off SET enable_bitmapscan = off SET jit = off SET row_security = off AS $$
DECLARE
  leaf regclass := task.statements[1]::oid;
  fills jsonb := coalesce(@extschema@._snowflake_journal(request.key) -> 'fill', '{}');
  entry text := concat(pg_relation_filenode(leaf), task.statements[2]);
  statement text;
BEGIN
  done := coalesce((fills -> entry -> 0)::bigint, 0);
  total := coalesce((fills -> entry -> 1)::bigint,
    pg_relation_size(leaf) / current_setting('block_size')::integer);
  blocked := false;
  pages := least(pages, total - done);
  SELECT format('UPDATE ONLY %s SET %s WHERE ctid OPERATOR(pg_catalog.>=) ''(%s,0)'' '
      'AND ctid OPERATOR(pg_catalog.<) ''(%s,0)'' AND (%s)', leaf,
    string_agg(format('%I = %I', twin.attname, a.attname), ', '), done, done + pages,
    string_agg(format('%I IS NULL AND %I IS NOT NULL', twin.attname, a.attname), ' OR '))
  INTO statement FROM pg_attribute a JOIN pg_attribute twin
    ON (twin.attrelid, twin.attname) =
      (a.attrelid, @extschema@._snowflake_twin_name(a.attname::text))
  WHERE a.attrelid = leaf;
  BEGIN
    PERFORM @extschema@._snowflake_note(request.key,
      jsonb_build_object('fill', fills || jsonb_build_object(entry, ARRAY[done + pages, total])));
    PERFORM @extschema@._snowflake_limit_lock_waits(patience);
    PERFORM set_config('snowflake_adopt.filling', 'on', true);
    -- The table's own checks run, and may call functions that rely on the path.
    PERFORM set_config('search_path', request.path, true);
    EXECUTE statement;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    done := done + pages;
  EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    blocked := true;
  END;
END
$$;
COMMENT ON FUNCTION _snowflake_fill IS 'open: fills the twins in the next pages of a partition';

CREATE OR REPLACE FUNCTION _snowflake_limit_lock_waits(patience interval) RETURNS text
  LANGUAGE sql STRICT
  RETURN set_config('lock_timeout', ceil(1000 * date_part('epoch', patience))::integer::text, true);
COMMENT ON FUNCTION _snowflake_limit_lock_waits IS 'open: sets lock_timeout for the transaction';

CREATE OR REPLACE FUNCTION _snowflake_scaffold_tasks(key @extschema@._snowflake_column,
  whole boolean)
  RETURNS SETOF @extschema@._snowflake_task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'alter', format('remove the twins of %s', g.tgrelid::regclass),
    format('DROP TRIGGER %I ON %s', g.tgname, g.tgrelid::regclass) || ARRAY(
      SELECT @extschema@._snowflake_muffle_statements(family, false)
      UNION ALL
      SELECT format('ALTER TABLE %s DROP %I', a.attrelid::regclass, a.attname) FROM pg_attribute a
      WHERE whole AND a.attrelid = g.tgrelid AND starts_with(a.attname, '_snowflake_')), family
  FROM pg_trigger g, @extschema@._snowflake_partitions(g.tgrelid) family
  WHERE g.tgfoid = to_regprocedure(@extschema@._snowflake_journal_name(key) || '()')
    AND g.tgparentid = 0
  ORDER BY g.tgrelid;
END
$$;
COMMENT ON FUNCTION _snowflake_scaffold_tasks IS
  'open: restores the triggers as they were, and if asked drops the twins with their indexes';

-- snowflake-adopt: what cannot be done online, and what its user should know.

CREATE OR REPLACE FUNCTION _snowflake_online_rivals(scope @extschema@._snowflake_scope)
  RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'object_in_use',
    format('snowflake-adopt has begun to convert %s, for %s.', g.tgrelid::regclass,
    g.tgfoid::regproc), 'Run that again to its end, or with --abort.'
  FROM pg_trigger g
  WHERE g.tgname = '~snowflake_adopt' AND g.tgparentid = 0
    AND g.tgrelid IN (SELECT c.relid FROM unnest(scope.narrow) c)
    AND (g.tgfoid = to_regprocedure(@extschema@._snowflake_journal_name(scope.key) || '()')
      AND current_setting('snowflake_adopt.online', true) = 'on') IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION _snowflake_online_rivals IS 'open: unfinished conversions of the same tables';

CREATE OR REPLACE FUNCTION _snowflake_online_obstacles(
  scope @extschema@._snowflake_scope, twinned @extschema@._snowflake_column[]
) RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT 'feature_not_supported', format('%s %s.', c.oid::regclass, o.problem),
    format('Change that, or convert it offline with SELECT * FROM snowflake_adopt(%L, %L).',
      (scope.key).relid::regclass, (scope.key).attname)
  FROM pg_class c, LATERAL (
    SELECT 'has inheritance, or a foreign table for a partition' WHERE c.relkind = 'f' OR EXISTS (
      SELECT FROM pg_inherits i WHERE i.inhparent = c.oid AND c.relkind = 'r')
    UNION ALL
    SELECT format('has row security that applies to %I, and would hide rows from the fill',
      current_user)
    WHERE row_security_active(c.oid)
    UNION ALL
    SELECT format('has the rule %I, which would rewrite the fill', r.rulename) FROM pg_rewrite r
    WHERE r.ev_class = c.oid AND r.ev_type = '2' AND r.ev_enabled <> 'D'
    UNION ALL
    SELECT format('has the trigger %I, whose name sorts after that of the twins'' trigger',
      g.tgname)
    FROM pg_trigger g WHERE g.tgrelid = c.oid AND g.tgname > '~snowflake_adopt' AND g.tgtype & 3 = 3
    UNION ALL
    SELECT format('has the %s constraint %I, whose index cannot be built ahead',
      CASE k.contype WHEN 'x' THEN 'exclusion' ELSE 'deferrable' END, k.conname)
    FROM @extschema@._snowflake_adopt_dependents(twinned, '{}'::oid[]) d
    JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid)
    WHERE k.conrelid = c.oid AND (k.contype = 'x' OR k.contype IN ('p', 'u') AND k.condeferrable)
    UNION ALL
    SELECT format('has the invalid index %s', i.indexrelid::regclass)
    FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
    WHERE i.indrelid = c.oid AND NOT i.indisvalid AND NOT starts_with(x.relname, '_snowflake_')
    UNION ALL
    SELECT 'is published with no replica identity, so the fill could not update it'
    FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t
    WHERE t.relid = ANY (c.oid || ARRAY(SELECT pg_partition_ancestors(c.oid)::oid)) AND p.pubupdate
      AND c.relkind = 'r' AND c.relreplident <> 'f' AND pg_get_replica_identity_index(c.oid) IS NULL
    UNION ALL
    SELECT format('is in a schema where %I cannot create an index', current_user)
    WHERE NOT has_schema_privilege(c.relnamespace, 'CREATE')
    UNION ALL
    SELECT 'has a security label on a column' FROM pg_seclabel l, unnest(twinned) t
    WHERE (l.classoid, l.objoid, l.objsubid) = (c.tableoid, t.relid, t.attnum) AND t.relid = c.oid
  ) o(problem)
  WHERE c.oid IN (SELECT t.relid FROM unnest(twinned) t);

  RETURN QUERY
  SELECT DISTINCT 'insufficient_privilege',
    format('%s belongs to %s, and a foreign key of it must be added again.', c.oid::regclass,
      c.relowner::regrole), 'Run this as a role that has those rights, or as a superuser.'
  FROM @extschema@._snowflake_online_constraints(scope, twinned) s
  JOIN pg_constraint k ON k.oid = s JOIN pg_class c ON c.oid IN (k.conrelid, k.confrelid)
  WHERE NOT pg_has_role(c.relowner, 'USAGE');
END
$$;
COMMENT ON FUNCTION _snowflake_online_obstacles IS 'open: what only snowflake_adopt can convert';

-- These have the form that breakage.sql describes, so force goes past them.
CREATE OR REPLACE FUNCTION _snowflake_online_findings(
  scope @extschema@._snowflake_scope, twinned @extschema@._snowflake_column[]
) RETURNS SETOF @extschema@._snowflake_obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  offline CONSTANT text := 'or convert offline with snowflake_adopt().';
BEGIN
  RETURN QUERY
  SELECT DISTINCT 'feature_not_supported',
    format('Function %s relies on the order of the columns of %s.', f.function_id::regprocedure,
      c.oid::regclass), 'Make it name them, ' || offline
  FROM @extschema@._snowflake_adopt_functions(twinned, '{}'::oid[]) f,
    @extschema@._snowflake_plain_code(f.source) code, pg_class c
  WHERE c.oid IN (SELECT t.relid FROM unnest(twinned) t) AND (
    c.oid = f.relid AND code ~ '\minsert into [^;]*(?<!row\(|json\(|jsonb\()\m(new|old)\)?\.\*'
    OR code !~ '[*]|%rowtype'
      AND c.reltype = (SELECT p.prorettype FROM pg_proc p WHERE p.oid = f.function_id)
      AND code ~ '(^ ?|\mreturn query )select [^;]*,[^;]* from '
    OR code ~ format(
      '\minsert into ((\w+\.)?%s (values|select)\M|[^;]*\mselect \* from (\w+\.)?%1$s\M)',
      @extschema@._snowflake_word(c.relname)))
  UNION ALL
  SELECT 'feature_not_supported',
    format('%s cannot be read from the swap until it has been refreshed.', c.oid::regclass),
    'Pass --force to accept that, ' || offline
  FROM pg_class c WHERE c.oid = ANY (scope.views) AND c.relkind = 'm' AND c.relispopulated
    AND (twinned <> '{}' OR @extschema@._snowflake_is_large(c.oid))
  UNION ALL
  SELECT 'feature_not_supported',
    format('Constraint %I of %s is NOT VALID, and a row that breaks it would stop the fill.',
      k.conname, k.conrelid::regclass), 'Validate it, ' || offline
  FROM pg_constraint k WHERE k.conrelid IN (SELECT t.relid FROM unnest(twinned) t)
    AND k.contype = 'c' AND NOT k.convalidated AND NOT starts_with(k.conname, '_snowflake_')
  UNION ALL
  SELECT NULL, format('%s moves to the end of its table.',
    @extschema@._snowflake_name(t.relid, t.attnum)),
    'INSERT and COPY must name their columns.'
  FROM unnest(twinned) t JOIN pg_class c ON c.oid = t.relid AND NOT c.relispartition
  WHERE EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = t.relid AND a.attnum > t.attnum
    AND NOT a.attisdropped AND NOT starts_with(a.attname, '_snowflake_')
    AND (a.attrelid, a.attnum) NOT IN (SELECT o.relid, o.attnum FROM unnest(twinned) o))
  UNION ALL
  SELECT NULL, format('Subscribers of publication %I stop until they have the twin of %s.',
    p.pubname,
      @extschema@._snowflake_name(t.relid, t.attnum)),
    format('Run ALTER TABLE %s ADD %I %s there first, and drop that column afterwards.',
      t.relid::regclass, @extschema@._snowflake_twin_name(t.attname::text),
      @extschema@._snowflake_wider_type(t.relid, t.attnum))
  FROM pg_publication p, pg_get_publication_tables(p.pubname::text) r, unnest(twinned) t
  WHERE r.relid = t.relid;
END
$$;
COMMENT ON FUNCTION _snowflake_online_findings IS 'open: what twins do to an application';

-- snowflake-adopt: the swap. It is snowflake_adopt's plan, with twins in place of large rewrites.

CREATE OR REPLACE FUNCTION _snowflake_online_constraints(
  scope @extschema@._snowflake_scope, twinned @extschema@._snowflake_column[]
) RETURNS SETOF oid LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT k.oid FROM @extschema@._snowflake_adopt_dependents(scope.narrow, '{}'::oid[]) d
  JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid)
  WHERE k.conparentid = 0 AND k.coninhcount = 0 AND NOT starts_with(k.conname, '_snowflake_')
    AND CASE k.contype WHEN 'c' THEN k.conrelid IN (SELECT t.relid FROM unnest(twinned) t)
      WHEN 'f' THEN EXISTS (SELECT FROM unnest(twinned) t WHERE t.relid
        IN (k.conrelid, k.confrelid))
        OR @extschema@._snowflake_is_large(k.conrelid) END
  UNION
  SELECT k.oid FROM @extschema@._snowflake_twinned_indexes(twinned) x
  JOIN pg_constraint k ON k.conindid = x.index_id AND k.contype = 'f' AND k.conparentid = 0;
END
$$;
COMMENT ON FUNCTION _snowflake_online_constraints IS
  'open: the checks and foreign keys that must not be validated under a lock';

-- A partitioned table takes no NOT VALID foreign key. Its partitions get theirs in the swap, and
-- once those are valid, adding the table's own finds them and scans nothing.
CREATE OR REPLACE FUNCTION _snowflake_constraint_tasks(constraint_id oid)
  RETURNS SETOF @extschema@._snowflake_task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE copy AS (
    SELECT k.tableoid, k.*, 0 AS depth FROM pg_constraint k WHERE k.oid = constraint_id
    UNION ALL
    SELECT k.tableoid, k.*, c.depth + 1
    FROM copy c JOIN pg_constraint k ON k.conparentid = c.oid AND k.confrelid = c.confrelid
  )
  SELECT s.kind, format(s.title, k.conname, k.conrelid::regclass), array_remove(s.statements, NULL),
    s.locks
  FROM copy k JOIN pg_class c ON c.oid = k.conrelid,
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', k.conrelid::regclass, k.conname,
      pg_get_constraintdef(k.oid)) addition,
    @extschema@._snowflake_comment_statement(k.tableoid, k.oid, 0) comment,
    LATERAL (SELECT c.relkind = 'p' AND k.contype = 'f' AND k.convalidated) l(is_late),
    LATERAL (VALUES
      (NOT l.is_late AND (k.convalidated OR k.depth = 0), 'swap', '',
        ARRAY[addition || CASE WHEN k.convalidated THEN ' NOT VALID' ELSE '' END, comment],
          NULL::oid[]),
      (NOT l.is_late AND k.convalidated, 'alter', 'validate %I of %s',
        ARRAY[format('ALTER TABLE %s VALIDATE CONSTRAINT %I', k.conrelid::regclass, k.conname)],
          NULL),
      (l.is_late, 'alter', 'attach the partitions'' foreign keys to %I of %s',
        ARRAY[addition, comment],
        @extschema@._snowflake_partitions(k.confrelid)
          || @extschema@._snowflake_partitions(k.conrelid))
    ) s(applies, kind, title, statements, locks)
  WHERE s.applies ORDER BY k.depth DESC, k.oid;
END
$$;
COMMENT ON FUNCTION _snowflake_constraint_tasks IS
  'open: adds a constraint again, in and after the swap';

-- The rename locks the old sequence, so that nothing draws from it once its value has been read.
CREATE OR REPLACE FUNCTION _snowflake_identity_statements(sequence oid, relid oid, attnum smallint)
  RETURNS text[] LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT array_remove(ARRAY[
      format('ALTER SEQUENCE %s RENAME TO %I', sequence::regclass, '_snowflake_' || sequence),
      format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s START %s '
          'INCREMENT %s %s %s CACHE %s %sCYCLE)', relid::regclass,
        @extschema@._snowflake_twin_name(a.attname::text),
        CASE a.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, sequence::regclass,
        s.seqstart, s.seqincrement, 'MINVALUE ' || nullif(nullif(s.seqmin, -32768), -2147483648),
        'MAXVALUE ' || nullif(nullif(s.seqmax, 32767), 2147483647), s.seqcache,
        CASE WHEN NOT s.seqcycle THEN 'NO ' END),
      format('SELECT setval(%L, last_value, is_called) FROM %s.%I', sequence::regclass,
        c.relnamespace::regnamespace, '_snowflake_' || sequence),
      @extschema@._snowflake_comment_statement(c.tableoid, c.oid, 0)], NULL)
      || ARRAY(SELECT g.statement FROM @extschema@._snowflake_grant_list(sequence) g
        WHERE c.relacl IS NOT NULL)
    FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid, pg_attribute a
    WHERE s.seqrelid = sequence AND (a.attrelid, a.attnum) = ($2, $3));
END
$$;
COMMENT ON FUNCTION _snowflake_identity_statements IS
  'open: moves an identity to its column''s twin';

CREATE OR REPLACE FUNCTION _snowflake_exchange_statements(
  scope @extschema@._snowflake_scope, twinned @extschema@._snowflake_column[]
) RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- NOT NULL comes while the proofs still stand, which spare it a scan. From 18 on it has a name.
  RETURN QUERY
  SELECT s.statement
  FROM unnest(twinned) WITH ORDINALITY t
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (t.relid, t.attnum)
  LEFT JOIN pg_constraint k ON k.conrelid = t.relid AND k.contype = 'n' AND k.conkey[1] = t.attnum
  CROSS JOIN @extschema@._snowflake_twin_name(t.attname::text) twin
  CROSS JOIN format('ALTER TABLE %s ', t.relid::regclass) alter_table
  CROSS JOIN LATERAL (
    SELECT 1, alter_table || CASE WHEN k.oid IS NULL THEN format('ALTER %I SET NOT NULL', twin)
      ELSE format('ADD CONSTRAINT %I NOT NULL %I', '_snowflake_' || k.oid, twin) END
    WHERE a.attnotnull AND coalesce(k.coninhcount, 0) = 0
    UNION ALL
    SELECT 2, unnest(CASE d.deptype
      WHEN 'i' THEN @extschema@._snowflake_identity_statements(d.objid, t.relid, t.attnum)
      ELSE ARRAY[format('ALTER SEQUENCE %s OWNED BY %s.%I', d.objid::regclass, t.relid::regclass,
        twin)] END)
    FROM pg_depend d JOIN pg_sequence q ON (d.classid, d.objid) = ('pg_class'::regclass, q.seqrelid)
    WHERE (d.refclassid, d.refobjid, d.refobjsubid) = (d.classid, t.relid, t.attnum)
      AND (scope.widen_only OR (t.relid, t.attnum) NOT
        IN (SELECT y.relid, y.attnum FROM unnest(scope.keys) y))
    UNION ALL
    SELECT 3, unnest(ARRAY[alter_table || format('DROP %I', t.attname),
      alter_table || format('RENAME %I TO %I', twin, t.attname)]) WHERE a.attinhcount = 0
    UNION ALL
    SELECT 4, alter_table || format('RENAME CONSTRAINT %I TO %I', '_snowflake_' || k.oid, k.conname)
    WHERE k.coninhcount = 0
    UNION ALL
    SELECT 4, @extschema@._snowflake_column_settings(t.relid, t.attnum)
    UNION ALL
    SELECT 4, @extschema@._snowflake_comment_statement('pg_class'::regclass::oid, t.relid,
      t.attnum::integer)
    UNION ALL
    SELECT 4, g.statement FROM @extschema@._snowflake_grant_list(t.relid) g
    WHERE g.attnum = t.attnum
  ) s(phase, statement)
  WHERE s.statement IS NOT NULL
  ORDER BY s.phase, t.ordinality, row_number() OVER ();

  -- A partitioned index is made empty, as in a dump, and takes those of its partitions.
  RETURN QUERY
  SELECT s.statement
  FROM @extschema@._snowflake_twinned_indexes(twinned) WITH ORDINALITY x
  JOIN pg_class c ON c.oid = x.index_id LEFT JOIN pg_constraint k ON k.oid = x.constraint_id
  CROSS JOIN format('%s.%I', c.relnamespace::regnamespace, x.twin) twin_index
  CROSS JOIN LATERAL (SELECT format('ALTER TABLE ONLY %s ADD CONSTRAINT ', x.relid::regclass)
    || quote_ident(k.conname) || ' ') a(addition)
  CROSS JOIN unnest(CASE WHEN c.relkind = 'i' THEN ARRAY(
      SELECT format('ALTER TABLE %s RENAME %I TO %I', twin_index, twin_column, t.attname)
      FROM unnest(twinned) t JOIN pg_index i ON i.indexrelid = x.index_id
        AND t.relid = i.indrelid AND t.attnum = ANY (i.indkey),
        @extschema@._snowflake_twin_name(t.attname::text) twin_column
    ) || ARRAY[format('ALTER INDEX %s RENAME TO %I', twin_index, c.relname),
      addition || CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' END
        || format(' USING INDEX %I', c.relname)]
    ELSE coalesce(addition || pg_get_constraintdef(k.oid), pg_get_indexdef(c.oid)) || ARRAY(
      SELECT format('ALTER INDEX %s ATTACH PARTITION %s', c.oid::regclass, i.inhrelid::regclass)
      FROM pg_inherits i WHERE i.inhparent = c.oid) END
    || @extschema@._snowflake_index_settings(c.oid)
    || @extschema@._snowflake_comment_statement(k.tableoid, k.oid, 0)) WITH ORDINALITY s(statement)
  WHERE s.statement IS NOT NULL ORDER BY x.ordinality, s.ordinality;

  RETURN QUERY
  SELECT unnest(pg_get_statisticsobjdef(s.oid) || @extschema@._snowflake_statistics_settings(s.oid))
  FROM pg_statistic_ext s WHERE (s.tableoid, s.oid) IN (
    SELECT d.classid, d.objid FROM @extschema@._snowflake_adopt_dependents(twinned, '{}'::oid[]) d);

  -- Twins of indexes that have been dropped or changed since.
  RETURN QUERY
  SELECT format('DROP INDEX %s', c.oid::regclass) FROM pg_index i JOIN pg_class c
    ON c.oid = i.indexrelid
  WHERE i.indrelid IN (SELECT t.relid FROM unnest(twinned) t)
    AND starts_with(c.relname, '_snowflake_')
    AND c.relname NOT IN (SELECT x.twin FROM @extschema@._snowflake_twinned_indexes(twinned) x);
END
$$;
COMMENT ON FUNCTION _snowflake_exchange_statements IS
  'open: puts twins in place of their columns, with all that belonged to those';

-- The first task is the swap, and the others follow it.
CREATE OR REPLACE FUNCTION _snowflake_swap_tasks(
  scope @extschema@._snowflake_scope, twinned @extschema@._snowflake_column[]
) RETURNS SETOF @extschema@._snowflake_task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  constraints oid[] := ARRAY(
    SELECT k FROM @extschema@._snowflake_online_constraints(scope, twinned) k ORDER BY k);
  additions @extschema@._snowflake_task[] := ARRAY(
    SELECT t FROM unnest(constraints) k, @extschema@._snowflake_constraint_tasks(k) t);
  small @extschema@._snowflake_scope := scope;
  is_quick boolean := twinned = '{}' AND NOT EXISTS (
    SELECT FROM unnest(scope.views) v WHERE @extschema@._snowflake_is_large(v));
BEGIN
  small.narrow := ARRAY(SELECT n FROM unnest(scope.narrow) n WHERE n <> ALL (twinned));
  RETURN QUERY
  SELECT 'swap', CASE WHEN twinned <> '{}' THEN 'swap the twins in' WHEN small.narrow = '{}'
      THEN 'switch the default' ELSE 'rewrite the small tables' END,
    ARRAY(
      SELECT s.statement FROM @extschema@._snowflake_adopt_force_steps(scope, false) s
      UNION ALL SELECT s.statement FROM @extschema@._snowflake_adopt_drop_steps(scope) s
      UNION ALL SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', k.conrelid::regclass, k.conname)
        FROM pg_constraint k WHERE k.oid = ANY (constraints))
    || ARRAY(SELECT s.statement FROM @extschema@._snowflake_adopt_sequence_steps(scope) s)
    || ARRAY(SELECT @extschema@._snowflake_exchange_statements(scope, twinned))
    || ARRAY(SELECT s.statement FROM @extschema@._snowflake_adopt_column_steps(small) s)
    || ARRAY(SELECT @extschema@._snowflake_adopt_index_statements(small))
    || ARRAY(SELECT unnest(t.statements) FROM unnest(additions) t WHERE t.kind = 'swap')
    || ARRAY(SELECT s.statement FROM @extschema@._snowflake_adopt_create_steps(scope) s)
    || ARRAY(SELECT s.statement FROM @extschema@._snowflake_adopt_function_steps(scope) s)
    || ARRAY(SELECT s.statement FROM @extschema@._snowflake_adopt_force_steps(scope, true) s)
    || ARRAY(SELECT s.statement FROM @extschema@._snowflake_adopt_refresh_steps(scope) s
      WHERE is_quick AND s.rewrites),
    @extschema@._snowflake_adopt_lock_order(scope) || ARRAY(
      SELECT DISTINCT unnest(@extschema@._snowflake_partitions(k.conrelid)
        || @extschema@._snowflake_partitions(nullif(k.confrelid, 0)))
      FROM pg_constraint k WHERE k.oid = ANY (constraints));
  RETURN QUERY
  SELECT 'alter', 'run ' || s.statement, ARRAY[s.statement], NULL::oid[]
  FROM @extschema@._snowflake_adopt_refresh_steps(scope) s WHERE NOT (is_quick AND s.rewrites);
  RETURN QUERY SELECT * FROM unnest(additions) t WHERE t.kind <> 'swap';
END
$$;
COMMENT ON FUNCTION _snowflake_swap_tasks IS 'open: the swap, and what must follow it';

-- snowflake-adopt: what the program calls. It only repeats these until no task is left.

CREATE OR REPLACE FUNCTION _snowflake_online_tables(schema regnamespace)
  RETURNS TABLE (relation regclass, has_generated_key boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass, @extschema@._snowflake_generated_key(c.oid::regclass) IS NOT NULL
  FROM pg_class c
  WHERE c.relnamespace = schema AND c.relkind IN ('r', 'p')
    AND @extschema@._snowflake_is_users(c.tableoid, c.oid, c.relnamespace, c.relname)
    AND NOT EXISTS (SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid)
  ORDER BY c.relname;
END
$$;
COMMENT ON FUNCTION _snowflake_online_tables IS 'open: the tables that --schema looks at';

CREATE OR REPLACE FUNCTION _snowflake_online_advice(request @extschema@._snowflake_request)
  RETURNS TABLE (kind text, advice text)
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  scope @extschema@._snowflake_scope := @extschema@._snowflake_adopt_scope(request);
  twinned @extschema@._snowflake_column[] := @extschema@._snowflake_twinned(scope);
  plan @extschema@._snowflake_plan := @extschema@._snowflake_adopt_preview(request);
BEGIN
  plan := @extschema@._snowflake_adopt_weigh(plan, request,
    ARRAY(SELECT f FROM @extschema@._snowflake_online_findings(scope, twinned) f));
  RETURN QUERY
  SELECT 'obstacle', concat_ws(' ', o.problem, o.remedy) FROM unnest(plan.obstacles
    || ARRAY(SELECT x FROM @extschema@._snowflake_online_obstacles(scope, twinned) x)) o;
  RETURN QUERY SELECT 'warning', unnest(plan.warnings);
  RETURN QUERY
  SELECT 'size', format('%s has %s, and %s.', r.relid::regclass,
    pg_size_pretty(@extschema@._snowflake_family_size(r.relid)),
    CASE WHEN bool_or(r = ANY (twinned)) THEN 'is converted online' ELSE 'is rewritten' END)
  FROM @extschema@._snowflake_adopt_roots(scope) r GROUP BY r.relid ORDER BY r.relid;
  RETURN QUERY
  SELECT 'sequence', s.sequence::regclass::text FROM @extschema@._snowflake_adopt_sequences(scope) s
  WHERE s.tie <> 'i' AND NOT scope.widen_only AND plan.changes <> '{}' GROUP BY s.sequence;
END
$$;
COMMENT ON FUNCTION _snowflake_online_advice IS
  'open: obstacles, warnings, sizes and old sequences';

CREATE OR REPLACE FUNCTION _snowflake_online_tasks(request @extschema@._snowflake_request,
  undo boolean)
  RETURNS SETOF @extschema@._snowflake_task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  journal jsonb := @extschema@._snowflake_journal(request.key);
  scope @extschema@._snowflake_scope := @extschema@._snowflake_adopt_scope(request);
  twinned @extschema@._snowflake_column[] := @extschema@._snowflake_twinned(scope);
BEGIN
  IF journal ? 'after' AND undo THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot abort the conversion of %s: the swap is done',
        (request.key).relid::regclass),
      HINT = 'Run snowflake-adopt without --abort, to validate the constraints.';
  ELSIF journal ? 'after' THEN
    RETURN QUERY
    SELECT 'after', t.title, t.statements, t.locks
    FROM jsonb_populate_recordset(NULL::@extschema@._snowflake_task, journal -> 'after') t;
  ELSIF undo THEN
    RETURN QUERY SELECT * FROM @extschema@._snowflake_scaffold_tasks(request.key, true);
  ELSIF EXISTS (SELECT FROM @extschema@._snowflake_adopt_column_steps(scope)) THEN
    RETURN QUERY SELECT * FROM @extschema@._snowflake_twin_tasks(request, twinned);
    RETURN QUERY SELECT * FROM @extschema@._snowflake_swap_tasks(scope, twinned);
    RETURN;
  END IF;
  RETURN QUERY
  SELECT 'alter', 'remove the journal',
    ARRAY[format('DROP FUNCTION %s()', @extschema@._snowflake_journal_name(request.key))],
      NULL::oid[]
  WHERE journal IS NOT NULL;
END
$$;
COMMENT ON FUNCTION _snowflake_online_tasks IS
  'open: what remains of a conversion, or of undoing it';

CREATE OR REPLACE FUNCTION _snowflake_execute(statements text[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statement text;
BEGIN
  FOREACH statement IN ARRAY statements LOOP
    EXECUTE statement;
  END LOOP;
END
$$;
COMMENT ON FUNCTION _snowflake_execute IS 'open: runs statements with the caller''s rights';

-- The schema may have changed since the tasks were listed. So the swap is planned again under its
-- locks, and does nothing if that shows more to prepare or to lock.
CREATE OR REPLACE FUNCTION _snowflake_swap(request @extschema@._snowflake_request, held oid[])
  RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  scope @extschema@._snowflake_scope := @extschema@._snowflake_adopt_scope(request);
  twinned @extschema@._snowflake_column[] := @extschema@._snowflake_twinned(scope);
  tasks @extschema@._snowflake_task[];
BEGIN
  IF EXISTS (SELECT FROM @extschema@._snowflake_twin_tasks(request, twinned)) THEN
    RETURN;
  END IF;
  PERFORM @extschema@._snowflake_execute(t.statements)
  FROM @extschema@._snowflake_scaffold_tasks(request.key, false) t;
  scope := @extschema@._snowflake_adopt_scope(request);
  tasks := ARRAY(SELECT t FROM @extschema@._snowflake_swap_tasks(scope, twinned) t);
  IF NOT (tasks[1]).locks <@ held THEN
    RAISE SQLSTATE 'SF000';
  END IF;
  PERFORM @extschema@._snowflake_execute((tasks[1]).statements);
  IF cardinality(tasks) > 1 THEN
    PERFORM @extschema@._snowflake_execute(
      @extschema@._snowflake_journal_statements(request, twinned[1:0]));
    PERFORM @extschema@._snowflake_note(request.key, jsonb_build_object('after', tasks[2:]));
  END IF;
EXCEPTION WHEN SQLSTATE 'SF000' THEN
  RETURN;
END
$$;
COMMENT ON FUNCTION _snowflake_swap IS 'open: swaps, if all is ready';

-- Returns why the locks could not be had, or NULL. An error would cost the program its connection.
CREATE OR REPLACE FUNCTION _snowflake_online_run(
  request @extschema@._snowflake_request, task @extschema@._snowflake_task, patience interval
) RETURNS text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  detail text;
BEGIN
  -- A key whose default fails would stop every insert.
  PERFORM @extschema@.snowflake_nextval() WHERE task.kind = 'swap' AND NOT request.widen_only;
  IF task.locks IS NOT NULL THEN
    -- Autovacuum gives way only to a wait longer than deadlock_timeout. This one holds up no
    -- writer.
    PERFORM @extschema@._snowflake_limit_lock_waits(
      current_setting('deadlock_timeout')::interval + patience + '1 s');
    PERFORM @extschema@._snowflake_execute(ARRAY(
      SELECT format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', c.oid::regclass)
      FROM pg_class c WHERE c.oid = ANY (task.locks) AND c.relkind = 'r'));
    PERFORM @extschema@._snowflake_lock_all(task.locks, clock_timestamp() + patience);
    PERFORM @extschema@._snowflake_limit_lock_waits(patience);
  END IF;
  IF task.kind = 'swap' THEN
    PERFORM @extschema@._snowflake_swap(request, task.locks);
  ELSE
    PERFORM @extschema@._snowflake_execute(task.statements);
  END IF;
  IF task.kind = 'after' THEN
    PERFORM @extschema@._snowflake_note(request.key,
      jsonb_build_object('after', (@extschema@._snowflake_journal(request.key) -> 'after') - 0));
  END IF;
  RETURN NULL;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN concat_ws('. ', SQLERRM, nullif(detail, ''));
END
$$;
COMMENT ON FUNCTION _snowflake_online_run IS 'open: tries one task';

-- UUIDv7 and ULID. They need no claim.

CREATE OR REPLACE FUNCTION snowflake_uuidv7()
  RETURNS uuid LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_uuidv7() IS 'a new UUID of version 7, rising across connections';

CREATE OR REPLACE FUNCTION snowflake_ulid()
  RETURNS text LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ulid() IS 'a new ULID, rising across connections';

CREATE OR REPLACE FUNCTION snowflake_uuid_time(uuid) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_uuid_time(uuid) IS
  'when a UUID of version 1, 6 or 7 was made; NULL for any other';

CREATE OR REPLACE FUNCTION snowflake_ulid_time(text) RETURNS timestamptz
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ulid_time(text) IS 'when a ULID was made';

CREATE OR REPLACE FUNCTION snowflake_ulid_to_uuid(text) RETURNS uuid
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_ulid_to_uuid(text) IS 'a ULID''s 128 bits as a uuid';

CREATE OR REPLACE FUNCTION snowflake_uuid_to_ulid(uuid) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_uuid_to_ulid(uuid) IS 'a uuid''s 128 bits as a ULID';

-- Ids to show to outsiders.

CREATE OR REPLACE FUNCTION snowflake_public_id()
  RETURNS text LANGUAGE c PARALLEL SAFE AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_public_id() IS '128 random bits as 22 URL-safe characters';

-- These two are parallel unsafe to keep the key out of the log. A leader logs a worker's error with
-- the statement, and so does a worker that the leader's error cuts short.

CREATE OR REPLACE FUNCTION snowflake_seal(id bigint, key bytea) RETURNS text
  LANGUAGE c IMMUTABLE STRICT PARALLEL UNSAFE COST 20 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_seal(bigint, bytea) IS
  'an id encrypted to 22 URL-safe characters, with a key of 16, 24 or 32 bytes';

CREATE OR REPLACE FUNCTION snowflake_unseal(text, key bytea) RETURNS bigint
  LANGUAGE c IMMUTABLE STRICT PARALLEL UNSAFE COST 20 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION snowflake_unseal(text, bytea) IS
  'the inverse of snowflake_seal; NULL for a forgery or a wrong key';

-- The tables whose rows pg_dump keeps. Each has a function in merge.sql.

SELECT pg_catalog.pg_extension_config_dump('@extschema@.node_registry', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_past_leases', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_registry_settings', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_segment_definitions', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_segment_marks', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_segment_remainders', '');
SELECT pg_catalog.pg_extension_config_dump('@extschema@.snowflake_counter_days', '');

-- Other tools replicate, restore, re-own and attach things to every table that they find. Two rules
-- keep that from repeating an id, or from running another role's code as a superuser.
--
-- 1. Every write passes the guard, which src/extension/functions/guard.cpp describes.
-- 2. The extension's objects belong to the bootstrap superuser, which stays a superuser and whose
--    objects REASSIGN OWNED never moves. Nothing on the tables leads to another role's code.
--
-- _snowflake_breaches lists where they do not hold. ddl_guard.sql undoes or refuses a command that
-- makes a breach. Some commands fire no event trigger, so check_guards() in C also refuses to use
-- the tables while there is one.

CREATE OR REPLACE FUNCTION _snowflake_guard() RETURNS trigger LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_guard';
COMMENT ON FUNCTION _snowflake_guard IS
  'internal: keeps writes that are not the extension''s own from undoing anything';

-- Nothing is created by a bare name from here on, and nothing planted in the schema may run.
SET LOCAL search_path = pg_catalog, pg_temp;

-- It reads only the catalogs and calls nothing else of the extension, which may be in other hands.
-- `repair` is a statement that closes the breach and loses nothing. Without one, `culprit` is what
-- leads to the other role, and `is_new` says that it may have been attached by this transaction.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_breaches()
  RETURNS TABLE (problem text, remedy text, repair text, culprit oid, is_new boolean)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  bootstrap CONSTANT oid := 10;
  private CONSTANT name[] := '{snowflake_claim,snowflake_segment_registries}'::name[];
  names CONSTANT name[] := '{guard_rows,guard_truncate,guard_truncated}'::name[];
  events CONSTANT text[] := '{BEFORE INSERT OR UPDATE OR DELETE,BEFORE TRUNCATE,AFTER TRUNCATE}'::text[];
  guard oid := to_regprocedure('@extschema@._snowflake_guard()');
  this_extension oid := (SELECT e.oid FROM pg_extension e WHERE e.extname = 'snowflake');
  tables oid[] := '{}'::oid[];
  item record;
BEGIN
  FOR item IN
    SELECT d.classid, d.objid FROM pg_depend d
    WHERE d.refclassid = 'pg_extension'::regclass AND d.refobjid = this_extension
      AND d.deptype = 'e' AND bootstrap <> CASE d.classid
        WHEN 'pg_proc'::regclass THEN (SELECT proowner FROM pg_proc WHERE oid = d.objid)
        WHEN 'pg_class'::regclass THEN (SELECT relowner FROM pg_class WHERE oid = d.objid)
        WHEN 'pg_operator'::regclass THEN (SELECT oprowner FROM pg_operator WHERE oid = d.objid)
        WHEN 'pg_opclass'::regclass THEN (SELECT opcowner FROM pg_opclass WHERE oid = d.objid)
        WHEN 'pg_opfamily'::regclass THEN (SELECT opfowner FROM pg_opfamily WHERE oid = d.objid)
        -- Array types and the row types of tables follow their parents.
        WHEN 'pg_type'::regclass THEN (
          SELECT typowner FROM pg_type WHERE oid = d.objid AND typelem = 0
            AND (typrelid = 0 OR (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c'))
      END
  LOOP
    SELECT format('%s %s has changed its owner', o.type, o.identity),
      format('ALTER %s %s OWNER TO %s', upper(o.type), o.identity, bootstrap::regrole)
    INTO problem, repair FROM pg_identify_object(item.classid, item.objid, 0) o;
    remedy := format('Run %s.', repair);
    RETURN NEXT;
  END LOOP;

  FOR item IN
    SELECT c.oid::regclass AS name, c.relname, c.relrowsecurity, c.relpersistence, (
      SELECT count(*) FROM pg_trigger t
      WHERE t.tgrelid = c.oid AND t.tgfoid = guard AND t.tgenabled = 'A' AND t.tgname = ANY (names)
    ) AS guards
    FROM pg_class c WHERE c.relkind = 'r' AND c.oid = ANY (ARRAY(
      SELECT d.objid FROM pg_depend d
      WHERE d.refclassid = 'pg_extension'::regclass AND d.refobjid = this_extension
        AND d.classid = 'pg_class'::regclass AND d.deptype = 'e'))
  LOOP
    tables := tables || item.name::oid;
    IF item.guards < cardinality(names) THEN
      problem := format('table %s has lost its guard', item.name);
      SELECT concat(string_agg(format(
          'CREATE OR REPLACE TRIGGER %I %s ON %s FOR EACH %s EXECUTE FUNCTION %s(%s); ', g.name,
          g.event, item.name, CASE g.name WHEN 'guard_rows' THEN 'ROW' ELSE 'STATEMENT' END,
          guard::regproc, CASE item.relname WHEN 'snowflake_registry_settings' THEN '''cached''' END
        ), '') FILTER (WHERE t.oid IS NULL),
        'ALTER TABLE ', item.name, string_agg(' ENABLE ALWAYS TRIGGER ' || g.name, ','))
      INTO repair FROM unnest(names, events) g (name, event)
      LEFT JOIN pg_trigger t ON t.tgrelid = item.name AND t.tgname = g.name AND t.tgfoid = guard;
      remedy := format('Run %s.', repair);
      RETURN NEXT;
    END IF;
    -- With no policy, row security hides the passwords even from pg_read_all_data.
    IF item.relname = ANY (private) AND NOT item.relrowsecurity THEN
      problem := format('table %s no longer hides its passwords', item.name);
      repair := format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', item.name);
      remedy := format('Run %s.', repair);
      RETURN NEXT;
    END IF;
    -- A server's role that saw no leases would pass the check of its clock.
    IF item.relname <> ALL (private) AND item.relrowsecurity THEN
      problem := format('table %s hides its rows', item.name);
      repair := format('ALTER TABLE %s DISABLE ROW LEVEL SECURITY', item.name);
      remedy := format('Run %s.', repair);
      RETURN NEXT;
    END IF;
    -- snowflake_home is unlogged so that a copy loses its row.
    IF item.relpersistence <> 'p' AND item.relname <> 'snowflake_home' THEN
      problem := format('table %s would lose its rows in a crash', item.name);
      repair := format('ALTER TABLE %s SET LOGGED', item.name);
      remedy := format('Run %s.', repair);
      RETURN NEXT;
    END IF;
  END LOOP;

  -- What is on a table: its columns, and the triggers, constraints, indexes, rules and the like.
  -- Foreign keys and child tables pass a write on to a table that anyone may have a trigger on.
  -- But no key of node_registry is ever changed or deleted, so a reference to it does nothing.
  repair := NULL;
  FOR item IN
    SELECT attached.classid, attached.objid, attached.refobjid::regclass AS name,
      min(used.refobjid) FILTER (WHERE attached.deptype <> 'n') AS used,
      bool_or(age(used.xmin) <= 0) AS is_recent
    FROM (
      SELECT d.classid, d.objid, d.refobjid, d.deptype FROM pg_depend d
      WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = ANY (tables)
        AND (d.deptype <> 'n' OR d.deptype = 'n' AND d.classid = 'pg_class'::regclass
            AND EXISTS (SELECT FROM pg_inherits WHERE (inhrelid, inhparent) = (d.objid, d.refobjid))
          OR d.deptype = 'n' AND d.classid = 'pg_constraint'::regclass
            AND (SELECT confrelid FROM pg_constraint WHERE oid = d.objid)
              NOT IN (0, coalesce(to_regclass('@extschema@.node_registry'), 0)))
      UNION ALL
      SELECT 'pg_class'::regclass, t, t, 'a' FROM unnest(tables) t
    ) attached, LATERAL (
      SELECT u.xmin, u.refclassid, u.refobjid FROM pg_depend u
      WHERE u.classid = attached.classid AND u.objid = attached.objid OFFSET 0
    ) used
    WHERE attached.deptype = 'n'
      OR attached.classid = 'pg_policy'::regclass
        AND (SELECT relname FROM pg_class WHERE oid = attached.refobjid) = ANY (private)
      OR used.refobjid <> attached.refobjid AND NOT (
        SELECT r.rolsuper FROM pg_roles r WHERE r.oid = CASE used.refclassid
          WHEN 'pg_proc'::regclass THEN (SELECT proowner FROM pg_proc WHERE oid = used.refobjid)
          WHEN 'pg_class'::regclass THEN (SELECT relowner FROM pg_class WHERE oid = used.refobjid)
          WHEN 'pg_type'::regclass THEN (SELECT typowner FROM pg_type WHERE oid = used.refobjid)
          WHEN 'pg_operator'::regclass
          THEN (SELECT oprowner FROM pg_operator WHERE oid = used.refobjid) END)
    GROUP BY 1, 2, 3
  LOOP
    problem := format('%s lets another role into table %s',
      pg_describe_object(item.classid, item.objid, 0), item.name);
    remedy := 'Drop it. Nothing but node_registry can be referenced, and what is on the extension''s '
      'tables can use only what a superuser owns.';
    culprit := item.used;
    is_new := item.is_recent;
    RETURN NEXT;
  END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_breaches IS
  'internal: each way in which the tables are not as the extension left them';

-- How a restored row joins the rows that are here, as when a migration has made the schema and a
-- dump brings only the data. The guard calls the function for the row's table, and discards rows of
-- a table that has none. Each returns false if the row meets no other, and can be inserted as it is.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_merge(restored @extschema@.snowflake_past_leases)
  RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (SELECT FROM @extschema@.snowflake_past_leases p WHERE p.id = restored.id)
    OR EXISTS (
      SELECT FROM @extschema@.snowflake_past_leases p
      WHERE p.node_id = restored.node_id AND p.valid_until = restored.valid_until
        AND p.valid_from = restored.valid_from AND p.holder = restored.holder);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_merge(@extschema@.snowflake_past_leases) IS
  'internal: skips a lease that the history has already';

-- Moving the mark of the lease that is here would not do: its holder's release moves it back.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_merge(restored @extschema@.node_registry)
  RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  here @extschema@.node_registry;
BEGIN
  SELECT * INTO here FROM @extschema@.node_registry r WHERE r.node_id = restored.node_id FOR UPDATE;
  IF NOT FOUND THEN
    RETURN false;
  ELSIF (here.claimed_at, here.holder) = (restored.claimed_at, restored.holder) THEN
    -- Two states of one lease. One that has ended here stays ended.
    UPDATE @extschema@.node_registry r SET valid_until = restored.valid_until,
      heartbeat_at = restored.heartbeat_at, holder_clock = restored.holder_clock,
      released_at = restored.released_at, token_hash = restored.token_hash
    WHERE r.node_id = restored.node_id AND r.token_hash IS NOT NULL
      AND r.valid_until <= restored.valid_until;
  ELSIF restored.valid_until > here.valid_until THEN
    PERFORM @extschema@._snowflake_record_grant(restored);
  ELSE
    INSERT INTO @extschema@.snowflake_past_leases
      (node_id, holder, host, valid_from, valid_until, holder_clock, grant_number, was_received)
    SELECT restored.node_id, restored.holder, restored.host, restored.valid_from,
      restored.valid_until, restored.holder_clock, restored.grant_number,
      @extschema@._snowflake_was_received(restored)
    WHERE NOT EXISTS (
      SELECT FROM @extschema@.snowflake_past_leases p
      WHERE p.node_id = restored.node_id AND p.valid_from = restored.valid_from
        AND p.holder = restored.holder);
  END IF;
  RETURN true;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_merge(@extschema@.node_registry) IS
  'internal: keeps the lease with the later mark, and puts the other in the history';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_merge(
  restored @extschema@.snowflake_registry_settings
) RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  wanted text := coalesce(restored.layout, 'default')::text;
  chosen text := @extschema@.snowflake_current_layout();
BEGIN
  -- Leases prove nothing here: a whole restore brings its own before it brings the layout.
  IF wanted <> chosen AND (EXISTS (SELECT FROM @extschema@.snowflake_claim)
    OR EXISTS (SELECT FROM @extschema@.snowflake_registry_settings s WHERE s.layout IS NOT NULL))
  THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'the restored layout differs from this database''s',
      DETAIL = format('The dump has %L, and this database has %L.', wanted, chosen),
      HINT = 'Restore into a database that was given the same layout before its first claim.';
  END IF;
  UPDATE @extschema@.snowflake_registry_settings s SET layout = coalesce(s.layout, restored.layout),
    has_joined = s.has_joined OR restored.has_joined,
    closed_until = greatest(s.closed_until, restored.closed_until);
  RETURN FOUND;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_merge(@extschema@.snowflake_registry_settings) IS
  'internal: refuses another layout, and keeps the later closing';

-- The numbering stays, since the dump may come from the database that has the other remainder. If
-- the dump's mark is kept elsewhere, the one here is behind it and must not be drawn from.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_merge(
  restored @extschema@.snowflake_segment_definitions
) RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE @extschema@.snowflake_segment_definitions d SET
    -- Servers know a registry's segment by its id. A transaction that made the segment does too.
    id = CASE WHEN restored.is_shared THEN restored.id
      WHEN d.is_shared OR age(d.xmin) <= 0 THEN d.id
      WHEN (d.stride, d.remainder) = (restored.stride, restored.remainder) THEN restored.id
      ELSE d.id END,
    users = d.users || ARRAY(SELECT unnest(restored.users) EXCEPT SELECT unnest(d.users)),
    is_shared = d.is_shared OR restored.is_shared, is_listed = d.is_listed OR restored.is_listed
  WHERE d.name = restored.name;
  RETURN FOUND;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_merge(@extschema@.snowflake_segment_definitions) IS
  'internal: keeps a segment''s numbering, and adds the restored rights';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_merge(
  restored @extschema@.snowflake_segment_marks
) RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  segment @extschema@.snowflake_segment_definitions;
  mark numeric;
BEGIN
  SELECT * INTO segment FROM @extschema@.snowflake_segment_definitions d WHERE d.name = restored.name;
  SELECT m.next_value INTO mark FROM @extschema@.snowflake_segment_marks m
  WHERE m.name = restored.name FOR UPDATE;
  IF NOT FOUND THEN
    IF segment.is_shared THEN
      RAISE WARNING USING
        MESSAGE = format('segment "%s" has its mark in the shared registry', restored.name),
        DETAIL = format('The restored mark, %s, does not move that one.', restored.next_value),
        HINT = 'Skip past it with snowflake_segment_reserve().';
    END IF;
    RETURN false;
  END IF;
  -- Whole strides keep the remainder. NULL, for no values left, is the greatest mark.
  IF (restored.next_value <= mark) IS NOT TRUE THEN
    mark := mark + div(restored.next_value - mark + segment.stride - 1, segment.stride) * segment.stride;
  END IF;
  UPDATE @extschema@.snowflake_segment_marks m
  SET next_value = CASE WHEN mark < 2::numeric ^ 63 THEN mark::bigint END WHERE m.name = restored.name;
  RETURN true;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_merge(@extschema@.snowflake_segment_marks) IS
  'internal: keeps the greater mark';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_merge(
  restored @extschema@.snowflake_segment_remainders
) RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE @extschema@.snowflake_segment_remainders r SET used = r.used || restored.used
  WHERE r.name = restored.name;
  RETURN FOUND;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_merge(@extschema@.snowflake_segment_remainders) IS
  'internal: keeps every remainder that was ever listed';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_merge(restored @extschema@.snowflake_counter_days)
  RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE @extschema@.snowflake_counter_days c
  SET next_count = greatest(c.next_count, restored.next_count)
  WHERE c.name = restored.name AND c.day = restored.day;
  RETURN FOUND;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_merge(@extschema@.snowflake_counter_days) IS
  'internal: keeps the greater count';

-- Things that users make which break later: publications of the extension's tables, and constraints
-- that a restore cannot check. Making one warns, and snowflake_checkup() lists them.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_members_in(catalog regclass) RETURNS oid[]
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT d.objid FROM pg_depend d
    WHERE d.refclassid = 'pg_extension'::regclass AND d.classid = catalog AND d.deptype = 'e'
      AND d.refobjid = (SELECT e.oid FROM pg_extension e WHERE e.extname = 'snowflake'));
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_members_in IS
  'internal: the extension''s objects in one catalog';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_publications()
  RETURNS TABLE (problem text, remedy text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('publication "%s" has tables of extension "snowflake", and stops a subscriber that '
      'lacks them', p.pubname),
    format('Run CREATE EXTENSION snowflake SCHEMA %s on each subscriber, which then ignores them. '
      'Or publish only your own tables.', '@extschema@')
  FROM pg_publication p
  WHERE p.puballtables OR EXISTS (
    SELECT FROM pg_get_publication_tables(p.pubname::text) t
    WHERE t.relid = ANY (@extschema@._snowflake_members_in('pg_class'::regclass)));
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_publications IS
  'internal: the publications that have the extension''s tables';

-- The guard would discard their rows, but PostgreSQL 18 then logs each heartbeat as a conflict, and
-- a subscription whose owner is no superuser stops at them. A subscription skips a table that it
-- does not list, as it does one that was published after its last refresh. No command leaves one
-- table out. One that is being copied is left alone, since its worker needs the row.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_leave_subscriptions() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  DELETE FROM pg_subscription_rel s
  WHERE s.srrelid = ANY (@extschema@._snowflake_members_in('pg_class'::regclass))
    AND (s.srsubstate = 'r' OR s.srsubstate = 'i' AND age(s.xmin) <= 0);
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_leave_subscriptions IS
  'internal: takes the extension''s tables out of every subscription';

-- A dump has the layout as a row, and may load it after the rows that a constraint decodes.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_layout_checks(constraints oid[])
  RETURNS TABLE (problem text, remedy text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  layout text;
  item record;
BEGIN
  FOR item IN
    SELECT DISTINCT d.objid, p.proname, p.proname IN (
      SELECT other.proname FROM pg_proc other
      WHERE other.proname = p.proname AND other.provolatile = 'i') AS takes_layout
    FROM pg_depend d JOIN pg_proc p ON p.oid = d.refobjid JOIN pg_constraint c ON c.oid = d.objid
    WHERE d.classid = 'pg_constraint'::regclass AND d.objid = ANY (constraints) AND c.convalidated
      AND d.refclassid = 'pg_proc'::regclass AND p.provolatile = 's'
      AND p.oid = ANY (@extschema@._snowflake_members_in('pg_proc'::regclass))
    ORDER BY 1, 2
  LOOP
    layout := @extschema@.snowflake_current_layout();
    EXIT WHEN layout = 'default'::text::@extschema@.snowflake_layout::text;
    problem := format('%s calls %s with no layout, so a restore may check it under the default one '
      'and load no rows', pg_describe_object('pg_constraint'::regclass, item.objid, 0), item.proname);
    remedy := format('Pass the layout, as in %s(..., %L).',
      CASE WHEN item.takes_layout THEN item.proname ELSE 'snowflake_time' END, layout);
    RETURN NEXT;
  END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_layout_checks IS
  'internal: those of the constraints that depend on a layout which a restore loads too late';

-- snowflake_checkup(), and one function for each thing that it looks at.
-- An error stops ids or values now. A warning may come to stop or repeat them.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_check_settings()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Loads the library, whose settings pg_settings then lists.
  PERFORM @extschema@._snowflake_max_clock_skew();
  RETURN QUERY
  WITH written (name, place, is_refused) AS (
    SELECT f.name, format('on line %s of %s', f.sourceline, substring(f.sourcefile FROM '[^/]*$')),
      f.error IS NOT NULL
    FROM pg_file_settings f
    UNION ALL
    SELECT split_part(entry, '=', 1),
      CASE s.setrole WHEN 0 THEN 'for this database' ELSE 'for role ' || s.setrole::regrole END, false
    FROM pg_db_role_setting s, unnest(s.setconfig) entry
    WHERE s.setdatabase IN (0, (SELECT d.oid FROM pg_database d WHERE d.datname = current_database()))
  )
  SELECT 'warning', format('setting %s, %s, %s', w.name, w.place,
      CASE WHEN k.name IS NULL THEN 'is unknown and has no effect' ELSE 'has an invalid value' END),
    'Correct or remove it.'
  FROM written w LEFT JOIN pg_settings k ON k.name = lower(w.name)
  WHERE w.name ILIKE 'snowflake.%' AND (k.name IS NULL OR w.is_refused) ORDER BY 2;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_check_settings IS 'internal: checks for stray settings';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_check_workers()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  slots integer := current_setting('max_worker_processes')::integer;
  -- Not what this session has SET.
  parallel integer := (SELECT s.reset_val::integer FROM pg_settings s WHERE s.name = 'max_parallel_workers');
  others bigint := (
    SELECT count(*) FROM pg_stat_activity a
    WHERE a.backend_type !~ ('^(snowflake|parallel worker|client|auto|wal|archiver|background writer'
      '|checkpointer|startup|io worker|slotsync|standalone|not init)'));
BEGIN
  IF slots = 0 OR parallel + others >= slots
    AND current_setting('shared_preload_libraries') !~ '(^|[\s,"/])snowflake(\.so)?($|[\s,"])'
  THEN
    RETURN QUERY SELECT CASE slots WHEN 0 THEN 'error' ELSE 'warning' END,
      format('the keeper may find no worker slot: max_worker_processes is %s, max_parallel_workers '
        'is %s and other workers use %s', slots, parallel, others),
      format('Set max_worker_processes to %s or more%s. Then restart the server.',
        parallel + others + current_setting('snowflake.max_keepers')::integer,
        CASE WHEN slots > 0 THEN ', or add snowflake to shared_preload_libraries' END);
  END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_check_workers IS
  'internal: checks that parallel queries leave a worker slot for the keeper';

-- The keeper gives up on a lock quickly and tries again, so it is seldom seen waiting.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_check_locks()
  RETURNS TABLE (problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  tables oid[] := @extschema@._snowflake_members_in('pg_class'::regclass);
BEGIN
  RETURN QUERY
  SELECT format('%s %s a lock on %s, which blocks the keeper',
      coalesce('process ' || l.pid, 'a prepared transaction'),
      CASE WHEN bool_and(l.granted) THEN 'holds' ELSE 'is queued for' END,
      string_agg(DISTINCT l.relation::regclass::text, ', ')),
    format('If it lasts, end that transaction%s.',
      ', or process ' || nullif(array_to_string(pg_blocking_pids(l.pid), ', '), '') || ' that it waits for')
  FROM pg_locks l
  WHERE l.database = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database())
    AND l.relation = ANY (tables || ARRAY(SELECT i.indexrelid FROM pg_index i WHERE i.indrelid = ANY (tables)))
    AND l.locktype = 'relation' AND l.pid IS DISTINCT FROM pg_backend_pid()
    AND l.mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
  GROUP BY l.pid ORDER BY l.pid;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_check_locks IS
  'internal: checks for locks that keep the tables from being written';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_check_lease(status @extschema@.snowflake_status)
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  see_errors CONSTANT text := 'Mend the cause, and the keeper resumes by itself.';
  silence interval := clock_timestamp() - status.last_heartbeat;
  is_needed boolean;
BEGIN
  IF status.state = 'refusing' THEN
    RETURN QUERY SELECT 'error', concat_ws(': ', 'no id can be made now', status.last_error),
      CASE WHEN status.last_error IS NULL THEN 'Call snowflake_nextval(), whose error names the cause.'
        ELSE see_errors END;
  -- A keeper that has left its place to another database's sends no heartbeat until it is needed.
  ELSIF status.last_error IS NOT NULL OR status.keeper_pid IS NOT NULL AND silence > status.lease / 2 THEN
    RETURN QUERY SELECT 'warning', concat_ws(': ',
        concat('the heartbeat is late', ', and ids stop at ' || status.valid_until), status.last_error),
      CASE WHEN status.last_error IS NULL
        THEN format('See what process %s waits for in pg_stat_activity.', status.keeper_pid)
        ELSE see_errors END;
  ELSIF status.state = 'unclaimed' AND NOT current_setting('snowflake.auto_claim')::boolean THEN
    is_needed := EXISTS (
      SELECT FROM pg_depend d
      WHERE d.classid = 'pg_attrdef'::regclass AND d.refclassid = 'pg_proc'::regclass AND d.refobjid IN (
        '@extschema@.snowflake_nextval()'::regprocedure, '@extschema@.snowflake_id()'::regprocedure));
    -- A database that only serves others as their registry, or only has segments, needs no claim.
    RETURN QUERY SELECT CASE WHEN is_needed THEN 'error' ELSE 'warning' END,
      'this database has not claimed a node id', 'As a superuser, call snowflake_claim_node().'
    WHERE is_needed OR NOT (EXISTS (SELECT FROM @extschema@.node_registry)
      OR EXISTS (SELECT FROM @extschema@.snowflake_segment_definitions)
      OR EXISTS (SELECT FROM @extschema@.snowflake_counter_days));
  END IF;
  IF status.layout_expires_at < now() + interval '2 years' THEN
    RETURN QUERY SELECT CASE WHEN status.layout_expires_at <= now() THEN 'error' ELSE 'warning' END,
      format('the layout''s time runs out at %s', status.layout_expires_at),
      'Move to a database whose layout has time left.';
  END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_check_lease IS
  'internal: checks the claim, the heartbeat and the layout''s expiry';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_nodes_in_use(pool int4range) RETURNS bigint
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_nodes_in_use';
COMMENT ON FUNCTION @extschema@._snowflake_nodes_in_use IS
  'internal: how many of a pool''s node ids the claim''s registry has leased';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_check_registry(status @extschema@.snowflake_status)
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  nearly_full CONSTANT numeric := 0.8;
  -- A pin is always full. Like a database with no claim, it may serve others from the default pool.
  has_pool boolean := upper(status.pool) - lower(status.pool) > status.lanes;
  pool int4range := CASE WHEN has_pool THEN status.pool
    ELSE @extschema@._snowflake_pool(NULL::integer, NULL::int4range, 1) END;
  size integer := upper(pool) - lower(pool);
BEGIN
  severity := 'warning';
  BEGIN
    RETURN QUERY SELECT severity, format('pool %s has %s of its %s node ids in use', pool, used, size),
      'Widen the pool, or release the leases of holders that are gone. See node_registry in the registry.'
    FROM @extschema@._snowflake_nodes_in_use(pool) used WHERE used >= nearly_full * size AND size > 1;
  EXCEPTION WHEN OTHERS THEN
    RETURN QUERY SELECT severity, format('the registry cannot be read: %s', SQLERRM),
      'Check the registry that snowflake_status shows. Ids stop when the lease ends.';
  END;
  RETURN QUERY
  SELECT severity, format('this registry is closed to new claims until %s', s.closed_until),
    'Wait until then, or call snowflake_close_registry(''0'').'
  FROM @extschema@.snowflake_registry_settings s WHERE s.closed_until > clock_timestamp()
  UNION ALL
  -- As after a data-only restore of a fleet's member, over a migration that made a bare claim.
  SELECT severity, 'this database has used a shared registry, but takes any node id from its own',
    'Claim again with that registry, or with a pool that no other server has.'
  FROM @extschema@.snowflake_registry_settings s, @extschema@.snowflake_claim c
  WHERE s.has_joined AND status.state <> 'unclaimed' AND num_nonnulls(c.registry, c.pool, c.node_id) = 0
  UNION ALL
  SELECT severity, format('%s of %s counter names are in use', count(DISTINCT c.name),
      @extschema@._snowflake_most_counters()),
    'Use fewer names, and call snowflake_forget_counters().'
  FROM @extschema@.snowflake_counter_days c
  HAVING count(DISTINCT c.name) >= nearly_full * @extschema@._snowflake_most_counters()
  UNION ALL
  SELECT 'error', format('the registry of segment "%s" is not known', d.name),
    CASE WHEN d.is_listed THEN 'Call snowflake_set_segment_registries().'
      ELSE 'Call snowflake_claim_node() with that registry.' END
  FROM @extschema@.snowflake_segment_definitions d
  WHERE CASE WHEN d.is_listed
    THEN NOT EXISTS (SELECT FROM @extschema@.snowflake_segment_registries r WHERE r.name = d.name)
    ELSE d.is_shared AND status.registry IS NULL END;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_check_registry IS
  'internal: checks that the registry has node ids and names to give';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_checkup()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
  SET lock_timeout = '500ms' AS $$
DECLARE
  status @extschema@.snowflake_status;
BEGIN
  -- With a breach, to call or read anything more could run another role's code.
  RETURN QUERY SELECT 'error', b.problem, b.remedy FROM @extschema@._snowflake_breaches() b;
  IF FOUND THEN
    RETURN;
  END IF;
  RETURN QUERY SELECT * FROM @extschema@._snowflake_check_settings();
  -- The rest is the primary's to report and to mend.
  IF pg_is_in_recovery() THEN
    RETURN;
  END IF;
  RETURN QUERY
  SELECT * FROM @extschema@._snowflake_check_workers()
  UNION ALL
  SELECT 'warning', format('event trigger %s does not always fire', t.evtname),
    format('Run ALTER EVENT TRIGGER %I ENABLE ALWAYS.', t.evtname)
  FROM pg_event_trigger t
  WHERE t.oid = ANY (@extschema@._snowflake_members_in('pg_event_trigger'::regclass)) AND t.evtenabled <> 'A'
  UNION ALL
  SELECT 'warning', * FROM @extschema@._snowflake_publications()
  UNION ALL
  SELECT 'warning', * FROM @extschema@._snowflake_layout_checks(
    ARRAY(SELECT c.oid FROM pg_constraint c WHERE c.contype = 'c'))
  UNION ALL
  SELECT 'warning', * FROM @extschema@._snowflake_check_locks();
  BEGIN
    SELECT * INTO status FROM @extschema@.snowflake_status;
    RETURN QUERY SELECT * FROM @extschema@._snowflake_check_lease(status);
    RETURN QUERY SELECT * FROM @extschema@._snowflake_check_registry(status);
  -- The checkup must not stay in the queue that it reports.
  EXCEPTION WHEN lock_not_available THEN
    RETURN QUERY SELECT 'warning', 'a lock kept the checkup from finishing', 'Run it again.';
  END;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_checkup() IS
  'each thing here that could stop ids or repeat one, with its remedy';

-- Keeps the tokens that holders send out of the server's log: see src/extension/functions/tokens.cpp.

CREATE OR REPLACE FUNCTION @extschema@._snowflake_hide_token(internal) RETURNS internal
  LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_hide_token';
COMMENT ON FUNCTION @extschema@._snowflake_hide_token IS
  'internal: keeps the parameters of a statement that has a token out of the log';

ALTER FUNCTION @extschema@.snowflake_heartbeat(uuid, timestamptz)
  SUPPORT @extschema@._snowflake_hide_token;
ALTER FUNCTION @extschema@.snowflake_release_lease(uuid, timestamptz)
  SUPPORT @extschema@._snowflake_hide_token;
ALTER FUNCTION @extschema@._snowflake_heartbeat_if_current(uuid, timestamptz)
  SUPPORT @extschema@._snowflake_hide_token;

-- The event triggers that hold the rules of guard.sql.

-- Three commands would let a role that is no superuser put its own code in the keeper's way.
-- Function bodies name the schema, which the database's owner may be able to rename and replace.
-- GRANT ALL ON ALL TABLES includes the right to add or replace triggers. And REASSIGN OWNED can hand
-- a role the extension itself, whose members become a superuser's.
-- This runs as the command's role, which may have no right to call anything of the extension.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_guard_ddl() RETURNS event_trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT EXISTS (
    SELECT FROM pg_extension e
    WHERE e.extname = 'snowflake' AND e.extnamespace = to_regnamespace('@extschema@')
  ) THEN
    RAISE dependent_objects_still_exist USING
      MESSAGE = 'cannot rename the schema of extension "snowflake"',
      DETAIL = 'Its functions find each other by that name.',
      HINT = 'Move your own objects to a new schema instead.';
  END IF;
  IF (SELECT r.rolsuper FROM pg_roles r WHERE r.rolname = current_user) THEN
    -- The function that takes the others back runs as its owner, so it cannot take itself back.
    IF (SELECT p.proowner <> 10 FROM pg_proc p
        WHERE p.oid = to_regprocedure('@extschema@._snowflake_after_ddl()'))
    THEN
      EXECUTE format('ALTER FUNCTION %s._snowflake_after_ddl() OWNER TO %s', '@extschema@', 10::regrole);
    END IF;
    RETURN;
  END IF;
  IF EXISTS (
    SELECT FROM pg_event_trigger_ddl_commands() c
    WHERE c.classid = 'pg_extension'::regclass AND c.object_identity = 'snowflake'
  ) THEN
    RAISE insufficient_privilege USING MESSAGE = 'must be superuser to alter extension "snowflake"',
      DETAIL = 'Its members run as a superuser.', HINT = 'Ask a superuser to do it.';
  END IF;
  IF EXISTS (
    SELECT FROM pg_event_trigger_ddl_commands() c
    JOIN pg_trigger t ON (t.tableoid, t.oid) = (c.classid, c.objid)
    JOIN pg_depend d ON (d.classid, d.objid) = ('pg_class'::regclass, t.tgrelid)
    JOIN pg_extension e ON (e.tableoid, e.oid) = (d.refclassid, d.refobjid)
    WHERE e.extname = 'snowflake'
  ) THEN
    RAISE insufficient_privilege USING
      MESSAGE = 'cannot put a trigger on a table of extension "snowflake"',
      DETAIL = 'It would run as a superuser.', HINT = 'Read the table instead.';
  END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_guard_ddl() IS
  'internal: keeps the schema''s name, and other roles'' triggers off the tables';

-- A sweep over every table is undone and not refused, so that it goes on with the user's own.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_repair(touched oid[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  breach record;
BEGIN
  FOR breach IN SELECT * FROM @extschema@._snowflake_breaches() b WHERE b.repair IS NOT NULL LOOP
    EXECUTE breach.repair;
    IF touched IS NOT NULL THEN
      RAISE NOTICE USING MESSAGE = format('%s, which extension "snowflake" has undone', breach.problem),
        HINT = 'Leave its objects out of commands that go over a whole schema.';
      -- The repair has fired the event trigger again, which has seen to the rest.
      RETURN;
    END IF;
  END LOOP;
  -- An older breach must not keep a superuser from dropping one thing after another.
  SELECT * INTO breach FROM @extschema@._snowflake_breaches() b
  WHERE touched IS NULL OR b.is_new OR b.culprit = ANY (touched);
  IF FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = breach.problem,
      DETAIL = 'Extension "snowflake" writes that table as a superuser.', HINT = breach.remedy;
  END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_repair IS
  'internal: closes breaches, and refuses those that a command on these objects, or NULL for any, made';

-- Every DDL command of the database pays for this, so it first asks whether one came near the tables.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_after_ddl() RETURNS event_trigger
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  command record;
  touched oid[] := '{}'::oid[];
  hazard record;
  dependents oid[] := '{}'::oid[];
  used oid[];
BEGIN
  FOR command IN
    SELECT c.classid, c.objid FROM pg_event_trigger_ddl_commands() c
    WHERE NOT c.in_extension AND c.objid IS NOT NULL
  LOOP
    -- The extension's objects among: this one, what it depends on, and what its dependents do.
    WITH near (classid, objid) AS (
      SELECT command.classid, command.objid
      UNION ALL
      SELECT d.classid, d.objid FROM pg_depend d
      WHERE d.refclassid = command.classid AND d.refobjid = command.objid
    )
    SELECT array_agg(u.refclassid) FILTER (WHERE u.refclassid <> 'pg_proc'::regclass),
      dependents || array_agg(near.objid) FILTER (WHERE near.classid = 'pg_constraint'::regclass)
    INTO used, dependents
    FROM near, LATERAL (
      SELECT d.refclassid, d.refobjid FROM pg_depend d
      WHERE d.classid = near.classid AND d.objid = near.objid OFFSET 0
    ) u
    WHERE (SELECT e.oid FROM pg_extension e WHERE e.extname = 'snowflake') IN (u.refobjid, (
      SELECT m.refobjid FROM pg_depend m
      WHERE m.classid = u.refclassid AND m.objid = u.refobjid AND m.deptype = 'e'));
    IF used IS NOT NULL THEN
      touched := touched || command.objid;
    END IF;
  END LOOP;

  IF touched <> '{}' OR TG_TAG = 'DROP TRIGGER' THEN
    PERFORM @extschema@._snowflake_repair(touched);
  END IF;
  IF TG_TAG LIKE '% SUBSCRIPTION' THEN
    PERFORM @extschema@._snowflake_leave_subscriptions();
  ELSIF TG_TAG LIKE '% PUBLICATION' OR dependents <> '{}' THEN
    FOR hazard IN
      SELECT * FROM @extschema@._snowflake_publications() WHERE TG_TAG LIKE '% PUBLICATION'
      UNION ALL
      SELECT * FROM @extschema@._snowflake_layout_checks(ARRAY(
        SELECT c.oid FROM pg_constraint c WHERE c.oid = ANY (dependents) AND age(c.xmin) <= 0))
    LOOP
      RAISE WARNING USING MESSAGE = hazard.problem, HINT = hazard.remedy;
    END LOOP;
  END IF;
END
$$;
COMMENT ON FUNCTION @extschema@._snowflake_after_ddl() IS
  'internal: repairs what a command did to the extension, and warns of what will break later';

DROP EVENT TRIGGER IF EXISTS snowflake_guard;
DROP EVENT TRIGGER IF EXISTS snowflake_repair;

-- The first repair puts the guards on the tables, and takes the objects from the installing role.
DO $$
DECLARE
  hazard record;
BEGIN
  PERFORM @extschema@._snowflake_repair(NULL::oid[]);
  PERFORM @extschema@._snowflake_leave_subscriptions();
  FOR hazard IN SELECT * FROM @extschema@._snowflake_publications() LOOP
    RAISE WARNING USING MESSAGE = hazard.problem, HINT = hazard.remedy;
  END LOOP;
END
$$;

CREATE EVENT TRIGGER snowflake_guard ON ddl_command_end
  WHEN TAG IN ('ALTER EXTENSION', 'ALTER FUNCTION', 'ALTER ROUTINE', 'ALTER SCHEMA', 'CREATE TRIGGER')
  EXECUTE FUNCTION @extschema@._snowflake_guard_ddl();
COMMENT ON EVENT TRIGGER snowflake_guard IS 'internal: protects the keeper from other roles'' code';

-- Event triggers fire in the order of their names, so a renamed schema is refused before this runs.
CREATE EVENT TRIGGER snowflake_repair ON ddl_command_end
  EXECUTE FUNCTION @extschema@._snowflake_after_ddl();
COMMENT ON EVENT TRIGGER snowflake_repair IS 'internal: keeps the guards and owners as they are';

-- pg_upgrade fails on an event trigger whose owner is no longer a superuser.
DO $$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY '{snowflake_guard,snowflake_repair}'::text[] LOOP
    EXECUTE format('ALTER EVENT TRIGGER %1$I OWNER TO %2$s; ALTER EVENT TRIGGER %1$I ENABLE ALWAYS',
      name, 10::regrole);
  END LOOP;
END
$$;

-- Rights. A function whose name begins with an underscore is closed to PUBLIC, unless its comment
-- begins with one of these:
--   open:        users' own calls reach it, with their rights
--   protocol 1:  servers and programs call it across the network (docs/protocol.md)

DO $$
DECLARE
  -- Nobody but a superuser may call these until granted.
  restricted CONSTANT name[] := ARRAY[
    'snowflake_acquire_lease', 'snowflake_audit', 'snowflake_close_registry',
    'snowflake_create_segment', 'snowflake_explain', 'snowflake_forget_counters',
    'snowflake_heartbeat', 'snowflake_prune_history', 'snowflake_release_lease',
    'snowflake_release_node', 'snowflake_revoke_lease', 'snowflake_set_layout'
  ];
  for_monitors CONSTANT name[] := ARRAY['snowflake_audit', 'snowflake_explain'];
  member record;
  grantee text;
BEGIN
  FOR member IN
    SELECT CASE WHEN p.oid IS NULL THEN 'TABLE' ELSE 'FUNCTION' END AS kind, o.identity, p.proname,
      coalesce(c.relacl, p.proacl) AS acl,
      d.objid <> ALL (current_setting('snowflake_script.old_objects')::oid[]) AS is_new,
      CASE WHEN p.oid IS NULL THEN NOT c.relrowsecurity
        WHEN starts_with(p.proname, '_')
        THEN obj_description(p.oid, 'pg_proc') ~ '^(open|protocol \d+):' IS TRUE
        ELSE p.proname <> ALL (restricted) END AS is_public
    FROM @extschema@._snowflake_members() d
    LEFT JOIN pg_class c ON d.classid = 'pg_class'::regclass AND d.objid = c.oid
    LEFT JOIN pg_proc p ON d.classid = 'pg_proc'::regclass AND d.objid = p.oid
    CROSS JOIN pg_identify_object(d.classid, d.objid, 0) o
    WHERE coalesce(c.oid, p.oid) IS NOT NULL
  LOOP
    IF NOT member.is_new THEN
      IF starts_with(member.proname, '_') AND NOT member.is_public THEN
        EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', member.identity);
      END IF;
      CONTINUE;
    END IF;
    -- ALTER DEFAULT PRIVILEGES may have granted anything to anyone.
    FOR grantee IN
      SELECT 'PUBLIC' UNION
      SELECT a.grantee::regrole::text FROM aclexplode(member.acl) a
      WHERE a.grantee NOT IN (0, a.grantor)
    LOOP
      EXECUTE format('REVOKE ALL ON %s %s FROM %s', member.kind, member.identity, grantee);
    END LOOP;
    grantee := CASE WHEN member.is_public THEN 'PUBLIC'
      WHEN member.proname = ANY (for_monitors) THEN 'pg_monitor' END;
    IF grantee IS NOT NULL THEN
      EXECUTE format('GRANT %s ON %s %s TO %s',
        CASE member.kind WHEN 'TABLE' THEN 'SELECT' ELSE 'EXECUTE' END,
        member.kind, member.identity, grantee);
    END IF;
  END LOOP;
END
$$;

-- Views and SQL bodies bind their names as they are created, when someone else's function or
-- operator in the schema could be a better match than the built-in one.
DO $$
DECLARE
  intruder text;
BEGIN
  WITH RECURSIVE ours (classid, objid) AS (
    SELECT * FROM @extschema@._snowflake_members()
    UNION
    SELECT d.classid, d.objid FROM pg_depend d
    JOIN ours ON (d.refclassid, d.refobjid) = (ours.classid, ours.objid)
    WHERE d.deptype IN ('i', 'a')
  )
  SELECT pg_describe_object(d.refclassid, d.refobjid, 0) INTO intruder
  FROM pg_depend d JOIN ours USING (classid, objid)
  WHERE d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
    AND (d.refclassid, d.refobjid) NOT IN (TABLE ours);
  IF FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = format('cannot install beside %s', intruder),
      DETAIL = 'The extension would call it in place of a built-in one, as a superuser.',
      HINT = 'Install the extension in a schema of its own.';
  END IF;
END
$$;
