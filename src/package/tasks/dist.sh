# shellcheck shell=bash disable=SC2154
# Leaves the last commit in the checkout as snowflake-VERSION.tar.gz, and its plain script as
# snowflake-plain-VERSION.sql.
# shellcheck source=src/package/version.sh
source "$checkout/src/package/version.sh"
need_packages git make
cd "$checkout" || exit
[[ -e .git ]] || fail "the archive is made from git's last commit, and this is not a git checkout"
[[ -z $(git status --porcelain) ]] || echo "warning: uncommitted changes are not in the archive" >&2

name=snowflake-$(extension_version)
git -c tar.umask=022 archive --prefix="$name/" --output="$name.tar.gz" HEAD

use_throw_away_workspace
mkdir "$workspace"
tar -xf "$name.tar.gz" -C "$workspace"
make -s -C "$workspace/$name" plain
cp "$workspace/$name/snowflake-plain.sql" "snowflake-plain-$(extension_version).sql"
printf '%s\n' "$name.tar.gz" "snowflake-plain-$(extension_version).sql"
