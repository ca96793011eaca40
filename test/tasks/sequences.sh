# shellcheck shell=bash disable=SC2154
# The TAP tests of snowflake_sequences alone, which depends on the server's version more than the rest.
prepare_installation
run_tap test/tap/sequences_{copies,load,oracle}.pl
