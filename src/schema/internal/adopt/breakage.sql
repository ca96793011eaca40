
-- snowflake_adopt: the functions and expressions that would stop working.
--
-- A finding has the form of an obstacle, and its condition says when the code fails:
--   numeric_value_out_of_range  with the first new id
--   any other                   as soon as the column is widened
--   NULL                        depending on what its callers do

-- Where a statement hands an id to a function, a table or a cast.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_expression_findings(
  scope snowflake_internal.scope, carrier snowflake_internal.column, marked text
) RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  narrow CONSTANT text := '(?:int|integer|int[24]|smallint)\M';
  operand CONSTANT text := '(?:(?!\m(?:and|or|with)\M)[^=])*';
BEGIN
  -- bigint is not cast to integer for a call, so only an overload would take it.
  RETURN QUERY
  SELECT 'undefined_function',
    format('passes %%s to %s, which takes no bigint.',
      replace(min(p.oid::regprocedure::text), '%', '%%')),
    'Change that function''s parameter, or call another.'
  FROM snowflake_internal.parentheses(marked) g
  CROSS JOIN snowflake_internal.marked_places(g.list) place
  JOIN pg_proc p ON p.proname = g.head::name AND (p.provariadic <> 0
    OR cardinality(string_to_array(g.list, ',')) BETWEEN p.pronargs - p.pronargdefaults
      AND p.pronargs)
  WHERE carrier = ANY (scope.narrow) GROUP BY g.head, g.list, place
  HAVING bool_or(snowflake_internal.is_narrow(p.proargtypes[place - 1]))
    AND bool_and(snowflake_internal.is_narrow(p.proargtypes[place - 1]) OR (
      SELECT t.typcategory NOT IN ('N', 'P') FROM pg_type t WHERE t.oid = p.proargtypes[place - 1]
    ) IS TRUE AND p.provariadic = 0);

  RETURN QUERY
  SELECT 'numeric_value_out_of_range', c.problem, 'Cast to bigint instead.'
  FROM (VALUES
    ('(?:`|(?<!\w)\(+`(?: ?[-+*] ?\d+)?\)+) ?:: ?' || narrow || '|\mcast ?\( ?` as ' || narrow,
      'casts %s to a narrow integer.'),
    (format('` ?= ?%1$scurrent_setting%1$s(?::: ?| as )%2$s'
      '|current_setting%1$s(?::: ?| as )%2$s\)* ?= ?`',
      operand, narrow), 'compares %s with a setting that it casts to a narrow integer.')
  ) c(pattern, problem)
  WHERE marked ~ c.pattern;

  RETURN QUERY
  SELECT NULL, format('compares %%s with %s, which cannot return a new id.',
      replace(p.oid::regprocedure::text, '%', '%%')), 'Make that function return bigint.'
  FROM regexp_matches(marked, '` ?= ?(?:\( ?select )?(?:\w+\.)?(\w+) ?\(', 'g') m
  JOIN pg_proc p ON p.proname = m[1]::name
  WHERE snowflake_internal.is_narrow(p.prorettype)
    AND snowflake_internal.is_users(p.tableoid, p.oid, p.pronamespace, p.proname);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_expression_findings IS 'calls and casts that narrow an id';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_insert_findings(
  scope snowflake_internal.scope, carrier snowflake_internal.column, statement text,
  marked text, own_relation oid, own_schema oid
) RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  target text[] := regexp_match(statement, '\minsert into (?:(\w+)\.)?(\w+) ?(?:\(([^()]*)\))?');
  source text := substring(marked FROM '\minsert into .*');
  place integer;
