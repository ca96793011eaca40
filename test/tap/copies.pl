# Standbys, promotions and copied data directories.
use strict;
use warnings;
use Server;
use Test::More;

my $registry = Server->launch('registry');
my $conninfo = $registry->serve_as_registry;
my $primary  = Server->launch('primary');
my %claims   = (
    shared => "registry => $conninfo",
    own    => '',
    pinned => "500, registry => $conninfo, lease => '3 s'",
);
for my $database (sort keys %claims) {
    $primary->sql("CREATE DATABASE $database");
    $primary->sql("CREATE EXTENSION snowflake; SELECT snowflake_claim_node($claims{$database})", $database);
}
$primary->sql(q{SELECT snowflake_create_segment('s')}, 'own');
my $DRAW = q{SELECT snowflake_segment_nextval('s') || ' ' || (snowflake_counter_nextval('c') & 4294967295)};
my @drawn = split / /, $primary->sql($DRAW, 'own');
my $id    = $primary->await_id('own');

$primary->backup('live');
my $standby = Server->launch('standby', from => [ $primary, 'live', has_streaming => 1 ]);
$primary->wait_for_catchup($standby);
is($standby->sql("SELECT snowflake_node($id), (snowflake_explain($id)).verdict", 'own'), $primary->status('node_id', 'own') . '|leased',
    'a standby decodes and explains');
is($standby->status('state, keeper_pid', 'own'), 'standby|', 'it runs no keeper');
like($standby->error("SELECT $_", 'own'), qr/25006/, "and refuses $_")
  for 'snowflake_nextval()', 'snowflake_claim_node()', q{snowflake_segment_nextval('s')}, q{snowflake_ticket('s')};

sub nodes {
    my ($database, @servers) = @_;
    return map { $_->sql('SELECT snowflake_node(snowflake_nextval())', $database) } @servers;
}

$standby->promote;
for my $database (qw(shared own)) {
    my ($old, $new) = nodes($database, $primary, $standby);
    isnt($new, $old, "promoted beside its living primary, it generates on another node ($database registry)");
}
my @promoted = split / /, $standby->sql($DRAW, 'own');
is("@drawn", '1 1', 'segments and counters begin at 1');
cmp_ok($_, '>', 1_000_000, 'and go on far above what the primary may have reserved') for @promoted;
$primary->await_id('pinned');
$primary->crash;
is(join('', nodes('pinned', $standby)), 500, 'a pinned node passes to it once the window has ended');
$standby->stop;

$primary->start;
my %before = map { $_ => join '', nodes($_, $primary) } qw(shared own);
$primary->stop;
$primary->backup_fs_cold('cold');
$primary->start;
my $copy = Server->launch('copy', from => [ $primary, 'cold' ]);
for my $database (qw(shared own)) {
    my ($new, $old) = nodes($database, $copy, $primary);
    isnt($new, $before{$database}, "a copy of a stopped server moves to another node ($database registry)");
    is($old, $before{$database}, 'and leaves the original its own');
}
isnt($copy->status('holder', 'shared'), $primary->status('holder', 'shared'), 'it goes by its own name');

# 30 strangers among 1,023 node ids have more than 10 between them, except once in 10^33 runs.
$primary->sql('DROP EXTENSION snowflake; CREATE EXTENSION snowflake');
my %first = map { $_ => 1 } split /\n/, $primary->sql("BEGIN; SELECT snowflake_claim_node(); ROLLBACK;\n" x 30);
cmp_ok(scalar keys %first, '>', 10, 'new databases do not choose alike');

done_testing();
