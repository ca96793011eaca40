
-- snowflake-adopt: the swap. It is snowflake_adopt's plan, with twins in place of rewrites.

CREATE OR REPLACE FUNCTION snowflake_internal.online_constraints(
  scope snowflake_internal.scope, twinned snowflake_internal.column[]
) RETURNS SETOF oid LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT k.oid FROM snowflake_internal.adopt_dependents(scope.narrow, '{}'::oid[]) d
  JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid)
  WHERE k.conparentid = 0 AND k.coninhcount = 0 AND NOT starts_with(k.conname, '_snowflake_')
    AND CASE k.contype WHEN 'c' THEN k.conrelid IN (SELECT t.relid FROM unnest(twinned) t)
      WHEN 'f' THEN k.conrelid IN (SELECT t.relid FROM unnest(twinned) t)
        OR k.confrelid IN (SELECT t.relid FROM unnest(twinned) t) OR snowflake_internal.has_pages(k.conrelid) END
  UNION
  SELECT k.oid FROM snowflake_internal.twinned_indexes(twinned) x
  JOIN pg_constraint k ON k.conindid = x.index_id AND k.contype = 'f' AND k.conparentid = 0;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_constraints IS
  'the checks and foreign keys that must not be validated under a lock';

-- A partitioned table takes no NOT VALID foreign key. Its partitions get theirs in the swap, and
-- once those are valid, adding the table's own finds them and scans nothing.
CREATE OR REPLACE FUNCTION snowflake_internal.constraint_tasks(constraint_id oid)
  RETURNS SETOF snowflake_internal.task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE copy AS (
    SELECT k.tableoid, k.*, 0 AS depth FROM pg_constraint k WHERE k.oid = constraint_id
    UNION ALL
    SELECT k.tableoid, k.*, c.depth + 1
    FROM copy c JOIN pg_constraint k ON k.conparentid = c.oid AND k.confrelid = c.confrelid
  )
  SELECT s.kind, format(s.title, k.conname, k.conrelid::regclass), array_remove(s.statements, NULL),
    s.locks
  FROM copy k JOIN pg_class c ON c.oid = k.conrelid,
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', k.conrelid::regclass, k.conname,
      pg_get_constraintdef(k.oid)) addition,
    snowflake_internal.comment_statement(k.tableoid, k.oid, 0) comment,
    LATERAL (SELECT c.relkind = 'p' AND k.contype = 'f' AND k.convalidated) l(is_late),
    LATERAL (VALUES
      (NOT l.is_late AND (k.convalidated OR k.depth = 0), 'swap', '',
        ARRAY[addition || CASE WHEN k.convalidated THEN ' NOT VALID' ELSE '' END, comment],
          NULL::oid[]),
      (NOT l.is_late AND k.convalidated, 'alter', 'validate %I of %s',
        ARRAY[format('ALTER TABLE %s VALIDATE CONSTRAINT %I', k.conrelid::regclass, k.conname)],
          NULL),
      (l.is_late, 'alter', 'attach the partitions'' foreign keys to %I of %s',
        ARRAY[addition, comment],
        snowflake_internal.partitions(k.confrelid)
          || snowflake_internal.partitions(k.conrelid))
    ) s(applies, kind, title, statements, locks)
  WHERE s.applies ORDER BY k.depth DESC, k.oid;
END
$$;
COMMENT ON FUNCTION snowflake_internal.constraint_tasks IS
  'adds a constraint again, in and after the swap';

