
-- snowflake-adopt: making, filling and removing the twins. journal.sql has the outline.

-- A table with no page is empty to every snapshot, so only such a table may be rewritten.
CREATE OR REPLACE FUNCTION snowflake_internal.has_pages(relid oid) RETURNS boolean
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN pg_relation_size(relid) > 0
    OR EXISTS (SELECT FROM pg_inherits i WHERE i.inhparent = relid AND snowflake_internal.has_pages(i.inhrelid));
END
$$;
COMMENT ON FUNCTION snowflake_internal.has_pages IS 'whether a table or one of its heirs may have rows';

CREATE OR REPLACE FUNCTION snowflake_internal.twinned(scope snowflake_internal.scope)
  RETURNS snowflake_internal.column[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT h FROM snowflake_internal.adopt_roots(scope) r,
      snowflake_internal.adopt_heirs(r) h
    WHERE snowflake_internal.has_pages(r.relid) OR EXISTS (SELECT FROM pg_attribute a
      WHERE (a.attrelid, a.attname) = (r.relid, snowflake_internal.twin_name(r.attname::text)))
    ORDER BY (SELECT count(*) FROM pg_partition_ancestors(h.relid)), h.relid, h.attnum);
END
$$;
COMMENT ON FUNCTION snowflake_internal.twinned IS 'the narrow columns that get twins, parents first';

