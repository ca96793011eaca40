# The recipes of docs/blocks.md on both editions, through PgBouncer and across a failover.
# Each program reads a count, draws that many ids on each of four threads, and prints them on a line.
# It prints an error and tries again.
use strict;
use warnings;
use Clients    qw(enter_project launch_server new_database output_of);
use IPC::Run   ();
use List::Util qw(min uniq);
use Plain;
use Pooler;
use Test::More;
use Time::HiRes qw(sleep time);

my $primary = launch_server('blocks');
new_database($primary, 'extension');
$primary->sql('CREATE ROLE owner LOGIN');
$primary->sql('SELECT snowflake_claim_node()', Plain::database($primary, 'plain'));
$primary->backup('base');
my $standby = Server->launch('standby', from => [ $primary, 'base', has_streaming => 1 ]);
my $pooler  = Pooler->launch($primary, users => { app => '' });

enter_project('blocks');
local @ENV{qw(PGHOST PGPORT PGUSER CLASSPATH)} = ('127.0.0.1', $pooler->port, 'app', '.:/usr/share/java/postgresql.jar');
output_of(qw(javac Ids.java Draw.java));
my %commands = (
    java   => [qw(java -Xshare:auto -XX:TieredStopAtLevel=1 Draw)],
    pgx    => [ $ENV{CLIENT_GO_PROGRAM}, 'pgx',      'sslmode=disable prefer_simple_protocol=true' ],
    pq     => [ $ENV{CLIENT_GO_PROGRAM}, 'postgres', 'sslmode=disable' ],
    node   => [qw(node draw.mjs)],
    python => [ $ENV{CLIENT_PYTHON}, 'draw.py' ]);

my (@programs, %drawn);
END { local $? = $?; $_->{harness}->kill_kill for @programs }
for my $edition (qw(extension plain)) {
    local @ENV{qw(PGDATABASE PGSYSCONFDIR PGLOCALEDIR)} = ($edition);
    delete @ENV{qw(PGSYSCONFDIR PGLOCALEDIR)};    # lib/pq refuses to start with them
    for my $name (sort keys %commands) {
        my $program = { name => "$name, $edition", edition => $edition, in => '', out => '', err => '' };
        $program->{timer}   = IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default);
        $program->{harness} = IPC::Run::start($commands{$name}, (map { \$program->{$_} } qw(in out err)), $program->{timer});
        push @programs, $program;
    }
}

sub tell_all {
    my ($line, @listeners) = @_;
    for my $program (@listeners) {
        $program->{timer}->start;
        $program->{in} .= "$line\n";
        $program->{harness}->pump while length $program->{in};
    }
    return;
}

sub answer_of {
    my ($program) = @_;
    while ($program->{out} !~ /\n\z/) {
        $program->{harness}->pumpable or die "$program->{name} ended: $program->{err}";
        $program->{harness}->pump;
    }
    my @ids = split ' ', substr($program->{out}, 0, length $program->{out}, '');
    push @{ $drawn{ $program->{edition} } }, @ids;
    return @ids;
}

tell_all(510, @programs);
is(scalar(uniq answer_of($_)) . $_->{err}, 2040, "$_->{name}: threads share blocks") for @programs;

sleep 1.1;
my $asked = time;
tell_all(1, @programs);
for my $program (@programs) {
    my $oldest = min answer_of($program);
    is($primary->sql("SELECT snowflake.snowflake_time($oldest) >= to_timestamp($asked - 0.002)", $program->{edition}),
        't', "$program->{name}: an old block is dropped");
}

for my $program (grep { $_->{name} =~ /python/ } @programs) {
    tell_all('fork', $program);
    is(scalar(uniq answer_of($program)), 11, "$program->{name}: a child has neither its parent's block nor its lock");
    tell_all('fork in C', $program);
    is(scalar(uniq answer_of($program)), 11, 'even if the fork calls no hook');
}

tell_all(300, @programs);
$primary->crash;
$standby->promote;
$pooler->switch_to($standby);
answer_of($_) for @programs;
tell_all(300, @programs);
is(scalar(uniq answer_of($_)), 1200, "$_->{name}: ids flow after a failover") for @programs;
tell_all('end', @programs);

for my $edition (sort keys %drawn) {
    my @ids = @{ $drawn{$edition} };
    is(scalar(uniq @ids), scalar @ids, "$edition: no id came twice");
}
done_testing();
