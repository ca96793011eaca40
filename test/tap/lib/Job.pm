# A command that runs in the background. Its output goes to files, so it never blocks on a pipe.
package Job;

use strict;
use warnings;

use File::Temp ();
use IPC::Run   ();
use PostgreSQL::Test::Utils qw(slurp_file append_to_file);

sub start {
    my ($class, $command, $input) = @_;
    my $directory = File::Temp->newdir(DIR => $PostgreSQL::Test::Utils::tmp_check);
    append_to_file("$directory/in", $input // '');
    my $harness = IPC::Run::start($command, '<', "$directory/in", '>', "$directory/out", '2>',
        "$directory/err", IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
    return bless { directory => $directory, harness => $harness, input => $input }, $class;
}

sub is_running {
    my ($self) = @_;
    $self->{harness}->reap_nb;
    return $self->{harness}->pumpable && !defined $self->{harness}{KIDS}[0]{RESULT};
}

sub signal {
    my ($self, $name) = @_;
    return $self->{harness}->signal($name);
}

# Waits for the end, and returns the wait status.
sub finish {
    my ($self) = @_;
    $self->{harness}->finish unless defined $self->{status};
    return $self->{status} //= ($self->{harness}->full_results)[0];
}

# What it has written so far.
sub stdout { my ($self) = @_; return slurp_file("$self->{directory}/out") =~ s/\n\z//r }
sub stderr { my ($self) = @_; return slurp_file("$self->{directory}/err") }

# Waits for the end, and returns the error output if the command failed, else the empty string.
sub error {
    my ($self) = @_;
    return $self->finish ? $self->stderr || "wait status $self->{status}" : '';
}

# Waits for the end, and returns the output. Dies if the command failed.
sub output {
    my ($self) = @_;
    die 'failed: ', $self->{input} // '', "\n", $self->error, "\n" if $self->error;
    return $self->stdout;
}

1;
