# shellcheck shell=bash disable=SC2034,SC2154
# Installs from the Debian package, from the source archive and from a git clone, each into a
# private copy of PostgreSQL. Each must run the main job, and leave nothing once it is removed.
find_postgres
need_packages git ccache lintian
copy_sources package
bindir=$("$pg_config" --bindir)
root=$scratch/root
copy_postgres "$root"

# The three builds have the same sources, so only the first need compile them.
export CCACHE_DIR=$work/ccache CCACHE_NOHASHDIR=1
PATH=$root$bindir:/usr/lib/ccache:$PATH

installed_files() {
  find "$root" -path "$root/var" -prune -o ! -type d -print | sort
}
pristine_files=$(installed_files)

assert_nothing_left() {
  diff <(echo "$pristine_files") <(installed_files) || fail "$1: removal left these differences"
  echo "ok: $1"
}

# The subshell stops its server when it ends, before the installation is removed.
run_main_job() (
  exit_commands=()
  trap run_exit_commands EXIT
  start_server
  quietly psql -X -v ON_ERROR_STOP=1 -f "$tree/test/main_job.sql" -f "$tree/test/main_job_check.sql"
  quietly "$root$bindir/snowflake-bootstrap" status
)

# Makes a repository of the sources as they are now, committed or not.
commit_sources() {
  cp -R "$tree" "$1"
  git -C "$1" init -q
  git -C "$1" add -A
  git -C "$1" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm Sources
}

test_sources() {
  local make=(make -C "$1" -j "$jobs" PG_CONFIG="$pg_config" DESTDIR="$root" "${build_flags[@]}")
  quietly "${make[@]}"
  quietly "${make[@]}" install
  run_main_job
  quietly "${make[@]}" uninstall
  assert_nothing_left "$1"
}

# The private root has an empty package database, so check_package looks at the dependencies.
private_dpkg() {
  mkdir -p "$root"/{usr/bin,etc/alternatives,var/lib/dpkg,var/log}
  PATH=$PATH:/usr/sbin:/sbin quietly dpkg --root="$root" --log="$scratch/dpkg.log" \
    --force-not-root,script-chrootless,depends "$@"
}

check_package() {
  local package=$1 major=$2 depends needed
  quietly lintian --fail-on error,warning "$package"
  depends=$(dpkg-deb --field "$package" Depends)
  for needed in "postgresql-$major" libc6 libpq5 libstdc++6; do
    [[ $depends == *"$needed"* ]] || fail "the package does not depend on $needed: $depends"
  done
  dpkg-checkbuilddeps -I -d "$depends" /dev/null
  if dpkg-deb --fsys-tarfile "$package" | tar -t | grep -Ev "/\$|/postgresql[-/]${major}[-/]"; then
    fail "the package of another major version would have these files too"
  fi
}

test_package() {
  local major=$1 package
  quietly make -C "$2" deb
  package=$(echo "$2/postgresql-$major-snowflake_"*.deb)
  check_package "$package" "$major"
  private_dpkg --install "$package"
  [[ $(readlink "$root$(readlink "$root/usr/bin/snowflake-bootstrap")") == "$bindir/snowflake-bootstrap" ]] ||
    fail "snowflake-bootstrap is not on PATH"
  run_main_job
  private_dpkg --purge "postgresql-$major-snowflake"
  assert_nothing_left "$package"
}

commit_sources origin
quietly make -C origin dist
mkdir archive
tar -xf origin/snowflake-*.tar.gz -C archive --strip-components=1
git clone -q "file://$scratch/origin" clone

if [[ $bindir =~ ^/usr/lib/postgresql/([0-9]+)/bin$ ]]; then
  PG=${BASH_REMATCH[1]} test_package "${BASH_REMATCH[1]}" archive
else
  echo "skipped: the Debian package, because this PostgreSQL is not Debian's"
fi
test_sources archive
test_sources clone
