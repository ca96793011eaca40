
-- snowflake.default_sequence_kind, and the event triggers. See events.cpp.

-- A key is in the primary key or is named id. Any other column may be an invoice's number. A sequence
-- whose maximum is below zero has been marked, or retired by snowflake_adopt.
CREATE VIEW snowflake_sequences_internal.local_keys AS
  SELECT q.seqrelid::regclass AS sequence, a.attrelid::regclass AS relation, a.attname AS column_name,
    a.atttypid = 'int8'::regtype AS is_bigint,
    q.seqmax = 9223372036854775807 AND q.seqincrement > 0 AND NOT q.seqcycle AS is_unbounded
  FROM pg_sequence q
  JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_class'::regclass, q.seqrelid, 'pg_class'::regclass)
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
  JOIN pg_class c ON c.oid = a.attrelid
  WHERE d.deptype IN ('a', 'i') AND q.seqmax > 0 AND c.relpersistence <> 't' AND (a.attname = 'id' OR EXISTS (
    SELECT FROM pg_constraint k WHERE k.conrelid = a.attrelid AND k.contype = 'p' AND a.attnum = ANY (k.conkey)));
COMMENT ON VIEW snowflake_sequences_internal.local_keys IS 'the keys that a local sequence fills';

-- Numbering the rows again reaches every heir, and no other column.
CREATE FUNCTION snowflake_sequences_internal.check_for_numbering(key snowflake_sequences_internal.local_keys, added_columns name[])
  RETURNS void LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  reason text;
BEGIN
  SELECT format('%s has such a column already, or is a foreign table.', c.relation) INTO reason
  FROM snowflake_sequences_internal.columns_of(key.sequence) c
  JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.relation, c.column_name) JOIN pg_class r ON r.oid = c.relation
  WHERE c.relation <> key.relation AND a.attinhcount > 0 AND (a.attislocal OR a.attinhcount > 1 OR r.relkind = 'f')
  UNION ALL
  SELECT format('Column %I may take its value from the key.', a.attname)
  FROM pg_attrdef f JOIN pg_attribute a ON (a.attrelid, a.attnum) = (f.adrelid, f.adnum),
    pg_get_expr(f.adbin, f.adrelid) expression
  WHERE f.adrelid = key.relation AND a.attname = ANY (added_columns) AND a.attname <> key.column_name AND (
    -- A sequence that is found only when the default runs has no dependency.
    expression ~ '\m(curr|last)val\(|\mnextval\((?!'')'
    OR EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid) = (f.tableoid, f.oid) AND (
      (d.refclassid, d.refobjid) = ('pg_class'::regclass, key.sequence) OR (d.refclassid, d.refobjid) IN (
        SELECT p.tableoid, p.oid FROM pg_proc p WHERE p.provolatile <> 'i' AND p.probin IS NULL)))
    OR a.attgenerated <> '' AND f.adbin::text ~ format(':varattno %s ', (
      SELECT k.attnum FROM pg_attribute k WHERE (k.attrelid, k.attname) = (key.relation, key.column_name))));
  IF FOUND THEN
    RAISE feature_not_supported USING MESSAGE = format('the rows of %s cannot get Snowflake ids', key.relation),
      DETAIL = reason, HINT = 'Add the key by itself. Or add it with snowflake.default_sequence_kind = local, '
        'and then call snowflake_set_sequence_kind(), which leaves the old rows their small keys.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_sequences_internal.check_for_numbering IS 'refuses a new key whose rows must keep their numbers';

-- A dump makes the column, then its sequence, then the tie between them, and last the primary key.
-- Returns the statements that number a new key's rows again. They rebuild the table's indexes, whose
-- functions may need the user's search_path.
CREATE FUNCTION snowflake_sequences_internal.convert_new_keys(
  makes_columns boolean, added_columns name[], old_columns name[], makes_primary_key boolean, ties_sequence boolean,
  is_restoring boolean
) RETURNS SETOF text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  candidate record;
  key snowflake_sequences_internal.local_keys;
  has_numbered_rows boolean;
  reason text;
  remedy text;
