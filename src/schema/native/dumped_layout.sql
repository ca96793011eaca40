
-- The layout is a row, which a schema-only dump leaves out. So any layout but the default is also the
-- result of the function dumped_layout(). That is no member of the extension, so pg_dump writes it, and
-- an event trigger stores the layout when a restore creates it.

CREATE OR REPLACE FUNCTION snowflake_internal.keep_layout(layout @extschema@.snowflake_layout) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  carrier CONSTANT text := 'snowflake_internal.dumped_layout()';
  wanted text := 'SELECT ' || quote_literal(nullif(layout::text, 'default'::@extschema@.snowflake_layout::text));
  kept text := (SELECT p.prosrc FROM pg_proc p WHERE p.oid = to_regprocedure(carrier));
BEGIN
  IF kept = wanted THEN
    RETURN;
  ELSIF kept IS NOT NULL THEN
    EXECUTE format('DROP FUNCTION %s', carrier);
  END IF;
  IF wanted IS NOT NULL THEN
    EXECUTE format('CREATE FUNCTION %1$s RETURNS text LANGUAGE sql AS %2$L; '
      'ALTER FUNCTION %1$s OWNER TO %3$s; ALTER FUNCTION %1$s DEPENDS ON EXTENSION snowflake',
      carrier, wanted, 10::regrole);
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.keep_layout IS 'sets the layout that a dump of the schema has, or with NULL none';

CREATE OR REPLACE FUNCTION snowflake_internal.restore_layout() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_restore_layout';
COMMENT ON FUNCTION snowflake_internal.restore_layout IS 'stores the layout that a restored schema has';

DO $$
DECLARE
  moment text;
BEGIN
  FOREACH moment IN ARRAY '{start,end}'::text[] LOOP
    EXECUTE format($sql$
      DROP EVENT TRIGGER IF EXISTS %1$I;
      CREATE EVENT TRIGGER %1$I ON ddl_command_%2$s WHEN TAG IN ('CREATE FUNCTION')
        EXECUTE FUNCTION snowflake_internal.restore_layout();
      COMMENT ON EVENT TRIGGER %1$I IS 'internal: takes the layout from a restored schema';
      ALTER EVENT TRIGGER %1$I OWNER TO %3$s;
      ALTER EVENT TRIGGER %1$I ENABLE ALWAYS
    $sql$, 'snowflake_layout_' || moment, moment, 10::regrole);
  END LOOP;
END
$$;

-- An update has dropped the function with the helpers.
DO $$
BEGIN
  PERFORM snowflake_internal.record_as_ours(false);
  PERFORM snowflake_internal.keep_layout(s.layout) FROM @extschema@.snowflake_registry_settings s;
  PERFORM snowflake_internal.record_as_ours(true);
END
$$;
