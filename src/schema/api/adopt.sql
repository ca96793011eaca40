
-- It pins no search path, since it has to read the caller's. So each name in it has its schema.
CREATE OR REPLACE FUNCTION @extschema@.snowflake_adopt(
  relation regclass, id_column text DEFAULT NULL, dry_run boolean DEFAULT false,
  also text[] DEFAULT '{}', widen_only boolean DEFAULT false, force boolean DEFAULT false,
  accept text[] DEFAULT '{}'
) RETURNS TABLE (statement text, rewrites boolean, note text) LANGUAGE sql AS $$
  SELECT * FROM snowflake_internal.adopt_table(relation, id_column::pg_catalog.name, dry_run, also, widen_only,
    force, accept, pg_catalog.current_schemas(true))
$$;
COMMENT ON FUNCTION @extschema@.snowflake_adopt(regclass, text, boolean, text[], boolean, boolean, text[]) IS
  'moves an integer key, and every column that refers to it, to Snowflake ids';

-- Users' triggers call this during a conversion, so it keeps its name from one version to the next.
-- The session's user is asked about, so that nobody else can silence a trigger with the setting.
CREATE OR REPLACE FUNCTION @extschema@._snowflake_is_no_fill(owner name) RETURNS boolean LANGUAGE sql STABLE
  RETURN current_setting('snowflake_adopt.filling', true) IS DISTINCT FROM 'on'
    OR NOT pg_has_role(session_user, owner, 'MEMBER');
COMMENT ON FUNCTION @extschema@._snowflake_is_no_fill IS 'false while snowflake-adopt fills a twin';
