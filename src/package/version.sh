# shellcheck shell=bash disable=SC2154 # checkout is set by the caller
# Packages and archives carry the extension's own version.
extension_version() {
  sed -n "s/^default_version = '\(.*\)'/\1/p" "$checkout/snowflake.control"
}
