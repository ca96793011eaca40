# Locks on our tables, open transactions and a terminated keeper cost no lease and no insert.
use strict;
use warnings;
use Server;
use Test::More;

my $server    = Server->launch('main');
my $IMPATIENT = q{SET snowflake.wait_timeout = '5s'; SET lock_timeout = '5s';};
my $DRAW      = "$IMPATIENT SELECT snowflake_nextval()";

# Steps the clocks to where a heartbeat is due, well inside a lease of 5 minutes.
my $ahead = 0;
sub make_heartbeat_due {
    my @servers = @_;
    $ahead += 110;
    $_->step_clock($ahead) for @servers;
    return;
}

$server->sql('SELECT snowflake_claim_node()');
$server->await_id;
is($server->status('lease'), '00:05:00', 'a claim on a roomy pool gets 5 minutes');

my $reader = $server->session;
$reader->query_safe('BEGIN; SELECT * FROM snowflake_status');
is($server->error("$IMPATIENT $_"), '', "an idle reader of the status does not hold up $_")
  for 'REINDEX TABLE snowflake_claim', 'VACUUM FULL snowflake_claim, snowflake_registry_settings, node_registry';

$reader->query_safe('SELECT FROM node_registry');
my $reader_pid = $reader->query_safe('SELECT pg_backend_pid()');
my $vacuum     = $server->spawn('VACUUM FULL node_registry');
$server->await(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE query LIKE 'VACUUM%' AND wait_event_type = 'Lock'});
make_heartbeat_due($server);
$server->await(q{SELECT last_error ~ 'lock timeout' FROM snowflake_status});
like($server->status('state, last_error'), qr/^active.*is queued for a lock on public.node_registry behind process $reader_pid/,
    'the status names what blocks a heartbeat');
is($server->error($DRAW), '', 'and ids go on');
$reader->query_safe('COMMIT');
$vacuum->output;
$server->await('SELECT last_error IS NULL FROM snowflake_status');

$reader->query_safe('BEGIN; LOCK snowflake_claim, snowflake_registry_settings, node_registry');
is($server->error($DRAW), '', 'a new connection draws with all our tables locked');
ok($server->await("$IMPATIENT SELECT state = 'active' AND last_error ~ 'process $reader_pid holds' FROM snowflake_status"),
    'and reads the status');
$reader->query_safe('COMMIT');
ok($server->await('SELECT last_error IS NULL FROM snowflake_status'), 'whose error ends with the lock');
$reader->quit;

$server->restart;
my $locker = $server->session;
$locker->query_safe('BEGIN; LOCK snowflake_claim');
like($server->sql("$IMPATIENT SELECT state, last_error FROM snowflake_status"), qr/^refusing.*locked/, 'the status answers with no lease too');
$locker->quit;
my $migration = $server->session;
is($migration->query_safe('BEGIN; SELECT snowflake_claim_node() = min(node_id) FROM snowflake_history'), 't', 'after a restart, a migration repeats the claim');
is($server->error($DRAW), '', 'and others draw while it stays open');
$migration->query_safe('SELECT snowflake_claim_node(0)');    # which no random choice can have taken
is($server->status('state'), 'refusing', 'a claim that is being changed shows in the status');
$migration->query_safe('ROLLBACK');
$migration->quit;

my $registry = Server->launch('registry');
$registry->step_clock($ahead);
$server->sql("SELECT snowflake_claim_node(registry => ${\$registry->serve_as_registry})");
$server->await(q{SELECT valid_until > now() + '4 min' FROM snowflake_status});
my $node   = $server->status('node_id');
$locker = $registry->session;
$locker->query_safe('BEGIN; LOCK node_registry');
my $failures = $server->status('failed_heartbeats');
make_heartbeat_due($registry, $server);
$server->await("SELECT failed_heartbeats > $failures AND last_error ~ 'lock' FROM snowflake_status");
is($server->sql("$IMPATIENT SELECT snowflake_node(snowflake_nextval())"), $node, 'a locked registry takes no lease away');
$locker->quit;

$server->await('SELECT last_error IS NULL FROM snowflake_status');
$registry->stop('immediate');
my $keeper = $server->status('keeper_pid');
$server->sql("SELECT pg_terminate_backend($keeper)");
$server->await("SELECT count(*) = 0 FROM pg_stat_activity WHERE pid = $keeper");
is($server->error($DRAW), '', 'a keeper that is terminated during an outage leaves the window open');

done_testing();
