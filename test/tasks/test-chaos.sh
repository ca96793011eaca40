# shellcheck shell=bash disable=SC2154
# The chaos task in a few minutes: every kind of fault, once or twice. The gateway is slow to
# compile, so test-applications has its turn.
export CHAOS_SEED=${CHAOS_SEED:-1} CHAOS_CHORES=${CHAOS_CHORES:-1} CHAOS_TIMED=${CHAOS_TIMED:-0} GATEWAY=no
export CHAOS_ROLLBACK_FAULTS=${CHAOS_ROLLBACK_FAULTS:-10} CHAOS_PLAIN_FAULTS=${CHAOS_PLAIN_FAULTS:-6}
CHAOS_IDS=${CHAOS_IDS:-3000000} CHAOS_FAULTS=${CHAOS_FAULTS:-27} "$checkout/test/run" chaos "$@"
