-- Run once in each database. psql variables: lanes, and floor (the path of floor.so).
CREATE EXTENSION snowflake;
SELECT snowflake_claim_node(pool => '[16,1024)', lanes => :lanes);
SELECT snowflake_create_segment('bench');

CREATE FUNCTION floor_nextval() RETURNS bigint LANGUAGE c AS :'floor';
CREATE FUNCTION do_nothing(bigint) RETURNS bigint LANGUAGE c STRICT AS :'floor';
CREATE SEQUENCE plain;
CREATE SEQUENCE cached CACHE 1000;
CREATE FUNCTION instagram_style() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
  RETURN (floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint - 1314220021721) << 23
    | (5 << 10) | nextval('plain') % 1024;
END
$$;

CREATE TABLE snowflake (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), item integer);
CREATE TABLE bigserial (id bigserial PRIMARY KEY, item integer);
CREATE TABLE uuidv4 (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), item integer);
CREATE TABLE uuidv7 (id uuid PRIMARY KEY DEFAULT snowflake_uuidv7(), item integer);
SELECT 'ALTER TABLE uuidv7 ALTER id SET DEFAULT uuidv7()' WHERE to_regprocedure('uuidv7()') IS NOT NULL
\gexec
-- What an insert costs when its key costs nothing.
CREATE TABLE given_key (id bigint PRIMARY KEY, item integer);
