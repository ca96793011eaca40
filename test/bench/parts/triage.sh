# shellcheck shell=bash disable=SC2154 # the variables of bench.sh
# Explain and audit of 24,000 ids on 1,000 nodes, each id under a lease of its own, against a shared
# registry and in the registry itself. The baseline is a join of the ids with the history.

set_up_triage() {
  createdb triage_registry
  createdb triage_member
  local leases="FROM generate_series(1, 1000) node,
    generate_series(timestamptz '2025-01-01', '2025-01-01 23:00', '1 hour') at"
  local ids="CREATE TABLE ids AS SELECT snowflake_compose(at, node, 1) AS id $leases ORDER BY random()"
  quietly psql -X -v ON_ERROR_STOP=1 -c 'CREATE EXTENSION snowflake' -c "$ids" -c "
    INSERT INTO snowflake_past_leases (node_id, holder, host, valid_from, valid_until)
    SELECT node, 'db-' || node || '/app', 'db-' || node || ':5432', at, at + '1 hour' $leases ORDER BY at" \
    -c "CREATE TABLE many AS SELECT id + n AS id FROM ids, generate_series(1, 40) n" -c ANALYZE triage_registry
  quietly psql -X -v ON_ERROR_STOP=1 -c 'CREATE EXTENSION snowflake' -c "$ids" -c "
    SELECT snowflake_claim_node(1023, registry => 'host=$PGHOST user=$PGUSER dbname=triage_registry')" triage_member
}

# CONTENDER DATABASE SOURCE: fails unless the source gives 24,000 rows with a holder.
time_triage() {
  local value
  value=$(time_last "$2" "$(awk 'BEGIN { print 1 / 24 }')" "SELECT 1 / (count(holder) = 24000)::int FROM $3")
  record 'triage' "$1" 'us/id' "$value"
}

triage() {
  [[ -n $(ask "SELECT 1 FROM pg_database WHERE datname = 'triage_member'") ]] || set_up_triage
  time_triage 'a join in the registry' triage_registry 'ids JOIN snowflake_history ON node_id = snowflake_node(id)
    AND valid_from <= snowflake_time(id) AND snowflake_time(id) < valid_until'
  time_triage 'snowflake_explain(), shared registry' triage_member 'ids, snowflake_explain(id)'
  time_triage 'snowflake_explain(), own registry' triage_registry 'ids, snowflake_explain(id)'
  time_triage 'snowflake_audit(), shared registry' triage_member "snowflake_audit('ids', 'id')"
  time_triage 'snowflake_audit(), own registry' triage_registry "snowflake_audit('ids', 'id')"
  record 'triage of 960,000 ids' 'snowflake_audit()' ms "$(time_last triage_registry 1 "SELECT count(*) FROM snowflake_audit('many', 'id')")"
}
