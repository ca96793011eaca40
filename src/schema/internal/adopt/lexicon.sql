
-- snowflake_adopt: what the words of code stand for, and the marking of those that may be ids.

-- One object, so that each word costs one look-up however large the schema is. Its keys are:
--   id WORD        a changed column, or a view's column that may show one
--   carrier R.N    column N of relation R is a changed one
--   other WORD     another column of their tables
--   type WORD      a narrow type
--   row WORD       a table that does not change, and has a narrow column
--   sequence WORD  a sequence that will stop
--   source WORD    a function that may return an id
--   call WORD      the functions of that name, if one takes a narrow type
--   table WORD     the relations of that name
CREATE OR REPLACE FUNCTION snowflake_internal.lexicon(scope snowflake_internal.scope, code snowflake_internal.code[])
  RETURNS jsonb LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    WITH RECURSIVE narrow (oid) AS (
      SELECT unnest('{int2,int4,int4range,int4multirange}'::regtype[])::oid
      UNION SELECT t.oid FROM narrow n JOIN pg_type t ON n.oid IN (t.typbasetype, t.typelem)
    ), entry (kind, name, oid) AS (
      SELECT 'id', h.attname::text, 0::oid FROM unnest(scope.carriers) h
      UNION ALL SELECT 'carrier', h.relid || '.' || h.attnum, 0 FROM unnest(scope.carriers) h
      -- A view's column that is named like no table's column may be an id under another name.
      UNION ALL SELECT 'id', a.attname, 0 FROM unnest(scope.readers) v JOIN pg_attribute a ON a.attrelid = v
      WHERE a.atttypid = ANY ('{int2,int4,int8,int2[],int4[],int8[]}'::regtype[]) AND NOT EXISTS (
        SELECT FROM pg_attribute b JOIN pg_class c ON c.oid = b.attrelid AND c.relkind IN ('r', 'p') AND c.oid >= 16384
        WHERE b.attname = a.attname)
      UNION ALL SELECT 'other', a.attname, 0 FROM pg_attribute a
      WHERE a.attrelid IN (SELECT h.relid FROM unnest(scope.carriers) h) AND a.attnum > 0
      UNION ALL SELECT 'type', unnest('{int,integer,smallint}'::text[]), 0
      UNION ALL SELECT 'type', t.typname, t.oid FROM narrow n JOIN pg_type t ON t.oid = n.oid
      UNION ALL SELECT 'type', c.relname, c.reltype FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
      WHERE c.relkind = 'c' AND a.atttypid IN (TABLE narrow) AND c.relnamespace <> 'snowflake_internal'::regnamespace
      UNION ALL SELECT 'row', c.relname, 0 FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
      WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p') AND a.atttypid IN (TABLE narrow)
        AND c.oid NOT IN (SELECT h.relid FROM unnest(scope.carriers) h)
      UNION ALL SELECT 'sequence', c.relname, 0 FROM snowflake_internal.adopt_sequences(scope) s
      JOIN pg_class c ON c.oid = s.sequence WHERE NOT scope.widen_only AND scope.set_kind IS NULL
      UNION ALL SELECT 'sequence', unnest('{lastval,pg_get_serial_sequence}'::text[]), 0
      WHERE NOT scope.widen_only AND scope.set_kind IS NULL
      UNION ALL SELECT 'source', unnest('{current_setting,currval,lastval,snowflake_id,snowflake_nextval}'::text[]), 0
      UNION ALL SELECT 'source', p.proname, 0 FROM unnest(code) c JOIN pg_proc p ON p.oid = c.function_id
      WHERE p.prorettype <> ALL ('{void,bool,int2,int4,float8,timestamp,timestamptz,date}'::regtype[])
      UNION ALL SELECT 'call', p.proname, p.oid FROM pg_proc p WHERE p.proname IN (
        SELECT o.proname FROM pg_proc o, unnest(o.proargtypes::oid[]) type WHERE type IN (TABLE narrow))
      UNION ALL SELECT 'table', c.relname, c.oid FROM pg_class c WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'f')
    )
    SELECT jsonb_object_agg(e.key, e.oids) FROM (
      SELECT e.kind || ' ' || CASE e.kind WHEN 'carrier' THEN e.name ELSE snowflake_internal.word(e.name) END
        COLLATE "C", array_agg(DISTINCT e.oid)::text FROM entry e GROUP BY 1) e(key, oids));
END
$$;
COMMENT ON FUNCTION snowflake_internal.lexicon IS 'the words that matter to a change of key';

CREATE OR REPLACE FUNCTION snowflake_internal.is_narrow(type_id oid) RETURNS boolean
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN snowflake_internal.base_type(type_id) = ANY ('{int2,int4,int2[],int4[]}'::regtype[]);
END
$$;
COMMENT ON FUNCTION snowflake_internal.is_narrow IS 'whether a type is made of smallint or integer';

