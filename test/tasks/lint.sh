# shellcheck shell=bash disable=SC2154
# Formatters, linters and type checks. Arguments name files; without any, everything is checked.
# shellcheck source=test/lib/node.sh
source "$checkout/test/lib/node.sh"
# shellcheck source=test/lib/go.sh
source "$checkout/test/lib/go.sh"
need_packages clang-format shellcheck libperl-critic-perl libgtest-dev libboost-dev flake8 rubocop checkstyle
# Versions before 22 spend most of their time on the standard library's headers.
need_conda_packages "$cache/clang-22" clang-tools=22 clang-22
find_postgres
need_packages "postgresql-$(debian_major)-plpgsql-check"
CI=true prepare_installation
need_node_modules
cd "$tree" || exit
chosen=("$@")
failed=false

# Runs a command on the files whose names match a pattern. Options for xargs may come first.
check() {
  local pattern=$1
  shift
  find "${chosen[@]:-.}" -name node_modules -prune -o -type f -print | { grep -E "$pattern" || true; } |
    sort | xargs -r "$@" || failed=true
}

check '\.[ch](pp)?$' clang-format --dry-run --Werror
check '(^|/)src/.*\.([ch]pp|h|sql)$' perl test/layers.pl
check '(\.sh|(^|/)(test|\.ci)/run|/snowflake-change-edition)$' shellcheck -x
check '\.p[lm]$' perlcritic --quiet --profile .perlcriticrc --program-extensions .pl
check '\.py$' /usr/bin/python3 -m flake8
check '(\.rb|/Rakefile)$' rubocop --cache false --format quiet
with_go check '\.go$' sh -c '! gofmt -d test/clients/blocks | grep . && go vet test/clients/blocks/*.go'
check '\.java$' checkstyle -c test/clients/checkstyle.xml
check '\.([cm]?js|ts)$' eslint --max-warnings 0 --config test/clients/eslint.config.mjs
# tsc reads its options only when given the project, in place of the files.
check '\.ts$' sh -c 'tsc --noEmit --project test/clients'
check '\.c$' -I {} "$cache/clang-22/bin/clang-tidy" --quiet --header-filter='src/.*\.h$' {} -- -Isrc/client
check '\.cpp$' -P "$jobs" -I {} "$cache/clang-22/bin/clang-tidy" --quiet {} -- -std=c++20 -Isrc -Isrc/client -Itest \
  -D_GNU_SOURCE -DSNOWFLAKE_VERSION='"0"' -isystem "$("$pg_config" --includedir-server)" -isystem "$("$pg_config" --includedir)"

# Where libpq's headers are in /usr/include, as on Fedora.
make_extension --always-make includedir=/usr/include src/extension/pg/random_bits.o || failed=true

cd "$scratch" || exit
start_server
createdb plain
psql -X -q -v ON_ERROR_STOP=1 -f "$tree/snowflake-plain.sql" -f "$tree/test/plpgsql_check.sql" plain || failed=true
psql -X -q -v ON_ERROR_STOP=1 -c 'CREATE SCHEMA snowflake; CREATE EXTENSION snowflake SCHEMA snowflake' \
  -f "$tree/test/plpgsql_check.sql"
! $failed || fail "lint found the problems above"
echo "Lint passed"
