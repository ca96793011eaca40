# The plain edition, in a database whose owner is no superuser.
package Plain;

use strict;
use warnings;

use File::Basename qw(dirname);
use Job;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;

# Returns the script. It is made where there is no other source, no compiler and no pg_config.
sub script {
    my ($schema, @variables) = @_;
    my $directory = PostgreSQL::Test::Utils::tempdir();
    Job->start([
        qw(rsync -rR), (map { "$ENV{SNOWFLAKE_TREE}/./$_" } qw(Makefile snowflake.control src/schema src/core/presets.inc)),
        $directory
    ])->output;
    Job->start([ qw(make plain PG_CONFIG=false CXX=false -C), $directory, $schema ? "SCHEMA=$schema" : (), @variables ])->output;
    return slurp_file("$directory/snowflake-plain.sql");
}

# Starts PostgreSQL as the system installed it, with the roles owner and app.
sub server {
    my ($name, @options) = @_;
    my ($bindir) = split ' ', $ENV{SNOWFLAKE_PG_DIRECTORIES};
    my $server = Server->launch($name, empty => 1, install_path => dirname($bindir), @options);
    $server->sql('CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN');
    return $server;
}

my %scripts;

# Makes a database with the plain edition, and returns the arguments that run SQL there as its owner.
sub database {
    my ($server, $name, $schema) = @_;
    $schema //= '';
    $server->sql("CREATE DATABASE $name OWNER owner; ALTER DATABASE $name SET search_path = public, snowflake");
    my @owner = ($name, role => 'owner');
    $server->sql($scripts{$schema} //= script($schema), @owner);
    return @owner;
}

1;
