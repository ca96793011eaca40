
-- snowflake-adopt: the state of a conversion.
--
-- Each narrow column of a large table gets a bigint twin, which a trigger keeps equal to it. The
-- twins are filled, proved equal by a check constraint, and indexed. One short transaction then
-- swaps them in, and adds the constraints again unvalidated. The last steps validate those.
--
-- The catalog shows how far most of that has come. The rest is JSON in the comment of the trigger's
-- function, the journal: a table would be replicated by a publication of all tables.
--   also, widen_only  the arguments of the first run
--   fill              for each partition, the next page and the end
--   after             the tasks that the swap left

-- The kind is 'alter', 'fill', 'alone' for a statement outside a transaction, or 'swap'.
CREATE TYPE snowflake_internal.task AS (kind text, title text, statements text[], locks oid[]);
COMMENT ON TYPE snowflake_internal.task IS 'one transaction or one fill of snowflake-adopt';

CREATE OR REPLACE FUNCTION snowflake_internal.journal_name(key snowflake_internal.column) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('%s.%I', c.relnamespace::regnamespace, snowflake_internal.twin_name(
      format('adopt_%s.%s', c.relname, key.attname))) FROM pg_class c WHERE c.oid = key.relid);
END
$$;
COMMENT ON FUNCTION snowflake_internal.journal_name IS 'the function that holds a conversion''s state';

CREATE OR REPLACE FUNCTION snowflake_internal.twin_name(original text) RETURNS name
  LANGUAGE sql STABLE STRICT
  RETURN '_snowflake_' || CASE WHEN octet_length(original) <= 52 THEN original
    ELSE encode(substr(sha256(convert_to(original, 'UTF8'::name)), 1, 12), 'hex') END;
COMMENT ON FUNCTION snowflake_internal.twin_name IS 'the name of a temporary object';

CREATE OR REPLACE FUNCTION snowflake_internal.journal(key snowflake_internal.column) RETURNS jsonb
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  journal oid := to_regprocedure(snowflake_internal.journal_name(key) || '()');
  owner regrole := (SELECT p.proowner FROM pg_proc p WHERE p.oid = journal);
BEGIN
  -- The journal holds statements, which must not run with more rights than their writer has.
  IF NOT pg_has_role(owner, current_user, 'MEMBER') THEN
    RAISE insufficient_privilege USING
      MESSAGE = format('the conversion of %s was started by %s', key.relid::regclass, owner),
      HINT = 'Connect as that role.';
  END IF;
  RETURN obj_description(journal, 'pg_proc')::jsonb;
END
$$;
COMMENT ON FUNCTION snowflake_internal.journal IS 'a conversion''s state, or NULL';

CREATE OR REPLACE FUNCTION snowflake_internal.note(key snowflake_internal.column, change jsonb)
  RETURNS void LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  EXECUTE format('COMMENT ON FUNCTION %s() IS %L', snowflake_internal.journal_name(key),
    coalesce(snowflake_internal.journal(key), '{}') || change);
END
$$;
COMMENT ON FUNCTION snowflake_internal.note IS 'replaces entries of the journal';

-- A later run that lacks an argument of the first must not skip a column, or switch the default.
CREATE OR REPLACE FUNCTION snowflake_internal.online_request(
  relation regclass, id_column name, also text[], widen_only boolean, force boolean, schemas name[]
) RETURNS snowflake_internal.request
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  column_name name := coalesce(id_column, snowflake_internal.generated_key(relation));
  journal jsonb := snowflake_internal.journal(
    snowflake_internal.adopt_key(relation, column_name));
BEGIN
  RETURN snowflake_internal.adopt_request(relation, column_name,
    also || ARRAY(SELECT jsonb_array_elements_text(journal -> 'also')),
    widen_only OR (journal -> 'widen_only')::boolean IS TRUE, force, schemas);
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_request IS 'the arguments of snowflake-adopt, validated';

CREATE OR REPLACE FUNCTION snowflake_internal.generated_key(relation regclass) RETURNS name
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT min(a.attname::text) FROM pg_constraint k
    JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
    LEFT JOIN pg_attrdef f ON (f.adrelid, f.adnum) = (a.attrelid, a.attnum)
    WHERE k.conrelid = relation AND k.contype = 'p' AND a.attgenerated = ''
      AND snowflake_internal.base_type(a.atttypid) = ANY ('{int2,int4,int8}'::regtype[])
      AND (a.attidentity <> '' OR pg_get_expr(f.adbin, f.adrelid) ~ '\w"?[(]')
      AND NOT EXISTS (SELECT FROM pg_constraint r WHERE r.conrelid = relation AND r.contype = 'f'
        AND a.attnum = ANY (r.conkey) AND r.confrelid <> relation)
    HAVING count(*) = 1);
END
$$;
COMMENT ON FUNCTION snowflake_internal.generated_key IS
  'the one column of a primary key that a sequence or a function fills, or NULL';