BEGIN
  FOR place IN
    SELECT snowflake_internal.marked_places(CASE WHEN g.head = 'values' THEN g.list
      WHEN g.head IS NULL THEN substring(g.list FROM '\mselect ((?:(?! from ).)*)') END)
    FROM snowflake_internal.parentheses(source) g
    UNION
    -- NEW.* stands for every column, after the items that come before it.
    SELECT count(*) + before.commas FROM pg_attribute a,
      LATERAL (SELECT cardinality(string_to_array(
          ' ' || regexp_replace(m[1], '\([^()]*\)', '', 'g'), ',')) - 1
        FROM regexp_match(source, '(?:\mvalues ?\(|\mselect )(.*)\m(?:new|old)\)?\.\*') m
      ) before(commas)
    WHERE a.attrelid = own_relation AND own_relation = carrier.relid AND NOT a.attisdropped
      AND a.attnum BETWEEN 1 AND carrier.attnum AND source ~ '\m(new|old)\)?\.\*'
    GROUP BY before.commas
  LOOP
    RETURN QUERY
    SELECT 'numeric_value_out_of_range', format('copies %%s to %s, which is %s.',
        replace(snowflake_internal.name(a.attrelid, a.attnum), '%', '%%'),
        format_type(a.atttypid, a.atttypmod)), 'Name that column in also.'
    FROM (
      SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE lower(c.relname::text) = target[2] AND c.relkind IN ('r', 'p')
        AND lower(n.nspname::text) = coalesce(target[1], lower(n.nspname::text))
      ORDER BY n.oid <> own_schema LIMIT 1
    ) c, LATERAL (
      SELECT a.*, row_number() OVER (ORDER BY a.attnum) AS number FROM pg_attribute a
      WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    ) a
    WHERE coalesce(lower(a.attname::text) = btrim(split_part(target[3], ',', place)),
      a.number = place)
      AND snowflake_internal.wider_type(a.attrelid, a.attnum) IS NOT NULL
      AND (a.attrelid, a.attnum) NOT IN (SELECT h.relid, h.attnum FROM unnest(scope.carriers) h);
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_insert_findings IS 'inserts of an id into a narrow column';

-- Where a function puts an id in one of its own results, variables or parameters.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_variable_findings(
  function_id oid, code text, marked text, is_last boolean, is_widened boolean
) RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  narrow CONSTANT text := '(?:int|integer|int[24]|smallint)\M';
  flat text := (SELECT g.list FROM snowflake_internal.parentheses(marked) g
    WHERE g.head IS NULL);
  selected integer[] := ARRAY(SELECT snowflake_internal.marked_places(coalesce(
    substring(flat FROM '\mreturning ((?:(?! into ).)*)'),
    substring(flat FROM '\mselect (?:distinct )?((?:(?! (?:from|into) ).)*)'))));
  targets text[] := regexp_split_to_array(
    substring(flat FROM '(?<!insert )\minto (?:strict )?(\w+(?: ?, ?\w+)*)'), ' ?, ?');
  declared text[] := ARRAY(
    SELECT m[1] FROM regexp_matches(code, '(?:\mdeclare|;) ?(\w+) (?:constant )?'
      || narrow, 'g') m);
  parameters text[];
  results oid[];
  is_sql boolean;
