
-- A range of time as a range of ids.

CREATE OR REPLACE FUNCTION snowflake_internal.first_between(since timestamptz, until timestamptz)
  RETURNS bigint LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  f @extschema@._snowflake_fields := @extschema@._snowflake_current_fields();
  tick bigint := snowflake_internal.tick_from(f, least(since, until));
BEGIN
  RETURN snowflake_internal.id_of_tick(f, tick, false);
END
$$;
COMMENT ON FUNCTION snowflake_internal.first_between IS 'the lower bound of snowflake_between';

CREATE OR REPLACE FUNCTION snowflake_internal.last_between(since timestamptz, until timestamptz)
  RETURNS bigint LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  f @extschema@._snowflake_fields := @extschema@._snowflake_current_fields();
  tick bigint := snowflake_internal.tick_from(f, until) - 1;
BEGIN
  RETURN CASE WHEN snowflake_internal.tick_from(f, since) > tick THEN -1
    ELSE snowflake_internal.id_of_tick(f, tick, true) END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.last_between IS 'the upper bound of snowflake_between';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_between(id bigint, since timestamptz, until timestamptz)
  RETURNS boolean LANGUAGE sql STABLE PARALLEL SAFE
  RETURN id BETWEEN snowflake_internal.first_between(since, until)
    AND snowflake_internal.last_between(since, until);
COMMENT ON FUNCTION @extschema@.snowflake_between(bigint, timestamptz, timestamptz) IS
  'whether since <= the id''s time < until, as an index range';
