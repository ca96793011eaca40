
-- snowflake_adopt: making the plan, and running it.

CREATE TYPE snowflake_internal.plan AS (
  scope snowflake_internal.scope, code snowflake_internal.code[], locks oid[], fingerprint numeric,
  lock_steps snowflake_internal.step[], changes snowflake_internal.step[],
  findings snowflake_internal.finding[], warnings text[]
);
COMMENT ON TYPE snowflake_internal.plan IS 'what snowflake_adopt will do';

-- It is stable, so that the fingerprint is no newer than anything else in the plan.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_plan(request snowflake_internal.request)
  RETURNS snowflake_internal.plan
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off
  SET standard_conforming_strings = on AS $$
DECLARE
  scope snowflake_internal.scope := snowflake_internal.adopt_scope(request);
  plan snowflake_internal.plan;
BEGIN
  plan.scope := scope;
  plan.code := '{}'::snowflake_internal.code[];
  plan.locks := snowflake_internal.adopt_lock_order(scope);
  plan.lock_steps := ARRAY(SELECT s FROM snowflake_internal.lock_steps(plan.locks) s);
  plan.fingerprint := snowflake_internal.fingerprint(plan.locks);
  plan.findings := ARRAY(SELECT f FROM snowflake_internal.lookalike_findings(scope.named, scope.carriers) f);
  IF plan.locks <> '{}' OR EXISTS (SELECT FROM snowflake_internal.switch_steps(scope)) THEN
    PERFORM snowflake_internal.adopt_check_ids(k.relid, k.attname) FROM unnest(scope.switching) k
    WHERE NOT row_security_active(k.relid);
    plan.code := ARRAY(SELECT c FROM snowflake_internal.adopt_code(scope) c);
    plan.changes := ARRAY(SELECT s FROM snowflake_internal.adopt_steps(scope, plan.code) s);
    plan.findings := plan.findings || ARRAY(
      SELECT ROW('refused', NULL, o.*)::snowflake_internal.finding FROM snowflake_internal.adopt_obstacles(scope, request.key) o
      UNION ALL SELECT f FROM snowflake_internal.adopt_code_findings(scope, plan.code) f
      UNION ALL SELECT f FROM snowflake_internal.lost_column_findings(scope) f
      UNION ALL SELECT f FROM snowflake_internal.adopt_table_findings(scope) f);
  END IF;
  plan.warnings := ARRAY(SELECT w FROM snowflake_internal.adopt_warnings(scope, plan.code) w
    WHERE plan.changes <> '{}' OR request.widen_only ORDER BY w COLLATE "C");
  plan.changes := plan.changes || ARRAY(
    SELECT ROW(s, false, 'remembered for later runs and the checkup')::snowflake_internal.step
    FROM snowflake_internal.acceptance_statements(request, scope) s);
  plan.findings := snowflake_internal.in_order(plan.findings);
  RETURN plan;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_plan IS 'the plan of both the dry and the real run';

-- Planning takes weak locks. Kept, they would deadlock with whoever waits for a strong one.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_preview(request snowflake_internal.request)
  RETURNS snowflake_internal.plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  plan snowflake_internal.plan;