CREATE OR REPLACE FUNCTION snowflake_internal.unmuffled(definition text) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN regexp_replace(definition, format(' WHEN \(%s\)|%1$s AND ',
    regexp_replace('@extschema@._snowflake_is_no_fill'::regproc::text, '\W', '\\\&', 'g') || $re$\(('[^']*')+::name\)$re$), '');
END
$$;
COMMENT ON FUNCTION snowflake_internal.unmuffled IS 'a trigger''s definition without the condition that hides the fill';

-- Only a superuser may turn triggers off for one session. So those that the fill would fire get a
-- condition until the swap.
CREATE OR REPLACE FUNCTION snowflake_internal.muffle_statements(family oid[], muffled boolean)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  guard regproc := '@extschema@._snowflake_is_no_fill'::regproc;
  t record;
BEGIN
  FOR t IN
    SELECT g.oid, g.tgname, g.tgrelid::regclass, pg_get_triggerdef(g.oid) AS definition,
      format('%s(%L::name)', guard, pg_get_userbyid(c.relowner)) AS condition
    FROM pg_trigger g JOIN pg_class c ON c.oid = g.tgrelid
    WHERE g.tgrelid = ANY (family) AND NOT g.tgisinternal AND g.tgparentid = 0 AND g.tgtype & 16 > 0
      AND cardinality(g.tgattr::smallint[]) = 0 AND g.tgname <> '~snowflake_adopt'
      AND muffled <> (pg_get_triggerdef(g.oid) <> snowflake_internal.unmuffled(pg_get_triggerdef(g.oid)))
    ORDER BY g.oid
  LOOP
    RETURN NEXT format('DROP TRIGGER %I ON %s', t.tgname, t.tgrelid);
    RETURN NEXT CASE
      WHEN NOT muffled THEN snowflake_internal.unmuffled(t.definition)
      ELSE replace(regexp_replace(regexp_replace(t.definition,
          '( FOR EACH (?:ROW|STATEMENT)) WHEN \(', E'\\1 WHEN (\x01 AND '),
        '( FOR EACH (?:ROW|STATEMENT)) EXECUTE ', E'\\1 WHEN (\x01) EXECUTE '), E'\x01',
          t.condition) END;
    RETURN QUERY
    WITH RECURSIVE copy AS (
      SELECT g.tableoid, g.oid, g.tgrelid, g.tgenabled FROM pg_trigger g WHERE g.oid = t.oid
      UNION ALL
      SELECT g.tableoid, g.oid, g.tgrelid, g.tgenabled FROM copy c JOIN pg_trigger g
        ON g.tgparentid = c.oid
    )
    SELECT s FROM copy c, unnest(ARRAY[
      snowflake_internal.enable_statement(c.tgrelid, 'TRIGGER'::text, t.tgname, c.tgenabled),
      snowflake_internal.comment_statement(c.tableoid, c.oid, 0)]) s
    WHERE s IS NOT NULL;
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.muffle_statements IS
  'hides the fill from the application''s triggers, or restores them';

-- A proof is named after its text, so that one made for fewer columns does not count.
CREATE OR REPLACE FUNCTION snowflake_internal.proofs(twinned snowflake_internal.column[])
  RETURNS TABLE (relid oid, name name, condition text, is_valid boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT p.relid, n.name::name, p.condition, k.convalidated
  FROM (
    SELECT t.relid, string_agg(format(CASE WHEN a.attnotnull THEN '%I IS NOT NULL AND %1$I = %I::%s'
        ELSE '%I IS NOT DISTINCT FROM %I::%s' END,
          snowflake_internal.twin_name(t.attname::text),
      t.attname, snowflake_internal.wider_type(t.relid, t.attnum)), ' AND ' ORDER BY t.attnum)
    FROM unnest(twinned) t JOIN pg_attribute a ON (a.attrelid, a.attnum) = (t.relid, t.attnum)
    JOIN pg_class c ON c.oid = t.relid AND c.relkind = 'r' GROUP BY t.relid
  ) p(relid, condition)
  CROSS JOIN snowflake_internal.twin_name(rpad(p.condition, 53 + length(p.condition))) n(name)
  LEFT JOIN pg_constraint k ON (k.conrelid, k.conname) = (p.relid, n.name);
END
$$;
COMMENT ON FUNCTION snowflake_internal.proofs IS 'the checks that each partition''s twins are right';

CREATE OR REPLACE FUNCTION snowflake_internal.twinned_indexes(twinned snowflake_internal.column[])
  RETURNS TABLE (index_id oid, relid oid, constraint_id oid, twin name, definition text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH dependent AS MATERIALIZED (
    SELECT d.classid, d.objid FROM snowflake_internal.adopt_dependents(twinned, '{}'::oid[]) d
  ), own AS MATERIALIZED (
    SELECT t.relid, array_agg(t.attname::text) AS names FROM unnest(twinned) t GROUP BY t.relid
  )
  SELECT c.oid, i.indrelid, k.oid, twin_name,
    format('CREATE %sINDEX CONCURRENTLY %I ON %s ', CASE WHEN i.indisunique THEN 'UNIQUE ' END,
      twin_name, i.indrelid::regclass) || (
      -- A word is a column unless it is a type, a function, an option or part of a longer name.
      SELECT string_agg(coalesce((
        SELECT quote_ident(snowflake_internal.twin_name(name)) FROM unnest(o.names) name
        WHERE quote_ident(name) = m.word[1]), m.word[1]), ''
        ORDER BY m.ordinality)
      FROM regexp_matches(concat(left(body, length(body) - length(predicate)),
          ' TABLESPACE ' || quote_ident(s.spcname), predicate),
        $re$(?:'[^']*')+|(?:::|\.|USING |COLLATE )?(?:(?:"[^"]*")+|\w+)[(.=]?|.$re$, 'g')
        WITH ORDINALITY m(word))
  FROM own o JOIN pg_index i ON i.indrelid = o.relid JOIN pg_class c ON c.oid = i.indexrelid
  LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
  LEFT JOIN pg_constraint k ON (k.conrelid, k.conindid) = (i.indrelid, c.oid) AND k.contype IN ('p', 'u', 'x')
  CROSS JOIN pg_get_indexdef(c.oid) original
  CROSS JOIN snowflake_internal.twin_name(rpad(original || array_to_string(o.names, ','),
    4000 + length(original))) twin_name
  CROSS JOIN substr(original, strpos(original, format(' %s USING ', i.indrelid::regclass))
    + length(i.indrelid::regclass::text) + 2) body
  CROSS JOIN concat(' WHERE ' || pg_get_expr(i.indpred, i.indrelid)) predicate
  WHERE NOT starts_with(c.relname, '_snowflake_')
    AND ((c.tableoid, c.oid) IN (TABLE dependent) OR (k.tableoid, k.oid) IN (TABLE dependent))
  ORDER BY c.relkind <> 'i', (SELECT count(*) FROM pg_partition_ancestors(c.oid)) DESC, c.oid;
END
$$;
COMMENT ON FUNCTION snowflake_internal.twinned_indexes IS
  'the indexes over columns that get twins, partitions first';

CREATE OR REPLACE FUNCTION snowflake_internal.twin_tasks(
  request snowflake_internal.request, twinned snowflake_internal.column[]
) RETURNS SETOF snowflake_internal.task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'alter', 'write the journal', s, NULL::oid[] FROM snowflake_internal.journal_statements(request, twinned) s
  WHERE s <> '{}' AND twinned <> '{}';

  -- The trigger's name sorts last, so that it sees what the application's triggers have changed.
  RETURN QUERY
  WITH unproved AS MATERIALIZED (
    SELECT coalesce(pg_partition_root(p.relid), p.relid) AS root,
      array_agg(format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (%s) NOT VALID', p.relid::regclass, p.name, p.condition)) AS additions
    FROM snowflake_internal.proofs(twinned) p WHERE p.is_valid IS NULL GROUP BY 1
  )
  SELECT 'alter', format('add a twin of %s to %s', r.columns, r.relid::regclass),
    ARRAY[
      format('ALTER TABLE %s %s', r.relid::regclass, r.additions),
      format('CREATE OR REPLACE TRIGGER "~snowflake_adopt" BEFORE INSERT OR UPDATE ON %s '
        'FOR EACH ROW WHEN (%s) EXECUTE FUNCTION %s(%s)', r.relid::regclass, r.differs,
        snowflake_internal.journal_name(request.key), r.arguments)]
    || ARRAY(SELECT format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER "~snowflake_adopt"',
      m::regclass)
      FROM unnest(f.family) m) || f.missing, f.family
  FROM (
    SELECT t.relid, string_agg(quote_ident(t.attname), ', ' ORDER BY t.attnum) AS columns,
      string_agg(quote_literal(t.attname), ', ') AS arguments,
      string_agg(format('ADD IF NOT EXISTS %I %s', twin, type), ', '
        ORDER BY t.attnum) AS additions,
      string_agg(format('NEW.%I IS DISTINCT FROM NEW.%I::%s', twin, t.attname, type),
        ' OR ') AS differs
    FROM unnest(twinned) t JOIN pg_class c ON c.oid = t.relid AND NOT c.relispartition,
      snowflake_internal.twin_name(t.attname::text) twin,
      snowflake_internal.wider_type(t.relid, t.attnum) type
    GROUP BY t.relid
  ) r LEFT JOIN unproved u ON u.root = r.relid, snowflake_internal.partitions(r.relid) members, LATERAL (
    SELECT members, u.additions || ARRAY(SELECT snowflake_internal.muffle_statements(members, true))
  ) f(family, missing)
  WHERE f.missing <> '{}' OR NOT EXISTS (
    SELECT FROM pg_trigger g WHERE (g.tgrelid, g.tgname) = (r.relid, '~snowflake_adopt'))
  ORDER BY r.relid;

  RETURN QUERY
  SELECT s.kind, format(s.title, p.relid::regclass), s.statements, s.locks
  FROM snowflake_internal.proofs(twinned) p, LATERAL (VALUES
    ('fill', 'fill %s', ARRAY[p.relid::text], NULL::oid[]),
    ('alter', 'check the twins of %s', ARRAY[
      format('ALTER TABLE %s VALIDATE CONSTRAINT %I', p.relid::regclass, p.name),
      format('ANALYZE %s', p.relid::regclass)], NULL)
  ) s(kind, title, statements, locks)
  WHERE p.is_valid IS NOT TRUE ORDER BY p.relid, s.kind DESC;

  RETURN QUERY SELECT * FROM snowflake_internal.wait_tasks(request.key, twinned);

  -- A build that was interrupted has left an invalid index.
  RETURN QUERY
  SELECT 'alone', format(s.title, x.index_id::regclass), ARRAY[s.statement], NULL::oid[]
  FROM snowflake_internal.twinned_indexes(twinned) WITH ORDINALITY x
  JOIN pg_class c ON c.oid = x.index_id AND c.relkind = 'i'
  LEFT JOIN pg_index built
    ON built.indexrelid = to_regclass(format('%s.%I', c.relnamespace::regnamespace, x.twin)),
  LATERAL (VALUES
    ('drop the unfinished twin of %s', 'DROP INDEX CONCURRENTLY ' || built.indexrelid::regclass),
    ('build a twin of %s', x.definition)) s(title, statement)
  WHERE built.indisvalid IS NOT TRUE AND s.statement IS NOT NULL
  ORDER BY x.ordinality, s.title DESC;
END
$$;
COMMENT ON FUNCTION snowflake_internal.twin_tasks IS 'what remains to be done before the swap';

CREATE OR REPLACE FUNCTION snowflake_internal.partitions(root oid) RETURNS oid[] LANGUAGE sql STABLE STRICT
  RETURN root || ARRAY(SELECT t.relid::oid FROM pg_partition_tree(root::regclass) t
    WHERE t.level > 0);
COMMENT ON FUNCTION snowflake_internal.partitions IS 'a table, and then its partitions';

-- Rows written since the trigger came have their twins, so the pages that exist at the first batch
-- are all that need a visit. A rewrite moves rows, and so starts the fill again. The program hands
-- each batch what the one before returned. When it is run again, it only reads the pages that are done.
CREATE OR REPLACE FUNCTION snowflake_internal.fill(
  leaf regclass, path text, pages bigint, patience interval,
  INOUT done bigint, INOUT total bigint, INOUT file oid, OUT blocked boolean
) LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET enable_seqscan = off
  SET enable_indexscan = off SET enable_bitmapscan = off SET jit = off SET row_security = off AS $$
DECLARE
  statement text;
BEGIN
  IF file <> pg_relation_filenode(leaf) THEN
    file := pg_relation_filenode(leaf);
    done := 0;
    total := pg_relation_size(leaf) / current_setting('block_size')::integer;
  END IF;
  blocked := false;
  pages := least(pages, total - done);
  SELECT format('UPDATE ONLY %s SET %s WHERE ctid OPERATOR(pg_catalog.>=) ''(%s,0)'' '
      'AND ctid OPERATOR(pg_catalog.<) ''(%s,0)'' AND (%s)', leaf,
    string_agg(format('%I = %I', twin.attname, a.attname), ', '), done, done + pages,
    string_agg(format('%I IS NULL AND %I IS NOT NULL', twin.attname, a.attname), ' OR '))
  INTO statement FROM pg_attribute a JOIN pg_attribute twin
    ON (twin.attrelid, twin.attname) =
      (a.attrelid, snowflake_internal.twin_name(a.attname::text))
  WHERE a.attrelid = leaf;
  BEGIN
    PERFORM snowflake_internal.limit_lock_waits(patience);
    PERFORM set_config('snowflake_adopt.filling', 'on', true);
    -- The table's own checks run, and may call functions that rely on the path.
    PERFORM set_config('search_path', path, true);
    EXECUTE statement;
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    done := done + pages;
  -- The last is for a row that a writer has moved to another partition.
  EXCEPTION WHEN lock_not_available OR deadlock_detected OR serialization_failure THEN
    blocked := true;
  END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.fill IS 'fills the twins in the next pages of a partition';

CREATE OR REPLACE FUNCTION snowflake_internal.limit_lock_waits(patience interval) RETURNS text
  LANGUAGE sql STRICT
  RETURN set_config('lock_timeout', ceil(1000 * date_part('epoch', patience))::integer::text, true);
COMMENT ON FUNCTION snowflake_internal.limit_lock_waits IS 'sets lock_timeout for the transaction';

CREATE OR REPLACE FUNCTION snowflake_internal.scaffold_tasks(key snowflake_internal.column,
  whole boolean)
  RETURNS SETOF snowflake_internal.task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'alter', format('remove the twins of %s', g.tgrelid::regclass),
    format('DROP TRIGGER %I ON %s', g.tgname, g.tgrelid::regclass) || ARRAY(
      SELECT snowflake_internal.muffle_statements(family, false)
      UNION ALL
      SELECT format('ALTER TABLE %s DROP %I', a.attrelid::regclass, a.attname) FROM pg_attribute a
      WHERE whole AND a.attrelid = g.tgrelid AND starts_with(a.attname, '_snowflake_')), family
  FROM pg_trigger g, snowflake_internal.partitions(g.tgrelid) family
  WHERE g.tgfoid = to_regprocedure(snowflake_internal.journal_name(key) || '()')
    AND g.tgparentid = 0
  ORDER BY g.tgrelid;
END
$$;
COMMENT ON FUNCTION snowflake_internal.scaffold_tasks IS
  'restores the triggers as they were, and if asked drops the twins with their indexes';
