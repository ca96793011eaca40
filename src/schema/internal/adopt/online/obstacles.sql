
-- snowflake-adopt: what cannot be done online, and what its user should know.

CREATE OR REPLACE FUNCTION snowflake_internal.online_rivals(scope snowflake_internal.scope, key snowflake_internal.column)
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
    AND (g.tgfoid = to_regprocedure(snowflake_internal.journal_name(key) || '()')
      AND current_setting('snowflake_adopt.online', true) = 'on') IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_rivals IS 'unfinished conversions of the same tables';

CREATE OR REPLACE FUNCTION snowflake_internal.offline_way(request snowflake_internal.request) RETURNS text
  LANGUAGE sql STABLE STRICT
  RETURN 'convert offline with ' || CASE WHEN pg_catalog.cardinality((request).keys) > 1 THEN 'snowflake_adopt()'
    ELSE pg_catalog.format('SELECT * FROM snowflake_adopt(%L, %L)', (request).key.relid::regclass, (request).key.attname) END;
COMMENT ON FUNCTION snowflake_internal.offline_way IS 'the end of a remedy';

-- As in FROM lines l(a, b). With such a list after a join, any word may be a table of that join.
CREATE OR REPLACE FUNCTION snowflake_internal.renamed_by_position(definition text) RETURNS SETOF text
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  plain CONSTANT text := snowflake_internal.plain_code(definition);
  outer_part text := plain;
BEGIN
  WHILE outer_part ~ '\([^()]*\)' LOOP
    IF outer_part ~ '\((?!\s*(?:select|with)\M)[^()]*\mjoin\M[^()]*\) \w+[(#]' THEN
      RETURN QUERY SELECT regexp_split_to_table(plain, '\W+');
      RETURN;
    END IF;
    outer_part := regexp_replace(outer_part, '\([^()]*\)', '#', 'g');
  END LOOP;
  RETURN QUERY SELECT m[1] FROM regexp_matches(plain, '\.(\w+) \w+\(', 'g') m;
END
$$;
COMMENT ON FUNCTION snowflake_internal.renamed_by_position IS 'the tables whose columns a definition renames';

-- A row that comes from a function, a constant or ROW() is written out by position, unless one field is
-- taken from it at once. A row that is only counted shows nothing. The name is the one that accepts the object.
CREATE OR REPLACE FUNCTION snowflake_internal.row_uses()
  RETURNS TABLE (object text, name text, relid oid, is_by_position boolean)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT pg_describe_object(d.catalog, d.oid, 0), d.name COLLATE "default", snowflake_internal.table_of(m[2]::oid),
    bool_or(m[1] <> 'vartype')
  FROM (
    SELECT r.tableoid, r.oid, concat_ws('.', r.ev_class::regclass, quote_ident(nullif(r.rulename, '_RETURN'))),
      concat(r.ev_qual, r.ev_action) FROM pg_rewrite r WHERE r.oid >= 16384
    UNION ALL SELECT p.tableoid, p.oid, format('%s.%I', p.polrelid::regclass, p.polname), concat(p.polqual, p.polwithcheck)
    FROM pg_policy p
    UNION ALL SELECT p.tableoid, p.oid, p.oid::regprocedure::text, p.prosqlbody::text FROM pg_proc p
    WHERE p.oid >= 16384 AND p.prosqlbody IS NOT NULL
  ) d(catalog, oid, name, tree), regexp_matches(
    regexp_replace(d.tree COLLATE "C", '\{FIELDSELECT :arg \{FUNCEXPR :funcid \d+ :funcresulttype|:aggfnoid '
      || 'count("any")'::regprocedure::oid || ' [^{]*\{TARGETENTRY :expr \{VAR :varno \d+ :varattno \d+ :vartype', '', 'g'),
    ':(funcresulttype|consttype|resulttype|coalescetype|row_typeid|vartype) (\d{5,}) ', 'g') m
  GROUP BY d.catalog, d.oid, d.name, m[2];
END
$$;
COMMENT ON FUNCTION snowflake_internal.row_uses IS 'the views, rules, policies and SQL bodies that handle whole rows';

