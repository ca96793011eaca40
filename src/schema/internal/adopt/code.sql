
-- snowflake_adopt: finding where functions and expressions handle a key's values.
--
-- The catalog does not record what a function's text uses, so the text is read here, roughly: in
-- lower case, without comments, strings and quotes, one statement at a time. A reference to the
-- column in question is replaced by a backtick, which breakage.sql then looks for.

CREATE OR REPLACE FUNCTION snowflake_internal.word(identifier name) RETURNS text
  LANGUAGE sql IMMUTABLE STRICT
  RETURN regexp_replace(lower(identifier::text), '[][(){}.*+?^$|\\]', '\\\&', 'g');
COMMENT ON FUNCTION snowflake_internal.word IS 'a regular expression for a name in lower case';

-- The plain edition's objects belong to no extension, so they are known by their names.
CREATE OR REPLACE FUNCTION snowflake_internal.is_users(classid oid, objid oid, namespace oid, name name)
  RETURNS boolean LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN namespace <> ALL ('{pg_catalog,information_schema,snowflake_internal}'::regnamespace[])
    AND NOT pg_is_other_temp_schema(namespace) AND NOT starts_with(name, '_snowflake_')
    AND NOT (namespace = snowflake_internal.own_schema() AND name ~ '^(snowflake_|node_registry$)')
    AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = ($1, $2, 'e'));
END
$$;
COMMENT ON FUNCTION snowflake_internal.is_users IS 'whether an object is the application''s own';

