
-- snowflake-adopt: waiting out the snapshots that are older than the fill, to which the twins are NULL.
--
-- A marker table gets one row after the fill. VACUUM calls its page visible to all only when no such
-- snapshot is left here, in a slot or on a standby with feedback. Any other standby must end its older
-- queries before it replays that, and so before it replays the swap.

CREATE OR REPLACE FUNCTION snowflake_internal.marker_name(key snowflake_internal.column) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT format('%s._snowflake_marker_%s', c.relnamespace::regnamespace, md5(snowflake_internal.journal_name(key)))
    FROM pg_class c WHERE c.oid = key.relid);
END
$$;
COMMENT ON FUNCTION snowflake_internal.marker_name IS 'the table that shows when old snapshots have ended';

CREATE OR REPLACE FUNCTION snowflake_internal.wait_tasks(key snowflake_internal.column, twinned snowflake_internal.column[])
  RETURNS SETOF snowflake_internal.task LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  marker text := snowflake_internal.marker_name(key);
  proved text;
  is_filled boolean;
BEGIN
  SELECT md5(string_agg(p.relid || p.name::text, '' ORDER BY p.relid)), bool_and(p.is_valid IS TRUE) INTO proved, is_filled
  FROM snowflake_internal.proofs(twinned) p;
  IF proved IS NULL OR is_filled AND proved = snowflake_internal.journal(key) ->> 'waited' THEN
    RETURN;
  END IF;
  -- A row that is written while its table is unlogged reaches no subscriber.
  RETURN QUERY VALUES
    ('alter', 'mark the end of the fill', ARRAY['DROP TABLE IF EXISTS ' || marker,
      format('CREATE UNLOGGED TABLE %s AS SELECT true AS is_filled', marker), format('ALTER TABLE %s SET LOGGED', marker)], NULL::oid[]),
    ('wait', 'wait for older snapshots', ARRAY[marker], NULL),
    ('alter', 'remove the mark', ARRAY['DROP TABLE ' || marker,
      snowflake_internal.note_statement(key, jsonb_build_object('waited', proved))], NULL);
END
$$;
COMMENT ON FUNCTION snowflake_internal.wait_tasks IS 'the wait for older snapshots, unless it is over';

CREATE OR REPLACE FUNCTION snowflake_internal.older_snapshots(marker regclass) RETURNS text
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT coalesce((
      SELECT string_agg(h.name, ', ' ORDER BY h.name) FROM (
        SELECT concat(CASE WHEN a.datid IS NULL THEN 'the standby of ' END, 'process ', a.pid,
          ' (' || nullif(concat_ws(', ', a.usename, nullif(a.application_name, '')), '') || ')'),
          greatest(age(a.backend_xid), CASE WHEN a.datname IS NULL OR a.datname = current_database() THEN age(a.backend_xmin) END)
        FROM pg_stat_activity a WHERE a.pid <> pg_backend_pid()
        UNION ALL SELECT format('replication slot %I', s.slot_name), age(s.xmin) FROM pg_replication_slots s
        UNION ALL SELECT format('prepared transaction %L', p.gid), age(p.transaction) FROM pg_prepared_xacts p
      ) h(name, age) WHERE h.age >= age(c.xmin)), 'a transaction that has just ended, or vacuum_defer_cleanup_age')
    FROM pg_class c WHERE c.oid = marker AND c.relallvisible = 0);
END
$$;
COMMENT ON FUNCTION snowflake_internal.older_snapshots IS 'who keeps the marker from being visible to all, or NULL';
