# A server that cannot renew stops by itself, and recovers by itself.
use strict;
use warnings;
use Server;
use Test::More;

my $registry = Server->launch('registry');
my $conninfo = $registry->serve_as_registry;
my ($alpha, $beta) = map { Server->launch($_) } qw(alpha beta);
my $IMPATIENT = q{SET snowflake.wait_timeout = '500ms';};
my $CLAIM     = "SELECT snowflake_claim_node(7, registry => $conninfo, lease => '2 s')";

# Draws until it is refused, and keeps every id that it got.
$_->sql(q{
    CREATE TABLE t (id bigint);
    CREATE PROCEDURE draw() LANGUAGE plpgsql AS $$ BEGIN LOOP
        INSERT INTO t VALUES (snowflake_nextval()); COMMIT; PERFORM pg_sleep(0.001);
    END LOOP; END $$}) for $alpha, $beta;

$alpha->sql($CLAIM);
$alpha->await_id;
my $keeper = $alpha->status('keeper_pid');
$alpha->sql('INSERT INTO t SELECT snowflake_nextval()');
kill 'STOP', $keeper;
like($alpha->error("$IMPATIENT CALL draw()"), qr/55000: could not get a lease/, 'with its keeper paused, a server stops by itself');
$beta->await("$CLAIM = 7");
$beta->sql('INSERT INTO t SELECT snowflake_nextvals(10000)');
kill 'CONT', $keeper;
$alpha->await(q{SELECT last_error LIKE 'node id 7 is held by%' FROM snowflake_status});
like($alpha->error("$IMPATIENT SELECT snowflake_nextval()"), qr/55000: lost the lease/, 'its late heartbeat is refused once another has the node');
cmp_ok($alpha->sql('SELECT max(id) FROM t'), '<', $beta->sql('SELECT min(id) FROM t'), 'they share no id');
$beta->sql('SELECT snowflake_release_node()');
ok($alpha->await_id, 'it takes the node again when that is free');

sub outage {
    my ($name, $begin, $end, $cause) = @_;
    $alpha->await_id;
    $begin->();
    like($alpha->error("$IMPATIENT CALL draw()"), qr/55000: could not get a lease/, "$name: a clear error");
    is($alpha->status('snowflake_time(last_id) < valid_until AND valid_until <= now(), state'), 't|refusing', "$name: at the end of the window, not before");
    $alpha->await("SELECT failed_heartbeats > 0 AND last_error ~ '$cause' FROM snowflake_status");
    $end->();
    ok($alpha->await_id, "$name: recovery with nobody's help");
    is($alpha->status('last_error'), '', "$name: the error is cleared");
    return;
}

my @stopped;
sub silence_registry {
    @stopped = ($registry->{_pid}, split /\n/, $registry->sql(q{SELECT pid FROM pg_stat_activity WHERE usename = 'shard'}));
    return kill 'STOP', @stopped;
}
END { kill 'CONT', @stopped, $keeper // () }

outage('registry down', sub { $registry->stop('immediate') }, sub { $registry->start }, 'could not connect');
outage('registry silent', \&silence_registry, sub { kill 'CONT', @stopped }, 'did not answer');

silence_registry();
$alpha->await('SELECT last_error IS NOT NULL FROM snowflake_status');
$alpha->sql('CREATE DATABASE unrelated; DROP DATABASE unrelated');
ok($alpha->stop('fast'), 'a silent registry holds up neither DROP DATABASE nor a fast shutdown');
kill 'CONT', @stopped;
$alpha->start;
$alpha->await_id;

# A commit whose wait for a standby is cancelled looks like a success.
$registry->sql(q{SELECT snowflake_claim_node(lease => '1 s')});
$registry->await_id;
$registry->sql(q{SELECT snowflake_create_segment('s')});
$beta->sql("BEGIN; SELECT snowflake_claim_node(pool => '[99,100)', registry => $conninfo); ROLLBACK");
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
        return $server->status('last_error') =~ /could not confirm/;
    });
    is($server->status('valid_until'), $window, $server->name . ' does not trust an unconfirmed heartbeat');
}

$beta->start;
$beta->error("$IMPATIENT SELECT snowflake_nextval()");
$beta->await(q{SELECT last_error LIKE 'an earlier grant%' FROM snowflake_status});
is($registry->sql(q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND query LIKE '%acquire%'}), 1,
    'retries do not pile up grants behind a commit that hangs');

my $ticket = $registry->spawn(q{SELECT snowflake_ticket('s')});
$registry->await(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Extension' AND query LIKE 'SELECT snowflake_ticket%'});
$registry->await(q{SELECT wait_event = 'SyncRep' FROM pg_stat_activity WHERE backend_type = 'snowflake keeper'});
ok($registry->stop('fast'), 'an absent standby does not hold up a fast shutdown');
$ticket->finish;

done_testing();
