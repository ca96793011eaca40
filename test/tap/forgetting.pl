# A shared registry of each edition that fails over, is restored or is followed, and so forgets what it gave out.
use strict;
use warnings;
use File::Path qw(remove_tree);
use Plain;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $primary  = Server->launch('primary', empty => 1);
my @editions = qw(native plain);
$primary->sql('CREATE ROLE owner LOGIN; CREATE ROLE shard LOGIN; CREATE DATABASE native');
$primary->sql('CREATE EXTENSION snowflake', 'native');
Plain::database($primary, 'plain', 'public');
$primary->sql(q{
    GRANT EXECUTE ON FUNCTION snowflake_acquire_lease, snowflake_heartbeat, snowflake_release_lease TO shard;
    SELECT snowflake_create_segment(name, 7, 10, 5, 2), snowflake_grant_segment(name, 'shard') FROM unnest('{quiet,busy}'::text[]) name;
    SELECT _snowflake_reserve('busy', NULL, 100000, false);
    SELECT snowflake_acquire_lease('pinned', 900, lease => '20 s');
    SELECT snowflake_acquire_lease('sleeper', 119, lease => '1 ms');
    SELECT snowflake_acquire_lease('steady', 118, lease => '1 s')}, $_) for @editions;

my $TODAY = 'floor(extract(epoch FROM now()) / 86400)::bigint';

