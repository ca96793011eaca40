#!/bin/sh
# Prints a script. docs/contributing.md says what goes into each.
# Usage: join.sh native VERSION [RELEASE]    installs the extension, or updates it from that release
#        join.sh plain VERSION SCHEMA
set -eu
export LC_ALL=C
cd "$(dirname "$0")"
edition=$1 version=$2

fail() {
  echo "error: $*" >&2
  exit 1
}

# Of the files named on standard input, those that this edition runs.
of_edition() {
  if [ "$edition" = plain ]; then other=native; else other=plain; fi
  grep -v -e '^#' -e '^$' -e "^$other/" -e "\\.$other\\.sql\$" || true
}

# The files under a heading of the list.
parts() { sed -n "/^\\[$1\\]/,/^\\[/p" parts | grep -v '^\[' | of_edition; }
migrations() { find "migrations/$1" -name '*.sql' | sort -t / -k 3,3n | of_edition; }
versions() { find migrations -mindepth 1 -type d | cut -d / -f 2 | sort -t . -k 1,1n -k 2,2n; }

unlisted=$(find api internal native plain -name '*.sql' | grep -vxFf parts || true)
[ -z "$unlisted" ] || fail "src/schema/parts does not list $unlisted"

native_script() {
  parts open | xargs cat
  later=$(versions | awk -v release="$1" 'release == "" || passed; $0 "" == release { passed = 1 }')
  for each in $later; do migrations "$each" | xargs cat; done
  { parts update && parts code; } | xargs cat
}

# Runs the files named on standard input. With a version, only in a database of an earlier one.
step() {
  [ $# = 0 ] || echo "IF installed < string_to_array('$1', '.')::integer[] THEN"
  echo "EXECUTE \$step\$"
  xargs cat
  echo "\$step\$;${1:+ END IF;}"
}

plain_script() {
  sed '/^@steps@$/,$d' script/plain.sql
  parts open | step
  for each in $(versions); do migrations "$each" | step "$each"; done
  parts update | step "$version"
  parts code | step
  sed '1,/^@steps@$/d' script/plain.sql
}

with_presets() { sed -e '/^@presets@$/{r ../core/presets.inc' -e 'd;}'; }

if [ "$edition" = native ]; then
  native_script "${3:-}" | with_presets | sed 's/@writes@/SET snowflake.own_write = on/'
  exit
fi

# The name goes into identifiers, strings and function bodies alike.
schema=$3
case $schema in
  public | snowflake) ;;
  '' | *[\"\'\$\\%@]* | *[[:cntrl:]]*)
    fail "SCHEMA must not be empty, or have any of these characters: \" ' \$ \\ % @"
    ;;
  *) schema=\"$(printf %s "$schema" | sed 's/[&|]/\\&/g')\" ;;
esac
names=$(plain_script | grep -oE "(@extschema@\\.|\\(')(_?snowflake_[a-z0-9_]+|node_registry)" |
  sed -E "s/.*[.']//" | sort -u | paste -s -d , -)
relations=$(plain_script | grep -oE 'CREATE [A-Z ]*(TABLE|SEQUENCE|VIEW|TYPE|DOMAIN) @extschema@\.[a-z0-9_]+' |
  sed 's/.*\.//' | sort -u | paste -s -d , -)
plain_script | with_presets | sed "s|@relations@|{$relations}|" |
  sed -e "s|@extschema@|$schema|g" -e "s|@version@|$version|g" -e "s|@names@|{$names}|" -e 's| *@writes@||'
