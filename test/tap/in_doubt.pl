# A commit whose wait for a synchronous standby is cancelled looks like a success, but a failover may
# undo it. No window rests on one.
use strict;
use warnings;
use Server;
use Test::More;

my $registry = Server->launch('registry');
my $conninfo = $registry->serve_as_registry;
my ($alpha, $beta) = map { Server->launch($_) } qw(alpha beta);

$alpha->sql("SELECT snowflake_claim_node(7, registry => $conninfo, lease => '2 s')");
$registry->sql(q{SELECT snowflake_claim_node(pool => '[200,300)', lease => '1 s'), snowflake_create_segment('s')});
$_->await_id for $alpha, $registry;
$beta->sql("BEGIN; SELECT snowflake_claim_node(pool => '[99,100)', registry => $conninfo, lease => '5 min'); ROLLBACK");
is($registry->sql('SELECT valid_until - valid_from, lease FROM node_registry WHERE node_id = 99'), '00:00:10|00:05:00',
    'a claim that is rolled back leaves only a short window behind');
$beta->sql("SELECT snowflake_claim_node(pool => '[100,200)', registry => $conninfo)");
$beta->stop;

$registry->sql(q{ALTER SYSTEM SET synchronous_standby_names = 'absent'; SELECT pg_reload_conf()});
for my $case ([ $registry, q{backend_type = 'snowflake keeper'} ], [ $alpha, q{usename = 'shard'} ]) {
    my ($server, $who) = @$case;
    $registry->await("SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND $who");
    my $window = $server->status('valid_until');
    Server::wait_for('a cancelled commit', sub {
        $registry->sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND $who");
        return $server->status('last_error') =~ /could not confirm/ || $server->status('valid_until') ne $window;
    });
    is($server->status('valid_until'), $window, $server->name . ' does not trust an unconfirmed heartbeat');
}

$beta->start;
$beta->error(q{SET snowflake.wait_timeout = '500ms'; SELECT snowflake_nextval()});
$beta->await(q{SELECT last_error LIKE 'an earlier grant%' FROM snowflake_status});
is($registry->sql(q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query LIKE '%acquire%'}), 1,
    'retries do not pile up grants behind a commit that hangs');

my $ticket = $registry->spawn(q{SELECT snowflake_ticket('s')});
$registry->await(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Extension' AND query LIKE 'SELECT snowflake_ticket%'});
$registry->await(q{SELECT wait_event = 'SyncRep' FROM pg_stat_activity WHERE backend_type = 'snowflake keeper'});
ok($registry->stop('fast'), 'an absent standby does not hold up a fast shutdown');
$ticket->finish;

done_testing();
