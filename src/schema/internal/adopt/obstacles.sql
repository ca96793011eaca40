
-- snowflake_adopt: what makes it refuse.

CREATE TYPE snowflake_internal.obstacle AS (condition text, problem text, remedy text);
COMMENT ON TYPE snowflake_internal.obstacle IS 'a reason for snowflake_adopt to refuse';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_key_obstacles(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'wrong_object_type',
    format('%s is inherited.', snowflake_internal.name(a.attrelid, (scope.key).attnum)),
    format('Adopt %s, which covers its children.', min(i.inhparent::regclass::text))
  FROM pg_attribute a JOIN pg_inherits i ON i.inhrelid = a.attrelid
  JOIN pg_attribute p ON (p.attrelid, p.attname) = (i.inhparent, a.attname)
  WHERE (a.attrelid, a.attnum) = ((scope.key).relid, (scope.key).attnum) GROUP BY a.attrelid
  UNION ALL
  SELECT 'feature_not_supported',
    format('%s takes its values from %s.', snowflake_internal.name(k.relid, k.attnum),
      c.confrelid::regclass),
    'Adopt that table, which widens this column too.'
  FROM unnest(scope.keys) k
  JOIN pg_constraint c ON c.conrelid = k.relid AND k.attnum = ANY (c.conkey)
  WHERE c.contype = 'f' AND c.conparentid = 0 AND NOT EXISTS (
    -- A circle of foreign keys has no first table, so any may be taken for it.
    SELECT FROM unnest(scope.carriers) h
    WHERE (h.relid, h.attnum) = (c.confrelid, c.confkey[array_position(c.conkey, k.attnum)]))
  UNION ALL
  SELECT 'dependent_objects_still_exist',
    format('%s uses %s, which goes with the identity.', s.sharer, s.sequence::regclass),
    'Give it a sequence of its own.'
  FROM snowflake_internal.adopt_sharers(scope) s WHERE s.is_identity
  UNION ALL
  SELECT 'object_not_in_prerequisite_state', 'This database has not claimed a node id.',
    'As a superuser, run SELECT snowflake_claim_node().'
  FROM @extschema@.snowflake_status s
  WHERE s.state = 'unclaimed' AND NOT scope.widen_only AND NOT snowflake_internal.auto_claim();
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_key_obstacles IS 'why a key cannot take new ids';

CREATE OR REPLACE FUNCTION snowflake_internal.is_partition_key(of_column snowflake_internal.column)
  RETURNS boolean
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- Unlike pg_partitioned_table, this covers the columns within expressions.
  RETURN EXISTS (
    SELECT FROM pg_depend d
    WHERE d.classid = 'pg_class'::regclass
      AND (d.objid, d.objsubid) = (of_column.relid, of_column.attnum)
      AND (d.refclassid, d.refobjid, d.refobjsubid, d.deptype) = (d.classid, d.objid, 0, 'i'));
END
$$;
COMMENT ON FUNCTION snowflake_internal.is_partition_key IS
  'whether a column''s table is partitioned by it';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_column_obstacles(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'feature_not_supported',
    format('%s %s.', snowflake_internal.name(c.relid, c.attnum), o.problem), o.remedy
  FROM unnest(scope.narrow || scope.keys) c
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (c.relid, c.attnum)
  JOIN pg_class r ON r.oid = c.relid
  JOIN pg_type t ON t.oid = a.atttypid
  CROSS JOIN LATERAL (SELECT c = ANY (scope.narrow)) w(narrow)
  CROSS JOIN LATERAL (VALUES
    (a.attgenerated <> '', 'is a generated column', 'Drop its expression first.'),
    (w.narrow AND snowflake_internal.is_partition_key(c),
      'is in a partition key, whose type cannot change',
      'Move the rows to a new table in which it is bigint.'),
    (w.narrow AND snowflake_internal.has_fractions(c), 'holds fractions, which would be lost',
      'Correct them, or leave it out of also.'),
    (w.narrow AND r.reloftype <> 0, 'belongs to a typed table',
      'Run ALTER TABLE ... NOT OF first.'),
    (w.narrow AND t.typtype = 'd' AND a.attinhcount = 0,
      format('has the domain %s, which is narrower than bigint', t.oid::regtype),
      'Change its type to integer, or to a domain over bigint.')
  ) o(applies, problem, remedy)
  WHERE o.applies
  UNION ALL
  SELECT 'feature_not_supported',
    format('%s is inherited from unrelated tables.',
      snowflake_internal.name(h.relid, h.attnum)),
    'Detach it from all but one with ALTER TABLE ... NO INHERIT, and attach it afterwards.'
  FROM snowflake_internal.adopt_roots(scope) root, snowflake_internal.adopt_heirs(root) h
  GROUP BY h.relid, h.attnum HAVING count(*) > 1;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_column_obstacles IS 'columns that cannot be altered';

CREATE OR REPLACE FUNCTION snowflake_internal.has_fractions(of_column snowflake_internal.column)
  RETURNS boolean LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  has_any boolean := false;
BEGIN
  IF (SELECT a.atttypid = ANY ('{float4,float8,numeric}'::regtype[]) FROM pg_attribute a
    WHERE (a.attrelid, a.attnum) = (of_column.relid, of_column.attnum))
  THEN
    EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE %2$I <> round(%2$I))',
      of_column.relid::regclass, of_column.attname) INTO has_any;
  END IF;
  RETURN has_any;
