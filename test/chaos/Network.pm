# A way to the registry that can be broken. relay.pl lists the modes.
package Network;

use strict;
use warnings;

use Job;
use PostgreSQL::Test::Utils ();
use Server;

sub new {
    my ($class, $name, $registry) = @_;
    my $directory = PostgreSQL::Test::Utils::tempdir_short();
    my $socket    = '.s.PGSQL.' . $registry->port;
    my $self      = bless { name => $name, directory => $directory, port => $registry->port }, $class;
    $self->set_mode('open');
    $self->lead_to($registry);
    $self->{relay} = Job->start([
        $^X, "$ENV{SNOWFLAKE_TREE}/test/chaos/relay.pl",
        "$directory/$socket", "$directory/target", "$directory/mode"
    ]);
    Server::wait_for('the relay to listen', sub { -S "$directory/$socket" });
    return $self;
}

sub name    { my ($self) = @_; return $self->{name} }
sub connstr { my ($self) = @_; return "host=$self->{directory} port=$self->{port} dbname=postgres user=shard" }

sub set_mode {
    my ($self, $mode) = @_;
    die 'the relay ended: ', $self->{relay}->stderr if $self->{relay} && !$self->{relay}->is_running;
    return $self->_link(mode => $mode);
}

# Sends new connections to this server, as an address does that follows a failover.
sub lead_to {
    my ($self, $server) = @_;
    return $self->_link(target => $server->host . '/.s.PGSQL.' . $server->port);
}

sub _link {
    my ($self, $name, $text) = @_;
    symlink $text, "$self->{directory}/next" or die "symlink: $!";
    rename "$self->{directory}/next", "$self->{directory}/$name" or die "rename: $!";
    return;
}

1;
