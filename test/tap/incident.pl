# Two servers were each pinned to node 7 on a registry of their own, and their rows were merged.
use strict;
use warnings;
use Server;
use Test::More;

my ($here, $there) = map { Server->launch($_) } qw(here there);
my $moment = time + 60;

sub draw {
    my ($server, $at, $count) = @_;
    $server->freeze_clock($at);
    $server->sql(sprintf q{SELECT snowflake_claim_node(7, holder => '%s')}, $server->name);
    $server->freeze_clock($at + 1);
    return split /\n/, $server->sql("SELECT snowflake_nextvals($count)");
}

my @ids = (draw($there, $moment - 30, 40), draw($there, $moment, 100), draw($here, $moment, 60));
$here->sql('CREATE TABLE merged AS SELECT unnest(ARRAY[' . join(',', @ids) . ']) AS id');
is( $here->sql(q{SELECT node_id, holder, verdict, ids, duplicates FROM snowflake_audit('merged', 'id') ORDER BY verdict}),
    "7|here|leased|160|60\n7||unleased|40|0",
    'the audit finds the duplicates, and the ids that no lease here covers');
is($here->sql("SELECT extract(epoch FROM created_at)::bigint, holder, verdict FROM snowflake_explain($ids[-1])"),
    ($moment + 1) . '|here|leased', 'one query says when a colliding id was made, and who held its node');

done_testing();
