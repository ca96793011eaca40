
-- Which columns hold Snowflake ids, and which ids they hold twice.

CREATE OR REPLACE VIEW @extschema@.snowflake_columns AS
  -- The generators, and then the functions, domains and defaults that are known to call one.
  WITH RECURSIVE maker (classid, objid) AS (
    SELECT 'pg_proc'::regclass::oid, generator::oid
    FROM (VALUES ('@extschema@.snowflake_nextval()'::regprocedure),
      ('@extschema@.snowflake_id()'::regprocedure)) v (generator)
    UNION
    -- And those that call a sequence of kind snowflake: see src/sequences/mark.hpp.
    SELECT d.classid, d.objid FROM pg_sequence q
    JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass::oid AND d.refobjid = q.seqrelid AND d.deptype = 'n'
    WHERE q.seqmax = '-9000000000000000002'::bigint
    UNION
    SELECT d.classid, d.objid FROM maker m
    JOIN pg_depend d ON d.refclassid = m.classid AND d.refobjid = m.objid AND d.deptype = 'n'
    WHERE m.classid = 'pg_proc'::regclass::oid
  ), made (relid, attnum) AS (
    SELECT f.adrelid, f.adnum FROM maker m
    JOIN pg_attrdef f ON f.tableoid = m.classid AND f.oid = m.objid
    UNION
    SELECT a.attrelid, a.attnum FROM maker m
    JOIN pg_attribute a ON m.classid = 'pg_type'::regclass::oid AND a.atttypid = m.objid
    WHERE NOT a.atthasdef AND NOT a.attisdropped
  ), listed AS (
    SELECT c.oid, c.relispartition, a.attname, format_type(a.atttypid, a.atttypmod) AS data_type,
      coalesce(pg_get_expr(f.adbin, f.adrelid), pg_get_expr(t.typdefaultbin, 0::oid)) AS expression
    FROM made
    JOIN pg_class c ON c.oid = made.relid
    JOIN pg_attribute a ON a.attrelid = made.relid AND a.attnum = made.attnum
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_attrdef f ON f.adrelid = made.relid AND f.adnum = made.attnum
    WHERE strpos('rpf', c.relkind::text) > 0 AND NOT pg_is_other_temp_schema(c.relnamespace)
  )
  SELECT l.oid::regclass AS relation, l.attname AS id_column, l.data_type,
    l.expression AS column_default
  FROM listed l
  -- A partitioned table stands for its partitions.
  WHERE NOT EXISTS (
    SELECT FROM pg_inherits i JOIN listed parent ON parent.oid = i.inhparent
    WHERE i.inhrelid = l.oid AND l.relispartition AND parent.attname = l.attname);
COMMENT ON VIEW @extschema@.snowflake_columns IS 'each column whose default makes Snowflake ids';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_duplicates(VARIADIC relations regclass[] DEFAULT NULL)
  RETURNS TABLE (id bigint, copies bigint, found_in regclass[])
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  tables regclass[];
  columns name[];
  scans text;
  old_keys_end bigint;
  greatest_id bigint;
BEGIN
  SELECT array_agg(c.relation), array_agg(c.id_column) INTO tables, columns
  FROM snowflake_internal.id_columns(relations) c;

  -- A table's rows are read along with its parent's, and must not be read a second time.
  WITH RECURSIVE chosen AS (
    SELECT * FROM unnest(tables, columns) WITH ORDINALITY c (relation, id_column, n)
  ), reached (n, id_column, relid, depth) AS (
    SELECT c.n, c.id_column, c.relation::oid, 0 FROM chosen c
    UNION
    SELECT r.n, r.id_column, i.inhrelid, r.depth + 1
    FROM reached r JOIN pg_inherits i ON i.inhparent = r.relid
  ), assigned AS (
    SELECT r.n, r.relid,
      r.n = first_value(r.n) OVER (PARTITION BY r.relid, r.id_column ORDER BY r.depth DESC, r.n)
        AS is_read_here
    FROM reached r
  )
  SELECT string_agg(
    format('SELECT %I::int8, %s, %s::oid FROM %s', c.id_column, c.n, c.relation::oid, c.relation)
      || coalesce(' WHERE tableoid <> ALL (' || quote_literal(a.elsewhere) || ')', ''),
    ' UNION ALL ')
  INTO scans
  FROM chosen c JOIN (
    SELECT a.n, array_agg(a.relid) FILTER (WHERE NOT a.is_read_here) AS elsewhere
    FROM assigned a GROUP BY a.n HAVING bool_or(a.is_read_here)
  ) a USING (n);
  IF scans IS NULL THEN
    RETURN;
  END IF;

  -- Tables that once had a sequence each share their old keys, and that is no incident.
  SELECT l.max_id, least(snowflake_internal.old_keys_end(@extschema@.snowflake_current_layout()),
    (SELECT @extschema@.snowflake_min_id(min(h.valid_from)) FROM @extschema@.snowflake_history h))
  INTO greatest_id, old_keys_end
  FROM @extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout()) l;

  -- In one sort, which obeys work_mem, the copies of an id are neighbours.
  FOR id, copies, found_in IN EXECUTE format($query$
    SELECT id, count(*), array_agg(DISTINCT relation)::regclass[]
    FROM (
      SELECT *, id IN (lag(id) OVER sorted, lead(id) OVER sorted) AS is_repeated
      FROM (%s) ids (id, source, relation) WHERE id IS NOT NULL WINDOW sorted AS (ORDER BY id)
    ) ids
    WHERE is_repeated GROUP BY id
    HAVING $1 OR id BETWEEN $2 AND $3 OR count(*) > count(DISTINCT source)
    ORDER BY id$query$, scans)
  USING relations IS NOT NULL, old_keys_end, greatest_id
  LOOP
    RETURN NEXT;
  END LOOP;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_duplicates(regclass[]) IS
  'the ids found more than once within or across tables, by default all of snowflake_columns';
