
-- What an administrator can do to a registry.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_close_registry(duration interval DEFAULT NULL)
  RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  reopening timestamptz;
BEGIN
  IF duration < interval '0' THEN
    RAISE invalid_parameter_value USING MESSAGE = format('duration %s is negative', duration),
      HINT = 'Leave it out for a safe default, or pass ''0'' to reopen the registry.';
  END IF;
  reopening := clock_timestamp() + coalesce(duration, snowflake_internal.longest_lease());
  PERFORM snowflake_internal.commit_durably();
  INSERT INTO @extschema@.snowflake_registry_settings (closed_until) VALUES (reopening)
  ON CONFLICT (only_row) DO UPDATE SET closed_until = excluded.closed_until;
  RETURN reopening;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_close_registry(interval) IS
  'refuses new claims for a while';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_revoke_lease(node_id integer, holder_is_dead boolean DEFAULT false)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp @writes@ AS $$
#variable_conflict use_variable
DECLARE
  held @extschema@.node_registry;
  lanes int4range;
BEGIN
  SELECT * INTO held FROM @extschema@.node_registry r WHERE r.node_id = node_id FOR UPDATE;
  IF NOT FOUND THEN
    RAISE undefined_object USING MESSAGE =
      format('node id %s has no lease in this registry', coalesce(node_id::text, 'NULL')),
      HINT = 'Call this in the registry that granted it. Its table node_registry lists the leases.';
  END IF;
  lanes := int4range(node_id / held.block_size * held.block_size,
    (node_id / held.block_size + 1) * held.block_size);
  IF holder_is_dead AND EXISTS (
    SELECT FROM @extschema@.snowflake_status s
    WHERE s.node_id <@ lanes AND s.holder = held.holder AND s.valid_until > clock_timestamp()
  ) THEN
    RAISE object_in_use USING
      MESSAGE = format('the holder of node id %s is this very database', node_id),
      DETAIL = 'It would go on making ids while another holder had its node id.',
      HINT = 'Call snowflake_release_node() instead.';
  END IF;
  IF holder_is_dead AND held.released_at IS NULL AND held.heartbeat_at > clock_timestamp() THEN
    RAISE system_error USING
      MESSAGE = format('the last heartbeat on node id %s is dated in the future', node_id),
      DETAIL = 'The clock has moved backwards, so the holder may have used any of its window.',
      HINT = 'Leave out holder_is_dead, and let the window end by itself.';
  END IF;
  PERFORM snowflake_internal.commit_durably();
  UPDATE @extschema@.node_registry r SET
    token_hash = NULL,
    lease = '0',  -- so that its length no longer counts in longest_lease()
    released_at = coalesce(r.released_at, CASE WHEN holder_is_dead THEN clock_timestamp() END),
    -- The holder's clock may have been ahead of this one. A released window was all in use.
    valid_until = CASE WHEN holder_is_dead AND r.released_at IS NULL
      THEN snowflake_internal.released_until(r.valid_from, r.valid_until,
        clock_timestamp() + greatest(r.holder_clock - r.heartbeat_at, '0'))
      ELSE r.valid_until END
  WHERE r.node_id <@ lanes AND r.grant_number = held.grant_number;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_revoke_lease(integer, boolean) IS
  'stops a lease from being renewed, and ends its window too if its holder is dead';

-- One row takes the place of a node's old leases. With none, a backfill would take their time for
-- unused.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_prune_history(before timestamptz) RETURNS bigint
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp @writes@ AS $$
DECLARE
  removed bigint;
BEGIN
  WITH old_leases AS (
    DELETE FROM @extschema@.snowflake_past_leases p WHERE p.valid_until <= before RETURNING p.*
  ), merged AS (
    INSERT INTO @extschema@.snowflake_past_leases (node_id, holder, valid_from, valid_until)
    SELECT o.node_id, 'pruned history', min(o.valid_from), max(o.valid_until)
    FROM old_leases o GROUP BY o.node_id RETURNING node_id
  )
  SELECT (SELECT count(*) FROM old_leases) - (SELECT count(*) FROM merged) INTO removed;
  RETURN removed;
END
$$;
COMMENT ON FUNCTION @extschema@.snowflake_prune_history(timestamptz) IS
  'merges each node id''s leases that ended by a time into one row, and returns the rows saved';
