
-- Settings. With no library to define them, any role could SET snowflake.max_clock_skew.

CREATE OR REPLACE VIEW @extschema@.snowflake_settings AS
  SELECT name, coalesce(c.value, default_value) AS value, default_value, min_value, max_value
  FROM (VALUES
    ('clock_tolerance', interval '5 ms', interval '0', interval '1 min'),
    ('max_clock_skew', '5 s', '0', '1 day'),
    ('max_lease', '366 days', '50 ms', '366 days'),
    ('wait_timeout', '15 s', '1 ms', '1 day')
  ) defaults (name, default_value, min_value, max_value)
  LEFT JOIN @extschema@._snowflake_configuration c USING (name);
COMMENT ON VIEW @extschema@.snowflake_settings IS 'what snowflake_configure can change';

CREATE OR REPLACE FUNCTION snowflake_internal.setting(name text) RETURNS interval
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT s.value FROM @extschema@.snowflake_settings s WHERE s.name = $1);
END
$$;
COMMENT ON FUNCTION snowflake_internal.setting IS 'one value of snowflake_settings';

-- The value is an interval, or text that reads as one. A literal arrives as text, so that its unit shows.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_configure(name text, value anycompatible) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres AS $$
DECLARE
  typed text := value::text;
  known record;
BEGIN
  PERFORM snowflake_internal.check_owner('snowflake_configure');
  SELECT * INTO known FROM @extschema@.snowflake_settings s WHERE lower($1) IN (s.name, 'snowflake.' || s.name);
  IF NOT FOUND THEN
    RAISE undefined_object USING
      MESSAGE = format('setting "%s" does not exist', snowflake_internal.excerpt(name)),
      HINT = 'The view snowflake_settings lists them.';
  -- An interval reads these as seconds and minutes. The extension's settings do not.
  ELSIF typed ~* '^[-+\s.0-9]*[1-9][\s.0-9]*m?\s*$' THEN
    RAISE invalid_parameter_value USING MESSAGE = format('%s %L needs a unit', known.name, typed),
      HINT = 'Write ms, s, min, h or d, as in ''5 s''.';
  ELSIF typed::interval NOT BETWEEN known.min_value AND known.max_value THEN
    RAISE invalid_parameter_value USING MESSAGE = format('%s %s is out of range', known.name, typed),
      HINT = format('Give from %s to %s, or NULL for the default.', known.min_value, known.max_value);
  END IF;
  INSERT INTO @extschema@._snowflake_configuration VALUES (known.name, typed::interval)
  ON CONFLICT ON CONSTRAINT _snowflake_configuration_pkey DO UPDATE SET value = excluded.value;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_configure(text, anycompatible) IS
  'changes a setting for the whole database; NULL restores its default';