sub nodes {
    my ($server, $database, $count, $terms) = @_;
    return split /\n/, $server->sql(
        qq{SELECT (snowflake_acquire_lease('h' || n, lease => '1 min' @{[ $terms // '' ]})).node_id FROM generate_series(1, $count) n},
        $database, role => 'shard');
}

# The first values of a range of two segments and of a counter.
sub firsts {
    my ($server, $database, $count) = @_;
    $count //= 0;
    return split /\|/, $server->sql(qq{
        SELECT (_snowflake_reserve('quiet', NULL, 0, false)).first, (_snowflake_reserve('busy', NULL, $count, false)).first,
          (_snowflake_reserve_count('c', $TODAY, 0)).first}, $database, role => 'shard');
}

sub marks {
    my ($server, $database) = @_;
    return split /\n/, $server->sql(q{
        SELECT next_value FROM snowflake_segment_marks ORDER BY name DESC; SELECT max(next_count) FROM snowflake_counter_days}, $database);
}

sub is_safe {
    my ($server, $database, $nodes, $marks, $event) = @_;
    my %forgotten = map { $_ => 1 } @$nodes;
    is(scalar(grep { $forgotten{$_} } nodes($server, $database, 50)), 0, "$database, $event: no forgotten node id is granted");
    my @firsts = firsts($server, $database);
    is(scalar(grep { $firsts[$_] >= $marks->[$_] } 0 .. 2), 3, 'and no forgotten value') or diag("@firsts against @$marks");
    return is($firsts[0] % 5, 2, 'the remainder stays');
}

# What a primary gives out while its copies hear nothing.
sub go_on {
    my ($database) = @_;
    firsts($primary, $database, 100_000) for 1 .. 3;
    return [ [ nodes($primary, $database, 40) ], [ marks($primary, $database) ] ];
}

$primary->restart;
is(join(' ', firsts($primary, $_)), '7 500007 1', "$_: a clean restart skips nothing") for @editions;
$primary->sql('DELETE FROM snowflake_counter_days', 'plain');
# The plain edition is careful after any start, so this grant begins a run that the next life must avoid.
nodes($primary, 'plain', 1);

# A failover, and a restored dump.
$primary->backup('base');
my $standby = Server->launch('standby', from => [ $primary, 'base', has_streaming => 1 ]);
my %dumps   = map { $_ => $primary->dump_of($_) } @editions;
$standby->sql(q{ALTER SYSTEM SET primary_conninfo = ''; SELECT pg_reload_conf()});
$standby->await('SELECT count(*) = 0 FROM pg_stat_wal_receiver');
my %lost = map { $_ => go_on($_) } @editions;
$standby->promote;

for my $database (@editions) {
    is_safe($standby, $database, @{ $lost{$database} }, 'failover');
    my @before = marks($standby, $database);
    is(join(' ', firsts($standby, $database)), "@before", 'it skips only once');
    like($standby->error(q{SELECT snowflake_acquire_lease('x', 1)}, $database), qr/55006: node id 1 may be in use until.*HINT/s, 'a pin waits');
    like($standby->error(q{SELECT snowflake_acquire_lease('x', pool => '[1,4)')}, $database), qr/53400: .* may be in use until/,
        'and so does a nearly full pool');
    is(scalar(grep { $_ < 104 || $_ == 118 } nodes($standby, $database, 14, q{, pool => '[100,120)'})), 0,
        'a pool with room does not, and a lease that was live is taken to be so still');

    $primary->sql("CREATE DATABASE restored_$database OWNER owner");
    $primary->sql($dumps{$database}, "restored_$database");
    is_safe($primary, "restored_$database", @{ $lost{$database} }, 'dump');
}
$standby->step_clock(60);
is($standby->sql(q{SELECT node_id FROM snowflake_acquire_lease('x', 900)}, $_), 900, "$_: a pin waits no longer than its lease") for @editions;
$standby->step_clock(400);
is($standby->sql(q{SELECT node_id FROM snowflake_acquire_lease('x')}, $_), 1, "$_: then the usual order returns") for @editions;
like(slurp_file($standby->logfile), qr/LOG: .*moved the mark of "busy" from \d+ to \d+, because the registry may have lost/, 'a skip is logged');
$standby->stop;

# Files that are put back under a server, which has seen higher values than they have.
my $shard = Server->launch('shard', empty => 1);
for my $database (@editions) {
    $shard->sql("CREATE DATABASE $database");
    $shard->sql(qq{CREATE EXTENSION snowflake; SELECT snowflake_claim_node(registry => '@{[ $primary->connstr ]} dbname=$database user=shard')}, $database);
}
$primary->stop;
$primary->backup_fs_cold('cold');
$primary->start;
$_->step_clock(400) for $primary, $shard;
my $RESERVE = q{SELECT first, last FROM snowflake_segment_reserve('quiet', 50000000)};
my %last    = map { $_ => (split /\|/, $shard->sql($RESERVE, $_))[1] } @editions;
%lost = map { $_ => [ nodes($primary, $_, 10) ] } @editions;
$primary->stop;
remove_tree($primary->data_dir);
Job->start([ qw(cp -a), $primary->backup_dir . '/cold', $primary->data_dir ])->output;
chmod 0700, $primary->data_dir;
$primary->start;

for my $database (@editions) {
    my %forgotten = map { $_ => 1 } @{ $lost{$database} };
    cmp_ok((split /\|/, $shard->sql($RESERVE, $database))[0], '>', $last{$database}, "$database: a holder moves the mark past what it has seen");
    is(scalar(grep { $forgotten{$_} } nodes($primary, $database, 10)), 0, 'and no forgotten node id is granted');
}
like(slurp_file($primary->logfile), qr/because a holder has seen $last{plain}/, 'which is logged');
$shard->stop;

# Clones that follow by logical replication, and take over.
$primary->step_clock(800);
for my $database (@editions) {
    $primary->sql('CREATE TABLE beacon (n integer); CREATE PUBLICATION everything FOR ALL TABLES', $database);
    firsts($primary, $database);
}
$primary->backup('green');
my $green = Server->launch('green', from => [ $primary, 'green' ]);
$green->step_clock(800);
firsts($green, 'native');
for my $database (@editions) {
    $green->sql(qq{CREATE SUBSCRIPTION $database CONNECTION '@{[ $primary->connstr ]} dbname=$database' PUBLICATION everything
        WITH (copy_data = false)}, $database);
    # Far more than any margin. Only the plain edition is sent the rows.
    $primary->sql(q{SELECT _snowflake_reserve('quiet', NULL, 1e12::bigint, false)}, $database) if $database eq 'plain';
    firsts($green, $database) if $database eq 'native';
    firsts($primary, $database, 100_000) for 1 .. 6;
    my $given = go_on($database);
    $primary->sql('INSERT INTO beacon VALUES (1)', $database);
    $green->await('SELECT count(*) = 1 FROM beacon', $database);
    my @before = marks($green, $database);
    $green->sql("DROP SUBSCRIPTION $database", $database);
    is_safe($green, $database, @$given, 'logical follower');
    cmp_ok((marks($green, $database))[0], '>', $before[0] + 50_000, 'the end of the subscription is a reason to skip');
}
$green->stop;

# Two copies of a holder's memory. The arguments are the beat last answered, the one sent, and whether it is a repeat.
for my $database (@editions) {
    my $token = $primary->sql(q{SELECT token FROM snowflake_acquire_lease('forked', lease => '1 ms')}, $database);
    my $beats = sub { return $primary->sql(join('', map { "SELECT _snowflake_beat('$token', $_);" } @_), $database, role => 'shard') =~ tr/\n//dr };
    is($beats->('0, 10, false', '0, 20, false', '0, 20, true', '0, 10, false'), 'tfff', "$database: only one copy goes on");
    is($beats->('0, 10, true', '10, 30, true', '30, 40, false', '10, 30, true'), 'tttf', 'a repeat is safe whether the beat arrived or not');
    is($beats->('70, 80, false'), 't', 'a registry that has lost beats keeps the lease');
    is($primary->error("SELECT snowflake_heartbeat('$token')", $database, role => 'shard'), '', 'other programs need none');
}

done_testing();
