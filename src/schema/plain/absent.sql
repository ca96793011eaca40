
-- What this edition cannot do. The functions exist so that a table whose default calls one can be
-- restored or subscribed to, and each names what to use instead.

CREATE OR REPLACE FUNCTION snowflake_internal.refuse_feature(feature text, alternative text) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE feature_not_supported USING
    MESSAGE = format('the plain edition of snowflake has no %s', feature), HINT = alternative;
END
$$;
COMMENT ON FUNCTION snowflake_internal.refuse_feature IS 'says what to use instead';

DO $$
DECLARE
  elsewhere CONSTANT text := 'Draw from this registry through libsnowflakeid, snowflake-gateway or '
    'a server that has the extension. Here, use a sequence.';
  absent record;
BEGIN
  FOR absent IN VALUES
    ('snowflake_segment_nextval(name text)', 'bigint', elsewhere),
    ('snowflake_ticket(name text)', 'bigint', elsewhere),
    ('snowflake_counter_nextval(name text)', 'bigint',
      'Call it on a server that has the extension. Here, use snowflake_nextval().'),
    ('snowflake_ordinal(hostname text DEFAULT NULL)', 'integer', 'Pass a node id.'),
    ('snowflake_currval()', 'bigint', 'Use INSERT ... RETURNING.'),
    ('snowflake_uuidv7()', 'uuid', 'Use uuidv7() from PostgreSQL 18 on, or gen_random_uuid().'),
    ('snowflake_ulid()', 'text', 'Use snowflake_to_text(snowflake_nextval()).'),
    ('snowflake_public_id()', 'text', 'Use gen_random_uuid().')
  LOOP
    EXECUTE format('CREATE OR REPLACE FUNCTION %s.%s RETURNS %s LANGUAGE plpgsql %s AS %L',
      snowflake_internal.own_schema(), absent.column1, absent.column2, 'SET search_path = pg_catalog, pg_temp',
      format('BEGIN PERFORM snowflake_internal.refuse_feature(%L, %L); RETURN NULL; END',
        split_part(absent.column1, '(', 1) || '()', absent.column3));
    EXECUTE format('COMMENT ON FUNCTION %s.%s IS %L',
      snowflake_internal.own_schema(), replace(absent.column1, ' DEFAULT NULL', ''), 'not in the plain edition');
  END LOOP;
END
$$;

-- A function cannot commit by itself, so its caller's rollback would give the range out again.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_segment_reserve(
  name text, count bigint, OUT first bigint, OUT last bigint, OUT stride integer
) LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM snowflake_internal.refuse_feature('snowflake_segment_reserve()',
    'For a block of ids, use snowflake_nextvals(). For a segment''s values, use libsnowflakeid or snowflake-gateway.');
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_segment_reserve(text, bigint) IS 'not in the plain edition';
