
-- Connection strings are stored encrypted. native/conninfo_key.sql says where the key is.

CREATE FOREIGN DATA WRAPPER snowflake_key;
COMMENT ON FOREIGN DATA WRAPPER snowflake_key IS 'internal: connects to nothing';
CREATE SERVER snowflake_key FOREIGN DATA WRAPPER snowflake_key;
COMMENT ON SERVER snowflake_key IS 'internal: its user mapping has the key to the stored connection strings';

-- pg_upgrade fails on a wrapper whose owner is no longer a superuser.
DO $$
BEGIN
  EXECUTE format('ALTER FOREIGN DATA WRAPPER snowflake_key OWNER TO %1$s; ALTER SERVER snowflake_key OWNER TO %1$s',
    10::regrole);
END
$$;

-- A connection that read a new row before it had heard of the key would take the claim for void.
LOCK TABLE @extschema@.snowflake_claim, @extschema@.snowflake_segment_registries;

CREATE FUNCTION snowflake_internal.encrypt_stored(conninfo text) RETURNS text LANGUAGE c STRICT
  AS 'MODULE_PATHNAME', 'snowflake_encrypt_conninfo';
-- The first call makes the key.
SELECT snowflake_internal.encrypt_stored(''::text);
UPDATE @extschema@.snowflake_claim SET registry = snowflake_internal.encrypt_stored(registry) WHERE registry IS NOT NULL;
UPDATE @extschema@.snowflake_segment_registries SET registries = ARRAY(
  SELECT snowflake_internal.encrypt_stored(r.conninfo) FROM unnest(registries) WITH ORDINALITY r (conninfo, place)
  ORDER BY r.place);
DROP FUNCTION snowflake_internal.encrypt_stored(text);

-- pg_read_all_data reads the key and pg_statistic, so that must have no sample of the strings.
ALTER TABLE @extschema@.snowflake_claim ALTER registry SET STATISTICS 0;
ALTER TABLE @extschema@.snowflake_segment_registries ALTER registries SET STATISTICS 0;
DELETE FROM pg_statistic WHERE starelid IN
  ('@extschema@.snowflake_claim'::regclass, '@extschema@.snowflake_segment_registries'::regclass);