-- Text of under 30 characters is narrow too: an id has 19 digits, and often a prefix. Its name ends in its length, as (12).
CREATE OR REPLACE FUNCTION snowflake_internal.narrow_fields(relid oid, lexicon jsonb)
  RETURNS TABLE (place bigint, word text, name text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT a.place, snowflake_internal.word(a.attname), concat(snowflake_internal.name(relid, a.attnum), ' (' || a.room || ')')
  FROM (SELECT b.attname, b.attnum, row_number() OVER (ORDER BY b.attnum) AS place,
      CASE WHEN t.typcategory = 'S' THEN nullif(greatest(b.atttypmod, t.typtypmod), -1) - 4 END AS room
    FROM pg_attribute b JOIN pg_type t ON t.oid = b.atttypid
    WHERE b.attrelid = relid AND b.attnum > 0 AND NOT b.attisdropped) a
  WHERE NOT lexicon ? format('carrier %s.%s', relid, a.attnum)
    AND (a.room < 30 OR snowflake_internal.wider_type(relid, a.attnum) IS NOT NULL);
END
$$;
COMMENT ON FUNCTION snowflake_internal.narrow_fields IS 'the columns of a relation that stay narrow';

-- What is shown harmless becomes 0. Then an id becomes `, what may hold one `?, and a whole row `*.
-- A parameter that is text may hold one too, and becomes @`?.
CREATE OR REPLACE FUNCTION snowflake_internal.mark_ids(
  statement text, lexicon jsonb, narrow text[], wide text[], texts text[]
) RETURNS text LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  constants CONSTANT text := $re$(?:(?<![\w)\]])\(+-?\d+\)+(?=::)|(?<![\w.$])(?:\d+|null|''|array\[\]))::\w+(?:\[\])?$re$
    || $re$|\mcast\((?:\d+|null|'') as \w+\)$re$;
  small CONSTANT text := '\m(?:count|extract|date_part|(?:array_|char_)?length|array_(?:upp|low)er|cardinality)'
    '\((?:[^()]|\([^()]*\))*\)|(?<!\w)\([\w.]+ ?% ?\d{1,9}\)';
  tests CONSTANT text := '\m(?:limit|offset) [\w$]+|\mget (?:\w+ )?diagnostics .*'
    '|[\w$.]+ ?[<>!=]+ ?\d+(?= (?:then|and|or|loop)\M|$)|(?<=exists\(select )\*';
  harmless text;
BEGIN
  FOREACH harmless IN ARRAY ARRAY[constants, small, constants, tests] LOOP
    statement := regexp_replace(statement, harmless, '0', 'g');
  END LOOP;
  -- Without the space, id*2 would be marked as a whole row is.
  statement := regexp_replace(statement, '(\w)\*', '\1 *', 'g');
  RETURN (
    SELECT regexp_replace(string_agg(CASE WHEN m[1] ~ '\($' OR m[1] = ANY (narrow) THEN m[1]
      WHEN m[1] ~ '\.\*$' THEN '`*' WHEN lexicon ? ('id ' || split_part(m[1], '.', -1)) THEN '`'
      WHEN m[1] = ANY (texts) THEN '@`?'
      WHEN m[1] = ANY (wide) OR split_part(m[1], '.', -1) = ANY (wide) THEN '`?' ELSE m[1] END, ''),
      '(\mselect |\mreturning |, ?)\*', '\1`*', 'g')
    FROM regexp_matches(replace(statement, '..', ' .. '), '[\w$]*(?:\.[\w$]+)*(?:\.\*|\()?|[^\w$.(]+|.', 'g') m);
END
$$;
COMMENT ON FUNCTION snowflake_internal.mark_ids IS 'a statement with what may be an id marked';

-- The statement itself comes last, with no head. In each list, inner parentheses are one mark or #.
CREATE OR REPLACE FUNCTION snowflake_internal.parentheses(marked text, lexicon jsonb)
  RETURNS TABLE (head text, list text)
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  marked := translate(marked, '[]', '()');
  WHILE marked ~ '\([^()]*\)' LOOP
    RETURN QUERY SELECT m[1], m[2] FROM regexp_matches(marked, '([\w.]*)\(([^()]*)\)', 'g') m;
    SELECT string_agg(CASE WHEN m[2] IS NULL THEN m[1]
      WHEN value = '`' AND m[2] IN ('', 'array', 'max', 'min') OR value = '`*' AND m[2] IN ('', 'row') THEN value
      WHEN value ~ '`' AND m[2] NOT IN ('exists', 'filter', 'over') OR lexicon ? ('source ' || split_part(m[2], '.', -1))
      THEN m[2] || ' `? ' ELSE m[2] || ' # ' END, '') INTO marked
    FROM regexp_matches(marked, '(([\w.]*)\(([^()]*)\)|[\w.]+|[^\w.(]+|.)', 'g') m,
      btrim(regexp_replace(m[3], '^ ?select ((?:(?! from ).)*) from (?:(?!\mselect\M).)*$', '\1')) value;
  END LOOP;
  RETURN QUERY SELECT NULL, marked;
END
$$;
COMMENT ON FUNCTION snowflake_internal.parentheses IS 'each list of a statement, and the word before';

-- Returns NULL if no id can get there, and true if one surely does. From a star on the places are
-- unknown, so there the name decides: a field named like another column of the row is taken to hold that.
CREATE OR REPLACE FUNCTION snowflake_internal.fills_place(list text, place bigint, word text, lexicon jsonb)
  RETURNS boolean LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN CASE WHEN array_to_string((string_to_array(list, ','))[:place], ',') ~ '`\*'
      THEN CASE WHEN lexicon ? ('id ' || word) OR (lexicon ? ('other ' || word)) IS NOT TRUE THEN false END
    WHEN split_part(list, ',', place::integer) ~ '`' THEN split_part(list, ',', place::integer) ~ '^ ?`( as [\w`?]+)? ?$' END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.fills_place IS 'whether a list puts an id in one of its places';
