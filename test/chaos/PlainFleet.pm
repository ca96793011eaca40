# A database with the plain edition, which is its own registry, and its copies.
package PlainFleet;

use strict;
use warnings;
use parent 'Fleet';

use Plain;

sub launch {
    my ($class) = @_;
    my $self   = $class->new(Fleet::sparse_layout(), loads => [qw(pgbench bulk)], database => 'shop', user => 'app');
    my $server = Plain::server('plain', conf => $Fleet::CONF);
    $server->sql(qq{
        SET synchronous_commit = on;
        SELECT snowflake_set_layout('$self->{layout}');
        SELECT snowflake_claim_node();
        CREATE TABLE orders (id bigint DEFAULT snowflake_nextval());
        CREATE TABLE items (id bigint DEFAULT snowflake_id());
        GRANT SELECT, INSERT ON orders, items TO app}, Plain::database($server, $self->{database}));
    push @{ $self->{originals} }, $server;
    $self->start_clients($server);
    return $self;
}

1;
