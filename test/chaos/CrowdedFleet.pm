# A registry, and servers and programs under load that compete for too few node ids.
#
# Three servers and the programs need the whole pool, and a copy of a server needs more. So someone
# is always waiting to take any window that ends.
package CrowdedFleet;

use strict;
use warnings;
use parent 'Fleet';

use Faults;
use Server;

# The copies of a server with a named holder all share that name.
my %TERMS = (a => 'lanes => 2', b => 'lanes => 1', c => q{holder => 'c'});

sub launch {
    my ($class) = @_;
    # So short a sequence fills nearly every tick, and carries into the lanes. Two servers on one node
    # id, for even one tick, then make the same ids.
    my $self     = $class->new(bits => [ 41, 4, 8 ], epoch => '2024-01-01T00:00:00Z', loads => [qw(pgbench bulk)]);
    my @programs = $self->program_kinds;
    my $pool     = '[' . (4 - @programs) . ',8)';
    $self->add_registry(100);
    $self->add_server($_, "pool => '$pool', lease => '1 s', $TERMS{$_}") for sort keys %TERMS;
    $self->add_programs($pool);
    $self->add_copy($self->{originals}[1]);
    return $self;
}

# How often a node id went from one holder to another.
sub handovers {
    my ($self) = @_;
    return $self->{registry}->sql(q{
        SELECT count(*) FROM (
          SELECT host || holder <> lag(host || holder) OVER (PARTITION BY node_id ORDER BY valid_from) AS changed
          FROM snowflake_history WHERE valid_from < valid_until) windows
        WHERE changed});
}

# Stops a server under load until a node id has changed hands, and then wakes it. Faults alone
# may never move a node id, and a run in which none moves proves little.
sub force_handover {
    my ($self) = @_;
    my $wake = Faults::inject('SIGSTOP a server', $self->{originals}[0]);
    Server::wait_for('a node id to change hands', sub { $self->handovers > 0 });
    return $wake->();
}

1;
