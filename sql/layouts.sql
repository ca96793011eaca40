-- The type snowflake_layout, and decoding under a layout. Nothing here has a claim.
CREATE EXTENSION snowflake;
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';
\pset null NULL

CREATE TEMP TABLE presets (preset text, fields snowflake_layout, note text);
\copy presets FROM 'test/vectors/layouts.tsv' (FORMAT csv, DELIMITER E'\t', HEADER)
SELECT preset, layout, layout = fields AND layout = preset::snowflake_layout AS agrees
FROM presets FULL JOIN snowflake_layouts() USING (preset) ORDER BY preset;

-- Text input.
SELECT typed::snowflake_layout = 'sonyflake' AS same FROM (VALUES
  (' SonyFlake '),
  ('TIME=39, Sequence=8, node = 16,  epoch = 2014-09-01 08:00:00+08, tick = 10 ms'),
  ('tick=10ms; epoch=2014-09-01 UTC; time=39; sequence=8; node=16')) t (typed);
SELECT 'twitter'::snowflake_layout <> 'leaf' AS differ, snowflake_current_layout() = 'default' AS same;
-- Only in the extension, whose type checks its input
SELECT 'tweeter'::snowflake_layout;
\echo :LAST_ERROR_SQLSTATE
SELECT 'time=41 node=13 sequence=10 epoch=1314220021721'::text::snowflake_layout;
-- In both editions
\set VERBOSITY terse
-- Only in the extension
CREATE FUNCTION pg_temp.refusal(typed text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  detail text;
BEGIN
  RETURN typed::snowflake_layout;
EXCEPTION WHEN invalid_text_representation THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN detail;
END $$;
\pset format unaligned
SELECT pg_temp.refusal(typed) FROM (VALUES
  (''),
  ('time=41 node=10 sequence=12 epoch=2024-01-01T00:00:00'),
  ('time=41 node=10 sequence=12 epoch=1704067200'),
  ('time=42 node=10 sequence=12 epoch=0'),
  ('time=41 nœud=10 sequence=12 epoch=0'),
  (repeat('é', 500000) || '=1')) t (typed);
\pset format aligned

-- Layouts sort and hash, and equal means equal in every field.
SELECT DISTINCT state, layout FROM (TABLE snowflake_status UNION ALL TABLE snowflake_status) twice;
CREATE TEMP VIEW both_ways AS
  SELECT (SELECT count(*) FROM (SELECT fields FROM presets UNION SELECT layout FROM snowflake_layouts()) u)
    AS different, count(*) AS joined, count(fields = layout OR NULL) AS matched
  FROM presets FULL JOIN snowflake_layouts() ON fields = layout;
SET enable_hashagg = off;
SET enable_hashjoin = off;
TABLE both_ways;
RESET enable_hashagg;
RESET enable_hashjoin;
SET enable_sort = off;
TABLE both_ways;
RESET enable_sort;
SELECT string_agg(preset, ' ' ORDER BY fields) FROM presets WHERE fields >= 'pgedge';
SELECT count(*) FILTER (WHERE a < b) AS lt, count(*) FILTER (WHERE a <= b) AS le,
  count(*) FILTER (WHERE a > b) AS gt, count(*) FILTER (WHERE a >= b) AS ge
FROM (SELECT fields, 'discord'::snowflake_layout FROM presets) t (a, b);

-- Binary output and input.
SELECT encode(snowflake_layout_send('mastodon'), 'escape') AS sent;
CREATE TEMP TABLE received (LIKE presets);
\copy presets TO 'results/layouts.bin' (FORMAT binary)
\copy received FROM 'results/layouts.bin' (FORMAT binary)
SELECT count(*) FROM presets JOIN received USING (preset, fields);
\copy (SELECT '\002default'::bytea) TO 'results/layouts.bin' (FORMAT binary)
\copy received (fields) FROM 'results/layouts.bin' (FORMAT binary)
\copy (SELECT '\001time=64 sequence=1 epoch=0'::bytea) TO 'results/layouts.bin' (FORMAT binary)
\copy received (fields) FROM 'results/layouts.bin' (FORMAT binary)
-- In both editions

-- Real ids. Some sources give the time only roughly, and some no node or sequence.
CREATE TEMP TABLE ids (preset text, id bigint, unix_ms bigint, unit text, node integer,
  sequence bigint, source text);
\copy ids FROM 'test/vectors/decode.tsv' (FORMAT csv, DELIMITER E'\t', HEADER)
CREATE TEMP VIEW agreement AS
  SELECT count(*) AS ids,
    count(*) FILTER (WHERE abs(extract(epoch FROM created_at) * 1000 - unix_ms)
      < CASE unit WHEN 'min' THEN 60000 WHEN 's' THEN 1000 ELSE 1 END) AS times,
    count(*) FILTER (WHERE (node = node_id AND ids.sequence = d.sequence) IS NOT FALSE) AS fields,
    count(*) FILTER (WHERE d IS NOT DISTINCT FROM
      (snowflake_time(id, preset), snowflake_node(id, preset), snowflake_sequence(id, preset))) AS singly,
    count(*) FILTER (WHERE snowflake_compose(created_at, node_id, d.sequence, preset) = id) AS composed,
    count(*) FILTER (WHERE id
      BETWEEN snowflake_min_id(created_at, preset) AND snowflake_max_id(created_at, preset)) AS bounded
  FROM ids, snowflake_decode(id, preset) d;
TABLE agreement;

-- No setting changes an epoch, an id or an instant.
SET timezone = 'Pacific/Chatham';
SET datestyle = 'SQL, DMY';
TABLE agreement;
-- Only in the extension
SELECT layout, snowflake_compose('2024-03-04T00:00:00Z', 1, 2, layout)
FROM CAST('time=41 node=10 sequence=12 epoch=2024-02-03T00:00:00Z' AS snowflake_layout) layout;
-- In both editions
SET timezone = 'UTC';
SET datestyle = 'ISO';

-- Guessing. Given the time, the true preset is among those that tie for first place.
-- Three of the ids have no preset.
SELECT count(*) FROM ids, snowflake_time(id, preset) near
WHERE (preset, near) IN (SELECT layout, created_at FROM snowflake_guess(id, near))
  AND near = (SELECT created_at FROM snowflake_guess(id, near) LIMIT 1);
SELECT *, snowflake_worker(175928847299117063, layout) FROM snowflake_guess(175928847299117063, '2016-05-01');
SELECT * FROM snowflake_guess(7102577116159582209) LIMIT 1;
SELECT * FROM snowflake_guess(103196583826321184, '2019-11-25') LIMIT 1;
SELECT layout FROM snowflake_guess(snowflake_compose(clock_timestamp(), 1, 0)) WHERE layout = 'default';
SELECT layout FROM snowflake_guess(snowflake_compose(now() + '1 day', 1, 0)) WHERE layout = 'default';
SELECT count(*) FROM (VALUES (NULL, NULL), (1, 'infinity'::timestamptz), (1, '-infinity')) t (id, near),
  snowflake_guess(id, near);
SELECT snowflake_guess(-1);
SELECT layout FROM snowflake_guess(5212172199309377540) LIMIT 1;
-- It lists the true preset of each id from the past, and nothing dated over a year from `near`.
SELECT count(*) FROM ids WHERE preset::text NOT LIKE '%=%' AND snowflake_time(id, preset) < '2026-01-01'
  AND NOT EXISTS (SELECT FROM snowflake_guess(id) g WHERE g.layout = preset::text);
SELECT days, count(layout) FILTER (WHERE layout = 'default') FROM unnest('{-367, -366, 367}'::integer[]) days
LEFT JOIN snowflake_guess(snowflake_min_id('2026-01-01Z'), timestamptz '2026-01-01Z' + days * interval '24 h') ON true
GROUP BY 1 ORDER BY 1;

-- Fields that a layout lacks are NULL.
SELECT preset, snowflake_node(id, preset), snowflake_datacenter(id, preset), snowflake_worker(id, preset)
FROM unnest('{discord, default, mastodon}'::text[]) preset, CAST(661720242585735168 AS bigint) id;

-- Bounds are clamped to the layout's time.
SELECT at, snowflake_min_id(at), snowflake_max_id(at), snowflake_max_id(at, 'sonyflake') AS sonyflake
FROM unnest('{-infinity, 4713-01-01 BC, 2023-12-31 23:59:59.999999, 2024-01-01, 2024-01-01 00:00:00.001999,
  2093-09-06 15:47:35.551, 2093-09-06 15:47:35.552, 294276-12-31, infinity}'::timestamptz[]) at;
SELECT * FROM snowflake_layout_limits('baidu');

SELECT snowflake_datacenter_pool(0, 'twitter'), snowflake_datacenter_pool(31, 'twitter'),
  snowflake_datacenter_pool(1, 'time=32 datacenter=1 worker=29 sequence=1 epoch=0');

SELECT num_nonnulls(snowflake_decode(NULL), snowflake_decode(1, NULL), snowflake_time(NULL),
  snowflake_node(NULL), snowflake_sequence(NULL), snowflake_datacenter(NULL), snowflake_worker(NULL),
  snowflake_compose(NULL, 1, 1), snowflake_compose(now(), NULL, 1), snowflake_compose(now(), 1, NULL),
  snowflake_compose(now(), 1, 1, NULL), snowflake_min_id(NULL), snowflake_max_id(now(), NULL),
  snowflake_datacenter_pool(NULL), snowflake_layout_limits(NULL));

-- Refusals.
SELECT snowflake_decode(-1);
\echo :LAST_ERROR_SQLSTATE
SELECT snowflake_time(-9223372036854775808, 'twitter');
SELECT snowflake_node(-1, 'mastodon');
SELECT snowflake_decode(9007199254740992, 'js53');
SELECT snowflake_compose('2023-12-31 23:59:59.999999', 1, 0);
SELECT snowflake_compose('2093-09-06 15:47:35.552', 1, 0);
SELECT snowflake_compose('infinity', 1, 0);
SELECT snowflake_compose('2025-01-01', 1024, 0);
SELECT snowflake_compose('2025-01-01', -1, 0);
SELECT snowflake_compose('2025-01-01', 1, 4096);
SELECT snowflake_compose('2025-01-01', 1, 0, 'mastodon');
SELECT snowflake_datacenter_pool(32, 'twitter');
SELECT snowflake_datacenter_pool(0);

-- A layout can outlast the timestamp type, and that never wraps.
\set endless '''time=62 sequence=1 epoch=0 tick=3600s'''
SELECT snowflake_time(9223372036854775807, :endless);
\echo :LAST_ERROR_SQLSTATE
SELECT expires_at, snowflake_time(snowflake_min_id('294000-01-01', :endless), :endless)
FROM snowflake_layout_limits(:endless);

-- Only the forms that name their layout can be indexed or stored.
CREATE TEMP TABLE tweets (
  id bigint, made timestamptz GENERATED ALWAYS AS (snowflake_time(id, 'twitter')) STORED
);
CREATE INDEX tweets_node ON tweets (snowflake_node(id, 'twitter'));
CREATE INDEX ON tweets (snowflake_node(id));
ALTER TABLE tweets ADD COLUMN node integer GENERATED ALWAYS AS (snowflake_node(id)) STORED;
INSERT INTO tweets SELECT id FROM ids WHERE preset = 'twitter';
SET enable_seqscan = off;
SET enable_bitmapscan = off;
-- Only in the extension
EXPLAIN (COSTS off) SELECT * FROM tweets WHERE snowflake_node(id, 'twitter') = 1;
-- In both editions
SELECT * FROM tweets WHERE snowflake_node(id, 'twitter') = 1 ORDER BY id;

DISCARD TEMP;
DROP EXTENSION snowflake;
