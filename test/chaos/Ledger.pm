# The ids that clients received, kept in files outside the servers, and the checks on them.
package Ledger;

use strict;
use warnings;

use File::Basename qw(basename);
use File::Temp     ();
use Job;
use List::Util              qw(sum0);
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

# The layout has the time, then node_bits, then sequence_bits.
sub new {
    my ($class, %bits) = @_;
    my $self = bless { %bits, directory => PostgreSQL::Test::Utils::tempdir('ledger') }, $class;
    $self->{auditor} = "$self->{directory}/audit_ids";
    Job->start([ qw(g++ -std=c++20 -O2 -o), $self->{auditor}, "$ENV{SNOWFLAKE_TREE}/test/chaos/audit_ids.cpp" ])
      ->output;
    return $self;
}

# Where one client of a server appends its ids, one a line. The registry knows a server by its port,
# and a program by a number that ends its name in the same way.
sub file {
    my ($self, $server, $client) = @_;
    return sprintf '%s/%d.%s.ids', $self->{directory}, $server->port, $client;
}

# The same for values of the one segment, and of the one counter.
sub values_file {
    my ($self, $member) = @_;
    return sprintf '%s/%d.values', $self->{directory}, $member->port;
}

sub add {
    my ($self, $server, $lines) = @_;
    append_to_file($self->file($server, 'test'), "$lines\n");
    return;
}

sub _files {
    my ($self) = @_;
    opendir my $directory, $self->{directory} or die "$self->{directory}: $!";
    return map { "$self->{directory}/$_" } grep { /\.ids\z/ } readdir $directory;
}

# A lower bound on the number of ids, which costs no reading. It takes the time to have 41 bits.
sub at_least {
    my ($self) = @_;
    my $longest_line = 1 + length(1 << (41 + $self->{node_bits} + $self->{sequence_bits}));
    return int(sum0(map { -s } $self->_files) / $longest_line);
}

# Notes the windows that a registry has granted, before a rollback loses them.
sub keep_windows {
    my ($self, $registry) = @_;
    $self->{kept_windows} .= _windows($registry);
    return;
}

sub _windows {
    my ($registry) = @_;
    return $registry->sql(q{
        SELECT concat_ws(' ', coalesce(substring(host FROM ':(\d+)$'), substring(holder FROM ':(\d+)$')), node_id,
          snowflake_min_id(valid_from), snowflake_min_id(valid_until))
        FROM snowflake_history WHERE host IS NOT NULL}) . "\n";
}

# Returns the counts of ids, duplicates and strays, and some findings as text. A stray lies in no
# window that the registry granted to the server it came from.
sub audit {
    my ($self, $registry) = @_;
    my $windows = File::Temp->new(DIR => $self->{directory});
    append_to_file($windows->filename, ($self->{kept_windows} // '') . ($registry ? _windows($registry) : ''));

    local $PostgreSQL::Test::Utils::timeout_default = 20 * $PostgreSQL::Test::Utils::timeout_default;
    my $job = Job->start([
        @{$self}{qw(auditor node_bits sequence_bits)}, $windows->filename,
        map { (basename($_) =~ /\A(\d+)/, $_) } $self->_files
    ]);
    return { split(' ', $job->output), findings => $job->stderr };
}

# Tests ids that no one registry has a history of, and returns how many there are.
sub verify_unique {
    my ($self) = @_;
    my $found = $self->audit;
    is($found->{duplicates}, 0, 'no id was received twice') or diag($found->{findings} =~ /^(.* twice\n)/mg);
    return $found->{ids};
}

# Tests the ids against the registry's history, and returns how many there are.
sub verify {
    my ($self, $registry) = @_;
    my $found = $self->audit($registry);
    is($found->{duplicates}, 0, 'no id was received twice');
    is($found->{strays},     0, 'every id lies in a window of the server that made it');
    diag($found->{findings}) if $found->{findings};
    is( $registry->sql(q{
            SELECT count(*) FROM (
              SELECT valid_from < lag(valid_until) OVER (PARTITION BY node_id ORDER BY valid_from) AS overlapping
              FROM snowflake_history WHERE valid_from < valid_until) windows
            WHERE overlapping}),
        0, 'no two windows on a node overlap');
    return $found->{ids};
}

# Tests the values of the segment, and returns how many there are.
sub verify_values {
    my ($self) = @_;
    my $counts = Job->start([ 'sh', '-c', 'cat "$0"/*.values | wc -l; sort -u "$0"/*.values | wc -l', $self->{directory} ]);
    my ($all, $distinct) = split ' ', $counts->output;
    is($distinct, $all, 'no value was received twice');
    return $all;
}

1;
