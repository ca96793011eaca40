# shellcheck shell=bash disable=SC2154
# Builds everything with libc++ and a recent Boost, and the rest with a Boost that cannot be compiled.
find_postgres
need_packages clang-19 libc++-19-dev libc++abi-19-dev
need_conda_packages "$cache/boost-1.90" libboost-headers=1.90
copy_sources compilers
make=(make -C "$tree" -j "$jobs" PG_CONFIG="$pg_config" CXX='clang++-19 -stdlib=libc++' PROFILE='-O0 -g0')

mkdir -p broken/boost/beast/{core,http}
touch broken/boost/beast/version.hpp
echo '#error This Boost is too new' | tee broken/boost/beast/{core/string,http/basic_parser}.hpp >/dev/null
rm -f "$tree"/{snowflake-gateway,src/gateway/server.o}
CPATH=$scratch/broken quietly "${make[@]}"
[[ -e $tree/snowflake.so && ! -e $tree/snowflake-gateway ]] || fail "the broken gateway was not left out"
echo "ok: a gateway that cannot be built stops nothing else"

CPATH=$cache/boost-1.90/include quietly "${make[@]}" GATEWAY=yes
"$tree/snowflake-gateway" --version