-- The rename locks the old sequence, so that nothing draws from it once its value has been read.
CREATE OR REPLACE FUNCTION snowflake_internal.identity_statements(sequence oid, relid oid, attnum smallint)
  RETURNS text[] LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT array_remove(ARRAY[
      format('ALTER SEQUENCE %s RENAME TO %I', sequence::regclass, '_snowflake_' || sequence),
      format('ALTER TABLE %s ALTER %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s START %s '
          'INCREMENT %s %s %s CACHE %s %sCYCLE)', relid::regclass,
        snowflake_internal.twin_name(a.attname::text),
        CASE a.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, sequence::regclass,
        s.seqstart, s.seqincrement, 'MINVALUE ' || nullif(nullif(s.seqmin, -32768), -2147483648),
        'MAXVALUE ' || nullif(nullif(s.seqmax, 32767), 2147483647), s.seqcache,
        CASE WHEN NOT s.seqcycle THEN 'NO ' END),
      format('SELECT setval(%L, last_value, is_called) FROM %s.%I', sequence::regclass,
        c.relnamespace::regnamespace, '_snowflake_' || sequence),
      snowflake_internal.comment_statement(c.tableoid, c.oid, 0)], NULL)
      || ARRAY(SELECT g.statement FROM snowflake_internal.grant_list(sequence) g
        WHERE c.relacl IS NOT NULL)
    FROM pg_sequence s JOIN pg_class c ON c.oid = s.seqrelid, pg_attribute a
    WHERE s.seqrelid = sequence AND (a.attrelid, a.attnum) = ($2, $3));
END
$$;
COMMENT ON FUNCTION snowflake_internal.identity_statements IS 'moves an identity to its column''s twin';

