-- Every object of either edition with its definition, comment and rights, one line for each part.
SET search_path = pg_catalog;
WITH member AS (
  SELECT classid, objid, pg_describe_object(classid, objid, 0) AS name FROM (
    SELECT * FROM snowflake_internal.members()
    -- Whatever an update has left behind is no member, but may be here.
    UNION SELECT tableoid, oid FROM pg_proc WHERE proname ~ '^_?snowflake_'
    UNION SELECT tableoid, oid FROM pg_class WHERE relname ~ '^_?snowflake_' AND relkind <> 'i'
  ) m
), relation AS (
  SELECT m.name, c.* FROM member m JOIN pg_class c
    ON (m.classid, m.objid) IN ((c.tableoid, c.oid), ('pg_type'::regclass, c.reltype))
), part (name, definition) AS (
  SELECT name, 'is a member' FROM member
  UNION ALL
  SELECT name, 'comment ' || description FROM member JOIN pg_description
    ON (classoid, objoid) = (classid, objid)
  UNION ALL
  SELECT name, pg_get_functiondef(objid) FROM member JOIN pg_proc p
    ON (p.tableoid, p.oid) = (classid, objid) WHERE p.prokind <> 'a'
  UNION ALL
  SELECT name, 'right ' || unnest(coalesce(proacl, acldefault('f', proowner)))::text
  FROM member JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
  UNION ALL
  SELECT name, 'right ' || unnest(coalesce(relacl, acldefault('r', relowner)))::text FROM relation
  UNION ALL
  SELECT name, concat_ws(' ', relkind, relrowsecurity, relreplident, reloptions, pg_get_viewdef(oid),
    (SELECT 'dumped ' || extcondition[array_position(extconfig, r.oid)] FROM pg_extension
     WHERE extname = 'snowflake'))
  FROM relation r
  UNION ALL
  SELECT name, concat_ws(' ', 'column', attnum, attname, format_type(atttypid, atttypmod),
    attcollation, attnotnull, attacl, pg_get_expr(adbin, adrelid))
  FROM relation r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0
  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  UNION ALL
  SELECT name, concat_ws(' ', seqstart, seqmin, seqmax, seqcache) FROM relation r JOIN pg_sequence ON seqrelid = r.oid
  UNION ALL
  SELECT name, 'right ' || unnest(nspacl)::text FROM member JOIN pg_namespace n ON (n.tableoid, n.oid) = (classid, objid)
  UNION ALL
  SELECT name, pg_get_indexdef(indexrelid) FROM relation r JOIN pg_index ON indrelid = r.oid
  UNION ALL
  SELECT name, conname || ' ' || pg_get_constraintdef(c.oid)
  FROM relation r JOIN pg_constraint c ON conrelid = r.oid
  UNION ALL
  SELECT name, concat(pg_get_triggerdef(t.oid), ' ', tgenabled)
  FROM relation r JOIN pg_trigger t ON tgrelid = r.oid
  UNION ALL
  SELECT name, concat_ws(' ', polname, polcmd, pg_get_expr(polqual, polrelid))
  FROM relation r JOIN pg_policy ON polrelid = r.oid
  UNION ALL
  SELECT name, concat_ws(' ', evtevent, evtfoid::regproc, evtenabled, evttags)
  FROM member JOIN pg_event_trigger t ON (t.tableoid, t.oid) = (classid, objid)
  UNION ALL
  SELECT name, concat_ws(' ', oprcode, oprcom::regoperator, oprnegate::regoperator, oprrest, oprjoin,
    oprcanhash, oprcanmerge)
  FROM member JOIN pg_operator o ON (o.tableoid, o.oid) = (classid, objid)
  UNION ALL
  SELECT name, concat_ws(' ', amopstrategy, amopopr::regoperator)
  FROM member JOIN pg_amop ON (classid, objid) = ('pg_opfamily'::regclass, amopfamily)
  UNION ALL
  SELECT name, concat_ws(' ', castcontext, castmethod)
  FROM member JOIN pg_cast c ON (c.tableoid, c.oid) = (classid, objid)
)
SELECT name || ': ' || replace(definition, E'\n', ' ') FROM part ORDER BY 1;
