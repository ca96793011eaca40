
-- The claim and the settings leave the bodies of functions, where they made the schemas of two
-- databases differ. plain/claim.sql says what the sequences hold.

CREATE SEQUENCE @extschema@._snowflake_claimed_node MINVALUE 0;
COMMENT ON SEQUENCE @extschema@._snowflake_claimed_node IS 'internal: the claim''s node id and lanes';
CREATE SEQUENCE @extschema@._snowflake_claimed_in MINVALUE -9223372036854775808 START 0;
COMMENT ON SEQUENCE @extschema@._snowflake_claimed_in IS 'internal: the database that made the claim';

CREATE TABLE @extschema@._snowflake_configuration (name text PRIMARY KEY, value interval);
COMMENT ON TABLE @extschema@._snowflake_configuration IS 'internal: the settings that were changed';

DO $$
BEGIN
  IF to_regprocedure('@extschema@._snowflake_claimed_terms()') IS NOT NULL THEN
    PERFORM setval('@extschema@._snowflake_claimed_node', t.node_id::bigint << 16 | t.lanes),
      setval('@extschema@._snowflake_claimed_in', place[1]::bigint << 32 | place[3]::bigint)
    FROM @extschema@._snowflake_claimed_terms() t, @extschema@._snowflake_whereabouts() place
    WHERE t.node_id IS NOT NULL;
    INSERT INTO @extschema@._snowflake_configuration
    SELECT s.key, s.value::float8 * interval '1 s' FROM jsonb_each_text(@extschema@._snowflake_configured()) s;
  END IF;
END
$$;
