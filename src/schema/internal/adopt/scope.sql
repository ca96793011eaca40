
-- snowflake_adopt: what a change of key reaches.

CREATE TYPE snowflake_internal.column AS (relid oid, attnum smallint, attname name);
COMMENT ON TYPE snowflake_internal.column IS 'a table''s column';

-- A partition's copy of a trigger has no definition: it comes and goes with the original.
CREATE TYPE snowflake_internal.attachment AS (
  classid oid, objid oid, relid oid, kind text, name name, definition text, enabled "char"
);
COMMENT ON TYPE snowflake_internal.attachment IS 'a trigger, rule or policy';

CREATE TYPE snowflake_internal.request AS (
  key snowflake_internal.column,  -- one of the keys, which messages and the journal are named after
  keys snowflake_internal.column[], also snowflake_internal.column[],
  widen_only boolean, force boolean, accept text[], move_columns boolean,
  path text  -- the caller's search path, on which the application's functions find their names
);
COMMENT ON TYPE snowflake_internal.request IS 'the arguments of snowflake_adopt, validated';

CREATE TYPE snowflake_internal.scope AS (
  widen_only boolean,
  set_kind regproc,                       -- of the extension snowflake_sequences, if that is installed
  named snowflake_internal.column[],      -- the keys
  switching snowflake_internal.column[],  -- those of them that must get new ids
  keys snowflake_internal.column[],       -- the keys, in their tables and in those that inherit them
  carriers snowflake_internal.column[],   -- every column that will hold their values
  narrow snowflake_internal.column[],     -- those of them that cannot hold 64 bits yet
  readers oid[],                          -- the views over the carriers
  views oid[],                            -- those over narrow ones, each after those that it reads
  attachments snowflake_internal.attachment[]  -- in the way of either
);
COMMENT ON TYPE snowflake_internal.scope IS 'the objects that snowflake_adopt works on';

CREATE OR REPLACE FUNCTION snowflake_internal.name(relid oid, attnum smallint DEFAULT 0) RETURNS text
  LANGUAGE sql STABLE STRICT
  RETURN (pg_identify_object('pg_class'::regclass, relid, attnum)).identity;
COMMENT ON FUNCTION snowflake_internal.name IS 'the quoted, full name of a relation or column';

CREATE OR REPLACE FUNCTION snowflake_internal.base_type(type_id oid) RETURNS regtype
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce((SELECT snowflake_internal.base_type(t.typbasetype) FROM pg_type t
    WHERE t.oid = type_id AND t.typtype = 'd'), type_id::regtype);
END
$$;
COMMENT ON FUNCTION snowflake_internal.base_type IS 'the type beneath any domains';

CREATE OR REPLACE FUNCTION snowflake_internal.table_of(type_id oid) RETURNS oid
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT coalesce(nullif(t.typrelid, 0), snowflake_internal.table_of(nullif(t.typelem, 0)))
    FROM snowflake_internal.base_type(type_id) base JOIN pg_type t ON t.oid = base);
END
$$;
COMMENT ON FUNCTION snowflake_internal.table_of IS 'the table whose rows a type holds, beneath any domains and arrays';

-- NULL if the column holds any id as it is, or is no number.
CREATE OR REPLACE FUNCTION snowflake_internal.wider_type(relid oid, attnum smallint) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT CASE WHEN base = ANY ('{int2[],int4[]}'::regtype[]) THEN 'bigint[]'
      WHEN base = ANY ('{int2,int4,float4,float8}'::regtype[]) THEN 'bigint'
      WHEN digits[1]::integer - digits[2]::integer < 19 THEN 'bigint' END
    FROM pg_attribute a, snowflake_internal.base_type(a.atttypid) base,
      regexp_match(format_type(a.atttypid, a.atttypmod), '^numeric[(]([0-9]+),(.+)[)]$') digits
    WHERE (a.attrelid, a.attnum) = ($1, $2));
