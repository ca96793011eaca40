# The ways to reach a registry, and where its password must not show.
use strict;
use warnings;
use IO::Socket::INET;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file system_or_bail);
use Server;
use Test::More;

my $PASSWORD = 'hunter2secret';
my $registry = Server->launch('registry', empty => 1);
my ($data, $port) = ($registry->data_dir, $registry->port);
system_or_bail(qw(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=registry.test),
    -keyout => "$data/server.key", -out => "$data/server.crt");
chmod 0600, "$data/server.key";
$registry->append_conf('postgresql.conf', "listen_addresses = '127.0.0.1'\nssl = on");
unlink "$data/pg_hba.conf";
$registry->append_conf('pg_hba.conf', "local all all trust\nlocal replication all trust\nhostssl all shard 127.0.0.1/32 scram-sha-256");
$registry->restart;
$registry->sql(qq{
    CREATE SCHEMA "Ids here"; CREATE EXTENSION snowflake SCHEMA "Ids here";
    CREATE ROLE shard LOGIN PASSWORD '$PASSWORD'; GRANT USAGE ON SCHEMA "Ids here" TO shard;
    ALTER ROLE shard SET DateStyle = 'SQL, DMY'; ALTER ROLE shard SET TimeZone = 'Asia/Kolkata';
    SET search_path = "Ids here";
    GRANT EXECUTE ON FUNCTION snowflake_acquire_lease, snowflake_heartbeat, snowflake_release_lease TO shard});

my $server = Server->launch('server');

sub renews_through {
    my ($conninfo, $name) = @_;
    $server->sql("SELECT snowflake_claim_node(registry => '$conninfo', lease => '3 s')");
    $server->await_id;
    my $window = $server->status('valid_until');
    return ok($server->await("SELECT valid_until > '$window' FROM snowflake_status"), $name);
}

my $tls = "host=registry.test hostaddr=127.0.0.1 port=$port dbname=postgres user=shard sslmode=verify-full sslrootcert=$data/server.crt";
renews_through("$tls password=$PASSWORD", 'TLS with a password');
my $shown = $server->status('*');
like($shown, qr/host=registry\.test/, 'the status shows where the registry is');
$shown .= $server->error("SELECT snowflake_claim_node($_)")
  for "registry => '$tls password=${PASSWORD}wrong'", "registry => '$tls password $PASSWORD'",
  "registry => 'postgresql://shard:$PASSWORD%zz\@127.0.0.1:$port/postgres'", "5000, registry => '$tls password=$PASSWORD'";
$shown .= $server->error("DO \$\$ BEGIN PERFORM snowflake_claim_node(5000, registry => '$tls password=$PASSWORD'); END \$\$") =~ s/^CONTEXT.*//msr;
like($shown, qr/08001: could not connect to the registry.*password authentication failed/s, 'a wrong password is reported');
$shown .= Job->start([ 'pg_dumpall', '-d', $server->connstr ])->output;
unlike($shown . slurp_file($server->logfile), qr/$PASSWORD/, 'the password is in no view, error, dump or log');

my $passfile = $server->basedir . '/passfile';
append_to_file($passfile, "*:*:*:shard:$PASSWORD\n");
chmod 0600, $passfile;
renews_through("$tls passfile=$passfile", 'a passfile');

$registry->backup('base');
my $standby = Server->launch('standby', from => [ $registry, 'base', has_streaming => 1 ], conf => "ssl = off\nlisten_addresses = ''");
my $silent  = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 100) or die "listen: $!";
my $sockets = $registry->host;
renews_through(
    "host=127.0.0.1,$sockets,$sockets port=" . join(',', $silent->sockport, $standby->port, $port)
      . ' dbname=postgres user=shard target_session_attrs=read-write',
    'a list of hosts, of which one is silent and one a standby');

my $pooler_port = PostgreSQL::Test::Cluster::get_free_port();
my $ini         = $server->basedir . '/pgbouncer.ini';
append_to_file("$ini.users", qq{"shard" ""\n});
append_to_file($ini, <<"INI");
[databases]
postgres = host=$sockets port=$port
[pgbouncer]
unix_socket_dir = $sockets
listen_port = $pooler_port
auth_type = trust
auth_file = $ini.users
pool_mode = transaction
server_reset_query_always = 1
INI
my $pooler = Job->start([ '/usr/sbin/pgbouncer', $ini ]);
END { $pooler->signal('TERM') if $pooler }
Server::wait_for('pgbouncer', sub { -S "$sockets/.s.PGSQL.$pooler_port" });
renews_through("host=$sockets port=$pooler_port dbname=postgres user=shard", 'pgbouncer in transaction mode');

done_testing();
