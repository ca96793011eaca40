
-- A migration writes the tables, which would run any code that another role has attached to them.
DO $$
DECLARE
  breach record;
BEGIN
  FOR breach IN SELECT * FROM snowflake_internal.breaches() b WHERE b.repair IS NULL LOOP
    RAISE insufficient_privilege USING MESSAGE = breach.problem, HINT = breach.remedy;
  END LOOP;
END
$$;
