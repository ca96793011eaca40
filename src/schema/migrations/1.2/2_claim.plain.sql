
-- The claim and the settings leave the bodies of functions, where they made the schemas of two
-- databases differ. plain/terms.sql says what the sequences hold.

CREATE SEQUENCE @extschema@._snowflake_held MINVALUE 0;
COMMENT ON SEQUENCE @extschema@._snowflake_held IS 'internal: the generator''s node id and lanes';
CREATE SEQUENCE @extschema@._snowflake_stamp MINVALUE -9223372036854775808 START 0;
COMMENT ON SEQUENCE @extschema@._snowflake_stamp IS 'internal: the start of the server that chose that node id';
CREATE SEQUENCE @extschema@._snowflake_checkpoints MINVALUE 0;
COMMENT ON SEQUENCE @extschema@._snowflake_checkpoints IS 'internal: tells time that passed from a leap of the clock';

CREATE TABLE @extschema@._snowflake_configuration (name text PRIMARY KEY, value interval);
COMMENT ON TABLE @extschema@._snowflake_configuration IS 'internal: the settings that were changed';

-- The counter runs down from here on, so that lastval() is no row's key.
DO $$
DECLARE
  last_place bigint := pg_sequence_last_value('@extschema@._snowflake_shift')
    + pg_sequence_last_value('@extschema@._snowflake_counter');
  own_id bigint := '@extschema@.snowflake_claim'::regclass::oid::bigint << 31;
  t record;
BEGIN
  ALTER SEQUENCE @extschema@._snowflake_counter INCREMENT -1 MINVALUE -9223372036854775807 RESTART;
  IF to_regprocedure('@extschema@._snowflake_claimed_terms()') IS NULL THEN
    RETURN;
  END IF;
  INSERT INTO @extschema@._snowflake_configuration
  SELECT s.key, s.value::float8 * interval '1 s' FROM jsonb_each_text(@extschema@._snowflake_configured()) s;
  FOR t IN SELECT * FROM @extschema@._snowflake_claimed_terms() c WHERE c.node_id IS NOT NULL LOOP
    ALTER SEQUENCE @extschema@._snowflake_shift RESTART;
    PERFORM setval('@extschema@._snowflake_held', (1::bigint << 48) | (t.node_id::bigint << 16) | t.lanes),
      setval('@extschema@._snowflake_shift', last_place + setval('@extschema@._snowflake_counter', -1::bigint << 48)
        - (t.node_id::bigint << 60 - (t.fields).node_bits));
    UPDATE @extschema@.snowflake_claim SET claim_id = own_id;
    UPDATE @extschema@.node_registry r SET token_hash = int8send(own_id)
    WHERE r.node_id BETWEEN t.node_id AND t.node_id + t.lanes - 1;
  END LOOP;
END
$$;
