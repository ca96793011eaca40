
-- snowflake-adopt: the order of columns. A twin is added at the end of its table, and stays there.

CREATE OR REPLACE FUNCTION snowflake_internal.moves(twinned snowflake_internal.column[])
  RETURNS TABLE (relid oid, new_order text, twins text, is_moved boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT a.attrelid, string_agg(quote_ident(a.attname), ', ' ORDER BY p.place) COLLATE "default",
    string_agg(snowflake_internal.twin_name(t.attname::text)::text, ', ' ORDER BY p.place) COLLATE "default",
    array_agg(a.attnum ORDER BY p.place) <> array_agg(a.attnum ORDER BY a.attnum)
  FROM pg_attribute a LEFT JOIN unnest(twinned) t ON (t.relid, t.attnum) = (a.attrelid, a.attnum),
    LATERAL (SELECT CASE WHEN t.relid IS NULL THEN a.attnum ELSE coalesce((SELECT w.attnum FROM pg_attribute w
      WHERE (w.attrelid, w.attname) = (t.relid, snowflake_internal.twin_name(t.attname::text))), 2000 + a.attnum) END) p(place)
  WHERE a.attrelid IN (SELECT y.relid FROM unnest(twinned) y) AND a.attnum > 0 AND NOT a.attisdropped
    AND NOT starts_with(a.attname, '_snowflake_')
  GROUP BY a.attrelid;
END
$$;
COMMENT ON FUNCTION snowflake_internal.moves IS 'each table''s columns as they will be after the swap';

CREATE OR REPLACE FUNCTION snowflake_internal.twin_advice(twinned snowflake_internal.column[]) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('Until the swap, SELECT * shows the twins, and COPY must name its columns. What reads the schema must '
      'ignore them: in Rails, deploy self.ignored_columns += %%w[%s] first. Django, Prisma, Hibernate and SQLAlchemy '
      'name their columns, but must not reflect or migrate the schema meanwhile.',
      string_agg(DISTINCT snowflake_internal.twin_name(t.attname::text)::text, ' '))
    FROM unnest(twinned) t HAVING count(*) > 0);
END
$$;
COMMENT ON FUNCTION snowflake_internal.twin_advice IS 'what applications must do about the twins';

