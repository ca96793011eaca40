
-- The registry's history and layout.

CREATE OR REPLACE VIEW @extschema@.snowflake_history AS
  SELECT node_id, holder, host, valid_from, valid_until FROM @extschema@.snowflake_past_leases
  UNION ALL
  SELECT node_id, holder, host, valid_from, valid_until FROM @extschema@.node_registry;
COMMENT ON VIEW @extschema@.snowflake_history IS 'every lease, past and current, with its holder';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_set_layout(layout @extschema@.snowflake_layout) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF (@extschema@.snowflake_layout_limits(layout)).max_node IS NULL THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('layout %L has no node, so it cannot generate ids', layout),
      HINT = 'Choose one with a node. Any layout can be passed to snowflake_decode().';
  END IF;
  PERFORM snowflake_internal.store_layout(layout, false);
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_set_layout(@extschema@.snowflake_layout) IS
  'sets this database''s layout, until the first grant';
