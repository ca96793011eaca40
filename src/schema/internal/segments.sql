
-- Segments' definitions and marks. The functions that anyone may call check their caller's rights, and
-- begin with commit_durably(), which also refuses tables that cannot be trusted.

CREATE OR REPLACE FUNCTION snowflake_internal.check_name(name text) RETURNS void
  LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF coalesce(octet_length(name), 0) NOT BETWEEN 1 AND 63 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('invalid name "%s"', snowflake_internal.excerpt(name)),
      DETAIL = format('It has %s bytes.', coalesce(octet_length(name), 0)),
      HINT = 'The name of a segment or counter has 1 to 63 bytes.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_name IS 'validates the name of a segment or counter';

CREATE OR REPLACE FUNCTION snowflake_internal.check_given(VARIADIC arguments text[]) RETURNS void
  LANGUAGE plpgsql IMMUTABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF array_position(arguments, NULL) IS NOT NULL THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('argument %s is null', array_position(arguments, NULL)),
      HINT = 'Give it a value, or leave it out if it has a default.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.check_given IS 'refuses NULL';

CREATE OR REPLACE FUNCTION snowflake_internal.refuse_exhausted(name text) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE sequence_generator_limit_exceeded USING
    MESSAGE = format('"%s" has run out of values at 9223372036854775807', name),
    DETAIL = 'Values never wrap around.', HINT = 'Ask for fewer, or continue under another name.';
END
$$;
COMMENT ON FUNCTION snowflake_internal.refuse_exhausted IS 'says that a segment has ended';

CREATE OR REPLACE FUNCTION snowflake_internal.find_segment(caller name, name text, to_manage boolean)
  RETURNS @extschema@.snowflake_segment_definitions
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  segment @extschema@.snowflake_segment_definitions;
  allowed text[];
BEGIN
  PERFORM snowflake_internal.commit_durably();
  PERFORM snowflake_internal.check_name(name);
  SELECT * INTO segment FROM @extschema@.snowflake_segment_definitions d WHERE d.name = $2;
  IF NOT FOUND THEN
    RAISE undefined_object USING MESSAGE = format('segment "%s" does not exist', name),
      HINT = 'Make it with snowflake_create_segment(). The view snowflake_segments lists those of '
        'this database.';
  END IF;
  allowed := segment.owner || CASE WHEN NOT to_manage THEN segment.users END;
  IF ('public' = ANY (allowed) OR pg_has_role(caller, snowflake_internal.owner(), 'USAGE') OR EXISTS (
    SELECT FROM unnest(allowed) role WHERE pg_has_role(caller, to_regrole(quote_ident(role)), 'USAGE')
  )) IS NOT TRUE THEN
    RAISE insufficient_privilege USING MESSAGE = format('permission denied for segment "%s"', name),
      DETAIL = format('Its owner is role "%s".', segment.owner),
      HINT = 'Only the owner can change it, or let others draw from it with snowflake_grant_segment().';
  END IF;
  RETURN segment;
END
$$;
COMMENT ON FUNCTION snowflake_internal.find_segment IS 'a segment that a role may use, or manage';

