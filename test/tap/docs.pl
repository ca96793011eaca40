# Runs the `sql` blocks of each page, in order, in a new database that has the extension and
# claims a node when first asked for an id.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->launch('main', conf => 'snowflake.auto_claim = on');
for my $path (glob "$ENV{SNOWFLAKE_TREE}/docs/*.md") {
    my ($page) = $path =~ m{(\w+)\.md$};
    my @blocks = slurp_file($path) =~ /^```sql\n(.*?)^```/gms or next;
    $server->sql(qq{CREATE DATABASE "$page"});
    is($server->error(join("\n", 'CREATE EXTENSION snowflake;', @blocks), $page), '', "docs/$page.md");
}
done_testing();
