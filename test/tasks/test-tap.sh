# shellcheck shell=bash disable=SC2154
# The TAP tests. Arguments name files; VERBOSE=1 prints each check. RELEASE=1.1 runs them on that
# release, to see a test fail there.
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
stage_releases
[[ -z ${RELEASE:-} ]] || cp -R "$work/releases/$RELEASE/." "$root/"
(($#)) || mapfile -t files < <(cd "$tree" && ls test/tap/*.pl)
run_tap "$@" "${files[@]}"
