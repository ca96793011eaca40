
-- snowflake-adopt: the state of a conversion.
--
-- Each narrow column of a table that has rows gets a bigint twin, which a trigger keeps equal to it. The
-- twins are filled, proved equal by a check constraint, and indexed. Once no snapshot is older than the
-- fill, one short transaction swaps them in, and adds the constraints again unvalidated. The last steps
-- validate those. No row is ever rewritten in place: an older snapshot would see its table empty.
--
-- The catalog shows how far most of that has come. The rest is JSON in the comment of the trigger's
-- function, the journal: a table would be replicated by a publication of all tables. No batch writes it.
--   keys, also, widen_only, accept, move_columns  the arguments of the runs so far
--   waited  the proofs for which the older snapshots have ended
--   after   the tasks that the swap left

-- The kind is 'alter', 'fill', 'wait', 'alone' for a statement outside a transaction, 'swap' or 'after'.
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

CREATE OR REPLACE FUNCTION snowflake_internal.journals() RETURNS SETOF oid
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT p.oid FROM pg_proc p WHERE p.proname ~ '^_snowflake_(adopt_.*\.|[0-9a-f]{24}$)' AND p.prorettype = 'trigger'::regtype;
END
$$;
COMMENT ON FUNCTION snowflake_internal.journals IS 'the journals of all unfinished conversions';

-- A later run that lacks an argument of the first must not skip a column, or switch the default.
CREATE OR REPLACE FUNCTION snowflake_internal.online_request(
  relations oid[], id_column name, also text[], widen_only boolean, force boolean, accept text[],
  move_columns boolean, also_suggested boolean, schemas name[]
) RETURNS snowflake_internal.request
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  keys snowflake_internal.column[] := ARRAY(
    SELECT snowflake_internal.adopt_key(r, coalesce(id_column, snowflake_internal.generated_key(r))) FROM unnest(relations) r);
  begun snowflake_internal.column;
  journal jsonb;
  request snowflake_internal.request;
BEGIN
  -- A journal is named after the first of its keys.
  begun := coalesce(
    (SELECT k FROM unnest(keys) k WHERE to_regprocedure(snowflake_internal.journal_name(k) || '()') IS NOT NULL LIMIT 1),
    (SELECT snowflake_internal.find_column(listed ->> 0, schemas)
      FROM snowflake_internal.journals() j, jsonb_extract_path(obj_description(j, 'pg_proc')::jsonb, 'keys') listed
      WHERE listed ?| snowflake_internal.column_names(keys) LIMIT 1));
  journal := snowflake_internal.journal(begun);
  request := snowflake_internal.adopt_request(
    ARRAY(SELECT DISTINCT k FROM unnest(keys || ARRAY(SELECT snowflake_internal.find_column(name, schemas)
      FROM jsonb_array_elements_text(journal -> 'keys') name)) k),
    also || ARRAY(SELECT jsonb_array_elements_text(journal -> 'also')),
    widen_only OR (journal -> 'widen_only')::boolean IS TRUE, force,
    accept || ARRAY(SELECT jsonb_array_elements_text(journal -> 'accept')), schemas);
  request.key := coalesce(begun, keys[1]);
  request.move_columns := move_columns OR (journal -> 'move_columns')::boolean IS TRUE;
  IF also_suggested THEN
    request.also := request.also || ARRAY(
      SELECT DISTINCT l.loose FROM snowflake_internal.lookalikes(request.keys,
        ARRAY(SELECT h FROM snowflake_internal.adopt_carriers(request.keys || request.also) h)) l
      JOIN pg_class t ON t.oid = (l.loose).relid
      WHERE pg_has_role(t.relowner, 'USAGE') AND NOT snowflake_internal.accepts(request, l.name));
  END IF;
  RETURN request;
END
$$;
COMMENT ON FUNCTION snowflake_internal.online_request IS 'the arguments of snowflake-adopt, validated';

CREATE OR REPLACE FUNCTION snowflake_internal.column_names(columns snowflake_internal.column[]) RETURNS text[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT DISTINCT format('%s.%I', c.relid::regclass, c.attname) FROM unnest(columns) c ORDER BY 1);
END
$$;
COMMENT ON FUNCTION snowflake_internal.column_names IS 'columns as also takes them';

CREATE OR REPLACE FUNCTION snowflake_internal.note_statement(key snowflake_internal.column, change jsonb) RETURNS text
  LANGUAGE sql STABLE STRICT
  RETURN pg_catalog.format('SELECT snowflake_internal.note(%L::snowflake_internal.column, %L::jsonb)', key, change);
COMMENT ON FUNCTION snowflake_internal.note_statement IS 'a call of note';

-- They are none if the journal is as it should be.
CREATE OR REPLACE FUNCTION snowflake_internal.journal_statements(
  request snowflake_internal.request, twinned snowflake_internal.column[]
) RETURNS text[] LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  name text := snowflake_internal.journal_name(request.key) || '()';
  body text := concat('BEGIN ', (
    SELECT string_agg(DISTINCT format('IF %L = ANY (TG_ARGV) THEN NEW.%I := NEW.%1$I; END IF; ',
      t.attname, snowflake_internal.twin_name(t.attname::text)), '') FROM unnest(twinned) t), 'RETURN NEW; END');
  arguments jsonb := jsonb_build_object('widen_only', request.widen_only, 'move_columns', request.move_columns,
    'keys', snowflake_internal.column_names(ARRAY[request.key]) || snowflake_internal.column_names(request.keys),
    'also', snowflake_internal.column_names(request.also), 'accept', request.accept);
BEGIN
  IF snowflake_internal.journal(request.key) @> arguments
    AND body = (SELECT p.prosrc FROM pg_proc p WHERE p.oid = to_regprocedure(name))
  THEN
    RETURN '{}'::text[];
  END IF;
  RETURN ARRAY[format('CREATE OR REPLACE FUNCTION %s RETURNS trigger LANGUAGE plpgsql AS %L', name, body),
    snowflake_internal.note_statement(request.key, arguments)];
END
$$;
COMMENT ON FUNCTION snowflake_internal.journal_statements IS 'creates the trigger function and journal';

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
