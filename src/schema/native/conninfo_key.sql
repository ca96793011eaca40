
-- The key to the stored connection strings is an option of the user mapping of server snowflake_key.
-- That is in a catalog, so a standby and pg_upgrade get it, and no publication does. pg_dump skips it
-- with its server. pg_read_all_data can read it, but row security hides what it opens.

-- A user mapping cannot belong to an extension, so DROP EXTENSION would ask for CASCADE. Tying it to
-- its server once would not last through pg_upgrade. This is not in C, whose library may be gone.
CREATE OR REPLACE FUNCTION snowflake_internal.tie_key() RETURNS event_trigger
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  UPDATE pg_depend d SET deptype = 'a' FROM pg_foreign_server s
  WHERE s.srvname = 'snowflake_key' AND (d.refclassid, d.refobjid) = (s.tableoid, s.oid)
    AND d.classid = 'pg_user_mapping'::regclass AND d.deptype = 'n';
END
$$;
COMMENT ON FUNCTION snowflake_internal.tie_key IS 'makes the key go when its server does';

DROP EVENT TRIGGER IF EXISTS snowflake_tie_key;
CREATE EVENT TRIGGER snowflake_tie_key ON ddl_command_start WHEN TAG IN ('DROP EXTENSION', 'DROP OWNED')
  EXECUTE FUNCTION snowflake_internal.tie_key();
COMMENT ON EVENT TRIGGER snowflake_tie_key IS 'internal: lets the key go with the extension';
ALTER EVENT TRIGGER snowflake_tie_key ENABLE ALWAYS;
DO $$ BEGIN EXECUTE format('ALTER EVENT TRIGGER snowflake_tie_key OWNER TO %s', 10::regrole); END $$;
