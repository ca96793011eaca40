# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Shows that the checks can fail: breaks one rule at a time, in a copy, and expects a complaint.
# shellcheck source=test/lib/model.sh
source "$checkout/test/lib/model.sh"

# Usage: expect_complaint MUTANT PATTERN COMMAND...
expect_complaint() {
  local mutant=$1 pattern=$2 output complaint
  shift 2
  output=$("$@" 2>&1) || true
  complaint=$(grep -m 1 -E "$pattern" <<<"$output") || {
    echo "$output" >&2
    fail "mutant '$mutant' was not caught by $1"
  }
  printf '%-26s %s\n' "$mutant" "$complaint"
}

# Usage: with_mutation FILE SUBSTITUTION COMMAND...
with_mutation() {
  local file=$1 substitution=$2
  shift 2
  sed -E -i "$substitution" "$tree/$file"
  ! cmp -s "$checkout/$file" "$tree/$file" || fail "this mutation no longer applies to $file: $substitution"
  "$@"
  cp "$checkout/$file" "$tree/$file"
}

build_simulation() {
  quietly make -C "$tree" -f test/simulation/Makefile -j "$jobs" BUILD="$work/build" OPTIMIZE=-Wno-error ||
    fail "the simulation does not build with: $1"
}

simulate() {
  FIRST_SEED=1 SEEDS=500 TRACE=0 "$work/build/simulate"
}

simulation_catches() {
  build_simulation "$1"
  expect_complaint "$1" "^FAILED: seed [0-9]+: ($2)" simulate
}

# Usage: server_test_catches MUTANT PATTERN COMMAND...
server_test_catches() {
  make_extension install DESTDIR="$root" || fail "the extension does not build with: $1"
  expect_complaint "$@"
}

# expect_complaint runs this in a subshell, which has to stop its own server.
regress() {
  exit_commands=()
  trap run_exit_commands EXIT
  run_regress "$1"
}

regress_catches() {
  server_test_catches "$1" "^(test $2 .*FAILED|not ok .* $2 )" regress "$2"
}

# Starts from the ordinary build, and leaves that as it was. The next task installs it again.
prepare_mutable_installation() {
  prepare_installation
  cp -a "$tree" "$scratch"
  tree=$scratch/tree
}

need_packages g++ make
copy_sources mutants

echo "In the model:"
for fault in NO_WINDOW_CHECK CLOCK_BEFORE_LOAD RELEASE_EARLY OLD_WORD ACK_BEFORE_FLUSH UNCHECKED_REFUSAL; do
  expect_complaint "$fault" '^pan:1: assertion violated' search_model "$fault"
done

echo "In the simulation:"
build_simulation 'no mutation'
quietly simulate
with_mutation src/core/lease_state.cpp 's/last_used \+ 1/last_used/' \
  simulation_catches 'release a tick early' 'not unique|not leased'
with_mutation src/core/generator.cpp 's/word_.store\(opening/word_.store(keep_order ? last : opening/' \
  simulation_catches 'reopen with the old word' 'not unique|not leased'
with_mutation test/simulation/registry_server.cpp 's/call.commits_durably/false/' \
  simulation_catches 'acknowledge before flush' 'not unique|not leased|not ordered'
with_mutation src/core/generator.hpp 's/tick >= until_.load\(kRelaxed\)/false/' \
  simulation_catches 'no window check' 'not unique|not leased|not ordered'
with_mutation src/core/generator.hpp \
  's/^ *Id last = word_.load/const Instant early = read_clock();\n#define read_clock() early\n&/' \
  simulation_catches 'clock before the load' 'false rollback'

echo "On real servers:"
prepare_mutable_installation
with_mutation src/extension/functions/registry_primitives.cpp 's/\(snowflake_commit_durably\) \{/& PG_RETURN_VOID();/' \
  server_test_catches 'acknowledge before flush' 'Failed test .* survives' run_tap test/tap/durability.pl
with_mutation src/extension/keeper/transaction.cpp 's/in_doubt = cancelled != 0/in_doubt = false/' \
  server_test_catches 'trust a cancelled commit' 'Failed test' run_tap test/tap/in_doubt.pl
with_mutation src/schema/api/leases.sql 's/coalesce\(max\(r.valid_until\), /coalesce(min(NULL::timestamptz), /' \
  regress_catches 'grant ignores the mark' leases
with_mutation src/schema/api/leases.sql 's/token_hash = NULL/token_hash = hash/' \
  regress_catches 'release keeps the token' leases
with_mutation src/schema/internal/segments.sql 's/THEN first \+ count \* stride END/THEN first END/' \
  regress_catches 'segment mark stays' segments
with_mutation src/schema/plain/generate.sql 's/shift OPERATOR\(pg_catalog.=\) shift_after/true/' \
  server_test_catches 'shift is read only once' 'Failed test .*no duplicate' run_tap test/tap/plain_stall.pl
