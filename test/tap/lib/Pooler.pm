# A PgBouncer in transaction mode on loopback, in front of every database of a server.
package Pooler;

use strict;
use warnings;

use Job;
use PostgreSQL::Test::Utils qw(append_to_file);
use Server;

my @started;
END { local $? = $?; $_->signal('TERM') for grep { $_->is_running } @started }

# Options: users (each one's password), auth (PgBouncer's auth_type, by default trust).
sub launch {
    my ($class, $server, %options) = @_;
    my $self = bless {
        directory => PostgreSQL::Test::Utils::tempdir(),
        port      => PostgreSQL::Test::Cluster::get_free_port(),
        auth      => $options{auth} // 'trust'
    }, $class;
    append_to_file("$self->{directory}/users", qq{"$_" "$options{users}{$_}"\n}) for keys %{ $options{users} };
    $self->_configure($server);
    push @started, $self->{job} = Job->start([ '/usr/sbin/pgbouncer', "$self->{directory}/pgbouncer.ini" ]);
    Server::wait_for('PgBouncer to listen', sub { $self->{job}->stderr =~ /process up/ });
    return $self;
}

sub _configure {
    my ($self, $server) = @_;
    my ($host, $port)   = ($server->host, $server->port);
    unlink "$self->{directory}/pgbouncer.ini";
    return append_to_file("$self->{directory}/pgbouncer.ini", <<"INI");
[databases]
* = host=$host port=$port
[pgbouncer]
pool_mode = transaction
default_pool_size = 2
server_login_retry = 0.2
server_reset_query_always = 1
ignore_startup_parameters = extra_float_digits
unix_socket_dir =
listen_addr = 127.0.0.1
listen_port = $self->{port}
auth_type = $self->{auth}
auth_file = $self->{directory}/users
INI
}

sub port     { my ($self) = @_; return $self->{port} }
sub conninfo { my ($self) = @_; return "host=127.0.0.1 port=$self->{port}" }

# As a failover manager does.
sub switch_to {
    my ($self, $server) = @_;
    $self->_configure($server);
    return $self->{job}->signal('HUP');
}

1;
