# shellcheck shell=bash disable=SC2154
# The TAP tests. Arguments name files; VERBOSE=1 prints each check. RELEASE=1.1 runs them on that
# release, to see a test fail there. PART=quick or PART=slow runs only that part: the slow files are
# those of adoption and of sequences, and those that build the releases.
# shellcheck source=test/lib/release.sh
source "$checkout/test/lib/release.sh"
need_packages libnss-wrapper openssl pgbouncer
find_postgres
# Only the system's own version of PostgreSQL has packages of pglogical and plpgsql_check.
[[ $pg_config != /usr/lib/postgresql/$(debian_major)/* ]] || {
  need_packages "postgresql-$(debian_major)-"{pglogical,plpgsql-check}
  export SNOWFLAKE_HAS_PGLOGICAL=true
}
LIBRARY=yes prepare_installation
(($#)) || set -- "$tree"/test/tap/*.pl
files=()
needs_releases=${RELEASE:-}
for file in "${@#"$tree/"}"; do
  uses_releases=$(grep -l '^use Installation' "$tree/$file") || true
  part=quick
  [[ -z $uses_releases && $file != */@(adopt|sequences)* ]] || part=slow
  [[ ${PART:-$part} == "$part" ]] || continue
  files+=("$file")
  needs_releases+=$uses_releases
done
[[ -z $needs_releases ]] || stage_releases
[[ -z ${RELEASE:-} ]] || cp -R "$work/releases/$RELEASE/." "$root/"
run_tap "${files[@]}"
