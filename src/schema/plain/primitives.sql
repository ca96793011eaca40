
-- What the shared SQL needs from an edition. native/primitives.sql has the same in C.

CREATE OR REPLACE FUNCTION snowflake_internal.lock_claim() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  LOCK TABLE @extschema@.snowflake_claim IN SHARE UPDATE EXCLUSIVE MODE;
END
$$;
COMMENT ON FUNCTION snowflake_internal.lock_claim() IS
  'lets one transaction at a time change the claim, the layout or a setting';

-- The second setting lets the client hear that a wait for a standby was cut short.
CREATE OR REPLACE FUNCTION snowflake_internal.commit_durably() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF current_setting('synchronous_commit') = 'off' THEN
    SET LOCAL synchronous_commit = on;
  END IF;
  IF current_setting('client_min_messages') = 'error' THEN
    SET LOCAL client_min_messages = warning;
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.commit_durably() IS
  'makes this transaction''s commit synchronous';

CREATE OR REPLACE FUNCTION snowflake_internal.max_clock_skew() RETURNS interval LANGUAGE sql STABLE
  RETURN snowflake_internal.setting('max_clock_skew'::text);
COMMENT ON FUNCTION snowflake_internal.max_clock_skew() IS 'the setting max_clock_skew';

CREATE OR REPLACE FUNCTION snowflake_internal.max_lease() RETURNS interval LANGUAGE sql STABLE
  RETURN snowflake_internal.setting('max_lease'::text);
COMMENT ON FUNCTION snowflake_internal.max_lease() IS 'the setting max_lease';

-- An old snapshot may miss a grant, so there any page of the table counts as one.
CREATE OR REPLACE FUNCTION snowflake_internal.has_grants() RETURNS boolean
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (SELECT FROM @extschema@.node_registry)
    OR (current_setting('transaction_isolation') <> 'read committed'
      AND pg_relation_size('@extschema@.node_registry'::regclass) > 0);
END
$$;
COMMENT ON FUNCTION snowflake_internal.has_grants() IS
  'whether node_registry has a row, at any isolation level';

CREATE OR REPLACE FUNCTION snowflake_internal.try_lock(kind "char", key integer) RETURNS boolean
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' AS $$
DECLARE
  place tid;
BEGIN
  INSERT INTO @extschema@._snowflake_locks VALUES (kind, key) RETURNING ctid INTO place;
  DELETE FROM @extschema@._snowflake_locks WHERE ctid = place;
  RETURN true;
EXCEPTION WHEN lock_not_available THEN
  RETURN false;
END
$$;
COMMENT ON FUNCTION snowflake_internal.try_lock IS
  'locks a node id (n), the gaps in its history (g) or a claim (c), or soon gives up';

CREATE OR REPLACE FUNCTION snowflake_internal.renew_own_leases() RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION snowflake_internal.renew_own_leases IS 'nothing: this database''s lease needs no renewal';

CREATE OR REPLACE FUNCTION snowflake_internal.join_segment(
  name text, start bigint, step integer, stride integer, remainder integer
) RETURNS bigint LANGUAGE sql RETURN NULL::bigint;
COMMENT ON FUNCTION snowflake_internal.join_segment IS 'NULL: there is no shared registry';

CREATE OR REPLACE FUNCTION snowflake_internal.note_new_mark(name text, id bigint, mark bigint, stride integer)
  RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION snowflake_internal.note_new_mark IS 'nothing: this database draws from no segment';

CREATE OR REPLACE FUNCTION snowflake_internal.forget_ranges(name text, id bigint) RETURNS void LANGUAGE sql AS '';
COMMENT ON FUNCTION snowflake_internal.forget_ranges IS 'nothing: this database caches no range';

CREATE OR REPLACE FUNCTION snowflake_internal.nodes_in_use(pool int4range) RETURNS bigint LANGUAGE sql
  RETURN (SELECT count(*) FROM @extschema@.node_registry r
    WHERE r.node_id <@ pool AND r.valid_until > clock_timestamp());
COMMENT ON FUNCTION snowflake_internal.nodes_in_use IS 'how many of a pool''s node ids are leased';

CREATE OR REPLACE FUNCTION snowflake_internal.auto_claim() RETURNS boolean LANGUAGE sql STABLE RETURN false;
COMMENT ON FUNCTION snowflake_internal.auto_claim IS 'false: a draw never claims';

CREATE OR REPLACE FUNCTION snowflake_internal.this_database() RETURNS oid LANGUAGE sql STABLE
  RETURN (SELECT d.oid FROM pg_database d WHERE d.datname = current_database());
COMMENT ON FUNCTION snowflake_internal.this_database IS 'this database''s oid';

CREATE OR REPLACE FUNCTION snowflake_internal.this_place() RETURNS text LANGUAGE sql STABLE
  RETURN concat_ws(' ', snowflake_internal.this_database(), '@extschema@.node_registry'::regclass::oid, current_setting('port'));
COMMENT ON FUNCTION snowflake_internal.this_place IS 'names this database in this server, as far as SQL can';
