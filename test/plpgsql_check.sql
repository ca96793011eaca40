-- Fails if plpgsql_check has anything to say about a function of the edition in schema snowflake.
CREATE EXTENSION plpgsql_check;
DO $$
DECLARE
  findings text;
BEGIN
  SELECT string_agg(p.proname || ': ' || finding, E'\n') INTO findings
  FROM pg_proc p, plpgsql_check_function(p.oid,
    coalesce((SELECT min(t.tgrelid) FROM pg_trigger t WHERE t.tgfoid = p.oid), 0), fatal_errors => false) finding
  WHERE p.pronamespace IN ('snowflake'::regnamespace, 'snowflake_internal'::regnamespace)
    AND 'anycompatible'::regtype <> ALL (p.proargtypes)
    AND p.prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql');
  IF findings IS NOT NULL THEN
    RAISE EXCEPTION E'plpgsql_check:\n%', findings;
  END IF;
END
$$;
