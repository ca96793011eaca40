# shellcheck shell=bash disable=SC2154
# Real client libraries against a real server. Arguments name files of test/clients/, without .pl.
# shellcheck source=test/lib/node.sh
source "$checkout/test/lib/node.sh"
need_packages python3-django python3-sqlalchemy python3-psycopg2 ruby-railties ruby-activerecord \
  ruby-pg default-jdk-headless libpostgresql-jdbc-java pgbouncer
prepare_installation
need_node_modules
tsc --project "$tree/test/clients"

(($#)) || set -- "$tree"/test/clients/*.pl
mapfile -t names < <(basename -s .pl "$@")
names=("${names[@]/%/.pl}")
PERL5LIB=$tree/test/clients run_tap "${names[@]/#/test/clients/}"
