#!/usr/bin/env bash
# Takes ids or values from a server and appends each one it receives to a file. It reconnects after any
# failure, until the flag file is removed or its parent ends.
# Usage: BATCH=COUNT client.sh pgbench|bulk|values CONNECTION_STRING FILE FLAG
set -u
kind=$1 server=$2 file=$3 flag=$4

# debug() is how pgbench prints a value. It does so before the transaction ends either way.
run_pgbench() {
  pgbench -n -c 2 -R 100 -T 3 -f - "$server" 2>&1 >/dev/null <<'SCRIPT' | sed -n -e 's/^debug(.*): int //p;t' -e 'w /dev/stderr'
BEGIN;
INSERT INTO orders DEFAULT VALUES RETURNING id \gset
\set printed debug(:id)
INSERT INTO items DEFAULT VALUES RETURNING id \gset
\set printed debug(:id)
\if random(0, 1)
  COMMIT;
\else
  ROLLBACK;
\endif
SCRIPT
}

# COPY sends rows as they are made, so those before an error arrive too.
run_bulk() {
  local copy="COPY (SELECT snowflake_nextvals($BATCH)) TO STDOUT"
  PGAPPNAME=bulk psql -Xq -d "$server" -c "$copy" -c BEGIN -c "$copy" -c ROLLBACK -c "$copy"
}

# A counter's count is unique within its day, whatever the second.
run_values() {
  psql -XAtq -d "$server" -c "SELECT snowflake_segment_nextval('chaos') FROM generate_series(1, 500)" \
    -c "SELECT snowflake_ticket('chaos') FROM generate_series(1, 3)" \
    -c "SELECT (v >> 32) / 86400 || ':' || (v & 4294967295)
        FROM (SELECT snowflake_counter_nextval('chaos') AS v FROM generate_series(1, 200)) counts"
  sleep 0.2
}

while [[ -e $flag ]] && kill -0 "$PPID"; do
  "run_$kind" >>"$file"
  sleep 0.1
done
