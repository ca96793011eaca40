
-- What snowflake_checkup() looks at only in the plain edition, which has no event trigger to refuse it.

CREATE OR REPLACE FUNCTION snowflake_internal.breaches() RETURNS TABLE (problem text, remedy text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('%s lets another role into table %s', pg_describe_object(t.tableoid, t.oid, 0), t.tgrelid::regclass),
    'Drop it. It runs with the rights of snowflake''s owner.'
  FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
  WHERE t.tgrelid = ANY (snowflake_internal.members_in('pg_class'))
    AND NOT pg_has_role(p.proowner, snowflake_internal.owner(), 'MEMBER');
END
$$;
COMMENT ON FUNCTION snowflake_internal.breaches IS 'other roles'' triggers on the tables';

CREATE OR REPLACE FUNCTION snowflake_internal.check_edition()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'warning', format('%s may change %s', snowflake_internal.grantee(a.grantee),
      string_agg(DISTINCT c.oid::regclass::text, ', ')),
    'Run snowflake-plain.sql again, which takes such rights back.'
  FROM pg_class c, aclexplode(c.relacl) a
  WHERE c.oid = ANY (snowflake_internal.members_in('pg_class')) AND a.grantee <> c.relowner
    AND a.privilege_type NOT IN ('SELECT', 'USAGE')
  GROUP BY a.grantee ORDER BY 2;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_edition IS 'checks for rights to write the tables and sequences';
