# shellcheck shell=bash
# Real servers, programs on the library, gateways and a shared registry under load and faults,
# until 100,000,000 ids and 200 faults.
# CHAOS_IDS and CHAOS_FAULTS change those counts, and CHAOS_SEED repeats a run's faults.
# Each id takes 16 bytes of disk and, to be checked, up to 16 of memory: allow 4 GB of each.
export CHAOS_IDS=${CHAOS_IDS:-100000000} CHAOS_FAULTS=${CHAOS_FAULTS:-200}
export CHAOS_SEED=${CHAOS_SEED:-$((RANDOM + 1))}
# Beside them, a registry is rolled back (rollbacks.pl) and a plain database is copied (plain.pl).
export CHAOS_ROLLBACK_FAULTS=${CHAOS_ROLLBACK_FAULTS:-60} CHAOS_PLAIN_FAULTS=${CHAOS_PLAIN_FAULTS:-60}
# Then CHAOS_CHORES faults of administration hit one server: see test/chaos/administration.pl.
export CHAOS_CHORES=${CHAOS_CHORES:-72} CHAOS_TIMED=${CHAOS_TIMED:-1}
# GATEWAY=no leaves the gateways out, and CHAOS_ONLY is a pattern that chooses kinds of fault.
export LIBRARY=yes GATEWAY=${GATEWAY:-yes}
[[ $GATEWAY == no ]] || need_packages libboost-dev
prepare_installation
# Arguments name files, and then only those run.
if (($#)); then
  run_tap "$@"
  exit
fi
run_tap test/chaos/{chaos,rollbacks,plain,detector}.pl
run_tap test/chaos/administration.pl
