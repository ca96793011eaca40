# shellcheck shell=bash disable=SC2154
# Builds, runs the README's example on a throw-away server, and leaves nothing behind.
directory=$(mktemp -d /tmp/snowflake-demo.XXXXXX)
on_exit rm -rf "$directory"
chmod 755 "$directory"
# shellcheck disable=SC2034 # read by workspace.sh
workspace=$directory/demo
prepare_installation
start_server
psql -X --echo-queries -v ON_ERROR_STOP=1 -f "$tree/test/main_job.sql"
