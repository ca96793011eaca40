#!/usr/bin/env bash
# Takes ids from a server and appends each one it receives to a file. It reconnects after any
# failure, until the flag file is removed or its parent ends.
# Usage: client.sh pgbench|bulk CONNECTION_STRING FILE FLAG
set -u
kind=$1 server=$2 file=$3 flag=$4

# debug() is how pgbench prints a value. It does so before the transaction ends either way.
run_pgbench() {
  pgbench -n -c 2 -R 100 -T 3 -f - "$server" 2>&1 <<'SCRIPT' | sed -n 's/^debug(.*): int //p'
BEGIN;
INSERT INTO orders DEFAULT VALUES RETURNING id \gset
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
  local copy='COPY (SELECT snowflake_nextvals(200000)) TO STDOUT'
  PGAPPNAME=bulk psql -Xq -d "$server" -c "$copy" -c BEGIN -c "$copy" -c ROLLBACK -c "$copy"
}

while [[ -e $flag ]] && kill -0 "$PPID"; do
  "run_$kind" >>"$file"
  sleep 0.1
done
