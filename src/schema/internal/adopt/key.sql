
-- snowflake_adopt: the key itself.

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_check_table(relation regclass) RETURNS void
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  owner regrole;
BEGIN
  SELECT c.relowner INTO owner FROM pg_class c WHERE c.oid = relation AND c.relkind IN ('r', 'p');
  IF NOT FOUND THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a table', relation),
      HINT = 'Name an ordinary or partitioned table.';
  ELSIF NOT pg_has_role(owner, 'USAGE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', relation),
      HINT = format('Run this as %s.', owner);
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_check_table IS 'refuses all but the caller''s tables';

CREATE OR REPLACE FUNCTION snowflake_internal.primary_key(relation regclass) RETURNS name
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns name[] := ARRAY(
    SELECT a.attname FROM pg_constraint c
    JOIN pg_attribute a ON a.attrelid = c.conrelid AND a.attnum = ANY (c.conkey)
    WHERE c.conrelid = relation AND c.contype = 'p');
BEGIN
  IF cardinality(columns) <> 1 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('table %s has no primary key of one column', relation),
      HINT = 'Name the column with id_column.';
  END IF;
  RETURN columns[1];
END
$$;
COMMENT ON FUNCTION snowflake_internal.primary_key IS 'the only column of a primary key';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_key(relation regclass, id_column name)
  RETURNS snowflake_internal.column
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key record;
BEGIN
  PERFORM snowflake_internal.adopt_check_table(relation);
  id_column := coalesce(id_column, snowflake_internal.primary_key(relation));
  SELECT a.* INTO key FROM pg_attribute a
  WHERE a.attrelid = relation AND a.attname = id_column AND a.attnum > 0 AND NOT a.attisdropped;
  IF NOT FOUND THEN
    RAISE undefined_column USING MESSAGE = format('table %s has no column %I', relation, id_column),
      HINT = 'Pass the name as it is stored, without quotes.';
  ELSIF snowflake_internal.base_type(key.atttypid) <> ALL ('{int2,int4,int8}'::regtype[]) THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column %I of %s has type %s', id_column, relation, key.atttypid::regtype),
      HINT = 'Only a smallint, integer or bigint key can be adopted.';
  END IF;
  RETURN ROW(key.attrelid, key.attnum, key.attname);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_key IS 'finds and validates the column to adopt';

CREATE OR REPLACE FUNCTION snowflake_internal.find_column(written text, schemas name[])
  RETURNS snowflake_internal.column
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  parts name[];
  found_column record;
BEGIN
  BEGIN
    parts := parse_ident(written)::name[];
  EXCEPTION WHEN invalid_parameter_value THEN
    parts := NULL;  -- refused below, with a hint
  END;
  IF cardinality(parts) = 3 THEN
    schemas := parts[:1];
    parts := parts[2:];
  END IF;
  IF cardinality(parts) IS DISTINCT FROM 2 THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('%L is not a table''s column', left(written, 200)),
      HINT = 'Write table.column or schema.table.column, one in each element of also.';
  END IF;
  SELECT c.oid, a.attnum, a.attname, a.atttypid INTO found_column
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = parts[2] AND a.attnum > 0
  WHERE c.relname = parts[1] AND n.nspname = ANY (schemas)
  ORDER BY array_position(schemas, n.nspname) LIMIT 1;
  IF found_column.attnum IS NULL THEN
    RAISE USING ERRCODE = CASE WHEN FOUND THEN 'undefined_column' ELSE 'undefined_table' END,
      MESSAGE = format('column %s does not exist', written),
      HINT = 'Write it as in SQL, with double quotes around a name that has capitals.';
  END IF;
  PERFORM snowflake_internal.adopt_check_table(found_column.oid::regclass);
  IF snowflake_internal.base_type(found_column.atttypid)
    <> ALL ('{int2,int4,int8,float4,float8,numeric,int2[],int4[],int8[]}'::regtype[])
  THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column %s has type %s', written, found_column.atttypid::regtype),
      HINT = 'Only numbers and arrays of integers can be widened.';
  END IF;
  RETURN ROW(found_column.oid, found_column.attnum, found_column.attname);
END
$$;
COMMENT ON FUNCTION snowflake_internal.find_column IS 'finds and validates a column named in also';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_request(
  keys snowflake_internal.column[], also text[], widen_only boolean, force boolean, accept text[], schemas name[]
) RETURNS snowflake_internal.request
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ROW(keys[1], keys, ARRAY(SELECT snowflake_internal.find_column(written, schemas) FROM unnest(also) written),
    widen_only, force, ARRAY(SELECT DISTINCT lower(translate(name, E'" \t\r\n', '')) FROM unnest(accept) name ORDER BY 1),
    false, (SELECT string_agg(quote_ident(s), ', ') FROM unnest(schemas) s));
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_request IS 'validates the arguments of snowflake_adopt';

CREATE OR REPLACE FUNCTION snowflake_internal.default(of_column snowflake_internal.column) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT pg_get_expr(f.adbin, f.adrelid) FROM pg_attrdef f
    WHERE (f.adrelid, f.adnum) = (of_column.relid, of_column.attnum));
END
$$;
COMMENT ON FUNCTION snowflake_internal.default IS 'a column''s default';

CREATE OR REPLACE FUNCTION snowflake_internal.is_adopted(key snowflake_internal.column) RETURNS boolean
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce(snowflake_internal.default(key) IN (
    '@extschema@.snowflake_nextval()'::regprocedure::text,
    '@extschema@.snowflake_id()'::regprocedure::text), false);
END
$$;
COMMENT ON FUNCTION snowflake_internal.is_adopted IS 'whether a column defaults to a new id';

-- It goes by the clock, since making an id might claim a node, which freezes the layout.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_check_ids(relation regclass, id_column name)
  RETURNS void
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
  greatest_id bigint;
BEGIN
  EXECUTE format('SELECT max(%I) FROM %s', id_column, relation) INTO greatest_id;
  IF greatest_id >= @extschema@.snowflake_min_id(clock_timestamp()) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot adopt %s: its greatest id is above the next id', relation),
      DETAIL = format('New ids of layout %L would sort before %s, and could meet old ones later.',
        @extschema@.snowflake_current_layout(), greatest_id),
      HINT = 'Find the layout that made it with snowflake_guess(), and choose that with '
        'snowflake_set_layout() before the first claim.';
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_check_ids IS 'refuses ids that lie in the future';

-- A framework declares these tables' fields itself, so its user cannot make them ready for new ids.
CREATE OR REPLACE FUNCTION snowflake_internal.framework(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT min(f.name) FROM pg_class c, (VALUES
      ('Django', '^(django_|auth_(user|group|permission)(_groups|_user_permissions|_permissions)?$)', 'django_migrations'),
      ('a migration tool', '^(migrations|knex_migrations(_lock)?|__drizzle_migrations|mikro_orm_migrations|pgmigrations'
        '|goose_db_version|schemaversions)$', NULL)) f(name, tables, sign)
    WHERE c.oid = relid AND c.relname ~ f.tables
      AND (f.sign IS NULL OR EXISTS (SELECT FROM pg_class s WHERE s.relname = f.sign::name)));
END
$$;
COMMENT ON FUNCTION snowflake_internal.framework IS 'what fixes the type of a table''s key, or NULL';
