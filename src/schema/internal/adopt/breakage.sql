
-- snowflake_adopt: the code that is not shown to work with 64-bit ids.
--
-- A narrow type, a narrow cast or dynamic SQL is reported unless mark_ids shows it harmless. A name
-- counts as an id in whichever table it is used, which errs towards reporting.

-- The word shows the line. What is not latent can fail for old ids, as soon as a column is widened.
CREATE TYPE snowflake_internal.doubt AS (is_certain boolean, is_latent boolean, word text, problem text);
COMMENT ON TYPE snowflake_internal.doubt IS 'what may break in one statement';

-- bigint is not cast to integer for a call, so only an overload in the same schema would take it.
CREATE OR REPLACE FUNCTION snowflake_internal.call_doubts(head text, list text, lexicon jsonb)
  RETURNS SETOF snowflake_internal.doubt
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT bool_and(i.item ~ '^ ?(\w+ ?=> ?)?` ?$'), false, split_part(head, '.', -1),
    format('passes an id to %s, which takes no bigint', min(p.oid::regprocedure::text COLLATE "C")) COLLATE "default"
  FROM string_to_table(list, ',') WITH ORDINALITY i(item, place), pg_proc p
  JOIN pg_namespace n ON n.oid = p.pronamespace,
    LATERAL (SELECT CASE WHEN list ~ '=>|:=' THEN p.proargtypes::oid[]
      ELSE ARRAY[p.proargtypes[least(i.place, p.pronargs) - 1]] END) a(types)
  WHERE i.item ~ '`' AND i.item !~ '`\??::(text|varchar)$'
    AND p.oid = ANY ((lexicon ->> ('call ' || split_part(head, '.', -1)))::oid[])
    AND (head !~ '\.' OR snowflake_internal.word(n.nspname) = split_part(head, '.', -2))
    AND (p.provariadic <> 0 OR cardinality(string_to_array(list, ',')) BETWEEN p.pronargs - p.pronargdefaults AND p.pronargs)
  GROUP BY i.place, n.oid
  HAVING bool_or((SELECT bool_or(snowflake_internal.is_narrow(t)) FROM unnest(a.types) t))
    AND NOT bool_or(a.types <@ '{int8,int8[],numeric,float8,anyelement,anycompatible,anyarray,"\"any\""}'::regtype[]::oid[]
      OR i.item !~ '^ ?` ?$' AND n.nspname = 'pg_catalog' AND a.types <@ '{text,jsonb,json,timestamptz,interval}'::regtype[]::oid[]);
END
$$;
COMMENT ON FUNCTION snowflake_internal.call_doubts IS 'ids that are passed to narrow parameters';

CREATE OR REPLACE FUNCTION snowflake_internal.statement_doubts(
  statement text, marked text, lexicon jsonb, narrow text[], fields jsonb, results jsonb
) RETURNS SETOF snowflake_internal.doubt
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  selected CONSTANT text := '\m(?:select|returning) (?:distinct )?((?:(?! (?:from|into|union|where) ).)*)';
  -- Short text that gets just a text parameter is left alone, or every such parameter would be in doubt.
  lone_text CONSTANT text := '^ ?@`\? ?$';
  -- An INSERT that names no columns shows no id, although it fills one.
  fills_id CONSTANT boolean := EXISTS (
    SELECT FROM regexp_matches(statement, '\m(?:insert|merge(?=.* insert values)) into (?:\w+\.)?(\w+)(?: as \w+)?'
        '(?: |\((?= ?select ))', 'g') target,
      unnest((lexicon ->> ('table ' || target[1]))::oid[]) relid JOIN pg_attribute a ON a.attrelid = relid
    WHERE lexicon ? format('carrier %s.%s', relid, a.attnum));
  heads text[];
  lists text[];
  flat text;
