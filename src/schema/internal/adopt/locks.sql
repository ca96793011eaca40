
-- snowflake_adopt: locking several relations among writers that take them in any order.
--
-- Holding one table and waiting for the next is a deadlock as soon as a writer has the next and
-- wants the first. PostgreSQL would end it a second later by failing either side. So the locker
-- looks for such a writer, lets go of everything at once, and tries again from the table that it
-- could not get.

-- Outer views come first and partitions last, the order in which a query locks them.
CREATE OR REPLACE FUNCTION snowflake_internal.adopt_lock_order(scope snowflake_internal.scope)
  RETURNS oid[] LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT c.oid FROM snowflake_internal.adopt_relations(scope) relid
    JOIN pg_class c ON c.oid = relid AND c.relkind <> 'f'
    ORDER BY c.relkind IN ('r', 'p'), array_position(scope.views, c.oid) DESC, c.relispartition,
      c.oid NOT IN (SELECT k.relid FROM unnest(scope.named) k), c.oid::regclass::text COLLATE "C");
END
$$;
COMMENT ON FUNCTION snowflake_internal.adopt_lock_order IS 'the relations that will change';

-- LOCK TABLE refuses a materialized view, and on a view it locks all that the view reads.
CREATE OR REPLACE FUNCTION snowflake_internal.lock_statement(relid oid) RETURNS text
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT CASE WHEN c.relkind IN ('v', 'm') THEN snowflake_internal.owner_statement(relid)
      ELSE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', relid::regclass) END
    FROM pg_class c WHERE c.oid = relid);
END
$$;
COMMENT ON FUNCTION snowflake_internal.lock_statement IS 'locks one relation';

CREATE OR REPLACE FUNCTION snowflake_internal.lock_steps(relations oid[])
  RETURNS SETOF snowflake_internal.step
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT snowflake_internal.lock_statement(c.oid), false, 'only locks it'
  FROM unnest(relations) WITH ORDINALITY r(relid) JOIN pg_class c ON c.oid = r.relid
  WHERE c.relkind IN ('v', 'm') ORDER BY r.ordinality;

  RETURN QUERY
  SELECT format('LOCK TABLE %s IN ACCESS EXCLUSIVE MODE',
      string_agg(c.oid::regclass::text, ', ' ORDER BY r.ordinality)),
    false, 'blocks reads and writes until the transaction ends'
  FROM unnest(relations) WITH ORDINALITY r(relid) JOIN pg_class c ON c.oid = r.relid
  WHERE c.relkind IN ('r', 'p') AND NOT EXISTS (
    SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid AND i.inhparent = ANY (relations))
  HAVING count(*) > 0;
END
$$;
COMMENT ON FUNCTION snowflake_internal.lock_steps IS 'the locks, as the plan shows them';

-- Raises deadlock_detected as soon as a holder of the relation waits for the caller. The waits
-- double, since a writer may come to wait at any time, and yet a long transaction must be
-- outlasted.
CREATE OR REPLACE FUNCTION snowflake_internal.lock_next(relid oid, deadline timestamptz, is_first boolean)
  RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
  statement text := snowflake_internal.lock_statement(relid);
  millis float8 := CASE WHEN is_first THEN 1e9 ELSE 1 END;
BEGIN
  WHILE statement IS NOT NULL LOOP
    BEGIN
      PERFORM set_config('lock_timeout', greatest(1, ceil(least(millis, 1e9,
        1000 * date_part('epoch', deadline - clock_timestamp()))))::integer::text, true);
      EXECUTE statement;
      RETURN;
    EXCEPTION WHEN lock_not_available THEN
      IF clock_timestamp() >= deadline THEN
        RAISE lock_not_available
          USING MESSAGE = format('could not lock %s in time', relid::regclass),
          DETAIL = format('It is in use by process %s.', coalesce((
            SELECT string_agg(DISTINCT l.pid::text, ', ') FROM pg_locks l
            WHERE l.relation = relid AND l.granted AND l.pid <> pg_backend_pid()), 'unknown')),
          HINT = 'Try again when its transactions are shorter, or allow a longer wait.';
      ELSIF EXISTS (SELECT FROM pg_locks l
        WHERE l.relation = relid AND l.granted AND pg_backend_pid() = ANY (pg_blocking_pids(l.pid)))
      THEN
        RAISE deadlock_detected USING MESSAGE = format('deadlock over %s', relid::regclass),
          HINT = 'End this transaction, whose locks another is waiting for, and try again.';
      END IF;
    END;
    millis := 2 * millis;
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.lock_next IS 'locks a relation while others are held';

