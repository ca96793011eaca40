# Real servers, programs and a shared registry with too few node ids, under load and faults.
# It runs until it has CHAOS_IDS ids and CHAOS_FAULTS faults.
use strict;
use warnings;
use lib "$ENV{SNOWFLAKE_TREE}/test/chaos";
use sigtrap qw(die normal-signals);
use CrowdedFleet;
use Faults;
use Rounds;
use Server;
use Test::More;

my $rounds     = Rounds->new(CHAOS_FAULTS => Faults::kinds());
my $wanted_ids = Rounds::setting('CHAOS_IDS');
my $fleet      = CrowdedFleet->launch;
my $ledger     = $fleet->ledger;

# The ids are spread over all the faults.
sub await_ids {
    my ($share) = @_;
    while (1) {
        my $before = $ledger->at_least;
        Server::wait_for('more ids', sub { $ledger->at_least > $before });
        return if $ledger->at_least >= $share * $wanted_ids;
    }
    return;
}

$rounds->play($fleet, \&await_ids);
$fleet->force_handover;
my $handovers = $fleet->handovers;
$fleet->wind_down;

my $ids    = $ledger->verify($fleet->registry);
my $values = $ledger->verify_values;
cmp_ok($ids, '>=', $wanted_ids, 'enough ids were checked');
$rounds->report('A crowded pool', $handovers, 'times a node id changed hands', $ids, 'ids', $values, 'values of a segment');

done_testing();
