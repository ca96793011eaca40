# shellcheck shell=bash disable=SC2154
# The Node recipe of docs/blocks.md, against that language's usual Snowflake and UUIDv7 packages.
blocks() {
  # shellcheck source=test/lib/node.sh
  source "$checkout/test/lib/node.sh"
  need_node_modules
  createdb blocks
  quietly psql -X -v ON_ERROR_STOP=1 -f "$tree/test/clients/install.sql" blocks
  PGDATABASE=blocks node "$tree/test/clients/blocks/bench.mjs" >>"$measurements"
  dropdb --force blocks
}
