# shellcheck shell=bash disable=SC2154 # the variables of bench.sh
# What the event triggers cost other people's DDL: a backend's CPU time for each command, among 2,000
# tables, with the extension and in a bare database.

set_up_ddl() {
  local database
  psql -Xq -c 'CREATE ROLE ddl_owner'
  for database in ddl_bare ddl_snowflake; do
    createdb $database
    [[ $database == ddl_bare ]] || quietly psql -X -c 'CREATE EXTENSION snowflake; SELECT snowflake_claim_node()' $database
    quietly psql -X -v ON_ERROR_STOP=1 $database <<'SQL'
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
SELECT format('CREATE TABLE old%s (id bigserial PRIMARY KEY, n integer);
  CREATE TRIGGER touch BEFORE UPDATE ON old%1$s FOR EACH ROW EXECUTE FUNCTION touch()', n)
FROM generate_series(1, 2000) n \gexec
VACUUM ANALYZE;
SQL
  done
}

# DATABASE COMMAND: microseconds of CPU for a command, in which NUMBER stands for 1 to 300.
cpu_per_command() {
  local cpu="SELECT split_part(pg_read_file('/proc/self/schedstat'), ' ', 1);"
  { echo "$cpu" && seq 300 | sed "s/.*/${2//NUMBER/\&};/" && echo "$cpu"; } |
    PGOPTIONS='-c synchronous_commit=off' psql -XAtq -v ON_ERROR_STOP=1 "$1" |
    awk 'NR == 1 { first = $1 } END { print ($1 - first) / 300000 }'
}

ddl() {
  local command database
  [[ -n $(ask "SELECT 1 FROM pg_database WHERE datname = 'ddl_bare'") ]] || set_up_ddl
  while IFS='|' read -r name command; do
    for database in bare snowflake; do
      record "DDL, $name" $database us "$(cpu_per_command "ddl_$database" "$command")"
    done
  done <<'COMMANDS'
CREATE TABLE, one column|CREATE TABLE bareNUMBER (n integer)
CREATE TABLE|CREATE TABLE newNUMBER (id bigserial PRIMARY KEY, n integer CHECK (n > 0))
ADD COLUMN|ALTER TABLE newNUMBER ADD note text
CREATE INDEX|CREATE INDEX ON newNUMBER (n)
CREATE TRIGGER|CREATE TRIGGER touch BEFORE UPDATE ON newNUMBER FOR EACH ROW EXECUTE FUNCTION touch()
DROP TRIGGER|DROP TRIGGER touch ON newNUMBER
GRANT|GRANT SELECT ON newNUMBER TO ddl_owner
ALTER TABLE OWNER|ALTER TABLE newNUMBER OWNER TO ddl_owner
CREATE FUNCTION|CREATE FUNCTION newNUMBER() RETURNS integer RETURN 1
ALTER FUNCTION OWNER|ALTER FUNCTION newNUMBER OWNER TO ddl_owner
COMMENT ON SCHEMA|COMMENT ON SCHEMA public IS 'NUMBER'
DROP FUNCTION|DROP FUNCTION newNUMBER
DROP TABLE|DROP TABLE bareNUMBER, newNUMBER
COMMANDS
}
