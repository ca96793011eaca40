# The ledger's checks can fail: it finds real duplicates, and ids just outside a window.
use strict;
use warnings;
use lib "$ENV{SNOWFLAKE_TREE}/test/chaos";
use sigtrap qw(die normal-signals);
use Ledger;
use Server;
use Test::More;

my $ledger = Ledger->new(node_bits => 10, sequence_bits => 12);
my ($server, $twin) = map { Server->launch($_) } qw(server twin);
my $moment = time;
for my $each ($server, $twin) {
    $each->freeze_clock($moment);
    $each->sql(q{SELECT snowflake_claim_node(node_id => 7, lease => '1 hour')});
}

sub counts { return join ' ', @{ $ledger->audit($server) }{qw(ids duplicates strays)} }

sub add_composed {
    my ($time, $node) = @_;
    return $ledger->add($server, $server->sql("SELECT snowflake_compose($time, $node, 4095) FROM node_registry"));
}

$ledger->add($server, $server->sql('SELECT snowflake_nextvals(100)'));
is(counts(), '100 0 0', 'the ids of one server pass');

add_composed($_, 7) for 'valid_from', q{valid_until - '1 ms'::interval};
is(counts(), '102 0 0', 'and so do the first and last ticks of its window');

add_composed($_, 7) for q{valid_from - '1 ms'::interval}, 'valid_until';
is(counts(), '104 0 2', 'the ticks on either side are strays');

add_composed('valid_from', 6);
is(counts(), '105 0 3', 'and so is an id on another node');

$ledger->add($twin, $twin->sql('SELECT snowflake_nextvals(40)'));
is(counts(), '145 40 43', 'a server with the same node and clock, and its own registry, repeats every id');

$ledger->add($server, '12 34');
like(eval { counts() } // $@, qr/not a number: "12 34"/, 'a damaged record is an error');

done_testing();
