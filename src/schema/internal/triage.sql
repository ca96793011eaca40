
-- Tracing ids to leases.

-- A sequence's values decode as times just after the epoch, on every node id in turn.
CREATE OR REPLACE FUNCTION snowflake_internal.old_keys_end(layout @extschema@.snowflake_layout) RETURNS bigint
  LANGUAGE sql STABLE RETURN least(10000000000000,
    @extschema@.snowflake_min_id((@extschema@.snowflake_layout_limits(layout)).epoch + interval '24 hours', layout));
COMMENT ON FUNCTION snowflake_internal.old_keys_end IS 'below this, a key that no lease covers is an old one';

CREATE OR REPLACE FUNCTION snowflake_internal.last_dated_id(layout @extschema@.snowflake_layout) RETURNS bigint
  LANGUAGE sql STABLE RETURN @extschema@.snowflake_max_id(timestamptz '294000-01-01 00:00Z', layout);
COMMENT ON FUNCTION snowflake_internal.last_dated_id IS 'above this, a key has no time';

-- A holder's clock may be ahead of this server's by the allowed skew.
CREATE OR REPLACE FUNCTION snowflake_internal.verdict(
  leases bigint, is_old boolean, is_ahead boolean, is_far_ahead boolean
) RETURNS text LANGUAGE sql IMMUTABLE
  RETURN CASE WHEN leases = 0 AND is_old THEN 'legacy'
    WHEN is_far_ahead OR leases = 0 AND is_ahead THEN 'future'
    WHEN leases = 0 THEN 'unleased' WHEN leases = 1 THEN 'leased' ELSE 'conflict' END;
COMMENT ON FUNCTION snowflake_internal.verdict IS 'the verdict on an id that this many leases cover';

