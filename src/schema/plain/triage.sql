
-- Triage, which has no other registry to ask.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_explain(
  id bigint, registry text DEFAULT NULL,
  OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint, OUT holder text,
  OUT host text, OUT valid_from timestamptz, OUT valid_until timestamptz, OUT verdict text
) LANGUAGE sql RETURN snowflake_internal.explain(id, registry);
COMMENT ON FUNCTION @extschema@.snowflake_explain(bigint, text) IS
  'when an id was made, by which machine, and whether a lease covered it';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_audit(
  relation regclass, id_column name DEFAULT NULL, registry text DEFAULT NULL
) RETURNS TABLE (
  node_id integer, holder text, verdict text, ids bigint, duplicates bigint,
  first_at timestamptz, last_at timestamptz
) LANGUAGE sql AS 'SELECT * FROM snowflake_internal.audit(relation, id_column, registry)';
COMMENT ON FUNCTION @extschema@.snowflake_audit(regclass, name, text) IS
  'counts a column''s ids and duplicates by node, lease and verdict';

CREATE OR REPLACE FUNCTION snowflake_internal.layout_of(registry text) RETURNS @extschema@.snowflake_layout
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF registry IS NOT NULL THEN
    PERFORM snowflake_internal.refuse_feature('connection to another registry',
      'Run this in that registry, or on a server that has the extension.');
  END IF;
  RETURN @extschema@.snowflake_current_layout();
END
$$;
COMMENT ON FUNCTION snowflake_internal.layout_of IS 'this database''s layout';

CREATE OR REPLACE FUNCTION snowflake_internal.has_leases_elsewhere(registry text) RETURNS boolean
  LANGUAGE sql STABLE RETURN false;
COMMENT ON FUNCTION snowflake_internal.has_leases_elsewhere IS 'false';

CREATE OR REPLACE FUNCTION snowflake_internal.leases_elsewhere(
  registry text, first_node integer, last_node integer, since timestamptz, until timestamptz
) RETURNS TABLE (
  place integer, node_id integer, holder text, host text, valid_from timestamptz, valid_until timestamptz
) LANGUAGE sql STABLE AS 'SELECT 0, * FROM @extschema@.snowflake_history WHERE false';
COMMENT ON FUNCTION snowflake_internal.leases_elsewhere IS 'no rows';
