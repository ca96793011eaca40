# Restarts and crashes: ids resume with nobody's help, and none comes twice.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->launch('main', conf => 'synchronous_commit = off');
$server->sql('SELECT snowflake_claim_node(); CREATE TABLE t (id bigint DEFAULT snowflake_nextval())');
my $last = $server->sql('SELECT snowflake_nextval()');
my $node = $server->status('node_id');

$server->stop;
$server->start;
is($server->sql("SELECT released_at IS NOT NULL AND valid_until = snowflake_time($last) + '1 ms' FROM node_registry"),
    't', 'a clean shutdown releases all but the ticks that were used');
is($server->status('state'), 'idle', 'the keeper starts on demand');
is($server->sql("SELECT id > $last, snowflake_node(id) FROM snowflake_nextval() id"),
    "t|$node", 'after a clean restart the server takes its node back');

my $open = $server->session;
my @ids  = split /\n/, $open->query_safe('BEGIN; INSERT INTO t SELECT FROM generate_series(1, 5000) RETURNING id');
push @ids, split /\n/, $server->sql('BEGIN; SELECT snowflake_nextvals(5000); ROLLBACK; INSERT INTO t DEFAULT VALUES RETURNING id');
$server->crash;
$open->{run}->kill_kill;
$server->step_clock(-3600);
$server->start;
like($server->error('SELECT snowflake_nextval()'), qr/58000: clock moved backwards by \d+ ms/,
    'after a crash, a clock that was set back is refused');
is($server->status('state'), 'refusing', 'and the status says so');

# The moment of the last heartbeat: the earliest that the registry accepts, and before those ids.
my $heartbeat = $server->sql("SELECT extract(epoch FROM heartbeat_at) FROM node_registry WHERE node_id = $node");
$server->step_clock($heartbeat - Time::HiRes::time());
my %seen = map { $_ => 1 } @ids;
my @again = split /\n/, $server->sql('SELECT snowflake_nextvals(200000)');
is(scalar(grep { $seen{$_} } @again), 0, 'replaying the time before the crash repeats no id');
isnt($server->status('node_id'), $node, 'because the server moved to another node');

$server->step_clock(0);
# The random choice of before the crash is still leased, and is never 0.
$server->sql("SELECT snowflake_claim_node(node_id => 0, lease => '3 s')") if $server->await_id;
$last = $server->sql('SELECT snowflake_nextval()');
$server->crash;
$server->start;
is($server->sql("SELECT id > $last, snowflake_node(id) FROM snowflake_nextval() id"),
    't|0', 'a pinned server waits out its own window after a crash');

$server->crash;
$server->start;
is($server->sql("SET snowflake.wait_timeout = '100ms'; SELECT snowflake_claim_node(node_id => 0, lease => '3 s')"),
    0, 'and so does a repeated claim');
is( $server->sql(q{
        SELECT count(*) FROM snowflake_history a JOIN snowflake_history b USING (node_id)
        WHERE a.valid_from < b.valid_from AND a.valid_until > b.valid_from}),
    0, 'no two windows on a node overlap');

$server->sql(q{SELECT snowflake_create_segment('s')});
$server->restart;
like($server->error("BEGIN; $_"), qr/55P03: this transaction's lock on table.*HINT/s, 'a transaction is not left waiting for itself')
  for 'CREATE TABLE machines (node integer REFERENCES node_registry); SELECT snowflake_nextval()',
  q{LOCK snowflake_segment_marks IN SHARE MODE; SELECT snowflake_segment_nextval('s')};

done_testing();
