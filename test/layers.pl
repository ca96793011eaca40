# Fails if one of the files named includes a folder that does not stand to its left, or if its SQL breaks
# a rule of docs/contributing.md.
use strict;
use warnings;

my @SHARED = qw(core formats protocol);
my @SERVER = map { "extension/$_" } qw(pg registry lease segments keeper previous functions);
my @CHAINS = (
    (map { [ @SHARED, @SERVER, $_ ] } qw(extension sequences)),
    map { [ @SHARED, 'client', 'program', $_ ] } qw(bootstrap adopt gateway));

my %may_include;
for my $chain (@CHAINS) {
    for my $index (0 .. $#$chain) {
        $may_include{ $chain->[$index] }{$_} = 1 for @$chain[ 0 .. $index ];
    }
}

my @problems;
my $may_write = 1;
while (my $line = <<>>) {
    my ($folder) = $ARGV =~ m{src/(extension/\w+(?=/)|schema/\w+|\w+)};
    if ($line =~ m{^#include "(extension/\w+(?=/)|\w+)/.*\.hpp"} && !$may_include{$folder}{$1}) {
        push @problems, "$ARGV:$.: $folder may not include $1\n";
    }
    if ($folder =~ m{^schema/(?:api|internal|plain)} && $line =~ /LANGUAGE c\b/i) {
        push @problems, "$ARGV:$.: $folder runs on managed servers, which have no LANGUAGE c\n";
    }
    if ($folder =~ m{^schema/(?:api|internal|native|plain)}) {
        push @problems, "$ARGV:$.: statement splitters cut BEGIN ATOMIC in two\n" if $line =~ /BEGIN ATOMIC/i;
        $may_write = $folder eq 'schema/plain' if $line =~ /^CREATE /;
        $may_write ||= $line =~ /\@writes\@/;
        push @problems, "$ARGV:$.: a function that writes needs \@writes\@\n"
          if !$may_write && $line =~ /\b(?:INSERT INTO|UPDATE|DELETE FROM) \@extschema\@/;
    }
    close ARGV if eof;
}
print {*STDERR} @problems;
exit(@problems ? 1 : 0);
