# shellcheck shell=bash disable=SC2154
# The gateway, the library's examples, the library under TSan, and a short chaos run of both.
# Arguments name TAP files, and then only those run.
need_packages libboost-dev pgbouncer python3
# One test holds a thousand connections.
(($(ulimit -Sn) >= 4096)) || ulimit -Sn 4096
export LIBRARY=yes GATEWAY=yes
prepare_installation
if (($#)); then
  run_tap "$@"
  exit
fi

# In one piece, which compiles in a third of the time. The rest of the core and the protocol share
# nothing between threads.
(
  cd "$tree" || exit
  printf '#include "%s"\n' src/client/*.cpp src/core/{generator,lease_state,segment}.cpp >"$scratch/library.cpp"
  flags=(-O1 -g1 -fsanitize=thread -I. -Isrc -Isrc/client -I"$("$pg_config" --includedir)")
  gcc "${flags[@]}" -c -o "$scratch/driver.o" test/applications/driver.c
  g++ "${flags[@]}" -std=c++20 -Wno-subobject-linkage -DSNOWFLAKE_VERSION='""' -DSNOWFLAKE_ASSERTIONS -o "$work/driver-tsan" \
    "$scratch"/{library.cpp,driver.o} src/protocol/*.o -Wl,-z,muldefs src/core/*.o -lpq
) &
sanitized_build=$!
mapfile -t files < <(cd "$tree" && ls test/applications/*.pl)
run_tap "${files[@]}"
wait $sanitized_build

# TSan cannot map its shadow memory under some kernels' address randomisation.
printf '#!/bin/sh\nexec setarch -R %q "$@"\n' "$work/driver-tsan" >"$work/driver"
chmod +x "$work/driver"
SNOWFLAKE_DRIVER=$work/driver CHAOS_ONLY='program|registry$' CHAOS_IDS=500000 \
  CHAOS_FAULTS=7 CHAOS_SEED=${CHAOS_SEED:-1} run_tap test/tap/library.pl test/chaos/chaos.pl
