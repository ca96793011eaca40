
-- snowflake_adopt: the settings of indexes and statistics objects that are built again.

CREATE OR REPLACE FUNCTION snowflake_internal.index_settings(index_id oid) RETURNS text[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT array_remove(ARRAY[
      alter_index || 'SET TABLESPACE ' || quote_ident(s.spcname),
      CASE WHEN c.relispartition AND c.relkind = 'i' THEN alter_index
        || 'SET (' || snowflake_internal.option_list(c.reloptions, ''::text) || ')' END,
      CASE WHEN i.indisclustered THEN
        format('ALTER TABLE %s CLUSTER ON %I', i.indrelid::regclass, c.relname) END,
      CASE WHEN i.indisreplident THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I',
        i.indrelid::regclass, c.relname) END,
      snowflake_internal.comment_statement(c.tableoid, c.oid, 0)
    ], NULL) || ARRAY(
      SELECT alter_index || format('ALTER %s SET STATISTICS %s', a.attnum, a.attstattarget)
      FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attstattarget >= 0 ORDER BY a.attnum)
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
    CROSS JOIN format('ALTER INDEX %s ', c.oid::regclass) alter_index
    WHERE i.indexrelid = index_id);
END
$$;
COMMENT ON FUNCTION snowflake_internal.index_settings IS 'restores an index''s settings';

CREATE OR REPLACE FUNCTION snowflake_internal.statistics_settings(statistics_id oid) RETURNS text[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT array_remove(ARRAY[
      format('ALTER STATISTICS %s OWNER TO %s', o.identity, s.stxowner::regrole),
      format('ALTER STATISTICS %s SET STATISTICS ', o.identity) || nullif(s.stxstattarget, -1),
      snowflake_internal.comment_statement(s.tableoid, s.oid, 0)], NULL)
    FROM pg_statistic_ext s, pg_identify_object(s.tableoid, s.oid, 0) o
    WHERE s.oid = statistics_id);
END
$$;
COMMENT ON FUNCTION snowflake_internal.statistics_settings IS
  'restores a statistics object''s settings';

-- No plain statement can do this, since the name that PostgreSQL will choose is not known before.
CREATE OR REPLACE FUNCTION snowflake_internal.rename_index(
  partition regclass, root_index regclass, old_name name
) RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rebuilt record;
  namesake regclass;
BEGIN
  SELECT c.oid, c.relname, c.relnamespace INTO rebuilt
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE i.indrelid = partition AND pg_partition_root(c.oid) = root_index AND c.relname <> old_name;
  IF NOT FOUND THEN
    RETURN;
  END IF;
  -- Another rebuilt index may have been given the name. Its own turn comes later.
  namesake := to_regclass(format('%s.%I', rebuilt.relnamespace::regnamespace, old_name));
  IF namesake IS NOT NULL THEN
    EXECUTE format('ALTER INDEX %s RENAME TO %I', namesake, '_snowflake_' || namesake::oid);
  END IF;
  EXECUTE format('ALTER INDEX %s RENAME TO %I', rebuilt.oid::regclass, old_name);
END
$$;
COMMENT ON FUNCTION snowflake_internal.rename_index IS 'gives a partition''s index its name back';

-- ALTER TYPE makes a partition's indexes afresh from its parent's, and a published partition that
-- lost its replica identity that way would refuse every update.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_index_statements(scope snowflake_internal.scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT unnest(format('SELECT %s(%L::regclass, %L::regclass, %L::name)',
      'snowflake_internal.rename_index', i.indrelid::regclass,
      pg_partition_root(c.oid), c.relname)
    || snowflake_internal.index_settings(c.oid))
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE c.relispartition AND (c.tableoid, c.oid) IN (
    SELECT CASE WHEN k.oid IS NULL THEN d.classid ELSE 'pg_class'::regclass END,
      coalesce(k.conindid, d.objid)
    FROM snowflake_internal.adopt_dependents(scope.narrow, ARRAY[]::oid[]) d
    LEFT JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid) AND k.contype <> 'f')
  ORDER BY c.oid;

  RETURN QUERY
  SELECT unnest(snowflake_internal.statistics_settings(s.oid)) FROM pg_statistic_ext s
  WHERE (s.tableoid, s.oid) IN (
    SELECT d.classid, d.objid
    FROM snowflake_internal.adopt_dependents(scope.narrow, ARRAY[]::oid[]) d)
  ORDER BY s.oid;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_index_statements IS 'restores what ALTER TYPE forgets';
