
-- The migration has named the first life, and only the code can tell its place.
DO $$
BEGIN
  IF pg_sequence_last_value('@extschema@._snowflake_place') IS NULL THEN
    PERFORM snowflake_internal.begin_life(pg_sequence_last_value('@extschema@._snowflake_life'));
  END IF;
END
$$;
