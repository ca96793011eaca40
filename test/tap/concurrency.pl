# Many connections on one server.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->launch('main', conf => 'jit = off');
$server->sql('SELECT snowflake_claim_node()');

# Each connection checks its own order, and that no id is dated after a later reading of the clock.
my @drawers = map {
    $server->spawn(qq{
        CREATE UNLOGGED TABLE drawn_$_ AS
        SELECT id, snowflake_time(id) <= clock_timestamp() AS truthful FROM (SELECT snowflake_nextvals(1250000) AS id) ids;
        SET max_parallel_workers_per_gather = 0;
        SELECT bool_and(truthful AND id > previous) FROM (SELECT *, lag(id, 1, 0::bigint) OVER () AS previous FROM drawn_$_) ids})
} 1 .. 8;
is(join('', map { $_->output } @drawers), 't' x 8, 'eight connections each get rising ids, none from the future');
$server->sql('CREATE VIEW drawn AS ' . join ' UNION ALL ', map { "SELECT id FROM drawn_$_" } 1 .. 8);

my ($before, $audit, $after) = split /\n/, $server->sql(q{
    SET max_parallel_workers_per_gather = 0;
    CREATE FUNCTION peak_kb() RETURNS text RETURN substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)');
    SELECT peak_kb();
    BEGIN;
    SELECT sum(ids), sum(duplicates), min(verdict), max(verdict) FROM snowflake_audit('drawn', 'id');
    SELECT peak_kb(), max(seq_scan), sum(seq_tup_read) FROM pg_stat_xact_user_tables WHERE relname LIKE 'drawn%'});
my ($peak, @scans) = split /\|/, $after;
is($audit, '10000000|0|leased|leased', 'ten million ids, no duplicate, all under a lease');
is("@scans", '1 10000000', 'the audit reads each row once');
# The ids alone would take 80 MB. Shared buffers, which count too, are 32 MB.
cmp_ok($peak - $before, '<', 60_000, 'and sorts on disk');
like($server->error(q{SET statement_timeout = 10; SELECT snowflake_audit('drawn', 'id')}), qr/57014/, 'it can be cancelled');

my ($first, $second) = $server->sql(q{
    CREATE FUNCTION private_kb() RETURNS text RETURN substring(pg_read_file('/proc/self/status') FROM 'RssAnon:\s*(\d+)');
    SELECT count(snowflake_nextval()), private_kb() FROM (SELECT generate_series(1, 100000)) g;
    SELECT count(snowflake_nextval()), private_kb() FROM (SELECT generate_series(1, 3000000)) g}) =~ /\|(\d+)/g;
cmp_ok($second - $first, '<', 500, q{a backend's memory does not grow with its ids});

$server->sql('CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())');
is($server->load('INSERT INTO t DEFAULT VALUES', qw(--connect -c 4 -t 50))->error, '', 'a new connection for each id gets no duplicate');

# An id must exceed every id that was committed before it was asked for.
my $ordered = <<'SQL';
SELECT max(id) AS before FROM t \gset
INSERT INTO t DEFAULT VALUES RETURNING 1 / (id > :before)::integer;
SQL
my $load = $server->load($ordered, qw(-c 4 -t 2000));
my $changes = 0;
while ($load->is_running || $changes < 4) {
    $server->sql(
        (   'SELECT snowflake_claim_node(900)',
            'SELECT snowflake_claim_node(8, lanes => 4)',
            'BEGIN; SELECT snowflake_claim_node(500); ROLLBACK',
            'BEGIN; SELECT snowflake_release_node(); SELECT snowflake_claim_node(2); COMMIT',
        )[ $changes++ % 4 ]);
}
is($load->error, '', 'changing the claim under load fails no insert, and loses neither order nor uniqueness');

$server->sql('CREATE DATABASE changing');
$server->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('pgedge_v1')}, 'changing');
my $migration = $server->session('changing');
$migration->query_safe(q{BEGIN; SELECT snowflake_set_layout('default'); SELECT snowflake_claim_node(7)});
my $batch = $server->spawn(q{SET snowflake.auto_claim = on; SET snowflake.wait_timeout = '3 min';
    SELECT count(DISTINCT id), min(snowflake_node(id)), max(snowflake_node(id)) FROM snowflake_nextvals(200000) id}, 'changing');
$server->await(q{SELECT count(*) = 1 FROM pg_stat_activity
    WHERE query LIKE '%count(DISTINCT id)%' AND wait_event_type IN ('Extension', 'Lock')});
$migration->query_safe('COMMIT');
$migration->quit;
is($batch->output, '200000|7|7', 'a batch that waits while the layout changes follows the new one');

$server->sql('CREATE DATABASE fresh');
$server->sql('CREATE EXTENSION snowflake', 'fresh');
my $open = $server->session('fresh');
is($open->query_safe(q{BEGIN; SELECT node_id FROM snowflake_acquire_lease('open', lease => '1 h')}), 1, 'a claim stays uncommitted');
my @claimants = map { $server->spawn(q{SELECT node_id FROM snowflake_acquire_lease('app', host => 'h', lease => '1 h')}, 'fresh') } 1 .. 64;
my %nodes = map { $_->output => 1 } @claimants;
is(scalar(grep { $_ != 1 } keys %nodes), 64, 'meanwhile 64 claimants with one name get 64 other nodes');
like($server->error(q{SELECT snowflake_acquire_lease('second', 1)}, 'fresh'), qr/55006: .*still open/, 'its node is refused without a wait');
$open->query_safe('COMMIT');
like($server->error('SELECT snowflake_claim_node(1)', 'fresh'), qr/55006: node id 1 is held by "open" until 20/, 'and then by name');
$open->quit;

done_testing();
