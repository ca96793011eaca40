
-- Ids for old rows, from a window that the registry grants in the past.

CREATE OR REPLACE FUNCTION snowflake_internal.check_column(
  relation regclass, column_name name, types regtype[]
) RETURNS void LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  found_type regtype;
BEGIN
  SELECT snowflake_internal.base_type(a.atttypid) INTO found_type FROM pg_attribute a
  WHERE a.attrelid = relation AND a.attname = column_name AND a.attnum > 0;
  IF found_type IS NULL THEN
    RAISE undefined_column USING
      MESSAGE = format('relation %s has no column "%s"', relation, column_name),
      HINT = 'Give the name in its exact letter case, without double quotes.';
  ELSIF found_type <> ALL (types) THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column "%s" of %s has type %s', column_name, relation, found_type),
      HINT = format('It must be %s.', array_to_string(types, ' or '));
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_column IS 'validates a column''s name and type';

CREATE OR REPLACE FUNCTION snowflake_internal.backfill(
  relation regclass, id_column name, time_column name, pool int4range, path text
) RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  layout @extschema@.snowflake_layout;
  limits record;
  per_tick bigint;
  -- A row's place counts sequence numbers from the epoch. It is the first place of the row's own
  -- tick, or the one after the previous row's if that is later.
  places text;
  statement text;
  undated bigint;
  oldest timestamptz;
  newest timestamptz;
  first_place bigint;
  last_place bigint;
  node integer;
  filled bigint;
BEGIN
  IF num_nulls(relation, id_column, time_column) > 0 THEN
    RETURN NULL;
  END IF;
  PERFORM snowflake_internal.check_column(relation, id_column, '{bigint}'::regtype[]);
  PERFORM snowflake_internal.check_column(relation, time_column,
    '{timestamptz,timestamp,date}'::regtype[]);
  -- Both passes must see the same rows.
  EXECUTE format('LOCK TABLE %s IN SHARE ROW EXCLUSIVE MODE', relation);
  layout := @extschema@.snowflake_current_layout();
  limits := @extschema@.snowflake_layout_limits(layout);
  per_tick := limits.max_sequence + 1;
  places := format($sql$
    SELECT tableoid, ctid, at,
      number + max(own_place - number) OVER (ORDER BY at, tableoid, ctid ROWS UNBOUNDED PRECEDING)
        AS place
    FROM (
      SELECT tableoid, ctid, %2$I::timestamptz AS at,
        %6$s.snowflake_min_id(%2$I::timestamptz, $1) / %5$s * %4$s AS own_place,
        row_number() OVER (ORDER BY %2$I::timestamptz, tableoid, ctid) AS number
      FROM %1$s WHERE %3$I IS NULL
    ) numbered
  $sql$, relation, time_column, id_column, per_tick, per_tick * (limits.max_node + 1),
    snowflake_internal.own_schema());

  EXECUTE format(
    'SELECT count(*) - count(at), min(at), max(at), min(place), max(place) FROM (%s) p', places)
  INTO undated, oldest, newest, first_place, last_place USING layout;
  IF undated = 0 AND oldest IS NULL THEN
    RETURN 0;
  END IF;
  IF undated > 0 OR oldest < limits.epoch OR newest > clock_timestamp() THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('column "%s" has times that an id cannot hold', time_column),
      DETAIL = format('They run from %s to %s, and %s are NULL. Ids run from %s to the present.',
        oldest, newest, undated, limits.epoch),
      HINT = 'Correct those rows, or fill them from snowflake_nextval() first. Before the first '
        'claim you can still choose a layout with an earlier epoch.';
  END IF;

  node := snowflake_internal.lease_past(limits.epoch + limits.tick * (first_place / per_tick),
    limits.epoch + limits.tick * (last_place / per_tick + 1), pool);
  statement := format($sql$
    UPDATE %1$s t SET %2$I = %5$s.snowflake_compose(
      $2 + $3 * (p.place / %4$s)::float8, $4, p.place %% %4$s, $1)
    FROM (%3$s) p WHERE t.tableoid = p.tableoid AND t.ctid = p.ctid AND p.place BETWEEN $5 AND $6
  $sql$, relation, id_column, places, per_tick, snowflake_internal.own_schema());
  -- The table's triggers find their names on the caller's path.
  PERFORM set_config('search_path', 'pg_catalog, ' || coalesce(nullif(path, ''), 'pg_temp'), true);
  EXECUTE statement USING layout, limits.epoch, limits.tick, node, first_place, last_place;
  GET DIAGNOSTICS filled = ROW_COUNT;
  RETURN filled;
END
$$;
COMMENT ON FUNCTION snowflake_internal.backfill IS 'snowflake_backfill, told its caller''s search path';
