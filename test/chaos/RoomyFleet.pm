# A registry with node ids to spare, which is replaced again and again by an older state of itself.
package RoomyFleet;

use strict;
use warnings;
use parent 'Fleet';

use Server;
use Test::More;

# A forgotten lease of a or b stays in use, and a registry that made claimants wait for it would
# time the test out on any machine. Server c soon learns that its lease was forgotten.
my %LEASES = (a => '1 day', b => '1 day', c => '2 s');

# A mark skips at least 1,000 steps, which is far more than the load takes during one fault.
my $STEP = 10_000;

sub launch {
    my ($class) = @_;
    my $self    = $class->new(Fleet::sparse_layout(), loads => [qw(pgbench bulk values)]);
    my $pool    = '[1,' . (1 << $self->{bits}[1]) . ')';
    $self->add_registry($STEP);
    $self->add_server($_, "lease => '$LEASES{$_}'", "SELECT snowflake_create_segment('chaos', step => $STEP)") for sort keys %LEASES;
    $self->add_programs($pool);
    return $self;
}

# Servers a and b are left to roll_back, which needs them running.
sub exposed_servers {
    my ($self) = @_;
    my (undef, undef, @others) = $self->servers;
    return @others;
}

sub _take_new_lease {
    my ($self, $server, $crashes) = @_;
    $crashes ? $server->crash : $server->stop;
    $server->start;
    # Its clients' last turn may have ended with the old lease.
    $server->await_id;
    return $self->await_flow($server);
}

sub _progress {
    my ($registry) = @_;
    return split /\|/, $registry->sql(q{
        SELECT max(grant_number), (SELECT mark FROM snowflake_segments WHERE name = 'chaos') FROM node_registry});
}

# Replaces the registry with `$older`, which no holder has reached yet. First one server gets a
# lease and ranges that `$older` lacks. Then the other asks `$older` for its own, while the rest are
# cut off, so that none of them can tell it what it has missed. Returns the code that lets them in.
sub roll_back {
    my ($self, $older, $strength, $take_over) = @_;
    my $choice = int $strength * 18;
    my ($forgotten, $newcomer) = ($self->servers)[ $choice % 2, 1 - $choice % 2 ];
    my $old = $self->{registry};
    $self->_take_new_lease($forgotten, $choice % 3);

    for my $network ($self->networks) {
        $network->set_mode('cut');
        $network->lead_to($older);
    }
    $old->sql(q{SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE usename = 'shard'});
    $self->{ledger}->keep_windows($old);
    my @had = _progress($old);
    my @has = _progress($older);
    ok($has[0] < $had[0] && $has[1] < $had[1], $older->name . ' has missed a grant and a range');
    $old->stop('immediate');
    $old->clean_node;
    push @{ $self->{removed} }, $old;

    $take_over->() if $take_over;
    $self->{registry} = $older;
    $newcomer->{network}->set_mode('open');
    $self->_take_new_lease($newcomer, $choice >= 6);
    return sub { $_->set_mode('open') for $self->networks };
}

# Starts a new server, and restores the registry's dump there.
sub dump_restored_from {
    my ($self, $registry) = @_;
    my $server = Server->launch('restored' . ++$self->{copies_made}, empty => 1, conf => $Fleet::CONF);
    $server->sql("SET synchronous_commit = on; CREATE ROLE shard LOGIN;\n" . $registry->dump_of('postgres'));
    return $server;
}

1;
