
-- How a restored row joins the rows that are here, as when a migration has made the schema and a
-- dump brings only the data. The guard calls the function for the row's table, and discards rows of
-- a table that has none. Each returns the row to insert, or NULL if it has met another. A dump lacks
-- what was granted after it, so a lease or mark that is not known here begins a new life.

CREATE OR REPLACE FUNCTION snowflake_internal.merge(restored @extschema@.snowflake_past_leases)
  RETURNS @extschema@.snowflake_past_leases
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  -- A dump of 1.0 or 1.1 lacks this column.
  restored.is_backfill := restored.is_backfill
    OR restored.grant_number = 0 AND starts_with(restored.holder, 'backfill by ');
  RETURN CASE WHEN NOT EXISTS (SELECT FROM @extschema@.snowflake_past_leases p WHERE p.id = restored.id)
    AND NOT EXISTS (
      SELECT FROM @extschema@.snowflake_past_leases p
      WHERE p.node_id = restored.node_id AND p.valid_until = restored.valid_until
        AND p.valid_from = restored.valid_from AND p.holder = restored.holder) THEN restored END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.merge(@extschema@.snowflake_past_leases) IS
  'skips a lease that the history has already';

-- Moving the mark of the lease that is here would not do: its holder's release moves it back.
CREATE OR REPLACE FUNCTION snowflake_internal.merge(restored @extschema@.node_registry)
  RETURNS @extschema@.node_registry
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  here @extschema@.node_registry;
BEGIN
  -- A dump of 1.0 or 1.1 lacks this column.
  restored.is_backfill := restored.grant_number = 0;
  SELECT * INTO here FROM @extschema@.node_registry r WHERE r.node_id = restored.node_id FOR UPDATE;
  PERFORM snowflake_internal.begin_life() WHERE here.claimed_at IS DISTINCT FROM restored.claimed_at;
  IF here.node_id IS NULL THEN
    RETURN restored;
  ELSIF (here.claimed_at, here.holder) = (restored.claimed_at, restored.holder) THEN
    -- Two states of one lease. One that has ended here stays ended.
    UPDATE @extschema@.node_registry r SET valid_until = restored.valid_until,
      heartbeat_at = restored.heartbeat_at, holder_clock = restored.holder_clock,
      released_at = restored.released_at, token_hash = restored.token_hash, beat = greatest(r.beat, restored.beat)
    WHERE r.node_id = restored.node_id AND r.token_hash IS NOT NULL
      AND r.valid_until <= restored.valid_until;
  ELSIF restored.valid_until > here.valid_until THEN
    PERFORM snowflake_internal.record_grant(restored);
  ELSE
    PERFORM snowflake_internal.keep_in_history(restored)
    WHERE NOT EXISTS (
      SELECT FROM @extschema@.snowflake_past_leases p
      WHERE p.node_id = restored.node_id AND p.valid_from = restored.valid_from
        AND p.holder = restored.holder);
  END IF;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.merge(@extschema@.node_registry) IS
  'keeps the lease with the later mark, and puts the other in the history';

CREATE OR REPLACE FUNCTION snowflake_internal.merge(
  restored @extschema@.snowflake_registry_settings
) RETURNS @extschema@.snowflake_registry_settings
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  wanted text := coalesce(restored.layout, 'default')::text;
  chosen text := @extschema@.snowflake_current_layout();
BEGIN
  -- Leases prove nothing here: a whole restore brings its own before it brings the layout.
  IF wanted <> chosen AND (EXISTS (SELECT FROM @extschema@.snowflake_claim)
    OR EXISTS (SELECT FROM @extschema@.snowflake_registry_settings s WHERE s.layout IS NOT NULL))
  THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'the restored layout differs from this database''s',
      DETAIL = format('The dump has %L, and this database has %L.', wanted, chosen),
      HINT = 'Restore into a database that was given the same layout before its first claim.';
  END IF;
  PERFORM snowflake_internal.keep_layout(wanted::@extschema@.snowflake_layout);
  UPDATE @extschema@.snowflake_registry_settings s SET layout = coalesce(s.layout, restored.layout),
    has_joined = s.has_joined OR restored.has_joined,
    closed_until = greatest(s.closed_until, restored.closed_until);
  RETURN CASE WHEN NOT FOUND THEN restored END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.merge(@extschema@.snowflake_registry_settings) IS
  'refuses another layout, and keeps the later closing';

