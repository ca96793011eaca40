-- What regress.pl calls in place of CREATE EXTENSION, DROP EXTENSION and SET.
-- psql variable: script, the plain edition for schema "SCHEMA".
CREATE SCHEMA edition;
GRANT USAGE ON SCHEMA edition TO PUBLIC;
CREATE TABLE edition.script AS SELECT :'script' AS text;
CREATE TABLE edition.installed (schema text);

-- The database's owner installs it, and is no superuser.
CREATE PROCEDURE edition.install(schema text) LANGUAGE plpgsql AS $$
DECLARE
  script text := (SELECT replace(text, '"SCHEMA"', quote_ident(schema)) FROM edition.script);
BEGIN
  DELETE FROM edition.installed;
  INSERT INTO edition.installed VALUES (quote_ident(schema));
  EXECUTE format('ALTER SCHEMA %I OWNER TO plain_owner', schema);
  SET LOCAL ROLE plain_owner;
  EXECUTE script;
  RESET ROLE;
END
$$;

CREATE PROCEDURE edition.remove() LANGUAGE plpgsql SET client_min_messages = warning AS $$
DECLARE
  schema text;
BEGIN
  DELETE FROM edition.installed RETURNING installed.schema INTO schema;
  EXECUTE format('ALTER SCHEMA %s OWNER TO postgres', schema);
  DROP OWNED BY plain_owner;
END
$$;

CREATE PROCEDURE edition.configure(name text, value text) LANGUAGE plpgsql AS $$
BEGIN
  PERFORM snowflake_configure(name, value);
END
$$;
