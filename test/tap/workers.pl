# Keepers get a worker slot beside parallel queries, and one database's trouble is not another's.
use strict;
use warnings;
use IO::Socket::UNIX ();
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->launch('main', conf => join "\n", map { s/=/ = /r } qw(
  max_worker_processes=4 max_logical_replication_workers=0 max_parallel_workers=8 max_parallel_workers_per_gather=8
  parallel_setup_cost=0 parallel_tuple_cost=0 min_parallel_table_scan_size=0));
$server->sql('SELECT snowflake_claim_node(); CREATE TABLE t WITH (parallel_workers = 8) AS SELECT generate_series(1, 20000) AS n');

$server->restart;
is($server->error('CREATE TABLE ids AS SELECT snowflake_nextval() FROM t'), '', 'a parallel query does not starve its own keeper');

$server->sql(q{SELECT snowflake_create_segment('s')});
$server->restart;
is($server->error(q{CREATE TABLE numbers AS SELECT snowflake_segment_nextval('s') FROM t}), '', 'nor does one that draws from a segment');

# Returns a query whose workers take every free slot, and the session that holds them up.
sub take_all_slots {
    my ($count) = @_;
    my $gate = $server->session;
    $gate->query_safe('SELECT pg_advisory_lock(1)');
    my $query = $server->spawn('SELECT count(wait_at_gate()) FROM t');
    $server->await("SELECT count(*) = $count FROM pg_stat_activity WHERE backend_type = 'parallel worker' AND wait_event = 'advisory'");
    return ($query, $gate);
}
$server->sql(q{CREATE FUNCTION wait_at_gate() RETURNS void LANGUAGE plpgsql PARALLEL SAFE
      AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); END'});

$server->restart;
my ($query, $gate) = take_all_slots(4);
like($server->error('SET snowflake.wait_timeout = 100; SELECT snowflake_nextval()'), qr/53400.*shared_preload_libraries/s,
    'with every slot taken, the error names the cure');
like($server->sql('SELECT * FROM snowflake_checkup()'), qr/\Awarning\|no keeper can start.*shared_preload_libraries/, 'and so does the checkup');
my $caller = $server->spawn(q{SET snowflake.wait_timeout = '3min'; SELECT snowflake_nextval()});
$server->await(q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event_type = 'Extension' AND now() - query_start > '2 s'});
$gate->quit;
is($caller->error, '', 'and it comes only after all of wait_timeout');
$query->output;
($query, $gate) = take_all_slots(3);
is($server->sql('SELECT * FROM snowflake_checkup()'), '', 'which is quiet when queries take only the slots that the keeper leaves');
$gate->quit;
$query->output;

$server->append_conf('postgresql.conf', 'max_worker_processes = 0');
$server->restart;
like($server->sql('SELECT * FROM snowflake_checkup()'), qr/\Aerror\|no keeper can start/, 'with no slot at all, that is an error');
$server->append_conf('postgresql.conf', 'max_worker_processes = 4');

$server->append_conf('postgresql.conf', 'shared_preload_libraries = snowflake');
$server->restart;
($query, $gate) = take_all_slots(3);
is($server->error('SELECT snowflake_nextval()'), '', 'a preloaded library has a slot of its own');
$server->sql('SELECT pg_terminate_backend(keeper_pid) FROM snowflake_status');
ok($server->await('SELECT snowflake_counter_nextval($$c$$) > 0'), 'which it keeps when that keeper ends');
$gate->quit;
$query->output;

my $registry = Server->launch('registry');
my $address  = $registry->serve_as_registry;
my @members  = map { "member$_" } 1 .. 9;
for my $member (@members) {
    $server->sql("CREATE DATABASE $member");
    $server->sql("CREATE EXTENSION snowflake; SELECT snowflake_claim_node(registry => $address)", $member);
}
$server->restart;
$registry->stop;
my $silent = IO::Socket::UNIX->new(Local => $registry->host . '/.s.PGSQL.' . $registry->port, Listen => 1000) or die "listen: $!";
my @callers = map { $server->spawn(q{SET snowflake.wait_timeout = '3min'; SELECT snowflake_nextval()}, $_) } @members;
$server->await(q{SELECT count(*) = 9 FROM pg_stat_activity WHERE wait_event_type = 'Extension' AND backend_type = 'client backend'});
# A keeper that waits for a silent registry would give up by itself after 5 seconds.
is($server->error(q{SET snowflake.wait_timeout = '3min'; SELECT snowflake_nextval()}), '', 'a tenth database gets a keeper');
like(slurp_file($server->logfile), qr/before another database needed a keeper/, 'in place of one whose registry is silent');
close $silent;
unlink $registry->host . '/.s.PGSQL.' . $registry->port;
$registry->start;
is(join('', map { $_->error } @callers), '', 'and the nine go on when it is back');

my @busy = qw(postgres busy1 busy2 busy3);
for my $database (@busy[ 1 .. 3 ]) {
    $server->sql("CREATE DATABASE $database");
    $server->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_create_segment('s')}, $database);
}
$registry->append_conf('postgresql.conf', 'post_auth_delay = 1');
$registry->reload;
$server->restart;
my @tickets = map { $server->spawn(q{SELECT snowflake_ticket('s') \watch 0.05}, $_) } @busy;
is($server->error(q{SET snowflake.wait_timeout = '2min'; SELECT snowflake_nextval()}, 'member1'), '',
    'a registry that is only slow gets to answer beside busy databases');
$_->signal('TERM') for @tickets;
$_->finish for @tickets;

$server->sql('CREATE DATABASE churn');
$server->sql(q{CREATE EXTENSION snowflake; SELECT * FROM snowflake_status}, 'churn');
# Each new row of pg_extension looks like a new installation, and is a hundred times quicker to make.
$server->sql(q{
    DO $$ BEGIN
      FOR n IN 1..1030 LOOP
        UPDATE pg_extension SET oid = oid::int8 + 1 WHERE extname = 'snowflake';
        UPDATE pg_proc SET procost = procost WHERE proname = 'snowflake_id';
        COMMIT;
        PERFORM FROM snowflake_internal.read_status();
      END LOOP;
    END $$}, 'churn');
$server->sql('CREATE DATABASE newcomer');
is($server->error('CREATE EXTENSION snowflake; SELECT snowflake_claim_node()', 'newcomer'), '',
    'extensions that another database has dropped use up no shared memory');

done_testing();
