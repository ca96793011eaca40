# shellcheck shell=bash disable=SC2154
# The deterministic simulation. SEEDS and FIRST_SEED choose the runs, and TRACE=1 prints each step.
need_packages g++ make
copy_sources simulation
quietly make -C "$tree" -f test/simulation/Makefile -j "$jobs" BUILD="$work/build"
"$work/build/simulate"
