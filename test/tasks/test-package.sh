# shellcheck shell=bash disable=SC2034,SC2154
# Installs from the Debian packages, from the source archive and from a git clone, each into a
# private copy of PostgreSQL. Each must run the main job, and leave nothing once it is removed.
find_postgres
need_packages git ccache curl lintian libboost-dev man-db pkgconf systemd
copy_sources package
bindir=$("$pg_config" --bindir)
root=$scratch/root
copy_postgres "$root"

# The three builds have the same sources, so only the first need compile them. The first is a task of
# its own, which uses this directory.
export CCACHE_DIR=$cache/ccache CCACHE_NOHASHDIR=1
PATH=$root$bindir:/usr/lib/ccache:$PATH

installed_files() {
  find "$root" -path "$root/var" -prune -o ! -type d -print | sort
}
pristine_files=$(installed_files)

assert_nothing_left() {
  diff <(echo "$pristine_files") <(installed_files) || fail "$1: removal left these differences"
  echo "ok: $1"
}

# Builds the C example outside the checkout, as pkg-config says to, and runs it.
run_example() {
  local directory flags
  directory=$(dirname "$(find "$root" -name snowflakeid.pc)")
  read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$directory pkg-config \
    --keep-system-cflags --keep-system-libs --cflags --libs snowflakeid)
  cp "$tree/test/applications/examples/example.c" "$scratch"
  cc -o example example.c "${flags[@]}"
  [[ $(LD_LIBRARY_PATH=$directory/.. ./example) =~ ^[0-9]+$ ]] || fail "the example made no id"
}

installed_gateway() { find "$root" -type f -perm -u+x -name snowflake-gateway; }

# PROGRAM MAN_PAGE: the page has every option of the program's help.
check_manual() {
  local missing
  missing=$(comm -23 <("$1" --help | grep -oE -- '--[a-z-]+' | sort -u) \
    <(LC_ALL=C MANWIDTH=999 man --nh -l "$2" | grep -oE -- '--[a-z-]+' | sort -u))
  [[ -s $2 && -z $missing ]] || fail "$2 lacks: $missing"
}

# BIN_DIRECTORY SHARE_DIRECTORY: the plain edition and the programs, with no extension installed.
run_tools() (
  exit_commands=()
  trap run_exit_commands EXIT
  start_server
  quietly psql -X -v ON_ERROR_STOP=1 -f "$2/snowflake-plain.sql" \
    -c 'SELECT snowflake.snowflake_claim_node(); CREATE TABLE notes (id serial PRIMARY KEY)'
  quietly "$1/snowflake-adopt" notes
  quietly "$1/snowflake-bootstrap" run -- printenv SNOWFLAKE_NODE_ID
  quietly "$1/snowflake-change-edition" --help
)

# Runs the unit's command with its environment file, as systemd would, and asks it for an id.
run_service() {
  local unit=$root/lib/systemd/system/snowflake-gateway.service command said
  # It looks for the program, and for the units that this one names, on the real system.
  sed "s|=/usr/bin/|=$root/usr/bin/|" "$unit" >snowflake-gateway.service
  # It only warns of a setting that it cannot read.
  said=$(systemd-analyze verify --man=no ./snowflake-gateway.service 2>&1) || fail "$said"
  [[ $said != *snowflake* ]] || fail "$said"
  quietly systemd-analyze security --offline=true --threshold=20 ./snowflake-gateway.service
  command=$(sed -n 's/^ExecStart=//p' snowflake-gateway.service)
  SNOWFLAKE_REGISTRY=dbname=postgres sh -ac \
    ". $root$(sed -n 's/^EnvironmentFile=//p' "$unit"); exec $command --listen=0" 2>service.log &
  on_exit kill $!
  timeout 180 sh -c 'until grep -q listening service.log; do sleep 0.1; done' || fail "$(<service.log)"
  [[ $(curl -s --noproxy '*' "$(sed -n 's/.*listening on //p' service.log)/v1/ids") == '{"ids":["'* ]] ||
    fail "the service made no id"
}

# The subshell stops its server when it ends, before the installation is removed. Arguments are
# one more command to run on that server.
run_main_job() (
  exit_commands=()
  trap run_exit_commands EXIT
  start_server
  quietly psql -X -v ON_ERROR_STOP=1 -f "$tree/test/main_job.sql" -f "$tree/test/main_job_check.sql"
  quietly "$root$bindir/snowflake-bootstrap" status
  quietly "$root$bindir/snowflake-adopt" --dry-run --schema=public
  run_example
  "$@"
)

# Makes a repository of the sources as they are now, committed or not.
commit_sources() {
  cp -R "$tree" "$1"
  git -C "$1" init -q
  git -C "$1" add -A
  git -C "$1" -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm Sources
}

