# A PostgreSQL::Test::Cluster that has the extension, and a wall clock of its own.
package Server;

use strict;
use warnings;
use parent 'PostgreSQL::Test::Cluster';

use IPC::Run ();
use Job;
use List::Util qw(min);
use PostgreSQL::Test::Utils ();
use Test::More;
use Time::HiRes qw(sleep time);

# Options: conf (lines for postgresql.conf), from (a server to copy, with its backup's name, and
# then options for init_from_backup), empty (no extension), install_path (see Installation).
sub launch {
    my ($class, $name, %options) = @_;
    my $self = $class->new($name, install_path => $options{install_path});
    $self->step_clock(0);
    if ($options{from}) {
        $self->init_from_backup(@{ $options{from} });
    }
    else {
        $self->init(allows_streaming => 'logical', extra => [ '--encoding=UTF8', '--no-locale' ]);
        $self->append_conf('postgresql.conf',
            "max_connections = 100\nshared_buffers = 32MB\nlog_statement = none\ntimezone = UTC");
    }
    $self->append_conf('postgresql.conf', $options{conf} // '');
    $self->start;
    $self->sql('CREATE EXTENSION snowflake') unless $options{from} || $options{empty};
    return $self;
}

sub _with_clock {
    my ($self, $method, @arguments) = @_;
    local $ENV{LD_PRELOAD}           = join ' ', "$ENV{SNOWFLAKE_WORK}/clock_shim.so", $ENV{LD_PRELOAD} // ();
    local $ENV{SNOWFLAKE_CLOCK_FILE} = $self->basedir . '/clock';
    return PostgreSQL::Test::Cluster->can($method)->($self, @arguments);
}

sub start   { my ($self, @arguments) = @_; return $self->_with_clock('start',   @arguments) }
sub restart { my ($self, @arguments) = @_; return $self->_with_clock('restart', @arguments) }

sub _write_clock {
    my ($self, $micros) = @_;
    my $path = $self->basedir . '/clock';
    open my $file, -e $path ? '+<' : '>', $path or die "$path: $!";
    syswrite $file, pack('q', $micros);
    close $file;
    return;
}

# Sets how many seconds the server's clock is ahead of the real one.
sub step_clock {
    my ($self, $seconds) = @_;
    return $self->_write_clock(sprintf '%.0f', $seconds * 1e6);
}

# Stops the server's clock at a Unix time, by default the present.
sub freeze_clock {
    my ($self, $seconds) = @_;
    return $self->_write_clock(sprintf '%.0f', ($seconds // time) * 1e6);
}

# Kills every process of the server at once, as a power cut would.
sub crash {
    my ($self) = @_;
    my $postmaster = $self->{_pid};
    kill 'STOP', $postmaster;
    my @processes =
      ($postmaster, split ' ', PostgreSQL::Test::Utils::slurp_file("/proc/$postmaster/task/$postmaster/children"));
    kill 'KILL', @processes;
    $self->{_pid} = undef;
    wait_for('the killed processes to be reaped', sub { !kill 0, @processes });
    return;
}

# Each of these runs SQL in database postgres, unless a name follows the SQL.
# A role is chosen with `role => NAME` after that.

sub psql_command {
    my ($self, $database, %options) = @_;
    return (qw(psql -XAtq -v ON_ERROR_STOP=1 -v VERBOSITY=verbose -d),
        $self->connstr($database // 'postgres') . ($options{role} ? " user=$options{role}" : ''));
}

# Starts SQL in the background, and returns its Job.
sub spawn {
    my ($self, $sql, @where) = @_;
    return Job->start([ $self->psql_command(@where), '-f', '-' ], $sql);
}

# Returns what the SQL prints. Dies if it fails.
sub sql {
    my ($self, $sql, @where) = @_;
    return $self->spawn($sql, @where)->output;
}

# Returns the SQL's error, with its SQLSTATE, or nothing if it succeeds.
sub error {
    my ($self, $sql, @where) = @_;
    return $self->spawn($sql, @where)->error;
}

# A connection that stays open between queries.
sub session {
    my ($self, $database) = @_;
    return $self->background_psql($database // 'postgres', on_error_stop => 0);
}

# Waits until a query succeeds and prints t.
sub await {
    my ($self, $sql, @where) = @_;
    return wait_for(
        $sql,
        sub {
            my $job = $self->spawn($sql, @where);
            return !$job->error && $job->output eq 't';
        });
}

# Waits until ids can be had, and returns one.
sub await_id {
    my ($self, @where) = @_;
    $self->await('SELECT snowflake_nextval() > 0', @where);
    return $self->sql('SELECT snowflake_nextval()', @where);
}

sub status {
    my ($self, $columns, @where) = @_;
    return $self->sql("SELECT $columns FROM snowflake_status", @where);
}

# Starts pgbench on a script, and returns its Job.
sub load {
    my ($self, $script, @options) = @_;
    return Job->start([ 'pgbench', '-n', '-f', '-', @options, $self->connstr('postgres') ], $script);
}

# Lets role `shard` lease here, and returns its connection string as an SQL literal.
sub serve_as_registry {
    my ($self) = @_;
    $self->sql('CREATE ROLE shard LOGIN; GRANT EXECUTE ON FUNCTION'
          . ' snowflake_acquire_lease, snowflake_heartbeat, snowflake_release_lease TO shard');
    return q{'} . $self->connstr . q{ dbname=postgres user=shard'};
}

# How snowflake's objects in two databases differ, or the empty string.
sub differences {
    my ($self, $one, $other) = @_;
    my $catalog = PostgreSQL::Test::Utils::slurp_file("$ENV{SNOWFLAKE_TREE}/test/tap/lib/catalog.sql");
    my %lines;
    $lines{$_}++ for split /\n/, $self->sql($catalog, $one);
    $lines{$_}-- for split /\n/, $self->sql($catalog, $other);
    return join "\n", map { 'only in ' . ($lines{$_} > 0 ? $one : $other) . ": $_" } grep { $lines{$_} } sort keys %lines;
}

sub dump_of {
    my ($self, $database, @options) = @_;
    return Job->start([ 'pg_dump', @options, '-d', $self->connstr($database) ])->output =~ s/^\\(un)?restrict .*//gmr;
}

# Runs an action while three connections repeat a statement, and returns the errors that they met.
sub errors_under_load {
    my ($self, $statement, $action, $database) = @_;
    $database //= 'postgres';
    $self->sql('CREATE TABLE public.stop (); CREATE SEQUENCE public.rounds', $database);
    my $load = Job->start([ qw(pgbench -n -f - -c 3 -T 600), $self->connstr($database) ],
        "$statement; SELECT nextval('public.rounds') / (count(*) - 1) FROM public.stop");
    my $more = sub {
        my $rounds = $self->sql(q{SELECT nextval('public.rounds')}, $database);
        wait_for('the load', sub { !$load->is_running || $self->sql('SELECT last_value FROM public.rounds', $database) > $rounds + 200 });
    };
    $_->() for $more, $action, $more;
    $self->sql('INSERT INTO public.stop DEFAULT VALUES', $database);
    my @errors = grep { !/division by zero/ } $load->error =~ /ERROR: +(.*)/g;
    $self->sql('DROP TABLE public.stop; DROP SEQUENCE public.rounds', $database);
    return join "\n", @errors;
}

# The pauses grow, because each look may start psql, and the tests that wait would starve the others.
sub wait_for {
    my ($what, $condition) = @_;
    my $began = time;
    while (time - $began < $PostgreSQL::Test::Utils::timeout_default) {
        return 1 if $condition->();
        sleep min(0.05 + (time - $began) / 5, 0.5);
    }
    die "timed out waiting for: $what\n";
}

1;
