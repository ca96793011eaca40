
-- The triggers on this edition's tables.

-- A clone that follows its original by logical replication has the original's life on record until it grants or
-- draws itself. The rows of that life keep it up to date for when it takes over. None may end a lease.
CREATE OR REPLACE FUNCTION snowflake_internal.is_from_original(before jsonb, after jsonb) RETURNS boolean
  LANGUAGE sql RETURN (after ->> 'life')::bigint = pg_sequence_last_value('@extschema@._snowflake_life'::regclass)
    -- The first copy of a table would meet the rows that are here.
    AND EXISTS (SELECT FROM pg_stat_subscription s WHERE s.pid = pg_backend_pid() AND s.relid IS NULL)
    AND ((after ->> 'valid_until')::timestamptz < (before ->> 'valid_until')::timestamptz
      OR (after ->> 'node_id')::integer <@ snowflake_internal.own_nodes()) IS NOT TRUE;
COMMENT ON FUNCTION snowflake_internal.is_from_original IS 'whether a replicated row is this registry''s own';

CREATE OR REPLACE FUNCTION snowflake_internal.guard() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  is_replicated boolean := false;
BEGIN
  -- The setting alone proves nothing: people set it to skip triggers, and a grant must never vanish.
  -- An unlogged table is never replicated, so a write to it comes from a draw.
  IF current_setting('session_replication_role') = 'replica' AND TG_TABLE_NAME <> '_snowflake_sign_of_life' THEN
    is_replicated := EXISTS (SELECT FROM pg_stat_subscription WHERE pid = pg_backend_pid());
  END IF;
  IF is_replicated AND TG_LEVEL = 'ROW' THEN
    RETURN CASE WHEN snowflake_internal.is_from_original(to_jsonb(OLD), to_jsonb(NEW)) THEN NEW END;
  -- Privileges are not enough: GRANT ALL ON ALL TABLES and pg_write_all_data reach these tables.
  ELSIF is_replicated OR NOT pg_has_role(snowflake_internal.owner(), 'USAGE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('permission denied for table %s', TG_TABLE_NAME),
      DETAIL = 'A change to it could lead to duplicate ids.', HINT = 'Use the functions of snowflake.';
  END IF;
  RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
END
$$;
COMMENT ON FUNCTION snowflake_internal.guard IS
  'refuses direct writes, and discards those that logical replication brings from another registry';

-- The generator never looks at its row, so it would go on drawing after the node id was given away.
CREATE OR REPLACE FUNCTION snowflake_internal.guard_own_lease() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  held int4range;
BEGIN
  -- A heartbeat takes nothing away, and must not wait for a claim that is under way.
  IF NEW.token_hash = OLD.token_hash AND NEW.node_id = OLD.node_id AND NEW.valid_until >= OLD.valid_until THEN
    -- The generator may have moved to a lapsed lease's node id, which node_registry does not show yet.
    IF OLD.valid_until <= clock_timestamp() AND NEW.valid_until > OLD.valid_until THEN
      IF OLD.node_id <@ snowflake_internal.own_nodes() THEN
        PERFORM snowflake_internal.refuse_lost_lease();
      END IF;
    END IF;
    RETURN NULL;
  END IF;
  held := snowflake_internal.own_nodes();
  IF held IS NOT NULL AND (TG_OP = 'TRUNCATE' OR OLD.node_id <@ held AND OLD.token_hash = (SELECT snowflake_internal.own_hash(c) FROM @extschema@.snowflake_claim c)) THEN
    RAISE object_in_use USING MESSAGE = format('node id %s is held by this database itself', lower(held)),
      DETAIL = 'It would go on making ids.', HINT = 'Call snowflake_release_node() instead.';
  END IF;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.guard_own_lease IS 'keeps the lease of this database''s claim';

CREATE OR REPLACE FUNCTION snowflake_internal.follow_layout() RETURNS trigger
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  layout @extschema@.snowflake_layout :=
    coalesce((SELECT s.layout::text FROM @extschema@.snowflake_registry_settings s), 'default');
BEGIN
  IF layout OPERATOR(@extschema@.=) @extschema@.snowflake_current_layout() THEN
    RETURN NULL;
  ELSIF snowflake_internal.has_claim() THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'cannot change the layout: it is frozen by the first grant',
      HINT = 'Its ids would decode differently. Use a new database for another layout.';
  END IF;
  PERFORM snowflake_internal.keep_layout(layout);
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION snowflake_internal.follow_layout IS 'makes functions go by the stored layout';

DO $$
DECLARE
  member regclass;
BEGIN
  FOR member IN
    SELECT c.oid FROM snowflake_internal.members() m
    JOIN pg_class c ON (c.tableoid, c.oid) = (m.classid, m.objid) WHERE c.relkind = 'r'
  LOOP
    EXECUTE format($sql$
      CREATE OR REPLACE TRIGGER guard_rows BEFORE INSERT OR UPDATE OR DELETE ON %1$s
        FOR EACH ROW EXECUTE FUNCTION snowflake_internal.guard();
      CREATE OR REPLACE TRIGGER guard_truncate BEFORE TRUNCATE ON %1$s
        EXECUTE FUNCTION snowflake_internal.guard();
      ALTER TABLE %1$s ENABLE ALWAYS TRIGGER guard_rows, ENABLE ALWAYS TRIGGER guard_truncate
    $sql$, member);
  END LOOP;
END
$$;

CREATE OR REPLACE TRIGGER guard_own_lease AFTER UPDATE OR DELETE ON @extschema@.node_registry
  FOR EACH ROW EXECUTE FUNCTION snowflake_internal.guard_own_lease();
CREATE OR REPLACE TRIGGER guard_own_lease_truncate AFTER TRUNCATE ON @extschema@.node_registry
  EXECUTE FUNCTION snowflake_internal.guard_own_lease();
ALTER TABLE @extschema@.node_registry
  ENABLE ALWAYS TRIGGER guard_own_lease, ENABLE ALWAYS TRIGGER guard_own_lease_truncate;
CREATE OR REPLACE TRIGGER follow_layout AFTER INSERT OR UPDATE OR DELETE
  ON @extschema@.snowflake_registry_settings
  FOR EACH ROW EXECUTE FUNCTION snowflake_internal.follow_layout();
ALTER TABLE @extschema@.snowflake_registry_settings ENABLE ALWAYS TRIGGER follow_layout;
