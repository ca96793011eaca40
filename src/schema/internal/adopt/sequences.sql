
-- snowflake_adopt: the sequences that gave a key its values.

-- The tie is 'i' for an identity's sequence, 'a' for an owned one, and 'n' for one in the default.
-- pgEdge's extension clears a column's identity by hand, and leaves the sequence tied to it.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_sequences(scope snowflake_internal.scope)
  RETURNS TABLE (sequence oid, relid oid, attname name, tie "char", is_identity boolean)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT s.seqrelid, k.relid, k.attname, d.deptype, a.attidentity <> '' FROM unnest(scope.keys) k
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.relid, k.attnum)
  JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, k.relid, k.attnum)
  JOIN pg_sequence s ON (d.classid, d.objid) = ('pg_class'::regclass, s.seqrelid)
  UNION
  SELECT s.seqrelid, k.relid, k.attname, d.deptype, false FROM unnest(scope.keys) k
  JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (k.relid, k.attnum)
  JOIN pg_depend d ON (d.classid, d.objid) = (f.tableoid, f.oid)
  JOIN pg_sequence s ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, s.seqrelid);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_sequences IS 'the sequences behind the keys';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_sharers(scope snowflake_internal.scope)
  RETURNS TABLE (sequence oid, is_identity boolean, sharer text)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH own AS MATERIALIZED (SELECT * FROM snowflake_internal.adopt_sequences(scope) WHERE NOT scope.widen_only)
  SELECT s.sequence, s.is_identity, snowflake_internal.describe(d.classid, d.objid, 0)
  FROM own s JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, s.sequence)
  WHERE d.deptype = 'n' AND (d.classid, d.objid) NOT IN (
    SELECT f.tableoid, f.oid FROM unnest(scope.keys) k JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (k.relid, k.attnum))
  UNION
  SELECT s.sequence, false, pg_describe_object(d.refclassid, d.refobjid, d.refobjsubid)
  FROM own s JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_class'::regclass, s.sequence, 'i')
  WHERE (d.refobjid, d.refobjsubid) NOT IN (SELECT k.relid, k.attnum::integer FROM unnest(scope.keys) k);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_sharers IS 'what else uses a key''s sequences';

CREATE OR REPLACE FUNCTION snowflake_internal.identity_steps(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER TABLE %s ALTER %I DROP IDENTITY', s.relid::regclass, s.attname), false,
    format('drops %s', s.sequence::regclass)
  FROM snowflake_internal.adopt_sequences(scope) s
  WHERE s.is_identity AND NOT scope.widen_only AND scope.set_kind IS NULL ORDER BY 1;
END
$$;
COMMENT ON FUNCTION snowflake_internal.identity_steps IS 'makes room for the new default';

-- These follow the widening of the columns. The fence parks a sequence, used up, far below zero, so that
-- nextval and setval fail. Rails sets an owned sequence when it loads fixtures, so there it has no owner.
CREATE OR REPLACE FUNCTION snowflake_internal.switch_steps(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  fence CONSTANT bigint := -9000000000000000001;
  is_rails boolean := EXISTS (SELECT FROM pg_class c WHERE c.relname = 'ar_internal_metadata');
  marked oid[];
BEGIN
  IF scope.widen_only THEN
    RETURN QUERY
    SELECT DISTINCT format('ALTER SEQUENCE %s AS bigint%s', s.sequence::regclass,
      CASE WHEN q.seqmax IN (32767, 2147483647) THEN ' NO MAXVALUE' END), false, NULL::text
    FROM snowflake_internal.adopt_sequences(scope) s JOIN pg_sequence q ON q.seqrelid = s.sequence
    WHERE q.seqtypid <> 'bigint'::regtype OR q.seqmax IN (32767, 2147483647) ORDER BY 1;
    RETURN;
  END IF;

  -- With snowflake_sequences, a key that has a sequence keeps its default.
  SELECT array_agg(s.relid) INTO marked FROM snowflake_internal.adopt_sequences(scope) s
  JOIN unnest(scope.switching) k ON (k.relid, k.attname) = (s.relid, s.attname)
  WHERE scope.set_kind IS NOT NULL AND (s.is_identity OR s.tie = 'n' AND snowflake_internal.default(k) LIKE 'nextval(%');
  RETURN QUERY
  SELECT DISTINCT format('SELECT %s(%L::regclass, %L)', scope.set_kind, s.sequence::regclass, 'snowflake'), false,
    'the sequence gives Snowflake ids from now on'
  FROM snowflake_internal.adopt_sequences(scope) s WHERE s.relid = ANY (marked) AND s.tie <> 'a' ORDER BY 1;
  RETURN QUERY
  SELECT format('ALTER TABLE %s ALTER %I SET DEFAULT %s', k.relid::regclass, k.attname,
      CASE WHEN snowflake_internal.is_adopted(k) THEN old_default ELSE '@extschema@.snowflake_id()' END),
    false, 'was ' || old_default
  FROM unnest(scope.switching) k, snowflake_internal.default(k) old_default WHERE (k.relid = ANY (marked)) IS NOT TRUE;

  RETURN QUERY
  SELECT t.statement, false, t.note
  FROM (SELECT s.sequence::regclass, bool_or(s.tie = 'a') AS is_owned FROM snowflake_internal.adopt_sequences(scope) s
    GROUP BY s.sequence HAVING NOT bool_or(s.is_identity OR s.relid = ANY (coalesce(marked, '{}')))) s
  JOIN pg_sequence q ON q.seqrelid = s.sequence AND q.seqmax > fence, LATERAL (VALUES
    (1, format('ALTER SEQUENCE %s AS bigint INCREMENT 1 MINVALUE %s MAXVALUE %s START %3$s RESTART NO CYCLE%s', s.sequence,
      fence - 1, fence, CASE WHEN is_rails AND s.is_owned THEN ' OWNED BY NONE' END), 'fenced: nextval fails from now on'),
    (2, format('SELECT setval(%L, %s)', s.sequence, fence), NULL)) t(n, statement, note)
  WHERE s.sequence NOT IN (SELECT h.sequence FROM snowflake_internal.adopt_sharers(scope) h)
  ORDER BY s.sequence::text COLLATE "C", t.n;
END
$$;
COMMENT ON FUNCTION snowflake_internal.switch_steps IS 'gives the keys new ids, or widens their sequences';
