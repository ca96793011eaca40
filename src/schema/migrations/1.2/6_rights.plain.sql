
-- Only its file matters: has_rights_of_restore() in internal/catalog.sql says how.
CREATE SEQUENCE @extschema@._snowflake_rights;
COMMENT ON SEQUENCE @extschema@._snowflake_rights IS 'internal: tells a restored dump, whose rights may be wrong';
