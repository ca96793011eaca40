# A grant or heartbeat is on disk before any id rests on it, even with synchronous_commit off.
use strict;
use warnings;
use Server;
use Test::More;

my $lazy = "synchronous_commit = off\nwal_writer_delay = 10s\nautovacuum = off";

# Runs some work and crashes the server. Only commits that asked for a flush have had one.
sub crash_after {
    my ($server, $work) = @_;
    $server->sql('CHECKPOINT');
    my $writer = q{FROM pg_stat_activity WHERE backend_type = 'walwriter'};
    $server->await("SELECT wait_event = 'WalWriterMain' $writer");
    kill 'STOP', $server->sql("SELECT pid $writer");
    my $result = $work->();
    $server->crash;
    $server->start;
    return $result;
}

sub is_leased {
    my ($registry, $id, $name) = @_;
    return is(
        $registry->sql(
                "SELECT count(*) FROM snowflake_history WHERE node_id = snowflake_node($id)"
              . " AND tstzrange(valid_from, valid_until) @> snowflake_time($id)"),
        1, $name);
}

my $local = Server->launch('local', conf => $lazy);
$local->sql('CREATE TABLE t (n int)');
crash_after($local, sub { $local->sql('INSERT INTO t VALUES (1)') });
is($local->sql('SELECT count(*) FROM t'), 0, 'such a crash loses an ordinary commit');

my $id = crash_after($local, sub { $local->sql('SELECT snowflake_claim_node()'); $local->await_id });
is_leased($local, $id, 'a local claim survives the crash');

$local->sql('SELECT snowflake_claim_node()');
$local->restart;
$id = crash_after($local, sub { $local->await_id });
is_leased($local, $id, q{the keeper's local grant survives the crash});

$local->await_id;
$id = crash_after($local, sub { $local->step_clock(600); $local->await_id });
is_leased($local, $id, 'a local heartbeat survives the crash');

my $registry = Server->launch('registry', conf => $lazy);
my $shard    = Server->launch('shard');
my $claim    = "SELECT snowflake_claim_node(registry => ${\$registry->serve_as_registry}, lease => '1 min')";

# The shard goes down too, or its next heartbeat would make up for a lost one.
sub last_id_of_shard {
    my $last = $shard->await_id;
    $shard->crash;
    return $last;
}

$id = crash_after($registry, sub { $shard->sql($claim); last_id_of_shard() });
is_leased($registry, $id, q{a shared registry's grant survives its crash});

$shard->start;
$shard->sql($claim);
$shard->await_id;
$id = crash_after($registry, sub { $_->step_clock(600) for $registry, $shard; last_id_of_shard() });
is_leased($registry, $id, q{a shared registry's heartbeat survives its crash});

done_testing();
