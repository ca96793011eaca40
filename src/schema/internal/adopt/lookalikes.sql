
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

CREATE OR REPLACE FUNCTION snowflake_internal.loose_columns(carriers snowflake_internal.column[])
  RETURNS TABLE (loose snowflake_internal.column, table_name text, column_name text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH known AS MATERIALIZED (
    SELECT unnest(snowflake_internal.singulars(lower(t.relname)) || lower(h.attname)) COLLATE "default"
    FROM unnest(carriers) h JOIN pg_class t ON t.oid = h.relid
  ), candidate AS MATERIALIZED (
    SELECT c.tableoid AS classid, c.oid, c.relnamespace, c.relname, a.attnum, a.attname
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND a.attinhcount = 0
    WHERE c.relkind IN ('r', 'p', 'f') AND c.oid >= 16384 AND NOT a.attisdropped AND a.attidentity = ''
      AND (a.attname ~* '(ids?[0-9]*|by|of|ref|fk)$' OR lower(a.attname) COLLATE "default" IN (TABLE known)
        OR substring(lower(a.attname) FROM '[^_]+$') COLLATE "default" IN (TABLE known))
      AND NOT EXISTS (SELECT FROM unnest(carriers) h WHERE (h.relid, h.attnum) = (c.oid, a.attnum))
      AND NOT EXISTS (SELECT FROM pg_constraint f
        WHERE f.conrelid = c.oid AND f.contype = 'f' AND a.attnum = ANY (f.conkey))
      -- A column that owns a sequence is a key itself.
      AND NOT EXISTS (SELECT FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
        WHERE (d.classid, d.refclassid, d.refobjid, d.refobjsubid) = (c.tableoid, c.tableoid, c.oid, a.attnum))
  )
  SELECT ROW(c.oid, c.attnum, c.attname)::snowflake_internal.column,
    snowflake_internal.snake_case(c.relname) COLLATE "default", snowflake_internal.snake_case(c.attname) COLLATE "default"
  FROM candidate c WHERE snowflake_internal.wider_type(c.oid, c.attnum) IS NOT NULL
    AND snowflake_internal.is_users(c.classid, c.oid, c.relnamespace, c.relname);
END
$$;
COMMENT ON FUNCTION snowflake_internal.loose_columns IS 'narrow columns named like ids, with no foreign key';

-- The columns that were accepted for a key, or widened ahead of its switch, are lines in the comment of its
-- primary key, or else in its own. There they are dumped with the table, and no ORM's migrations compare a
-- constraint's comment.
CREATE OR REPLACE FUNCTION snowflake_internal.key_comment(
  key snowflake_internal.column, OUT target text, OUT comment text, OUT accepted text[], OUT widened text[]
) LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  SELECT format('CONSTRAINT %I ON %s', k.conname, k.conrelid::regclass), obj_description(k.oid, 'pg_constraint')
  INTO target, comment FROM pg_constraint k WHERE k.conrelid = key.relid AND k.contype = 'p';
  IF NOT FOUND THEN
    target := 'COLUMN ' || snowflake_internal.name(key.relid, key.attnum);
    comment := col_description(key.relid, key.attnum);
  END IF;
  accepted := ARRAY(SELECT m[1] FROM regexp_matches(comment, '^snowflake: not referred to by (.*)$', 'gn') m);
  widened := ARRAY(SELECT m[1] FROM regexp_matches(comment, '^snowflake: also referred to by (.*)$', 'gn') m);
END
$$;
COMMENT ON FUNCTION snowflake_internal.key_comment IS 'where a key remembers the columns that were accepted or widened';

CREATE OR REPLACE FUNCTION snowflake_internal.lookalikes(
  keys snowflake_internal.column[], carriers snowflake_internal.column[], with_unexplained boolean DEFAULT true
) RETURNS TABLE (key snowflake_internal.column, loose snowflake_internal.column, name text, is_named boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  copies CONSTANT text := '_(archive|audit|history|log|version)s?$';
  people CONSTANT text := '(^|_)(users?|accounts?|people|persons?|members?|staff|employees?)$';
  roles CONSTANT text := '(ed_by(_id)?|(^|_)(actor|admin|approver|assignee|author|creator|editor|'
    'manager|modifier|owner|recipient|reporter|reviewer|sender|updater|user)_?ids?)$';
BEGIN
  RETURN QUERY
  WITH noun AS MATERIALIZED (
    -- A temporary table, or one with no key, would explain a column's name away and hide the column.
    SELECT DISTINCT c.oid, stem COLLATE "default" AS stem
    FROM pg_class c, unnest(snowflake_internal.singulars(snowflake_internal.snake_case(c.relname))) stem
    WHERE c.relkind IN ('r', 'p') AND c.oid >= 16384 AND NOT c.relispartition AND (c.oid IN (SELECT k.relid FROM unnest(keys) k)
      OR c.relpersistence <> 't' AND c.oid IN (SELECT p.conrelid FROM pg_constraint p WHERE p.contype = 'p'))
  ), own AS MATERIALIZED (
    SELECT k AS key, k.relid, snowflake_internal.snake_case(k.attname) COLLATE "default" AS key_name, n.stem
    FROM unnest(keys) k JOIN noun n ON n.oid = k.relid
  ), ending AS MATERIALIZED (
    -- For shop_orders.id: shop_order_id, order_id, orderid, order_ids and so on.
    SELECT o.key, s.stem || suffix AS ending
    FROM own o, unnest(ARRAY[o.stem, substring(o.stem FROM '_(.+)')]) s(stem),
      unnest(ARRAY['_id', 'id', '_ids', '_' || o.key_name]) suffix
    WHERE s.stem = o.stem OR s.stem NOT IN (SELECT n.stem FROM noun n)
    UNION SELECT o.key, o.key_name FROM own o WHERE strpos(o.key_name, '_') > 0
  ), candidate AS MATERIALIZED (
    SELECT l.*, snowflake_internal.name((l.loose).relid, (l.loose).attnum) AS name, stem,
      stem IN (SELECT n.stem FROM noun n) AS names_a_table
    FROM snowflake_internal.loose_columns(carriers) l, regexp_replace(l.column_name, '_?ids?[0-9]*$', '') stem
  ), guess (key, loose, is_named) AS (
    -- cart_item_id is named after cart_items, if there is such a table, and not after items.
    SELECT e.key, c.loose, true
    FROM candidate c, string_to_array(c.column_name, '_') words, generate_subscripts(words, 1) first, ending e
    WHERE e.ending = array_to_string(words[first:], '_') AND (first = 1 OR NOT c.names_a_table)
    UNION ALL
    SELECT o.key, c.loose, true FROM candidate c JOIN own o ON o.relid = (c.loose).relid WHERE c.column_name = 'parent_id'
    UNION ALL
    -- order_history.id holds the key. So may posts_search.id, but order_states.id is named alike.
    SELECT o.key, c.loose, c.table_name ~ copies
    FROM candidate c JOIN own o ON o.key_name = c.column_name AND o.stem = substring(c.table_name FROM '(.*)_')
    WHERE with_unexplained OR c.table_name ~ copies
    UNION ALL
    SELECT o.key, c.loose, false FROM candidate c JOIN own o ON o.stem = c.column_name AND o.relid <> (c.loose).relid
    UNION ALL
    -- As in team_ref, team_members_of and parent_team, but not in max_teams or max_per_team.
    SELECT o.key, c.loose, false FROM candidate c, string_to_table(c.column_name, '_') word JOIN own o ON o.stem = word
    WHERE c.column_name ~ '_(of|ref|fk)$' OR right(c.column_name, length(word) + 1) = '_' || word AND c.column_name !~ 's$|(^|_)per_'
    UNION ALL
    SELECT k, c.loose, false FROM candidate c, unnest(keys) k
    WHERE NOT c.names_a_table AND c.stem <> c.column_name AND EXISTS (SELECT FROM pg_attribute a WHERE a.attrelid = (c.loose).relid AND a.attname IN (
      (c.stem || '_type')::name, (c.stem || 'Type')::name, CASE c.stem WHEN 'object' THEN 'content_type_id' END))
    UNION ALL
    SELECT o.key, c.loose, false FROM candidate c, own o WHERE NOT c.names_a_table AND c.column_name ~ roles
      AND (o.stem ~ people OR NOT EXISTS (SELECT FROM noun n WHERE n.stem ~ people))
    UNION ALL
    -- An id whose name ends in no table's, such as reply_id, may be any key. So may an id that is not its own table's key.
    SELECT k, c.loose, false FROM candidate c, unnest(keys) k
    WHERE with_unexplained AND c.column_name ~ '(^|_)ids?[0-9]*$'
      AND NOT EXISTS (SELECT FROM string_to_array(c.stem, '_') words, generate_subscripts(words, 1) first
        WHERE array_to_string(words[first:], '_') IN (SELECT n.stem FROM noun n))
      AND (c.column_name <> 'id' OR NOT EXISTS (
        SELECT FROM pg_constraint p WHERE (p.conrelid, p.contype, p.conkey) = ((c.loose).relid, 'p', ARRAY[(c.loose).attnum])
        UNION ALL SELECT FROM pg_attrdef d WHERE (d.adrelid, d.adnum) = ((c.loose).relid, (c.loose).attnum)))
  ), accepted AS MATERIALIZED (
    SELECT k AS key, unnest(c.accepted) AS name FROM unnest(keys) k, snowflake_internal.key_comment(k) c
  )
  SELECT g.key, g.loose, c.name, g.is_named
  FROM (SELECT x.key, x.loose, bool_or(x.is_named) AS is_named FROM guess x GROUP BY x.key, x.loose) g
  JOIN candidate c ON c.loose = g.loose
  WHERE NOT EXISTS (SELECT FROM accepted a WHERE (a.key, a.name) = (g.key, c.name));
END
$$;
COMMENT ON FUNCTION snowflake_internal.lookalikes IS
  'the narrow columns whose names suggest that they hold a key, unless they were accepted';

CREATE OR REPLACE FUNCTION snowflake_internal.lookalike_findings(
  keys snowflake_internal.column[], carriers snowflake_internal.column[], with_unexplained boolean DEFAULT true
) RETURNS SETOF snowflake_internal.finding
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT CASE WHEN bool_or(l.is_named) THEN 'reference' ELSE 'guess' END, l.name, 'numeric_value_out_of_range',
    format('%s is narrow and has no foreign key, but %s to %s%s.', l.name,
      CASE WHEN bool_or(l.is_named) THEN 'is named like a reference' ELSE 'may refer' END,
      (array_agg((l.key).relid::regclass ORDER BY l.is_named DESC, (l.key).relid))[1],
      CASE WHEN NOT bool_or(l.is_named) AND count(*) > 1 THEN ' or to another table' END),
    'To widen it, name it in also.'
  FROM snowflake_internal.lookalikes(keys, carriers, with_unexplained) l GROUP BY l.name;
END
$$;
COMMENT ON FUNCTION snowflake_internal.lookalike_findings IS 'one finding for each such column';

CREATE OR REPLACE FUNCTION snowflake_internal.lost_column_findings(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.finding
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'unproved', l.name, 'numeric_value_out_of_range',
    format('%s was widened for the switch and is no longer there, so the code around it was not read.', l.name),
    'If it has a new name, name that in also, and then accept the old one.'
  FROM (
    SELECT unnest(c.widened) FROM unnest(scope.switching) k, snowflake_internal.key_comment(k) c
    EXCEPT SELECT snowflake_internal.name(h.relid, h.attnum) FROM unnest(scope.carriers) h) l(name);
END
$$;
COMMENT ON FUNCTION snowflake_internal.lost_column_findings IS 'widened columns that were renamed or dropped since';

CREATE OR REPLACE FUNCTION snowflake_internal.acceptance_statements(
  request snowflake_internal.request, scope snowflake_internal.scope
) RETURNS SETOF text LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH widened AS MATERIALIZED (
    SELECT snowflake_internal.name(a.attrelid, a.attnum) AS name
    FROM unnest(request.also) c JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.relid, c.attname) WHERE request.widen_only
    EXCEPT SELECT unnest(c.widened) FROM unnest(scope.named) k, snowflake_internal.key_comment(k) c
  ), suggested AS MATERIALIZED (
    SELECT l.key, l.name FROM snowflake_internal.lookalikes(scope.named, scope.keys) l WHERE EXISTS (TABLE widened)
  ), line (key, text) AS (
    SELECT l.key, 'snowflake: not referred to by ' || l.name FROM snowflake_internal.lookalikes(scope.named, scope.carriers) l
    WHERE request.accept <> '{}' AND snowflake_internal.accepts(request, l.name)
    UNION ALL
    -- The switch must check the code around these too. One whose name suggests no key may belong to any.
    SELECT k, 'snowflake: also referred to by ' || w.name FROM widened w, unnest(scope.named) k
    WHERE w.name NOT IN (SELECT s.name FROM suggested s) OR (k.relid, w.name) IN (SELECT (s.key).relid, s.name FROM suggested s)
  )
  SELECT format('COMMENT ON %s IS %L', k.target, concat_ws(E'\n', k.comment, string_agg(l.text, E'\n' ORDER BY l.text COLLATE "C")))
  FROM (SELECT x.key, string_agg(x.text, E'\n' ORDER BY x.text COLLATE "C") AS text FROM line x GROUP BY x.key) l,
    snowflake_internal.key_comment(l.key) k
  GROUP BY k.target, k.comment ORDER BY k.target COLLATE "C";
END
$$;
COMMENT ON FUNCTION snowflake_internal.acceptance_statements IS 'records the accepted columns for the checkup, and the widened ones for the switch';
