# JDBC's generated keys, and Hibernate on top of them.
use strict;
use warnings;
use Clients qw(create_orders enter_project ids_are_exact launch_server new_database output_of);
use Plain;
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

# JDBC cannot use a Unix socket. Only the plain role may come in over TCP.
my $server = launch_server('java', conf => "listen_addresses = '127.0.0.1'");
unlink $server->data_dir . '/pg_hba.conf';
$server->append_conf('pg_hba.conf', "local all all trust\nhost jdbc,hibernate,script,restored app 127.0.0.1/32 trust");
$server->reload;

local $ENV{CLASSPATH} = join ':', '.', map { "/usr/share/java/$_.jar" } qw(postgresql hibernate3 antlr
  commons-collections3 dom4j geronimo-jpa_2.0_spec geronimo-jta-1.2-spec hibernate-commons-annotations
  javassist slf4j-api slf4j-nop);
enter_project('java');
output_of('javac', glob '*.java');

for my $client (qw(jdbc hibernate)) {
    new_database($server, $client);
    create_orders($server, $client);
    ids_are_exact($server, $client, 'java', "\u${client}Orders",
        'jdbc:postgresql://127.0.0.1:' . $server->port . "/$client?user=app");
}

my %sql = (script => sub { Plain::script() }, restored => sub { $server->dump_of('script', '--inserts') });
for my $database (qw(script restored)) {
    $server->sql("CREATE DATABASE $database OWNER app TEMPLATE template0");
    append_to_file("$database.sql", $sql{$database}->());
    output_of('java', 'RunScript', 'jdbc:postgresql://127.0.0.1:' . $server->port . "/$database?user=app", "$database.sql");
    is($server->sql('SELECT snowflake.snowflake_claim_node() = snowflake.snowflake_node(snowflake.snowflake_nextval())', $database, role => 'app'),
        't', "the plain edition installs through JDBC: $database");
}
done_testing();
