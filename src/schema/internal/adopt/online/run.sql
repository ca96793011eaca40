
-- snowflake-adopt: what the program calls. It only repeats these until no task is left.

CREATE OR REPLACE FUNCTION snowflake_internal.online_tables(schema regnamespace)
  RETURNS TABLE (relation regclass, has_generated_key boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass, snowflake_internal.generated_key(c.oid::regclass) IS NOT NULL
  FROM pg_class c
  WHERE c.relnamespace = schema AND c.relkind IN ('r', 'p')
    AND snowflake_internal.is_users(c.tableoid, c.oid, c.relnamespace, c.relname)
    AND NOT EXISTS (SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid)
  ORDER BY c.relname;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_tables IS 'the tables that --schema looks at';

CREATE OR REPLACE FUNCTION snowflake_internal.online_advice(request snowflake_internal.request)
  RETURNS TABLE (kind text, advice text)
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  scope snowflake_internal.scope := snowflake_internal.adopt_scope(request);
  twinned snowflake_internal.column[] := snowflake_internal.twinned(scope);
  plan snowflake_internal.plan := snowflake_internal.adopt_preview(request);
BEGIN
  plan := snowflake_internal.adopt_weigh(plan, request,
    ARRAY(SELECT f FROM snowflake_internal.online_findings(scope, twinned) f));
  RETURN QUERY
  SELECT 'obstacle', concat_ws(' ', o.problem, o.remedy) FROM unnest(plan.obstacles
    || ARRAY(SELECT x FROM snowflake_internal.online_obstacles(scope, twinned) x)) o;
  RETURN QUERY SELECT 'warning', unnest(plan.warnings);
  RETURN QUERY
  SELECT 'size', format('%s has %s, and %s.', r.relid::regclass,
    pg_size_pretty(snowflake_internal.family_size(r.relid)),
    CASE WHEN bool_or(r = ANY (twinned)) THEN 'is converted online' ELSE 'is rewritten' END)
  FROM snowflake_internal.adopt_roots(scope) r GROUP BY r.relid ORDER BY r.relid;
  RETURN QUERY
  SELECT 'sequence', s.sequence::regclass::text FROM snowflake_internal.adopt_sequences(scope) s
  WHERE s.tie <> 'i' AND NOT scope.widen_only AND plan.changes <> '{}' GROUP BY s.sequence;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_advice IS 'obstacles, warnings, sizes and old sequences';

CREATE OR REPLACE FUNCTION snowflake_internal.online_tasks(request snowflake_internal.request,
  undo boolean)
  RETURNS SETOF snowflake_internal.task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  journal jsonb := snowflake_internal.journal(request.key);
  scope snowflake_internal.scope := snowflake_internal.adopt_scope(request);
  twinned snowflake_internal.column[] := snowflake_internal.twinned(scope);
BEGIN
  IF journal ? 'after' AND undo THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot abort the conversion of %s: the swap is done',
        (request.key).relid::regclass),
      HINT = 'Run snowflake-adopt without --abort, to validate the constraints.';
  ELSIF journal ? 'after' THEN
    RETURN QUERY
    SELECT 'after', t.title, t.statements, t.locks
    FROM jsonb_populate_recordset(NULL::snowflake_internal.task, journal -> 'after') t;
  ELSIF undo THEN
    RETURN QUERY SELECT * FROM snowflake_internal.scaffold_tasks(request.key, true);
  ELSIF EXISTS (SELECT FROM snowflake_internal.adopt_column_steps(scope)) THEN
    RETURN QUERY SELECT * FROM snowflake_internal.twin_tasks(request, twinned);
    RETURN QUERY SELECT * FROM snowflake_internal.swap_tasks(scope, twinned);
    RETURN;
  END IF;
  RETURN QUERY
  SELECT 'alter', 'remove the journal',
    ARRAY[format('DROP FUNCTION %s()', snowflake_internal.journal_name(request.key))],
      NULL::oid[]
  WHERE journal IS NOT NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_tasks IS 'what remains of a conversion, or of undoing it';

