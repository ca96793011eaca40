# shellcheck shell=bash disable=SC2154
# Real client libraries and tools against a real server. Arguments name files of test/clients/,
# without .pl.
# shellcheck source=test/lib/node.sh
source "$checkout/test/lib/node.sh"
# shellcheck source=test/lib/go.sh
source "$checkout/test/lib/go.sh"
find_postgres
need_packages libboost-dev ruby-railties ruby-activerecord ruby-pg default-jdk-headless libpostgresql-jdbc-java \
  libhibernate3-java libjavassist-java pgbouncer "postgresql-$(debian_major)-"{partman,wal2json}
python_clients=(django=6.0 sqlalchemy=2.1 alembic=1.18 psycopg=3.3)
python_prefix=$cache/python-$(cksum <<<"${python_clients[*]}" | cut -d ' ' -f 1)
need_conda_packages "$python_prefix" "${python_clients[@]}"
GATEWAY=yes prepare_installation
need_node_modules
tsc --project "$tree/test/clients"
export CLIENT_GO_PROGRAM=$work/draw-go
(cd "$tree/test/clients/blocks" && with_go go build -o "$CLIENT_GO_PROGRAM" ./*.go)

(($#)) || set -- "$tree"/test/clients/*.pl
mapfile -t names < <(basename -s .pl "$@")
names=("${names[@]/%/.pl}")
# conda-forge's servers have neither pg_partman nor wal2json.
! $is_private || mapfile -t names < <(printf '%s\n' "${names[@]}" | grep -vxE '(partman|change_capture).pl')
CLIENT_PYTHON=$python_prefix/bin/python PERL5LIB=$tree/test/clients run_tap "${names[@]/#/test/clients/}"
