
-- What snowflake_checkup() looks at only in the extension.

CREATE OR REPLACE FUNCTION snowflake_internal.check_settings()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Loads the library, whose settings pg_settings then lists.
  PERFORM snowflake_internal.max_clock_skew();
  RETURN QUERY
  WITH written (name, place, is_refused) AS (
    SELECT f.name, format('on line %s of %s', f.sourceline, substring(f.sourcefile FROM '[^/]*$')),
      f.error IS NOT NULL
    FROM pg_file_settings f
    UNION ALL
    SELECT split_part(entry, '=', 1),
      CASE s.setrole WHEN 0 THEN 'for this database' ELSE 'for role ' || s.setrole::regrole END, false
    FROM pg_db_role_setting s, unnest(s.setconfig) entry
    WHERE s.setdatabase IN (0, (SELECT d.oid FROM pg_database d WHERE d.datname = current_database()))
  )
  SELECT 'warning', format('setting %s, %s, %s', w.name, w.place,
      CASE WHEN k.name IS NULL THEN 'is unknown and has no effect' ELSE 'has an invalid value' END),
    'Correct or remove it.'
  FROM written w LEFT JOIN pg_settings k ON k.name = lower(w.name)
  WHERE w.name ILIKE 'snowflake.%' AND (k.name IS NULL OR w.is_refused) ORDER BY 2;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_settings IS 'checks for stray settings';

CREATE OR REPLACE FUNCTION snowflake_internal.check_workers()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  slots integer := current_setting('max_worker_processes')::integer;
  workers text[] := ARRAY(
    SELECT a.backend_type FROM pg_stat_activity a
    WHERE a.backend_type !~ ('^(client|auto|wal|archiver|background writer'
      '|checkpointer|startup|io worker|slotsync|standalone|not init)'));
BEGIN
  -- One keeper's slot is enough, since databases take turns in it.
  IF cardinality(workers) >= slots AND 'snowflake keeper' <> ALL (workers) THEN
    RETURN QUERY SELECT CASE slots WHEN 0 THEN 'error' ELSE 'warning' END,
      format('no keeper can start: max_worker_processes is %s, and no slot is free', slots),
      format('Raise max_worker_processes%s. Then restart the server.',
        CASE WHEN slots > 0 THEN ', or add snowflake to shared_preload_libraries' END);
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_workers IS 'checks that a keeper has a worker slot, or can get one';

-- src/sequences/mark.hpp says how a sequence shows its kind.
CREATE OR REPLACE FUNCTION snowflake_internal.check_sequences()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  -- This runs as a superuser, so it calls no function that has passed to another role.
  problems regprocedure := (
    SELECT to_regprocedure(n.nspname || '.problems()') FROM pg_namespace n
    WHERE n.nspname = 'snowflake_sequences_internal' AND n.nspowner = 10
      AND 10 = ALL (SELECT p.proowner FROM pg_proc p WHERE p.pronamespace = n.oid));
BEGIN
  remedy := 'As a superuser, run CREATE EXTENSION snowflake_sequences.';
  IF EXISTS (SELECT FROM pg_extension e WHERE e.extname = 'snowflake_sequences') THEN
    IF problems IS NOT NULL THEN
      RETURN QUERY EXECUTE format('SELECT * FROM %s', problems);
    ELSE
      RETURN QUERY SELECT 'warning', 'the helpers of snowflake_sequences have changed their schema or owner',
        'Drop that extension, and create it again.';
    END IF;
    RETURN;
  END IF;
  RETURN QUERY
  SELECT 'error', format('sequence %s is of kind snowflake, and gives no ids', q.seqrelid::regclass), remedy
  FROM pg_sequence q WHERE q.seqmax = -9000000000000000002
  UNION ALL
  SELECT 'warning', 'snowflake.default_sequence_kind has no effect', remedy
  WHERE current_setting('snowflake.default_sequence_kind') = 'snowflake';
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_sequences IS 'checks the sequences that should give ids';

CREATE OR REPLACE FUNCTION snowflake_internal.check_edition()
  RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT * FROM snowflake_internal.check_settings();
  IF pg_is_in_recovery() THEN
    RETURN;
  END IF;
  RETURN QUERY
  SELECT * FROM snowflake_internal.check_workers()
  UNION ALL
  SELECT * FROM snowflake_internal.check_sequences()
  UNION ALL
  SELECT 'warning', format('event trigger %s does not always fire', t.evtname),
    format('Run ALTER EVENT TRIGGER %I ENABLE ALWAYS.', t.evtname)
  FROM pg_event_trigger t
  WHERE t.oid = ANY (snowflake_internal.members_in('pg_event_trigger'::regclass)) AND t.evtenabled <> 'A';
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_edition IS 'checks the server, sequences and event triggers';
