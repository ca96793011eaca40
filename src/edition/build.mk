SCRIPTS += src/edition/snowflake-change-edition
