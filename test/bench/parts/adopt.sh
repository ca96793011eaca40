# shellcheck shell=bash disable=SC2154
# Both forms of adoption on two tables, under writers that take them in both orders.
# ADOPT_ROWS sets the rows of each table. The online form also runs on a tenth of them.
# Then how the analysis grows, and a swap of many partitions. WORK=adopt_schemas runs only those.

adopt_sql() { psql -XAtq -v ON_ERROR_STOP=1 -d adopt "$@"; }

# pgbench counts the time that a transaction was behind its schedule, which is the last field.
longest_write() { awk '$3 - $NF > most { most = $3 - $NF } END { print most / 1000 }' writes.*; }

# ROWS FORM COMMAND...
adopt_once() {
  local rows=$1 form=$2 started ended writers
  shift 2
  createdb adopt
  quietly adopt_sql <<SQL
CREATE EXTENSION snowflake;
SELECT snowflake_claim_node(1);
CREATE TABLE stop ();
CREATE TABLE parent (id serial, n integer DEFAULT 0, item text DEFAULT repeat('x', 40));
CREATE TABLE child (parent_id integer NOT NULL, n integer DEFAULT 0, item text);
INSERT INTO parent SELECT FROM generate_series(1, $rows);
INSERT INTO child TABLE parent;
ALTER TABLE parent ADD PRIMARY KEY (id);
ALTER TABLE child ADD PRIMARY KEY (parent_id), ADD FOREIGN KEY (parent_id) REFERENCES parent;
VACUUM ANALYZE;
CHECKPOINT;
SQL
  # Each order has rows of its own, so the writers never deadlock among themselves.
  local parent='UPDATE parent SET n = n + 1 WHERE id = :id;'
  local child='UPDATE child SET n = n + 1 WHERE parent_id = :id;'
  local stop='SELECT 1 / (count(*) - 1) FROM stop;'
  printf '%s\n' "\\set id 2 * random(1, $rows / 2)" "$stop" 'BEGIN;' "$parent" "$child" 'END;' >parent_first
  printf '%s\n' "\\set id 2 * random(1, $rows / 2) - 1" "$stop" 'BEGIN;' "$child" "$parent" 'END;' >child_first
  pgbench -n -c 4 -R 400 -T 3600 -l --log-prefix writes -f parent_first -f child_first adopt >writers 2>&1 &
  writers=$!
  started=$EPOCHREALTIME
  quietly /usr/bin/time -o memory -f %M "$@"
  ended=$EPOCHREALTIME
  adopt_sql -c 'INSERT INTO stop DEFAULT VALUES'
  wait $writers || true

  local work="adopt 2 x $rows rows"
  record "$work" "$form" s "$(awk "BEGIN { print $ended - $started }")"
  record "$work, longest write" "$form" ms "$(longest_write)"
  record "$work, failed writes" "$form" count "$(grep ERROR writers | grep -vc 'division by zero' || true)"
  record "$work, lost updates" "$form" count "$(adopt_sql -c "
    SELECT 2 * $(cat writes.* | wc -l) - (SELECT sum(n) FROM parent) - (SELECT sum(n) FROM child)")"
  [[ $form != online ]] || record "$work, memory" "$form" kB "$(<memory)"
  rm writes.*
  dropdb adopt
}

# TABLES: a dry run for a key with that many referring tables, each with a trigger.
adopt_analysis() {
  local started
  createdb adopt
  quietly adopt_sql -v tables="$1" <<'SQL'
CREATE EXTENSION snowflake;
SELECT snowflake_claim_node(1);
CREATE TABLE parent (id serial PRIMARY KEY);
INSERT INTO parent DEFAULT VALUES;
SELECT format($$CREATE TABLE %1$s (n integer, parent_id integer REFERENCES parent);
  INSERT INTO %1$s VALUES (1, 1);
  CREATE FUNCTION %1$s() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN UPDATE %1$s SET n = n + 1 WHERE parent_id = NEW.parent_id; RETURN NEW; END';
  CREATE TRIGGER tally AFTER INSERT ON %1$s FOR EACH ROW EXECUTE FUNCTION %1$s()$$, 'child' || n)
FROM generate_series(1, :tables) n \gexec
SQL
  started=$EPOCHREALTIME
  quietly snowflake-adopt -d adopt --dry-run parent
  record 'adopt, dry run' "$1 referring tables" s "$(awk "BEGIN { print $EPOCHREALTIME - $started }")"
  dropdb adopt
}