BEGIN
  RETURN QUERY
  SELECT m[1] IS NOT NULL, true, m[2], CASE WHEN m[1] IS NULL THEN 'uses the type ' ELSE 'casts an id to ' END || m[2]
  FROM regexp_matches(marked, '(`\)* ?:: ?|\mcast\(` as )?(\w+)', 'g') m
  WHERE lexicon ? ('type ' || m[2]) OR m[1] IS NOT NULL AND m[2] IN ('real', 'float4', 'oid');
  RETURN QUERY SELECT false, false, 'execute', 'runs dynamic SQL' WHERE statement ~ '\mexecute\M(?! (function|procedure|on)\M)';
  IF marked !~ '`|\(' AND NOT fills_id THEN
    RETURN;
  END IF;

  SELECT array_agg(g.head), array_agg(g.list) INTO heads, lists FROM snowflake_internal.parentheses(marked, lexicon) g;
  flat := lists[cardinality(lists)];
  RETURN QUERY
  SELECT d.* FROM unnest(heads, lists) g(head, list), snowflake_internal.call_doubts(g.head, g.list, lexicon) d
  WHERE g.list ~ '`' AND lexicon ? ('call ' || split_part(g.head, '.', -1));

  RETURN QUERY
  SELECT false, true, g.head, format('may cut an id short with %s', g.head) FROM unnest(heads, lists) g(head, list)
  WHERE split_part(g.head, '.', -1) IN ('lpad', 'rpad', 'left', 'right', 'substr', 'substring', 'to_char')
    AND g.list ~ '^[^,]*`' AND NOT (g.head ~ 'pad$' AND g.list ~ '^ ?`(::\w+)?, ?(19|[2-9]\d)\M')
  UNION ALL
  SELECT false, true, m[1], format('may cut an id short with a cast to %s', m[1])
  FROM regexp_matches(marked, '`(?:\??|.*\))(?: ?:: ?| as )((?:(?:var|bp)?char|character(?: varying)?)\([12]?\d\))', 'g') m
  UNION ALL
  SELECT false, true, coalesce(m[1], m[2]), 'multiplies or shifts an id, which may overflow'
  FROM unnest(lists) list, regexp_matches(list, '`\?? *(?:::(?:bigint|int8) *)?((?<= )\*|<<)|(?<!`)(\*) *`(?!\?? *::numeric)', 'g') m;

  -- A variable is safe as the target of a query that selects no id, and in a message.
  RETURN QUERY
  SELECT false, true, m[1], format('has the narrow variable %s beside an id', m[1])
  FROM unnest(lists) list, regexp_matches(regexp_replace(list,
    '\mselect (?:(?! from )[^`])*(?: from (?:(?!\mselect\M).)*)? into (?:strict )?\w+(?:, ?\w+)*'
    '|[\w$]+ ?:?= ?# ?$|\mraise\M.*', '', 'g'), '([\w$]+)', 'g') m
  WHERE m[1] = ANY (narrow) AND (marked ~ '`' OR flat ~ '`' OR fills_id);
  RETURN QUERY SELECT false, true, '..', 'counts to an id in a loop, whose variable is an integer'
  WHERE substring(flat FROM '\mfor \S+ in ((?:(?! loop\M).)*)') ~ '`.*\.\.|\.\..*`';

  RETURN QUERY
  SELECT false, true, word, format('mixes an id with the narrow column %s', fields ->> word)
  FROM (
    SELECT coalesce(m[1], m[3], CASE WHEN substring(flat FROM selected) ~ '`' THEN m[4] END), m[2]
    FROM unnest(lists) list, regexp_matches(list, '(\w+) ?:?= ?((?:(?!\m(?:and|or|where|from|then|returning|when|join|on)\M)[^,=])*`\??)'
      '|` ?= ?(?:\w+\.)?(\w+)|\minto \w+\.(\w+)', 'g') m
    UNION SELECT regexp_split_to_table(substring(marked FROM '\mset\(([^()]*)\) ?=.*`'), '\W+'), NULL) w(word, value)
  WHERE fields ? word AND (fields ->> word ~ '\)$' AND value ~ lone_text) IS NOT TRUE;

  RETURN QUERY
  SELECT is_certain, true, 'insert', format('copies an id to the narrow column %s', f.name)
  FROM regexp_matches(statement,
      '\m(?:insert|merge(?=.* insert\M)) into (?:(\w+)\.)?(\w+)(?: as \w+)?(?:\((?! ?select )([^()]*)\))?', 'g') target,
    unnest((lexicon ->> ('table ' || target[2]))::oid[]) relid, snowflake_internal.narrow_fields(relid, lexicon) f,
    string_to_array(replace(coalesce(target[3], substring(statement FROM ' then insert\(([^()]*)\)')), ' ', ''), ',') named,
    unnest(heads, lists) g(head, list), LATERAL (
      SELECT g.list WHERE g.head = 'values' OR g.head = '' AND marked ~ '\mvalues\(.*\), ?\('
      UNION ALL SELECT m[1] FROM regexp_matches(CASE WHEN g.head = concat_ws('.', target[1], target[2]) THEN g.list
        ELSE substring(regexp_replace(g.list, '\mreturning\M.*', '') FROM '\minsert into .*') END, selected, 'g') m) v(list),
    LATERAL (SELECT CASE WHEN named IS NULL THEN f.place ELSE array_position(named, f.word) END) p(place),
    snowflake_internal.fills_place(v.list, p.place, f.word, lexicon) is_certain
  WHERE is_certain IS NOT NULL AND NOT (f.name ~ '\)$' AND split_part(v.list, ',', p.place::integer) ~ lone_text)
    AND (target[1] IS NULL OR target[1] = (
    SELECT snowflake_internal.word(n.nspname) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = relid));

  -- RETURN QUERY does not cast at all.
  RETURN QUERY
  SELECT is_certain, flat !~ '\mreturn query\M', 'return', 'returns an id as a narrow integer'
  FROM jsonb_each_text(results) r, LATERAL (
      SELECT m[1] FROM regexp_matches(flat, selected, 'g') m
      UNION ALL SELECT substring(flat FROM '\mreturn (?:next )?(?!query|select)(.*)')
      UNION ALL SELECT g.list FROM unnest(heads, lists) g(head, list) WHERE g.head IN ('values', 'query')) v(list),
    snowflake_internal.fills_place(v.list, r.key::bigint, r.value, lexicon) is_certain
  WHERE is_certain IS NOT NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.statement_doubts IS 'where a statement may put an id in something narrow';

