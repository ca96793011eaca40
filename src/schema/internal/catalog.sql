
-- Finding snowflake's own objects. Each edition's members.sql lists them.

COMMENT ON SCHEMA snowflake_internal IS 'snowflake''s helpers, which each update replaces';

CREATE OR REPLACE FUNCTION snowflake_internal.own_schema() RETURNS regnamespace
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN quote_ident((parse_ident('@extschema@.node_registry'))[1])::regnamespace;
END
$$;
COMMENT ON FUNCTION snowflake_internal.own_schema IS 'the schema that snowflake was installed in';

CREATE OR REPLACE FUNCTION snowflake_internal.owner() RETURNS regrole
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT n.nspowner FROM pg_namespace n WHERE n.nspname = 'snowflake_internal');
END
$$;
COMMENT ON FUNCTION snowflake_internal.owner IS 'the role that owns snowflake''s objects';

CREATE OR REPLACE FUNCTION snowflake_internal.members_in(catalog regclass) RETURNS oid[]
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT m.objid FROM snowflake_internal.members() m WHERE m.classid = catalog);
END
$$;
COMMENT ON FUNCTION snowflake_internal.members_in IS 'snowflake''s objects in one catalog';

-- A restore of the plain edition gives every function to PUBLIC, or to the roles of the target's
-- default privileges. Nobody is told to grant snowflake_release_node, so it shows that this happened.
CREATE OR REPLACE FUNCTION snowflake_internal.users_grants() RETURNS jsonb
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    WITH given AS (
      SELECT p.proname, a.grantee, a.is_grantable, a.ordinality
      FROM pg_proc p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) WITH ORDINALITY a
      WHERE p.oid = ANY (snowflake_internal.members_in('pg_proc')) AND a.grantee <> p.proowner
        AND p.pronamespace = snowflake_internal.own_schema() AND starts_with(p.proname, 'snowflake_')
    ), unasked (grantee) AS (
      SELECT g.grantee FROM given g WHERE g.proname = 'snowflake_release_node' AND (g.grantee = 0
        OR NOT snowflake_internal.is_extension() AND EXISTS (
          SELECT FROM pg_default_acl d, aclexplode(d.defaclacl) a
          WHERE d.defaclobjtype = 'f' AND a.grantee = g.grantee
            AND d.defaclnamespace IN (0, snowflake_internal.own_schema())))
    )
    SELECT jsonb_agg(g ORDER BY g.proname, g.ordinality) FROM given g
    WHERE g.grantee NOT IN (TABLE unasked));
END
$$;
COMMENT ON FUNCTION snowflake_internal.users_grants IS 'who may execute each documented function';
