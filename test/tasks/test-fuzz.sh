# shellcheck shell=bash disable=SC2154
# libFuzzer on each parser, under ASan and UBSan. Arguments name targets of test/fuzz/, such as
# `layout`. FUZZ_RUNS (for each target) and FUZZ_SEED ask for a longer or a different search.
need_packages clang libclang-rt-dev g++ make libssl-dev
copy_sources fuzz
targets=("$@")
(($#)) || mapfile -t targets < <(basename -s _fuzz.cpp "$tree"/test/fuzz/*_fuzz.cpp)
programs=("${targets[@]/#/$work/build/}")
quietly make -C "$tree" -f test/fuzz/Makefile -j "$jobs" BUILD="$work/build" "${programs[@]/%/_fuzz}"

for target in "${targets[@]}"; do
  mkdir "$target"
  awk -F '\t' -v target="$target" '$1 == target { printf "%s", $2 > (target "/" NR) }' \
    "$tree/test/fuzz/seeds.tsv"
  # Addresses steer the search, so a seed replays only without their randomisation.
  setarch -R "$work/build/${target}_fuzz" -seed="${FUZZ_SEED:-1}" -runs="${FUZZ_RUNS:-200000}" \
    -max_len=256 -timeout=60 -reload=0 "$target" 2>"$target.log" || {
    tail -n 60 "$target.log" >&2
    fail "fuzzing $target failed; the input is in $scratch"
  }
  echo "$target: $(grep DONE "$target.log")"
done
