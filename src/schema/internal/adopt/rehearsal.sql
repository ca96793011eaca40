
-- snowflake_adopt: asking plpgsql_check about functions, before and after the change.
--
-- A dry run may not lock the tables, so it changes empty temporary copies, and checks copies of the
-- functions that name those. All of it is rolled back.

CREATE OR REPLACE FUNCTION snowflake_internal.check_copy(
  checker regproc, function_id oid, relid oid, copied oid[], path text
) RETURNS text[] LANGUAGE plpgsql
  SET search_path = pg_catalog, pg_temp SET check_function_bodies = off AS $$
DECLARE
  definition text := regexp_replace(pg_get_functiondef(function_id),
    '^(CREATE OR REPLACE \w+ )("[^"]*"|[^".])+\.', '\1pg_temp.');
  original record;
  copy_id oid;
  row_source oid := 0;
  question text := format($sql$
    SELECT pg_catalog.array_agg(pg_catalog.concat_ws(': ', c.level, c.lineno, c.message, c.detail))
    FROM %s($1, $2, fatal_errors => false, performance_warnings => true) c $sql$, checker);
  messages text[];
BEGIN
  FOR original IN
    SELECT c.oid, c.relname, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.oid = ANY (copied)
  LOOP
    definition := regexp_replace(definition, format('(?<!\w)"?%s"?\.(?="?%s\M(?!"?\())',
      snowflake_internal.word(original.nspname), snowflake_internal.word(original.relname)),
      'pg_temp.', 'gi');
    IF original.oid = relid THEN
      row_source := format('pg_temp.%I', original.relname)::regclass;
    END IF;
  END LOOP;
  EXECUTE definition;
  SELECT p.oid INTO copy_id FROM pg_proc p JOIN pg_proc o ON o.proname = p.proname
  WHERE o.oid = function_id AND p.pronamespace = pg_my_temp_schema() ORDER BY p.oid DESC LIMIT 1;
  PERFORM set_config('search_path', 'pg_temp, ' || path, true);
  EXECUTE question INTO messages USING copy_id::pg_catalog.regprocedure,
    row_source::pg_catalog.regclass;
  RAISE SQLSTATE 'SF000';
EXCEPTION WHEN OTHERS THEN
  -- A function that cannot be copied or checked has no messages, and is left to code.sql.
  RETURN messages;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_copy IS
  'what plpgsql_check says of a function that uses the copies of some tables';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_rehearse(scope snowflake_internal.scope, path text)
  RETURNS TABLE (object text, finding snowflake_internal.obstacle)
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp
    SET client_min_messages = error AS $$
DECLARE
  -- Only a superuser can have created a function in C.
  checker regproc := (
    SELECT min(p.oid) FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname = 'c'
    WHERE p.proname = 'plpgsql_check_function_tb'
      AND has_schema_privilege(p.pronamespace, 'USAGE'));
  copied oid[] := ARRAY(
    SELECT DISTINCT ON (c.relname) c.oid FROM unnest(scope.narrow) n JOIN pg_class c
      ON c.oid = n.relid
    WHERE NOT c.relispartition AND to_regclass(format('pg_temp.%I', c.relname)) IS NULL
      AND has_table_privilege(c.oid, 'SELECT') AND has_schema_privilege(c.relnamespace, 'USAGE'));
  suspects oid[];
  relations oid[];
  statement text;
  before text[];
BEGIN
  IF checker IS NULL OR current_setting('transaction_read_only')::boolean
    OR NOT has_database_privilege(current_database(), 'TEMPORARY')
  THEN
    RETURN;
  END IF;
  SELECT array_agg(p.oid), array_agg(f.relid) INTO suspects, relations
  FROM snowflake_internal.adopt_functions(scope.narrow, '{}'::oid[]) f
  JOIN pg_proc p ON p.oid = f.function_id
  JOIN pg_language l ON l.oid = p.prolang AND l.lanname = 'plpgsql';
  IF suspects IS NULL THEN
    RETURN;
  END IF;

  FOR statement IN
    SELECT format('CREATE TEMP TABLE %I (LIKE %s)', c.relname, c.oid::regclass)
    FROM pg_class c WHERE c.oid = ANY (copied)
  LOOP
    EXECUTE statement;
  END LOOP;
  before := ARRAY(
    SELECT s.id || message FROM unnest(suspects, relations) s(id, relid),
      unnest(snowflake_internal.check_copy(checker, s.id, s.relid, copied, path)) message);
  FOR statement IN
    SELECT format('ALTER TABLE pg_temp.%I ALTER %I TYPE %s', c.relname, n.attname,
      snowflake_internal.wider_type(n.relid, n.attnum))
    FROM unnest(scope.narrow) n JOIN pg_class c ON c.oid = n.relid WHERE c.oid = ANY (copied)
  LOOP
    EXECUTE statement;
  END LOOP;

  RETURN QUERY
  SELECT DISTINCT name, ROW(CASE WHEN m[1] = 'error' THEN 'invalid_function_definition' END,
      format(CASE WHEN m[1] = 'error' THEN '%s would fail at line %s: %s.'
        ELSE '%s puts a bigint in a narrow integer at line %s.' END, name, m[2], rtrim(m[3], '.')),
      'Use bigint there.')::snowflake_internal.obstacle
  FROM unnest(suspects, relations) s(id, relid), concat('Function ', s.id::regprocedure) name,
    unnest(snowflake_internal.check_copy(checker, s.id, s.relid, copied, path)) message,
    regexp_match(message, '^([a-z ]+): (\d+): (.*)') m
  WHERE s.id || message <> ALL (before)
    AND (m[1] = 'error' OR m[3] ~ '"bigint" value to "(integer|smallint)"');
  RAISE SQLSTATE 'SF000';
EXCEPTION WHEN SQLSTATE 'SF000' THEN
  RETURN;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_rehearse IS
  'what plpgsql_check finds only after the change';
