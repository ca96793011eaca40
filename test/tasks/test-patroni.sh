# shellcheck shell=bash disable=SC2154
# Fails over a registry that is a real Patroni cluster, with etcd, all on loopback. Needs Debian.
# Installing etcd-server would start a system service, so that package is only unpacked.
# Patroni is installed: its service does not start without /etc/patroni/config.yml.
need_packages python3-etcd patroni

unpack_etcd() {
  local download
  download=$(mktemp -d)
  on_exit rm -rf "$download"
  (cd "$download" && { apt-get -qq download etcd-server 2>/dev/null ||
    { as_root apt-get -qq update && apt-get -qq download etcd-server; }; })
  dpkg-deb --extract "$download"/etcd-server_*.deb "$cache/etcd"
}

[[ -x $cache/etcd/usr/bin/etcd ]] || unpack_etcd
PATH=$cache/etcd/usr/bin:$PATH
prepare_installation
run_tap test/patroni/failover.pl
