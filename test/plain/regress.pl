# Rewrites pg_regress files so that they run on the plain edition, and prints their names.
# Usage: regress.pl TREE DIRECTORY [NAME...]
#
# A file of sql/ and its expected output get the same edits, so both editions answer to one text.
# The lines from "-- Only in the extension" to "-- In both editions" are left out.
use strict;
use warnings;
use File::Path qw(make_path);

my ($tree, $directory, @names) = @ARGV;

# These are about what the plain edition lacks: batches of COPY, a host's ordinal, and kinds of sequence.
@names = grep { !/^(copy|ordinal|sequences\w*)$/ } map { m{(\w+)\.sql$} } glob "$tree/sql/*.sql" unless @names;

sub rewrite {
    my ($text) = @_;
    $text =~ s/^-- Only in the extension.*?^-- In both editions.*?\n//gms;
    die "a part that is only in the extension has no end\n" if $text =~ /^-- Only in the extension/m;
    $text =~ s/^ *\KCREATE EXTENSION snowflake;/CALL edition.install('public');/gm;
    $text =~ s/^CREATE EXTENSION snowflake SCHEMA "(.*)";/CALL edition.install('$1');/gm;
    $text =~ s/^ *\KDROP EXTENSION snowflake;/CALL edition.remove();/gm;
    $text =~ s/^SET snowflake\.(max_\w+) = (.*);/CALL edition.configure('$1', $2);/gm;
    $text =~ s/^RESET snowflake\.(max_\w+);/CALL edition.configure('$1', NULL);/gm;
    $text =~ s/snowflake_claim_node\(.*\K, lease => '[^']*'//g;
    $text =~ s/"contrib_regression"/"plain"/g;

    # These say which language raised an error.
    $text =~ s/^CONTEXT: .*\n(?:(?:PL\/pgSQL function|SQL statement|SQL function) .*\n)*//gm;
    return "\\set SHOW_CONTEXT never\n$text";
}

make_path("$directory/sql", "$directory/expected");
for my $path (map { ("sql/$_.sql", "expected/$_.out") } @names) {
    my $own = $path eq 'expected/grants.out';
    open my $source, '<', $own ? "$tree/test/plain/grants.out" : "$tree/$path" or die "$path: $!\n";
    my $text = do { local $/ = undef; <$source> };
    close $source;
    open my $copy, '>', "$directory/$path" or die "$path: $!\n";
    print {$copy} $own ? $text : rewrite($text);
    close $copy;
}
print "@names\n";
