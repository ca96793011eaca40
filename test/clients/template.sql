CREATE DATABASE snowflake_template IS_TEMPLATE true;
\connect snowflake_template
CREATE SCHEMA snowflake;
GRANT USAGE ON SCHEMA snowflake TO PUBLIC;
CREATE EXTENSION snowflake SCHEMA snowflake;
COMMENT ON EXTENSION snowflake IS NULL;
ALTER ROLE app SET snowflake.auto_claim = on;
