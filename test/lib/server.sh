# shellcheck shell=bash disable=SC2154 # the variables of workspace.sh
# Throw-away servers, and the two test drivers that use them.

# Starts a server on a private socket, points PG* at it, and removes it when the task ends.
# Arguments are lines for postgresql.conf.
# shellcheck disable=SC2120 # the tasks pass arguments
start_server() {
  local directory
  directory=$(unprivileged mktemp -d /tmp/snowflake-server.XXXXXX)
  on_exit rm -rf "$directory"
  quietly unprivileged initdb -D "$directory/data" -U postgres -A trust -E UTF8 --no-locale --no-sync
  printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$directory'" "$@" \
    >>"$directory/data/postgresql.conf"
  on_exit unprivileged pg_ctl -s -D "$directory/data" -m fast stop
  unprivileged pg_ctl -s -D "$directory/data" -l "$scratch/server.log" -w start
  export PGHOST=$directory PGUSER=postgres PGDATABASE=postgres
}

# Runs the named files of sql/, or all of them, through `make installcheck`.
run_regress() {
  start_server
  rm -rf "$tree/results" "$tree/regression.diffs"
  make -s -C "$tree" PG_CONFIG="$pg_config" installcheck ${1:+"REGRESS=$*"} || {
    cat "$tree/regression.diffs"
    fail "pg_regress failed; its results are in $tree/results"
  }
  unset PGHOST PGUSER PGDATABASE
}

# Runs Perl test files, given relative to the checkout.
run_tap() {
  local pgxs modules
  need_packages perl libipc-run-perl
  pgxs=$(dirname "$("$pg_config" --pgxs)")/..
  # conda-forge's builds have no TAP modules, and the system's drive any version.
  modules=$pgxs/test/perl
  if [[ ! -d $modules/PostgreSQL ]]; then
    need_packages "postgresql-server-dev-$(debian_major)"
    modules=/usr/lib/postgresql/$(debian_major)/lib/pgxs/src/test/perl
  fi
  g++ -std=c++20 -O2 -shared -fPIC -o "$work/clock_shim.so" "$tree/test/tap/clock_shim.cpp"
  # These deadlines only end a test that hangs. The usual ones also end a sound test on a busy machine.
  local deadline=${PG_TEST_TIMEOUT_DEFAULT:-900}
  unprivileged env PG_TEST_TIMEOUT_DEFAULT="$deadline" PGCTLTIMEOUT="$deadline" \
    TESTDIR="$scratch" TESTDATADIR="$scratch/tmp_check" \
    TESTLOGDIR="$scratch/tmp_check/log" PG_REGRESS="$pgxs/test/regress/pg_regress" \
    SNOWFLAKE_TREE="$tree" SNOWFLAKE_WORK="$work" \
    SNOWFLAKE_PG_DIRECTORIES="$("$pg_config" --bindir --pkglibdir --sharedir)" \
    prove --timer -j "${TAP_JOBS:-6}" ${VERBOSE:+-v} -I "$modules" -I "$tree/test/tap/lib" "${@/#/$tree/}" || {
    # Why a test died is only in its log, which the next task removes.
    grep -h -B 20 'Looks like your test exited' "$scratch"/tmp_check/log/regress_log_* >&2 || true
    fail "TAP tests failed; their logs are in $scratch/tmp_check/log"
  }
}