CREATE OR REPLACE FUNCTION snowflake_internal.user_functions() RETURNS TABLE (oid oid, prosrc text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Objects below 16384 came with the server.
  RETURN QUERY
  SELECT p.oid, coalesce(pg_get_function_sqlbody(p.oid), p.prosrc) COLLATE "default"
  FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname NOT IN ('c', 'internal')
  WHERE p.oid >= 16384 AND NOT starts_with(p.proname, '_snowflake_')
    AND snowflake_internal.is_users(p.tableoid, p.oid, p.pronamespace, p.proname);
END
$$;
COMMENT ON FUNCTION snowflake_internal.user_functions IS 'the application''s functions and their text';

-- Each comes with the relation whose trigger calls it, or else once with NULL.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_functions(
  columns snowflake_internal.column[], views oid[]
) RETURNS TABLE (function_id oid, relid oid, source text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  relations oid[] := ARRAY(SELECT c.relid FROM unnest(columns) c) || views;
  names text := (SELECT string_agg(DISTINCT snowflake_internal.word(c.relname), '|')
    FROM pg_class c WHERE c.oid = ANY (relations));
BEGIN
  RETURN QUERY
  SELECT DISTINCT p.oid, t.tgrelid, p.prosrc FROM snowflake_internal.user_functions() p
  LEFT JOIN pg_trigger t ON t.tgfoid = p.oid AND t.tgrelid = ANY (relations) AND t.tgparentid = 0
    AND t.tgenabled <> 'D'
  WHERE t.oid IS NOT NULL OR lower(p.prosrc) ~ ('\m(' || names || ')\M');
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_functions IS
  'the functions that name some relations, or that their triggers call';

CREATE OR REPLACE FUNCTION snowflake_internal.plain_code(source text) RETURNS text
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  source := regexp_replace(source, $re$(')[^']*'|--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/$re$,
    '\1\1 ', 'g');
  RETURN regexp_replace(translate(lower(source), '"`', ''), '\s+', ' ', 'g');
END
$$;
COMMENT ON FUNCTION snowflake_internal.plain_code IS 'code without what hides its words';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_code(scope snowflake_internal.scope)
  RETURNS TABLE (object text, function_id oid, relid oid, code text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'Function ' || f.function_id::regprocedure::text, f.function_id, f.relid,
    snowflake_internal.plain_code(f.source)
  FROM snowflake_internal.adopt_functions(scope.carriers, '{}'::oid[]) f;

  RETURN QUERY
  SELECT DISTINCT CASE WHEN r.rulename = '_RETURN' THEN 'View ' || r.ev_class::regclass::text
      ELSE 'The ' || pg_describe_object(d.classid, d.objid, 0) END,
    NULL::oid, d.relid, snowflake_internal.plain_code(coalesce(
      CASE r.rulename WHEN '_RETURN' THEN pg_get_viewdef(r.ev_class) ELSE pg_get_ruledef(r.oid) END,
      snowflake_internal.policy_definition(p.oid), pg_get_indexdef(i.oid),
      pg_get_triggerdef(t.oid), 'ON ' || k.conrelid::regclass || ' ' || pg_get_constraintdef(k.oid)
    )) COLLATE "default"
  FROM snowflake_internal.adopt_dependents(scope.carriers, '{}'::oid[]) d
  LEFT JOIN pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
  LEFT JOIN pg_policy p ON (p.tableoid, p.oid) = (d.classid, d.objid)
  LEFT JOIN pg_class i ON (i.tableoid, i.oid) = (d.classid, d.objid) AND NOT i.relispartition
  LEFT JOIN pg_trigger t ON (t.tableoid, t.oid) = (d.classid, d.objid) AND t.tgparentid = 0
  LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid)
    AND k.contype IN ('c', 'x') AND k.coninhcount = 0;

  -- A generated column's cast to its own type is not shown, so it is added.
  RETURN QUERY
  SELECT 'Generated column ' || snowflake_internal.name(a.attrelid, a.attnum), NULL::oid,
    a.attrelid, snowflake_internal.plain_code(format('ON %s CHECK (%s)::%s',
      a.attrelid::regclass, pg_get_expr(f.adbin, f.adrelid), a.atttypid::regtype))
  FROM pg_attribute a JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
  WHERE a.attgenerated <> '' AND a.attinhcount = 0
    AND a.attrelid IN (SELECT h.relid FROM unnest(scope.carriers) h);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_code IS 'the functions and expressions that may see ids';

CREATE OR REPLACE FUNCTION snowflake_internal.mark_ids(
  statement text, carrier snowflake_internal.column, carriers snowflake_internal.column[],
  own_relation oid, own_schema oid
) RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  field text := snowflake_internal.word(carrier.attname);
  mention text;
  qualifiers text[] := CASE WHEN own_relation = carrier.relid THEN ARRAY['new', 'old'] END;
BEGIN
  -- A bare name means another table if the function's own schema has one of that name.
  SELECT format('(?<![\w.])(?:%s\.)%s(%s)\M', snowflake_internal.word(n.nspname),
    CASE WHEN NOT EXISTS (SELECT FROM pg_class o
      WHERE (o.relname, o.relnamespace) = (c.relname, own_schema) AND o.oid <> c.oid) THEN '?' END,
    snowflake_internal.word(c.relname))
  INTO mention FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.oid = carrier.relid AND strpos(statement, lower(c.relname::text)) > 0;
  IF statement ~ mention THEN
    qualifiers := qualifiers || ARRAY(
      SELECT snowflake_internal.word(word::name)
      FROM regexp_matches(statement, mention || '(?: (?:as )?(\w+))?', 'g') m, unnest(m) word
      WHERE word IS NOT NULL);
    -- A bare column may be that of another table in the statement.
    IF NOT EXISTS (
      SELECT FROM regexp_split_to_table(statement, '\W+') word
      JOIN pg_class c ON c.relname = word::name AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
      JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.oid, carrier.attname)
      WHERE (a.attrelid, a.attnum) NOT IN (SELECT h.relid, h.attnum FROM unnest(carriers) h)
        AND c.relname <> (SELECT o.relname FROM pg_class o WHERE o.oid = carrier.relid)
        AND statement !~ format('\minsert into (\w+\.)?%s\M', word))
    THEN
      statement := regexp_replace(statement, '(?<![\w.$])' || field || '\M(?![.(])', '`', 'g');
    END IF;
  END IF;
  IF qualifiers IS NOT NULL THEN
    statement := regexp_replace(statement,
      format('(\w+\.)?\m(%s)\.%s\M', array_to_string(qualifiers, '|'), field), '`', 'g');
  END IF;
  RETURN regexp_replace(statement, '\m(max|min) ?\( ?` ?\)', '`', 'g');
END
$$;
COMMENT ON FUNCTION snowflake_internal.mark_ids IS 'a statement with a column''s uses marked';

-- The statement itself comes last, with no head. Inner parentheses are left out of each list.
CREATE OR REPLACE FUNCTION snowflake_internal.parentheses(statement text)
  RETURNS TABLE (head text, list text)
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  WHILE statement ~ '\([^()]*\)' LOOP
    RETURN QUERY SELECT m[1], m[2] FROM regexp_matches(statement, '(\w*) ?\(([^()]*)\)', 'g') m;
    statement := regexp_replace(statement, '\([^()]*\)', '#', 'g');
  END LOOP;
  RETURN QUERY SELECT NULL, statement;
END
$$;
COMMENT ON FUNCTION snowflake_internal.parentheses IS 'each list of a statement, and the word before';

CREATE OR REPLACE FUNCTION snowflake_internal.marked_places(list text) RETURNS SETOF integer
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- After a star, the places are unknown.
  RETURN QUERY
  SELECT i.place::integer
  FROM string_to_table(regexp_replace(list, '(^ ?|, ?|\.)\*.*', ''), ',')
    WITH ORDINALITY i(item, place)
  WHERE i.item ~ '^ ?`( as \w+)? ?$';
END
$$;
COMMENT ON FUNCTION snowflake_internal.marked_places IS 'which items of a list are just an id';