CREATE OR REPLACE FUNCTION snowflake_internal.online_obstacles(
  request snowflake_internal.request, scope snowflake_internal.scope, twinned snowflake_internal.column[]
) RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH published AS MATERIALIZED (
    SELECT DISTINCT unnest(snowflake_internal.partitions(t.relid)) AS relid
    FROM pg_publication p, pg_get_publication_tables(p.pubname::text) t WHERE p.pubupdate OR p.pubdelete
  ), aliased AS MATERIALIZED (
    SELECT d.name, word FROM (
      SELECT v::regclass::text, pg_get_viewdef(v) FROM unnest(scope.views) v
      UNION ALL SELECT format('%s.%I', a.relid::regclass, a.name) COLLATE "default", a.definition FROM unnest(scope.attachments) a
    ) d(name, definition), snowflake_internal.renamed_by_position(d.definition) word
  ), typed AS MATERIALIZED (
    SELECT u.object, u.relid FROM snowflake_internal.row_uses() u WHERE u.is_by_position
  )
  SELECT DISTINCT 'feature_not_supported', format('%s %s.', c.oid::regclass, o.problem),
    format('Change that, or %s.', snowflake_internal.offline_way(request))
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
    -- Once a table has a BEFORE UPDATE trigger, as the twins' is, every update sets its generated columns.
    SELECT format('has the trigger %I on a generated column, which every update would fire', g.tgname)
    FROM pg_trigger g JOIN pg_attribute a ON a.attrelid = g.tgrelid AND a.attnum = ANY (g.tgattr) AND a.attgenerated <> ''
    WHERE g.tgrelid = c.oid AND g.tgparentid = 0 AND g.tgenabled <> 'D'
    UNION ALL
    SELECT format('has its columns renamed by position in %s', l.name) FROM aliased l
    WHERE l.word = snowflake_internal.word(c.relname)
    UNION ALL
    SELECT format('has its rows read by position in %s', t.object) FROM typed t WHERE t.relid = c.oid
    UNION ALL
    SELECT format('has the %s constraint %I, whose index cannot be built ahead',
      CASE WHEN i.indisexclusion THEN 'exclusion' ELSE 'deferrable' END, k.conname)
    FROM pg_constraint k JOIN pg_index i ON i.indexrelid = k.conindid AND (i.indisexclusion OR k.condeferrable)
    WHERE k.conrelid = c.oid AND k.contype IN ('p', 'u', 'x')
      AND k.oid IN (SELECT x.constraint_id FROM snowflake_internal.twinned_indexes(twinned) x)
    UNION ALL
    SELECT format('has the NOT NULL constraint %I, which is NOT VALID', k.conname) FROM pg_constraint k
    WHERE k.conrelid = c.oid AND k.contype = 'n' AND NOT k.convalidated
    UNION ALL
    SELECT format('has the invalid index %s', i.indexrelid::regclass)
    FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
    WHERE i.indrelid = c.oid AND NOT i.indisvalid AND NOT starts_with(x.relname, '_snowflake_')
    UNION ALL
    SELECT 'is published with no replica identity, so the fill could not update it'
    WHERE c.oid IN (TABLE published) AND c.relkind = 'r' AND c.relreplident <> 'f'
      AND pg_get_replica_identity_index(c.oid) IS NULL
    UNION ALL
    -- A subscriber with no key finds a row by all its columns, and skips a change in silence if one differs.
    SELECT 'is replicated and has no primary key, so a subscriber would not find its rows by their twins'
    WHERE c.relkind = 'r' AND (c.oid IN (TABLE published) AND c.relreplident = 'f'
        OR c.oid IN (SELECT unnest(snowflake_internal.partitions(r.srrelid)) FROM pg_subscription_rel r))
      AND NOT EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND (i.indisprimary OR i.indisreplident))
    UNION ALL
    SELECT format('is in a schema where %I cannot create an index', current_user)
    WHERE NOT has_schema_privilege(c.relnamespace, 'CREATE')
    UNION ALL
    SELECT 'has a security label on a column' FROM pg_seclabel l WHERE (l.classoid, l.objoid) = (c.tableoid, c.oid)
      AND (l.objoid, l.objsubid) IN (SELECT t.relid, t.attnum::integer FROM unnest(twinned) t)
  ) o(problem)
  WHERE c.oid IN (SELECT t.relid FROM unnest(twinned) t);

  RETURN QUERY
  SELECT DISTINCT 'insufficient_privilege',
    format('%s belongs to %s, and a foreign key of it must be added again.', c.oid::regclass,
      c.relowner::regrole), 'Run this as a role that has those rights, or as a superuser.'
  FROM snowflake_internal.online_constraints(scope, twinned) s
  JOIN pg_constraint k ON k.oid = s JOIN pg_class c ON c.oid IN (k.conrelid, k.confrelid)
  WHERE NOT pg_has_role(c.relowner, 'USAGE');

  -- Until the last step, each partition has a foreign key of its own, whose actions pass the table by.
  RETURN QUERY
  SELECT DISTINCT 'feature_not_supported',
    format('The statement trigger %I of %s would not see the right rows while %I cascades into each partition.',
      g.tgname, g.tgrelid::regclass, k.conname),
    format('Change that, or %s.', snowflake_internal.offline_way(request))
  FROM snowflake_internal.online_constraints(scope, twinned) s
  JOIN pg_constraint k ON k.oid = s AND k.contype = 'f' AND concat(k.confupdtype, k.confdeltype) ~ '[cnd]'
  JOIN pg_class c ON c.oid = k.conrelid AND c.relkind = 'p'
  JOIN pg_trigger g ON g.tgrelid = ANY (snowflake_internal.partitions(c.oid))
  WHERE g.tgtype & 1 = 0 AND g.tgtype & 24 > 0 AND g.tgenabled <> 'D';
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_obstacles IS 'what only snowflake_adopt can convert';

