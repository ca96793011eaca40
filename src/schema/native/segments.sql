
-- Drawing from segments, tickets and counters. src/extension/segments has the code.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_set_segment_registries(name text, registries text[])
  RETURNS void
  LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_set_segment_registries(text, text[]) IS
  'makes a segment draw from whichever of several independent registries is up';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_segment_nextval(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED SUPPORT snowflake_internal.nextval_support
  AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_segment_nextval(text) IS
  'the next value of this server''s cached range';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_segment_reserve(
  name text, count bigint, OUT first bigint, OUT last bigint, OUT stride integer
) LANGUAGE c STRICT PARALLEL RESTRICTED SUPPORT snowflake_internal.nextval_support
  AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_segment_reserve(text, bigint) IS
  'a range of values for the caller to use up';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_ticket(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED SUPPORT snowflake_internal.nextval_support
  AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_ticket(text) IS
  'one value from the registry, rising across all servers';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_counter_nextval(name text) RETURNS bigint
  LANGUAGE c STRICT PARALLEL RESTRICTED SUPPORT snowflake_internal.nextval_support
  AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_counter_nextval(text) IS
  'the second in the high bits, and the name''s count for the UTC day in the low 32';

CREATE OR REPLACE FUNCTION snowflake_internal.cached_ranges(
  name text, id bigint, OUT step integer, OUT cached_first bigint, OUT cached_last bigint,
  OUT next_first bigint, OUT next_last bigint
) LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'snowflake_cached_ranges';
COMMENT ON FUNCTION snowflake_internal.cached_ranges IS 'a segment''s state in shared memory';

CREATE OR REPLACE VIEW @extschema@.snowflake_segments AS
  SELECT d.name, d.start, d.step, d.stride, d.remainder, m.next_value AS mark,
    coalesce(c.step, d.step) AS current_step,
    c.cached_first, c.cached_last, c.next_first, c.next_last,
    CASE WHEN d.is_listed THEN 'listed' WHEN d.is_shared THEN 'shared' ELSE 'local' END AS registry,
    d.owner, d.users
  FROM @extschema@.snowflake_segment_definitions d
  LEFT JOIN @extschema@.snowflake_segment_marks m USING (name)
  CROSS JOIN snowflake_internal.cached_ranges(d.name, d.id) c;
COMMENT ON VIEW @extschema@.snowflake_segments IS 'each segment''s stored mark, current step and cached ranges';
