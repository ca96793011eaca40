# shellcheck shell=bash disable=SC2154 # the variables of workspace.sh
# The releases, built from git history, for the tests of updates.

# Leaves the installed files of each under $work/releases/VERSION, and this version's under
# $work/releases/current. Without the history, as in a source archive, the releases are left out.
stage_releases() {
  local release version sources
  rm -rf "$work/releases/current"
  make_extension install DESTDIR="$work/releases/current"
  for release in 1.0=b2571d8 1.1=0eb2511; do
    version=${release%=*}
    sources=$work/sources-$version
    [[ ! -d $work/releases/$version ]] || continue
    git -C "$checkout" cat-file -e "${release#*=}" 2>/dev/null || continue
    echo "Building version $version" >&2
    mkdir -p "$sources"
    git -C "$checkout" archive "${release#*=}" | tar -x -C "$sources"
    tree=$sources is_quick=true LIBRARY=no GATEWAY=no make_extension
    tree=$sources is_quick=true LIBRARY=no GATEWAY=no make_extension install DESTDIR="$work/releases/$version"
  done
}
