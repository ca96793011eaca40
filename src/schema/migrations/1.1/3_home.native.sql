
-- See src/extension/lease/home.hpp. Unlogged, so that no standby, base backup or subscriber gets it.
CREATE UNLOGGED TABLE @extschema@.snowflake_home (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  place text NOT NULL,
  since timestamptz NOT NULL
);
COMMENT ON TABLE @extschema@.snowflake_home IS 'internal: tells this registry from a copy of it';