BEGIN
  PERFORM pg_advisory_xact_lock_shared(hashtext('snowflake_adopt'), (request.key).relid::integer);
  plan := snowflake_internal.adopt_plan(request);
  RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
  RETURN plan;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_preview IS 'makes the plan and keeps no lock';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_check_plan(
  request snowflake_internal.request, plan snowflake_internal.plan
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  relation regclass := (request.key).relid;
  obstacles snowflake_internal.finding[] := ARRAY(
    SELECT f FROM unnest(plan.findings) f WHERE snowflake_internal.is_obstacle(request, f));
BEGIN
  IF obstacles <> '{}' THEN
    RAISE USING ERRCODE = (obstacles[1]).condition, MESSAGE = format('cannot adopt %s', relation),
      DETAIL = (SELECT string_agg(o.problem, E'\n') FROM unnest(obstacles) o),
      HINT = (SELECT string_agg(snowflake_internal.cure(o), E'\n') FROM unnest(obstacles) o);
  END IF;
  -- An older snapshot would miss rows, views and foreign keys committed before the locks were won.
  IF plan.changes <> '{}' AND current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
    RAISE invalid_transaction_state USING
      MESSAGE = format('cannot adopt %s at isolation level %s', relation,
        current_setting('transaction_isolation')),
      HINT = 'Start the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_check_plan IS 'refuses a plan that cannot be run';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_run(request snowflake_internal.request)
  RETURNS snowflake_internal.plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  patience interval := nullif(current_setting('lock_timeout'), '0')::interval;
  plan snowflake_internal.plan;
  step snowflake_internal.step;
BEGIN
  -- Runs on one table take turns, so that none reads a view that another is dropping.
  PERFORM pg_advisory_xact_lock(hashtext('snowflake_adopt'), (request.key).relid::integer);
  -- If the schema changes during the wait for the locks, the run lets go of them and plans again.
  LOOP
    plan := snowflake_internal.adopt_preview(request);
    PERFORM snowflake_internal.adopt_check_plan(request, plan);
    EXIT WHEN plan.locks = '{}';
    -- A key whose default fails would stop every insert.
    PERFORM @extschema@.snowflake_nextval() WHERE NOT request.widen_only;
    BEGIN
      PERFORM snowflake_internal.lock_all(plan.locks, clock_timestamp() + patience);
      IF snowflake_internal.fingerprint(plan.locks) <> plan.fingerprint
        OR EXISTS (SELECT FROM unnest((plan.scope).narrow) c WHERE snowflake_internal.has_fractions(c))
      THEN
        RAISE SQLSTATE 'SF000';
      END IF;
      EXIT;
    EXCEPTION WHEN SQLSTATE 'SF000' THEN
      NULL;
    END;
  END LOOP;
  PERFORM snowflake_internal.adopt_check_ids(k.relid, k.attname) FROM unnest((plan.scope).switching) k
  WHERE NOT row_security_active(k.relid);
  FOREACH step IN ARRAY plan.changes LOOP
    EXECUTE step.statement;
  END LOOP;
  RETURN plan;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_run IS 'plans, locks and changes';

-- The settings make definitions read back as they were written out, and to the same tablespace.
-- snowflake-adopt makes the same ones for its connection.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_table(
  relation regclass, id_column name, dry_run boolean, also text[], widen_only boolean, force boolean,
  accept text[], schemas name[]
) RETURNS TABLE (statement text, rewrites boolean, note text) LANGUAGE plpgsql
  SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET extra_float_digits = 3
  SET array_nulls = on SET transform_null_equals = off SET default_tablespace = ''
  SET standard_conforming_strings = on AS $$
DECLARE
  request snowflake_internal.request;
  plan snowflake_internal.plan;
BEGIN
  IF num_nulls(relation, dry_run, widen_only, force) > 0 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'relation, dry_run, widen_only or force is null',
      HINT = 'Name a table, and pass true or false for the others.';
  END IF;
  request := snowflake_internal.adopt_request(ARRAY[snowflake_internal.adopt_key(relation, id_column)], also,
    widen_only, force, accept, schemas);
  IF dry_run THEN
    plan := snowflake_internal.adopt_preview(request);
  END IF;
  -- A step can still lose a deadlock over something that the plan does not lock, such as a
  -- sequence.
  FOR attempt IN 1..5 LOOP
    EXIT WHEN dry_run;
    BEGIN
      plan := snowflake_internal.adopt_run(request);
      EXIT;
    EXCEPTION WHEN deadlock_detected THEN
      IF attempt = 5 THEN
        RAISE;
      END IF;
    END;
  END LOOP;
  RETURN QUERY
  SELECT NULL, false, format('obstacle: %s %s', f.problem, snowflake_internal.cure(f))
  FROM unnest(plan.findings) f WHERE snowflake_internal.is_obstacle(request, f);
  RETURN QUERY SELECT * FROM unnest(plan.lock_steps || plan.changes);
  RETURN QUERY
  SELECT NULL, false, format('warning: %s %s', f.problem, f.remedy) FROM unnest(plan.findings) f
  WHERE NOT snowflake_internal.is_obstacle(request, f) AND NOT snowflake_internal.accepts(request, f.name)
    AND plan.changes <> '{}';
  RETURN QUERY SELECT NULL, false, 'warning: ' || w FROM unnest(plan.warnings) w;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_table IS 'snowflake_adopt, told its caller''s schemas';
