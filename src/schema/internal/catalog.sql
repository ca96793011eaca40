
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

-- restore_rights() gives a sequence a new file, whose number then differs from its oid until a dump is
-- restored. Version 1.1 has only the shift, which gets one from a claim. The extension has neither.
CREATE OR REPLACE FUNCTION snowflake_internal.has_rights_of_restore() RETURNS boolean
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  witness regclass := coalesce(to_regclass('@extschema@._snowflake_rights'), to_regclass('@extschema@._snowflake_shift'));
BEGIN
  RETURN (pg_relation_filenode(witness) = witness::oid) IS TRUE;
END
$$;
COMMENT ON FUNCTION snowflake_internal.has_rights_of_restore IS 'whether the rights are as a restore left them';

-- A restore of the plain edition gives every function to PUBLIC, or to the roles of the target's
-- default privileges. Nobody is told to grant snowflake_release_node, so it shows who they are, and
-- their grants are marked as unasked. The list has users' functions with such a name too, since only the
-- end of an upgrade can tell them from ours.
CREATE OR REPLACE FUNCTION snowflake_internal.users_grants() RETURNS jsonb
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  own_schema oid := snowflake_internal.own_schema();
  is_restored boolean := snowflake_internal.has_rights_of_restore();
BEGIN
  RETURN (
    WITH given AS (
      SELECT p.oid, p.proname, p.pronargs, a.grantee, a.is_grantable, a.ordinality
      FROM pg_proc p, aclexplode(coalesce(p.proacl, acldefault('f', p.proowner))) WITH ORDINALITY a
      WHERE p.pronamespace = own_schema AND starts_with(p.proname, 'snowflake_') AND a.grantee <> p.proowner
    ), unasked (grantee) AS (
      SELECT g.grantee FROM given g
      WHERE is_restored AND g.proname = 'snowflake_release_node' AND g.pronargs = 0 AND (g.grantee = 0 OR EXISTS (
        SELECT FROM pg_default_acl d, aclexplode(d.defaclacl) a
        WHERE d.defaclobjtype = 'f' AND a.grantee = g.grantee AND d.defaclnamespace IN (0, own_schema)))
    )
    SELECT jsonb_agg(g) FROM (SELECT *, grantee IN (TABLE unasked) AS is_unasked FROM given) g);
END
$$;
COMMENT ON FUNCTION snowflake_internal.users_grants IS 'who may execute each function that has a documented name';
