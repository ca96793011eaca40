
-- Ids as text, by the rules of src/formats/base32.cpp.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_to_text(id bigint) RETURNS text
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  digits text := '';
BEGIN
  IF id < 0 THEN
    PERFORM @extschema@.snowflake_time(id, 'default'::@extschema@.snowflake_layout);
  END IF;
  FOR shift IN REVERSE 60..0 BY 5 LOOP
    digits := digits || substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ', ((id >> shift) & 31)::integer + 1, 1);
  END LOOP;
  RETURN digits;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_to_text(bigint) IS
  'an id as 13 characters of Crockford base 32, which sort as the ids do';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_from_text(text) RETURNS bigint
  LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  digits text := translate(upper(btrim($1, E' \t\r\n') COLLATE "C"), 'OIL-', '011');
  problem text := CASE
    WHEN digits ~ '^[89A-TV-Z]' THEN 'Its first character is above 7, which makes the value too large.'
    WHEN left(digits, 14) ~ '[^0-9A-TV-Z]'
    THEN 'It has a character other than the digits and the letters without U.'
    WHEN length(digits) > 13 THEN 'It is too long.'
    WHEN length(digits) < 13 THEN 'It is too short.' END;
  id bigint := 0;
BEGIN
  IF problem IS NOT NULL THEN
    RAISE invalid_text_representation USING DETAIL = problem,
      MESSAGE = format('invalid input syntax for an id: "%s"', snowflake_internal.excerpt($1)),
      HINT = 'Pass 13 characters of Crockford base 32, as snowflake_to_text() writes them.';
  END IF;
  FOR place IN 1..13 LOOP
    id := (id << 5) | (strpos('0123456789ABCDEFGHJKMNPQRSTVWXYZ', substr(digits, place, 1)) - 1);
  END LOOP;
  RETURN id;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_from_text(text) IS 'the inverse of snowflake_to_text';
