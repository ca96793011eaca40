
-- The helpers leave the user's schema, and so do the extra forms of explain, audit and adopt.
-- They are moved and not dropped, since triggers, views and running statements know them by oid.
-- This runs last, since a migration that writes a table fires triggers that call them by their old names.

DROP TYPE IF EXISTS @extschema@._snowflake_attachment, @extschema@._snowflake_column,
  @extschema@._snowflake_obstacle, @extschema@._snowflake_plan, @extschema@._snowflake_request,
  @extschema@._snowflake_scope, @extschema@._snowflake_step, @extschema@._snowflake_task CASCADE;
DROP FUNCTION IF EXISTS @extschema@._snowflake_members(), @extschema@._snowflake_breaches(),
  @extschema@._snowflake_owner(), @extschema@._snowflake_members_in(regclass);

DO $$
DECLARE
  old record;
BEGIN
  -- Two keep the prefix. They are bound until the code has run, and their short names mean other functions.
  FOR old IN
    SELECT p.oid, p.oid::regprocedure::text AS signature,
      regexp_replace(p.proname, '^_snowflake_(?!adopt_1_0|draw_slowly)|^_', '') AS new_name, p.proname
    FROM pg_proc p WHERE p.oid = ANY (snowflake_internal.members_in('pg_proc'))
      AND p.pronamespace = snowflake_internal.own_schema()
      AND (p.proname ~ '^_snowflake_' AND p.proname !~ ('^_snowflake_(micros|put_on_probation|grant_past'
          '|heartbeat_if_current|create_segment_here|plain_version|is_no_fill'
          '|current_fields|layout_(lt|le|gt|ge|cmp|hash))$')
        OR format('%s(%s)', p.proname, oidvectortypes(p.proargtypes)) IN ('snowflake_explain(bigint)',
          'snowflake_audit(regclass, name)', 'snowflake_audit(regclass, cstring, text)',
          'snowflake_adopt(regclass, name, boolean)', 'snowflake_configure(text, interval)'))
  LOOP
    EXECUTE format('ALTER FUNCTION %s SET SCHEMA snowflake_internal', old.signature);
    IF old.new_name <> old.proname THEN
      EXECUTE format('ALTER FUNCTION %s RENAME TO %I', old.oid::regprocedure, old.new_name);
    END IF;
  END LOOP;
END
$$;
