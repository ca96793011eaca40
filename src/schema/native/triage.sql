
-- What triage needs from C: other registries, and keeping their passwords out of the log.

CREATE OR REPLACE FUNCTION @extschema@.snowflake_explain(
  id bigint, registry text DEFAULT NULL,
  OUT created_at timestamptz, OUT node_id integer, OUT sequence bigint, OUT holder text,
  OUT host text, OUT valid_from timestamptz, OUT valid_until timestamptz, OUT verdict text
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_explain(bigint, text) IS
  'when an id was made, by which machine, and whether a lease covered it';

CREATE OR REPLACE FUNCTION @extschema@.snowflake_audit(
  relation regclass, id_column name DEFAULT NULL, registry text DEFAULT NULL
) RETURNS TABLE (
  node_id integer, holder text, verdict text, ids bigint, duplicates bigint,
  first_at timestamptz, last_at timestamptz
) LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION @extschema@.snowflake_audit(regclass, name, text) IS
  'counts a column''s ids and duplicates by node, lease and verdict';

CREATE OR REPLACE FUNCTION snowflake_internal.layout_of(registry text) RETURNS @extschema@.snowflake_layout
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'snowflake_layout_of';
COMMENT ON FUNCTION snowflake_internal.layout_of IS 'a registry''s layout, or with NULL this database''s';

CREATE OR REPLACE FUNCTION snowflake_internal.has_leases_elsewhere(registry text) RETURNS boolean
  LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'snowflake_has_leases_elsewhere';
COMMENT ON FUNCTION snowflake_internal.has_leases_elsewhere IS 'whether leases_elsewhere could find any';

CREATE OR REPLACE FUNCTION snowflake_internal.leases_elsewhere(
  registry text, first_node integer, last_node integer, since timestamptz, until timestamptz
) RETURNS TABLE (
  place integer, node_id integer, holder text, host text, valid_from timestamptz, valid_until timestamptz
) LANGUAGE c STABLE ROWS 2 AS 'MODULE_PATHNAME', 'snowflake_leases_elsewhere';
COMMENT ON FUNCTION snowflake_internal.leases_elsewhere IS
  'at least the leases that the shared registry and the named one have for some time';
