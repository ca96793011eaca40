
-- snowflake-adopt: what the program calls. It only repeats these until no task is left.

CREATE OR REPLACE FUNCTION snowflake_internal.online_tables(schema regnamespace)
  RETURNS TABLE (relation regclass, has_generated_key boolean, framework text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass, snowflake_internal.generated_key(c.oid::regclass) IS NOT NULL, snowflake_internal.framework(c.oid)
  FROM pg_class c
  WHERE c.relnamespace = schema AND c.relkind IN ('r', 'p')
    AND snowflake_internal.is_users(c.tableoid, c.oid, c.relnamespace, c.relname)
    AND NOT EXISTS (SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid)
  ORDER BY c.relname;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_tables IS 'the tables that --schema looks at';

CREATE OR REPLACE FUNCTION snowflake_internal.online_advice(
  request snowflake_internal.request, plan snowflake_internal.plan, twinned snowflake_internal.column[]
) RETURNS TABLE (kind text, title text, detail text, remedy text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  findings snowflake_internal.finding[] := snowflake_internal.in_order(plan.findings || ARRAY(
    SELECT ROW('refused', NULL, o.*)::snowflake_internal.finding FROM snowflake_internal.online_obstacles(request, plan.scope, twinned) o
    UNION ALL SELECT f FROM snowflake_internal.online_findings(request, plan.scope, twinned) f
    UNION ALL SELECT f FROM snowflake_internal.order_findings(request, plan.code, twinned) f));
BEGIN
  RETURN QUERY
  SELECT 'warning', NULL, w, NULL FROM unnest(plan.warnings || snowflake_internal.twin_advice(twinned)) w WHERE w IS NOT NULL;
  RETURN QUERY
  SELECT CASE WHEN is_obstacle THEN 'obstacle' ELSE 'warning' END, r.title,
    f.problem || CASE WHEN is_obstacle AND f.name IS NOT NULL THEN format(' [--accept=%s]', split_part(f.name, '(', 1)) ELSE '' END, f.remedy
  FROM unnest(findings) WITH ORDINALITY f JOIN snowflake_internal.ranks() r ON r.rank = f.rank,
    snowflake_internal.is_obstacle(request, ROW(f.rank, f.name, f.condition, f.problem, f.remedy)) is_obstacle
  WHERE is_obstacle OR plan.changes <> '{}' AND NOT snowflake_internal.accepts(request, f.name) ORDER BY is_obstacle, f.ordinality;
  RETURN QUERY
  SELECT 'summary', (SELECT count(*)::text FROM unnest((plan.scope).named) k
      WHERE k = ANY ((plan.scope).switching) OR snowflake_internal.wider_type(k.relid, k.attnum) IS NOT NULL),
    format('Keys: %s, of which %s get new ids. Columns to widen: %s. Tables to fill: %s, with %s.',
    cardinality((plan.scope).named), cardinality((plan.scope).switching),
    (SELECT count(*) FROM snowflake_internal.adopt_roots(plan.scope)), count(*),
    pg_size_pretty(coalesce(sum(snowflake_internal.family_size(c.oid)), 0))), NULL
  FROM pg_class c WHERE c.oid IN (SELECT t.relid FROM unnest(twinned) t) AND NOT c.relispartition;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_advice IS 'warnings, obstacles by rank, and a summary with the number of keys that change';

-- A validation that is done shows in the catalog. Any other task takes itself out of the journal.
CREATE OR REPLACE FUNCTION snowflake_internal.after_tasks(key snowflake_internal.column, after jsonb)
  RETURNS SETOF snowflake_internal.task
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'after', t.title, t.statements || CASE WHEN NOT starts_with(t.title, 'validate ') THEN ARRAY[format(
    'SELECT snowflake_internal.note(%1$L, jsonb_build_object(''after'', '
    'jsonb_set(snowflake_internal.journal(%1$L) -> ''after'', ''{%2$s}'', ''{}'')))', key, t.ordinality - 1)] END, t.locks
  FROM jsonb_populate_recordset(NULL::snowflake_internal.task, after) WITH ORDINALITY t
  WHERE t.title IS NOT NULL AND t.statements[1] NOT IN (
    SELECT format('ALTER TABLE %s VALIDATE CONSTRAINT %I', k.conrelid::regclass, k.conname)
    FROM pg_constraint k WHERE k.convalidated AND k.contype IN ('c', 'f'))
  ORDER BY t.ordinality;
END
$$;
COMMENT ON FUNCTION snowflake_internal.after_tasks IS 'what remains of the tasks that the swap left';

-- The advice and the tasks come from one plan, so that no swap is run which was not checked. For a task,
-- the detail is its first statement. The swap is listed after other tasks only in a dry run.
CREATE OR REPLACE FUNCTION snowflake_internal.online_plan(request snowflake_internal.request, undo boolean, dry_run boolean)
  RETURNS TABLE (kind text, title text, detail text, remedy text, task snowflake_internal.task)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  journal jsonb := snowflake_internal.journal(request.key);
  plan snowflake_internal.plan;
  twinned snowflake_internal.column[];
  tasks snowflake_internal.task[];
BEGIN
  IF journal ? 'after' AND undo THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot abort the conversion of %s: the swap is done',
        (request.key).relid::regclass),
      HINT = 'Run snowflake-adopt without --abort, to validate the constraints.';
  ELSIF journal ? 'after' THEN
    tasks := ARRAY(SELECT t FROM snowflake_internal.after_tasks(request.key, journal -> 'after') t);
  ELSIF undo THEN
    tasks := ARRAY(SELECT t FROM snowflake_internal.scaffold_tasks(request.key, true) t);
  ELSE
    plan := snowflake_internal.adopt_plan(request);
    twinned := snowflake_internal.twinned(plan.scope);
    RETURN QUERY SELECT a.*, NULL::snowflake_internal.task FROM snowflake_internal.online_advice(request, plan, twinned) a;
    tasks := ARRAY(SELECT t FROM snowflake_internal.twin_tasks(request, twinned) t);
    IF plan.changes <> '{}' AND (dry_run OR tasks = '{}') THEN
      tasks := tasks || ARRAY(SELECT t FROM snowflake_internal.swap_tasks(request, plan, twinned) t
        WHERE dry_run OR t.kind = 'swap');
    END IF;
  END IF;
  IF journal IS NOT NULL AND coalesce(plan.changes, '{}') = '{}' THEN
    tasks := tasks || ROW('alter', 'remove the journal', ARRAY['DROP TABLE IF EXISTS ' || snowflake_internal.marker_name(request.key),
      format('DROP FUNCTION %s()', snowflake_internal.journal_name(request.key))], NULL)::snowflake_internal.task;
  END IF;
  RETURN QUERY SELECT t.kind, t.title, t.statements[1], NULL, t FROM unnest(tasks) t;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_plan IS 'advice, and what remains of a conversion or of undoing it';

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
  task snowflake_internal.task, widen_only boolean, patience interval
) RETURNS text LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN format('DO %L', format($block$
    DECLARE
      task snowflake_internal.task := %L::snowflake_internal.task;
      statement text;
      detail text;
    BEGIN
      -- A key whose default fails would stop every insert.
      IF %L THEN
        PERFORM %s();
      END IF;
      PERFORM snowflake_internal.lock_for_task(task.locks, %L);
      FOREACH statement IN ARRAY task.statements LOOP
        EXECUTE statement;
      END LOOP;
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
      NULL;
    WHEN lock_not_available OR deadlock_detected THEN
      GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
      RAISE INFO lock_not_available USING MESSAGE = concat_ws('. ', SQLERRM, nullif(detail, ''));
    END $block$, task, task.kind = 'swap' AND NOT widen_only, '@extschema@.snowflake_nextval', patience));
END
$$;
COMMENT ON FUNCTION snowflake_internal.task_statement IS 'one statement that tries a task';
