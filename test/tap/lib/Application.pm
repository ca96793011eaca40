# A program that uses libsnowflakeid, and has a wall clock of its own.
# test/applications/driver.c lists its commands.
package Application;

use strict;
use warnings;

use File::Basename qw(basename);
use IPC::Run       ();
use Job;
use OwnClock;
use PostgreSQL::Test::Utils ();

my $TREE = $ENV{SNOWFLAKE_TREE};

# Returns the path of a program built from one file of the tree. Further arguments are the compiler's.
sub build {
    my ($source, @compiler) = @_;
    my $program = PostgreSQL::Test::Utils::tempdir() . '/' . basename($source) =~ s/\..*//r;
    Job->start([
        @compiler ? @compiler : 'gcc', qw(-Wall -Wextra -Werror -pthread -o), $program, "$TREE/$source",
        "-I$TREE/src/client", "$TREE/libsnowflakeid.so.1", "-Wl,-rpath,$TREE"
    ])->output;
    return $program;
}

my $driver = $ENV{SNOWFLAKE_DRIVER};

# The clock starts that many seconds ahead.
sub start {
    my ($class, $conninfo, $options, $seconds) = @_;
    $driver //= build('test/applications/driver.c');
    my $self = bless { clock => OwnClock->new($seconds), in => '', out => '', err => '' }, $class;
    $self->{timer}   = IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default);
    $self->{harness} = IPC::Run::start([ $self->{clock}->prefix, $driver, $conninfo, $options // '' ],
        \$self->{in}, \$self->{out}, \$self->{err}, $self->{timer});
    $self->{opening} = $self->_answer;
    return $self;
}

sub _answer {
    my ($self) = @_;
    $self->{timer}->start;
    while (substr($self->{out}, -1) ne "\n") {
        $self->{harness}->pumpable or die "the application ended: $self->{err}";
        $self->{harness}->pump;
    }
    return substr($self->{out}, 0, length $self->{out}, '') =~ s/ ?\n//r;
}

# The error of snowflake_open, or the empty string.
sub opening { my ($self) = @_; return $self->{opening} }
sub clock   { my ($self) = @_; return $self->{clock} }
sub pid     { my ($self) = @_; return $self->{harness}{KIDS}[0]{PID} }

sub ask {
    my ($self, $command) = @_;
    $self->{in} .= "$command\n";
    return $self->_answer;
}

sub status {
    my ($self, $field) = @_;
    return { map { split /=/, $_, 2 } split /;/, $self->ask('status') }->{$field};
}

# Exits with the client open. Returns what finish does.
sub leave {
    my ($self) = @_;
    $self->ask('exit');
    return ($self->{harness}->finish ? '' : 'failed: ') . $self->{err};
}

# Closes the client. Returns the empty string if the program wrote no error and succeeded.
sub finish {
    my ($self) = @_;
    $self->{timer}->start;
    # A server that was started since holds the pipe open, so the input would never end.
    $self->{in} .= "close\n";
    return ($self->{harness}->finish ? '' : 'failed: ') . $self->{err};
}

1;
