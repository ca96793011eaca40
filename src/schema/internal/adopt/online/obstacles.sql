
-- snowflake-adopt: what cannot be done online, and what its user should know.

CREATE OR REPLACE FUNCTION snowflake_internal.online_rivals(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'object_in_use',
    format('snowflake-adopt has begun to convert %s, for %s.', g.tgrelid::regclass,
    g.tgfoid::regproc), 'Run that again to its end, or with --abort.'
  FROM pg_trigger g
  WHERE g.tgname = '~snowflake_adopt' AND g.tgparentid = 0
    AND g.tgrelid IN (SELECT c.relid FROM unnest(scope.narrow) c)
    AND (g.tgfoid = to_regprocedure(snowflake_internal.journal_name(scope.key) || '()')
      AND current_setting('snowflake_adopt.online', true) = 'on') IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_rivals IS 'unfinished conversions of the same tables';

CREATE OR REPLACE FUNCTION snowflake_internal.online_obstacles(
  scope snowflake_internal.scope, twinned snowflake_internal.column[]
) RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT 'feature_not_supported', format('%s %s.', c.oid::regclass, o.problem),
    format('Change that, or convert it offline with SELECT * FROM snowflake_adopt(%L, %L).',
      (scope.key).relid::regclass, (scope.key).attname)
  FROM pg_class c, LATERAL (
    SELECT 'has inheritance, or a foreign table for a partition' WHERE c.relkind = 'f' OR EXISTS (
      SELECT FROM pg_inherits i WHERE i.inhparent = c.oid AND c.relkind = 'r')
    UNION ALL
    SELECT format('has row security that applies to %I, and would hide rows from the fill',
      current_user)
    WHERE row_security_active(c.oid)
    UNION ALL
    SELECT format('has the rule %I, which would rewrite the fill', r.rulename) FROM pg_rewrite r
    WHERE r.ev_class = c.oid AND r.ev_type = '2' AND r.ev_enabled <> 'D'
    UNION ALL
    SELECT format('has the trigger %I, whose name sorts after that of the twins'' trigger',
      g.tgname)
    FROM pg_trigger g WHERE g.tgrelid = c.oid AND g.tgname > '~snowflake_adopt' AND g.tgtype & 3 = 3
    UNION ALL
    SELECT format('has the %s constraint %I, whose index cannot be built ahead',
      CASE k.contype WHEN 'x' THEN 'exclusion' ELSE 'deferrable' END, k.conname)
    FROM snowflake_internal.adopt_dependents(twinned, '{}'::oid[]) d
    JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid)
    WHERE k.conrelid = c.oid AND (k.contype = 'x' OR k.contype IN ('p', 'u') AND k.condeferrable)
    UNION ALL
    SELECT format('has the invalid index %s', i.indexrelid::regclass)
    FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
    WHERE i.indrelid = c.oid AND NOT i.indisvalid AND NOT starts_with(x.relname, '_snowflake_')
    UNION ALL
    SELECT 'is published with no replica identity, so the fill could not update it'
    FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t
    WHERE t.relid = ANY (c.oid || ARRAY(SELECT pg_partition_ancestors(c.oid)::oid)) AND p.pubupdate
      AND c.relkind = 'r' AND c.relreplident <> 'f' AND pg_get_replica_identity_index(c.oid) IS NULL
    UNION ALL
    SELECT format('is in a schema where %I cannot create an index', current_user)
    WHERE NOT has_schema_privilege(c.relnamespace, 'CREATE')
    UNION ALL
    SELECT 'has a security label on a column' FROM pg_seclabel l, unnest(twinned) t
    WHERE (l.classoid, l.objoid, l.objsubid) = (c.tableoid, t.relid, t.attnum) AND t.relid = c.oid
  ) o(problem)
  WHERE c.oid IN (SELECT t.relid FROM unnest(twinned) t);

  RETURN QUERY
  SELECT DISTINCT 'insufficient_privilege',
    format('%s belongs to %s, and a foreign key of it must be added again.', c.oid::regclass,
      c.relowner::regrole), 'Run this as a role that has those rights, or as a superuser.'
  FROM snowflake_internal.online_constraints(scope, twinned) s
  JOIN pg_constraint k ON k.oid = s JOIN pg_class c ON c.oid IN (k.conrelid, k.confrelid)
  WHERE NOT pg_has_role(c.relowner, 'USAGE');
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_obstacles IS 'what only snowflake_adopt can convert';

