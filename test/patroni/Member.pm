# A server that Patroni creates and runs.
package Member;

use strict;
use warnings;
use parent 'Server';

use HTTP::Tiny ();
use JSON::PP   qw(encode_json);
use Job;
use PostgreSQL::Test::Utils qw(append_to_file);

my %daemons;

# Starts a program that runs until the test ends, with its output in the log directory.
sub _start_daemon {
    my ($name, @command) = @_;
    # A Job's time limit runs from its start.
    local $PostgreSQL::Test::Utils::timeout_default = 24 * 3600;
    return $daemons{$name} = Job->start(
        [ 'sh', '-c', 'exec "$@" >>"$0" 2>&1', "$PostgreSQL::Test::Utils::log_path/$name.log", @command ]);
}

# Patroni stops its server, and wants etcd until then.
END {
    local $? = $?;
    for my $group ([ grep { $_ ne 'etcd' } keys %daemons ], ['etcd']) {
        my @jobs = grep { defined } @daemons{ @{$group} };
        $_->signal('TERM') for @jobs;
        $_->finish         for @jobs;
    }
}

sub _free_address { return '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port() }

# Starts etcd, and returns its address.
sub start_etcd {
    my ($clients, $peers) = (_free_address(), _free_address());
    _start_daemon(
        'etcd', 'etcd', '--name=etcd', '--data-dir=' . PostgreSQL::Test::Utils::tempdir('etcd'),
        "--listen-client-urls=http://$clients", "--advertise-client-urls=http://$clients",
        "--listen-peer-urls=http://$peers",     "--initial-advertise-peer-urls=http://$peers",
        "--initial-cluster=etcd=http://$peers");
    return $clients;
}

sub enrol {
    my ($class, $name, $etcd) = @_;
    my $self = $class->new($name);
    $self->{api} = _free_address();
    append_to_file($self->_config_file, encode_json($self->_config($etcd)));
    $self->start_patroni;
    return $self;
}

sub _config_file { my ($self) = @_; return $self->basedir . '/patroni.yml' }

sub _config {
    my ($self, $etcd) = @_;
    my $address = '127.0.0.1:' . $self->port;
    my $user    = getpwuid $>;
    return {
        scope     => 'registry',
        name      => $self->name,
        etcd3     => { hosts  => $etcd },
        restapi   => { listen => $self->{api}, connect_address => $self->{api} },
        watchdog  => { mode   => 'off' },
        bootstrap => {
            initdb => [ 'no-sync', 'no-locale', 'data-checksums', { encoding => 'UTF8' }, { auth => 'trust' } ],
            dcs    => {
                ttl                     => 20,
                loop_wait               => 2,
                retry_timeout           => 9,
                synchronous_mode        => JSON::PP::true,
                synchronous_mode_strict => JSON::PP::true,
                postgresql              => { use_pg_rewind => JSON::PP::true },
            },
        },
        postgresql => {
            listen          => $address,
            connect_address => $address,
            data_dir        => $self->data_dir,
            pgpass          => $self->basedir . '/pgpass',
            authentication  => { superuser => { username => $user }, replication => { username => 'replicator' } },
            basebackup      => [ 'no-sync', { checkpoint => 'fast' } ],
            parameters      => { unix_socket_directories => $self->host, shared_buffers => '32MB', fsync => 'off' },
        },
    };
}

sub start_patroni {
    my ($self) = @_;
    return _start_daemon($self->name, '/usr/bin/python3', '/usr/bin/patroni', $self->_config_file);
}

# Kills Patroni and its server, as a power cut would.
sub crash {
    my ($self) = @_;
    my $patroni = delete $daemons{ $self->name };
    $patroni->signal('KILL');
    $patroni->finish;
    $self->_update_pid(1);
    return $self->SUPER::crash;
}

sub _request {
    my ($self, $method, $path, @options) = @_;
    return HTTP::Tiny->new(no_proxy => ['127.0.0.1'])->request($method, "http://$self->{api}/$path", @options);
}

# Patroni's health checks: primary, replica or synchronous.
sub has_role {
    my ($self, $role) = @_;
    return $self->_request(GET => $role)->{success};
}

sub switch_over_to {
    my ($self, $candidate) = @_;
    my $reply = $self->_request(
        POST => 'switchover',
        { content => encode_json({ leader => $self->name, candidate => $candidate->name }) });
    # 503 says only that Patroni has stopped waiting for the outcome.
    die "switchover refused: $reply->{content}\n" if !$reply->{success} && $reply->{status} != 503;
    return;
}

1;
