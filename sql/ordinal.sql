CREATE EXTENSION snowflake;

SELECT hostname, snowflake_ordinal(hostname)
FROM unnest(ARRAY['notes-api-7', 'notes-api-7.notes.svc', 'db-0', 'db-3-12.zone-9', NULL]) hostname;

SELECT snowflake_ordinal('notes-api');
\echo :LAST_ERROR_SQLSTATE
SELECT snowflake_ordinal('db-2147483648');
\set VERBOSITY terse
SELECT snowflake_ordinal('');
SELECT snowflake_ordinal('db.zone-7');
SELECT snowflake_ordinal(repeat('é', 500000));

-- The default is the host that the registry records, whether or not its name has an ordinal.
SELECT snowflake_claim_node(node_id => snowflake_ordinal('notes-api-7'));
CREATE FUNCTION pg_temp.outcome(call text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE 'SELECT ' || call INTO call;
  RETURN call;
EXCEPTION WHEN invalid_parameter_value THEN
  RETURN SQLERRM;
END
$$;
SELECT pg_temp.outcome('snowflake_ordinal()')
  = pg_temp.outcome(format('snowflake_ordinal(%L)', split_part(host, ':', 1))) AS same
FROM node_registry;

DROP EXTENSION snowflake;
