# The kinds of fault. Each is called with its victim, a number from 0 to 1 and the fleet, and
# returns the code that ends it.
package Faults;

use strict;
use warnings;

use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Time::HiRes qw(time);

my $KEEPER  = 'SELECT keeper_pid FROM snowflake_status';
my $BACKEND = q{SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'bulk'};

# In seconds: within clock_tolerance, within a lease, within max_clock_skew, and beyond it.
my @SERVER_STEPS = (0.003, 0.3, 0.8, 2, 3600);

# If the registry and a server both leapt an hour, the windows granted then would last that hour.
my @REGISTRY_STEPS = (0.3, 0.8, 2);

my %FAULTS = (
    'kill -9 a server'        => [ server   => \&_crash ],
    'kill -9 a backend'       => [ server   => _kill_child($BACKEND) ],
    'kill -9 the keeper'      => [ server   => _kill_child($KEEPER) ],
    'kill -9 the registry'    => [ registry => \&_crash ],
    'SIGSTOP a server'        => [ server   => \&_pause ],
    'SIGSTOP a backend'       => [ server   => _pause_child($BACKEND) ],
    'SIGSTOP the keeper'      => [ server   => _pause_child($KEEPER) ],
    'SIGSTOP the registry'    => [ registry => \&_pause ],
    'clean restart'           => [ server   => \&_shut_down ],
    'server clock forward'    => [ server   => _step_clock(+1, @SERVER_STEPS) ],
    'server clock back'       => [ server   => _step_clock(-1, @SERVER_STEPS) ],
    'registry clock forward'  => [ registry => _step_clock(+1, @REGISTRY_STEPS) ],
    'registry clock back'     => [ registry => _step_clock(-1, @REGISTRY_STEPS) ],
    'connections cut'         => [ network  => _break_network('cut') ],
    'messages delayed'        => [ network  => _break_network('delayed') ],
    'replies lost'            => [ network  => _break_network('one_way') ],
    'clone'                   => [ server   => \&_clone ],
    'cold copy'               => [ server   => \&_copy_cold ],
    'promotion, primary kept' => [ server   => \&_promote_standby ],
    'kill -9 a program'       => [ program  => _restart_program('KILL') ],
    'restart a program'       => [ program  => _restart_program('TERM') ],
    'SIGSTOP a program'       => [ program  => \&_pause_past_lease ],
    'program clock forward'   => [ program  => _step_clock(+1, @SERVER_STEPS) ],
    'program clock back'      => [ program  => _step_clock(-1, @SERVER_STEPS) ],
);

# These lose commits, and need a RoomyFleet.
my %ROLLBACKS = (
    'failover to a standby that lags' => [ registry => \&_fail_over ],
    'restore of a base backup'        => [ registry => _restore('copy_of') ],
    'restore of a cold copy'          => [ registry => _restore('copy_of', cold => 1) ],
    'restore of a dump'               => [ registry => _restore('dump_restored_from') ],
);

sub kinds     { my @kinds = sort keys %FAULTS;    return @kinds }
sub rollbacks { my @kinds = sort keys %ROLLBACKS; return @kinds }