CREATE OR REPLACE FUNCTION snowflake_internal.statements(code text)
  RETURNS TABLE (line bigint, written text, statement text, is_last boolean)
  LANGUAGE plpgsql IMMUTABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 1 + sum(breaks) OVER (ORDER BY s.n) - breaks, s.text,
    btrim(regexp_replace(replace(regexp_replace(s.text, '\s+', ' ', 'g'), ' (', '('),
      '\m(and|or|not|where|select|when|then|else|if|return|returning|on|from)\(', '\1 (', 'g')), s.n = count(*) OVER ()
  FROM string_to_table(regexp_replace(code, '(;\s*end)?[\s;]*$', ''), ';') WITH ORDINALITY s(text, n),
    length(regexp_replace(s.text, '[^\n]', '', 'g')) breaks;
END
$$;
COMMENT ON FUNCTION snowflake_internal.statements IS 'the statements of plain code, and the lines where they start';

CREATE OR REPLACE FUNCTION snowflake_internal.code_doubts(code snowflake_internal.code, lexicon jsonb)
  RETURNS TABLE (line bigint, is_certain boolean, is_latent boolean, problem text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  plain text := snowflake_internal.plain_code(code.source);
  relations oid[] := code.relations || ARRAY(
    SELECT DISTINCT unnest((lexicon ->> ('table ' || word))::oid[]) FROM regexp_split_to_table(plain, '\W+') word);
  language name;
  narrow text[];  -- parameters and variables
  wide text[];
  texts text[];
  fields jsonb;   -- the narrow columns at hand
  results jsonb;  -- the narrow places of the result
BEGIN
  SELECT l.lanname, (
    SELECT jsonb_object_agg(r.place, r.word) FROM (
      SELECT row_number() OVER (ORDER BY a.ordinality), snowflake_internal.word(a.name), snowflake_internal.is_narrow(a.type)
      FROM unnest(p.proallargtypes, p.proargmodes, p.proargnames) WITH ORDINALITY a(type, mode, name)
      WHERE a.mode IN ('o', 'b', 't')
      UNION ALL SELECT 1, NULL, snowflake_internal.is_narrow(p.prorettype)
      UNION ALL SELECT f.place, f.word, true FROM snowflake_internal.narrow_fields(t.typrelid, lexicon) f
    ) r(place, word, is_narrow) WHERE r.is_narrow)
  INTO language, results
  FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang JOIN pg_type t ON t.oid = p.prorettype
  WHERE p.oid = code.function_id;
  IF language NOT IN ('sql', 'plpgsql') THEN
    RETURN QUERY SELECT 1::bigint, false, false, format('is in %s, which cannot be checked', language) COLLATE "default";
    RETURN;
  END IF;

  SELECT jsonb_object_agg(f.word, f.name) INTO fields
  FROM unnest(relations) relid, snowflake_internal.narrow_fields(relid, lexicon) f;
  SELECT coalesce(array_agg(v.name) FILTER (WHERE v.is_narrow), '{}'),
    array_agg(v.name) FILTER (WHERE NOT v.is_narrow) || '{new,old,tg_argv,fetch,execute}'::text[],
    coalesce(array_agg(v.name) FILTER (WHERE v.is_text), '{}')
  INTO narrow, wide, texts FROM (
    -- A text parameter is the caller's business, unless the function assigns to it.
    SELECT spelling, snowflake_internal.is_narrow(a.type), (SELECT t.typcategory = 'S' FROM pg_type t WHERE t.oid = a.type)
      AND (language = 'sql' OR plain !~ format('(;|\m(begin|then|else|loop))\s*(\w+\.)?%1$s\s*:?='
        '|\m(into|for|foreach)\s+(strict\s+)?([\w.$]+\s*,\s*)*(\w+\.)?%1$s\M|\mcall\s[^;]*[^\w;]%1$s\M',
        format('(%s)', concat_ws('|', snowflake_internal.word(nullif(a.name, '')), '\$' || a.ordinality))))
    FROM pg_proc p, unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargmodes, p.proargnames)
      WITH ORDINALITY a(type, mode, name), unnest(ARRAY[snowflake_internal.word(nullif(a.name, '')), '$' || a.ordinality]) spelling
    WHERE p.oid = code.function_id AND (language = 'plpgsql' OR coalesce(a.mode, 'i') NOT IN ('o', 't'))
    UNION ALL
    SELECT m[1], CASE WHEN m[3] IS NULL THEN lexicon ?| ARRAY['type ' || m[2], 'row ' || m[2]] OR m[2] ~ 'char' AND m[4] IS NOT NULL
      ELSE coalesce(fields ? m[2], false) END, false
    FROM regexp_matches(plain, '\mdeclare\M(.*?)\mbegin\M', 'g') section,
      regexp_matches(section[1], '(?:^|;)\s*(?:declare\s+)?(\w+)\s+(?:constant\s+)?(?:\w+\.)*(\w+)(%type)?'
        '((?:\s+varying)?\s*\(\s*[12]?\d\s*\))?', 'g') m
    UNION ALL
    -- An id may go on in any bigint column, or under another name.
    SELECT snowflake_internal.word(a.attname), false, false FROM pg_attribute a
    WHERE a.attrelid = ANY (relations) AND a.atttypid = 'bigint'::regtype AND code.function_id IS NOT NULL
    UNION ALL
    SELECT m[2], false, false FROM regexp_matches(plain, '([^,;]*)\sas\s+(\w+)', 'g') m
    WHERE NOT lexicon ? ('type ' || m[2]) AND m[1] !~ '\mcount\s*\(' AND EXISTS (
      SELECT FROM regexp_split_to_table(regexp_replace(m[1], '.*\m(select|from|join)\M', ''), '\W+') word WHERE lexicon ? ('id ' || word))
  ) v(name, is_narrow, is_text) WHERE v.name IS NOT NULL;

  RETURN QUERY
  SELECT s.line + length(regexp_replace(left(s.written, CASE WHEN strpos(s.written, d.word) > 0 THEN strpos(s.written, d.word)
    ELSE length(s.written) - length(ltrim(s.written, E' \t\r\n')) END), '[^\n]', '', 'g')), d.is_certain, d.is_latent, d.problem
  FROM snowflake_internal.statements(plain) s,
    -- A declaration is judged by what its variable meets.
    regexp_match(s.statement, '^((?:.*\mdeclare )?(\w+)) (?:constant )?(?:\w+\.)?(\w+)(?:\[\])?(.*)') declared,
    snowflake_internal.mark_ids(CASE WHEN declared[2] = ANY (narrow) AND lexicon ? ('type ' || declared[3])
      THEN declared[1] || declared[4] ELSE s.statement END, lexicon, narrow, wide, texts) marked,
    LATERAL (
      SELECT * FROM snowflake_internal.statement_doubts(s.statement, marked, lexicon, narrow, fields,
        CASE WHEN language = 'sql' AND s.is_last OR s.statement ~ '\mreturn\M' THEN results END)
      UNION ALL
      -- A trigger that first asks whether the id is NULL leaves the new default's alone.
      SELECT true, true, 'nextval', 'sets an id from a sequence, in place of the new default'
      WHERE lexicon ? 'sequence lastval' AND s.statement ~ '\mnew\.' AND plain !~ '\mnew\.\w+\s+is\s+null'
        AND marked ~ '` ?:?= ?(\( ?select )?(\w+\.)?nextval\M|\mnextval\M.* into `(?!\?)|\minto ` .*nextval\M') d;
  RETURN QUERY
  SELECT 1::bigint, false, true, format('has the narrow variable %s, which is named like an id', name)
  FROM unnest(narrow) name WHERE lexicon ? ('id ' || name);
  RETURN QUERY
  SELECT l.n, word <> 'pg_get_serial_sequence', true, format('uses %s, which will not give the new ids', word)
  FROM string_to_table(lower(code.source), E'\n') WITH ORDINALITY l(text, n),
    regexp_split_to_table(regexp_replace(l.text, '--.*', ''), '\W+') word
  WHERE lexicon ? ('sequence ' || word);
