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
    my $self = bless { root => $root, prefix => $root . dirname($directories[0]) }, $class;
    $self->install($version);
    return $self;
}

# Replaces the files as a package manager does: running processes keep the old library.
sub install {
    my ($self, $version) = @_;
    Job->start([ qw(cp -R --remove-destination), "$RELEASES/$version/.", $self->{root} ])->output;
    return;
}

sub launch {
    my ($self, $name, %options) = @_;
    return Server->launch($name, %options, install_path => $self->{prefix});
}

1;
