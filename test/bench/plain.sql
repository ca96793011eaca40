-- Run once, in a database that has the plain edition.
SELECT snowflake.snowflake_claim_node(1);
CREATE TABLE snowflake (id bigint PRIMARY KEY DEFAULT snowflake.snowflake_nextval(), item integer);
CREATE TABLE bigserial (id bigserial PRIMARY KEY, item integer);

-- The function that people paste reads the sequence and the clock with SELECT INTO.
CREATE SEQUENCE plain;
CREATE FUNCTION as_pasted(OUT id bigint) LANGUAGE plpgsql AS $$
DECLARE
  epoch_ms bigint := 1314220021721;
  shard integer := 5;
  count bigint;
  clock_ms bigint;
BEGIN
  SELECT nextval('plain') % 1024 INTO count;
  SELECT floor(extract(epoch FROM clock_timestamp()) * 1000) INTO clock_ms;
  id := (clock_ms - epoch_ms) << 23;
  id := id | (shard << 10);
  id := id | count;
END
$$;

-- The least that any default in PL/pgSQL costs a new connection.
CREATE FUNCTION just_nextval() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN nextval(''plain''); END';
CREATE TABLE empty_function (id bigint PRIMARY KEY DEFAULT just_nextval(), item integer);
