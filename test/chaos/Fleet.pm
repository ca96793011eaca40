# What every fleet has: servers whose clients keep a ledger, copies of them, and perhaps programs
# and a registry. CrowdedFleet, RoomyFleet and PlainFleet make the members.
package Fleet;

use strict;
use warnings;

use File::Path qw(remove_tree);
use Job;
use Ledger;
use List::Util qw(all first);
use Network;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Program;
use Server;
use Test::More;

# A crash loses every commit that snowflake does not itself make durable.
our $CONF = "restart_after_crash = on\nsynchronous_commit = off\nwal_writer_delay = 10s";

# Fields: bits (of the layout's time, node and sequence), epoch, loads (the kinds of client.sh that
# each server gets), and perhaps database and user.
sub new {
    my ($class, %fields) = @_;
    my ($time, $node, $sequence) = @{ $fields{bits} };
    return bless {
        database => 'postgres',
        layout   => "time=$time node=$node sequence=$sequence epoch=$fields{epoch} tick=1ms",
        ledger   => Ledger->new(node_bits => $node, sequence_bits => $sequence),
        (map { $_ => [] } qw(originals copies removed networks programs errors)), %fields
    }, $class;
}

# So many node ids that no run sees two random choices meet, and so short a sequence that two
# holders of one node id make the same ids at once. That leaves the time 99 days.
sub sparse_layout {
    my ($day, $month, $year) = (gmtime(time - 86_400))[ 3 .. 5 ];
    return (bits => [ 33, 26, 4 ], epoch => sprintf '%d-%02d-%02dT00:00:00Z', $year + 1900, $month + 1, $day);
}

