# This version's registry serves a server and a program of the real previous release.
use strict;
use warnings;
use Installation;
use Server;
use Test::More;

my $server   = Installation->of('1.1')->launch('old');
my $registry = Server->launch('new');
my $address  = $registry->serve_as_registry;
$registry->sql('GRANT EXECUTE ON FUNCTION snowflake_create_segment TO shard');
$server->sql('CREATE DATABASE member');

my $node = $server->sql("CREATE EXTENSION snowflake;
    SELECT snowflake_claim_node(registry => $address, holder => 'member', lease => '2 s')", 'member');
is($server->sql('SELECT node_id, verdict FROM snowflake_explain(snowflake_nextval())', 'member'),
    "$node|leased", 'it makes ids and traces them');
ok($registry->await("SELECT heartbeat_at > claimed_at + '1 s' FROM node_registry WHERE holder = 'member'"),
    'and renews its lease');
is( $server->sql(q{SELECT snowflake_create_segment('s');
        SELECT snowflake_ticket('s'), snowflake_segment_nextval('s'), snowflake_counter_nextval('c') % 4294967296}, 'member'),
    "\n1|2|1", 'and draws from segments and counters');
is( $server->sql(q{CREATE TABLE t AS SELECT NULL::bigint AS id, now() - interval '1 day' AS at;
        SELECT snowflake_backfill('t', 'id', 'at')}, 'member'), 1, 'and backfills');
$server->restart;
ok($server->await_id('member'), 'and resumes after a restart');
$server->sql('SELECT snowflake_release_node()', 'member');
ok($registry->await("SELECT released_at IS NOT NULL FROM node_registry WHERE holder = 'member' ORDER BY grant_number DESC LIMIT 1"),
    'and releases');

is( Job->start([ "$ENV{SNOWFLAKE_WORK}/sources-1.1/snowflake-bootstrap", qw(run --node=77 --registry), $address =~ tr/'//dr,
        qw(-- printenv SNOWFLAKE_NODE_ID) ])->output, 77, 'its snowflake-bootstrap leases for a program');
like($registry->error("SELECT snowflake_claim_node(registry => ${\$server->serve_as_registry})"),
    qr/HINT: .*earlier version.*UPDATE/, 'a server that was updated before its registry says so');

done_testing();
