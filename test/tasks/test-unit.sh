# shellcheck shell=bash disable=SC2154
# GoogleTest on the core under ASan and UBSan, then its threaded tests under TSan.
# Arguments go to GoogleTest.
need_packages g++ make libgtest-dev libssl-dev
copy_sources unit
quietly make -s -C "$tree" -f test/unit/Makefile -j "$jobs" BUILD="$work/build"
cd "$tree" || exit
"$work/build/address/unit" --gtest_brief=1 "$@"
# TSan cannot map its shadow memory under some kernels' address randomisation.
setarch -R "$work/build/thread/unit" --gtest_brief=1
