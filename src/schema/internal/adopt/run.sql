
-- snowflake_adopt: making the plan, and running it.

CREATE TYPE snowflake_internal.plan AS (
  obstacles snowflake_internal.obstacle[], locks oid[],
    lock_steps snowflake_internal.step[],
  changes snowflake_internal.step[], warnings text[]
);
COMMENT ON TYPE snowflake_internal.plan IS 'what snowflake_adopt will do';

-- Sorts findings, which breakage.sql describes, into obstacles and warnings.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_weigh(
  plan snowflake_internal.plan, request snowflake_internal.request,
  findings snowflake_internal.obstacle[]
) RETURNS snowflake_internal.plan
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  finding snowflake_internal.obstacle;
BEGIN
  FOR finding IN SELECT * FROM unnest(findings) f ORDER BY f.problem COLLATE "C" LOOP
    IF finding.condition IS NULL OR request.force
      OR request.widen_only AND finding.condition = 'numeric_value_out_of_range'
    THEN
      plan.warnings := plan.warnings || concat_ws(' ', finding.problem, finding.remedy);
    ELSE
      plan.obstacles := plan.obstacles || finding;
    END IF;
  END LOOP;
  RETURN plan;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_weigh IS 'adds what would break to a plan';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_plan(request snowflake_internal.request)
  RETURNS snowflake_internal.plan
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off
  SET standard_conforming_strings = on AS $$
DECLARE
  relation regclass := (request.key).relid;
  scope snowflake_internal.scope := snowflake_internal.adopt_scope(request);
  plan snowflake_internal.plan;
BEGIN
  plan.changes := ARRAY(SELECT s FROM snowflake_internal.adopt_steps(scope) s);
  IF cardinality(plan.changes) = 0 THEN
    RETURN plan;
  END IF;
  IF NOT request.widen_only AND NOT row_security_active(relation) THEN
    PERFORM snowflake_internal.adopt_check_ids(relation, (request.key).attname);
  END IF;
  plan.obstacles := ARRAY(SELECT o FROM snowflake_internal.adopt_obstacles(scope) o
    UNION ALL SELECT o FROM snowflake_internal.online_rivals(scope) o);
  plan.locks := snowflake_internal.adopt_lock_order(scope);
  plan.lock_steps := ARRAY(SELECT s FROM snowflake_internal.lock_steps(plan.locks) s);
  plan.warnings := ARRAY(
    SELECT w FROM snowflake_internal.adopt_warnings(scope) w ORDER BY w COLLATE "C");
  -- plpgsql_check adds only what the text has not shown.
  RETURN snowflake_internal.adopt_weigh(plan, request, ARRAY(
    WITH shown AS (SELECT * FROM snowflake_internal.adopt_code_findings(scope))
    SELECT s.finding FROM shown s
    UNION
    SELECT r.finding FROM snowflake_internal.adopt_rehearse(scope, request.path) r
    WHERE NOT EXISTS (SELECT FROM shown s WHERE s.object = r.object
      AND ((r.finding).condition IS NULL
      OR (s.finding).condition <> 'numeric_value_out_of_range'))));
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
  relation regclass, plan snowflake_internal.plan
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF cardinality(plan.obstacles) > 0 THEN
    RAISE USING ERRCODE = (plan.obstacles[1]).condition,
      MESSAGE = format('cannot adopt %s', relation),
      DETAIL = (SELECT string_agg(o.problem, E'\n') FROM unnest(plan.obstacles) o),
      HINT = (SELECT string_agg(o.remedy, E'\n') FROM unnest(plan.obstacles) o);
  END IF;
  -- An older snapshot would miss rows, views and foreign keys committed before the locks were won.
  IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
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
  held oid[];
  step snowflake_internal.step;
BEGIN
  -- Runs on one table take turns, so that none reads a view that another is dropping.
  PERFORM pg_advisory_xact_lock(hashtext('snowflake_adopt'), (request.key).relid::integer);
  plan := snowflake_internal.adopt_preview(request);
  -- The schema may change during the wait for a lock. Only a plan made under all its locks is run.
  WHILE cardinality(plan.changes) > 0 LOOP
    PERFORM snowflake_internal.adopt_check_plan((request.key).relid::regclass, plan);
    EXIT WHEN plan.locks <@ held;
    -- A key whose default fails would stop every insert.
    PERFORM @extschema@.snowflake_nextval() WHERE NOT request.widen_only;
    PERFORM snowflake_internal.lock_all(plan.locks, clock_timestamp() + patience);
    held := held || plan.locks;
    plan := snowflake_internal.adopt_plan(request);
  END LOOP;
  FOREACH step IN ARRAY plan.changes LOOP
    EXECUTE step.statement;
  END LOOP;
  RETURN plan;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_run IS 'locks, plans and changes';

-- The settings make definitions read back as they were written out, and to the same tablespace.
-- snowflake-adopt makes the same ones for its connection.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt(
  relation regclass, id_column name, dry_run boolean, also text[], widen_only boolean,
    force boolean,
  schemas name[]
) RETURNS TABLE (statement text, rewrites boolean, note text) LANGUAGE plpgsql
  SET search_path = pg_catalog, pg_temp SET DateStyle = ISO SET extra_float_digits = 3
  SET array_nulls = on SET transform_null_equals = off SET default_tablespace = ''
  SET standard_conforming_strings = on AS $$
DECLARE
  request snowflake_internal.request :=
    snowflake_internal.adopt_request(relation, id_column, also, widen_only, force, schemas);
  plan snowflake_internal.plan;
BEGIN
  IF dry_run IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'dry_run is null', HINT = 'Pass true or false.';
  ELSIF dry_run THEN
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
  SELECT NULL, false, format('obstacle: %s %s', o.problem, o.remedy) FROM unnest(plan.obstacles) o;
  RETURN QUERY SELECT * FROM unnest(plan.lock_steps || plan.changes);
  RETURN QUERY SELECT NULL, false, 'warning: ' || w FROM unnest(plan.warnings) w;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt IS 'snowflake_adopt, told its caller''s schemas';
