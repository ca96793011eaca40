# shellcheck shell=bash disable=SC2154
# The TAP tests. Arguments name files; VERBOSE=1 prints each check.
need_packages openssl pgbouncer
prepare_installation
(($#)) || mapfile -t files < <(cd "$tree" && ls test/tap/*.pl)
run_tap "$@" "${files[@]}"