END
$$;
COMMENT ON FUNCTION snowflake_internal.has_fractions IS 'whether bigint would round a column''s values';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_dependent_obstacles(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- It lists what is known to survive, so that a kind of object added to PostgreSQL is refused.
  RETURN QUERY
  SELECT 'dependent_objects_still_exist',
    format('%s depends on %s.', snowflake_internal.describe(d.classid, d.objid, d.objsubid),
      snowflake_internal.name(d.relid, d.attnum)),
    'Drop it first, and create it again for bigint afterwards.'
  FROM snowflake_internal.adopt_dependents(scope.narrow, scope.views) d
  LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (d.classid, d.objid)
  LEFT JOIN pg_attrdef f ON (f.tableoid, f.oid) = (d.classid, d.objid)
  WHERE (d.classid = ANY ('{pg_rewrite,pg_trigger,pg_policy,pg_statistic_ext}'::regclass[])
    OR d.classid = 'pg_constraint'::regclass AND d.attnum > 0
    OR c.relkind IN ('i', 'I') OR c.relkind = 'S' AND d.attnum > 0 OR c.oid = ANY (scope.views)
    OR (f.adrelid, f.adnum) = (d.relid, d.attnum) OR f.adrelid = ANY (scope.views)) IS NOT TRUE;
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_dependent_obstacles IS
  'dependent objects that neither PostgreSQL nor snowflake_adopt rebuilds';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_row_type_obstacles(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE container(relid, type_id, user_id, user_column) AS (
    SELECT r.oid, r.reltype, NULL::oid, 0 FROM unnest(scope.narrow) n
    JOIN pg_class r ON r.oid = n.relid
    UNION
    SELECT c.relid, coalesce(r.reltype, d.objid), r.oid, d.objsubid FROM container c
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_type'::regclass, c.type_id)
    LEFT JOIN pg_class r ON (r.tableoid, r.oid) = (d.classid, d.objid)
    WHERE d.classid = 'pg_type'::regclass OR d.objsubid > 0
  )
  SELECT 'dependent_objects_still_exist',
    format('%s stores whole rows of %s.',
      snowflake_internal.name(r.oid, c.user_column::smallint), c.relid::regclass),
    'Change its type first, for example to jsonb.'
  FROM container c JOIN pg_class r ON r.oid = c.user_id
  WHERE r.relkind IN ('r', 'p', 'm') AND r.oid <> ALL (scope.views);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_row_type_obstacles IS
  'stored values of the row type of a table that must be widened';

CREATE OR REPLACE FUNCTION snowflake_internal.can_become(member name, role_id oid) RETURNS boolean
  LANGUAGE sql STABLE STRICT
  RETURN pg_has_role(member, role_id,
    CASE WHEN current_setting('server_version_num')::integer < 160000 THEN 'MEMBER' ELSE 'SET' END);
COMMENT ON FUNCTION snowflake_internal.can_become IS 'whether a role may SET ROLE to another';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_rights_obstacles(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'insufficient_privilege', format('%s %s.', snowflake_internal.name(c.oid), o.problem),
    'Run this as a role that has those rights, or as a superuser.'
  FROM snowflake_internal.adopt_relations(scope) relid JOIN pg_class c ON c.oid = relid
  CROSS JOIN LATERAL (SELECT c.oid = ANY (scope.views)) v(is_view)
  CROSS JOIN LATERAL (
    SELECT format('belongs to %s', c.relowner::regrole)
    WHERE NOT pg_has_role(c.relowner, 'USAGE')
      OR v.is_view AND NOT snowflake_internal.can_become(current_user, c.relowner)
    UNION ALL
    SELECT format('is in a schema that %I cannot use', current_user)
    WHERE NOT has_schema_privilege(c.relnamespace, 'USAGE')
    UNION ALL
    SELECT format('is in a schema where %s cannot create it again', c.relowner::regrole)
    WHERE v.is_view AND NOT has_schema_privilege(c.relowner, c.relnamespace, 'CREATE')
      AND NOT (SELECT r.rolsuper FROM pg_roles r WHERE r.rolname = current_user)
    UNION ALL
    SELECT format('has a grant that only %s can make again', g.grantor::regrole)
    FROM snowflake_internal.grant_list(c.oid) g
    WHERE v.is_view AND g.grantor <> c.relowner
      AND NOT snowflake_internal.can_become(session_user, g.grantor)
  ) o(problem);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_rights_obstacles IS 'rights that the caller lacks';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_view_obstacles(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT 'dependent_objects_still_exist',
    format('%s %s.', snowflake_internal.name(c.oid), o.problem),
    'Drop it first, and create it again afterwards.'
  FROM pg_class c, LATERAL (
    SELECT 'is a temporary view of another connection' WHERE pg_is_other_temp_schema(c.relnamespace)
    UNION ALL
    SELECT 'has a security label' FROM pg_seclabel l
    WHERE (l.classoid, l.objoid) = (c.tableoid, c.oid)
    UNION ALL
    SELECT 'is tied to ' || pg_describe_object(d.refclassid, d.refobjid, 0) FROM pg_depend d
    WHERE (d.classid, d.objid) = (c.tableoid, c.oid) AND d.deptype IN ('e', 'x')
  ) o(problem)
  WHERE c.oid = ANY (scope.views);
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_view_obstacles IS 'views that cannot be recreated';

CREATE OR REPLACE FUNCTION snowflake_internal.adopt_obstacles(scope snowflake_internal.scope)
  RETURNS SETOF snowflake_internal.obstacle
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT o.* FROM (
    SELECT * FROM snowflake_internal.adopt_key_obstacles(scope)
    UNION SELECT * FROM snowflake_internal.adopt_column_obstacles(scope)
    UNION SELECT * FROM snowflake_internal.adopt_dependent_obstacles(scope)
    UNION SELECT * FROM snowflake_internal.adopt_row_type_obstacles(scope)
    UNION SELECT * FROM snowflake_internal.adopt_rights_obstacles(scope)
    UNION SELECT * FROM snowflake_internal.adopt_view_obstacles(scope)
  ) o ORDER BY o.problem COLLATE "C";
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_obstacles IS 'every reason to refuse';
