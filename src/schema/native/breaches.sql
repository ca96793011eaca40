
-- Other tools replicate, restore, re-own and attach things to every table that they find. Two rules
-- keep that from repeating an id, or from running another role's code as a superuser.
--
-- 1. Every write passes the guard, which src/extension/functions/guard.cpp describes.
-- 2. The extension's objects belong to the bootstrap superuser, which stays a superuser and whose
--    objects REASSIGN OWNED never moves. Nothing on the tables leads to another role's code.
--
-- breaches() lists where they do not hold. guard.sql undoes or refuses a command that
-- makes a breach. Some commands fire no event trigger, so check_guards() in C also refuses to use
-- the tables while there is one.

-- It reads only the catalogs and calls nothing else of the extension, which may be in other hands.
-- `repair` is a statement that closes the breach and loses nothing. Without one, `culprit` is what
-- leads to the other role, and `is_new` says that it may have been attached by this transaction.
CREATE OR REPLACE FUNCTION snowflake_internal.breaches()
  RETURNS TABLE (problem text, remedy text, repair text, culprit oid, is_new boolean)
  LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  bootstrap CONSTANT oid := 10;
  private CONSTANT name[] := '{snowflake_claim,snowflake_segment_registries}'::name[];
  names CONSTANT name[] := '{guard_rows,guard_truncate,guard_truncated}'::name[];
  events CONSTANT text[] := '{BEFORE INSERT OR UPDATE OR DELETE,BEFORE TRUNCATE,AFTER TRUNCATE}'::text[];
  guard oid := to_regprocedure('snowflake_internal.guard()');
  this_extension oid := (SELECT e.oid FROM pg_extension e WHERE e.extname = 'snowflake');
  tables oid[] := '{}'::oid[];
  item record;
