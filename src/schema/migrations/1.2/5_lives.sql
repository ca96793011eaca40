
-- What tells a registry that it may have lost commits. internal/lives.sql says how.

CREATE SEQUENCE @extschema@._snowflake_life MINVALUE -9223372036854775808 START 0;
COMMENT ON SEQUENCE @extschema@._snowflake_life IS 'internal: when this database''s present life began';
CREATE SEQUENCE @extschema@._snowflake_place MINVALUE -9223372036854775808 START 0;
COMMENT ON SEQUENCE @extschema@._snowflake_place IS 'internal: where that life began';

DROP TABLE IF EXISTS @extschema@.snowflake_home;
CREATE UNLOGGED TABLE @extschema@._snowflake_sign_of_life (life bigint);
CREATE INDEX _snowflake_sign_of_life_idx ON @extschema@._snowflake_sign_of_life (life);
COMMENT ON TABLE @extschema@._snowflake_sign_of_life IS 'internal: a crash or a base backup empties it';

DO $$
DECLARE
  first_life bigint := setval('@extschema@._snowflake_life', -(extract(epoch FROM clock_timestamp()) * 1000000)::bigint);
  name text;
BEGIN
  FOREACH name IN ARRAY '{node_registry,snowflake_segment_marks,snowflake_counter_days}'::text[] LOOP
    EXECUTE format($sql$
      ALTER TABLE %1$s ADD life bigint;
      UPDATE %1$s SET life = %2$s;
      ALTER TABLE %1$s ALTER life SET DEFAULT pg_sequence_last_value(%3$L);
      COMMENT ON COLUMN %1$s.life IS 'the life of the registry in which it was granted or moved'
    $sql$, '@extschema@.' || name, first_life, '@extschema@._snowflake_life');
  END LOOP;
  FOREACH name IN ARRAY '{snowflake_segment_marks,snowflake_counter_days}'::text[] LOOP
    EXECUTE format($sql$
      ALTER TABLE %1$s ADD moved_at timestamptz, ADD hourly float8;
      COMMENT ON COLUMN %1$s.hourly IS 'about how many values were reserved in the hour up to moved_at'
    $sql$, '@extschema@.' || name);
  END LOOP;
END
$$;

ALTER TABLE @extschema@.node_registry ADD beat bigint;
COMMENT ON COLUMN @extschema@.node_registry.beat IS 'tells a holder from a copy of its memory';
