
-- snowflake_adopt: all the code that can meet a changed column. breakage.sql reads it.
--
-- The catalog does not record what a function's text uses, so code is found by the words in it.

CREATE OR REPLACE FUNCTION snowflake_internal.word(identifier text) RETURNS text
  LANGUAGE sql IMMUTABLE STRICT RETURN regexp_replace(lower(identifier COLLATE "default"), '\W', '_', 'g');
COMMENT ON FUNCTION snowflake_internal.word IS 'a name as plain_code writes it';

-- The plain edition's objects belong to no extension, so they are known by their names.
CREATE OR REPLACE FUNCTION snowflake_internal.is_users(classid oid, objid oid, namespace oid, name name)
  RETURNS boolean LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN namespace <> ALL ('{pg_catalog,information_schema,snowflake_internal}'::regnamespace[])
    AND NOT pg_is_other_temp_schema(namespace) AND NOT starts_with(name, '_snowflake_')
    AND NOT (name ~ '^(snowflake_|node_registry$)' AND namespace = snowflake_internal.own_schema())
    AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = ($1, $2, 'e'));
END
$$;
COMMENT ON FUNCTION snowflake_internal.is_users IS 'whether an object is the application''s own';

-- Line breaks stay, so that a finding can name its line.
CREATE OR REPLACE FUNCTION snowflake_internal.plain_code(source text) RETURNS text
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT coalesce(string_agg(CASE WHEN m[1] ~ '^".' THEN snowflake_internal.word(btrim(m[1], '"'))
      WHEN m[1] ~ '^(e?''|--|/\*)' THEN CASE WHEN m[1] ~ '^e?''' THEN '''''' ELSE ' ' END
        || regexp_replace(m[1], '[^\n]', '', 'g')
      ELSE translate(m[1], '`', ' ') END, ''), '')
    FROM regexp_matches(lower(source), $re$e'(?:[^'\\]|\\.|'')*'|(?:'[^']*')+|(?:"[^"]*")+|--[^\n]*$re$
      || $re$|/\*(?:[^*]|\*+[^*/])*\*+/|[^'"/-]*[^\w'"/-]|\w+|.$re$, 'g') m);
END
$$;
COMMENT ON FUNCTION snowflake_internal.plain_code IS 'code in lower case, without comments, strings and quotes';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_expressions(scope snowflake_internal.scope)
  RETURNS TABLE (classid oid, objid oid, kind text, name text, relid oid, source text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT d.classid, d.objid, o.kind, concat_ws('.', o.relid::regclass, quote_ident(o.name)) COLLATE "default",
    o.relid, o.source COLLATE "default"
  FROM (
    SELECT x.classid, x.objid, x.objsubid, bool_and(x.is_sharer) AS is_sharer FROM (
      SELECT y.classid, y.objid, y.objsubid, false FROM snowflake_internal.adopt_dependents(scope.carriers, scope.readers) y
      UNION ALL SELECT y.classid, y.objid, y.objsubid, true FROM snowflake_internal.adopt_sequences(scope) s
      JOIN pg_depend y ON (y.refclassid, y.refobjid, y.deptype) = ('pg_class'::regclass, s.sequence, 'n')
      -- A default that finds its sequence only when it runs has no dependency on it.
      UNION ALL SELECT f.tableoid, f.oid, 0, true FROM pg_attrdef f
      WHERE f.adbin::text ~ format(':funcid (%s|%s) ', 'currval'::regproc::oid, 'lastval'::regproc::oid) AND NOT EXISTS (
        SELECT FROM pg_depend y JOIN pg_sequence q ON (y.refclassid, y.refobjid) = ('pg_class'::regclass, q.seqrelid)
        WHERE (y.classid, y.objid) = (f.tableoid, f.oid))
    ) x(classid, objid, objsubid, is_sharer) GROUP BY x.classid, x.objid, x.objsubid) d,
  LATERAL (
    SELECT 'View', r.ev_class, NULL, pg_get_viewdef(r.ev_class) FROM pg_rewrite r
    WHERE (r.tableoid, r.oid) = (d.classid, d.objid) AND r.rulename = '_RETURN'
    UNION ALL SELECT 'Rule', r.ev_class, r.rulename, pg_get_ruledef(r.oid) FROM pg_rewrite r
    WHERE (r.tableoid, r.oid) = (d.classid, d.objid) AND r.rulename <> '_RETURN'
    UNION ALL SELECT 'Policy', p.polrelid, p.polname,
      concat_ws(' AND ', pg_get_expr(p.polqual, p.polrelid), pg_get_expr(p.polwithcheck, p.polrelid))
    FROM pg_policy p WHERE (p.tableoid, p.oid) = (d.classid, d.objid)
    UNION ALL SELECT 'Index', c.oid, NULL, substring(pg_get_indexdef(c.oid) FROM ' USING \w+ (.*)')
    FROM pg_class c JOIN pg_index i ON i.indexrelid = c.oid AND num_nonnulls(i.indexprs, i.indpred) > 0
    WHERE (c.tableoid, c.oid) = (d.classid, d.objid) AND NOT c.relispartition
    UNION ALL SELECT 'Trigger', t.tgrelid, t.tgname, substring(pg_get_triggerdef(t.oid) FROM ' WHEN (.*) EXECUTE ')
    FROM pg_trigger t WHERE (t.tableoid, t.oid) = (d.classid, d.objid) AND t.tgparentid = 0
      AND t.tgname <> '~snowflake_adopt'
    UNION ALL SELECT 'Constraint', k.conrelid, k.conname, pg_get_constraintdef(k.oid) FROM pg_constraint k
    WHERE (k.tableoid, k.oid) = (d.classid, d.objid) AND k.contype IN ('c', 'x') AND k.coninhcount = 0
      AND NOT starts_with(k.conname, '_snowflake_')
    -- A generated column's cast to its own type is not shown. Versions differ on what has the dependency.
    UNION ALL SELECT 'Generated column', a.attrelid, a.attname,
      format('(%s)::%s', pg_get_expr(f.adbin, f.adrelid), format_type(a.atttypid, a.atttypmod))
    FROM pg_attrdef f JOIN pg_attribute a ON (a.attrelid, a.attnum) = (f.adrelid, f.adnum) AND a.attgenerated <> ''
    WHERE (f.tableoid, f.oid) = (d.classid, d.objid)
      OR ('pg_class'::regclass, f.adrelid, f.adnum) = (d.classid, d.objid, d.objsubid)
    UNION ALL SELECT 'Default of', a.attrelid, a.attname, pg_get_expr(f.adbin, f.adrelid)
    FROM pg_attrdef f JOIN pg_attribute a ON (a.attrelid, a.attnum) = (f.adrelid, f.adnum) AND a.attgenerated = ''
    WHERE (f.tableoid, f.oid) = (d.classid, d.objid)
      AND pg_get_expr(f.adbin, f.adrelid) !~ '^nextval[(][^()]*[)]$'
      AND (a.attrelid, a.attnum) NOT IN (SELECT k.relid, k.attnum FROM unnest(scope.keys) k)
      AND NOT EXISTS (SELECT FROM pg_inherits i JOIN pg_attribute b ON (b.attrelid, b.attname) = (i.inhparent, a.attname)
        JOIN pg_attrdef g ON (g.adrelid, g.adnum) = (b.attrelid, b.attnum)
        WHERE i.inhrelid = a.attrelid AND pg_get_expr(g.adbin, g.adrelid) = pg_get_expr(f.adbin, f.adrelid))
  ) o(kind, relid, name, source)
  -- What only draws from the old sequence goes on working. What reads its last value expects the key there.
  WHERE o.source IS NOT NULL AND (NOT d.is_sharer OR o.source ~ '\m(curr|last)val\(');
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_expressions IS 'the views, policies and other expressions over ids';

-- The relations are those whose rows the code has at hand: a trigger's, or an expression's own.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_code(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.code
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE routine AS MATERIALIZED (
    SELECT p.oid, p.pronamespace, p.prorettype, p.proargtypes, snowflake_internal.word(p.proname) AS name,
      snowflake_internal.word(n.nspname) AS schema, s.source, l.lanname NOT IN ('sql', 'plpgsql') AS is_foreign
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname NOT IN ('c', 'internal')
    JOIN pg_namespace n ON n.oid = p.pronamespace,
      LATERAL (SELECT coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) COLLATE "default") s(source)
    -- Objects below 16384 came with the server.
    WHERE CASE WHEN p.oid >= 16384 THEN snowflake_internal.is_users(p.tableoid, p.oid, p.pronamespace, p.proname) END
  ), mention AS MATERIALIZED (
    -- Dynamic SQL and calls of nextval have their names in strings.
    SELECT DISTINCT r.oid, r.pronamespace, w.schema, w.name, m[3] IS NOT NULL AS is_call
    FROM routine r, regexp_matches(snowflake_internal.plain_code(r.source)
        || CASE WHEN r.is_foreign OR r.source ~* 'execute|val\s*\(|regclass' THEN ' ' || lower(translate(r.source, '"', '')) ELSE '' END,
      '(?:(\w+)\.)?(\w+)(\s*\()?', 'g') m, LATERAL (VALUES (m[1], m[2]), (NULL, m[1])) w(schema, name)
  ), changed AS MATERIALIZED (
    SELECT c.oid, c.relname, snowflake_internal.word(c.relname) AS name,
      snowflake_internal.word(n.nspname) AS schema
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid IN (SELECT h.relid FROM unnest(scope.carriers) h UNION SELECT unnest(scope.readers)
      UNION SELECT s.sequence FROM snowflake_internal.adopt_sequences(scope) s)
  ), call AS MATERIALIZED (
    SELECT m.oid AS caller, r.oid AS callee, r.prorettype FROM mention m
    JOIN routine r ON r.name = m.name AND r.schema = coalesce(m.schema, r.schema) WHERE m.is_call
  ), successor AS MATERIALIZED (
    -- A write runs the triggers of its table, as a call runs a function.
    SELECT c.caller, c.callee, NULL::oid AS relid FROM call c
    UNION SELECT r.oid, t.tgfoid, t.tgrelid
    FROM routine r, regexp_matches(snowflake_internal.plain_code(r.source),
      '\m(?:into|update|delete\s+from)\s+(?:only\s+)?(?:\w+\.)?(\w+)', 'g') m, pg_trigger t
    JOIN pg_class c ON c.oid = ANY (ARRAY[t.tgrelid, pg_partition_root(t.tgrelid)::oid])
    WHERE snowflake_internal.word(c.relname) = m[1] AND t.tgparentid = 0 AND t.tgenabled <> 'D' AND NOT t.tgisinternal
  ), expression AS MATERIALIZED (
    SELECT * FROM snowflake_internal.adopt_expressions(scope)
  ), namer AS MATERIALIZED (
    SELECT m.oid, min(c.oid::regclass::text COLLATE "C") AS relation
    FROM mention m JOIN changed c ON c.name = m.name AND c.schema = coalesce(m.schema, c.schema) GROUP BY m.oid
  ), typed AS MATERIALIZED (
    SELECT r.oid, c.oid AS relid, type = ANY (r.proargtypes) AS is_argument
    FROM routine r, unnest(r.proargtypes::oid[] || r.prorettype) type, snowflake_internal.table_of(type) held
    JOIN changed c ON c.oid = held
  ), reached (oid, relid, distance, way, caller) AS (
    SELECT t.tgfoid, t.tgrelid, 1, format('run by trigger %I on %s', t.tgname, t.tgrelid::regclass) COLLATE "C", 0::oid
    FROM pg_trigger t JOIN changed c ON c.oid = t.tgrelid
    WHERE t.tgparentid = 0 AND t.tgenabled <> 'D' AND NOT t.tgisinternal
    UNION SELECT n.oid, NULL, 2, 'which names ' || n.relation, 0 FROM namer n
    UNION SELECT t.oid, t.relid, 2, format('which has the row type of %s', t.relid::regclass), 0 FROM typed t
    UNION SELECT c.caller, NULL, 5, format('which calls %s, which takes a row of %s', t.oid::regprocedure, t.relid::regclass), 0
    FROM typed t JOIN call c ON c.callee = t.oid WHERE t.is_argument
    UNION SELECT d.refobjid, NULL, 3, format('called by %s %s', lower(e.kind), e.name), 0 FROM expression e
    JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (e.classid, e.objid, 'pg_proc'::regclass)
    UNION SELECT c.caller, NULL, 5, format('which calls %s, which names %s', n.oid::regprocedure, n.relation), 0
    FROM namer n JOIN call c ON c.callee = n.oid AND c.prorettype <> ALL ('{void,bool,trigger}'::regtype[])
    UNION SELECT c.callee, c.relid, greatest(r.distance, 4), r.way, c.caller FROM reached r JOIN successor c ON c.caller = r.oid
  )
  SELECT 'Function', r.oid::regprocedure::text, (array_agg(concat('called by ' || nullif(x.caller, 0)::regprocedure || ', ', x.way)
      ORDER BY x.distance, x.way, x.caller))[1] COLLATE "default",
    r.oid, array_remove(array_agg(DISTINCT x.relid), NULL), min(r.source)
  FROM reached x JOIN routine r ON r.oid = x.oid GROUP BY r.oid
  UNION ALL
  SELECT DISTINCT e.kind, e.name, NULL, NULL::oid, ARRAY[e.relid], e.source FROM expression e;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_code IS 'the functions and expressions that may see ids, and why';