sub _fault { my ($kind) = @_; return $FAULTS{$kind} // $ROLLBACKS{$kind} }

sub victims {
    my ($kind, $fleet) = @_;
    my %victims = (
        server   => [ $fleet->exposed_servers ],
        registry => [ $fleet->registry ],
        network  => [ $fleet->networks ],
        program  => [ $fleet->programs ]);
    return @{ $victims{ _fault($kind)->[0] } };
}

sub inject {
    my ($kind, @arguments) = @_;
    return _fault($kind)->[1]->(@arguments);
}

# A test that dies must leave no process stopped, or its servers could not be shut down.
my %frozen;
END { kill 'CONT', keys %frozen }

sub _state {
    my ($pid) = @_;
    return (eval { slurp_file("/proc/$pid/stat") } // '') =~ /.*\) (\w)/s ? $1 : 'X';
}

# Returns false if the process ended first.
sub _freeze {
    my ($pid) = @_;
    kill 'STOP', $pid or return 0;
    Server::wait_for("process $pid to stop", sub { _state($pid) =~ /[TZX]/ });
    return _state($pid) eq 'T' && ($frozen{$pid} = 1);
}

sub _signal_frozen {
    my ($signal, @pids) = @_;
    delete @frozen{@pids};
    return kill $signal, @pids;
}

sub _freeze_server {
    my ($server)     = @_;
    my ($postmaster) = slurp_file($server->data_dir . '/postmaster.pid') =~ /\A(\d+)/;
    _freeze($postmaster) or die $server->name, " is not running\n";
    return ($postmaster, grep { _freeze($_) } split ' ', slurp_file("/proc/$postmaster/task/$postmaster/children"));
}

# Backends and keepers come and go, so it may take several tries to catch one.
sub _freeze_child {
    my ($server, $query) = @_;
    my $pid;
    Server::wait_for($query, sub { ($pid = $server->sql($query)) && _freeze($pid) });
    return $pid;
}

# Frozen first, so that the postmaster cannot fork a child that escapes.
sub _crash {
    my ($server) = @_;
    delete @frozen{ _freeze_server($server) };
    $server->crash;
    return sub { $server->start };
}

sub _shut_down {
    my ($server) = @_;
    $server->stop;
    return sub { $server->start };
}

sub _pause {
    my ($server) = @_;
    my @pids = _freeze_server($server);
    return sub { _signal_frozen('CONT', @pids) };
}

sub _pause_child {
    my ($query) = @_;
    return sub {
        my $pid = _freeze_child($_[0], $query);
        return sub { _signal_frozen('CONT', $pid) };
    };
}

# The postmaster then ends all its other children, and recovers with new shared memory.
sub _kill_child {
    my ($query) = @_;
    return sub {
        my ($server) = @_;
        my $pid = _freeze_child($server, $query);
        _signal_frozen('KILL', $pid);
        Server::wait_for("process $pid to be reaped", sub { !kill 0, $pid });
        return sub { $server->await('SELECT true') };
    };
}

# Frozen before it is killed, so that it leaves no half of a line in the ledger.
sub _restart_program {
    my ($signal) = @_;
    return sub {
        my ($program) = @_;
        delete $frozen{ $program->pid } if $signal eq 'KILL' && _freeze($program->pid);
        $program->end_with($signal);
        return sub { $program->start };
    };
}

sub _pause_past_lease {
    my ($program) = @_;
    my $lease_over = time + 1.2;
    _freeze($program->pid) or die $program->name, " is not running\n";
    return sub {
        Server::wait_for('the lease to end', sub { time > $lease_over });
        return _signal_frozen('CONT', $program->pid);
    };
}

sub _step_clock {
    my ($direction, @steps) = @_;
    return sub {
        my ($server, $strength) = @_;
        $server->step_clock($direction * $steps[ $strength * @steps ]);
        return sub { $server->step_clock(0) };
    };
}

sub _break_network {
    my ($mode) = @_;
    return sub {
        my ($network) = @_;
        $network->set_mode($mode);
        return sub { $network->set_mode('open') };
    };
}

sub _clone {
    my ($server, undef, $fleet) = @_;
    $fleet->add_copy($server);
    return sub { };
}

sub _copy_cold {
    my ($server, undef, $fleet) = @_;
    $fleet->add_copy($server, cold => 1);
    return sub { };
}

sub _promote_standby {
    my ($server, undef, $fleet) = @_;
    $fleet->add_copy($server, has_streaming => 1)->promote;
    return sub { };
}

sub _fail_over {
    my ($registry, $strength, $fleet) = @_;
    my $standby = $fleet->copy_of($registry, has_streaming => 1);
    $standby->await(q{SELECT status = 'streaming' FROM pg_stat_wal_receiver});
    $standby->append_conf('postgresql.conf', q{primary_conninfo = ''});
    $standby->reload;
    $standby->await(q{SELECT current_setting('primary_conninfo') = '' AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver)});
    return $fleet->roll_back($standby, $strength, sub { $standby->promote });
}

sub _restore {
    my ($method, @options) = @_;
    return sub {
        my ($registry, $strength, $fleet) = @_;
        return $fleet->roll_back($fleet->$method($registry, @options), $strength);
    };
}

1;