# The steps of snowflake-adopt for the table below, as a person would type them.
adopt_by_hand() {
  adopt_sql <<'SQL'
CREATE TEMP VIEW part AS SELECT relid::text AS name FROM pg_partition_tree('events') WHERE isleaf;
BEGIN;
ALTER TABLE events ADD twin bigint, ADD CONSTRAINT proof CHECK (twin IS NOT NULL) NOT VALID;
CREATE FUNCTION twin() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.twin := NEW.id; RETURN NEW; END';
CREATE TRIGGER twin BEFORE INSERT OR UPDATE ON events FOR EACH ROW EXECUTE FUNCTION twin();
COMMIT;
SELECT format('UPDATE %s SET twin = id', name), format('CREATE UNIQUE INDEX CONCURRENTLY %s_new ON %1$s (twin, day)', name)
FROM part \gexec
ALTER TABLE events VALIDATE CONSTRAINT proof;
BEGIN;
LOCK events;
DROP TRIGGER twin ON events;
ALTER TABLE events ALTER twin SET NOT NULL;
ALTER SEQUENCE events_id_seq OWNED BY events.twin;
ALTER TABLE events DROP id;
ALTER TABLE events DROP CONSTRAINT proof;
ALTER TABLE events RENAME twin TO id;
ALTER TABLE events ALTER id SET DEFAULT snowflake_id();
SELECT string_agg(format('ALTER TABLE %s ADD CONSTRAINT %1$s_pkey PRIMARY KEY USING INDEX %1$s_new', name), ';') FROM part \gexec
ALTER TABLE events ADD PRIMARY KEY (id, day);
COMMIT;
SQL
}

# FORM COMMAND...
adopt_partitions() {
  local form=$1 writers
  shift
  createdb adopt
  quietly adopt_sql <<'SQL'
CREATE EXTENSION snowflake;
SELECT snowflake_claim_node(1);
CREATE TABLE stop ();
CREATE TABLE events (day integer, id serial, PRIMARY KEY (id, day)) PARTITION BY LIST (day);
SELECT format('CREATE TABLE events_%s PARTITION OF events FOR VALUES IN (%1$s)', n) FROM generate_series(0, 729) n \gexec
INSERT INTO events SELECT n % 730 FROM generate_series(1, 40000) n;
SQL
  echo 'INSERT INTO events (day) VALUES (7); SELECT 1 / (count(*) - 1) FROM stop;' >insert
  pgbench -n -R 50 -T 3600 -l --log-prefix writes -f insert adopt >writers 2>&1 &
  writers=$!
  quietly "$@"
  adopt_sql -c 'INSERT INTO stop DEFAULT VALUES'
  wait $writers || true
  record 'adopt 730 partitions, longest write' "$form" ms "$(longest_write)"
  rm writes.*
  dropdb adopt
}

adopt_schemas() {
  adopt_analysis 100
  adopt_analysis 1000
  adopt_partitions 'by hand' adopt_by_hand
  adopt_partitions online snowflake-adopt -d adopt events
}

adopt() {
  local rows=${ADOPT_ROWS:-3000000}
  need_packages time
  adopt_once "$rows" offline psql -X -v ON_ERROR_STOP=1 -c "SELECT snowflake_adopt('parent')" adopt
  adopt_once "$rows" online snowflake-adopt -d adopt --move-columns parent
  adopt_once $((rows / 10)) online snowflake-adopt -d adopt --move-columns parent
  adopt_schemas
}