CREATE OR REPLACE FUNCTION snowflake_internal.online_findings(
  request snowflake_internal.request, scope snowflake_internal.scope, twinned snowflake_internal.column[]
) RETURNS SETOF snowflake_internal.finding
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  offline CONSTANT text := snowflake_internal.offline_way(request) || '.';
BEGIN
  RETURN QUERY
  SELECT 'breaks', c.oid::regclass::text, 'feature_not_supported',
    format('%s cannot be read from the swap until it has been refreshed.', c.oid::regclass), 'To avoid that, ' || offline
  FROM pg_class c WHERE c.oid = ANY (scope.views) AND c.relkind = 'm' AND c.relispopulated
  UNION ALL
  SELECT DISTINCT 'unproved', u.name, 'feature_not_supported',
    format('The %s uses a whole row of %s, which has the twins until the swap and may have another order after it.',
      u.object, u.relid::regclass), 'Make it name the columns, or ' || offline
  FROM snowflake_internal.row_uses() u WHERE NOT u.is_by_position AND u.relid IN (SELECT t.relid FROM unnest(twinned) t)
  UNION ALL
  SELECT 'unproved', format('%s.%I', k.conrelid::regclass, k.conname) COLLATE "default", 'feature_not_supported',
    format('Constraint %I of %s is NOT VALID, and a row that breaks it would stop the fill.',
      k.conname, k.conrelid::regclass) COLLATE "default", 'Validate it, or ' || offline
  FROM pg_constraint k WHERE k.conrelid IN (SELECT t.relid FROM unnest(twinned) t) AND k.coninhcount = 0
    AND k.contype = 'c' AND NOT k.convalidated AND NOT starts_with(k.conname, '_snowflake_')
    AND to_jsonb(k) -> 'conenforced' IS DISTINCT FROM 'false'
  UNION ALL
  SELECT 'unproved', quote_ident(p.pubname) COLLATE "default", 'feature_not_supported',
    format('Subscribers of publication %I stop until they have the twins, and need the primary keys.', p.pubname) COLLATE "default",
    format('Run %s there first, and drop those columns afterwards.', string_agg(format('ALTER TABLE %s ADD %I %s',
      t.relid::regclass, snowflake_internal.twin_name(t.attname::text), snowflake_internal.wider_type(t.relid, t.attnum)),
      '; ' ORDER BY t.relid, t.attnum)) COLLATE "default"
  FROM pg_publication p, pg_get_publication_tables(p.pubname::text) r, unnest(twinned) t
  WHERE r.relid = t.relid GROUP BY p.pubname;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_findings IS 'what twins do to views, checks and subscribers';