# DIRECTORY HAS_BOOST
test_sources() {
  local make=(make -C "$1" -j "$jobs" PG_CONFIG="$pg_config" DESTDIR="$root" "${build_flags[@]}")
  quietly "${make[@]}"
  quietly "${make[@]}" install
  run_main_job
  [[ $(installed_gateway | wc -l) == "$2" ]] || fail "$1: the gateway belongs where Boost is, and only there"
  quietly "${make[@]}" uninstall
  assert_nothing_left "$1"
}

# In a tree that has been built, so that only one file of each folder is compiled.
test_without_server_headers() {
  local make=(make -C "$1" -f src/client/Makefile -j "$jobs" DESTDIR="$root" PG_CONFIG=false)
  rm "$1"/src/{core/window,protocol/hosts,client/threads,gateway/main}.o
  quietly "${make[@]}" install
  quietly "$(installed_gateway)" --version
  [[ -e $root/usr/local/lib/libsnowflakeid.so && -e $root/usr/local/include/snowflake_id.hpp ]] ||
    fail "the library is not under /usr/local"
  run_tools "$root/usr/local/bin" "$root/usr/local/share/snowflake"
  for program in "$root"/usr/local/bin/*; do
    check_manual "$program" "$root/usr/local/share/man/man1/${program##*/}.1"
  done
  quietly "${make[@]}" uninstall
  assert_nothing_left "the library and the programs alone"
}

# The private root has an empty package database, so check_package looks at the dependencies.
private_dpkg() {
  mkdir -p "$root"/{usr/bin,usr/share/man/man1,etc/alternatives,var/lib/dpkg,var/log}
  PATH=$PATH:/usr/sbin:/sbin quietly dpkg --root="$root" --log="$scratch/dpkg.log" \
    --force-not-root,script-chrootless,depends "$@"
}

check_package() {
  local package=$1 major=$2 depends needed
  quietly lintian --fail-on error,warning "$(dirname "$package")"/*.deb
  depends=$(dpkg-deb --field "$package" Depends)
  for needed in "postgresql-$major" libc6 libpq5 libstdc++6; do
    [[ $depends == *"$needed"* ]] || fail "the package does not depend on $needed: $depends"
  done
  dpkg-checkbuilddeps -I -d "$depends" /dev/null
  if dpkg-deb --fsys-tarfile "$package" | tar -t | grep -Ev "/\$|/postgresql[-/]${major}[-/]"; then
    fail "the package of another major version would have these files too"
  fi
}

# The file that an alternative's link leads to.
chosen() { readlink "$root$(readlink "$root$1")"; }

check_alternatives() {
  local program
  for program in snowflake-{adopt,bootstrap,change-edition}; do
    [[ $(chosen "/usr/bin/$program") == "$1/$program" ]] || fail "$program is not on PATH"
    check_manual "$root$1/$program" "$root$(chosen "/usr/share/man/man1/$program.1.gz")"
  done
}

test_package() {
  local major=$1 package
  quietly make -C "$2" deb
  package=$(echo "$2/postgresql-$major-snowflake_"*.deb)
  check_package "$package" "$major"
  [[ $(dpkg-deb --field "$2"/snowflake-tools_*.deb Depends) != *postgresql* ]] || fail "the tools need a server"
  private_dpkg --install "$2"/snowflake-tools_*.deb
  check_alternatives /usr/lib/snowflake/bin
  run_tools "$root/usr/lib/snowflake/bin" "$root/usr/share/snowflake"
  private_dpkg --install "$2"/*.deb
  check_alternatives "$bindir"
  check_manual "$root/usr/bin/snowflake-gateway" "$root/usr/share/man/man1/snowflake-gateway.1.gz"
  run_main_job run_service
  private_dpkg --purge "postgresql-$major-snowflake" libsnowflakeid1 libsnowflakeid-dev snowflake-{gateway,tools}
  assert_nothing_left "$package"
}

commit_sources origin
quietly make -C origin dist
mkdir archive
tar -xf origin/snowflake-*.tar.gz -C archive --strip-components=1
quietly make -C archive plain
cmp archive/snowflake-plain.sql origin/snowflake-plain-*.sql
git clone -q "file://$scratch/origin" clone

if [[ $bindir =~ ^/usr/lib/postgresql/([0-9]+)/bin$ ]]; then
  PG=${BASH_REMATCH[1]} test_package "${BASH_REMATCH[1]}" archive
else
  echo "skipped: the Debian package, because this PostgreSQL is not Debian's"
fi
test_sources archive 1
test_without_server_headers archive

mkdir -p no-boost/boost/beast
echo '#error Boost is not installed' >no-boost/boost/beast/version.hpp
CPATH=$scratch/no-boost test_sources clone 0
