
-- A copy of the schema alone has the layout in a function, and no row of settings. Without the layout
-- in that row, follow_layout() would go back to the default, and a dump of the data would not have it.

ALTER TABLE @extschema@.snowflake_registry_settings ALTER layout SET DEFAULT
  CASE WHEN @extschema@.snowflake_layout_ne(@extschema@.snowflake_current_layout(), 'default'::@extschema@.snowflake_layout)
    THEN @extschema@.snowflake_current_layout() END;

CREATE OR REPLACE FUNCTION snowflake_internal.record_layout() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF @extschema@.snowflake_layout_ne(@extschema@.snowflake_current_layout(), 'default'::@extschema@.snowflake_layout)
    AND NOT EXISTS (SELECT FROM @extschema@.snowflake_registry_settings)
  THEN
    INSERT INTO @extschema@.snowflake_registry_settings DEFAULT VALUES ON CONFLICT DO NOTHING;
  END IF;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.record_layout IS 'puts the layout among the data at the first grant';

-- Not for a restored lease, since its dump brings the row of settings too.
CREATE OR REPLACE TRIGGER record_layout AFTER INSERT OR UPDATE OF claimed_at ON @extschema@.node_registry
  FOR EACH ROW WHEN (NEW.claimed_at >= transaction_timestamp()) EXECUTE FUNCTION snowflake_internal.record_layout();
