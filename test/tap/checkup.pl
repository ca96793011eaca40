# snowflake_checkup() is quiet when all is well, and names each thing that is not.
use strict;
use warnings;
use JSON::PP qw(decode_json);
use Server;
use Test::More;

my $server = Server->launch('main');
$server->sql('CREATE ROLE watcher LOGIN');

sub checkup { my ($database) = @_; return $server->sql('SELECT * FROM snowflake_checkup()', $database, role => 'watcher') }

# The finding is the only one, comes with the first SQL and goes with the second.
sub finds {
    my ($finding, $cause, $cure) = @_;
    $server->sql($cause);
    like(checkup(), qr/\A$finding[^\n]*\z/, "it finds $finding");
    $server->sql($cure);
    return is(checkup(), '', 'until that is mended');
}

sub status {
    my @flags = @_;
    return Job->start([ qw(snowflake-bootstrap status -d), $server->connstr('postgres'), @flags ])->output;
}

$server->sql('SELECT snowflake_claim_node()');
$server->await_id;
is(checkup(), '', 'a healthy database has no rows under the default settings');
is_deeply(decode_json(status('--json'))->{checkup}, [], 'nor has its JSON');

$server->sql('CREATE PUBLICATION p FOR ALL TABLES');
like(status(), qr/^state: +active\n.*^warning: publication.*^remedy: Install/ms, 'snowflake-bootstrap status prints a warning, and succeeds');
is(decode_json(status('--json'))->{checkup}[0]{severity}, 'warning', 'in JSON too');
$server->sql('DROP PUBLICATION p');

finds('warning\|publication "p"', 'CREATE PUBLICATION p FOR TABLE node_registry', 'DROP PUBLICATION p');
finds('warning\|event trigger snowflake_guard', 'ALTER EVENT TRIGGER snowflake_guard DISABLE', 'ALTER EVENT TRIGGER snowflake_guard ENABLE ALWAYS');
finds('error\|table public.snowflake_segment_marks has changed its owner',
    'ALTER EVENT TRIGGER snowflake_repair DISABLE; ALTER TABLE snowflake_segment_marks OWNER TO watcher',
    'ALTER EVENT TRIGGER snowflake_repair ENABLE ALWAYS; ALTER TABLE snowflake_segment_marks OWNER TO CURRENT_USER');
finds('warning\|setting snowflake.node, for role watcher, is unknown', 'ALTER ROLE watcher SET snowflake.node = 1', 'ALTER ROLE watcher RESET ALL');
finds('warning\|this registry is closed', 'SELECT snowflake_close_registry()', q{SELECT snowflake_close_registry('0')});
finds('warning\|8000 of 10000 counter names', q{SET snowflake.own_write = on; INSERT INTO snowflake_counter_days SELECT n, 1, 1 FROM generate_series(1, 8000) n}, 'SELECT snowflake_forget_counters()');
finds('error\|this database has not claimed', 'CREATE TABLE t (id bigint DEFAULT snowflake_id()); SELECT snowflake_release_node()', 'SELECT snowflake_claim_node()');
finds('warning\|pool \[10,15\) has 4 of its 5',
    q{SELECT snowflake_claim_node(pool => '[10,15)'); SELECT snowflake_acquire_lease('p', pool => '[10,15)', lease => '1 h') FROM generate_series(1, 3)},
    q{SELECT snowflake_claim_node(pool => '[10,30)')});

my $blocker = $server->session;
my $pid     = $blocker->query_safe('SELECT pg_backend_pid()');
$blocker->query_safe('BEGIN; LOCK snowflake_claim');
like(checkup(), qr/\Awarning\|process $pid holds a lock on public.snowflake_claim/, 'it names a blocker, and does not wait for it');
$blocker->query_safe('ROLLBACK');
$blocker->quit;

