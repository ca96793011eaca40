
-- The objects pass to the bootstrap superuser, who stays one and whose objects REASSIGN OWNED never
-- moves: whoever owned them could change what every nextval() runs. Rights that ALTER DEFAULT
-- PRIVILEGES gave are taken back.
DO $$
DECLARE
  item record;
  grantee text;
BEGIN
  FOR item IN
    SELECT o.type, o.identity, coalesce(p.proacl, c.relacl, n.nspacl) AS rights FROM pg_extension e
    JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = (e.tableoid, e.oid, 'e')
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (d.classid, d.objid)
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
    LEFT JOIN pg_namespace n ON (n.tableoid, n.oid) = (d.classid, d.objid), pg_identify_object(d.classid, d.objid, 0) o
    WHERE e.extname = 'snowflake_sequences' AND o.type <> 'type' ORDER BY o.type = 'event trigger'
  LOOP
    -- First, or a dump would take the new owner's rights for a change.
    EXECUTE format('ALTER %s %s OWNER TO %s', item.type, item.identity, 10::regrole);
    FOR grantee IN
      SELECT 'PUBLIC' WHERE item.type <> 'event trigger'
      UNION
      SELECT a.grantee::regrole::text FROM aclexplode(item.rights) a WHERE a.grantee NOT IN (0, 10, a.grantor)
    LOOP
      EXECUTE format('REVOKE ALL ON %s %s FROM %s', replace(item.type, 'view', 'table'), item.identity, grantee);
    END LOOP;
  END LOOP;
END
$$;

-- Every right that snowflake_sequences gives. These run with their caller's rights, or check them.
GRANT USAGE ON SCHEMA snowflake_sequences_internal TO PUBLIC;
GRANT SELECT ON snowflake_sequences_internal.witness, snowflake_sequences_internal.local_keys TO PUBLIC;
GRANT EXECUTE ON FUNCTION @extschema@.snowflake_set_sequence_kind(regclass, text),
  snowflake_sequences_internal.nextval, snowflake_sequences_internal.nextval_for_copy,
  snowflake_sequences_internal.currval, snowflake_sequences_internal.lastval,
  snowflake_sequences_internal.setval(regclass, bigint), snowflake_sequences_internal.setval(regclass, bigint, boolean),
  snowflake_sequences_internal.columns_of, snowflake_sequences_internal.check_for_snowflake,
  snowflake_sequences_internal.check_for_local, snowflake_sequences_internal.is_serial,
  snowflake_sequences_internal.set_kind, snowflake_sequences_internal.convert_new_keys,
  snowflake_sequences_internal.check_for_numbering
TO PUBLIC;

-- Replication tools replay DDL with session_replication_role set to replica.
ALTER EVENT TRIGGER snowflake_sequences_before ENABLE ALWAYS;
ALTER EVENT TRIGGER snowflake_sequences_after ENABLE ALWAYS;

SELECT @extschema@.snowflake_attach_sequences();