BEGIN
  FOR candidate IN
    SELECT found.sequence, bool_or(found.is_new) AS is_new FROM pg_event_trigger_ddl_commands() c, LATERAL (
      SELECT c.objid, true WHERE c.command_tag = 'CREATE SEQUENCE' OR ties_sequence
      UNION ALL
      SELECT d.objid, false FROM pg_depend d JOIN pg_constraint k ON k.conrelid = d.refobjid AND k.contype = 'p'
      WHERE makes_primary_key AND (d.refclassid, d.refobjid) = (c.classid, c.objid)
        AND d.classid = 'pg_class'::regclass AND d.refobjsubid = ANY (k.conkey)
    ) found (sequence, is_new) GROUP BY 1 ORDER BY 1
  LOOP
    SELECT * INTO key FROM snowflake_sequences_internal.local_keys k
    WHERE k.sequence::oid = candidate.sequence AND k.is_bigint AND k.is_unbounded;
    CONTINUE WHEN NOT FOUND;
    has_numbered_rows := pg_sequence_last_value(key.sequence) IS NOT NULL;
    IF makes_columns AND candidate.is_new AND key.column_name <> ALL (old_columns) THEN
      PERFORM snowflake_sequences_internal.set_kind(key.sequence, 'snowflake');
      -- ADD COLUMN has numbered the old rows from 1, as it would on every other server.
      IF has_numbered_rows THEN
        PERFORM snowflake_sequences_internal.check_for_numbering(key, added_columns);
        RETURN NEXT format('ALTER TABLE %s ALTER %I TYPE bigint USING pg_catalog.nextval(%L::pg_catalog.regclass)',
          key.relation, key.column_name, key.sequence);
      END IF;
    -- A key that is in use is not new, though adoption or a restore makes its primary key again.
    ELSIF NOT has_numbered_rows THEN
      -- A refusal here would cost a restored table its identity or its primary key.
      BEGIN
        PERFORM snowflake_sequences_internal.set_kind(key.sequence, 'snowflake');
      EXCEPTION WHEN datatype_mismatch OR feature_not_supported OR data_exception THEN
        GET STACKED DIAGNOSTICS reason = PG_EXCEPTION_DETAIL, remedy = PG_EXCEPTION_HINT;
        RAISE WARNING USING MESSAGE = format('sequence %s stays local', key.sequence), DETAIL = reason, HINT = remedy;
      END;
    ELSIF is_restoring THEN
      RAISE WARNING USING MESSAGE = format('sequence %s stays local', key.sequence),
        DETAIL = 'It was in use before it was known to fill a key.', HINT = 'Call snowflake_set_sequence_kind().';
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_sequences_internal.convert_new_keys IS
  'gives kind snowflake to the keys that the running command has made';

CREATE FUNCTION snowflake_sequences_internal.before_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_sequences_before_ddl';
COMMENT ON FUNCTION snowflake_sequences_internal.before_ddl IS 'keeps the marks, and restores pg_proc before a drop';

CREATE FUNCTION snowflake_sequences_internal.after_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_sequences_after_ddl';
COMMENT ON FUNCTION snowflake_sequences_internal.after_ddl IS 'sees to new keys, and to pg_upgrade';

CREATE EVENT TRIGGER snowflake_sequences_before ON ddl_command_start
  WHEN TAG IN ('ALTER SEQUENCE', 'DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED')
  EXECUTE FUNCTION snowflake_sequences_internal.before_ddl();
COMMENT ON EVENT TRIGGER snowflake_sequences_before IS 'internal: keeps the marks, and restores pg_proc before a drop';

CREATE EVENT TRIGGER snowflake_sequences_after ON ddl_command_end
  WHEN TAG IN ('CREATE TABLE', 'ALTER TABLE', 'CREATE SEQUENCE', 'ALTER SEQUENCE', 'CREATE SCHEMA', 'ALTER EXTENSION')
  EXECUTE FUNCTION snowflake_sequences_internal.after_ddl();
COMMENT ON EVENT TRIGGER snowflake_sequences_after IS 'internal: sees to new keys, and to pg_upgrade';
