# A copy of PostgreSQL in which one version of the extension can be replaced by another.
package Installation;

use strict;
use warnings;

use File::Basename qw(dirname);
use File::Path     qw(make_path);
use Job;
use PostgreSQL::Test::Utils ();
use Server;
use Test::More;

my $RELEASES = "$ENV{SNOWFLAKE_WORK}/releases";

sub has { my ($version) = @_; return -d "$RELEASES/$version" }

# The version is a release's, or 'current'. Skips the whole test if it could not be built.
sub of {
    my ($class, $version) = @_;
    plan skip_all => "version $version is built from git history, and there is none" unless has($version);
    my @directories = split ' ', $ENV{SNOWFLAKE_PG_DIRECTORIES};
    my $root        = PostgreSQL::Test::Utils::tempdir();
    for my $directory (@directories) {
        make_path("$root$directory");
        Job->start([ qw(rsync -rlpt --exclude snowflake* --exclude bitcode), "$directory/", "$root$directory/" ])->output;
    }
    my ($bin, $lib, $share) = map { "$root$_" } @directories;
    my $self = bless { root => $root, prefix => dirname($bin), lib => $lib, share => $share }, $class;
    # The keeper loads this from the server's own directory, and a second copy could not be loaded beside it.
    Job->start([ qw(ln -sf), "$directories[1]/plpgsql.so", $lib ])->output;
    $self->install($version);
    return $self;
}

# Replaces the files as a package manager does: running processes keep the old library.
sub install {
    my ($self, $version) = @_;
    Job->start([ qw(cp -R --remove-destination), "$RELEASES/$version/.", $self->{root} ])->output;
    return;
}

# conda-forge's server keeps the directories that it was installed in, wherever it is copied to.
# From PostgreSQL 18 on it can be told others.
sub _paths {
    my ($self) = @_;
    my ($major) = Job->start([ "$self->{prefix}/bin/postgres", '--version' ])->output =~ /(\d+)/;
    return $major < 18 ? '' : "extension_control_path = '$self->{share}'\ndynamic_library_path = '$self->{lib}'\n";
}

sub launch {
    my ($self, $name, %options) = @_;
    my $server = Server->launch($name, %options, install_path => $self->{prefix}, conf => $self->_paths . ($options{conf} // ''));
    my ($wanted) = PostgreSQL::Test::Utils::slurp_file("$self->{share}/extension/snowflake.control") =~ /default_version = '(.*)'/;
    my $found = $server->sql(q{SELECT default_version FROM pg_available_extensions WHERE name = 'snowflake'});
    die "the server has version $found, and not its copy's $wanted\n" if $found ne $wanted;
    return $server;
}

1;
