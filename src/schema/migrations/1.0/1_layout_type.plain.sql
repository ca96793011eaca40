
-- With a constraint, a constant layout would be read again for each row.
CREATE DOMAIN @extschema@.snowflake_layout AS text COLLATE "C";
COMMENT ON DOMAIN @extschema@.snowflake_layout IS 'how an id''s bits are divided, with its epoch and tick';