BEGIN
  SELECT array_agg(lower(a.name)) FILTER (WHERE snowflake_internal.is_narrow(a.type))
      || array_agg('$' || a.place) FILTER (WHERE snowflake_internal.is_narrow(a.type)),
    coalesce(array_agg(a.type ORDER BY a.place) FILTER (WHERE a.mode IN ('o', 'b', 't')),
      ARRAY[p.prorettype]), l.lanname = 'sql'
  INTO parameters, results, is_sql
  FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
  LEFT JOIN LATERAL unnest(coalesce(p.proallargtypes, p.proargtypes::oid[]), p.proargmodes,
    p.proargnames) WITH ORDINALITY a(type, mode, name, place) ON true
  WHERE p.oid = function_id GROUP BY p.prorettype, l.lanname;

  -- RETURN QUERY does not cast at all.
  RETURN QUERY
  SELECT CASE WHEN flat ~ '\mreturn query ' AND is_widened THEN 'datatype_mismatch'
      ELSE 'numeric_value_out_of_range' END,
    'returns %s as a narrow integer.', 'Create it again with a bigint result.'
  WHERE (is_sql AND is_last OR flat ~ '\mreturn query ')
      AND EXISTS (SELECT FROM unnest(selected) s WHERE snowflake_internal.is_narrow(results[s]))
    OR marked ~ '\mreturn (next )?(` ?$|\( ?select `( as \w+)? from )'
      AND snowflake_internal.is_narrow(results[1]);

  RETURN QUERY
  SELECT 'numeric_value_out_of_range', format('keeps %%s in the narrow variable %s.', v.name),
    'Declare that as bigint.'
  FROM (
    SELECT targets[s] FROM unnest(selected) s
    UNION SELECT substring(flat FROM '\mfor (\w+) in select ` from ')
    UNION SELECT substring(marked FROM '(?:^|\m(?:declare|begin|then|else|loop)) ?(\w+)(?: '
      || narrow
      || ')? ?:?= ?(?:` ?$|\( ?select ` from )')
  ) v(name)
  WHERE v.name = ANY (declared || parameters);

  RETURN QUERY
  SELECT NULL, format('compares %%s with the narrow variable %s, which cannot hold a new id.',
    name),
    'Declare that as bigint.'
  FROM regexp_matches(marked, '` ?= ?([\w$]+)(?![\w.(])|(?<![\w.:])([\w$]+) ?= ?`', 'g') m,
    unnest(m) name
  WHERE name = ANY (declared || parameters) AND marked ~ '\m(where|on|if)\M';
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_variable_findings IS
  'narrow results, variables and parameters that meet an id';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_code_findings(scope snowflake_internal.scope)
  RETURNS TABLE (object text, finding snowflake_internal.obstacle)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH code AS MATERIALIZED (
    SELECT c.*, p.pronamespace, string_to_array(rtrim(c.code, '; '), ';') AS statements
    FROM snowflake_internal.adopt_code(scope) c LEFT JOIN pg_proc p ON p.oid = c.function_id
  ), use AS MATERIALIZED (
    SELECT c.*, h AS carrier, s.statement, s.number = cardinality(c.statements) AS is_last,
      snowflake_internal.mark_ids(s.statement, h, scope.carriers, c.relid,
        c.pronamespace) AS marked
    FROM code c, unnest(c.statements) WITH ORDINALITY s(statement, number), unnest(scope.carriers) h
    WHERE strpos(s.statement, lower(h.attname::text)) > 0
      OR s.statement ~ '\.\*' AND h.relid = c.relid
  )
  SELECT u.object, ROW(f.condition, u.object || ' ' || format(f.problem,
      min(snowflake_internal.name((u.carrier).relid, (u.carrier).attnum) COLLATE "C")), f.remedy
    )::snowflake_internal.obstacle
  FROM use u, LATERAL (
    SELECT * FROM snowflake_internal.adopt_expression_findings(scope, u.carrier, u.marked)
    WHERE strpos(u.marked, '`') > 0
    UNION ALL
    SELECT * FROM snowflake_internal.adopt_variable_findings(u.function_id, u.code, u.marked,
      u.is_last, u.carrier = ANY (scope.narrow))
    WHERE strpos(u.marked, '`') > 0
    UNION ALL
    SELECT * FROM snowflake_internal.adopt_insert_findings(scope, u.carrier, u.statement,
      u.marked, u.relid, u.pronamespace)
    WHERE strpos(u.statement, 'insert into ') > 0
    UNION ALL
    SELECT NULL, 'creates a table with a narrow column named like %s.', 'Declare that as bigint.'
    WHERE strpos((u.carrier).attname, '_') > 0 AND u.statement ~ format(
      '\mcreate (\w+ )*table .*\m%s (int|integer|int[24]|smallint)\M',
      snowflake_internal.word((u.carrier).attname))
    UNION ALL
    -- A trigger that first asks whether the id is NULL leaves the new default's alone.
    SELECT 'triggered_action_exception', 'sets %s from a sequence, in place of the new default.',
      'Remove that assignment, or its trigger.'
    WHERE u.carrier = ANY (scope.keys) AND NOT scope.widen_only AND u.relid = (u.carrier).relid
      AND u.marked ~
        '` ?:?= ?(\( ?select )?(\w+\.)?nextval\M|\mnextval\M.* into `|\minto ` .*nextval\M'
      AND u.code !~ format('\mnew\.%s is null', snowflake_internal.word((u.carrier).attname))
  ) f
  GROUP BY u.object, f.condition, f.problem, f.remedy;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_code_findings IS
  'what the text of the code shows to break';