END
$$;
COMMENT ON FUNCTION snowflake_internal.wider_type IS 'the type that a column needs for new ids';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_heirs(ancestor snowflake_internal.column)
  RETURNS SETOF snowflake_internal.column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE family(relid) AS (
    SELECT ancestor.relid
    UNION SELECT i.inhrelid FROM family f JOIN pg_inherits i ON i.inhparent = f.relid
  )
  SELECT a.attrelid, a.attnum, a.attname
  FROM family f JOIN pg_attribute a ON a.attrelid = f.relid AND a.attname = ancestor.attname;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_heirs IS 'a column, and those inherited from it';

CREATE OR REPLACE FUNCTION snowflake_internal.family_size(relid oid) RETURNS bigint
  LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    WITH RECURSIVE family(member) AS (
      SELECT relid UNION SELECT i.inhrelid FROM family f JOIN pg_inherits i
        ON i.inhparent = f.member
    )
    SELECT sum(pg_total_relation_size(f.member)) FROM family f);
END
$$;
COMMENT ON FUNCTION snowflake_internal.family_size IS
  'the bytes of a table, with its indexes, partitions and children';

-- Inheritance is followed both ways, because a column has one type in a whole family of tables.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_carriers(named snowflake_internal.column[])
  RETURNS SETOF snowflake_internal.column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE link AS MATERIALIZED (
    SELECT c.confrelid AS from_relid, k.referenced AS from_attnum, c.conrelid AS relid,
      k.referring AS attnum
    FROM pg_constraint c, unnest(c.confkey, c.conkey) k(referenced, referring)
    WHERE c.contype = 'f'
    UNION ALL
    SELECT a.attrelid, a.attnum, b.attrelid, b.attnum
    FROM pg_inherits i
    CROSS JOIN LATERAL (VALUES (i.inhparent, i.inhrelid), (i.inhrelid, i.inhparent)) r(one, other)
    JOIN pg_attribute a ON a.attrelid = r.one AND a.attnum > 0
    JOIN pg_attribute b ON b.attrelid = r.other AND b.attname = a.attname
  ), carrier(relid, attnum) AS (
    SELECT a.attrelid, a.attnum
    FROM unnest(named) n JOIN pg_attribute a ON (a.attrelid, a.attname) = (n.relid, n.attname)
    UNION
    SELECT l.relid, l.attnum
    FROM carrier h JOIN link l ON (l.from_relid, l.from_attnum) = (h.relid, h.attnum)
  )
  SELECT a.attrelid, a.attnum, a.attname
  FROM carrier h JOIN pg_attribute a ON (a.attrelid, a.attnum) = (h.relid, h.attnum);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_carriers IS
  'some columns, and those that foreign keys and inheritance tie to them';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_dependents(
  columns snowflake_internal.column[], views oid[]
) RETURNS TABLE (classid oid, objid oid, objsubid integer, relid oid, attnum smallint)
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT d.classid, d.objid, d.objsubid, c.relid, c.attnum
  FROM unnest(columns) c JOIN pg_depend d
    ON (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, c.relid, c.attnum)
  UNION
  SELECT d.classid, d.objid, d.objsubid, t.typrelid, 0::smallint
  FROM pg_type t
  CROSS JOIN LATERAL (VALUES ('pg_class'::regclass, t.typrelid),
    ('pg_type'::regclass, t.oid), ('pg_type'::regclass, t.typarray)) r(classid, objid)
  JOIN pg_depend d ON (d.refclassid, d.refobjid) = (r.classid, r.objid)
  WHERE t.typrelid = ANY (views) AND d.deptype <> 'i';
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_dependents IS
  'what depends directly on some columns, on some views or on their row types';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_views(narrow snowflake_internal.column[])
  RETURNS oid[]
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  views oid[] := ARRAY[]::oid[];
  layer oid[] := ARRAY[]::oid[];
