
-- A server's last lease is looked up by its holder and host.
DROP INDEX @extschema@.snowflake_past_leases_holder_idx;
CREATE INDEX snowflake_past_leases_host_end_idx
  ON @extschema@.snowflake_past_leases (holder, host, valid_until);
CREATE INDEX snowflake_past_leases_host_grant_idx
  ON @extschema@.snowflake_past_leases (holder, host, grant_number);

CREATE TABLE @extschema@.snowflake_segment_remainders (
  name text COLLATE "C" PRIMARY KEY,
  listed text[] NOT NULL,
  used jsonb NOT NULL
);
COMMENT ON TABLE @extschema@.snowflake_segment_remainders IS
  'internal: the segment''s id in each listed registry, and the id that each remainder was ever used by';

COMMENT ON COLUMN @extschema@.snowflake_claim.lease IS 'zero for the default of a pool';
