
-- snowflake_adopt: the statements that create a view again, as it is now.

-- This and the next give NULL where there is nothing to restore.
CREATE OR REPLACE FUNCTION snowflake_internal.comment_statement(classid oid, objid oid, objsubid integer)
  RETURNS text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('COMMENT ON %s %s IS %L',
      CASE WHEN d.objsubid > 0 THEN 'COLUMN'
        ELSE regexp_replace(upper(o.type COLLATE "C"), ' OBJECT|TABLE (?=CONSTRAINT)', '') END,
      o.identity, d.description)
    FROM pg_description d, pg_identify_object(d.classoid, d.objoid, d.objsubid) o
    WHERE (d.classoid, d.objoid, d.objsubid) = ($1, $2, $3));
END
$$;
COMMENT ON FUNCTION snowflake_internal.comment_statement IS 'restores an object''s comment';

CREATE OR REPLACE FUNCTION snowflake_internal.option_list(options text[], prefix text) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT string_agg(format('%s%I = %L', prefix, o.option_name, o.option_value), ', ')
    FROM pg_options_to_table(options) o);
END
$$;
COMMENT ON FUNCTION snowflake_internal.option_list IS 'stored options, as DDL writes them';

CREATE OR REPLACE FUNCTION snowflake_internal.view_kind(relid oid) RETURNS text LANGUAGE sql STABLE STRICT
  RETURN upper((pg_identify_object('pg_class'::regclass, relid, 0)).type COLLATE "C");
COMMENT ON FUNCTION snowflake_internal.view_kind IS 'VIEW, MATERIALIZED VIEW or TABLE';

CREATE OR REPLACE FUNCTION snowflake_internal.owner_statement(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT format('ALTER %s %s OWNER TO %s', snowflake_internal.view_kind(relid),
    snowflake_internal.name(relid), c.relowner::regrole) FROM pg_class c WHERE c.oid = relid);
END
$$;
COMMENT ON FUNCTION snowflake_internal.owner_statement IS 'restores a view''s owner';

CREATE OR REPLACE FUNCTION snowflake_internal.view_definition(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT concat_ws(' ', 'CREATE', snowflake_internal.view_kind(relid),
      snowflake_internal.name(relid), 'USING ' || quote_ident(m.amname),
      'WITH (' || nullif(concat_ws(', ', snowflake_internal.option_list(c.reloptions, ''::text),
        snowflake_internal.option_list(toast.reloptions, 'toast.'::text)), '') || ')',
      'TABLESPACE ' || quote_ident(s.spcname), 'AS', btrim(pg_get_viewdef(relid), ' ;'),
      -- REFRESH fills it later, with its owner's rights and not the caller's.
      CASE WHEN c.relkind = 'm' THEN 'WITH NO DATA' END)
    FROM pg_class c
    LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
    LEFT JOIN pg_am m ON m.oid = c.relam
    LEFT JOIN pg_tablespace s ON s.oid = c.reltablespace
    WHERE c.oid = relid);
END
$$;
COMMENT ON FUNCTION snowflake_internal.view_definition IS 'a view''s CREATE statement';

CREATE OR REPLACE FUNCTION snowflake_internal.column_settings(relid oid, attnum smallint) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER %s %s ALTER %I SET %s',
    replace(snowflake_internal.view_kind(relid), 'TABLE', 'TABLE ONLY'),
    snowflake_internal.name(relid), a.attname, s.setting)
  FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
  LEFT JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
  CROSS JOIN unnest(ARRAY[
    'DEFAULT ' || pg_get_expr(f.adbin, f.adrelid),
    'STATISTICS ' || nullif(a.attstattarget, -1),
    'STORAGE ' || CASE nullif(a.attstorage, t.typstorage) WHEN 'p' THEN 'PLAIN'
      WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
    'COMPRESSION ' || CASE a.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
    -- Only the options that users set: some releases keep a marker of their own among them.
    '(' || snowflake_internal.option_list(ARRAY(
      SELECT o FROM unnest(a.attoptions) o WHERE starts_with(o, 'n_distinct')), ''::text) || ')'
  ]) WITH ORDINALITY s(setting)
  WHERE (a.attrelid, a.attnum) = ($1, $2) AND s.setting IS NOT NULL ORDER BY s.ordinality;
END
$$;
COMMENT ON FUNCTION snowflake_internal.column_settings IS 'restores a column''s default and settings';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_view_statements(relid oid) RETURNS SETOF text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN NEXT snowflake_internal.view_definition(relid);
  RETURN NEXT snowflake_internal.owner_statement(relid);
  RETURN QUERY SELECT snowflake_internal.adopt_grant_statements(relid);
  RETURN QUERY
  SELECT snowflake_internal.column_settings(relid, a.attnum)
  FROM pg_attribute a WHERE a.attrelid = relid AND a.attnum > 0 ORDER BY a.attnum;
  RETURN QUERY
  SELECT unnest(pg_get_indexdef(i.indexrelid)
    || snowflake_internal.index_settings(i.indexrelid))
  FROM pg_index i WHERE i.indrelid = relid ORDER BY i.indexrelid;
  RETURN QUERY
  SELECT unnest(pg_get_statisticsobjdef(s.oid) || snowflake_internal.statistics_settings(s.oid))
  FROM pg_statistic_ext s WHERE s.stxrelid = relid ORDER BY s.oid;
  RETURN QUERY
  SELECT snowflake_internal.comment_statement(d.classoid, d.objoid, d.objsubid)
  FROM pg_description d WHERE (d.classoid, d.objoid) = ('pg_class'::regclass, relid)
  ORDER BY d.objsubid;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_view_statements IS
  'restores a view, but for its triggers, rules and rows';
