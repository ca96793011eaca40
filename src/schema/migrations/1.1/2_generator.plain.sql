
-- What the plain edition's generator stores. plain/generate.sql says how it works.

CREATE TYPE @extschema@._snowflake_fields AS (
  epoch_ms bigint, tick_ms bigint, time_bits integer, node_bits integer, datacenter_bits integer,
  sequence_bits integer, time_shift integer, node_shift integer, sequence_shift integer,
  max_id bigint, layout text
);
COMMENT ON TYPE @extschema@._snowflake_fields IS 'internal: a layout that has been read';

CREATE TYPE @extschema@._snowflake_terms AS (
  node_id integer, lanes integer, fields @extschema@._snowflake_fields,
  count_bits integer,  -- of a position, below its tick
  id_bits integer      -- of those, the ones that fit in an id
);
COMMENT ON TYPE @extschema@._snowflake_terms IS 'internal: what the generator needs of a claim';

-- The layout is part of the schema, so a schema-only dump keeps it. It is this function's body, which
-- the planner folds into every caller and which, unlike a row, is seen from a snapshot of any age.
CREATE FUNCTION @extschema@._snowflake_current_fields() RETURNS @extschema@._snowflake_fields
  LANGUAGE sql STABLE PARALLEL SAFE RETURN NULL::@extschema@._snowflake_fields;
COMMENT ON FUNCTION @extschema@._snowflake_current_fields IS 'open: this database''s layout, read';

CREATE SEQUENCE @extschema@._snowflake_counter CACHE 1;
COMMENT ON SEQUENCE @extschema@._snowflake_counter IS 'internal: counts draws. Never set it';
CREATE SEQUENCE @extschema@._snowflake_shift MINVALUE -9223372036854775807 START 0;
COMMENT ON SEQUENCE @extschema@._snowflake_shift IS 'internal: turns a draw into an id. Never set it';

-- Any role could take an advisory lock, and VACUUM would take a table's.
CREATE VIEW @extschema@._snowflake_shift_lock AS SELECT;
COMMENT ON VIEW @extschema@._snowflake_shift_lock IS 'internal: locked by whoever raises the shift';

-- Any role could take an advisory lock. A key in this table's index holds off others until its
-- transaction ends, even though the row is deleted at once.
CREATE TABLE @extschema@._snowflake_locks (kind "char", key integer, PRIMARY KEY (kind, key));
COMMENT ON TABLE @extschema@._snowflake_locks IS 'internal: always empty';
