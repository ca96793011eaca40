# The registry is a Patroni cluster with strict synchronous replication. It loses its leader, and
# later switches over, while shards insert.
use strict;
use warnings;
use lib map { "$ENV{SNOWFLAKE_TREE}/test/$_" } qw(chaos patroni);
use sigtrap qw(die normal-signals);
use Ledger;
use List::Util qw(first);
use Member;
use Server;
use Test::More;

my $etcd    = Member::start_etcd();
my @members = map { Member->enrol("member$_", $etcd) } 1 .. 3;
my $ledger  = Ledger->new(node_bits => 10, sequence_bits => 12);
my (@shards, %load);

sub await_role {
    my ($role, @candidates) = @_;
    my $found;
    Server::wait_for("a $role member", sub { $found = first { $_->has_role($role) } @candidates });
    return $found;
}

sub all_but { my ($member) = @_; return grep { $_ != $member } @members }

# Returns the synchronous standby.
sub await_standbys {
    my ($leader) = @_;
    $leader->await(q{SELECT count(*) = 2 AND bool_or(sync_state = 'sync') FROM pg_stat_replication
        WHERE state = 'streaming' AND application_name LIKE 'member%'});
    return await_role('synchronous', all_but($leader));
}

sub await_inserts {
    my ($shard) = @_;
    my $now = $shard->sql('SELECT clock_timestamp()');
    return $shard->await("SELECT max(id) > snowflake_max_id('$now') FROM orders");
}

# When a lease runs out before there is a new leader, inserts wait for one.
sub add_shard {
    my ($name, $lease) = @_;
    my $registry = sprintf 'host=%s port=%s dbname=postgres user=shard',
      join(',', ('127.0.0.1') x @members), join(',', map { $_->port } @members);
    my $shard = Server->launch($name, conf => "snowflake.wait_timeout = ${PostgreSQL::Test::Utils::timeout_default}s");
    $shard->sql(qq{
        CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval());
        SELECT snowflake_claim_node(registry => '$registry', holder => '$name', lease => '$lease')});
    local $PostgreSQL::Test::Utils::timeout_default = 24 * 3600;
    $load{$name} = $shard->load('INSERT INTO orders SELECT FROM generate_series(1, 10)', qw(-c 2 -R 200 -T 86400));
    push @shards, $shard;
    await_inserts($shard);
    return $shard;
}

sub heartbeats_resume {
    my ($leader, $event) = @_;
    my $now = $leader->sql('SELECT clock_timestamp()');
    for my $shard (@shards) {
        my $name    = $shard->name;
        my $resumed = eval {
            $leader->await("SELECT heartbeat_at > '$now' FROM node_registry WHERE holder = '$name'");
            $shard->await("SELECT last_heartbeat > '$now' AND state = 'active' FROM snowflake_status");
            await_inserts($shard);
        };
        ok($resumed, "after the $event, $name renews on the new leader and inserts") or diag($@, $shard->status('*'));
    }
    return;
}

END { $_->signal('TERM') for values %load }

my $first_leader = await_role('primary', @members);
await_standbys($first_leader);
$first_leader->sql('CREATE EXTENSION snowflake');
$first_leader->serve_as_registry;
add_shard('long_lease', '90 s');
my $short = add_shard('short_lease', '3 s');

$first_leader->crash;
my $second_leader = await_role('primary', all_but($first_leader));
heartbeats_resume($second_leader, 'crash');
cmp_ok($short->status('failed_heartbeats'), '>', 0, 'heartbeats failed while there was no leader');
add_shard('after_crash', '3 s');

$first_leader->start_patroni;
my $candidate = await_standbys($second_leader);
$second_leader->switch_over_to($candidate);
my $third_leader = await_role('primary', $candidate);
heartbeats_resume($third_leader, 'switchover');
add_shard('after_switchover', '3 s');

for my $shard (@shards) {
    my $pgbench = delete $load{ $shard->name };
    $pgbench->signal('ALRM');    # which is how pgbench learns that its time is up
    is($pgbench->error, '', 'no insert failed on ' . $shard->name);
    $ledger->add($shard, $shard->sql('SELECT id FROM orders'));
    diag($shard->name, ': ', $shard->sql(q{
        SELECT format('%s ids, at most %s apart', count(*), max(gap))
        FROM (SELECT snowflake_time(id) - snowflake_time(lag(id) OVER (ORDER BY id)) AS gap FROM orders) gaps}));
}
is($third_leader->sql('SELECT count(*), count(DISTINCT node_id) FROM snowflake_history'),
    '4|4', 'each shard kept its first lease, on a node of its own');
$ledger->verify($third_leader);

done_testing();
