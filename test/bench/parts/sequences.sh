# shellcheck shell=bash disable=SC2154 # the variables of bench.sh
# A sequence of kind snowflake against an ordinary one in a database without snowflake_sequences, and
# what that extension costs ordinary sequences.

set_up_sequences() {
  local database
  [[ -z $(ask "SELECT 1 FROM pg_database WHERE datname = 'sequences_bare'") ]] || return 0
  for database in bare attached; do
    createdb sequences_$database
    quietly psql -X -v ON_ERROR_STOP=1 sequences_$database <<'SQL'
CREATE EXTENSION snowflake;
SELECT snowflake_claim_node(pool => '[16,1024)', lanes => 8);
CREATE TABLE local (id bigserial PRIMARY KEY, item integer);
CREATE TABLE snowflake (id bigserial PRIMARY KEY, item integer);
SQL
  done
  quietly psql -X -v ON_ERROR_STOP=1 -d sequences_attached \
    -c "CREATE EXTENSION snowflake_sequences; SELECT snowflake_set_sequence_kind('snowflake_id_seq', 'snowflake')"
}

# WORK DATABASE TABLE STATEMENT: the backend's CPU time for a statement on a million rows.
sequences_cpu() {
  local cpu="SELECT split_part(pg_read_file('/proc/self/schedstat'), ' ', 1)" value
  value=$(printf '%s;\n' "TRUNCATE $3" "SELECT nextval('$3_id_seq') \\g /dev/null" CHECKPOINT "$cpu" "$4 \\g /dev/null" "$cpu" |
    psql -XAtq -v ON_ERROR_STOP=1 "sequences_$2" | awk 'NR == 1 { first = $1 } END { print ($1 - first) / 1e6 }')
  record "sequence kinds, $1" "$3" 'ns/row' "$value"
}

sequences() {
  local database table
  set_up_sequences
  seq 1000000 >"$scratch/rows1"
  for table in local snowflake; do
    [[ $table == local ]] && database=bare || database=attached
    sequences_cpu nextval $database $table "$(with_rows "$(each_row "nextval('${table}_id_seq')")" 1000000)"
    sequences_cpu INSERT $database $table "INSERT INTO $table (item) SELECT generate_series(1, 1000000)"
    sequences_cpu COPY $database $table "COPY $table (item) FROM '$scratch/rows1'"
  done
  # Instructions are the same in every round.
  ((round > 1)) || sequences_instructions
}

# STATEMENT COUNT
sequences_repeat() { seq "$2" | sed "s/.*/$1;/"; }
sequences_prepared() { echo "PREPARE one AS $1;" && sequences_repeat 'EXECUTE one' "$2"; }

# WORK ROWS COMMAND...
sequences_count() {
  local work=$1 rows=$2 database few many
  shift 2
  for database in bare attached; do
    psql -Xq -c 'TRUNCATE local' sequences_$database
    few=$("$@" "$rows" | sequences_summary $database)
    psql -Xq -c 'TRUNCATE local' sequences_$database
    many=$("$@" $((2 * rows)) | sequences_summary $database)
    record "instructions, ordinary sequence, $work" $database 'per row' $(((many - few + rows / 2) / rows))
  done
}

sequences_summary() {
  local pid
  pid=$(psql -XAtq -v ON_ERROR_STOP=1 -c 'SELECT pg_backend_pid()' -c '\o /dev/null' \
    -c "SELECT nextval('local_id_seq')" -f - "sequences_$1") || return
  while [[ -e /proc/$pid ]]; do sleep 0.1; done
  awk '/^summary:/ { print $2 }' "$scratch/callgrind.out.$pid"
}

sequences_instructions() {
  need_packages valgrind
  printf '#!/bin/sh\nexec valgrind --tool=callgrind --callgrind-out-file=%q/callgrind.out.%%p postgres "$@"\n' \
    "$scratch" >counted-postgres
  chmod +x counted-postgres
  restart_server -p "$scratch/counted-postgres"
  sequences_count 'one per row' 50000 with_rows "$(each_row "nextval('local_id_seq')")"
  sequences_count 'INSERT' 500 sequences_repeat 'INSERT INTO local (item) VALUES (1)'
  sequences_count 'prepared INSERT' 500 sequences_prepared 'INSERT INTO local (item) VALUES (1)'
  sequences_count 'prepared nextval' 500 sequences_prepared "SELECT nextval('local_id_seq')"
  sequences_count 'unrelated query' 500 sequences_prepared 'SELECT count(*) FROM local'
  sequences_count 'unrelated DDL' 50 sequences_repeat 'CREATE TABLE other (n integer); DROP TABLE other'
  restart_server
}
