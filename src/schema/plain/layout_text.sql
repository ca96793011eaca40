
-- Reading and writing a layout, by the rules of src/core/layout_text.cpp and epoch_text.cpp.

-- Neither timestamptz + interval, which is not immutable, nor to_timestamp(), which rounds.
CREATE OR REPLACE FUNCTION snowflake_internal.instant(unix_ms bigint) RETURNS timestamptz
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN timezone(interval '0', timestamp '1970-01-01'
    + make_interval(days => (unix_ms / 86400000)::integer, secs => (unix_ms % 86400000)::float8 / 1000));
COMMENT ON FUNCTION snowflake_internal.instant IS 'Unix milliseconds as a time';

CREATE OR REPLACE FUNCTION snowflake_internal.refuse_layout(
  layout text, culprit text, problem text, hint text DEFAULT NULL
) RETURNS void LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE invalid_text_representation USING
    MESSAGE = format('invalid input syntax for type snowflake_layout: "%s"',
      snowflake_internal.excerpt(layout)),
    DETAIL = concat('At "' || snowflake_internal.excerpt(nullif(culprit, '')) || '": ', problem),
    HINT = coalesce(hint, format('Use a name from snowflake_layouts(), or fields like %L.',
      (snowflake_internal.read('default'::@extschema@.snowflake_layout)).layout));
END
$$;
COMMENT ON FUNCTION snowflake_internal.refuse_layout IS 'says what is wrong with a layout';

CREATE OR REPLACE FUNCTION snowflake_internal.read_epoch(typed text, OUT unix_ms bigint, OUT problem text)
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  malformed CONSTANT text :=
    'The epoch is neither Unix milliseconds nor a time like 2024-01-01T00:00:00Z.';
  part text[];
  zone text[];
  day date;
BEGIN
  IF typed ~ '^(19|20)[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])([01][0-9]|2[0-3])([0-5][0-9]){1,2}$' THEN
    problem := format('The epoch could be a time as %s. Write it like 2024-01-01T00:00:00Z.',
      CASE length(typed) WHEN 12 THEN 'YYYYMMDDhhmm, or Unix milliseconds in 1976'
        ELSE 'YYYYMMDDhhmmss, or Unix milliseconds after 2500' END);
    RETURN;
  ELSIF typed ~ '^[0-9]+$' THEN
    -- As milliseconds, these bounds are the years 5138 and 1973.
    problem := CASE WHEN length(ltrim(typed, '0')) > 14
      THEN 'The epoch looks like microseconds or nanoseconds, not milliseconds.'
      WHEN length(ltrim(typed, '0')) BETWEEN 1 AND 11
      THEN 'The epoch looks like seconds, not milliseconds.' END;
    unix_ms := CASE WHEN problem IS NULL THEN typed::bigint END;
    RETURN;
  END IF;
  part := regexp_match(typed, '^([0-9]{4})-(0[1-9]|1[0-2])-([0-3][0-9])(?:(?: +|t)'
    '([01][0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9])(?:[.]([0-9]{0,3})0*)?)?)? *([^0-9t:. ].*)?$');
  day := date '2000-01-01' + make_interval(part[1]::integer - 2000, part[2]::integer - 1,
    days => part[3]::integer - 1);
  zone := regexp_match(part[8], '^(?:z|utc|([+-])([01][0-9]|2[0-3])(?::?([0-5][0-9]))?)$');
  unix_ms := (day - date '1970-01-01') * 86400000::bigint
    + coalesce(part[4]::integer * 3600000 + part[5]::integer * 60000, 0)
    + coalesce(part[6]::integer * 1000, 0) + coalesce(rpad(part[7], 3, '0')::integer, 0)
    - coalesce((zone[1] || '60000')::integer
      * (zone[2]::integer * 60 + coalesce(zone[3]::integer, 0)), 0);
  problem := CASE
    WHEN part IS NULL OR extract(day FROM day) <> part[3]::integer THEN malformed
    WHEN part[8] IS NULL THEN 'The epoch has no UTC offset, so it is a different instant in each zone.'
    WHEN zone IS NULL THEN 'The epoch''s UTC offset is not Z or a number like +08:00.'
    WHEN snowflake_internal.instant(unix_ms)
      NOT BETWEEN '0001-01-01 00:00Z' AND '9999-12-31 23:59:59.999Z'
    THEN 'The epoch is not within the years 1 to 9999.' END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.read_epoch IS 'an epoch in lower case, or what is wrong with it';

-- A value may hold spaces, so it runs up to the word before the next equals sign.
CREATE OR REPLACE FUNCTION snowflake_internal.split_layout(layout text, OUT given jsonb, OUT widths text[])
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  pieces text[] := string_to_array(btrim(translate(layout, E'\t\r\n', '   '), ' ,;'), '=');
  name text := btrim(pieces[1]);
  key text;
  piece text;
BEGIN
  given := '{}'::jsonb;
  widths := '{}'::text[];
  FOR place IN 2..cardinality(pieces) LOOP
    key := lower(name COLLATE "C");
    IF key NOT IN ('time', 'node', 'datacenter', 'worker', 'sequence', 'epoch', 'tick') THEN
      PERFORM snowflake_internal.refuse_layout(layout, name,
        'The fields are time, node, datacenter, worker, sequence, epoch and tick.');
    ELSIF given ? key THEN
      PERFORM snowflake_internal.refuse_layout(layout, name, 'A field is given twice.');
    ELSIF key NOT IN ('epoch', 'tick') THEN
      widths := widths || key;
    END IF;
    piece := rtrim(pieces[place]);
    name := CASE WHEN place = cardinality(pieces) THEN ''
      ELSE split_part(translate(piece, ',;', '  '), ' ', -1) END;
    given := given || jsonb_build_object(key, btrim(left(piece, length(piece) - length(name)), ' ,;'));
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.split_layout IS
  'a layout''s values by name, and its bit fields'' names as they were written';

