
-- What end.sql needs to know of the database as it was. The script's own tables are unlogged, or
-- a publication of all tables would send their rows to a subscriber that has no such table.
CREATE UNLOGGED TABLE snowflake_internal.earlier AS SELECT snowflake_internal.users_grants() AS grants;
