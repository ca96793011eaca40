
-- The clocks that the generator refuses.

CREATE OR REPLACE FUNCTION snowflake_internal.check_clock_reached(reached timestamptz, clock timestamptz)
  RETURNS void LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF reached > clock AND reached - clock > snowflake_internal.setting('clock_tolerance') THEN
    RAISE system_error USING
      MESSAGE = format('clock moved backwards by %s ms', ceil(extract(epoch FROM reached - clock) * 1000)),
      DETAIL = format('It shows %s, and ids were made at %s.', clock, reached),
      HINT = 'Ids resume when the clock has caught up. If it was ahead and is right now, call '
        'snowflake_claim_node() with its usual arguments and accept_clock => true.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_clock_reached IS 'refuses a clock that went back';

-- SQL has no monotonic clock. But the checkpointer counts a round once in each checkpoint_timeout, even in an
-- idle server, and a leap of the clock adds only one.
CREATE OR REPLACE FUNCTION snowflake_internal.checkpoints() RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  count bigint;
BEGIN
  EXECUTE CASE WHEN current_setting('server_version_num')::integer < 170000
    THEN 'SELECT checkpoints_timed + checkpoints_req FROM pg_stat_bgwriter'
    ELSE 'SELECT num_timed + num_requested FROM pg_stat_checkpointer' END INTO count;
  RETURN count & 4294967295;
END
$$;
COMMENT ON FUNCTION snowflake_internal.checkpoints IS 'how many rounds the checkpointer has counted';

-- _snowflake_checkpoints has the Unix hour of the last accepted time, above 32 bits for checkpoints() then.
CREATE OR REPLACE FUNCTION snowflake_internal.accept_clock() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  hour bigint := ceil(date_part('epoch', clock_timestamp()) / 3600);
BEGIN
  IF pg_sequence_last_value('@extschema@._snowflake_checkpoints'::regclass) >> 32 IS DISTINCT FROM hour THEN
    PERFORM setval('@extschema@._snowflake_checkpoints'::regclass, hour << 32 | snowflake_internal.checkpoints());
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.accept_clock IS 'takes the clock as right';

CREATE OR REPLACE FUNCTION snowflake_internal.clock_leap() RETURNS interval
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  accepted bigint := pg_sequence_last_value('@extschema@._snowflake_checkpoints'::regclass);
  longest interval := snowflake_internal.setting('max_clock_jump');
  leap interval := clock_timestamp() - greatest(to_timestamp((accepted >> 32) * 3600), pg_postmaster_start_time());
  rounds bigint;
BEGIN
  -- After a reset there is nothing to tell a leap by.
  IF (accepted >> 32 > 0) IS NOT TRUE THEN
    RETURN NULL;
  ELSIF leap > longest THEN
    rounds := snowflake_internal.checkpoints();
    -- If there are fewer now, the statistics were reset. Two more cover the rounds under way at each end.
    rounds := rounds + 2 - CASE WHEN rounds >= accepted & 4294967295 THEN accepted & 4294967295 ELSE 0 END;
    leap := leap - rounds * current_setting('checkpoint_timeout')::interval;
  END IF;
  RETURN CASE WHEN leap > longest THEN leap END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.clock_leap IS 'how far the clock has leapt ahead, if that is too far';

CREATE OR REPLACE FUNCTION snowflake_internal.check_clock_leap() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  leap interval := snowflake_internal.clock_leap();
BEGIN
  IF leap IS NOT NULL THEN
    RAISE system_error USING MESSAGE = format('clock leapt forward by %s ms', ceil(extract(epoch FROM leap) * 1000)),
      DETAIL = 'That is more than max_clock_jump, and ids would be dated in the future.',
      HINT = 'Ids resume when the clock is corrected. If it is right now, call snowflake_claim_node() with its '
        'usual arguments and accept_clock => true.';
  END IF;
  PERFORM snowflake_internal.accept_clock();
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_clock_leap IS 'refuses a clock that leapt, and accepts any other';
