
-- The claim, as the generator reads it. It is kept in two sequences, because a row would look
-- different from an old snapshot. A change restarts them, which a rollback undoes.
--
--   _snowflake_claimed_node  the node id, above 16 bits for the lanes
--   _snowflake_claimed_in    this_database() at the time of the claim

-- A claim gives the shift a new file, whose number then differs from the sequence's oid. In a
-- restored dump the two are equal, and a TEMPLATE copy has another database's oid. A failover and
-- pg_upgrade keep all three.
CREATE OR REPLACE FUNCTION snowflake_internal.this_database() RETURNS bigint
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  shift regclass := '@extschema@._snowflake_shift'::regclass;
BEGIN
  RETURN (SELECT d.oid FROM pg_database d WHERE d.datname = current_database())::bigint << 32
    | nullif(pg_relation_filenode(shift), shift::oid)::bigint;
END
$$;
COMMENT ON FUNCTION snowflake_internal.this_database IS 'what tells this database from its logical copies';

-- A position has 63 bits, and 49 hold any tick before the year 10000.
CREATE OR REPLACE FUNCTION snowflake_internal.count_bits() RETURNS integer LANGUAGE sql STABLE
  RETURN 63 - least((@extschema@._snowflake_current_fields()).time_bits, 49);
COMMENT ON FUNCTION snowflake_internal.count_bits IS 'how many bits of a position lie below its tick';

-- It is called immutable so that a connection works it out only when it plans.
CREATE OR REPLACE FUNCTION snowflake_internal.read_terms() RETURNS @extschema@._snowflake_terms
  LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  f @extschema@._snowflake_fields;
  claimed bigint;
BEGIN
  -- This waits for a claim that is under way, and holds off the next until the plan is made.
  PERFORM pg_sequence_last_value('@extschema@._snowflake_shift'::regclass);
  f := @extschema@._snowflake_current_fields();
  claimed := pg_sequence_last_value('@extschema@._snowflake_claimed_node'::regclass);
  IF pg_sequence_last_value('@extschema@._snowflake_claimed_in'::regclass) = snowflake_internal.this_database() THEN
    RETURN ROW((claimed >> 16)::integer, (claimed & 65535)::integer, f, snowflake_internal.count_bits(),
      f.sequence_bits + round(log(2, (claimed & 65535)::numeric))::integer);
  END IF;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.read_terms IS 'the claim, if it was made in this database';

-- A plan depends on the functions that it inlines, and not on those that it folds to a constant.
CREATE OR REPLACE FUNCTION snowflake_internal.claimed_terms() RETURNS @extschema@._snowflake_terms
  LANGUAGE sql STABLE RETURN snowflake_internal.read_terms();
COMMENT ON FUNCTION snowflake_internal.claimed_terms IS 'read_terms, until store_terms is called';

CREATE OR REPLACE FUNCTION snowflake_internal.store_terms(node_id integer, lanes integer) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  ALTER SEQUENCE @extschema@._snowflake_claimed_node RESTART;
  ALTER SEQUENCE @extschema@._snowflake_claimed_in RESTART;
  PERFORM setval('@extschema@._snowflake_claimed_node'::regclass, node_id::bigint << 16 | lanes),
    setval('@extschema@._snowflake_claimed_in'::regclass, snowflake_internal.this_database())
  WHERE node_id IS NOT NULL;
  -- This changes nothing, but makes every connection plan again.
  ALTER FUNCTION snowflake_internal.claimed_terms() STABLE;
END
$$;
COMMENT ON FUNCTION snowflake_internal.store_terms IS 'sets the claim, or with NULL removes it';
