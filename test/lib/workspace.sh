# shellcheck shell=bash disable=SC2154 # checkout, pg_config and build_flags are set by the caller
# A private copy of the sources and of PostgreSQL, with the extension installed in it.
# It lives outside the checkout, which the server's account may be unable to read.

cache=${SNOWFLAKE_CACHE:-/var/tmp/snowflake-$EUID}
mkdir -p "$cache"
[[ -O $cache && ! -L $cache ]] || fail "$cache belongs to someone else: set SNOWFLAKE_CACHE"
workspace=$cache/$(cksum <<<"$checkout" | cut -d ' ' -f 1)
jobs=$(nproc)

# Several tasks compile the same files, each in its own directory.
if [[ -d /usr/lib/ccache ]]; then
  export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=$cache/ccache CCACHE_NOHASHDIR=true
fi

exit_commands=()
# Runs a command when the task ends, however it ends. The latest registered runs first.
on_exit() {
  exit_commands=("$(printf '%q ' "$@")" "${exit_commands[@]}")
}
run_exit_commands() {
  local command
  for command in "${exit_commands[@]}"; do eval "$command" || true; done
}
trap run_exit_commands EXIT
trap 'exit 130' INT TERM

# PostgreSQL refuses to run as root.
unprivileged() {
  if ((EUID == 0)); then
    setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups \
      env HOME="$scratch" USER=nobody LOGNAME=nobody CCACHE_DISABLE=true "$@"
  else
    "$@"
  fi
}

# Prints a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    echo "$output" >&2
    return 1
  }
}

use_throw_away_workspace() {
  local directory
  directory=$(mktemp -d /tmp/snowflake.XXXXXX)
  on_exit rm -rf "$directory"
  chmod 755 "$directory"
  workspace=$directory/build
}

# Sets: work (kept between runs, for incremental builds), tree (the sources in it) and scratch
# (emptied for each run, writable by the server's account, and the current directory).
copy_sources() {
  work=$workspace-$1
  tree=$work/tree
  scratch=$work/scratch
  need_packages rsync
  rm -rf "$scratch"
  mkdir -p "$tree" "$scratch"
  ((EUID != 0)) || chown nobody "$scratch"
  rsync -rlpc --chmod=a+rX --delete --exclude .git --exclude-from <(grep -v '^#' "$checkout/.gitignore") \
    "$checkout/" "$tree/"
  cd "$scratch" || exit
}

# Copies the PostgreSQL installation under the given root. It finds its own files from there.
copy_postgres() {
  local root=$1 directory
  for directory in $("$pg_config" --bindir --pkglibdir --sharedir); do
    mkdir -p "$root$directory"
    rsync -rlpt --exclude 'snowflake*' --exclude bitcode "$directory/" "$root$directory/"
  done
}

# The library and the gateway are slow to compile, so a task that needs one sets LIBRARY or GATEWAY.
make_extension() {
  local makefiles=(-f Makefile)
  ! ${is_quick:-false} || makefiles+=(-f "$checkout/test/lib/quick_build.mk")
  quietly make -s -C "$tree" "${makefiles[@]}" -j "$jobs" PG_CONFIG="$pg_config" LIBRARY="${LIBRARY:-no}" \
    GATEWAY="${GATEWAY:-no}" "${build_flags[@]}" "$@"
}

# Builds and installs the extension, and puts that installation's programs first on PATH.
# Assertions are on, unless the argument is "release". Sets: major, and root (the DESTDIR).
# shellcheck disable=SC2120
prepare_installation() {
  find_postgres
  if [[ ${1:-} != release ]]; then
    build_flags+=(ASSERTIONS=1)
    is_quick=$is_private
  fi
  major=$("$pg_config" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/')
  copy_sources "pg$major${1:-}"
  root=
  if ! $is_private; then
    root=$work/root
    copy_postgres "$root"
  fi
  echo "Building for PostgreSQL $major" >&2
  make_extension install DESTDIR="$root" WERROR="${CI:+-Werror}"
  PATH=$root$("$pg_config" --bindir):$PATH
}
