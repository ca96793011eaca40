
-- The registry's rows and layout.

CREATE OR REPLACE FUNCTION snowflake_internal.was_received(r @extschema@.node_registry) RETURNS boolean
  LANGUAGE sql IMMUTABLE RETURN r.heartbeat_at > r.claimed_at OR r.released_at IS NOT NULL;
COMMENT ON FUNCTION snowflake_internal.was_received IS
  'whether a lease''s holder has shown that it got the token';

CREATE OR REPLACE FUNCTION snowflake_internal.tick() RETURNS interval LANGUAGE sql STABLE
  RETURN (@extschema@.snowflake_layout_limits(@extschema@.snowflake_current_layout())).tick;
COMMENT ON FUNCTION snowflake_internal.tick IS 'the length of this database''s tick';

CREATE OR REPLACE FUNCTION snowflake_internal.store_layout(
  layout @extschema@.snowflake_layout, joining boolean
) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  old_layout @extschema@.snowflake_layout := @extschema@.snowflake_current_layout();
BEGIN
  IF layout OPERATOR(@extschema@.<>) old_layout THEN
    PERFORM snowflake_internal.lock_claim();
    old_layout := @extschema@.snowflake_current_layout();
  END IF;
  IF layout OPERATOR(@extschema@.=) old_layout AND NOT joining THEN
    RETURN;
  END IF;
  IF layout OPERATOR(@extschema@.<>) old_layout THEN
    -- This waits for grants under way, and holds off new ones.
    LOCK TABLE @extschema@.node_registry IN SHARE MODE;
    IF snowflake_internal.has_grants()
      OR EXISTS (SELECT FROM @extschema@.snowflake_registry_settings s WHERE s.has_joined)
    THEN
      RAISE object_not_in_prerequisite_state USING
        MESSAGE = 'cannot change the layout: it is frozen by the first grant',
        DETAIL = format('This database has %L, and %s %L.', old_layout,
          CASE WHEN joining THEN 'the registry has' ELSE 'you asked for' END, layout),
        HINT = 'Its ids would decode differently. Use a new database for another layout.';
    END IF;
  END IF;
  INSERT INTO @extschema@.snowflake_registry_settings AS s (layout, has_joined)
  VALUES (layout, joining)
  ON CONFLICT (only_row) DO UPDATE SET layout = excluded.layout, has_joined = excluded.has_joined;
  PERFORM snowflake_internal.keep_layout(layout) WHERE snowflake_internal.is_extension();
END
$$;
COMMENT ON FUNCTION snowflake_internal.store_layout IS 'sets the layout unless it is frozen';
