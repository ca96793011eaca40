
-- The registry, the claim and the marks.

CREATE TABLE @extschema@.node_registry (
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
CREATE INDEX node_registry_token_hash_idx ON @extschema@.node_registry (token_hash);
CREATE INDEX node_registry_grant_number_idx ON @extschema@.node_registry (grant_number);
CREATE INDEX node_registry_holder_idx ON @extschema@.node_registry (holder, grant_number);
COMMENT ON TABLE @extschema@.node_registry IS 'the latest lease on each node id ever granted';
COMMENT ON COLUMN @extschema@.node_registry.valid_until IS 'the node''s mark: no later lease starts before it';
COMMENT ON COLUMN @extschema@.node_registry.block_size IS 'how many node ids, or lanes, the lease has';
COMMENT ON COLUMN @extschema@.node_registry.holder_clock IS 'the latest time the holder may have put in an id';
COMMENT ON COLUMN @extschema@.node_registry.grant_number IS 'orders grants without trusting a clock';

CREATE TABLE @extschema@.snowflake_past_leases (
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
CREATE INDEX snowflake_past_leases_node_id_idx
  ON @extschema@.snowflake_past_leases (node_id, valid_until);
CREATE INDEX snowflake_past_leases_holder_idx
  ON @extschema@.snowflake_past_leases (holder, valid_until);
CREATE INDEX snowflake_past_leases_grant_idx
  ON @extschema@.snowflake_past_leases (holder, grant_number);
COMMENT ON TABLE @extschema@.snowflake_past_leases IS 'the leases that node_registry no longer shows';

-- It has no row until something is set, so that a restored dump can bring its own.
CREATE TABLE @extschema@.snowflake_registry_settings (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  layout @extschema@.snowflake_layout,
  has_joined boolean NOT NULL DEFAULT false,
  closed_until timestamptz
);
COMMENT ON TABLE @extschema@.snowflake_registry_settings IS
  'the layout if it is not the default, and until when new claims are refused';
COMMENT ON COLUMN @extschema@.snowflake_registry_settings.has_joined IS
  'whether a shared registry has granted this database a lease, which freezes the layout too';

-- Apart from the marks, so that a transaction that changes rights does not hold up the keeper.
CREATE TABLE @extschema@.snowflake_segment_definitions (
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
COMMENT ON TABLE @extschema@.snowflake_segment_definitions IS 'internal: each segment''s numbering and rights';

CREATE TABLE @extschema@.snowflake_segment_marks (
  name text COLLATE "C" PRIMARY KEY,
  next_value bigint
);
COMMENT ON TABLE @extschema@.snowflake_segment_marks IS
  'internal: each segment''s first value never reserved, or NULL if there is none left';

CREATE TABLE @extschema@.snowflake_counter_days (
  name text COLLATE "C",
  day bigint,
  next_count bigint NOT NULL,
  PRIMARY KEY (name, day)
);
COMMENT ON TABLE @extschema@.snowflake_counter_days IS
  'internal: each counter''s first count never reserved, for its latest UTC days since 1970';

-- Not dumped, and void where database_oid is another database's: a copy must claim for itself.
CREATE TABLE @extschema@.snowflake_claim (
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
COMMENT ON TABLE @extschema@.snowflake_claim IS 'internal: the arguments of snowflake_claim_node';

CREATE TABLE @extschema@.snowflake_segment_registries (
  name text COLLATE "C" PRIMARY KEY,
  registries text[] NOT NULL
);
COMMENT ON TABLE @extschema@.snowflake_segment_registries IS
  'internal: connection strings, which are private and not dumped';
