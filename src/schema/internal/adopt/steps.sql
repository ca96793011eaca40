
-- snowflake_adopt: the steps, in the order in which they run.

CREATE TYPE snowflake_internal.step AS (statement text, rewrites boolean, note text);
COMMENT ON TYPE snowflake_internal.step IS 'a row of snowflake_adopt';

-- Forced policies would hide rows from the check of the ids, and from that of the foreign keys.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_force_steps(
  scope snowflake_internal.scope, forced boolean
) RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER TABLE %s %sFORCE ROW LEVEL SECURITY', c.oid::regclass,
    CASE WHEN NOT forced THEN 'NO ' END), false, NULL::text
  FROM pg_class c
  WHERE c.relforcerowsecurity AND pg_has_role(c.relowner, 'USAGE') AND c.oid IN (
    SELECT k.relid FROM unnest(scope.switching) k UNION
    SELECT unnest(ARRAY[f.conrelid, f.confrelid])
    FROM snowflake_internal.adopt_dependents(scope.narrow, scope.views) d
    JOIN pg_constraint f ON (f.tableoid, f.oid) = (d.classid, d.objid) AND f.contype = 'f')
  ORDER BY c.oid::regclass::text COLLATE "C";

  RETURN QUERY
  SELECT format('SELECT snowflake_internal.adopt_check_ids(%L::regclass, %L::name)', k.relid::regclass, k.attname),
    false, 'refuses ids above the next one, which policies hide from a dry run'
  FROM unnest(scope.switching) k WHERE NOT forced AND row_security_active(k.relid);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_force_steps IS
  'lifts or restores row security for the tables'' owner';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_drop_steps(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('DROP %s %I ON %s', a.kind, a.name, a.relid::regclass), false, 'created again below'
  FROM unnest(scope.attachments) a WHERE a.definition IS NOT NULL;
  RETURN QUERY
  SELECT format('DROP %s %s', snowflake_internal.view_kind(v.relid), v.relid::regclass), false,
    'created again below'
  FROM unnest(scope.views) WITH ORDINALITY v(relid) ORDER BY v.ordinality DESC;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_drop_steps IS 'clears the way for ALTER TYPE';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_column_steps(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- One statement for each table, so that it is rewritten once.
  RETURN QUERY
  SELECT format('ALTER TABLE %s %s', c.relid::regclass,
      string_agg(format('ALTER %I TYPE %s', c.attname,
        snowflake_internal.wider_type(c.relid, c.attnum)), ', ' ORDER BY c.attnum)), true,
    concat('rewrites ', pg_size_pretty(snowflake_internal.family_size(c.relid)),
      (SELECT ', with its partitions or children' FROM pg_inherits i
        WHERE i.inhparent = c.relid LIMIT 1))
  FROM snowflake_internal.adopt_roots(scope) c
  GROUP BY c.relid ORDER BY c.relid NOT IN (SELECT k.relid FROM unnest(scope.named) k), c.relid::regclass::text COLLATE "C";
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_column_steps IS 'widens columns';

CREATE OR REPLACE FUNCTION snowflake_internal.enable_statement(relid oid, kind text, name name,
  enabled "char")
  RETURNS text LANGUAGE sql STABLE STRICT
  RETURN pg_catalog.format('ALTER TABLE ONLY %s ', relid::regclass) || CASE enabled
    WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' END
    || pg_catalog.format(' %s %I', kind, name);
COMMENT ON FUNCTION snowflake_internal.enable_statement IS 'restores when a trigger or rule fires';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_create_steps(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT s.statement, false, NULL::text
  FROM unnest(scope.views) WITH ORDINALITY v(relid),
    snowflake_internal.adopt_view_statements(v.relid) WITH ORDINALITY s(statement)
  ORDER BY v.ordinality, s.ordinality;

  -- Every definition comes first, because one may bring the copies that later steps adjust.
  RETURN QUERY
  SELECT s.statement, false, NULL::text
  FROM unnest(scope.attachments) WITH ORDINALITY a, unnest(ARRAY[
    a.definition,
    snowflake_internal.enable_statement(a.relid, a.kind, a.name, a.enabled),
    snowflake_internal.comment_statement(a.classid, a.objid, 0)
  ]) WITH ORDINALITY s(statement)
  WHERE s.statement IS NOT NULL ORDER BY s.ordinality, a.ordinality;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_create_steps IS 'restores what was dropped';

-- A connection that has run a PL/pgSQL function remembers the type of NEW.id or of a record's
-- field, and fails with 42804 once that changes. Any change to the function makes it compile
-- afresh.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_stale_functions(
  scope snowflake_internal.scope, code snowflake_internal.code[]
)
  RETURNS TABLE (function_id regprocedure, cost real, is_ours boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT p.oid::regprocedure, CASE WHEN p.prokind = 'f' THEN p.procost END,
    pg_has_role(p.proowner, 'USAGE') AND has_schema_privilege(p.pronamespace, 'USAGE')
  FROM unnest(code) f
  JOIN pg_proc p ON p.oid = f.function_id
  JOIN pg_language l ON l.oid = p.prolang AND l.lanname = 'plpgsql'
  CROSS JOIN regexp_matches(snowflake_internal.plain_code(f.source), '\.(\w+)', 'g') m
  WHERE m[1] IN (SELECT snowflake_internal.word(n.attname) FROM unnest(scope.narrow) n);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_stale_functions IS
  'the functions in which open connections may remember a column''s old type';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_function_steps(
  scope snowflake_internal.scope, code snowflake_internal.code[]
)
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- A procedure has no cost to set.
  RETURN QUERY
  SELECT format('ALTER ROUTINE %s %s', f.function_id, coalesce('COST ' || f.cost,
      CASE WHEN p.prosecdef THEN 'SECURITY DEFINER' ELSE 'SECURITY INVOKER' END)),
    false, 'changes nothing, but open connections compile it again'
  FROM snowflake_internal.adopt_stale_functions(scope, code) f JOIN pg_proc p ON p.oid = f.function_id
  WHERE f.is_ours ORDER BY f.function_id::text COLLATE "C";
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_function_steps IS 'renews what connections have cached';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_refresh_steps(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'ANALYZE ' || string_agg(DISTINCT c.relid::regclass::text COLLATE "C", ', '), false,
    'a change of type discards statistics'
  FROM snowflake_internal.adopt_roots(scope) c HAVING count(*) > 0;
  RETURN QUERY
  SELECT format(s.command, c.oid::regclass), s.rewrites,
    CASE WHEN s.rewrites THEN 'rewrites ' || pg_size_pretty(pg_total_relation_size(c.oid)) END
  FROM unnest(scope.views) WITH ORDINALITY v(relid) JOIN pg_class c ON c.oid = v.relid,
    (VALUES ('REFRESH MATERIALIZED VIEW %s', true), ('ANALYZE %s', false)) s(command, rewrites)
  WHERE c.relkind = 'm' AND c.relispopulated ORDER BY v.ordinality, s.rewrites DESC;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_refresh_steps IS
  'restores statistics and the rows of materialized views';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_steps(scope snowflake_internal.scope, code snowflake_internal.code[])
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT * FROM snowflake_internal.adopt_force_steps(scope, false);
  RETURN QUERY SELECT * FROM snowflake_internal.adopt_drop_steps(scope);
  RETURN QUERY SELECT * FROM snowflake_internal.identity_steps(scope);
  RETURN QUERY SELECT * FROM snowflake_internal.adopt_column_steps(scope);
  RETURN QUERY
  SELECT s, false, NULL::text FROM snowflake_internal.adopt_index_statements(scope) s;
  RETURN QUERY SELECT * FROM snowflake_internal.adopt_create_steps(scope);
  RETURN QUERY SELECT * FROM snowflake_internal.adopt_function_steps(scope, code);
  RETURN QUERY SELECT * FROM snowflake_internal.switch_steps(scope);
  RETURN QUERY SELECT * FROM snowflake_internal.adopt_force_steps(scope, true);
  RETURN QUERY SELECT * FROM snowflake_internal.adopt_refresh_steps(scope);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_steps IS 'every change, or none if all is done';
