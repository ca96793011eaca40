
-- An error stops ids or values now. A warning may come to stop or repeat them.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_checkup()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
  SET lock_timeout = '500ms' AS $$
DECLARE
  status @extschema@.snowflake_status;
BEGIN
  -- With a breach, to call or read anything more could run another role's code.
  RETURN QUERY SELECT 'error', b.problem, b.remedy FROM snowflake_internal.breaches() b;
  IF FOUND THEN
    RETURN;
  END IF;
  RETURN QUERY SELECT * FROM snowflake_internal.check_edition();
  -- The rest is the primary's to report and to mend.
  IF pg_is_in_recovery() THEN
    RETURN;
  END IF;
  RETURN QUERY
  SELECT 'warning', * FROM snowflake_internal.publications()
  UNION ALL
  SELECT 'warning', b.blocker || ', which blocks the registry''s writes', b.remedy
  FROM snowflake_internal.blockers(false) b;
  BEGIN
    SELECT * INTO status FROM @extschema@.snowflake_status;
    RETURN QUERY SELECT * FROM snowflake_internal.check_lease(status);
    RETURN QUERY SELECT * FROM snowflake_internal.check_registry(status);
    RETURN QUERY SELECT 'warning', * FROM snowflake_internal.check_adoption();
  -- The checkup must not stay in the queue that it reports.
  EXCEPTION WHEN lock_not_available THEN
    RETURN QUERY SELECT 'warning', 'a lock kept the checkup from finishing', 'Run it again.';
  END;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_checkup() IS
  'each thing here that could stop ids or repeat one, with its remedy';