-- A registry may be reached in two ways, or have a copy. Its leases are then seen twice, and one of the
-- two may not have the latest end.
CREATE OR REPLACE FUNCTION snowflake_internal.leases_between(
  registry text, layout @extschema@.snowflake_layout,
  first_node integer, last_node integer, since timestamptz, until timestamptz
) RETURNS TABLE (
  place integer, node_id integer, holder text, host text, valid_from timestamptz, valid_until timestamptz
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT min(l.place), l.node_id, l.holder, l.host, l.valid_from, max(l.valid_until) FROM (
    SELECT 0 AS place, h.* FROM @extschema@.snowflake_history h
    WHERE h.node_id BETWEEN first_node AND last_node AND h.valid_until > since
      AND layout::text = @extschema@.snowflake_current_layout()::text
    UNION ALL
    SELECT * FROM snowflake_internal.leases_elsewhere(registry, first_node, last_node, since, until)
  ) l
  WHERE l.valid_until > since AND l.valid_from <= until AND l.valid_from < l.valid_until
  GROUP BY l.node_id, l.holder, l.host, l.valid_from;
END
$$;
COMMENT ON FUNCTION snowflake_internal.leases_between IS 'the leases that any registry has for some time';

CREATE OR REPLACE FUNCTION snowflake_internal.begin_triage(registry text) RETURNS @extschema@.snowflake_layout
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  layout @extschema@.snowflake_layout := snowflake_internal.layout_of(registry);
  statement text := md5(concat(@extschema@._snowflake_micros(statement_timestamp()), registry));
BEGIN
  -- The notices come once for a statement, which may explain thousands of ids.
  IF current_setting('snowflake_call.noticed', true) = statement THEN
    RETURN layout;
  END IF;
  PERFORM set_config('snowflake_call.noticed', statement, true);
  IF layout::text <> @extschema@.snowflake_current_layout()::text THEN
    RAISE NOTICE USING MESSAGE = 'ids are read under that registry''s layout, and no other is asked',
      DETAIL = format('It has %L, and this database has %L.', layout, @extschema@.snowflake_current_layout());
  ELSIF NOT EXISTS (SELECT FROM @extschema@.snowflake_history) AND NOT snowflake_internal.has_leases_elsewhere(registry) THEN
    RAISE NOTICE USING MESSAGE = 'no registry that was asked has any lease',
      DETAIL = 'So no id can be traced to its holder, however it was made.',
      HINT = 'Pass the ids'' registry as registry => ''...'', or run this where they were made.';
  END IF;
  RETURN layout;
END
$$;
COMMENT ON FUNCTION snowflake_internal.begin_triage IS 'the layout to read ids under';

CREATE OR REPLACE FUNCTION snowflake_internal.explain(
  id bigint, registry text,
  OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint, OUT holder text,
  OUT host text, OUT valid_from timestamptz, OUT valid_until timestamptz, OUT verdict text
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1
  SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  layout @extschema@.snowflake_layout;
  leases bigint := 0;
BEGIN
  IF id IS NULL THEN
    RETURN;
  END IF;
  layout := snowflake_internal.begin_triage(registry);
  sequence := @extschema@.snowflake_sequence(id, layout);
  IF id <= snowflake_internal.last_dated_id(layout) THEN
    created_at := @extschema@.snowflake_time(id, layout);
    node_id := @extschema@.snowflake_node(id, layout);
    SELECT count(*), string_agg(l.holder, ', ' ORDER BY l.place, l.valid_from),
      string_agg(l.host, ', ' ORDER BY l.place, l.valid_from), max(l.valid_from), min(l.valid_until)
    INTO leases, holder, host, valid_from, valid_until
    FROM snowflake_internal.leases_between(registry, layout, explain.node_id, explain.node_id,
      created_at, created_at) l;
  END IF;
  verdict := snowflake_internal.verdict(leases, created_at IS NULL OR id < snowflake_internal.old_keys_end(layout),
    created_at > clock_timestamp(), created_at > clock_timestamp() + snowflake_internal.max_clock_skew());
  IF verdict = 'legacy' THEN
    SELECT NULL::timestamptz, NULL::integer, NULL::bigint INTO created_at, node_id, sequence;
  END IF;
  -- JavaScript prints the fewest digits that identify the double, and pads them with zeros.
  IF holder IS NULL AND id > 1::bigint << 53 AND id::float8::text::numeric = id THEN
    RAISE NOTICE USING MESSAGE = format('id %s looks rounded by JavaScript', id),
      DETAIL = 'It is exactly how a double prints, and no lease covers it. Its low bits may be wrong.',
      HINT = 'Look for ids close to it, and send ids to JavaScript as strings.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.explain IS 'snowflake_explain';

-- Each node id's ticks follow the last one's on one line. The leases' ends cut that line into stretches,
-- so a binary search finds an id's stretch, and the leases that cover it.
CREATE OR REPLACE FUNCTION snowflake_internal.audit(relation regclass, id_column name, registry text)
RETURNS TABLE (
  node_id integer, holder text, verdict text, ids bigint, duplicates bigint,
  first_at timestamptz, last_at timestamptz
) LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  name text := (SELECT quote_ident(c.relname) FROM pg_class c WHERE c.oid = relation);
  layout @extschema@.snowflake_layout;
  l record;
  ids_per_tick bigint;
BEGIN
  IF relation IS NULL THEN
    RETURN;
  END IF;
  layout := snowflake_internal.begin_triage(registry);
  id_column := coalesce(id_column, (
    SELECT a.attname FROM pg_constraint k
    JOIN pg_attribute a ON a.attrelid = k.conrelid AND ARRAY[a.attnum] = k.conkey
    WHERE k.conrelid = relation AND k.contype = 'p'));
  IF id_column IS NULL THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('relation %s has no primary key of one column', name),
      HINT = 'Name the column that holds the ids as id_column.';
  END IF;
  PERFORM FROM pg_attribute a WHERE a.attrelid = relation AND a.attname = id_column AND a.attnum > 0;
  IF NOT EXISTS (
    SELECT FROM pg_attribute a WHERE a.attrelid = relation AND a.attname = id_column
      AND snowflake_internal.base_type(a.atttypid) = ANY ('{int2,int4,int8}'::regtype[])
  ) THEN
    RAISE USING ERRCODE = CASE WHEN FOUND THEN 'datatype_mismatch' ELSE 'undefined_column' END,
      MESSAGE = format('relation %s has no integer column "%s"', name, id_column),
      HINT = 'Name the bigint column that holds the ids, in its exact letter case.';
  END IF;
  l := @extschema@.snowflake_layout_limits(layout);
  ids_per_tick := (l.max_node + 1) * (l.max_sequence + 1);

  RETURN QUERY EXECUTE format($sql$
    WITH counted (id, copies) AS MATERIALIZED (
      -- Without the sort, a view's ids are taken to be few, and their hash table spills to disk.
      SELECT id, count(*) FROM (SELECT %1$I::bigint FROM %2$s WHERE %1$I IS NOT NULL ORDER BY 1) sorted (id) GROUP BY 1
    ), lease AS MATERIALIZED (
      SELECT row_number() OVER (ORDER BY h.place, h.valid_from) AS number, h.holder,
        h.node_id * $5 + ceil(extract(epoch FROM greatest(h.valid_from, since) - $3) / $4)::bigint AS first,
        h.node_id * $5 + ceil(extract(epoch FROM least(h.valid_until, until + '1 us') - $3) / $4)::bigint AS beyond
      FROM (SELECT %4$s(min(id), $2), %4$s(max(id), $2) FROM counted WHERE id BETWEEN 0 AND $7) span (since, until),
        snowflake_internal.leases_between($1, $2, 0, $11, since, until) h
    ), line AS MATERIALIZED (
      SELECT ARRAY(SELECT first FROM lease UNION SELECT beyond FROM lease ORDER BY 1) AS cuts
    ), cover AS (
      SELECT stretch, array_agg(number ORDER BY number) AS leases, string_agg(holder, ', ' ORDER BY number) AS holders
      FROM lease, generate_series(width_bucket(first, (TABLE line)), width_bucket(beyond, (TABLE line)) - 1) stretch
      GROUP BY stretch
    ), run AS (
      SELECT node, width_bucket(node * $5 + id / $6, (TABLE line)) AS stretch,
        node IS NULL OR id < $8 AS is_old, id > $9 AS is_ahead, id > $10 AS is_far_ahead,
        sum(copies) AS ids, count(*) AS different, min(id) AS least, max(id) AS greatest
      FROM (SELECT *, CASE WHEN id BETWEEN 0 AND $7 THEN %3$s(id, $2) END AS node FROM counted OFFSET 0) decoded
      GROUP BY 1, 2, 3, 4, 5
    )
    SELECT node, holders, verdict, ids::bigint, (ids - different)::bigint,
      CASE WHEN node IS NOT NULL THEN %4$s(least, $2) END, CASE WHEN node IS NOT NULL THEN %4$s(greatest, $2) END
    FROM (
      SELECT CASE WHEN verdict <> 'legacy' THEN node END AS node, leases, holders, verdict,
        sum(ids) AS ids, sum(different) AS different, min(least) AS least, max(greatest) AS greatest
      FROM (
        SELECT *, snowflake_internal.verdict(coalesce(cardinality(leases), 0), is_old, is_ahead, is_far_ahead)
        FROM run LEFT JOIN cover USING (stretch)
      ) judged GROUP BY 1, 2, 3, 4
    ) total ORDER BY node, least
  $sql$, id_column, relation, '@extschema@.snowflake_node', '@extschema@.snowflake_time')
  USING registry, layout, l.epoch, extract(epoch FROM l.tick), l.max_id / ids_per_tick + 1, ids_per_tick,
    snowflake_internal.last_dated_id(layout), snowflake_internal.old_keys_end(layout),
    @extschema@.snowflake_max_id(clock_timestamp(), layout),
    @extschema@.snowflake_max_id(clock_timestamp() + snowflake_internal.max_clock_skew(), layout), l.max_node;
END
$$;
COMMENT ON FUNCTION snowflake_internal.audit IS 'snowflake_audit';
