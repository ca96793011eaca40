# shellcheck shell=bash disable=SC2154 # the variables of workspace.sh
# Runs SPIN on test/model/generator.pml.

# Searches the model with the named fault, or 0 for none, and prints the verifier's report.
# Further arguments are for the compiler.
search_model() {
  local fault=$1
  shift
  need_packages spin gcc libc6-dev
  quietly spin -DFAULT="$fault" -a "$tree/test/model/generator.pml" &&
    quietly gcc "$@" -DSAFETY -o pan pan.c && ./pan -n -w24
}
