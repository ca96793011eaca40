# shellcheck shell=bash disable=SC2154
# SPIN tries every interleaving of draws with close, release and reopen.
# shellcheck source=test/lib/model.sh
source "$checkout/test/lib/model.sh"
copy_sources model
report=$(search_model 0 -O2)
# The verifier succeeds whatever it finds, and also when it gives up.
if [[ $report != *'errors: 0'* || $report =~ 'too small'|'not completed' ]]; then
  echo "$report"
  fail "the model failed; to see how, in $scratch run: spin -DFAULT=0 -p -k generator.pml.trail ../tree/test/model/generator.pml"
fi
grep -E 'errors:|states, stored|transitions' <<<"$report"