CREATE OR REPLACE FUNCTION snowflake_internal.order_findings(
  request snowflake_internal.request, code snowflake_internal.code[], twinned snowflake_internal.column[]
) RETURNS SETOF snowflake_internal.finding
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  offline CONSTANT text := snowflake_internal.offline_way(request) || ', which keeps the order.';
  -- In these a star stands for no list of values, or fills a variable, which is judged by its type below.
  harmless CONSTANT text := '\m(?!row\(|values\()\w+\( ?(\w+\.)?\* ?\)|\mexists\( ?select \*'
    '|\m(from |join)\( ?select (\w+\.)?\* from (?![^()]*(\m(union|except|intersect)\M|\) (as )?\w+\())'
    '|\mselect (\w+\.)?\* (from [^()]* )?into (strict )?\w+\M(?! ?,)|\mreturning (\w+\.)?\* into (strict )?\w+\M(?! ?,)'
    '|\mfor \w+ in\(? ?select (\w+\.)?\*|\mrow\((new|old)\.\*\) is (not )?distinct from row\((new|old)\.\*\)';
  star CONSTANT text := '\m(select|returning) (\w+\.)?\*';
  built_row CONSTANT text := '(\m(row|next)|\m(return|select|then|else) |[=(,>[] ?)\((?! ?select\M).*,|''''[ )]*(::|as\M)';
  whole_row CONSTANT text := '(?<!\.)\m(new|old)\M(?!\.\w)';
BEGIN
  -- A partition is named only if its table does not stand for it.
  RETURN QUERY
  SELECT DISTINCT ON (coalesce(pg_partition_root(m.relid), m.relid)) 'moves', NULL::text, 'feature_not_supported',
    format('The columns of %s would be in the order (%s). Its twins are %s.', m.relid::regclass, m.new_order, m.twins),
    'If every INSERT and COPY names its columns, and nothing reads SELECT * by position, pass --move-columns. Or ' || offline
  FROM snowflake_internal.moves(twinned) m WHERE m.is_moved AND NOT request.move_columns
  ORDER BY coalesce(pg_partition_root(m.relid), m.relid), m.relid <> pg_partition_root(m.relid), m.relid;

  RETURN QUERY
  WITH changed AS MATERIALIZED (
    SELECT m.relid, m.is_moved, snowflake_internal.word(c.relname) AS word
    FROM snowflake_internal.moves(twinned) m JOIN pg_class c ON c.oid = m.relid
  ), taker AS MATERIALIZED (
    -- The functions that take a table's rows, and their parameters that do.
    SELECT c.name, snowflake_internal.word(p.proname) AS word, snowflake_internal.word(a.name) AS parameter,
      t.relid, t.word AS table_word
    FROM unnest(code) c JOIN pg_proc p ON p.oid = c.function_id,
      unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargnames) a(type, name), snowflake_internal.table_of(a.type) held
    JOIN changed t ON t.relid = held
  ), piece AS MATERIALIZED (
    SELECT c.name, c.way, c.relations, c.source, s.statement, f.row_type, result_table,
      s.is_last AND l.lanname = 'sql' OR s.statement ~ '\mreturn (?!next$|null$)' AS is_result,
      s.line + length(regexp_replace(substring(s.written FROM '^\s*(?:begin\s+)?'), '[^\n]', '', 'g')) AS line,
      regexp_replace(s.statement, harmless, '', 'g') ~ '\.\*|(\mselect (distinct )?|\mreturning |, ?)\*|\mtable \w'
        OR f.row_type IS NOT NULL AND s.statement ~ star AS has_star
    FROM unnest(code) c JOIN pg_proc p ON p.oid = c.function_id JOIN pg_language l ON l.oid = p.prolang,
      snowflake_internal.table_of(p.prorettype) result_table, snowflake_internal.plain_code(c.source) plain,
      snowflake_internal.statements(plain) s,
      regexp_match(s.statement, '\mfor (\w+) in\M|(?<!insert |merge )\minto (?:strict )?(\w+)') target,
      regexp_match(plain, '(?:\mdeclare|;)\s*' || coalesce(target[1], target[2]) || '\s+(?:\w+\.)*(\w+)') local,
      LATERAL (SELECT coalesce(local[1], (SELECT min(k.table_word) FROM taker k
        WHERE (k.name, k.parameter) = (c.name, coalesce(target[1], target[2]))))) d(declared),
      -- The type of a variable that is filled by position: all are, but a record and a row of the table that is read.
      LATERAL (SELECT CASE WHEN target IS NULL OR d.declared = 'record' OR s.statement ~ star AND d.declared
          = substring(s.statement FROM '\m(?:from|update|insert into) (?:only )?(?:\w+\.)?(\w+)') THEN NULL
        ELSE coalesce(d.declared, '') END) f(row_type)
  ), holder (name, word, relid) AS MATERIALIZED (
    -- The variables and parameters that hold a table's rows.
    SELECT c.name, m[1], t.relid FROM unnest(code) c, regexp_matches(snowflake_internal.plain_code(c.source),
      '(?:\mdeclare|;)\s*(\w+)\s+(?:constant\s+)?(?:\w+\.)*(\w+)(?:%rowtype|\[\])?\s*(?=[;:=]|default\M|not\M)', 'g') m
    JOIN changed t ON t.word = m[2]
    UNION SELECT k.name, k.parameter, k.relid FROM taker k
  ), mention AS MATERIALIZED (
    -- The words of the statements that build a row.
    SELECT p.name, p.way, p.line, m[1] IS NOT NULL AS is_type, m[2] AS word
    FROM piece p, regexp_matches(p.statement, '((?:::|\mas) ?(?:\w+\.)?)?\m(\w+)\M(?!\.\w)', 'g') m WHERE p.statement ~ built_row
  ), use (name, way, line, relid) AS (
    SELECT p.name, p.way, p.line, t.relid FROM piece p, regexp_split_to_table(p.statement, '\W+') w(word) JOIN changed t ON t.word = w.word
    WHERE p.has_star
    -- A result goes by position, unless it is a variable of the table's own type.
    UNION SELECT p.name, p.way, p.line, t.relid FROM piece p JOIN changed t ON t.relid = p.result_table
    WHERE p.is_result AND NOT EXISTS (SELECT FROM holder h
      WHERE (h.name, h.relid, h.word) = (p.name, t.relid, substring(p.statement FROM '\mreturn (?:next )?(\w+)$')))
    -- So does whatever is assigned to such a variable.
    UNION SELECT p.name, p.way, p.line, h.relid FROM piece p JOIN holder h ON h.name = p.name
    WHERE p.statement ~ ('(^|\m(declare|begin|then|else|loop) )' || h.word || '( [\w.%]+)* ?(:?=|\mdefault\M)(?! ?null$)')
    -- And a row that is built where one of the table's can go.
    UNION SELECT m.name, m.way, m.line, t.relid FROM mention m JOIN changed t ON t.word = m.word WHERE m.is_type
    UNION SELECT m.name, m.way, m.line, k.relid FROM mention m JOIN taker k ON k.word = m.word
    UNION SELECT m.name, m.way, m.line, h.relid FROM mention m JOIN holder h ON (h.name, h.word) = (m.name, m.word)
    UNION SELECT p.name, p.way, p.line, t.relid FROM piece p JOIN changed t ON t.word = p.row_type WHERE t.is_moved OR p.has_star
    UNION SELECT p.name, p.way, p.line, t.relid FROM piece p, unnest(p.relations) r JOIN changed t ON t.relid = r
    WHERE p.has_star OR p.statement ~ '\minto (new|old)\M(?!\.)|\m(new|old) ?:= ?(row)?\(|\m(new|old)::text'
    UNION SELECT p.name, p.way, p.line, t.relid FROM piece p, regexp_matches(p.statement,
      '\minsert into (?:\w+\.)?(\w+)(?: as \w+)?[ (](?:values|select|with|table|overriding)\M|\) ?:: ?(?:\w+\.)?(\w+)', 'g') m
    JOIN changed t ON t.word = coalesce(m[1], m[2]) WHERE t.is_moved OR m[2] IS NOT NULL
  )
  SELECT 'moves', u.name, 'feature_not_supported',
    format('Function %s, %s: line %s may rely on the order of the columns of %s.', u.name, u.way, min(u.line),
      string_agg(DISTINCT u.relid::regclass::text, ', ')) COLLATE "default", 'Make it name them, or ' || offline
  FROM use u GROUP BY u.name, u.way
  UNION ALL
  -- A whole row shows the twins, and changes when they are filled. Code that names them has allowed for that.
  SELECT 'unproved', p.name, 'feature_not_supported',
    format('Function %s, %s: line %s uses a whole row, which has the twins until the swap.', p.name, p.way, min(p.line)),
    'Make it name the columns, or ' || offline
  FROM piece p WHERE p.relations && ARRAY(SELECT t.relid FROM changed t) AND strpos(p.source, '_snowflake_') = 0
    AND regexp_replace(p.statement, '\mreturn (new|old|coalesce\((new|old), ?(new|old)\))$', '') ~ whole_row
  GROUP BY p.name, p.way
  UNION ALL
  SELECT 'unproved', format('%s.%I', g.tgrelid::regclass, g.tgname) COLLATE "default", 'feature_not_supported',
    format('The condition of trigger %I on %s uses a whole row, which has the twins until the swap.',
      g.tgname, g.tgrelid::regclass) COLLATE "default", 'Make it name the columns, or ' || offline
  FROM pg_trigger g JOIN changed t ON t.relid = g.tgrelid
  WHERE g.tgparentid = 0 AND substring(snowflake_internal.plain_code(pg_get_triggerdef(g.oid)) FROM ' when (.*) execute ') ~ whole_row;
END
$$;
COMMENT ON FUNCTION snowflake_internal.order_findings IS 'columns that would move, and code that goes by their places';
