# A database with the plain edition is copied, promoted and crashed under load, and so are its
# copies. Nobody claims again. It runs for CHAOS_PLAIN_FAULTS faults.
use strict;
use warnings;
use lib "$ENV{SNOWFLAKE_TREE}/test/chaos";
use sigtrap qw(die normal-signals);
use PlainFleet;
use Rounds;
use Test::More;

my $rounds = Rounds->new(CHAOS_PLAIN_FAULTS =>
      'clone', 'cold copy', 'promotion, primary kept', 'kill -9 a server', 'kill -9 a backend', 'clean restart');
my $fleet = PlainFleet->launch;

$rounds->play($fleet, sub { $fleet->await_flow($fleet->servers) });
$fleet->wind_down;

my $ids    = $fleet->ledger->verify_unique;
my $errors = $fleet->verify_no_refusal;
$rounds->report('The plain edition', $ids, 'ids', $errors, 'errors that clients saw');

done_testing();
