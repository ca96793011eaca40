
CREATE OR REPLACE FUNCTION snowflake_internal.excerpt(value text) RETURNS text
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  most_bytes CONSTANT integer := 120;
  head text := left(value, most_bytes);
BEGIN
  WHILE octet_length(head) > most_bytes LOOP
    head := left(head, -1);
  END LOOP;
  RETURN head || CASE WHEN head = value THEN '' ELSE '...' END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.excerpt IS 'as much of a user''s text as a message quotes';

-- The build puts src/core/presets.inc here.
CREATE OR REPLACE FUNCTION snowflake_internal.presets(OUT preset text, OUT fields text, OUT note text)
  RETURNS SETOF record LANGUAGE sql IMMUTABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT p[n][1], p[n][2], p[n][3] FROM CAST($rows${
@presets@
  }$rows$ AS text[]) p, generate_subscripts(p, 1) n
$$;
COMMENT ON FUNCTION snowflake_internal.presets IS 'the preset layouts, as they are written';
