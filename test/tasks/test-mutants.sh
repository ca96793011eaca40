# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# Shows that the checks can fail: breaks one rule at a time, in a copy, and expects a complaint.
# An argument, or MUTANTS, is a pattern for the names of the mutants to run. Every mutation must apply regardless.
# shellcheck source=test/lib/model.sh
source "$checkout/test/lib/model.sh"
chosen=${1:-${MUTANTS:-.}}
missed=

# Usage: expect_complaint MUTANT PATTERN COMMAND...
expect_complaint() {
  local mutant=$1 pattern=$2 output complaint
  shift 2
  [[ $mutant =~ $chosen ]] || return 0
  output=$("$@" 2>&1) || true
  complaint=$(grep -m 1 -E "$pattern" <<<"$output") || {
    echo "$output" >&2
    missed+=" '$mutant'"
    complaint="NOT CAUGHT by $1"
  }
  printf '%-32s %s\n' "$mutant" "$complaint"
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

# Usage: simulate SEEDS
simulate() {
  quietly make -C "$tree" -f test/simulation/Makefile -j "$jobs" BUILD="$work/build" OPTIMIZE=-Wno-error &&
    FIRST_SEED=1 SEEDS=$1 TRACE=0 "$work/build/simulate"
}

simulation_catches() {
  expect_complaint "$1" "^FAILED: seed [0-9]+: ($2)" simulate 5000
}

# Usage: unit_test NAME. It builds only test/unit/NAME_test.cpp, and without sanitizers.
unit_test() {
  quietly make -C "$tree" -f test/unit/Makefile -j "$jobs" BUILD="$work/$1" "$work/$1/address/unit" \
    address_FLAGS='-O0 -Wno-error' address_SOURCES="\$(CORE) test/unit/$1_test.cpp" \
    CORE='$(addprefix src/core/,generator.cpp layout.cpp lease_state.cpp)' && "$work/$1/address/unit"
}

# Usage: unit_test_catches MUTANT NAME TEST
unit_test_catches() {
  expect_complaint "$1" "^\[  FAILED  \] .*$3" unit_test "$2"
}

# The earlier mutant's servers have left their files behind.
tap() {
  rm -rf "$scratch/tmp_check"
  sed -i '1s/^#/use FirstFailure; #/' "$tree/test/tap/$1.pl"
  make_extension install DESTDIR="$root" && run_tap "test/tap/$1.pl"
}

# Usage: tap_catches MUTANT NAME CHECK
tap_catches() {
  expect_complaint "$1" "Failed test .*($3)" tap "$2"
}

# expect_complaint runs this in a subshell, which has to stop its own server.
regress() {
  exit_commands=()
  trap run_exit_commands EXIT
  make_extension install DESTDIR="$root" && run_regress "$1"
}

regress_catches() {
  expect_complaint "$1" "^(test $2 .*FAILED|not ok .* $2 )" regress "$2"
}

# Starts from the ordinary build, and leaves that as it was. The next task installs it again.
prepare_mutable_installation() {
  prepare_installation
  cp -a "$tree" "$scratch"
  tree=$scratch/tree
}

need_packages g++ make libgtest-dev libssl-dev
copy_sources mutants

echo "In the model:"
for fault in NO_WINDOW_CHECK CLOCK_BEFORE_LOAD RELEASE_EARLY OLD_WORD ACK_BEFORE_FLUSH UNCHECKED_REFUSAL; do
  expect_complaint "$fault" '^pan:1: assertion violated' search_model "$fault"
done

echo "In the simulation:"
quietly simulate 500
with_mutation src/core/lease_state.cpp 's/last_used \+ 1/last_used/' \
  simulation_catches 'release a tick early' 'not unique|not leased|not ordered'
with_mutation src/core/generator.cpp 's/word_.store\(opening/word_.store(keep_order ? last : opening/' \
  simulation_catches 'reopen with the old word' 'not unique|not leased|not ordered'
with_mutation test/simulation/registry_server.cpp 's/call.commits_durably/false/' \
  simulation_catches 'acknowledge before flush' 'not unique|not leased|not ordered'
with_mutation src/core/generator.hpp 's/tick >= until_.load\(kRelaxed\)/false/' \
  simulation_catches 'no window check' 'not unique|not leased|not ordered'
with_mutation src/core/generator.hpp \
  's/^ *Id last = word_.load/const Instant early = read_clock();\n#define read_clock() early\n&/' \
  simulation_catches 'clock before the load' 'false rollback'
with_mutation src/core/beats.hpp 's/!until \|\| !beat.is_repeat/true/' \
  with_mutation test/simulation/registry.cpp 's/beat.is_repeat \? Answer/false ? Answer/' \
  simulation_catches 'a repeat brings a window' 'not unique'
with_mutation src/core/beats.hpp 's/is_repeat = sent_ != answered_/is_repeat = false/' \
  simulation_catches 'a lost beat is not repeated' 'false copy'
with_mutation test/simulation/registry.cpp 's/row.beat <= beat.answered/true/' \
  simulation_catches 'any beat will do' 'not unique'
with_mutation test/simulation/registry.cpp 's/row.beat <= beat.answered/row.beat == beat.answered/' \
  simulation_catches 'a forgotten beat is refused' 'false copy'
with_mutation test/simulation/registry.cpp 's/return take_beat\(token, beat\)/return true/' \
  simulation_catches 'a release needs no beat' 'not unique|not leased'
with_mutation test/simulation/lives.cpp 's/index = std::max\(line.size\(\) \/ 2, kFewestPassedOver\)/index = 0/' \
  simulation_catches 'grant from the near end' 'granted again'
with_mutation test/simulation/lives.cpp 's/return free.was_live;/return false;/' \
  simulation_catches 'a live lease has ended' 'granted again'
with_mutation test/simulation/registry.cpp 's/!is_own && clock < safe_from\(terms\)/false/' \
  simulation_catches 'a pin does not wait' 'granted again'

echo "In the unit tests:"
with_mutation src/core/lease_state.cpp 's/grant.salt = .*/grant.salt = 0;/' \
  unit_test_catches 'no salt' lease_state SaltsItsIdsWithTheToken
with_mutation src/core/beats.hpp 's/!until \|\| !beat.is_repeat/true/' \
  unit_test_catches 'a repeat ends the heartbeat' beats TakesNoWindowFromARepeat

echo "On real servers:"
prepare_mutable_installation
with_mutation src/extension/functions/registry_primitives.cpp 's/\(snowflake_commit_durably\) \{/& PG_RETURN_VOID();/' \
  tap_catches 'acknowledge before flush' durability ' survives'
with_mutation src/extension/keeper/transaction.cpp 's/in_doubt = cancelled != 0/in_doubt = false/' \
  tap_catches 'trust a cancelled commit' in_doubt .
with_mutation src/schema/internal/leases.sql 's/coalesce\(max\(r.valid_until\), /coalesce(min(NULL::timestamptz), /' \
  regress_catches 'grant ignores the mark' leases
with_mutation src/schema/api/leases.sql 's/token_hash = NULL/token_hash = hash/' \
  regress_catches 'release keeps the token' leases
with_mutation src/schema/internal/segments.sql 's/THEN first \+ count \* stride END/THEN first END/' \
  regress_catches 'segment mark stays' segments
with_mutation src/schema/internal/random_choice.sql 's/l.place > greatest\(l.length \/ 2, fewest_passed_over\)/l.place = 1/' \
  tap_catches 'SQL grants from the near end' forgetting 'no forgotten node id'
with_mutation src/schema/internal/random_choice.sql 's/IF clock < safe_from/IF false/' \
  tap_catches 'SQL lets no pin wait' forgetting 'a pin waits'
with_mutation src/schema/internal/random_choice.sql 's/\+ 2 \* snowflake_internal.tick\(\)//' \
  tap_catches 'SQL waits two ticks too few' simulated_registry 'was rounded up'
with_mutation src/schema/internal/margins.sql 's/safe := safe \+ stride/safe := safe + 0/' \
  tap_catches 'a mark skips nothing' forgetting 'no forgotten value'
with_mutation src/schema/internal/margins.sql 's/IF seen >= mark THEN/IF false THEN/' \
  tap_catches 'a mark ignores what was seen' forgetting 'past what it has seen'
with_mutation src/schema/plain/guard.sql 's/WHEN (snowflake_internal.is_from_original)/WHEN false AND \1/' \
  tap_catches 'a follower drops every row' forgetting 'no forgotten value|logical follower'
with_mutation src/schema/api/server_leases.sql 's/coalesce\(r.beat, 0\) <= answered/true/' \
  tap_catches 'SQL takes any beat' forgetting 'only one copy goes on'
with_mutation src/schema/internal/random_choice.sql 's/IS TRUE, f.lot/IS TRUE, f.block/' \
  tap_catches 'strangers choose alike' copies 'do not choose alike|another node'

echo "In the plain edition's generator:"
with_mutation src/schema/plain/generate.sql 's/WHEN shift = shift_after/WHEN true/' \
  tap_catches 'shift is read only once' plain_stall 'no duplicate'
with_mutation src/schema/plain/terms.sql 's/pg_postmaster_start_time\(\)/to_timestamp(0)/' \
  tap_catches 'the stamp ignores a start' plain_lives 'a node id of their own'
with_mutation src/schema/plain/lease.sql 's/CASE WHEN NOT snowflake_internal.is_current\(\)/CASE WHEN false/' \
  tap_catches 'the tick of a crash reopens' plain_lives 'reopen the tick of a crash'
with_mutation src/schema/plain/clock.sql 's/IF leap IS NOT NULL/IF false/' \
  tap_catches 'a leap is followed' plain_lives 'a leap is refused'
with_mutation src/schema/plain/generate.sql 's/RETURN \(abs\(shift\)/RETURN false AND (abs(shift)/' \
  tap_catches 'a reset goes unnoticed' plain_lives 'ids go on after'

[[ -z $missed ]] || fail "these mutants were not caught:$missed"
