
-- How far a mark skips when the registry may have forgotten ranges that it gave out.

CREATE OR REPLACE FUNCTION snowflake_internal.hours_since(moved_at timestamptz) RETURNS float8 LANGUAGE sql
  RETURN greatest(date_part('epoch', clock_timestamp() - moved_at) / 3600::float8, 0::float8);
COMMENT ON FUNCTION snowflake_internal.hours_since IS 'the time that a mark does not account for';

-- A huge range is someone skipping values, and no sign of a rate.
CREATE OR REPLACE FUNCTION snowflake_internal.hourly_after(hourly float8, moved_at timestamptz, count bigint)
  RETURNS float8 LANGUAGE sql
  RETURN coalesce(hourly * exp(-least(snowflake_internal.hours_since(moved_at), 50::float8)), 0::float8)
    + least(count, 10000000::bigint)::float8;
COMMENT ON FUNCTION snowflake_internal.hourly_after IS 'a mark''s rate, with one more range';

-- Four times the recent rate, for the time since the mark moved and an hour more. `seen` is the highest value that
-- the caller has had from this mark, and `last` the highest there is. It leaves half of what remains.
CREATE OR REPLACE FUNCTION snowflake_internal.safe_mark(
  name text, mark bigint, is_doubtful boolean, seen bigint, hourly float8, moved_at timestamptz, step bigint,
  stride bigint, last bigint
) RETURNS bigint LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  safe numeric := mark;
BEGIN
  IF seen >= mark THEN
    safe := mark + (div(seen - mark, stride) + 1) * stride;
  ELSIF is_doubtful IS NOT TRUE OR mark IS NULL THEN
    RETURN mark;
  END IF;
  safe := safe + stride * least(div(greatest(last - safe, 0), 2 * stride),
    ceil((1000 * step + 4 * coalesce(hourly, 0) * (1 + snowflake_internal.hours_since(moved_at)))
      -- A skip may be forgotten in its turn, and the next must not land in the same place.
      * (1 + 15 * (snowflake_internal.random_integer() / 2147483648::float8)))::numeric);
  RAISE LOG 'snowflake moved the mark of "%" from % to %, because %', name, mark, safe,
    CASE WHEN seen >= mark THEN 'a holder has seen ' || seen ELSE 'the registry may have lost commits' END;
  RETURN CASE WHEN safe <= 9223372036854775807 THEN safe END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.safe_mark IS 'a mark, past the values that may be in use; NULL if none is left';
