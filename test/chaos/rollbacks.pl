# A shared registry fails over to standbys that lag, and is restored from backups, while servers and
# programs draw ids and values. Nobody repairs anything. It runs for CHAOS_ROLLBACK_FAULTS faults.
use strict;
use warnings;
use lib "$ENV{SNOWFLAKE_TREE}/test/chaos";
use sigtrap qw(die normal-signals);
use Faults;
use RoomyFleet;
use Rounds;
use Test::More;

my $rounds = Rounds->new(CHAOS_ROLLBACK_FAULTS => Faults::rollbacks(),
    'kill -9 the registry', 'kill -9 a server', 'clean restart', 'clone', 'kill -9 a program', 'restart a program');
my $fleet = RoomyFleet->launch;

$rounds->play($fleet, sub { $fleet->await_flow($fleet->servers, $fleet->programs) });
$fleet->wind_down;

my $ids    = $fleet->ledger->verify($fleet->registry);
my $values = $fleet->ledger->verify_values;
my $errors = $fleet->verify_no_refusal;
$rounds->report('A registry that is rolled back',
    $ids, 'ids', $values, 'values of a segment, tickets and counts', $errors, 'errors that clients saw');

done_testing();
