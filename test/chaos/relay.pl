# Relays connections from one Unix socket to another, and misbehaves as a network does.
# Usage: relay.pl LISTEN TARGET MODE_LINK. The symbolic link's text is the mode:
#   open     passes everything
#   cut      closes every connection
#   delayed  holds everything back until the mode changes
#   one_way  passes requests and loses replies
# It ends when the link is removed or its parent ends.
use strict;
use warnings;
use IO::Select;
use IO::Socket::UNIX;
use Time::HiRes qw(sleep);

my ($listen, $target, $mode_link) = @ARGV;
local $SIG{PIPE} = 'IGNORE';
my $parent   = getppid;
my $listener = IO::Socket::UNIX->new(Local => $listen, Listen => 64) or die "$listen: $!";
my $sockets  = IO::Select->new($listener);
my (%peer, %is_upstream);

sub connect_pair {
    my $client   = $listener->accept                    or return;
    my $upstream = IO::Socket::UNIX->new(Peer => $target) or return;
    @peer{ $client, $upstream } = ($upstream, $client);
    $is_upstream{$upstream} = 1;
    return $sockets->add($client, $upstream);
}

sub close_pair {
    my ($socket) = @_;
    my $peer = $peer{$socket} or return;
    for my $end ($socket, $peer) {
        $sockets->remove($end);
        delete $peer{$end};
        delete $is_upstream{$end};
        close $end;
    }
    return;
}

sub forward {
    my ($socket, $mode) = @_;
    return if !$peer{$socket};
    sysread $socket, my $bytes, 65_536 or return close_pair($socket);
    return if $mode eq 'one_way' && $is_upstream{$socket};
    return print { $peer{$socket} } $bytes;
}

while (getppid == $parent and my $mode = readlink $mode_link) {
    if ($mode eq 'delayed') {
        sleep 0.02;
        next;
    }
    for my $socket ($sockets->can_read(0.05)) {
        $socket == $listener ? connect_pair() : forward($socket, $mode);
    }
    close_pair($_) for $mode eq 'cut' ? $sockets->handles : ();
}
