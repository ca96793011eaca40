# shellcheck shell=bash disable=SC2154
# Checks UUIDs and ULIDs against the npm packages `uuid` and `ulid`, in both directions.
command -v npm >/dev/null || need_packages nodejs npm
prepare_installation
quietly npm --prefix "$tree/test/peers" ci --prefer-offline
start_server
psql -X -q -c 'CREATE EXTENSION snowflake'
node "$tree/test/peers/peers.mjs"
