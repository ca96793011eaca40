# What the client tests share. A client prints `item|id` for each row that it put in table orders.
package Clients;

use strict;
use warnings;

use Exporter qw(import);
use Job;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

our @EXPORT_OK = qw(client_path enter_project ids_are_exact launch_server new_database output_of);

sub client_path {
    my ($name) = @_;
    return "$ENV{SNOWFLAKE_TREE}/test/clients/$name";
}

# Starts a server with the template database, a superuser `admin` and a plain role `app`.
sub launch_server {
    my ($name, @options) = @_;
    my $server = Server->launch($name, empty => 1, @options);
    $server->sql('CREATE ROLE app LOGIN CREATEDB; CREATE ROLE admin LOGIN SUPERUSER;'
          . ' ALTER ROLE admin SET snowflake.auto_claim = on');
    $server->sql(slurp_file(client_path('template.sql')));
    return $server;
}

# Makes a database for `app` that has claimed a node, and returns the environment that reaches it.
sub new_database {
    my ($server, $name, $layout) = @_;
    $layout //= 'default';
    $server->sql("CREATE DATABASE $name OWNER app");
    $server->sql("CREATE EXTENSION snowflake; SELECT snowflake_set_layout('$layout'); SELECT snowflake_claim_node()",
        $name);
    return (PGPORT => $server->port, PGUSER => 'app', PGDATABASE => $name);
}

# Moves into a copy of a framework's project, which may then write files.
sub enter_project {
    my ($name) = @_;
    my $directory = PostgreSQL::Test::Utils::tempdir();
    output_of('cp', '-R', client_path("$name/."), $directory);
    chdir $directory or die "$directory: $!";
    return;
}

# Dies if the command fails.
sub output_of {
    my (@command) = @_;
    return Job->start(\@command)->output;
}

sub ids_are_exact {
    my ($server, $database, @command) = @_;
    my @reported = sort split /\n/, output_of(@command);
    my @stored = sort split /\n/, $server->sql('SELECT item, id FROM orders', $database);
    is_deeply(\@reported, \@stored, "$database: the client has the ids that the server holds");

    # The third column shows that a client which rounds ids would have failed above.
    my $schema = $server->sql(q{SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'snowflake'},
        $database);
    is($server->sql(<<~"SQL", $database), 't|t|t', "$database: they were generated here, and need 64 bits");
        SELECT count(*) > 1000, bool_and(h.node_id IS NOT NULL), bool_or(id::float8::bigint <> id)
        FROM orders CROSS JOIN $schema.snowflake_decode(id) d
        LEFT JOIN $schema.snowflake_history h ON h.node_id = d.node_id AND d.created_at >= h.valid_from
        WHERE item <> 'coffee' -- a fixture, which brings its own id
        SQL
    return;
}

1;
