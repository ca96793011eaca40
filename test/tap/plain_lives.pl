# The plain edition's generator after a copy, a crash, a leap of the clock and a reset of its sequences.
use strict;
use warnings;
use Plain;
use Test::More;

my $server = Plain::server('main', conf => 'restart_after_crash = on');
my @owner  = Plain::database($server, 'shop');
my @app    = ('shop', role => 'app');
my $NODE   = 'SELECT snowflake_node(snowflake_nextval())';

# Four million node ids, so that no two choices meet by chance, and a tick of one second.
$server->sql(q{
    SELECT snowflake_set_layout('time=28 node=22 sequence=13 epoch=2026-01-01T00:00Z tick=1s'), snowflake_claim_node();
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); GRANT ALL ON t TO app}, @owner);
my @pinned = Plain::database($server, 'pinned');
$server->sql(q{SELECT snowflake_set_layout('baidu_29'), snowflake_claim_node(7)}, @pinned);
my @pair = Plain::database($server, 'pair');
$server->sql(q{SELECT snowflake_claim_node(pool => '[2,4)')}, @pair);

my %first = map { $_ => 1 } split /\n/, $server->sql("BEGIN; SELECT snowflake_claim_node(holder => 'x'); ROLLBACK;\n" x 4, @owner);
cmp_ok(scalar keys %first, '>', 2, 'claims do not choose alike');
is($server->sql('INSERT INTO t DEFAULT VALUES; SELECT lastval() < -1e14', @app), 't', "lastval() is no row's key");

# Copies.
my @nodes = $server->sql($NODE, @app);
$server->backup('live');
my $clone   = Server->launch('clone',   from => [ $server, 'live' ]);
my $standby = Server->launch('standby', from => [ $server, 'live', has_streaming => 1 ]);
my $early   = $standby->session('shop');
is($early->query_safe('SELECT state FROM snowflake_status'), 'standby', 'a connection is open on a standby');
$standby->promote;
push @nodes, $early->query_safe($NODE);
$early->quit;
$standby->stop;

is($clone->status('state, node_id', @app), 'active|', 'a clone has no node id until it draws');
my $moved = $clone->sql("BEGIN ISOLATION LEVEL REPEATABLE READ; $NODE; ROLLBACK", @app);
is($clone->status('node_id', @app), $moved, 'a move outlasts the rollback of the draw that made it');
like($clone->error("SELECT snowflake_acquire_lease('other', $moved)", @owner), qr/55006/, 'and nobody else gets that node id');
$clone->await("$NODE > 0 AND EXISTS (SELECT FROM node_registry WHERE node_id = $moved)", @app);
is($clone->sql('SELECT verdict, node_id FROM snowflake_explain(snowflake_nextval())', @owner), "leased|$moved", 'a later draw records it');
is($clone->sql('SELECT count(*) FROM node_registry WHERE released_at IS NULL', @app), 1, 'and ends the old lease');
is($clone->sql($NODE, @pinned), 7, 'a pin keeps its node id');
push @nodes, $moved;
$clone->stop;

$server->stop;
$server->backup_fs_cold('cold');
$server->start;
my $copy = Server->launch('copy', from => [ $server, 'cold' ]);
push @nodes, map { $_->sql($NODE, @app) } $copy, $server;
$copy->stop;
is(scalar keys %{ { map { $_ => 1 } @nodes } }, 5, 'a promoted standby, a clone and a cold copy each get a node id of their own');

my @turns;
for (1 .. 3) {
    push @turns, $server->sql("BEGIN; $NODE; ROLLBACK", @pair);
    $server->restart;
}
like("@turns", qr/\A(2 3 2|3 2 3)\z/, 'restarts do not use up a pool, even if no draw commits');

# The other node id of the pair is a program's.
my $other = 5 - $server->sql($NODE, @pair);
$server->await("$NODE > 0 AND (SELECT count(*) = 1 FROM node_registry WHERE released_at IS NULL AND node_id <> $other)", @pair);
my $token = $server->sql("SELECT token FROM snowflake_acquire_lease('program', $other, lease => '1 h')", @pair);
$server->restart;
is($server->sql($NODE, @pair), 5 - $other, 'in a full pool a restart keeps the node id');
$server->sql("UPDATE node_registry SET valid_until = now() WHERE node_id = $other; SELECT snowflake_close_registry('1 h')", @pair);
$server->restart;
is($server->sql("BEGIN; $NODE; ROLLBACK", @pair), $other, 'a closed registry does not stop a move');
like($server->error("SELECT snowflake_heartbeat('$token')", @pair), qr/55000: the lease is lost/, 'which ends a lapsed lease there at once');
$server->sql(q{SELECT snowflake_close_registry('0')}, @pair);

