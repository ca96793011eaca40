# shellcheck shell=bash disable=SC2154 # the variables of workspace.sh
# Runs a command with Debian's Go and its PostgreSQL drivers. Nothing is downloaded as a module.
with_go() {
  need_packages golang-go golang-github-{jackc-pgx-v4,lib-pq}-dev
  GO111MODULE=off GOPATH=/usr/share/gocode GOCACHE=$cache/go CGO_ENABLED=0 "$@"
}