-- The schema may have changed since the tasks were listed. So the swap is planned again under its
-- locks, and does nothing if that shows more to prepare or to lock.
CREATE OR REPLACE FUNCTION snowflake_internal.swap(request snowflake_internal.request, held oid[])
  RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  scope snowflake_internal.scope := snowflake_internal.adopt_scope(request);
  twinned snowflake_internal.column[] := snowflake_internal.twinned(scope);
  tasks snowflake_internal.task[];
  statement text;
BEGIN
  IF EXISTS (SELECT FROM snowflake_internal.twin_tasks(request, twinned)) THEN
    RETURN;
  END IF;
  FOR statement IN SELECT unnest(t.statements) FROM snowflake_internal.scaffold_tasks(request.key, false) t LOOP
    EXECUTE statement;
  END LOOP;
  scope := snowflake_internal.adopt_scope(request);
  tasks := ARRAY(SELECT t FROM snowflake_internal.swap_tasks(scope, twinned) t);
  IF NOT (tasks[1]).locks <@ held THEN
    RAISE SQLSTATE 'SF000';
  END IF;
  FOREACH statement IN ARRAY (tasks[1]).statements LOOP
    EXECUTE statement;
  END LOOP;
  IF cardinality(tasks) > 1 THEN
    FOREACH statement IN ARRAY snowflake_internal.journal_statements(request, twinned[1:0]) LOOP
      EXECUTE statement;
    END LOOP;
    PERFORM snowflake_internal.note(request.key, jsonb_build_object('after', tasks[2:]));
  END IF;
EXCEPTION WHEN SQLSTATE 'SF000' THEN
  RETURN;
END
$$;
COMMENT ON FUNCTION snowflake_internal.swap IS 'swaps, if all is ready';

CREATE OR REPLACE FUNCTION snowflake_internal.lock_for_task(locks oid[], patience interval) RETURNS void
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  relation regclass;
BEGIN
  -- Autovacuum gives way only to a wait longer than deadlock_timeout. This one holds up no writer.
  PERFORM snowflake_internal.limit_lock_waits(current_setting('deadlock_timeout')::interval + patience + '1 s');
  FOR relation IN SELECT c.oid FROM pg_class c WHERE c.oid = ANY (locks) AND c.relkind = 'r' LOOP
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', relation);
  END LOOP;
  PERFORM snowflake_internal.lock_all(locks, clock_timestamp() + patience);
  PERFORM snowflake_internal.limit_lock_waits(patience);
END
$$;
COMMENT ON FUNCTION snowflake_internal.lock_for_task IS 'takes a task''s locks';

-- The program sends this statement itself. A function that ran a task's statements would run anyone's
-- text, for a caller who may only call functions, as one behind PostgREST does.
-- Locks that could not be had are reported as INFO, since an error would cost the program its connection.
CREATE OR REPLACE FUNCTION snowflake_internal.task_statement(
  request snowflake_internal.request, task snowflake_internal.task, patience interval
) RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN format('DO %L', format($block$
    DECLARE
      request snowflake_internal.request := %L::snowflake_internal.request;
      task snowflake_internal.task := %L::snowflake_internal.task;
      statement text;
      detail text;
    BEGIN
      -- A key whose default fails would stop every insert.
      PERFORM %s() WHERE task.kind = 'swap' AND NOT request.widen_only;
      PERFORM snowflake_internal.lock_for_task(task.locks, %L);
      IF task.kind = 'swap' THEN
        PERFORM snowflake_internal.swap(request, task.locks);
        RETURN;
      END IF;
      FOREACH statement IN ARRAY task.statements LOOP
        EXECUTE statement;
      END LOOP;
      PERFORM snowflake_internal.note(request.key,
        jsonb_build_object('after', (snowflake_internal.journal(request.key) -> 'after') - 0))
      WHERE task.kind = 'after';
    EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
      GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
      RAISE INFO lock_not_available USING MESSAGE = concat_ws('. ', SQLERRM, nullif(detail, ''));
    END $block$, request, task, '@extschema@.snowflake_nextval', patience));
END
$$;
COMMENT ON FUNCTION snowflake_internal.task_statement IS 'one statement that tries a task';