-- A NULL deadline is none. The attempts are counted, because the lock that a writer waits for may
-- be one that the caller took earlier.
CREATE OR REPLACE FUNCTION snowflake_internal.lock_all(relations oid[], deadline timestamptz) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  ordered oid[] := relations;
  relid oid;
BEGIN
  FOR attempt IN 1..2000 LOOP
    BEGIN
      FOREACH relid IN ARRAY ordered LOOP
        PERFORM snowflake_internal.lock_next(relid, deadline, relid = ordered[1]);
      END LOOP;
      RETURN;
    EXCEPTION WHEN deadlock_detected THEN
      IF attempt = 2000 OR clock_timestamp() >= deadline THEN
        RAISE;
      END IF;
      ordered := relid || array_remove(ordered, relid);
    END;
    PERFORM pg_sleep(0.002 * random());
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.lock_all IS 'locks relations, and fails no writer';

-- A plan is made before its locks are taken, so that nobody waits for the planning. Any change to
-- the relations, to what depends on them or to a function leaves a new row in a catalog, and shows here.
CREATE OR REPLACE FUNCTION snowflake_internal.fingerprint(relations oid[]) RETURNS numeric
  LANGUAGE plpgsql STABLE STRICT SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN (
    WITH relation AS MATERIALIZED (SELECT DISTINCT unnest(relations) AS oid), object (classid, objid) AS MATERIALIZED (
      SELECT 'pg_class'::regclass::oid, r.oid FROM relation r
      UNION SELECT d.classid, d.objid FROM relation r
      JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, r.oid)
      UNION SELECT 'pg_class'::regclass, i.indexrelid FROM relation r JOIN pg_index i ON i.indrelid = r.oid
    ), version (oid, xmin) AS (
      SELECT o.objid, '0'::xid FROM object o
      UNION ALL SELECT x.oid, x.xmin FROM pg_class x WHERE (x.tableoid, x.oid) IN (TABLE object)
      UNION ALL SELECT x.attrelid, x.xmin FROM pg_attribute x WHERE x.attrelid IN (TABLE relation) AND x.attnum > 0
      UNION ALL SELECT x.indexrelid, x.xmin FROM pg_index x WHERE x.indrelid IN (TABLE relation)
      UNION ALL SELECT x.oid, x.xmin FROM pg_constraint x WHERE (x.tableoid, x.oid) IN (TABLE object)
      UNION ALL SELECT x.oid, x.xmin FROM pg_trigger x WHERE x.tgrelid IN (TABLE relation)
      UNION ALL SELECT x.oid, x.xmin FROM pg_rewrite x WHERE (x.tableoid, x.oid) IN (TABLE object)
      UNION ALL SELECT x.oid, x.xmin FROM pg_policy x WHERE (x.tableoid, x.oid) IN (TABLE object)
      UNION ALL SELECT x.oid, x.xmin FROM pg_statistic_ext x WHERE (x.tableoid, x.oid) IN (TABLE object)
      UNION ALL SELECT x.seqrelid, x.xmin FROM pg_sequence x WHERE ('pg_class'::regclass, x.seqrelid) IN (TABLE object)
      UNION ALL SELECT x.objoid, x.xmin FROM pg_description x WHERE (x.classoid, x.objoid) IN (TABLE object)
      UNION ALL SELECT x.oid, x.xmin FROM pg_proc x WHERE x.oid >= 16384 AND NOT pg_is_other_temp_schema(x.pronamespace)
    )
    SELECT sum(hashtextextended(v.xmin::text, v.oid::bigint)) FROM version v);
END
$$;
COMMENT ON FUNCTION snowflake_internal.fingerprint IS 'a number that changes with the definitions of some relations';