BEGIN
  -- A view that is met again moves to the end. Only a circle has more layers than views.
  FOR depth IN 0..2147483646 LOOP
    layer := ARRAY(
      SELECT r.ev_class FROM snowflake_internal.adopt_dependents(narrow, layer) d
      JOIN pg_rewrite r ON (d.classid, d.objid) = ('pg_rewrite'::regclass, r.oid)
      WHERE r.rulename = '_RETURN' AND r.ev_class <> d.relid
      GROUP BY r.ev_class ORDER BY snowflake_internal.name(r.ev_class) COLLATE "C");
    EXIT WHEN layer = '{}';
    views := ARRAY(SELECT v FROM unnest(views) v WHERE v <> ALL (layer)) || layer;
    narrow := '{}';
    IF depth >= cardinality(views) THEN
      RAISE invalid_object_definition USING MESSAGE = 'cannot recreate views that read each other',
        DETAIL = format('The circle leads to %s.', layer[1]::regclass), HINT = 'Drop or mend them.';
    END IF;
  END LOOP;
  RETURN views;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_views IS
  'the views over some columns, in an order in which they can be created';

CREATE OR REPLACE FUNCTION snowflake_internal.policy_definition(policy oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', p.polname, p.polrelid::regclass,
        CASE WHEN p.polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
        CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
          WHEN 'd' THEN 'DELETE' WHEN '*' THEN 'ALL' END,
        (SELECT string_agg(snowflake_internal.grantee(r), ', ') FROM unnest(p.polroles) r))
      || concat(' USING (' || pg_get_expr(p.polqual, p.polrelid) || ')',
        ' WITH CHECK (' || pg_get_expr(p.polwithcheck, p.polrelid) || ')')
    FROM pg_policy p WHERE p.oid = policy);