CREATE OR REPLACE FUNCTION snowflake_internal.exchange_statements(
  scope snowflake_internal.scope, twinned snowflake_internal.column[]
) RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- NOT NULL comes while the proofs still stand, which spare it a scan. From 18 on it has a name.
  RETURN QUERY
  SELECT s.statement
  FROM unnest(twinned) WITH ORDINALITY t
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (t.relid, t.attnum)
  LEFT JOIN pg_constraint k ON k.conrelid = t.relid AND k.contype = 'n' AND k.conkey[1] = t.attnum
  CROSS JOIN snowflake_internal.twin_name(t.attname::text) twin
  CROSS JOIN format('ALTER TABLE %s ', t.relid::regclass) alter_table
  CROSS JOIN LATERAL (
    SELECT 1, alter_table || CASE WHEN k.oid IS NULL THEN format('ALTER %I SET NOT NULL', twin)
      ELSE format('ADD CONSTRAINT %I NOT NULL %I', '_snowflake_' || k.oid, twin) END
    WHERE a.attnotnull AND coalesce(k.coninhcount, 0) = 0 AND NOT EXISTS (
      SELECT FROM pg_inherits i JOIN pg_attribute p ON (p.attrelid, p.attname) = (i.inhparent, t.attname)
      WHERE i.inhrelid = t.relid AND p.attnotnull)
    UNION ALL
    SELECT 2, unnest(CASE d.deptype
      WHEN 'i' THEN snowflake_internal.identity_statements(d.objid, t.relid, t.attnum)
      ELSE ARRAY[format('ALTER SEQUENCE %s OWNED BY %s.%I', d.objid::regclass, t.relid::regclass,
        twin)] END)
    FROM pg_depend d JOIN pg_sequence q ON (d.classid, d.objid) = ('pg_class'::regclass, q.seqrelid)
    WHERE (d.refclassid, d.refobjid, d.refobjsubid) = (d.classid, t.relid, t.attnum)
      AND (d.deptype <> 'i' OR scope.widen_only OR scope.set_kind IS NOT NULL
        OR (t.relid, t.attnum) NOT IN (SELECT y.relid, y.attnum FROM unnest(scope.keys) y))
    UNION ALL
    SELECT 3, unnest(ARRAY[alter_table || format('DROP %I', t.attname),
      alter_table || format('RENAME %I TO %I', twin, t.attname)]) WHERE a.attinhcount = 0
    UNION ALL
    SELECT 4, alter_table || format('RENAME CONSTRAINT %I TO %I', '_snowflake_' || k.oid, k.conname)
    WHERE k.coninhcount = 0
    UNION ALL
    SELECT 5, snowflake_internal.comment_statement(k.tableoid, k.oid, 0) WHERE k.coninhcount = 0
    UNION ALL
    SELECT 4, snowflake_internal.column_settings(t.relid, t.attnum)
    UNION ALL
    SELECT 4, snowflake_internal.comment_statement('pg_class'::regclass::oid, t.relid,
      t.attnum::integer)
    UNION ALL
    SELECT 4, g.statement FROM snowflake_internal.grant_list(t.relid) g
    WHERE g.attnum = t.attnum
  ) s(phase, statement)
  WHERE s.statement IS NOT NULL
  ORDER BY s.phase, t.ordinality, row_number() OVER ();

  -- A partitioned index is made empty, as in a dump, and takes those of its partitions.
  RETURN QUERY
  SELECT s.statement
  FROM snowflake_internal.twinned_indexes(twinned) WITH ORDINALITY x
  JOIN pg_class c ON c.oid = x.index_id LEFT JOIN pg_constraint k ON k.oid = x.constraint_id
  CROSS JOIN format('%s.%I', c.relnamespace::regnamespace, x.twin) twin_index
  CROSS JOIN LATERAL (SELECT format('ALTER TABLE ONLY %s ADD CONSTRAINT ', x.relid::regclass)
    || quote_ident(k.conname) || ' ') a(addition)
  CROSS JOIN unnest(CASE WHEN c.relkind = 'i' THEN ARRAY(
      SELECT format('ALTER TABLE %s RENAME %I TO %I', twin_index, twin_column, t.attname)
      FROM pg_index i JOIN pg_attribute t ON t.attrelid = i.indrelid AND t.attnum = ANY (i.indkey),
        snowflake_internal.twin_name(t.attname::text) twin_column
      WHERE i.indexrelid = x.index_id AND (t.attrelid, t.attnum) IN (SELECT y.relid, y.attnum FROM unnest(twinned) y)
    ) || ARRAY[format('ALTER INDEX %s RENAME TO %I', twin_index, c.relname),
      addition || CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' END
        || format(' USING INDEX %I', c.relname)]
    ELSE coalesce(addition || pg_get_constraintdef(k.oid), pg_get_indexdef(c.oid)) || ARRAY(
      SELECT format('ALTER INDEX %s ATTACH PARTITION %s', c.oid::regclass, i.inhrelid::regclass)
      FROM pg_inherits i WHERE i.inhparent = c.oid) END
    || snowflake_internal.index_settings(c.oid)
    || snowflake_internal.comment_statement(k.tableoid, k.oid, 0)) WITH ORDINALITY s(statement)
  WHERE s.statement IS NOT NULL ORDER BY x.ordinality, s.ordinality;

  RETURN QUERY
  SELECT unnest(pg_get_statisticsobjdef(s.oid) || snowflake_internal.statistics_settings(s.oid))
  FROM pg_statistic_ext s WHERE (s.tableoid, s.oid) IN (
    SELECT d.classid, d.objid FROM snowflake_internal.adopt_dependents(twinned, '{}'::oid[]) d);

  -- Twins of indexes that have been dropped or changed since.
  RETURN QUERY
  SELECT format('DROP INDEX %s', c.oid::regclass) FROM pg_index i JOIN pg_class c
    ON c.oid = i.indexrelid
  WHERE i.indrelid IN (SELECT t.relid FROM unnest(twinned) t)
    AND starts_with(c.relname, '_snowflake_')
    AND c.relname NOT IN (SELECT x.twin FROM snowflake_internal.twinned_indexes(twinned) x);
END
$$;
COMMENT ON FUNCTION snowflake_internal.exchange_statements IS
  'puts twins in place of their columns, with all that belonged to those';

-- Raises SF000, after which the program plans again.
CREATE OR REPLACE FUNCTION snowflake_internal.check_unchanged(relations oid[], fingerprint numeric, empty oid[])
  RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF snowflake_internal.fingerprint(relations) <> fingerprint
    OR EXISTS (SELECT FROM unnest(empty) e WHERE snowflake_internal.has_pages(e))
  THEN
    RAISE SQLSTATE 'SF000' USING MESSAGE = 'the tables have changed since the swap was planned', HINT = 'Plan it again.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_unchanged IS 'refuses a swap whose plan is out of date';

