# shellcheck shell=bash disable=SC2154
# Every suite that needs no client library.
for suite in unit regress tap; do
  "$checkout/test/run" "test-$suite"
done