END
$$;
COMMENT ON FUNCTION snowflake_internal.policy_definition IS 'a policy''s CREATE statement';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_attachments(
  narrow snowflake_internal.column[], views oid[]
) RETURNS SETOF snowflake_internal.attachment
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  -- A partition's copy of a trigger records no dependency for its WHEN clause.
  WITH RECURSIVE dependent AS (
    SELECT d.classid, d.objid FROM snowflake_internal.adopt_dependents(narrow, views) d
    UNION
    SELECT t.tableoid, t.oid FROM dependent d
    JOIN pg_trigger t ON (t.tableoid, t.tgparentid) = (d.classid, d.objid)
  )
  SELECT t.tableoid, t.oid, t.tgrelid, 'TRIGGER', t.tgname,
    CASE WHEN t.tgparentid = 0 THEN snowflake_internal.unmuffled(pg_get_triggerdef(t.oid)) END, t.tgenabled
  FROM pg_trigger t WHERE (t.tableoid, t.oid) IN (TABLE dependent) AND t.tgname <> '~snowflake_adopt'
  UNION ALL
  SELECT r.tableoid, r.oid, r.ev_class, 'RULE', r.rulename, rtrim(pg_get_ruledef(r.oid), ';'),
    r.ev_enabled
  FROM pg_rewrite r WHERE (r.tableoid, r.oid) IN (TABLE dependent) AND r.rulename <> '_RETURN'
  UNION ALL
  SELECT p.tableoid, p.oid, p.polrelid, 'POLICY', p.polname,
    snowflake_internal.policy_definition(p.oid), 'O'
  FROM pg_policy p WHERE (p.tableoid, p.oid) IN (TABLE dependent);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_attachments IS
  'the triggers, rules and policies that mention some columns or views';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_scope(request snowflake_internal.request)
  RETURNS snowflake_internal.scope
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  scope snowflake_internal.scope;
BEGIN
  -- The request's columns are found by name, since a swap of snowflake-adopt changes their numbers.
  scope.named := ARRAY(
    SELECT ROW(a.attrelid, a.attnum, a.attname)::snowflake_internal.column FROM unnest(request.keys) k
    JOIN pg_attribute a ON (a.attrelid, a.attname) = (k.relid, k.attname) ORDER BY a.attrelid);
  scope.keys := ARRAY(SELECT h FROM unnest(scope.named) k, snowflake_internal.adopt_heirs(k) h);
  scope.widen_only := request.widen_only;
  scope.set_kind := (SELECT p.oid FROM pg_extension e JOIN pg_proc p ON p.pronamespace = e.extnamespace
    JOIN pg_depend d ON (d.classid, d.objid, d.refobjid, d.deptype) = (p.tableoid, p.oid, e.oid, 'e')
    WHERE e.extname = 'snowflake_sequences' AND p.proname = 'snowflake_set_sequence_kind');
  scope.switching := ARRAY(
    SELECT k FROM unnest(scope.named) k WHERE NOT request.widen_only
      AND EXISTS (SELECT FROM snowflake_internal.adopt_heirs(k) h WHERE NOT snowflake_internal.is_adopted(h))
      AND (scope.set_kind IS NULL OR (k.relid, k.attname) NOT IN (
        SELECT c.relation::oid, c.id_column FROM @extschema@.snowflake_columns c WHERE c.column_default LIKE 'nextval(%')));
  request.also := request.also || ARRAY(
    SELECT ROW(a.attrelid, a.attnum, a.attname)::snowflake_internal.column
    FROM (SELECT DISTINCT unnest(c.widened) FROM unnest(scope.named) k, snowflake_internal.key_comment(k) c) w(name), pg_attribute a
    JOIN pg_class c ON c.oid = a.attrelid AND c.oid >= 16384 AND c.relkind IN ('r', 'p')
    WHERE w.name = format('%s.%I.%I', c.relnamespace::regnamespace, c.relname, a.attname) COLLATE "default");
  scope.carriers := ARRAY(SELECT h FROM snowflake_internal.adopt_carriers(request.keys || request.also) h);
  scope.readers := snowflake_internal.adopt_views(scope.carriers);
  scope.narrow := ARRAY(
    SELECT h FROM unnest(scope.carriers) h
    WHERE snowflake_internal.wider_type(h.relid, h.attnum) IS NOT NULL);
  scope.views := snowflake_internal.adopt_views(scope.narrow);
  scope.attachments := ARRAY(
    SELECT a FROM snowflake_internal.adopt_attachments(scope.narrow, scope.views) a
    ORDER BY snowflake_internal.name(a.relid) COLLATE "C", a.kind, a.name);
  RETURN scope;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_scope IS 'finds all that a change of key reaches';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_relations(scope snowflake_internal.scope)
  RETURNS SETOF oid
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.relid FROM unnest(scope.narrow) c
  UNION SELECT h.relid FROM unnest(scope.switching) k, snowflake_internal.adopt_heirs(k) h
  UNION SELECT k.relid FROM unnest(scope.keys) k JOIN pg_constraint f ON f.confrelid = k.relid
    WHERE f.conrelid IN (SELECT c.relid FROM unnest(scope.narrow) c)
  UNION SELECT a.relid FROM unnest(scope.attachments) a
  UNION SELECT unnest(scope.views);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_relations IS 'the tables and views that change';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_roots(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.column
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.* FROM unnest(scope.narrow) c
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum) WHERE a.attinhcount = 0;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_roots IS 'the narrow columns that are not inherited';

CREATE OR REPLACE FUNCTION snowflake_internal.describe(classid oid, objid oid, objsubid integer)
  RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Versions differ on whether a column or its expression has the dependency.
  RETURN coalesce(
    (SELECT pg_describe_object('pg_class'::regclass, f.adrelid, f.adnum) FROM pg_attrdef f
     WHERE (f.tableoid, f.oid) = (classid, objid)),
    pg_describe_object(classid, objid, objsubid));
END
$$;
COMMENT ON FUNCTION snowflake_internal.describe IS 'an object, as messages name it';
