
-- Counters, as their registry sees them.

-- Not automatic, because a clock that is wrong for a moment would sweep away today's counts.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_forget_counters() RETURNS bigint
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  today bigint := floor(extract(epoch FROM clock_timestamp()) / 86400);
  forgotten bigint;
BEGIN
  WITH removed AS (
    DELETE FROM @extschema@.snowflake_counter_days c WHERE c.day < today - 7 AND c.name IN (
      SELECT d.name FROM @extschema@.snowflake_counter_days d GROUP BY 1 HAVING max(d.day) < today - 7)
    RETURNING c.name
  )
  SELECT count(DISTINCT removed.name) INTO forgotten FROM removed;
  RETURN forgotten;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_forget_counters() IS
  'frees the names of counters that were not used for a week, and returns how many';

CREATE OR REPLACE FUNCTION @extschema@._snowflake_reserve_count(
  name text, day bigint, wanted bigint, seen bigint DEFAULT -1, OUT first bigint, OUT count bigint, OUT stride bigint
) LANGUAGE sql STRICT
  RETURN snowflake_internal.reserve_count(current_user::@extschema@._snowflake_current_role, name, day, wanted, seen);
COMMENT ON FUNCTION @extschema@._snowflake_reserve_count IS 'protocol: moves a counter''s mark for a server';
