
DO $$
BEGIN
  PERFORM snowflake_internal.restore_rights((SELECT e.grants FROM snowflake_internal.earlier e));
  DROP TABLE snowflake_internal.earlier;
END
$$;

-- Views and SQL bodies bind their names as they are created, when someone else's function in
-- the schema could be a better match than ours.
DO $$
DECLARE
  intruder text;
BEGIN
  WITH RECURSIVE ours (classid, objid) AS (
    SELECT * FROM snowflake_internal.members()
    UNION
    SELECT d.classid, d.objid FROM pg_depend d
    JOIN ours ON (d.refclassid, d.refobjid) = (ours.classid, ours.objid)
    WHERE d.deptype IN ('i', 'a')
  )
  SELECT pg_describe_object(d.refclassid, d.refobjid, 0) INTO intruder
  FROM pg_depend d JOIN ours USING (classid, objid)
  WHERE d.refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
    AND (d.refclassid, d.refobjid) NOT IN (TABLE ours);
  IF FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = format('cannot install beside %s', intruder),
      DETAIL = 'Snowflake would call it in place of its own, with its owner''s rights.',
      HINT = 'Install snowflake in a schema of its own.';
  END IF;
END
$$;
