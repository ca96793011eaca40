# shellcheck shell=bash disable=SC2154
# The quick suites. .ci/run has the slow ones, and those that install other products.
need_packages ccache
export PART=quick
for suite in unit regress tap peers; do
  echo "== make test-$suite"
  "$checkout/test/run" "test-$suite"
done