BEGIN
  FOR item IN
    SELECT d.classid, d.objid FROM pg_depend d
    WHERE d.refclassid = 'pg_extension'::regclass AND d.refobjid = this_extension
      AND d.deptype = 'e' AND bootstrap <> CASE d.classid
        WHEN 'pg_proc'::regclass THEN (SELECT proowner FROM pg_proc WHERE oid = d.objid)
        WHEN 'pg_class'::regclass THEN (SELECT relowner FROM pg_class WHERE oid = d.objid)
        WHEN 'pg_namespace'::regclass THEN (SELECT nspowner FROM pg_namespace WHERE oid = d.objid)
        WHEN 'pg_operator'::regclass THEN (SELECT oprowner FROM pg_operator WHERE oid = d.objid)
        WHEN 'pg_opclass'::regclass THEN (SELECT opcowner FROM pg_opclass WHERE oid = d.objid)
        WHEN 'pg_opfamily'::regclass THEN (SELECT opfowner FROM pg_opfamily WHERE oid = d.objid)
        -- Array types and the row types of tables follow their parents.
        WHEN 'pg_type'::regclass THEN (
          SELECT typowner FROM pg_type WHERE oid = d.objid AND typelem = 0
            AND (typrelid = 0 OR (SELECT relkind FROM pg_class WHERE oid = typrelid) = 'c'))
      END
  LOOP
    SELECT format('%s %s has changed its owner', o.type, o.identity),
      format('ALTER %s %s OWNER TO %s', upper(o.type), o.identity, bootstrap::regrole)
    INTO problem, repair FROM pg_identify_object(item.classid, item.objid, 0) o;
    remedy := format('Run %s.', repair);
    RETURN NEXT;
  END LOOP;

  FOR item IN
    SELECT c.oid::regclass AS name, c.relname, c.relrowsecurity, c.relpersistence, (
      SELECT count(*) FROM pg_trigger t
      WHERE t.tgrelid = c.oid AND t.tgfoid = guard AND t.tgenabled = 'A' AND t.tgname = ANY (names)
    ) AS guards
    FROM pg_class c WHERE c.relkind = 'r' AND c.relnamespace <> 'snowflake_internal'::regnamespace AND c.oid = ANY (ARRAY(
      SELECT d.objid FROM pg_depend d
      WHERE d.refclassid = 'pg_extension'::regclass AND d.refobjid = this_extension
        AND d.classid = 'pg_class'::regclass AND d.deptype = 'e'))
  LOOP
    tables := tables || item.name::oid;
    IF item.guards < cardinality(names) THEN
      problem := format('table %s has lost its guard', item.name);
      SELECT concat(string_agg(format(
          'CREATE OR REPLACE TRIGGER %I %s ON %s FOR EACH %s EXECUTE FUNCTION %s(%s); ', g.name,
          g.event, item.name, CASE g.name WHEN 'guard_rows' THEN 'ROW' ELSE 'STATEMENT' END,
          guard::regproc, CASE item.relname WHEN 'snowflake_registry_settings' THEN '''cached''' END
        ), '') FILTER (WHERE t.oid IS NULL),
        'ALTER TABLE ', item.name, string_agg(' ENABLE ALWAYS TRIGGER ' || g.name, ','))
      INTO repair FROM unnest(names, events) g (name, event)
      LEFT JOIN pg_trigger t ON t.tgrelid = item.name AND t.tgname = g.name AND t.tgfoid = guard;
      remedy := format('Run %s.', repair);
      RETURN NEXT;
    END IF;
    -- With no policy, row security hides the passwords even from pg_read_all_data.
    IF item.relname = ANY (private) AND NOT item.relrowsecurity THEN
      problem := format('table %s no longer hides its passwords', item.name);
      repair := format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', item.name);
      remedy := format('Run %s.', repair);
      RETURN NEXT;
    END IF;
    -- A server's role that saw no leases would pass the check of its clock.
    IF item.relname <> ALL (private) AND item.relrowsecurity THEN
      problem := format('table %s hides its rows', item.name);
      repair := format('ALTER TABLE %s DISABLE ROW LEVEL SECURITY', item.name);
      remedy := format('Run %s.', repair);
      RETURN NEXT;
    END IF;
    IF (item.relpersistence = 'p') = (item.relname = '_snowflake_sign_of_life') THEN
      problem := format('table %s would %s its rows in a crash', item.name,
        CASE item.relpersistence WHEN 'p' THEN 'keep' ELSE 'lose' END);
      repair := format('ALTER TABLE %s SET %sLOGGED', item.name, CASE item.relpersistence WHEN 'p' THEN 'UN' END);
      remedy := format('Run %s.', repair);
      RETURN NEXT;
    END IF;
  END LOOP;

  -- What is on a table: its columns, and the triggers, constraints, indexes, rules and the like.
  -- Foreign keys and child tables pass a write on to a table that anyone may have a trigger on.
  -- But no key of node_registry is ever changed or deleted, so a reference to it does nothing.
  repair := NULL;
  FOR item IN
    SELECT attached.classid, attached.objid, attached.refobjid::regclass AS name,
      min(used.refobjid) FILTER (WHERE attached.deptype <> 'n') AS used,
      bool_or(age(used.xmin) <= 0) AS is_recent
    FROM (
      SELECT d.classid, d.objid, d.refobjid, d.deptype FROM pg_depend d
      WHERE d.refclassid = 'pg_class'::regclass AND d.refobjid = ANY (tables)
        AND (d.deptype <> 'n' OR d.deptype = 'n' AND d.classid = 'pg_class'::regclass
            AND EXISTS (SELECT FROM pg_inherits WHERE (inhrelid, inhparent) = (d.objid, d.refobjid))
          OR d.deptype = 'n' AND d.classid = 'pg_constraint'::regclass
            AND (SELECT confrelid FROM pg_constraint WHERE oid = d.objid)
              NOT IN (0, coalesce(to_regclass('@extschema@.node_registry'), 0)))
      UNION ALL
      SELECT 'pg_class'::regclass, t, t, 'a' FROM unnest(tables) t
    ) attached, LATERAL (
      SELECT u.xmin, u.refclassid, u.refobjid FROM pg_depend u
      WHERE u.classid = attached.classid AND u.objid = attached.objid OFFSET 0
    ) used
    WHERE attached.deptype = 'n'
      OR attached.classid = 'pg_policy'::regclass
        AND (SELECT relname FROM pg_class WHERE oid = attached.refobjid) = ANY (private)
      OR used.refobjid <> attached.refobjid AND NOT (
        SELECT r.rolsuper FROM pg_roles r WHERE r.oid = CASE used.refclassid
          WHEN 'pg_proc'::regclass THEN (SELECT proowner FROM pg_proc WHERE oid = used.refobjid)
          WHEN 'pg_class'::regclass THEN (SELECT relowner FROM pg_class WHERE oid = used.refobjid)
          WHEN 'pg_type'::regclass THEN (SELECT typowner FROM pg_type WHERE oid = used.refobjid)
          WHEN 'pg_operator'::regclass
          THEN (SELECT oprowner FROM pg_operator WHERE oid = used.refobjid) END)
    GROUP BY 1, 2, 3
  LOOP
    problem := format('%s lets another role into table %s',
      pg_describe_object(item.classid, item.objid, 0), item.name);
    remedy := 'Drop it. Nothing but node_registry can be referenced, and what is on the extension''s '
      'tables can use only what a superuser owns.';
    culprit := item.used;
    is_new := item.is_recent;
    RETURN NEXT;
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.breaches IS
  'each way in which the tables are not as the extension left them';
