
-- The trigger and the event triggers that hold the rules of breaches.sql.

CREATE OR REPLACE FUNCTION snowflake_internal.guard() RETURNS trigger LANGUAGE c
  AS 'MODULE_PATHNAME', 'snowflake_guard';
COMMENT ON FUNCTION snowflake_internal.guard IS
  'keeps writes that are not the extension''s own from undoing anything';

-- A sweep over every table is undone and not refused, so that it goes on with the user's own.
CREATE OR REPLACE FUNCTION snowflake_internal.repair(touched oid[]) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  breach record;
BEGIN
  FOR breach IN SELECT * FROM snowflake_internal.breaches() b WHERE b.repair IS NOT NULL LOOP
    EXECUTE breach.repair;
    IF touched IS NOT NULL THEN
      RAISE NOTICE USING MESSAGE = format('%s, which extension "snowflake" has undone', breach.problem),
        HINT = 'Leave its objects out of commands that go over a whole schema.';
      -- The repair has fired the event trigger again, which has seen to the rest.
      RETURN;
    END IF;
  END LOOP;
  -- An older breach must not keep a superuser from dropping one thing after another.
  SELECT * INTO breach FROM snowflake_internal.breaches() b
  WHERE touched IS NULL OR b.is_new OR b.culprit = ANY (touched);
  IF FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = breach.problem,
      DETAIL = 'Extension "snowflake" writes that table as a superuser.', HINT = breach.remedy;
  END IF;
END
$$;
COMMENT ON FUNCTION snowflake_internal.repair IS
  'closes breaches, and refuses those that a command on these objects, or NULL for any, made';

-- The guard would discard their rows, but PostgreSQL 18 then logs each heartbeat as a conflict, and
-- a subscription whose owner is no superuser stops at them. A subscription skips a table that it
-- does not list, as it does one that was published after its last refresh. No command leaves one
-- table out. One that is being copied is left alone, since its worker needs the row.
CREATE OR REPLACE FUNCTION snowflake_internal.leave_subscriptions() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  DELETE FROM pg_subscription_rel s
  WHERE s.srrelid = ANY (snowflake_internal.members_in('pg_class'::regclass))
    AND (s.srsubstate = 'r' OR s.srsubstate = 'i' AND age(s.xmin) <= 0);
END
$$;
COMMENT ON FUNCTION snowflake_internal.leave_subscriptions IS
  'takes the extension''s tables out of every subscription';

-- src/extension/functions/ddl_guard.cpp calls this as a superuser, after a command that touched the
-- extension. A role that is no superuser could otherwise put its own code in the keeper's way:
-- GRANT ALL ON ALL TABLES includes the right to add triggers, and REASSIGN OWNED can hand a role the
-- extension itself, whose members become a superuser's.
CREATE OR REPLACE FUNCTION snowflake_internal.after_ddl(tag text, by_superuser boolean) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  touched oid[] := ARRAY(SELECT c.objid FROM pg_event_trigger_ddl_commands() c);
  hazard record;
BEGIN
  IF to_regclass('@extschema@.node_registry') IS NULL AND tag = 'ALTER SCHEMA' THEN
    RAISE dependent_objects_still_exist USING MESSAGE = 'cannot rename the schema of extension "snowflake"',
      DETAIL = 'Its functions find each other by that name.', HINT = 'Call snowflake_set_schema() instead.';
  ELSIF tag = 'ALTER EXTENSION' AND NOT by_superuser THEN
    RAISE insufficient_privilege USING MESSAGE = 'must be superuser to alter extension "snowflake"',
      DETAIL = 'Its members run as a superuser.', HINT = 'Ask a superuser to do it.';
  ELSIF NOT by_superuser AND EXISTS (
    SELECT FROM pg_trigger t
    WHERE t.oid = ANY (touched) AND t.tgrelid = ANY (snowflake_internal.members_in('pg_class')))
  THEN
    RAISE insufficient_privilege USING MESSAGE = 'cannot put a trigger on a table of extension "snowflake"',
      DETAIL = 'It would run as a superuser.', HINT = 'Read the table instead.';
  END IF;
  PERFORM snowflake_internal.repair(touched);
  PERFORM snowflake_internal.leave_subscriptions() WHERE tag LIKE '% SUBSCRIPTION';
  FOR hazard IN SELECT * FROM snowflake_internal.publications() WHERE tag LIKE '% PUBLICATION' LOOP
    RAISE WARNING USING MESSAGE = hazard.problem, HINT = hazard.remedy;
  END LOOP;
END
$$;
COMMENT ON FUNCTION snowflake_internal.after_ddl IS
  'refuses or repairs what a command did to the extension, and warns of what will break later';

CREATE OR REPLACE FUNCTION snowflake_internal.guard_ddl() RETURNS event_trigger
  LANGUAGE c AS 'MODULE_PATHNAME', 'snowflake_guard_ddl';
COMMENT ON FUNCTION snowflake_internal.guard_ddl IS 'calls after_ddl if a command touched the extension';
