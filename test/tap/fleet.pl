# Three servers that share a registry.
use strict;
use warnings;
use Server;
use Test::More;

my $registry = Server->launch('registry');
$registry->sql(q{SELECT snowflake_set_layout('datacenter')});
my $conninfo = $registry->serve_as_registry;
my @shards   = map { Server->launch("shard$_") } 0 .. 2;

$shards[0]->step_clock(60);
like($shards[0]->error("SELECT snowflake_claim_node(registry => $conninfo)"), qr/58000: clock is \d+ ms ahead of the registry's/, 'joining checks the clock');
$shards[0]->step_clock(0);
$shards[0]->sql('CREATE DATABASE frozen');
like($shards[0]->error("CREATE EXTENSION snowflake; SELECT snowflake_claim_node(); SELECT snowflake_claim_node(registry => $conninfo)", 'frozen'),
    qr/55000: cannot change the layout/, 'and the layout');

is(join(' ', map { $_->sql("SELECT snowflake_claim_node(registry => $conninfo, pool => snowflake_datacenter_pool(1, 'datacenter'))") } @shards),
    '32 33 34', 'each server gets a node of the pool');
is($shards[0]->status(q{layout = 'datacenter', lease}), 't|00:05:00', q{with the registry's layout and a long lease});
like($shards[0]->error(q{SELECT snowflake_set_layout('default')}), qr/55000/, 'which freezes its own');
like($shards[0]->error(q{SELECT snowflake_acquire_lease('program')}), qr/55000: .*grants none itself/, 'and makes it no registry for others');
is($registry->sql("SELECT snowflake_claim_node(2, registry => $conninfo); SELECT snowflake_node(snowflake_nextval())"), "2\n2", 'the registry can claim like any other server');

$_->sql('CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); CREATE TABLE stop ()') for @shards;
my $INSERT = "INSERT INTO t SELECT FROM generate_series(1, 20);\n\\sleep 5 ms\n";
# Each load ends, by an error of its own, when it is told to.
my $UNTIL_STOPPED = $INSERT . 'SELECT 1 / (1 - count(*)) FROM stop';
my @loads = map { $_->load($UNTIL_STOPPED, qw(-c 2 -T 600)) } @shards;

sub await_inserts {
    my @busy = @_;
    for my $shard (@busy) {
        $shard->await('SELECT count(*) > 2000 + ' . $shard->sql('SELECT count(*) FROM t') . ' FROM t');
    }
    return;
}
await_inserts(@shards);
$shards[2]->crash;
$loads[2]->finish;
$shards[2]->start;
$loads[2] = $shards[2]->load($UNTIL_STOPPED, qw(-c 2 -T 600));
await_inserts(@shards);
isnt($shards[2]->status('node_id'), 34, 'a killed server comes back on another node');
$registry->stop('immediate');
await_inserts(@shards);
$registry->start;
await_inserts(@shards);
$_->sql('INSERT INTO stop DEFAULT VALUES') for @shards;
is(join('', grep { !/division by zero/ } map { $_->error =~ /(ERROR.*)/g } @loads), '', 'no insert fails while the registry is down for less than a lease');

$registry->sql('CREATE EXTENSION postgres_fdw; CREATE TABLE everywhere (id bigint, shard integer) PARTITION BY LIST (shard)');
for my $n (0 .. 2) {
    $shards[$n]->sql("ALTER TABLE t ADD shard integer DEFAULT $n");
    $registry->sql(sprintf q{
        CREATE SERVER s%1$d FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '%2$s', port '%3$d', dbname 'postgres');
        CREATE USER MAPPING FOR CURRENT_USER SERVER s%1$d;
        CREATE FOREIGN TABLE t%1$d PARTITION OF everywhere FOR VALUES IN (%1$d) SERVER s%1$d OPTIONS (table_name 't')},
        $n, $shards[$n]->host, $shards[$n]->port);
}
is($registry->sql('SELECT count(DISTINCT shard), count(*) - count(DISTINCT id) FROM everywhere'), '3|0', 'read as one table, the shards have no duplicate key');
is($shards[2]->sql(q{SELECT count(*), min(verdict), max(verdict) FROM snowflake_audit('t', 'id')}), '2|leased|leased', 'an audit asks the shared registry');
is($shards[0]->sql('SELECT holder FROM snowflake_explain(' . $shards[1]->await_id . ')'), $shards[1]->status('holder'), q{one server explains another's id});

$shards[0]->sql(q{CREATE TABLE old AS SELECT NULL::bigint AS id, '2025-01-01Z'::timestamptz AS at; SELECT snowflake_backfill('old', 'id', 'at')});
is($registry->sql(q{SELECT count(*) FROM snowflake_history WHERE valid_from = '2025-01-01Z' AND node_id BETWEEN 35 AND 63}), 1, 'a backfill takes its window there too');

$shards[1]->stop;
is($registry->sql('SELECT released_at IS NOT NULL FROM node_registry WHERE node_id = 33'), 't', 'a clean shutdown releases');

$shards[0]->sql('CREATE DATABASE migrated');
is( $shards[0]->sql(qq{
        BEGIN; CREATE EXTENSION snowflake; SELECT snowflake_claim_node(registry => $conninfo, lease => '1 s') > 0;
        SELECT snowflake_nextval() > 0; SELECT pg_sleep(1.1); SELECT snowflake_nextval() > 0; COMMIT;
        SELECT verdict FROM snowflake_explain(snowflake_currval())}, 'migrated'),
    "t\nt\n\nt\nleased", 'a migration joins and outlasts its lease in one transaction');

done_testing();
