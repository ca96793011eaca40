
-- snowflake_checkup() calls this.
CREATE FUNCTION snowflake_sequences_internal.problems() RETURNS TABLE (severity text, problem text, remedy text)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'error', 'nextval is detached from snowflake_sequences, so no sequence gives ids',
    'As a superuser, call snowflake_attach_sequences().'
  WHERE 5 > (SELECT count(*) FROM pg_proc p WHERE p.prosupport = 'snowflake_sequences_internal.support'::regproc)
  UNION ALL
  SELECT 'warning', format('event trigger %s does not always fire', t.evtname),
    format('Run ALTER EVENT TRIGGER %I ENABLE ALWAYS.', t.evtname)
  FROM pg_event_trigger t JOIN pg_proc p ON p.oid = t.evtfoid
  WHERE p.pronamespace = 'snowflake_sequences_internal'::regnamespace AND t.evtenabled <> 'A'
  UNION ALL (
    SELECT 'warning',
      format('column %I of %s is too narrow for the ids of sequence %s', c.column_name, c.relation, q.seqrelid::regclass),
      'Change its type to bigint.'
    FROM pg_sequence q, snowflake_sequences_internal.columns_of(q.seqrelid) c
    WHERE q.seqmax = -9000000000000000002 AND c.is_narrow ORDER BY 2
  ) UNION ALL (
    SELECT 'warning', format('key %I of %s is still local', k.column_name, k.relation),
      CASE WHEN k.is_bigint THEN format('Call snowflake_set_sequence_kind(%L, ''snowflake'').', k.sequence)
        ELSE format('Call snowflake_adopt(%L).', k.relation) END
    FROM snowflake_sequences_internal.local_keys k
    -- One that has been set among the ids counts through those that generators make.
    WHERE (current_setting('snowflake.default_sequence_kind') = 'snowflake'
      OR pg_sequence_last_value(k.sequence) >= snowflake_internal.old_keys_end(snowflake_internal.layout_of(NULL::text))) AND NOT EXISTS (
      SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = ('pg_class'::regclass, k.relation, 'e'))
    ORDER BY 2);
END
$$;
COMMENT ON FUNCTION snowflake_sequences_internal.problems IS 'what could keep a key from getting ids';