-- These have the form that breakage.sql describes, so force goes past them.
CREATE OR REPLACE FUNCTION snowflake_internal.online_findings(
  scope snowflake_internal.scope, twinned snowflake_internal.column[]
) RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  offline CONSTANT text := 'or convert offline with snowflake_adopt().';
BEGIN
  RETURN QUERY
  SELECT DISTINCT 'feature_not_supported',
    format('Function %s relies on the order of the columns of %s.', f.function_id::regprocedure,
      c.oid::regclass), 'Make it name them, ' || offline
  FROM snowflake_internal.adopt_functions(twinned, '{}'::oid[]) f,
    snowflake_internal.plain_code(f.source) code, pg_class c
  WHERE c.oid IN (SELECT t.relid FROM unnest(twinned) t) AND (
    c.oid = f.relid AND code ~ '\minsert into [^;]*(?<!row\(|json\(|jsonb\()\m(new|old)\)?\.\*'
    OR code !~ '[*]|%rowtype'
      AND c.reltype = (SELECT p.prorettype FROM pg_proc p WHERE p.oid = f.function_id)
      AND code ~ '(^ ?|\mreturn query )select [^;]*,[^;]* from '
    OR code ~ format(
      '\minsert into ((\w+\.)?%s (values|select)\M|[^;]*\mselect \* from (\w+\.)?%1$s\M)',
      snowflake_internal.word(c.relname)))
  UNION ALL
  SELECT 'feature_not_supported',
    format('%s cannot be read from the swap until it has been refreshed.', c.oid::regclass),
    'Pass --force to accept that, ' || offline
  FROM pg_class c WHERE c.oid = ANY (scope.views) AND c.relkind = 'm' AND c.relispopulated
    AND (twinned <> '{}' OR snowflake_internal.is_large(c.oid))
  UNION ALL
  SELECT 'feature_not_supported',
    format('Constraint %I of %s is NOT VALID, and a row that breaks it would stop the fill.',
      k.conname, k.conrelid::regclass), 'Validate it, ' || offline
  FROM pg_constraint k WHERE k.conrelid IN (SELECT t.relid FROM unnest(twinned) t)
    AND k.contype = 'c' AND NOT k.convalidated AND NOT starts_with(k.conname, '_snowflake_')
  UNION ALL
  SELECT NULL, format('%s moves to the end of its table.',
    snowflake_internal.name(t.relid, t.attnum)),
    'INSERT and COPY must name their columns.'
  FROM unnest(twinned) t JOIN pg_class c ON c.oid = t.relid AND NOT c.relispartition
  WHERE EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = t.relid AND a.attnum > t.attnum
    AND NOT a.attisdropped AND NOT starts_with(a.attname, '_snowflake_')
    AND (a.attrelid, a.attnum) NOT IN (SELECT o.relid, o.attnum FROM unnest(twinned) o))
  UNION ALL
  SELECT NULL, format('Subscribers of publication %I stop until they have the twin of %s.',
    p.pubname,
      snowflake_internal.name(t.relid, t.attnum)),
    format('Run ALTER TABLE %s ADD %I %s there first, and drop that column afterwards.',
      t.relid::regclass, snowflake_internal.twin_name(t.attname::text),
      snowflake_internal.wider_type(t.relid, t.attnum))
  FROM pg_publication p, pg_get_publication_tables(p.pubname::text) r, unnest(twinned) t
  WHERE r.relid = t.relid;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_findings IS 'what twins do to an application';
