-- Calls every public function with each odd value in each position, and lists the calls that end
-- in an internal error, or in an error of ours that has no hint.
CREATE EXTENSION snowflake;
SET client_min_messages = error;
SELECT snowflake_claim_node(7), snowflake_create_segment('plain');
CREATE TABLE plain (plain bigint PRIMARY KEY);

-- The first value of each type is its ordinary one.
CREATE TABLE samples (type regtype, texts text[]);
INSERT INTO samples VALUES
  ('text', ARRAY['plain', NULL, '', '-1', repeat('x', 1048576), 'снег ❄', '''; --', '%s%n']),
  ('name', ARRAY['plain', NULL, '', repeat('x', 1048576), 'снег ❄', '"; --']),
  ('text[]', ARRAY['{NULL}', NULL, '{}', '{""}', '{{снег},{❄}}']),
  ('bytea', ARRAY[repeat('k', 16), NULL, '', repeat('x', 1048576)]),
  ('integer', ARRAY['1', NULL, '0', '-1', '-2147483648', '2147483647']),
  ('bigint', ARRAY['1', NULL, '0', '-1', '-9223372036854775808', '9223372036854775807']),
  ('boolean', ARRAY['true', NULL, 'false']),
  ('int4range', ARRAY['[1,9)', NULL, 'empty', '(,)', '[-5,-1)', '[5,2147483647)', '(,-1)']),
  ('interval', ARRAY['1 s', NULL, '0', '-1 s', '1 us', '100000 years', '1 month -30 days']),
  ('timestamptz', ARRAY[now()::text, NULL, 'infinity', '-infinity', '4713-01-01 BC', '294276-01-01']),
  ('uuid', ARRAY[gen_random_uuid()::text, NULL, repeat('0', 32), repeat('f', 32)]),
  ('cstring', ARRAY['plain', NULL, '', repeat('x', 1048576)]),
  ('regclass[]', ARRAY['{plain}', NULL, '{}', '{NULL}', '{4000000000}', '{{plain},{plain}}']),
  ('regclass', ARRAY['plain', NULL, '0', '4000000000', 'snowflake_history']),
  ('snowflake_layout', ARRAY['default', NULL, 'mastodon', 'js53',
    'time=62 sequence=1 epoch=0001-01-01T00:00Z tick=3600s']);

CREATE FUNCTION outcome(call text, OUT state text, OUT hint text, OUT message text)
LANGUAGE plpgsql AS $$
BEGIN
  -- The limit keeps a request for two billion rows short. The error undoes the call.
  EXECUTE 'SELECT ' || call || ' LIMIT 3';
  RAISE SQLSTATE 'U0000';
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS state = RETURNED_SQLSTATE, hint = PG_EXCEPTION_HINT, message = MESSAGE_TEXT;
END
$$;

CREATE VIEW functions AS
  SELECT oid, proname, proargnames, provariadic, proargtypes::oid[]::regtype[] AS types FROM pg_proc
  WHERE proname LIKE 'snowflake\_%' AND pronargs > 0
    AND proname NOT IN ('snowflake_layout_in', 'snowflake_layout_recv', 'snowflake_configure', 'snowflake_set_schema');
SELECT type AS type_without_samples FROM functions, unnest(types) type EXCEPT SELECT type FROM samples;

-- A registry is never named, so that nothing connects anywhere.
CREATE TABLE outcomes AS
  SELECT proname, odd.position, left(value, 30) AS value, o.*
  FROM functions, unnest(types) WITH ORDINALITY odd (type, position)
  JOIN samples USING (type), unnest(texts) value,
  outcome(format('%I(%s)', proname, (
    SELECT string_agg(format('%s%L::%s', CASE WHEN provariadic <> 0 THEN 'VARIADIC ' END,
      CASE WHEN a.position = odd.position THEN value
        WHEN proargnames[a.position] IS DISTINCT FROM 'registry' THEN s.texts[1] END, a.type),
      ', ' ORDER BY a.position)
    FROM unnest(types) WITH ORDINALITY a (type, position) JOIN samples s USING (type)))) o;
SELECT count(*) > 500 AS many_calls, count(*) FILTER (WHERE state = 'U0000') > 200 AS many_succeed
FROM outcomes;
SELECT proname, position, value, state, left(message, 80) FROM outcomes
WHERE state <> 'U0000' AND (state LIKE 'XX%' OR hint = '' OR length(message) > 500)
ORDER BY 1, 2, 3;

DROP VIEW functions;
DROP TABLE plain, samples, outcomes;
DROP FUNCTION outcome;
DROP EXTENSION snowflake;