$server->sql(q{SELECT snowflake_claim_node(pool => '[10,30)', lease => '1 h')});
$server->await_id;
$server->await('SELECT keeper_pid IS NOT NULL FROM snowflake_status');
my $keeper = $server->status('keeper_pid');
$server->await("SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = $keeper");
kill 'STOP', $keeper;
$server->step_clock(40 * 60);
like(checkup(), qr/\Awarning\|the heartbeat is late, and ids stop at .*process $keeper/, 'a late heartbeat shows while ids still flow');
$server->step_clock(2 * 3600);
like(checkup(), qr/\Aerror\|no id can be made now/, 'and is an error when they have stopped');
$server->step_clock(0);
kill 'CONT', $keeper;

$server->backup('backup');
my $standby = Server->launch('standby', from => [ $server, 'backup', has_streaming => 1 ], conf => 'max_parallel_workers = 20');
is($standby->sql('SELECT * FROM snowflake_checkup()'), '', 'a healthy standby has no rows');
$standby->append_conf('postgresql.conf', "snowflake.wait_timout = 1s\nsnowflake.max_keepers = many");
like($standby->sql('SELECT problem FROM snowflake_checkup()'), qr/max_keepers, on line \d+ of postgresql.conf, has an invalid value\n.*wait_timout.*unknown/, 'but its own stray settings show');

my $registry = $server->serve_as_registry;
$server->sql('CREATE DATABASE member; CREATE DATABASE ancient');
$server->sql(q{SELECT snowflake_acquire_lease('p', 40, lease => '1 h')});
$server->sql("CREATE EXTENSION snowflake; SELECT snowflake_claim_node(pool => '[40,42)', registry => $registry)", 'member');
like(checkup('member'), qr/\Awarning\|pool \[40,42\) has 2 of its 2/, q{a fleet's member asks its registry about its pool});
$server->sql('ALTER ROLE shard NOLOGIN');
like(checkup('member'), qr/warning\|the registry cannot be read/, 'and says when it cannot');

my $epoch = $server->sql(q{SELECT to_char(now() - interval '1 year', 'YYYY-MM-DD')});
$server->sql(qq{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('time=36 node=10 sequence=12 epoch=${epoch}T00:00:00Z tick=1ms');
    SELECT snowflake_claim_node()}, 'ancient');
like(checkup('ancient'), qr/\Awarning\|the layout's time runs out/, q{it finds a layout's expiry});

$server->sql('CREATE DATABASE not_updated');
$server->sql(q{CREATE EXTENSION snowflake VERSION '1.1'; SELECT snowflake_claim_node()}, 'not_updated');
my $old = Job->start([ qw(snowflake-bootstrap status -d), $server->connstr('not_updated') ]);
like($old->output . $old->stderr, qr/\Astate: +active/, 'status works before the update');

# Two databases that had one node id at one time, and whose data were merged.
my %ids;
for my $name (qw(east west)) {
    $server->sql("CREATE DATABASE $name");
    $server->sql("CREATE EXTENSION snowflake; SELECT snowflake_claim_node(1, holder => '$name', lease => '1 h')", $name);
}
$ids{$_} = $server->await_id($_) for qw(east west);
$server->sql('SELECT snowflake_release_node()', $_) for qw(east west);
my %data = map { $_ => $server->dump_of($_, '--data-only') } qw(east west);
$server->sql($data{east}, 'east');
is(checkup('east'), '', 'a lease that is restored over itself overlaps nothing');
for my $merge ([qw(east west)], [qw(west east)]) {
    my ($target, $source) = @$merge;
    $server->sql($data{$source}, $target);
    is($server->sql("SELECT verdict, holder FROM snowflake_explain($ids{east})", $target), 'conflict|east, west', "$target explains the conflict");
    like(checkup($target), qr/\Awarning\|leases overlap on 1 node id.*node id 1, held by east, west[^\n]*\z/, 'and its checkup finds it');
}
$server->sql(q{SELECT snowflake_prune_history('infinity')}, 'east');
is(checkup('east'), '', 'until the history is pruned');

done_testing();