-- Every server may run the same migration. In their registry the first creates the segment, and the
-- rest find it made.
CREATE OR REPLACE FUNCTION snowflake_internal.create_segment(
  caller @extschema@._snowflake_current_role, name text, start bigint, step integer, stride integer,
  remainder integer, for_a_server boolean
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  -- Half of the extension's cache, so that one database's segments seldom evict each other.
  most_segments CONSTANT integer := 4096;
  mark numeric;
  shared_id bigint;
  new_id bigint := uuid_hash_extended(gen_random_uuid(), 0);
BEGIN
  PERFORM snowflake_internal.commit_durably();
  PERFORM snowflake_internal.check_may_call(caller, 'snowflake_create_segment');
  PERFORM snowflake_internal.check_given(name, start::text, step::text, stride::text, remainder::text);
  PERFORM snowflake_internal.check_name(name);
  IF start < 0 OR step < 1 OR remainder < 0 OR remainder >= stride THEN
    RAISE invalid_parameter_value USING MESSAGE = format('invalid numbering for segment "%s"', name),
      DETAIL = format('It has start %s, step %s, stride %s and remainder %s.', start, step, stride, remainder),
      HINT = 'It needs start >= 0, step >= 1 and 0 <= remainder < stride.';
  END IF;
  mark := start::numeric + (remainder - start % stride + stride) % stride;
  IF NOT EXISTS (SELECT FROM @extschema@.snowflake_segment_definitions d WHERE d.name = $2) THEN
    IF (SELECT count(*) FROM @extschema@.snowflake_segment_definitions) >= most_segments THEN
      RAISE configuration_limit_exceeded USING MESSAGE = 'too many segments',
        DETAIL = format('A database can have %s.', most_segments),
        HINT = 'Drop one with snowflake_drop_segment().';
    ELSIF mark > 9223372036854775807 THEN
      PERFORM snowflake_internal.refuse_exhausted(name);
    ELSIF NOT for_a_server THEN
      shared_id := snowflake_internal.join_segment(name, start, step, stride, remainder);
    END IF;
    INSERT INTO @extschema@.snowflake_segment_definitions
      (name, id, start, step, stride, remainder, owner, is_shared)
    VALUES (name, coalesce(shared_id, new_id), start, step, stride, remainder, caller, shared_id IS NOT NULL)
    ON CONFLICT DO NOTHING;
    -- A database that is its own shared registry has the row already.
    IF shared_id IS NOT NULL THEN
      RETURN;
    ELSIF FOUND THEN
      INSERT INTO @extschema@.snowflake_segment_marks VALUES (name, mark::bigint, snowflake_internal.life());
      PERFORM snowflake_internal.note_new_mark(name, new_id, mark::bigint, stride);
      RETURN;
    END IF;
  END IF;
  IF for_a_server IS NOT TRUE THEN
    RAISE duplicate_object USING MESSAGE = format('segment "%s" already exists', name),
      HINT = 'Choose another name, or go on drawing from that one.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.create_segment IS 'creates a segment here, or joins the registry''s';

CREATE OR REPLACE FUNCTION snowflake_internal.drop_segment(caller @extschema@._snowflake_current_role, name text)
  RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  PERFORM snowflake_internal.check_given(name);
  PERFORM snowflake_internal.forget_ranges(name, (snowflake_internal.find_segment(caller, name, true)).id);
  DELETE FROM @extschema@.snowflake_segment_marks m WHERE m.name = $2;
  DELETE FROM @extschema@.snowflake_segment_registries r WHERE r.name = $2;
  DELETE FROM @extschema@.snowflake_segment_remainders r WHERE r.name = $2;
  DELETE FROM @extschema@.snowflake_segment_definitions d WHERE d.name = $2;
END
$$;
COMMENT ON FUNCTION snowflake_internal.drop_segment IS 'snowflake_drop_segment';

CREATE OR REPLACE FUNCTION snowflake_internal.set_segment_access(
  caller @extschema@._snowflake_current_role, name text, role name, is_granted boolean
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp @writes@ AS $$
BEGIN
  PERFORM snowflake_internal.check_given(name, role::text);
  PERFORM snowflake_internal.find_segment(caller, name, true);
  IF is_granted AND role <> 'public' AND to_regrole(quote_ident(role)) IS NULL THEN
    RAISE undefined_object USING MESSAGE = format('role "%s" does not exist', role),
      HINT = 'Name a role in its exact letter case, or public.';
  END IF;
  UPDATE @extschema@.snowflake_segment_definitions d
  SET users = array_remove(d.users, role::text) || CASE WHEN is_granted THEN ARRAY[role::text] END
  WHERE d.name = $2;
END
$$;
COMMENT ON FUNCTION snowflake_internal.set_segment_access IS 'adds a role to a segment''s users, or removes it';

CREATE OR REPLACE FUNCTION snowflake_internal.reserve_range(
  caller @extschema@._snowflake_current_role, name text, id bigint, wanted bigint, all_or_none boolean,
  seen bigint, OUT first bigint, OUT count bigint, OUT stride bigint
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '1s' @writes@ AS $$
#variable_conflict use_variable
DECLARE
  segment @extschema@.snowflake_segment_definitions := snowflake_internal.find_segment(caller, name, false);
  life bigint := snowflake_internal.life();
  mark @extschema@.snowflake_segment_marks;
  after_first bigint;
BEGIN
  SELECT m.* INTO mark FROM @extschema@.snowflake_segment_marks m
  JOIN @extschema@.snowflake_segment_definitions d USING (name)
  WHERE m.name = name AND d.id = segment.id AND d.id = coalesce(id, d.id) FOR UPDATE OF m;
  IF NOT FOUND THEN
    RAISE undefined_object USING MESSAGE = format('the registry does not have the mark of segment "%s"', name),
      DETAIL = 'Its segment of that name is another one, whose values may be the same.',
      HINT = 'Check that this is the right registry. If the segment was made anew there, drop and '
        'create it here too.';
  END IF;
  stride := segment.stride;
  first := snowflake_internal.safe_mark(name, mark.next_value, mark.life IS DISTINCT FROM life, seen, mark.hourly,
    mark.moved_at, segment.step::bigint, stride, 9223372036854775807);
  wanted := CASE WHEN wanted > 0 THEN wanted ELSE segment.step END;
  after_first := (9223372036854775807 - first) / stride;
  count := least(wanted - 1, after_first) + 1;
  IF first IS NULL OR (all_or_none AND count < wanted) THEN
    PERFORM snowflake_internal.refuse_exhausted(name);
  END IF;
  UPDATE @extschema@.snowflake_segment_marks m
  SET next_value = CASE WHEN count <= after_first THEN first + count * stride END, life = life,
    hourly = snowflake_internal.hourly_after(m.hourly, m.moved_at, count), moved_at = clock_timestamp()
  WHERE m.name = name;
END
$$;
COMMENT ON FUNCTION snowflake_internal.reserve_range IS 'moves a segment''s mark';
