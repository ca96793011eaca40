-- Every right of anyone but the owner. The plain edition's list is test/plain/grants.out.
\pset format unaligned
\pset tuples_only on
CREATE EXTENSION snowflake;
SELECT o.name, string_agg(a.privilege_type || ' to ' || snowflake_internal.grantee(a.grantee), ', '
  ORDER BY a.privilege_type)
FROM snowflake_internal.members() m, LATERAL (
  SELECT CASE WHEN pronamespace = 'public'::regnamespace THEN oid::regprocedure::text ELSE oid::regproc::text END,
    proowner, coalesce(proacl, acldefault('f', proowner)) FROM pg_proc WHERE (tableoid, oid) = (m.classid, m.objid)
  UNION ALL SELECT relname, relowner, relacl FROM pg_class WHERE (tableoid, oid) = (m.classid, m.objid)
  UNION ALL SELECT nspname, nspowner, nspacl FROM pg_namespace WHERE (tableoid, oid) = (m.classid, m.objid)
) o (name, owner, acl), aclexplode(o.acl) a
WHERE a.grantee <> o.owner GROUP BY o.name ORDER BY o.name COLLATE "C";

-- The public face is small, and explain, audit and adopt can be granted by their names.
SELECT count(*) <= 40 FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND proname LIKE '\_%';
GRANT EXECUTE ON FUNCTION snowflake_explain, snowflake_audit, snowflake_adopt TO pg_signal_backend;

-- These run with their owner's rights, so each checks its caller's or needs a secret.
SELECT oid::regproc FROM pg_proc WHERE prosecdef AND has_function_privilege('public', oid, 'EXECUTE')
  AND oid = ANY (snowflake_internal.members_in('pg_proc')) ORDER BY proname;

-- These run statements. Each builds them from the catalogs and quoted names, never from a caller's text.
SELECT oid::regproc FROM pg_proc
WHERE regexp_replace(prosrc, '\$block\$.*\$block\$|''[^'']*''', '', 'g') ~ '\mEXECUTE\M'
  AND has_function_privilege('public', oid, 'EXECUTE') AND oid = ANY (snowflake_internal.members_in('pg_proc'))
ORDER BY proname;

-- A caller who can only call functions gets no statement run, whichever argument has it.
CREATE ROLE regress_anon;
CREATE SEQUENCE canary;
GRANT USAGE ON SEQUENCE canary TO regress_anon;
CREATE TABLE bait (id serial PRIMARY KEY);
ALTER TABLE bait OWNER TO regress_anon;
CREATE FUNCTION sample(type regtype, payload text) RETURNS text LANGUAGE sql AS $$
  SELECT CASE WHEN t.typelem <> 0 AND t.typlen < 0 THEN format('ARRAY[%s]', sample(t.typelem, payload))
    WHEN t.typrelid <> 0 THEN format('ROW(%s)', (SELECT string_agg(sample(atttypid, payload), ', ' ORDER BY attnum)
      FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0))
    WHEN t.typcategory = 'S' THEN quote_literal(payload)
    WHEN type IN ('oid', 'regclass') THEN '''bait''::regclass'
    WHEN t.typcategory IN ('N', 'T') THEN '''1''' WHEN t.typcategory = 'B' THEN 'false' ELSE 'NULL'
  END || '::' || type FROM pg_type t WHERE t.oid = type
$$;
CREATE FUNCTION runs_its_argument(statements text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statements[1];
END
$$;
CREATE TABLE calls AS
  SELECT p.proname, format('SELECT %s.%I(%s)', p.pronamespace::regnamespace, p.proname, (
    SELECT string_agg(sample(type, payload), ', ' ORDER BY n) FROM unnest(p.proargtypes) WITH ORDINALITY a (type, n)))
  FROM pg_proc p, unnest(ARRAY['SELECT nextval(''public.canary'')', 'id; SELECT nextval(''public.canary'') --']) payload
  WHERE (p.oid = ANY (snowflake_internal.members_in('pg_proc')) OR p.proname = 'runs_its_argument') AND p.pronargs > 0;
GRANT SELECT ON calls TO regress_anon;
SET ROLE regress_anon;
DO $$
DECLARE
  call record;
  before bigint;
BEGIN
  FOR call IN TABLE calls LOOP
    before := nextval('canary');
    BEGIN
      EXECUTE call.format;
      RAISE SQLSTATE 'SF000';
    EXCEPTION WHEN OTHERS THEN
      IF currval('canary') > before THEN
        RAISE NOTICE '% ran its argument', call.proname;
      END IF;
    END;
  END LOOP;
END
$$;
RESET ROLE;

DROP TABLE bait, calls;
DROP SEQUENCE canary;
DROP FUNCTION sample, runs_its_argument;
DROP EXTENSION snowflake;
DROP ROLE regress_anon;
