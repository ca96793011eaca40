# Libraries that need nothing but a database which has claimed a node.
use strict;
use warnings;
use Clients qw(client_path ids_are_exact launch_server new_database output_of);
use JSON::PP qw(decode_json);
use Test::More;

# JDBC cannot use a Unix socket. Only the plain role may come in over TCP.
my $server = launch_server('drivers', conf => "listen_addresses = '127.0.0.1'");
unlink $server->data_dir . '/pg_hba.conf';
$server->append_conf('pg_hba.conf', "local all all trust\nhost jdbc app 127.0.0.1/32 trust");
$server->reload;

my %commands = (
    node_postgres => [ 'node',             client_path('node/node_postgres.mjs') ],
    typeorm       => [ 'node',             client_path('node_modules/.compiled/typeorm.js') ],
    sqlalchemy    => [ '/usr/bin/python3', client_path('sqlalchemy_orders.py') ],
    jdbc          => [
        qw(java -cp /usr/share/java/postgresql.jar), client_path('Orders.java'),
        'jdbc:postgresql://127.0.0.1:' . $server->port . '/jdbc?user=app'
    ]);
for my $name (sort keys %commands) {
    local %ENV = (%ENV, new_database($server, $name));
    ids_are_exact($server, $name, @{ $commands{$name} });
}

sub exact_in_javascript {
    my ($layout) = @_;
    local %ENV = (%ENV, new_database($server, "json_$layout", $layout));
    return decode_json(output_of('node', client_path('node/json.mjs')));
}

my $exact = exact_in_javascript('default');
cmp_ok($exact->{$_}, '<', 500, "most default ids are lost as a $_") for qw(number jsonNumber);
is($exact->{jsonString}, 1000, 'none is lost as a JSON string');
is_deeply(exact_in_javascript('js53'), { number => 1000, jsonNumber => 1000, jsonString => 1000 },
    'js53 ids survive every way');
done_testing();