# A crash that loses the latest draws, and a recovery that ends within their tick.
sub crash_a_backend {
    my $victim = $server->session;
    my $pid    = $victim->query_safe('SELECT pg_backend_pid()');
    kill 'KILL', $pid;
    Server::wait_for('the backend to be reaped', sub { !kill 0, $pid });
    $victim->{run}->kill_kill;
    return $server->await('SELECT true');
}

sub lost_draws {
    my ($second, @who) = @_;
    $server->freeze_clock($second);
    my $open = $server->session($who[0]);
    my @ids  = ($open->query_safe('BEGIN; SELECT snowflake_nextval()'), split /\n/, $server->sql('SELECT snowflake_nextval();' x 5, @who));
    crash_a_backend();
    $open->{run}->kill_kill;
    return map { $_ => 1 } @ids;
}

$server->sql("$NODE; ALTER SYSTEM SET wal_writer_delay = '10s'; SELECT pg_reload_conf(); CHECKPOINT", 'pinned');
my $second = int(time) + 10.5;
my %seen   = lost_draws($second, @pinned);
my $draws  = $server->spawn('SELECT snowflake_nextvals(8000)', @pinned);
Server::wait_for('the draw', sub { !$draws->is_running || $server->sql(q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'}) });
$server->freeze_clock($second + 1);
is($server->sql('SELECT min(extract(epoch FROM snowflake_time(id))) FROM unnest(ARRAY[' . ($draws->output =~ tr/\n/,/r) . ']) id', @pinned) + 0,
    $second + 0.5, 'a pin does not reopen the tick of a crash');

$server->step_clock(20);
my $before = $server->sql("$NODE; CHECKPOINT", 'shop');
%seen = lost_draws($second + 30, @owner);
$server->step_clock($second + 28 - time);
my @again = split /\n/, $server->sql('SELECT snowflake_nextvals(30000)', @app);
is(scalar(grep { $seen{$_} } @again), 0, 'a pool repeats nothing, even if the clock goes back too');
isnt($server->status('node_id', @app), $before, 'because it moves');

# A leap, and as long a time that really passes.
my $YEAR = 365 * 86_400;
$server->step_clock($YEAR);
like($server->error($_, @owner), qr/58000: clock leapt forward/, "a leap is refused: $_") for $NODE, 'SELECT snowflake_claim_node(9)';
is($server->status('state', @app), 'refusing', 'the status says so');
$server->step_clock(100);
is($server->error($NODE, @app), '', 'ids resume when the clock is corrected');
$server->sql(q{ALTER SYSTEM SET checkpoint_timeout = '1 d'; SELECT pg_reload_conf();} . 'CHECKPOINT;' x 20);
$server->step_clock(45 * 86_400);
ok($server->await("$NODE > 0", @app), 'an idle time that the checkpointer has counted is no leap');
$server->step_clock($YEAR);
is($server->error('SELECT snowflake_claim_node(accept_clock => true); SELECT snowflake_nextval()', @owner), '', 'a leap can be accepted');
$server->sql('SELECT snowflake_claim_node(7, accept_clock => true)', @pinned);

# Clean-ups that reset every sequence, and each one alone, while a connection has its plans.
my @sequences = split /\n/, $server->sql('SELECT sequencename FROM pg_sequences', @owner);
my @resets    = (q{SELECT setval('%s', 1, false);}, q{SELECT setval('%s', 1);}, 'ALTER SEQUENCE %s RESTART;');
for my $who (\@owner, \@pinned) {
    $server->sql('CREATE TABLE drawn (id bigint PRIMARY KEY DEFAULT snowflake_nextval())', @$who);
    my $old    = $server->session($who->[0]);
    my $INSERT = 'INSERT INTO drawn SELECT FROM generate_series(1, 3000)';
    my @sweeps = map { my $reset = $_; join '', map { sprintf $reset, $_ } @sequences } @resets;
    for my $sweep (@sweeps, map { sprintf $resets[1], "_snowflake_$_" } qw(counter shift held)) {
        $old->query_safe($INSERT);
        is($server->error("$sweep $INSERT", @$who), '', "$who->[0]: ids go on after " . substr $sweep, -45);
    }
    is($old->query_safe("$NODE = node_id FROM snowflake_status"), 't', 'and an old connection follows');
    $old->quit;
}

# Many connections, with a timeout that no wait for a lock may reach.
my $holder = $server->session('pair');
$server->sql(q{SELECT snowflake_claim_node(pool => '[2,4)', accept_clock => true)}, @pair);
$holder->query_safe('BEGIN; LOCK _snowflake_shift_lock IN SHARE UPDATE EXCLUSIVE MODE');
my $waiter = $server->spawn("SET lock_timeout = '1ms'; $NODE", @pair);
Server::wait_for('the draw', sub { !$waiter->is_running || $server->sql(q{SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'}) });
$holder->query_safe('COMMIT');
$holder->quit;
is($waiter->error, '', 'a draw does not queue behind the connection that opens a tick');

done_testing();
