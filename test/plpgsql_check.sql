-- Fails if plpgsql_check has anything to say about a function of the edition in schema snowflake.
CREATE EXTENSION plpgsql_check;
DO $$
DECLARE
  findings text;
BEGIN
  SELECT string_agg(concat_ws(': ', p.proname, f.lineno, f.message, f.detail), E'\n') INTO findings
  FROM pg_proc p, plpgsql_check_function_tb(p.oid,
    coalesce((SELECT min(t.tgrelid) FROM pg_trigger t WHERE t.tgfoid = p.oid), 0), fatal_errors => false) f
  WHERE p.pronamespace IN ('snowflake'::regnamespace, 'snowflake_internal'::regnamespace)
    -- These only raise an error, so they use no argument.
    AND obj_description(p.oid, 'pg_proc') IS DISTINCT FROM 'not in the plain edition'
    AND f.detail IS DISTINCT FROM 'cannot to determine result of dynamic SQL'
    AND 'anycompatible'::regtype <> ALL (p.proargtypes)
    AND p.prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql');
  IF findings IS NOT NULL THEN
    RAISE EXCEPTION E'plpgsql_check:\n%', findings;
  END IF;
END
$$;
