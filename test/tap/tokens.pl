# A registry that logs every statement records no token.
use strict;
use warnings;
use Application;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server   = Server->launch('main', conf => "log_statement = all\nlog_min_duration_statement = 0");
my $registry = $server->serve_as_registry;
$server->sql('CREATE DATABASE member; CREATE ROLE other LOGIN');
$server->sql("CREATE EXTENSION snowflake; SELECT snowflake_claim_node(registry => $registry, lease => '1 s')", 'member');
$server->await('SELECT heartbeat_at > claimed_at FROM node_registry');
$server->sql('SELECT snowflake_release_node()', 'member');
$server->load(q{SELECT token FROM snowflake_acquire_lease('program') \gset
    SELECT snowflake_heartbeat(:token)}, qw(-M extended -t 1 -U shard))->output;

my $conninfo = $registry =~ tr/'//dr;
my $application = Application->start($conninfo, 'holder=library lease=300ms');
$server->await(q{SELECT bool_or(heartbeat_at > claimed_at) FROM node_registry WHERE holder = 'library'});
$application->finish;
Job->start([ qw(snowflake-bootstrap run --lease=1s --registry), $conninfo, qw(-- sleep 1) ])->output;

my $log = slurp_file($server->logfile);
like($log, qr/execute.*\b$_\(/, "$_ is logged") for qw(snowflake_heartbeat _snowflake_heartbeat_if_current snowflake_release_lease);
like($log, qr/[Pp]arameters: \$1/, 'and so are the parameters of other statements');
is_deeply([ $log =~ /(.*[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab].*)/g ], [], 'but no token, with hyphens or without, of a server, the library or snowflake-bootstrap');

is($server->sql('BEGIN; SELECT _snowflake_heartbeat_if_current(gen_random_uuid(), now()) WHERE false; SHOW log_parameter_max_length', 'postgres', role => 'other'),
    -1, 'a role that cannot lease cannot hide its parameters that way');

done_testing();
