# A registry's password reaches no subscriber and no dump, and the server itself never loses it.
use strict;
use warnings;
use Installation;
use Server;
use Test::More;

my $PASSWORD = 'hunter2';
my $registry = Server->launch('registry');
my $address  = $registry->serve_as_registry =~ s/'\z/ password=$PASSWORD'/r;
$registry->sql(q{SELECT snowflake_create_segment('s', stride => 2, remainder => 1), snowflake_grant_segment('s', 'shard')});

my $JOIN = qq{
    SELECT snowflake_create_segment('s', stride => 2), snowflake_set_segment_registries('s', ARRAY[$address]);
    SELECT snowflake_claim_node(pool => '[100,200)', registry => $address)};
my $DRAW    = q{SELECT snowflake_node(snowflake_nextval()) / 100, snowflake_ticket('s') % 2};
my $STORED  = 'SELECT registry FROM snowflake_claim UNION ALL SELECT registries::text FROM snowflake_segment_registries';
my $CHANGES = q{SELECT string_agg(encode(data, 'escape'), '') FROM pg_logical_slot_get_binary_changes('changes', NULL, NULL,
    'proto_version', '1', 'publication_names', 'everything')};

sub is_hidden {
    my ($text, $where) = @_;
    my $hex = unpack 'H*', $PASSWORD;
    return ok($text ne '' && $text !~ /$PASSWORD|$hex/, "the password is not in $where");
}

my $member = Server->launch('member');
$member->sql(q{CREATE PUBLICATION everything FOR ALL TABLES; SELECT pg_create_logical_replication_slot('changes', 'pgoutput')});
$member->sql($JOIN);
is($member->sql($DRAW), '1|1', 'a member draws from its registry');
my $changes = $member->sql($CHANGES);
like($changes, qr/snowflake_segment_registries.*snowflake_claim/s, 'both tables are published');
is_hidden($changes, 'the stream');

$registry->sql('CREATE DATABASE warehouse');
$registry->sql(q{CREATE TABLE snowflake_claim (only_row boolean PRIMARY KEY, database_oid oid, claim_id bigint, node_id integer,
    pool int4range, registry text, holder text, lease interval, lanes integer);
    CREATE TABLE snowflake_segment_registries (name text PRIMARY KEY, registries text[])}, 'warehouse');
$member->sql('CREATE PUBLICATION two FOR TABLE snowflake_claim, snowflake_segment_registries');
$registry->sql(sprintf(q{CREATE SUBSCRIPTION s CONNECTION '%s dbname=postgres' PUBLICATION two}, $member->connstr), 'warehouse');
$registry->await("SELECT count(*) = 2 FROM ($STORED) s", 'warehouse');
is_hidden($registry->sql($STORED, 'warehouse'), q{a subscriber's first copy});
$registry->sql('DROP SUBSCRIPTION s', 'warehouse');
$member->sql(q{DROP PUBLICATION two; SELECT pg_drop_replication_slot('changes')});

unlike($member->dump_of('postgres'), qr/$PASSWORD|USER MAPPING|CREATE SERVER/, 'a dump has neither it nor its key');
$member->sql('CREATE ROLE reader LOGIN IN ROLE pg_read_all_data; CREATE ROLE app LOGIN; ANALYZE');
is($member->sql(qq{$STORED UNION ALL SELECT 'statistics' FROM pg_statistic WHERE (starelid, staattnum) IN
    (SELECT attrelid, attnum FROM pg_attribute WHERE attname IN ('registry', 'registries'))}, 'postgres', role => 'reader'),
    '', 'pg_read_all_data sees nothing of what is stored');
is($member->sql('SELECT count(*), count(umoptions) FROM pg_user_mappings', 'postgres', role => 'app'), '1|0', 'and other roles do not see the key');

$member->sql('DROP USER MAPPING IF EXISTS FOR PUBLIC SERVER snowflake_key');
is($member->status('state'), 'unclaimed', 'without its key, a claim is void');
like($member->error(q{SELECT snowflake_ticket('s')}), qr/55000.*snowflake_set_segment_registries/s, 'and a list is refused');
is($member->error($JOIN =~ s/snowflake_create_segment.*?\), //r . "; $DRAW"), '', 'until they are given again');

$member->crash;
$member->start;
is($member->sql($DRAW), '1|1', 'it outlasts a crash');
$member->backup('backup');
my $standby = Server->launch('standby', from => [ $member, 'backup', has_streaming => 1 ]);
$standby->promote;
is($standby->sql($DRAW), '1|1', 'and a failover');
is($standby->error('DROP EXTENSION snowflake'), '', 'the key does not hold up DROP EXTENSION');
$standby->stop;

$member->stop;
my $upgraded = Server->new('upgraded');
$upgraded->step_clock(0);
$upgraded->init(allows_streaming => 'logical', extra => [ '--encoding=UTF8', '--no-locale' ]);
my $bindir = Job->start([ qw(sh -c), 'dirname "$(command -v postgres)"' ])->output;
chdir $upgraded->basedir or die "chdir: $!";
Job->start([ qw(pg_upgrade --link), -b => $bindir, -B => $bindir, -d => $member->data_dir, -D => $upgraded->data_dir,
    -s => $member->host, -p => $member->port, -P => $upgraded->port ])->output;
chdir $ENV{TESTDIR} or die "chdir: $!";
$upgraded->start;
is($upgraded->sql(q{SELECT snowflake_ticket('s') % 2}), 1, 'a list outlasts pg_upgrade');
SKIP: {
    skip 'pg_upgrade keeps database oids from 15 on', 1 if $upgraded->pg_version < 15;
    is($upgraded->sql($DRAW), '1|1', 'and so does a claim');
}
is($upgraded->error('DROP EXTENSION snowflake'), '', 'after which the extension can still be dropped');
$upgraded->stop;

for my $version (grep { Installation::has($_) } qw(1.0 1.1)) {
    my $package = Installation->of($version);
    my $old     = $package->launch("from$version");
    $old->sql($JOIN);
    $package->install('current');
    $old->restart;
    if ($version eq '1.1') {
        is($old->sql($DRAW), '1|1', 'before the update, the new library reads what 1.1 stored');
        $old->sql("SELECT snowflake_claim_node(pool => '[100,199)', registry => $address)");
    }
    $old->sql(q{CREATE PUBLICATION everything FOR ALL TABLES; SELECT pg_create_logical_replication_slot('changes', 'pgoutput')});
    $old->sql('ALTER EXTENSION snowflake UPDATE');
    is_hidden($old->sql("$STORED; $CHANGES"), "the tables or the stream after an update from $version");
    $old->restart;
    is($old->sql($DRAW), '1|1', 'and the registry is still reached');
    $old->stop;
}

done_testing();