sub registry { my ($self) = @_; return $self->{registry} // () }
sub ledger   { my ($self) = @_; return $self->{ledger} }
sub networks { my ($self) = @_; return @{ $self->{networks} } }
sub programs { my ($self) = @_; return @{ $self->{programs} } }
sub servers  { my ($self) = @_; return (@{ $self->{originals} }, @{ $self->{copies} }) }

# The servers that a fault may pick.
sub exposed_servers { my ($self) = @_; return $self->servers }

sub program_kinds { return (('library') x 2, ($ENV{GATEWAY} // '') eq 'yes' ? ('gateway') x 2 : ()) }

sub add_registry {
    my ($self, $step) = @_;
    my $registry = $self->{registry} = Server->launch('registry', conf => $CONF);
    $registry->serve_as_registry;
    $registry->sql(qq{
        SET synchronous_commit = on;
        SELECT snowflake_set_layout('$self->{layout}');
        SELECT snowflake_create_segment('chaos', step => $step), snowflake_grant_segment('chaos', 'shard')});
    return;
}

sub _add_network {
    my ($self, $name) = @_;
    push @{ $self->{networks} }, Network->new("network of $name", $self->{registry});
    return $self->{networks}[-1];
}

# The terms are arguments of snowflake_claim_node, and the SQL runs after it.
sub add_server {
    my ($self, $name, $terms, $sql) = @_;
    my $server = Server->launch($name, conf => "$CONF\nsnowflake.wait_timeout = 1s");
    $server->{network} = $self->_add_network($name);
    my $registry = $server->{network}->connstr;
    $server->sql(qq{
        SET synchronous_commit = on;
        SET snowflake.wait_timeout = '1 min';
        SELECT snowflake_claim_node(registry => '$registry', $terms);
        CREATE TABLE orders (id bigint DEFAULT snowflake_nextval());
        CREATE EXTENSION snowflake_sequences;
        CREATE TABLE items (id bigserial);
        SELECT snowflake_set_sequence_kind('items_id_seq', 'snowflake');} . ($sql // ''));
    push @{ $self->{originals} }, $server;
    return $self->start_clients($server);
}

sub add_programs {
    my ($self, $pool) = @_;
    my @kinds  = program_kinds();
    my %fields = (registry => $self->_add_network('the programs')->connstr, pool => $pool, ledger => $self->{ledger});
    $self->{programs} = [ map { Program->new(%fields, kind => $kinds[ $_ - 1 ], port => $_) } 1 .. @kinds ];
    return;
}

# Makes a physical copy of a running server, and starts it. Options are init_from_backup's, or cold
# to copy the files while the server is shut down.
sub copy_of {
    my ($self, $source, %options) = @_;
    my $name = 'copy' . ++$self->{copies_made};
    if (delete $options{cold}) {
        $source->stop;
        $source->backup_fs_cold($name);
        $source->start;
    }
    else {
        $source->backup($name);
    }
    my $copy = Server->launch($name, from => [ $source, $name, %options ]);
    remove_tree($source->backup_dir . "/$name");
    return $copy;
}

sub add_copy {
    my ($self, @arguments) = @_;
    my $copy = $self->copy_of(@arguments);
    push @{ $self->{copies} }, $copy;
    $self->start_clients($copy);
    return $copy;
}

sub _remove {
    my ($self, $server) = @_;
    $server->stop;
    $self->_stop_clients($server);
    push @{ $self->{removed} }, $server;
    @$_ = grep { $_ != $server } @$_ for @{$self}{qw(originals copies)};
    return;
}

sub remove_old_copies {
    my ($self) = @_;
    while (@{ $self->{copies} } > 1) {
        my $copy = $self->{copies}[0];
        $self->_remove($copy);
        $copy->clean_node;
    }
    return;
}

sub _flag { my ($server) = @_; return $server->basedir . '/under_load' }

sub _file {
    my ($self, $server, $load) = @_;
    return $load eq 'values' ? $self->{ledger}->values_file($server) : $self->{ledger}->file($server, $load);
}

sub start_clients {
    my ($self, $server) = @_;
    append_to_file(_flag($server), '');
    # A Job's time limit runs from its start, and these last as long as the test.
    local $PostgreSQL::Test::Utils::timeout_default = 7 * 24 * 3600;
    # A batch fills most of a second's ticks.
    local $ENV{BATCH} = 800 << $self->{bits}[2];
    my $connstr = $server->connstr($self->{database}) . ($self->{user} ? " user=$self->{user}" : '');
    for my $load (@{ $self->{loads} }) {
        push @{ $self->{clients}{ $server->name } }, Job->start(
            [ 'bash', "$ENV{SNOWFLAKE_TREE}/test/chaos/client.sh", $load, $connstr, $self->_file($server, $load), _flag($server) ]);
    }
    return;
}

# Each client finishes its turn, so no id is cut short in the ledger.
sub _stop_clients {
    my ($self, $server) = @_;
    unlink _flag($server);
    for my $client (@{ delete $self->{clients}{ $server->name } }) {
        Server::wait_for('a client to end', sub { !$client->is_running });
        $client->finish;
        push @{ $self->{errors} }, $client->stderr;
    }
    return;
}

# Returns code that tells whether every client of a member has received something since this call.
sub watch {
    my ($self, $member) = @_;
    my @files  = $member->isa('Program') ? $member->files : map { $self->_file($member, $_) } @{ $self->{loads} };
    my %before = map { $_ => -s $_ || 0 } @files;
    return sub { all { (-s $_ || 0) > $before{$_} } @files };
}

sub await_flow {
    my ($self, @members) = @_;
    my @watches = map { $self->watch($_) } @members;
    Server::wait_for('the clients of ' . $members[$_]->name, $watches[$_]) for 0 .. $#members;
    return;
}

# Tests that every member still works. Each that has shown it stops, which makes room for the rest.
sub wind_down {
    my ($self) = @_;
    my @members = ($self->servers, $self->programs);
    my %flows   = map { $_ => $self->watch($_) } @members;
    while (@members) {
        my $member;
        Server::wait_for('ids on one of ' . join(', ', map { $_->name } @members),
            sub { $member = first { $flows{$_}->() } @members });
        pass('ids flow afterwards on ' . $member->name);
        $member->isa('Program') ? $member->stop : $self->_remove($member);
        @members = grep { $_ != $member } @members;
    }
    is($self->_from_logs(qr/PANIC:|terminated by signal (?!9:)/), '', 'no process crashed by itself');
    return;
}

# Servers recover from crashes and retry claims by themselves, so only their logs show those.
sub _from_logs {
    my ($self, $pattern) = @_;
    return join '', grep { /$pattern/ } map { split /^/, slurp_file($_->logfile) } $self->registry, @{ $self->{removed} };
}

# After wind_down. Returns how many errors the clients saw.
sub verify_no_refusal {
    my ($self) = @_;
    my $refusal = qr/may be in use until/;
    my @errors  = map { split /^/ } @{ $self->{errors} }, map { $_->errors } $self->programs;
    my %counts;
    $counts{ s/\S*[\d\/]\S*/N/gr }++ for @errors;
    note("$counts{$_} times: $_") for sort keys %counts;
    is(join('', grep { /$refusal/ } sort keys %counts), '', 'no client was refused because a lease may have been forgotten');
    is($self->_from_logs($refusal),                     '', 'and no keeper was');
    return scalar grep { /error|fatal/i } @errors;
}

1;