CREATE OR REPLACE FUNCTION snowflake_internal.read(layout @extschema@.snowflake_layout)
  RETURNS @extschema@._snowflake_fields
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  typed text COLLATE "default" := layout;
  given jsonb;
  widths text[];
  key text;
  part text[];
  epoch record;
  f @extschema@._snowflake_fields;
BEGIN
  -- Each grant asks several times for the layout that is read already.
  IF typed = (@extschema@._snowflake_current_fields()).layout THEN
    RETURN @extschema@._snowflake_current_fields();
  ELSIF strpos(typed, '=') = 0 THEN
    SELECT p.fields INTO typed FROM snowflake_internal.presets() p
    WHERE p.preset = lower(btrim(layout, E' \t\r\n,;'));
    IF NOT FOUND THEN
      PERFORM snowflake_internal.refuse_layout(layout::text, '', 'No preset has that name.');
    END IF;
  END IF;
  SELECT * INTO given, widths FROM snowflake_internal.split_layout(typed);
  IF array_to_string(widths, ' ')
    !~ '^time ((node|datacenter worker) sequence|sequence( node| datacenter worker)?)$'
  THEN
    PERFORM snowflake_internal.refuse_layout(typed, '', 'A layout has time first, a sequence, '
      'and either a node or a datacenter followed by a worker.');
  END IF;
  f.layout := '';
  FOREACH key IN ARRAY widths LOOP
    IF given ->> key !~ '^0*([1-9]|[1-5][0-9]|6[0-2])$' THEN
      PERFORM snowflake_internal.refuse_layout(typed, given ->> key,
        'A field''s width is a number of bits, from 1 to 62.');
    END IF;
    f.layout := f.layout || format('%s=%s ', key, (given ->> key)::integer);
  END LOOP;

  f.time_bits := (given ->> 'time')::integer;
  f.sequence_bits := (given ->> 'sequence')::integer;
  f.datacenter_bits := coalesce((given ->> 'datacenter')::integer, 0);
  f.node_bits := f.datacenter_bits + coalesce(given ->> 'node', given ->> 'worker', '0')::integer;
  f.time_shift := f.node_bits + f.sequence_bits;
  f.sequence_shift := CASE WHEN widths[2] = 'sequence' THEN f.node_bits ELSE 0 END;
  f.node_shift := CASE WHEN widths[2] = 'sequence' THEN 0 ELSE f.sequence_bits END;
  IF f.time_bits + f.time_shift > 63 THEN
    PERFORM snowflake_internal.refuse_layout(typed, '', 'The fields add up to more than 63 bits.',
      'Published widths often count the sign bit, which is always 0. Take one bit from the time.');
  ELSIF f.node_bits > 30 THEN
    PERFORM snowflake_internal.refuse_layout(typed, '', 'The node has more than 30 bits.');
  ELSIF NOT given ? 'epoch' THEN
    PERFORM snowflake_internal.refuse_layout(typed, '', 'The epoch is missing.');
  END IF;
  f.max_id := ~(-1::bigint << f.time_bits + f.time_shift);

  epoch := snowflake_internal.read_epoch(lower((given ->> 'epoch') COLLATE "C"));
  IF epoch.problem IS NOT NULL THEN
    PERFORM snowflake_internal.refuse_layout(typed, given ->> 'epoch', epoch.problem);
  END IF;
  f.epoch_ms := epoch.unix_ms;
  part := regexp_match(lower(coalesce(given ->> 'tick', '1ms') COLLATE "C"),
    '^0*([1-9][0-9]{0,6}) *(?:(ms|msec|milliseconds?)|s|sec|seconds?)$');
  f.tick_ms := part[1]::bigint * CASE WHEN part[2] IS NULL THEN 1000 ELSE 1 END;
  IF part IS NULL OR f.tick_ms > 3600000 THEN
    PERFORM snowflake_internal.refuse_layout(typed, given ->> 'tick',
      'The tick is a whole number with the unit ms or s, from 1ms to 3600s.');
  END IF;

  f.layout := f.layout || format('epoch=%sZ tick=%s',
    replace(to_char(timezone(interval '0', snowflake_internal.instant(f.epoch_ms)),
      'YYYY-MM-DD"T"HH24:MI:SS.MS'), '.000', ''),
    CASE WHEN f.tick_ms % 1000 = 0 THEN (f.tick_ms / 1000)::text || 's' ELSE f.tick_ms::text || 'ms' END);
  RETURN f;
END
$$;
COMMENT ON FUNCTION snowflake_internal.read IS 'a layout''s fields, and its text in the standard form';

CREATE OR REPLACE FUNCTION snowflake_internal.standard_form(typed text) RETURNS @extschema@.snowflake_layout
  LANGUAGE sql IMMUTABLE PARALLEL SAFE
  RETURN (snowflake_internal.read(typed::@extschema@.snowflake_layout)).layout;
COMMENT ON FUNCTION snowflake_internal.standard_form IS 'a layout, as it prints';
