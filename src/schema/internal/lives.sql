
-- A life is a stretch of time in which this database has lost no commit. A crash, a promotion, a restore
-- or a copy begins a new one. So does the end of a subscription, which is when a logical follower takes over.
--
-- A life is named by the microsecond at which it was noticed, and the first has a minus sign. Sequences and
-- the size of an index hold all this, so that no rollback undoes it and no snapshot hides it.

-- An index that has never had a row has one page.
CREATE OR REPLACE FUNCTION snowflake_internal.has_sign_of_life() RETURNS boolean LANGUAGE sql
  RETURN pg_relation_size('@extschema@._snowflake_sign_of_life_idx'::regclass, 'main'::text)
    > current_setting('block_size')::bigint;
COMMENT ON FUNCTION snowflake_internal.has_sign_of_life IS 'false after a crash, and in a base backup';

CREATE OR REPLACE FUNCTION snowflake_internal.place(life bigint) RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN hashtextextended(concat(snowflake_internal.this_place(), ARRAY(
    SELECT s.oid FROM pg_subscription s JOIN pg_database d ON d.oid = s.subdbid
    WHERE life > 0 AND s.subenabled AND d.datname = current_database() ORDER BY 1)), life);
END
$$;
COMMENT ON FUNCTION snowflake_internal.place IS 'a hash of what stays the same throughout a life';

-- Without a row, REINDEX would take the sign away.
CREATE OR REPLACE FUNCTION snowflake_internal.leave_sign_of_life(life bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  INSERT INTO @extschema@._snowflake_sign_of_life SELECT life
  WHERE NOT EXISTS (SELECT FROM @extschema@._snowflake_sign_of_life);
END
$$;
COMMENT ON FUNCTION snowflake_internal.leave_sign_of_life IS 'makes has_sign_of_life true';

CREATE OR REPLACE FUNCTION snowflake_internal.begin_life(life bigint DEFAULT NULL) RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  now bigint := @extschema@._snowflake_micros(clock_timestamp());
BEGIN
  life := coalesce(life, nullif(now, pg_sequence_last_value('@extschema@._snowflake_life'::regclass)), now + 1);
  PERFORM setval('@extschema@._snowflake_life'::regclass, life),
    setval('@extschema@._snowflake_place'::regclass, snowflake_internal.place(life));
  -- Last, so that whoever sees the sign finds the new life.
  PERFORM snowflake_internal.leave_sign_of_life(life);
  RETURN life;
END
$$;
COMMENT ON FUNCTION snowflake_internal.begin_life IS 'notes that commits may have been lost until now';

CREATE OR REPLACE FUNCTION snowflake_internal.known_life() RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  has_sign boolean := snowflake_internal.has_sign_of_life();
  life bigint := pg_sequence_last_value('@extschema@._snowflake_life'::regclass);
BEGIN
  RETURN CASE WHEN has_sign AND pg_sequence_last_value('@extschema@._snowflake_place'::regclass) = snowflake_internal.place(life)
    -- One that a wrong clock has dated far ahead would keep claimants waiting until then.
    AND life < @extschema@._snowflake_micros(clock_timestamp() + interval '1 min') THEN life END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.known_life IS 'the life on record, unless it has ended';

CREATE OR REPLACE FUNCTION snowflake_internal.life() RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  life bigint := snowflake_internal.known_life();
BEGIN
  IF life IS NULL THEN
    -- Callers that each began a life would each skip. The rollback frees the lock at once.
    BEGIN
      LOCK TABLE @extschema@._snowflake_sign_of_life IN SHARE UPDATE EXCLUSIVE MODE;
      life := coalesce(snowflake_internal.known_life(), snowflake_internal.begin_life(
        -- A schema-only copy has nothing to forget.
        CASE WHEN pg_sequence_last_value('@extschema@._snowflake_life'::regclass) IS NULL
          AND NOT EXISTS (SELECT FROM @extschema@.node_registry) THEN -@extschema@._snowflake_micros(clock_timestamp()) END));
      RAISE SQLSTATE 'SF002';
    EXCEPTION WHEN SQLSTATE 'SF002' THEN
      PERFORM snowflake_internal.leave_sign_of_life(life);
    END;
  END IF;
  RETURN life;
END
$$;
COMMENT ON FUNCTION snowflake_internal.life IS 'the present life, which it begins if it is new';

CREATE OR REPLACE FUNCTION snowflake_internal.began_at(life bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE
  RETURN to_timestamp(abs(life)::float8 / 1000000::float8);
COMMENT ON FUNCTION snowflake_internal.began_at IS 'when a life was noticed';

CREATE OR REPLACE FUNCTION snowflake_internal.forgetful_until(life bigint) RETURNS timestamptz LANGUAGE sql IMMUTABLE
  RETURN CASE WHEN life > 0 THEN snowflake_internal.began_at(life) END;
COMMENT ON FUNCTION snowflake_internal.forgetful_until IS 'until when commits may have been lost; NULL if none';
