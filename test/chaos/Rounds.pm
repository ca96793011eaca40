# Deals faults to a fleet, up to three at a time. CHAOS_SEED fixes the faults, their victims and their
# lengths, though not how the servers' own work falls between them.
package Rounds;

use strict;
use warnings;

use Faults;
use List::Util qw(min shuffle sum0);
use Test::More;
use Time::HiRes qw(sleep);

sub setting {
    my ($name) = @_;
    return $ENV{$name} if ($ENV{$name} // '') =~ /\A[1-9][0-9]*\z/;
    return BAIL_OUT("$name must be a whole number above 0");
}

# Takes the name of the setting that says how many faults to deal, and their kinds.
sub new {
    my ($class, $count, @kinds) = @_;
    my $chosen = $ENV{CHAOS_ONLY} // '.';
    @kinds = grep { /$chosen/ } @kinds or plan(skip_all => 'CHAOS_ONLY chooses none of its faults');
    my $self = { wanted => setting($count), seed => setting('CHAOS_SEED'), began => time, kinds => \@kinds, deck => [] };
    $self->{injected} = { map { $_ => 0 } @kinds };
    diag("CHAOS_SEED=$self->{seed}");
    return bless $self, $class;
}

sub _faults { my ($self) = @_; return sum0 values %{ $self->{injected} } }

# Returns how long the faults last, and the faults. Kinds are dealt like cards, so all get a turn.
sub _plan {
    my ($self, $fleet) = @_;
    srand $self->{seed};    # anew each round, because library code calls rand too
    $self->{seed} = int rand 2**32;
    my ($deck, @faults, %taken) = $self->{deck};
    for (0 .. rand 3) {
        @$deck = shuffle(@{ $self->{kinds} }) if !@$deck;
        my ($victim) = shuffle(grep { !$taken{$_} } Faults::victims($deck->[0], $fleet)) or last;
        $taken{$victim} = 1;
        push @faults, { kind => shift @$deck, victim => $victim, strength => rand };
    }
    return (0.2 + rand 2, @faults);
}

# After each round `$settle` gets the share of the faults that has been dealt. It waits for ids, so
# that the next faults hit a fleet that works.
sub play {
    my ($self, $fleet, $settle) = @_;
    while ($self->_faults < $self->{wanted}) {
        my ($seconds, @faults) = $self->_plan($fleet);
        my @cures;
        for my $fault (@faults) {
            note("$fault->{kind}: ", $fault->{victim}->name);
            push @cures, Faults::inject(@{$fault}{qw(kind victim strength)}, $fleet);
            $self->{injected}{ $fault->{kind} }++;
        }
        sleep $seconds;
        $_->() for @cures;
        $fleet->remove_old_copies;
        $settle->(min(1, $self->_faults / $self->{wanted}));
    }
    return;
}

# Prints the faults, and then further pairs of a count and what it counts.
sub report {
    my ($self, $title, @counts) = @_;
    my @lines = ((map { ($self->{injected}{$_}, $_) } @{ $self->{kinds} }),
        $self->_faults, 'faults in all', @counts, time - $self->{began}, 'seconds');
    return diag("$title:\n", sprintf "%11d  %s\n" x (@lines / 2), @lines);
}

1;