END
$$;
COMMENT ON FUNCTION snowflake_internal.code_doubts IS 'what may break in one function or expression';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_code_findings(
  scope snowflake_internal.scope, code snowflake_internal.code[]
) RETURNS SETOF snowflake_internal.finding
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  lexicon jsonb := snowflake_internal.lexicon(scope, code);
BEGIN
  RETURN QUERY
  SELECT CASE WHEN bool_or(d.is_certain) THEN 'breaks' ELSE 'unproved' END, c.name,
    CASE WHEN bool_and(d.is_latent) OR scope.narrow = '{}' THEN 'numeric_value_out_of_range' ELSE 'invalid_function_definition' END,
    format('%s %s%s: %s.', c.kind, c.name, ', ' || c.way, string_agg(
      concat(CASE WHEN c.function_id IS NOT NULL THEN 'line ' || d.line ELSE 'it' END, ' ', d.problem), '; '
      ORDER BY d.is_certain DESC, d.line, d.problem COLLATE "C")),
    'Use bigint there, or name the column in also.'
  FROM unnest(code) c, LATERAL (
    SELECT x.problem, min(x.line) AS line, bool_or(x.is_certain) AS is_certain, bool_and(x.is_latent) AS is_latent
    FROM snowflake_internal.code_doubts(c, lexicon) x GROUP BY x.problem) d
  GROUP BY c.kind, c.name, c.way;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_code_findings IS 'one finding for each piece of code in doubt';
