# shellcheck shell=bash disable=SC2154 # the variables of workspace.sh
# pg_regress on the plain edition, from the extension's own files.

# Runs the named files of sql/, or all that the editions share.
run_plain_regress() {
  local names output=$scratch/plain
  start_server "fsync = off" "statement_timeout = 120s"
  names=$(perl "$tree/test/plain/regress.pl" "$tree" "$output" "$@")
  ln -s "$tree/test" "$output/test"
  make -s -C "$tree" plain SCHEMA=SCHEMA
  createuser plain_owner
  createdb -O plain_owner plain
  psql -Xq -v ON_ERROR_STOP=1 -d plain -f - -f "$tree/test/plain/edition.sql" \
    <<<"\\set script \`cat '$tree/snowflake-plain.sql'\`"
  echo "The plain edition:"
  # shellcheck disable=SC2086 # one word for each test
  (cd "$output" && "$(dirname "$("$pg_config" --pgxs)")/../test/regress/pg_regress" \
    --bindir= --use-existing --dbname=plain $names) || {
    cat "$output/regression.diffs"
    fail "pg_regress failed on the plain edition; its results are in $output/results"
  }
  unset PGHOST PGUSER PGDATABASE
}
