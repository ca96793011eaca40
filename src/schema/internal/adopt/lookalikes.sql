
-- snowflake_adopt: narrow columns that may hold a key's values although no foreign key says so.

CREATE OR REPLACE FUNCTION snowflake_internal.snake_case(identifier name)
  RETURNS text LANGUAGE sql IMMUTABLE STRICT
  RETURN lower(regexp_replace(identifier::text, '([a-z0-9])([A-Z])', E'\\1_\\2', 'g'));
COMMENT ON FUNCTION snowflake_internal.snake_case IS 'orderId as order_id';

CREATE OR REPLACE FUNCTION snowflake_internal.singulars(plural text) RETURNS text[]
  LANGUAGE sql IMMUTABLE STRICT
  RETURN ARRAY[plural, regexp_replace(plural, 's$', ''), regexp_replace(plural, 'es$', ''),
    regexp_replace(plural, 'ies$', 'y'), regexp_replace(plural, 'people$', 'person'),
    regexp_replace(plural, 'children$', 'child'), regexp_replace(plural, 'men$', 'man')];
COMMENT ON FUNCTION snowflake_internal.singulars IS 'what one row of a table may be called';

CREATE OR REPLACE FUNCTION snowflake_internal.loose_columns(scope snowflake_internal.scope)
  RETURNS TABLE (relid oid, attnum smallint, table_name text, column_name text, type text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid, a.attnum, snowflake_internal.snake_case(c.relname) COLLATE "default",
    snowflake_internal.snake_case(a.attname) COLLATE "default",
      format_type(a.atttypid, a.atttypmod)
  FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND a.attinhcount = 0
  WHERE c.relkind IN ('r', 'p', 'f') AND c.oid >= 16384 AND NOT a.attisdropped
    AND a.attidentity = ''
    AND (a.attname ~* '(ids?|by)$' OR a.attname IN (SELECT h.attname FROM unnest(scope.carriers) h))
    AND (c.oid, a.attnum) NOT IN (SELECT h.relid, h.attnum FROM unnest(scope.carriers) h)
    AND NOT EXISTS (SELECT FROM pg_constraint f
      WHERE f.conrelid = c.oid AND f.contype = 'f' AND a.attnum = ANY (f.conkey))
    -- A column that owns a sequence is a key itself.
    AND NOT EXISTS (SELECT FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
      WHERE (d.classid, d.refclassid, d.refobjid, d.refobjsubid) =
        (c.tableoid, c.tableoid, c.oid, a.attnum));
END
$$;
COMMENT ON FUNCTION snowflake_internal.loose_columns IS 'columns named like ids, with no foreign key';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_lookalike_warnings(scope snowflake_internal.scope)
  RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  people CONSTANT text := '(^|_)(users?|accounts?|people|persons?|members?|staff|employees?)$';
  roles CONSTANT text := '(ed_by(_id)?|(^|_)(actor|admin|approver|assignee|author|creator|editor|'
    'manager|modifier|owner|recipient|reporter|reviewer|sender|updater|user)_?ids?)$';
  key_name text := snowflake_internal.snake_case((scope.key).attname);
  own_name text := (
    SELECT snowflake_internal.snake_case(c.relname) FROM pg_class c
    WHERE c.oid = (scope.key).relid);
  tables text[] := ARRAY(
    SELECT snowflake_internal.snake_case(c.relname) FROM pg_class c
    WHERE c.relkind IN ('r', 'p') AND c.oid >= 16384 AND NOT c.relispartition
      AND c.oid <> (scope.key).relid);
  others text[] := ARRAY(SELECT unnest(snowflake_internal.singulars(t)) FROM unnest(tables) t);
  -- For shop_orders.id: shop_order_id, order_id, orderid, order_ids and so on.
  endings text[] := ARRAY(
    SELECT '_' || stem || ending
    FROM unnest(snowflake_internal.singulars(own_name)) whole,
      unnest(ARRAY[whole, substring(whole FROM '_(.+)')]) stem,
      unnest(ARRAY['_id', 'id', '_ids', '_' || key_name]) ending
    WHERE stem = whole OR stem <> ALL (others)
    UNION SELECT '_' || key_name WHERE strpos(key_name, '_') > 0);
BEGIN
  RETURN QUERY
  WITH guess AS MATERIALIZED (
    SELECT l.*, CASE
      -- cart_item_id is named after cart_items, if there is such a table, and not after items.
      WHEN stem = ANY (others) AND '_' || l.column_name <> ALL (endings) THEN NULL
      WHEN EXISTS (SELECT FROM unnest(endings) e WHERE right('_' || l.column_name, length(e)) = e)
        OR l.column_name = 'parent_id' AND l.relid = (scope.key).relid
        OR l.column_name = key_name AND regexp_replace(l.table_name,
          '_(archive|audit|history|log|version)s?$', '') =
            ANY (snowflake_internal.singulars(own_name))
          AND l.table_name <> own_name
        THEN 'named'
      WHEN EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = l.relid AND a.attname IN (
          (stem || '_type')::name, (stem || 'Type')::name,
          CASE stem WHEN 'object' THEN 'content_type_id' END))
        OR l.column_name ~ roles AND (own_name ~ people
          OR NOT EXISTS (SELECT FROM unnest(tables) t WHERE t ~ people))
        THEN 'possible' END AS kind
    FROM snowflake_internal.loose_columns(scope) l,
      regexp_replace(l.column_name, '_?ids?$', '') stem
  ), narrow AS (
    SELECT g.kind, g.type, snowflake_internal.name(g.relid, g.attnum) COLLATE "C" AS name
    FROM guess g JOIN pg_class c ON c.oid = g.relid
    WHERE CASE WHEN g.kind IS NOT NULL THEN snowflake_internal.wider_type(g.relid, g.attnum)
      IS NOT NULL AND snowflake_internal.is_users(c.tableoid, c.oid, c.relnamespace,
        c.relname) END
  )
  SELECT format('%s looks like a reference but has no foreign key, so it stays %s. To widen it, '
    'name it in also.', n.name, n.type)
  FROM narrow n WHERE n.kind = 'named'
  UNION ALL
  SELECT format('These narrow columns have no foreign key, and their names do not say which table '
    'they refer to: %s. Name those that hold this key in also.',
      string_agg(n.name, ', ' ORDER BY n.name))
  FROM narrow n WHERE n.kind = 'possible' HAVING count(*) > 0;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_lookalike_warnings IS
  'narrow columns whose names suggest that they hold a key';
