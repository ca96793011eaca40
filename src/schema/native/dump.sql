
-- The tables whose rows pg_dump keeps. Each has a function in native/merge.sql.

SELECT pg_extension_config_dump('@extschema@.node_registry', '');
SELECT pg_extension_config_dump('@extschema@.snowflake_past_leases', '');
SELECT pg_extension_config_dump('@extschema@.snowflake_registry_settings', '');
SELECT pg_extension_config_dump('@extschema@.snowflake_segment_definitions', '');
SELECT pg_extension_config_dump('@extschema@.snowflake_segment_marks', '');
SELECT pg_extension_config_dump('@extschema@.snowflake_segment_remainders', '');
SELECT pg_extension_config_dump('@extschema@.snowflake_counter_days', '');
