
-- Settings. With no library to define them, any role could SET snowflake.max_clock_skew.

CREATE OR REPLACE VIEW @extschema@.snowflake_settings AS
  SELECT name, coalesce(c.value, default_value) AS value, default_value, min_value, max_value
  FROM (VALUES
    ('clock_tolerance', interval '5 ms', interval '0', interval '1 min'),
    ('max_clock_jump', '30 days', '1 day', '3650 days'),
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
-- The forms are those of src/core/duration_text.hpp: an interval alone would read 5 and 5m too.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_configure(name text, value anycompatible) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET IntervalStyle = postgres
  SET standard_conforming_strings = on AS $$
DECLARE
  forms CONSTANT text := replace('^(?:0+[.]?0*|[.]0+|p(?=.)(#w)?(#d)?(t(?=.)(#h)?(#m)?(#s)?)?|'
    '(?=.)(# ?(w|weeks?) ?)?(# ?(d|days?) ?)?([0-9]+:[0-5]?[0-9]:[0-5]?[0-9]([.][0-9]*)?|'
    '(# ?(h|hrs?|hours?) ?)?(# ?(mins?|minutes?) ?)?(# ?(s|secs?|seconds?) ?)?'
    '(# ?(ms|msecs?|milliseconds?) ?)?(# ?(us|usecs?|microseconds?))?))$', '#', '([0-9]+[.]?[0-9]*|[.][0-9]+)');
  typed text := btrim(regexp_replace(upper(value::text COLLATE "C"), '[[:space:]]+', ' ', 'g'));
  length interval;
  known record;
BEGIN
  PERFORM snowflake_internal.check_owner('snowflake_configure');
  SELECT * INTO known FROM @extschema@.snowflake_settings s WHERE lower($1) IN (s.name, 'snowflake.' || s.name);
  IF NOT FOUND THEN
    RAISE undefined_object USING
      MESSAGE = format('setting "%s" does not exist', snowflake_internal.excerpt(name)),
      HINT = 'The view snowflake_settings lists them.';
  ELSIF length(typed) > 200 OR typed !~* forms OR typed ~ '(?<![.0-9])[1-9][0-9]{15}' THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('%s %L %s', known.name, snowflake_internal.excerpt(value::text),
        CASE WHEN typed ~ '^[.0-9]+ ?M?$' THEN 'needs a unit' ELSE 'is not a length of time' END),
      HINT = 'Write a number and ms, s, min, h or d, as in 30s.';
  END IF;
  length := CASE WHEN typed LIKE 'P%' THEN typed
    ELSE regexp_replace(' ' || regexp_replace(typed, '([A-Z])([.0-9])', '\1 \2', 'g'), ' [.]', ' 0.', 'g') END;
  IF length NOT BETWEEN known.min_value AND known.max_value THEN
    RAISE invalid_parameter_value USING MESSAGE = format('%s %s is out of range', known.name, length),
      HINT = format('Give from %s to %s, or NULL for the default.', known.min_value, known.max_value);
  END IF;
  INSERT INTO @extschema@._snowflake_configuration VALUES (known.name, length)
  ON CONFLICT ON CONSTRAINT _snowflake_configuration_pkey DO UPDATE SET value = excluded.value;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_configure(text, anycompatible) IS
  'changes a setting for the whole database; NULL restores its default';