-- The numbering stays, since the dump may come from the database that has the other remainder. If
-- the dump's mark is kept elsewhere, the one here is behind it and must not be drawn from.
CREATE OR REPLACE FUNCTION snowflake_internal.merge(
  restored @extschema@.snowflake_segment_definitions
) RETURNS @extschema@.snowflake_segment_definitions
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  UPDATE @extschema@.snowflake_segment_definitions d SET
    -- Servers know a registry's segment by its id. A transaction that made the segment does too.
    id = CASE WHEN restored.is_shared THEN restored.id
      WHEN d.is_shared OR age(d.xmin) <= 0 THEN d.id
      WHEN (d.stride, d.remainder) = (restored.stride, restored.remainder) THEN restored.id
      ELSE d.id END,
    users = d.users || ARRAY(SELECT unnest(restored.users) EXCEPT SELECT unnest(d.users)),
    is_shared = d.is_shared OR restored.is_shared, is_listed = d.is_listed OR restored.is_listed
  WHERE d.name = restored.name;
  RETURN CASE WHEN NOT FOUND THEN restored END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.merge(@extschema@.snowflake_segment_definitions) IS
  'keeps a segment''s numbering, and adds the restored rights';

CREATE OR REPLACE FUNCTION snowflake_internal.merge(
  restored @extschema@.snowflake_segment_marks
) RETURNS @extschema@.snowflake_segment_marks
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  segment @extschema@.snowflake_segment_definitions;
  mark numeric;
BEGIN
  PERFORM snowflake_internal.begin_life() WHERE NOT EXISTS (SELECT FROM @extschema@.snowflake_segment_marks m
    WHERE m.name = restored.name AND m.life = restored.life AND m.next_value >= restored.next_value);
  SELECT * INTO segment FROM @extschema@.snowflake_segment_definitions d WHERE d.name = restored.name;
  SELECT m.next_value INTO mark FROM @extschema@.snowflake_segment_marks m
  WHERE m.name = restored.name FOR UPDATE;
  IF NOT FOUND THEN
    IF segment.is_shared THEN
      RAISE WARNING USING
        MESSAGE = format('segment "%s" has its mark in the shared registry', restored.name),
        DETAIL = format('The restored mark, %s, does not move that one.', restored.next_value),
        HINT = 'Skip past it with snowflake_segment_reserve().';
    END IF;
    RETURN restored;
  END IF;
  -- Whole strides keep the remainder. NULL, for no values left, is the greatest mark.
  IF (restored.next_value <= mark) IS NOT TRUE THEN
    mark := mark + div(restored.next_value - mark + segment.stride - 1, segment.stride) * segment.stride;
  END IF;
  UPDATE @extschema@.snowflake_segment_marks m
  SET next_value = CASE WHEN mark < 2::numeric ^ 63 THEN mark::bigint END,
    hourly = greatest(m.hourly, restored.hourly), moved_at = least(m.moved_at, restored.moved_at)
  WHERE m.name = restored.name;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.merge(@extschema@.snowflake_segment_marks) IS
  'keeps the greater mark';

CREATE OR REPLACE FUNCTION snowflake_internal.merge(
  restored @extschema@.snowflake_segment_remainders
) RETURNS @extschema@.snowflake_segment_remainders
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  UPDATE @extschema@.snowflake_segment_remainders r SET used = r.used || restored.used
  WHERE r.name = restored.name;
  RETURN CASE WHEN NOT FOUND THEN restored END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.merge(@extschema@.snowflake_segment_remainders) IS
  'keeps every remainder that was ever listed';

CREATE OR REPLACE FUNCTION snowflake_internal.merge(restored @extschema@.snowflake_counter_days)
  RETURNS @extschema@.snowflake_counter_days
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  PERFORM snowflake_internal.begin_life() WHERE NOT EXISTS (SELECT FROM @extschema@.snowflake_counter_days c
    WHERE (c.name, c.day, c.life) = (restored.name, restored.day, restored.life) AND c.next_count >= restored.next_count);
  UPDATE @extschema@.snowflake_counter_days c
  SET next_count = greatest(c.next_count, restored.next_count), hourly = greatest(c.hourly, restored.hourly)
  WHERE c.name = restored.name AND c.day = restored.day;
  RETURN CASE WHEN NOT FOUND THEN restored END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.merge(@extschema@.snowflake_counter_days) IS
  'keeps the greater count';
