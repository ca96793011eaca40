# shellcheck shell=bash
# pg_regress on a throw-away server. Arguments name files of sql/, without the extension.
prepare_installation
run_regress "$@"
