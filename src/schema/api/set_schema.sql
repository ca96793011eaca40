
-- Every object keeps its oid, so users' defaults, views, indexes and grants follow it. Only the text of
-- our own functions names the schema.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_set_schema(schema name) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
  SET standard_conforming_strings = on SET check_function_bodies = off AS $$
DECLARE
  source regnamespace := snowflake_internal.own_schema();
  mention text := format('(?<![\w"])("?)%s\1\.(?=_?snowflake_|node_registry|[=<])',
    regexp_replace((parse_ident(source::text))[1], '\W', '\\\&', 'g'));
  functions oid[] := snowflake_internal.members_in('pg_proc');
  target regnamespace;
  statement text;
  shut_out text;
BEGIN
  PERFORM snowflake_internal.check_owner('snowflake_set_schema');
  IF (schema ~ '^[^"''$\\%@[:cntrl:]]+$' AND schema !~ '^(pg_|snowflake_internal$)') IS NOT TRUE THEN
    RAISE invalid_schema_name USING MESSAGE = format('cannot move snowflake to schema %L', schema),
      HINT = 'Choose a name that is not reserved, and has none of these characters: " '' $ \ % @';
  END IF;
  IF to_regnamespace(quote_ident(schema)) IS NULL THEN
    EXECUTE format('CREATE SCHEMA %1$I AUTHORIZATION %2$s; GRANT USAGE ON SCHEMA %1$I TO PUBLIC',
      schema, snowflake_internal.owner());
  END IF;
  target := quote_ident(schema)::regnamespace;
  IF target = source THEN
    RETURN;
  END IF;
  PERFORM snowflake_internal.begin_move(target);
  PERFORM snowflake_internal.open_schema(target);
  SELECT string_agg(snowflake_internal.grantee(a.grantee), ', ') INTO shut_out
  FROM pg_namespace n, aclexplode(n.nspacl) a
  WHERE n.oid = source AND a.privilege_type = 'USAGE' AND a.grantee <> n.nspowner
    AND NOT has_schema_privilege(a.grantee, target, 'USAGE');
  IF shut_out IS NOT NULL THEN
    RAISE insufficient_privilege USING MESSAGE = format('%s could not use snowflake in schema %s', shut_out, target),
      DETAIL = 'Only a schema that holds nothing of yours is opened for you.',
      HINT = format('Choose a new schema, or first run GRANT USAGE ON SCHEMA %s TO %s.', target, shut_out);
  END IF;

  -- A table's row type and a type's array follow their parents. The plain edition's operators may be in
  -- the target already.
  FOR statement IN
    SELECT format('ALTER %s %s SET SCHEMA %s', o.type, o.identity, target)
    FROM snowflake_internal.members() m, pg_identify_object(m.classid, m.objid, 0) o
    WHERE o.schema = source::text AND NOT EXISTS (
        SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = (m.classid, m.objid, 'i'))
      AND CASE o.type WHEN 'operator' THEN to_regoperator(overlay(o.identity PLACING target::text
        FROM 1 FOR length(source::text))) IS NULL ELSE true END
    -- A signature names its types' schema, so the types go last.
    ORDER BY o.type IN ('table', 'view', 'type'), o.type
  LOOP
    EXECUTE statement;
  END LOOP;
  FOR statement IN
    SELECT regexp_replace(pg_get_functiondef(p.oid), mention, target::text || '.', 'g')
    FROM pg_proc p WHERE p.oid = ANY (functions) AND p.prosrc ~ mention
  LOOP
    EXECUTE statement;
  END LOOP;
  PERFORM snowflake_internal.end_move();
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_set_schema(name) IS 'moves snowflake''s objects to another schema';
