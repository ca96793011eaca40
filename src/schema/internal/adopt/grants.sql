
-- snowflake_adopt: giving a recreated view the grants that it had, and no others.

-- In the order of the access lists, where a grant option comes before the grants made with it.
-- The number of a column is 0 for the relation itself.
CREATE OR REPLACE FUNCTION snowflake_internal.grant_list(relid oid)
  RETURNS TABLE (attnum integer, grantor oid, statement text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT list.attnum, g.grantor, format(
    CASE WHEN g.grantor = (SELECT c.relowner FROM pg_class c WHERE c.oid = relid)
      THEN 'GRANT %s ON %s TO %s%s'
      ELSE 'SET LOCAL ROLE %5$s; GRANT %1$s ON %2$s TO %3$s%4$s; SET LOCAL ROLE %6$I' END,
    string_agg(g.privilege_type || list.columns, ', ' ORDER BY g.ordinality),
    snowflake_internal.name(relid), snowflake_internal.grantee(g.grantee),
    CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END,
    g.grantor::regrole, current_setting('role'))
  FROM (
    SELECT 0, '', coalesce(c.relacl, acldefault('r', c.relowner))
    FROM pg_class c WHERE c.oid = relid
    UNION ALL
    SELECT a.attnum, format(' (%I)', a.attname), a.attacl
    FROM pg_attribute a WHERE a.attrelid = relid
  ) list(attnum, columns, acl), aclexplode(list.acl) WITH ORDINALITY g
  GROUP BY list.attnum, g.grantor, g.grantee, g.is_grantable
  ORDER BY list.attnum, min(g.ordinality);
END
$$;
COMMENT ON FUNCTION snowflake_internal.grant_list IS 'the grants on a relation and its columns';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_grant_statements(relid oid) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old_view record;
  default_grantees oid[];
BEGIN
  SELECT c.relowner, c.relnamespace, c.relacl IS NOT NULL
    OR EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = relid AND a.attacl IS NOT NULL)
    AS has_grants
  INTO old_view FROM pg_class c WHERE c.oid = relid;
  -- Not NULL if the caller's default privileges apply, even if all they do is revoke.
  SELECT array_agg(g.grantee) INTO default_grantees
  FROM pg_default_acl d LEFT JOIN LATERAL aclexplode(d.defaclacl) g ON true
  WHERE pg_get_userbyid(d.defaclrole) = current_user AND d.defaclobjtype = 'r'
    AND d.defaclnamespace IN (0, old_view.relnamespace);
  IF default_grantees IS NULL AND NOT old_view.has_grants THEN
    RETURN;
  END IF;

  RETURN QUERY
  SELECT format('REVOKE ALL ON %s FROM %s', snowflake_internal.name(relid),
    string_agg(DISTINCT snowflake_internal.grantee(grantee), ', '))
  FROM unnest(default_grantees || old_view.relowner) grantee;
  RETURN QUERY SELECT g.statement FROM snowflake_internal.grant_list(relid) g;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_grant_statements IS 'restores a view''s grants';
