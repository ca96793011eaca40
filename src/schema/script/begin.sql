
-- What end.sql needs to know of the database as it was.
CREATE TABLE snowflake_internal.earlier AS SELECT snowflake_internal.users_grants() AS grants;
