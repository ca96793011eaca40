# A member of the fleet that is no server: a program on the library, or a gateway and its caller.
package Program;

use strict;
use warnings;

use Application;
use Gateway;
use Job;
use OwnClock;
use PostgreSQL::Test::Utils ();

# Fields: kind (library or gateway), port (by which the ledger knows it), registry, pool and ledger.
sub new {
    my ($class, %fields) = @_;
    my $self = bless {%fields}, $class;
    $self->{link} = PostgreSQL::Test::Utils::tempdir() . '/address';
    $self->start;
    $self->{caller} = _long_job($^X, "$ENV{SNOWFLAKE_TREE}/test/chaos/ask_gateway.pl", $self->{link}, $self->files)
      if $self->{kind} eq 'gateway';
    return $self;
}

sub name { my ($self) = @_; return "$self->{kind}:$self->{port}" }
sub port { my ($self) = @_; return $self->{port} }
sub pid  { my ($self) = @_; return $self->{job}{harness}{KIDS}[0]{PID} }

sub files {
    my ($self) = @_;
    return ($self->{ledger}->file($self, $self->{kind}), $self->{ledger}->values_file($self));
}

# What its runs that have ended, and its caller, were told went wrong.
sub errors { my ($self) = @_; return @{ $self->{errors} } }

sub step_clock { my ($self, $seconds) = @_; return $self->{clock}->step($seconds) }

# A Job's time limit runs from its start, and these last as long as the test.
sub _long_job {
    my @command = @_;
    local $PostgreSQL::Test::Utils::timeout_default = 7 * 24 * 3600;
    return Job->start(\@command);
}

my $draw;

sub start {
    my ($self) = @_;
    my @options = ("pool=$self->{pool}", 'lease=1s', 'wait=200ms', 'holder=' . $self->name);
    if ($self->{kind} eq 'gateway') {
        $self->{job}   = Gateway->launch($self->{registry}, '--threads=2', map { "--$_" } @options);
        $self->{clock} = $self->{job}->clock;
        symlink $self->{job}->address // die($self->{job}->stderr), "$self->{link}.next";
        return rename "$self->{link}.next", $self->{link};
    }
    $draw //= Application::build('test/chaos/draw.c');
    $self->{clock} = OwnClock->new;
    $self->{job}   = _long_job($self->{clock}->prefix, $draw, $self->{registry}, "@options lazy", $self->files);
    return;
}

# Dies if the program had ended by itself, or if SIGTERM makes it fail.
sub end_with {
    my ($self, $signal) = @_;
    my $job = $self->{job};
    $job->is_running or die $self->name, ' ended by itself: ', $job->error, "\n";
    $job->signal($signal);
    Server::wait_for($self->name . ' to end', sub { !$job->is_running });
    push @{ $self->{errors} }, $job->stderr;
    die $self->name, ' failed: ', $job->error, "\n" if $job->finish >> 8 || ($job->finish & 127) !~ /^(?:0|9|15)$/;
    return;
}

sub stop {
    my ($self) = @_;
    unlink $self->{link};
    if (my $caller = $self->{caller}) {
        $caller->output;
        push @{ $self->{errors} }, $caller->stderr;
    }
    return $self->end_with('TERM');
}

1;
