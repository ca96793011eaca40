
-- The node id that the generator holds. It is kept in sequences, because a move to another must outlast a
-- rollback and be seen from a snapshot of any age.
--
--   _snowflake_held   2^48, plus the node id above 16 bits for the lanes
--   _snowflake_stamp  stamp() as it was when that node id was chosen, plus 1 once node_registry shows it
--
-- Tools reset every sequence that they find, to NULL or a small number. So all that count are far from zero.

-- A position has 63 bits, and 49 hold any tick before the year 10000.
CREATE OR REPLACE FUNCTION snowflake_internal.terms_of(f @extschema@._snowflake_fields, held bigint)
  RETURNS @extschema@._snowflake_terms LANGUAGE sql IMMUTABLE
  RETURN CASE WHEN held >> 48 = 1::bigint THEN ROW((held >> 16 & 2147483647::bigint)::integer, (held & 65535::bigint)::integer,
    f, 63 - least(f.time_bits, 49), f.sequence_bits + bit_count(int8send((held & 65535::bigint) - 1::bigint))::integer
  )::@extschema@._snowflake_terms END;
COMMENT ON FUNCTION snowflake_internal.terms_of IS 'reads a value of _snowflake_held';

CREATE OR REPLACE FUNCTION snowflake_internal.held(node_id integer, lanes integer) RETURNS bigint LANGUAGE sql IMMUTABLE
  RETURN (1::bigint << 48) | (node_id::bigint << 16) | lanes::bigint;
COMMENT ON FUNCTION snowflake_internal.held IS 'makes a value of _snowflake_held';

CREATE OR REPLACE FUNCTION snowflake_internal.held_terms() RETURNS @extschema@._snowflake_terms
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  held bigint := pg_sequence_last_value('@extschema@._snowflake_held'::regclass);
BEGIN
  RETURN snowflake_internal.terms_of(@extschema@._snowflake_current_fields(), held);
END
$$;
COMMENT ON FUNCTION snowflake_internal.held_terms IS 'the node id last chosen, here or in the original of a copy';

-- Any start of the server changes it, because SQL cannot tell a clean one from that of a cold copy. The path of
-- the file differs in a restored dump and a TEMPLATE copy.
CREATE OR REPLACE FUNCTION snowflake_internal.stamp(held bigint) RETURNS bigint LANGUAGE sql
  RETURN CASE WHEN snowflake_internal.has_sign_of_life() THEN hashtextextended(
    pg_relation_filepath('@extschema@._snowflake_held'::regclass), timestamp_hash_extended(
      timezone('UTC'::text, pg_postmaster_start_time()), held # pg_sequence_last_value('@extschema@._snowflake_life'::regclass))
  ) << 1 END;
COMMENT ON FUNCTION snowflake_internal.stamp IS 'an even number that only this run of this database has';

CREATE OR REPLACE FUNCTION snowflake_internal.is_stamped(held bigint) RETURNS boolean LANGUAGE sql
  RETURN (pg_sequence_last_value('@extschema@._snowflake_stamp'::regclass) & -2::bigint = snowflake_internal.stamp(held)) IS TRUE;
COMMENT ON FUNCTION snowflake_internal.is_stamped IS 'whether that node id was chosen since the server started';

-- It is called immutable so that a connection works it out only when it plans. No connection that has drawn
-- outlives a crash or a restart.
CREATE OR REPLACE FUNCTION snowflake_internal.read_terms() RETURNS @extschema@._snowflake_terms
  LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  held bigint := pg_sequence_last_value('@extschema@._snowflake_held'::regclass);
BEGIN
  RETURN CASE WHEN snowflake_internal.is_stamped(held)
    THEN snowflake_internal.terms_of(@extschema@._snowflake_current_fields(), held) END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.read_terms IS 'held_terms, if they may be drawn under';

-- A plan depends on the functions that it inlines, and not on those that it folds to a constant. A change of
-- claim alters this one, so that every connection plans again.
CREATE OR REPLACE FUNCTION snowflake_internal.planned_terms() RETURNS @extschema@._snowflake_terms
  LANGUAGE sql STABLE RETURN snowflake_internal.read_terms();
COMMENT ON FUNCTION snowflake_internal.planned_terms IS 'read_terms, as of when the caller was planned';

CREATE OR REPLACE FUNCTION snowflake_internal.is_current() RETURNS boolean
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  held bigint := pg_sequence_last_value('@extschema@._snowflake_held'::regclass);
BEGIN
  RETURN snowflake_internal.is_stamped(held) AND snowflake_internal.last_tick() IS NOT NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.is_current IS 'whether the generator can go on with the node id that it holds';

-- A claim gives the shift a new file, whose number then differs from the sequence's oid. In a restored dump the two
-- are equal, and a TEMPLATE copy has another database's oid. A failover and pg_upgrade keep all three.
CREATE OR REPLACE FUNCTION snowflake_internal.has_claim() RETURNS boolean LANGUAGE sql STABLE
  RETURN EXISTS (SELECT FROM @extschema@.snowflake_claim c WHERE c.database_oid = snowflake_internal.this_database()
      AND c.claim_id >> 31 = '@extschema@.snowflake_claim'::regclass::oid::bigint)
    AND pg_relation_filenode('@extschema@._snowflake_shift'::regclass) <> '@extschema@._snowflake_shift'::regclass::oid;
COMMENT ON FUNCTION snowflake_internal.has_claim IS 'whether this database, or its physical original, has claimed';

CREATE OR REPLACE FUNCTION snowflake_internal.own_nodes() RETURNS int4range
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  -- First, because it waits for a claim that is under way.
  t @extschema@._snowflake_terms := snowflake_internal.held_terms();
BEGIN
  RETURN CASE WHEN t.node_id IS NOT NULL AND snowflake_internal.has_claim() THEN int4range(t.node_id, t.node_id + t.lanes) END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.own_nodes IS 'the generator''s node ids, which node_registry may not show yet';
