
-- What the scripts and snowflake_set_schema need from an edition.

-- Clients find the registry by this function, and trust it by its owner.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_plain_version() RETURNS text LANGUAGE sql STABLE
  RETURN '@version@';
COMMENT ON FUNCTION @extschema@._snowflake_plain_version IS 'protocol: the version of the plain edition';

CREATE OR REPLACE FUNCTION snowflake_internal.record_as_ours(is_ours boolean) RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION snowflake_internal.record_as_ours IS 'nothing: there is no extension';

CREATE OR REPLACE FUNCTION snowflake_internal.rebind_rules(leaving oid[]) RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION snowflake_internal.rebind_rules IS 'nothing: only a superuser could do it';

-- A layout is text here. Where its operators are not on the search path it would be compared as text,
-- and 'default' would differ from the same layout spelt out. So schema public gets them too.
CREATE OR REPLACE FUNCTION snowflake_internal.place_operators() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  operator record;
BEGIN
  FOR operator IN
    SELECT format('%s.%s', n.oid::regnamespace, o.symbol) AS name, o.code, o.meaning
    FROM pg_namespace n, (VALUES ('=', '@extschema@.snowflake_layout_eq', 'equal'),
      ('<>', '@extschema@.snowflake_layout_ne', 'not equal')) o (symbol, code, meaning)
    WHERE (n.oid = snowflake_internal.own_schema() OR n.nspname = 'public') AND has_schema_privilege(n.oid, 'CREATE')
      AND NOT EXISTS (SELECT FROM pg_operator x WHERE x.oprnamespace = n.oid AND x.oprname = o.symbol
        AND x.oprleft = '@extschema@.snowflake_layout'::regtype AND x.oprright = x.oprleft)
  LOOP
    EXECUTE format('CREATE OPERATOR %1$s (LEFTARG = %2$s, RIGHTARG = %2$s, FUNCTION = %3$s);'
      'COMMENT ON OPERATOR %1$s (%2$s, %2$s) IS %4$L; ALTER OPERATOR %1$s (%2$s, %2$s) OWNER TO %5$s',
      operator.name, '@extschema@.snowflake_layout', operator.code, operator.meaning, snowflake_internal.owner());
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.place_operators IS 'creates = and <> for layouts where they are missing';
DO $$ BEGIN PERFORM snowflake_internal.place_operators(); END $$;

CREATE OR REPLACE FUNCTION snowflake_internal.begin_move(target regnamespace) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF target::text <> 'public'
    AND NOT pg_has_role((SELECT n.nspowner FROM pg_namespace n WHERE n.oid = target), 'pg_database_owner', 'MEMBER')
  THEN
    RAISE insufficient_privilege USING MESSAGE = format('schema %s belongs to another role', target),
      DETAIL = 'The owner of a schema can replace anything in it.', HINT = 'Choose a new schema.';
  END IF;
  PERFORM snowflake_internal.lock_claim();
  -- This waits for the transactions that have drawn. A draw that went on would miss the sequences.
  ALTER SEQUENCE @extschema@._snowflake_shift OWNED BY NONE;
END
$$;
COMMENT ON FUNCTION snowflake_internal.begin_move IS 'the first step of snowflake_set_schema';

CREATE OR REPLACE FUNCTION snowflake_internal.end_move() RETURNS void LANGUAGE sql
  RETURN snowflake_internal.place_operators();
COMMENT ON FUNCTION snowflake_internal.end_move IS 'the last step of snowflake_set_schema';
