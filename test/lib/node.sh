# shellcheck shell=bash disable=SC2154 # the variables of workspace.sh
# The npm packages of test/clients/, which hold the JavaScript clients and linters.

# Installs them in the private copy of the sources, unless that lock file is installed already.
need_node_modules() {
  local directory=$tree/test/clients
  command -v npm >/dev/null || need_packages nodejs npm
  if [[ ! $directory/node_modules/.package-lock.json -nt $directory/package-lock.json ]]; then
    quietly npm --prefix "$directory" ci --prefer-offline
  fi
  PATH=$directory/node_modules/.bin:$PATH
}
