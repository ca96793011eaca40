# Appends the ids and the values that a gateway gives to two files, until its link is removed or
# its parent ends. The symbolic link's text is the gateway's address, which a restart changes.
# Usage: ask_gateway.pl LINK IDS_FILE VALUES_FILE
use strict;
use warnings;
use HTTP::Tiny;
use Time::HiRes qw(sleep);

my ($link, $ids_file, $values_file) = @ARGV;
my %files  = ('ids?count=500' => $ids_file, 'segments/chaos?count=20' => $values_file);
my $http   = HTTP::Tiny->new(proxy => undef, http_proxy => undef);
my $parent = getppid;

while (getppid == $parent and my $address = readlink $link) {
    for my $route (keys %files) {
        my $reply = $http->get("http://$address/v1/$route");
        if (!$reply->{success}) {
            warn "error: $reply->{content}\n";
            next;
        }
        open my $file, '>>', $files{$route} or die "$files{$route}: $!";
        print {$file} map { "$_\n" } $reply->{content} =~ /"(\d+)"/g;
        close $file;
    }
    sleep 0.01;
}
