# The entrypoint script, with the command, environment and probe that the StatefulSet gives it.
use strict;
use warnings;
use Clients qw(client_path output_of);
use HTTP::Tiny;
use JSON::PP qw(decode_json);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Server;
use Test::More;

my $container =
  decode_json(output_of('js-yaml', client_path('containers/statefulset.yaml')))->{spec}{template}{spec}{containers}[0];
my %declared = map { $_->{name} => $_->{value} } grep { $_->{value} } @{ $container->{env} };
my $volume   = PostgreSQL::Test::Utils::tempdir();
ok($declared{PGDATA} =~ s{^\Q$container->{volumeMounts}[0]{mountPath}\E/}{$volume/}, 'the data directory is on the volume');

# A pod's host name would end in its ordinal.
$declared{SNOWFLAKE_CLAIM_OPTIONS} =~ s/--ordinal/--ordinal=orders-db-2/;

my $registry = Server->launch('registry');
my $conninfo = $registry->serve_as_registry =~ s/'//gr;
local %ENV = (
    %ENV, %declared,
    PATH               => client_path('containers') . ":$ENV{PATH}",
    PGPORT             => PostgreSQL::Test::Cluster::get_free_port(),
    SNOWFLAKE_REGISTRY => $conninfo);

my $pod;
END { stop_pod() if $pod && $pod->is_running }

sub start_pod   { return $pod = Job->start($container->{command}) }
sub is_ready    { return !Job->start($container->{readinessProbe}{exec}{command})->error }
sub await_ready { return Server::wait_for('the pod to be ready', \&is_ready) }

sub stop_pod {
    $pod->signal('INT');
    return $pod->finish;
}

sub node_id {
    my ($user, $database) = @_;
    return output_of(qw(psql -XAt -U), $user, '-d', $database, '-c',
        'SELECT node_id FROM snowflake.snowflake_decode(snowflake.snowflake_nextval())');
}

start_pod();
await_ready();
is(node_id(qw(postgres postgres)), 2, 'a new pod pins its database to its ordinal');
is(stop_pod(), 0, "the image's stop signal reaches the server");

{
    # The server refuses connections until it is promoted, as it does during a crash's recovery.
    append_to_file("$ENV{PGDATA}/postgresql.conf", "hot_standby = off\n");
    append_to_file("$ENV{PGDATA}/standby.signal",  '');
    local $ENV{SNOWFLAKE_CLAIM_OPTIONS} = '--node=7 --wait=1';
    start_pod();
    Server::wait_for('recovery to begin', sub { $pod->stderr =~ /entering standby mode/ });
    ok(Job->start([qw(snowflake-bootstrap claim -h 127.0.0.1 -U postgres --wait=3)])->error,
        'recovery outlasts the wait of a claim');
    ok($pod->is_running && !is_ready(), 'the pod runs on, and is not ready');
    output_of(qw(pg_ctl promote));
    Server::wait_for('the claim', sub { $pod->stdout =~ /^7$/m });
    is(node_id(qw(postgres postgres)), 7, 'it claims when recovery ends');
    stop_pod();
}
{
    local @ENV{qw(PGDATA POSTGRES_USER POSTGRES_DB)} = ("$volume/second", 'owner', 'shop');
    $registry->sql(q{SELECT snowflake_acquire_lease('another pod', node_id => 2, lease => '1 hour')});
    local $ENV{SNOWFLAKE_CLAIM_OPTIONS} = "$declared{SNOWFLAKE_CLAIM_OPTIONS} --wait=5";
    start_pod()->finish;
    like($pod->stderr, qr/received fast shutdown request/, 'a server that cannot have its node id is stopped');

    local $ENV{SNOWFLAKE_CLAIM_OPTIONS} = '--pool=100-100 --schema=snowflake';
    start_pod();
    Server::wait_for('the claim', sub { $pod->stdout =~ /^100$/m });
    is(node_id(qw(owner shop)), 100, "the claim follows the image's user and database");
    stop_pod();
}
{
    my $spec = decode_json(output_of('js-yaml', client_path('containers/gateway.yaml')))->{containers}[0];
    my $entrypoint = decode_json(slurp_file(client_path('containers/gateway.Dockerfile')) =~ s/.*^ENTRYPOINT //msr);
    my ($port) = "@$entrypoint" =~ /:(\d+)/;
    $pod = Job->start([ (map { s/0\.0\.0\.0:\d+/127.0.0.1:0/r } @$entrypoint), @{ $spec->{args} } ]);
    my $address;
    Server::wait_for('the gateway', sub { ($address) = $pod->stderr =~ /listening on (\S+)\n/ });
    for my $probe (map { $spec->{$_}{httpGet} } qw(readinessProbe livenessProbe)) {
        is(HTTP::Tiny->new(http_proxy => undef, proxy => undef)->get("http://$address$probe->{path}")->{status} . " $probe->{port}",
            "200 $port", "the gateway's pod answers $probe->{path}");
    }
    is(stop_pod(), 0, 'and stops');
}
done_testing();
