# shellcheck shell=bash
# Finds or installs the programs that the tasks need.

fail() {
  echo "error: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs whichever of these Debian packages are missing. Elsewhere it can only name them.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian. If the next step fails, install your system's form of: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || command -v sudo >/dev/null || fail "ask root to run: apt-get install ${missing[*]}"
  echo "Installing ${missing[*]}" >&2
  # Tasks may run side by side, and apt-get update does not wait for its lock.
  as_root flock /var/lib/apt apt-get -qq update
  as_root flock /var/lib/apt env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" >/dev/null
}

# PREFIX PACKAGE...: installs these from conda-forge, unless that was done before.
need_conda_packages() {
  local prefix=$1
  shift
  [[ ! -e $prefix/conda-meta/history ]] || return 0
  command -v micromamba >/dev/null || fail "install micromamba, to fetch $* from conda-forge"
  micromamba create -q -y -p "$prefix" -c conda-forge --override-channels "$@" >/dev/null
}

# The major version that this system packages, or nothing if it is not Debian.
debian_major() {
  command -v apt-get >/dev/null || return 0
  need_packages postgresql-common
  /usr/share/postgresql-common/supported-versions 2>/dev/null | tail -n 1
}

# Sets pg_config to that of version $PG: the system's if it has that version, else conda-forge's.
# Sets build_flags to what make must be told about it, and is_private if it is this checkout's own.
# shellcheck disable=SC2034,SC2154 # shared with workspace.sh
find_postgres() {
  local major
  major=$(debian_major)
  build_flags=()
  is_private=false
  need_packages g++ make rsync libssl-dev libpq-dev
  if [[ -n ${PG_CONFIG:-} ]]; then
    pg_config=$PG_CONFIG
  elif [[ -z $major && -z ${PG:-} ]]; then
    pg_config=$(command -v pg_config) || fail "install PostgreSQL 14 or later with its server headers"
  elif [[ ${PG:-$major} == "$major" ]]; then
    need_packages "postgresql-$major" "postgresql-server-dev-$major"
    pg_config=/usr/lib/postgresql/$major/bin/pg_config
  elif [[ -d /usr/include/postgresql/$PG/server ]]; then
    pg_config=/usr/lib/postgresql/$PG/bin/pg_config
  else
    find_conda_postgres "$workspace-conda$PG"
  fi
}

# shellcheck disable=SC2034 # shared with workspace.sh
find_conda_postgres() {
  local prefix=$1
  pg_config=$prefix/bin/pg_config
  is_private=true
  need_conda_packages "$prefix" "postgresql=$PG"
  # These builds record their own compiler's name and flags, and 18 wants a header that glibc dropped.
  echo '#include <locale.h>' >"$prefix/include/xlocale.h"
  build_flags=(CC=gcc CXX=g++ "CFLAGS=-O2 -fPIC"
    "CXXFLAGS=-O2 -Wall -fPIC -fwrapv -fno-strict-aliasing \$(PG_CXXFLAGS)")
}
