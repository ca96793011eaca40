#!/bin/sh
# Usage: load_schema.sh FROM TO
set -e
createdb --template=snowflake_template "$2"
pg_dump --schema-only --no-owner --no-acl --no-comments --exclude-schema=snowflake "$1" | psql -v ON_ERROR_STOP=1 "$2"
