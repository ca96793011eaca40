
CREATE OR REPLACE FUNCTION snowflake_internal.is_extension() RETURNS boolean LANGUAGE sql IMMUTABLE RETURN true;
COMMENT ON FUNCTION snowflake_internal.is_extension IS 'which edition this is';

CREATE OR REPLACE FUNCTION snowflake_internal.members() RETURNS TABLE (classid oid, objid oid)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT d.classid, d.objid FROM pg_depend d
  JOIN pg_extension e ON (d.refclassid, d.refobjid) = (e.tableoid, e.oid)
  WHERE e.extname = 'snowflake' AND d.deptype = 'e';
END
$$;
COMMENT ON FUNCTION snowflake_internal.members IS 'this edition''s objects';
