# Each block of the recipes' pages is a run of whole lines from a file here, apart from its indentation.
# test/tap/docs.pl runs the `sql` blocks.
use strict;
use warnings;
use Clients qw(client_path);
use File::Find qw(find);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

sub unindented {
    my ($text) = @_;
    return "\n" . $text =~ s/^ +//gmr;
}

my @sources;
find(
    {
        preprocess => sub { grep { $_ ne 'node_modules' } @_ },
        wanted     => sub { push @sources, unindented(slurp_file($_)) if -f }
    },
    client_path('.'));

my $pages = join '', map { slurp_file($_) }
  glob "$ENV{SNOWFLAKE_TREE}/docs/{blocks,clients,clients/*,containers,replication,schema,time-ranges}.md";
while ($pages =~ /^```(\w*)\n(.*?)^```/gms) {
    my ($language, $snippet) = ($1, $2);
    next if $language eq 'sql';
    my ($first_line) = split /\n/, $snippet;
    ok((grep { index($_, unindented($snippet)) >= 0 } @sources), "tested: $first_line");
}
done_testing();
