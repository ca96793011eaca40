
-- Who may do what. api/grants.sql has the grants themselves.

CREATE OR REPLACE FUNCTION snowflake_internal.grantee(role_id oid) RETURNS text LANGUAGE sql STABLE STRICT
  RETURN CASE WHEN role_id = 0::oid THEN 'PUBLIC' ELSE quote_ident(pg_get_userbyid(role_id)) END;
COMMENT ON FUNCTION snowflake_internal.grantee IS 'a role as GRANT names it';

CREATE OR REPLACE FUNCTION snowflake_internal.restore_rights(users_grants jsonb) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statement text;
BEGIN
  FOR statement IN
    SELECT DISTINCT format('REVOKE ALL ON %s %s FROM %s CASCADE', o.kind, o.name,
      snowflake_internal.grantee(a.grantee))
    FROM snowflake_internal.members() m, LATERAL (
      SELECT 'FUNCTION', p.oid::regprocedure::text, p.proowner, coalesce(p.proacl, acldefault('f', p.proowner))
      FROM pg_proc p WHERE (p.tableoid, p.oid) = (m.classid, m.objid)
      UNION ALL SELECT 'TABLE', c.oid::regclass::text, c.relowner,
        c.relacl || ARRAY(SELECT unnest(t.attacl) FROM pg_attribute t WHERE t.attrelid = c.oid)
      FROM pg_class c WHERE (c.tableoid, c.oid) = (m.classid, m.objid)
      UNION ALL SELECT 'SCHEMA', n.nspname::text, n.nspowner, n.nspacl
      FROM pg_namespace n WHERE (n.tableoid, n.oid) = (m.classid, m.objid)
    ) o (kind, name, owner, acl), aclexplode(nullif(o.acl, '{}')) a
    WHERE a.grantee <> o.owner
  LOOP
    EXECUTE statement;
  END LOOP;
  PERFORM snowflake_internal.grant_rights();

  -- pg_dump leaves out the rights that it takes for an extension's own.
  PERFORM snowflake_internal.record_as_ours(false);
  FOR statement IN
    SELECT format('GRANT EXECUTE ON FUNCTION %s TO %s %s', p.oid::regprocedure,
      snowflake_internal.grantee(g.grantee), CASE WHEN g.is_grantable THEN 'WITH GRANT OPTION' END)
    FROM jsonb_to_recordset(users_grants) g (proname name, grantee oid, is_grantable boolean, ordinality bigint)
    JOIN pg_proc p USING (proname)
    WHERE p.oid = ANY (snowflake_internal.members_in('pg_proc')) ORDER BY g.ordinality
  LOOP
    EXECUTE statement;
  END LOOP;
  PERFORM snowflake_internal.record_as_ours(true);
END
$$;
COMMENT ON FUNCTION snowflake_internal.restore_rights IS
  'takes every right back, and then makes snowflake''s grants and those of users_grants()';

CREATE OR REPLACE FUNCTION snowflake_internal.check_owner(function_name text) RETURNS void
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT pg_has_role(snowflake_internal.owner(), 'USAGE') THEN
    RAISE insufficient_privilege USING
      MESSAGE = format('must be the owner of snowflake to call %s()', function_name),
      DETAIL = 'It decides which values this whole database may hand out.',
      HINT = format('Call it as %s.', snowflake_internal.owner());
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_owner IS 'refuses all but the owner and its members';

CREATE OR REPLACE FUNCTION snowflake_internal.check_may_call(caller name, function_name name) RETURNS void
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF NOT EXISTS (
    SELECT FROM pg_proc p WHERE p.proname = function_name AND p.proowner = snowflake_internal.owner()
      AND p.pronamespace = snowflake_internal.own_schema() AND has_function_privilege(caller, p.oid, 'EXECUTE'))
  THEN
    RAISE insufficient_privilege USING MESSAGE = format('permission denied for function %s', function_name),
      DETAIL = 'This takes the same right as that function does.',
      HINT = format('Its owner can GRANT EXECUTE ON FUNCTION %s TO %I.', function_name, caller);
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_may_call IS 'asks for EXECUTE on a documented function';