-- The first task is the swap, and the others follow it.
CREATE OR REPLACE FUNCTION snowflake_internal.swap_tasks(
  request snowflake_internal.request, plan snowflake_internal.plan, twinned snowflake_internal.column[]
) RETURNS SETOF snowflake_internal.task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  scope snowflake_internal.scope := plan.scope;
  constraints oid[] := ARRAY(
    SELECT k FROM snowflake_internal.online_constraints(scope, twinned) k ORDER BY k);
  additions snowflake_internal.task[] := ARRAY(
    SELECT t FROM unnest(constraints) k, snowflake_internal.constraint_tasks(k) t);
  locks oid[] := plan.locks || ARRAY(
    SELECT unnest(snowflake_internal.partitions(r.relid)) FROM (
      SELECT DISTINCT unnest(ARRAY[k.conrelid, nullif(k.confrelid, 0)]) FROM pg_constraint k WHERE k.oid = ANY (constraints)
    ) r(relid) EXCEPT SELECT unnest(plan.locks));
  later snowflake_internal.task[] := ARRAY(
    SELECT ROW('alter', CASE WHEN s.rewrites THEN 'run ' || s.statement ELSE 'analyze the tables' END, ARRAY[s.statement],
      NULL)::snowflake_internal.task FROM snowflake_internal.adopt_refresh_steps(scope) s
  ) || ARRAY(SELECT t FROM unnest(additions) t WHERE t.kind <> 'swap');
  empty snowflake_internal.scope := scope;
BEGIN
  empty.narrow := ARRAY(SELECT n FROM unnest(scope.narrow) n EXCEPT SELECT t FROM unnest(twinned) t);
  RETURN QUERY
  SELECT 'swap', CASE WHEN twinned <> '{}' THEN 'swap the twins in' WHEN empty.narrow <> '{}' THEN 'widen the empty tables'
      WHEN scope.switching <> '{}' THEN 'switch to new ids' ELSE 'bring the sequences and comments up to date' END,
    format('SELECT snowflake_internal.check_unchanged(%L, %s, %L)', locks, snowflake_internal.fingerprint(locks),
      ARRAY(SELECT r.relid FROM snowflake_internal.adopt_roots(empty) r))
    || ARRAY(SELECT unnest(t.statements) FROM snowflake_internal.scaffold_tasks(request.key, false) t)
    || ARRAY(
      SELECT s.statement FROM snowflake_internal.adopt_force_steps(scope, false) s
      UNION ALL SELECT s.statement FROM snowflake_internal.adopt_drop_steps(scope) s
      UNION ALL SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', k.conrelid::regclass, k.conname)
        FROM pg_constraint k WHERE k.oid = ANY (constraints))
    || ARRAY(SELECT s.statement FROM snowflake_internal.identity_steps(scope) s)
    || ARRAY(SELECT snowflake_internal.exchange_statements(scope, twinned))
    || ARRAY(SELECT s.statement FROM snowflake_internal.adopt_column_steps(empty) s)
    || ARRAY(SELECT snowflake_internal.adopt_index_statements(empty))
    || ARRAY(SELECT unnest(t.statements) FROM unnest(additions) t WHERE t.kind = 'swap')
    || ARRAY(SELECT s.statement FROM snowflake_internal.adopt_create_steps(scope) s)
    || ARRAY(SELECT s.statement FROM snowflake_internal.adopt_function_steps(scope, plan.code) s)
    || ARRAY(SELECT s.statement FROM snowflake_internal.switch_steps(scope) s)
    || ARRAY(SELECT s.statement FROM snowflake_internal.adopt_force_steps(scope, true) s)
    || ARRAY(SELECT snowflake_internal.acceptance_statements(request, scope))
    || CASE WHEN later <> '{}' THEN snowflake_internal.journal_statements(request, twinned[1:0])
      || snowflake_internal.note_statement(request.key, jsonb_build_object('after', later)) END,
    locks;
  RETURN QUERY SELECT * FROM unnest(later);
END
$$;
COMMENT ON FUNCTION snowflake_internal.swap_tasks IS 'the swap, and what must follow it';
