# Roles that are no superusers: a schema dump in a test database, and the plain edition under
# imitations of Supabase's and Neon's roles.
use strict;
use warnings;
use Clients qw(client_path create_orders launch_server new_database output_of);
use Plain;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $server = launch_server('hosted');
my $insert = q{INSERT INTO orders (item) VALUES ('tea') RETURNING id};

{
    local %ENV = (%ENV, new_database($server, 'shop'));
    create_orders($server, 'shop');
    output_of('sh', client_path('load_schema.sh'), qw(shop shop_test));
    like($server->sql($insert, 'shop_test', role => 'app'), qr/^\d{16,}$/, 'a schema dump loads into a copy of the template');
}

sub install {
    my ($schema, @owner) = @_;
    return $server->sql(Plain::script($schema) . <<~"SQL", @owner);
        SELECT $schema.snowflake_claim_node();
        CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT $schema.snowflake_nextval(), item text);
        SQL
}

sub can_only_draw {
    my ($schema, $prefix, @where) = @_;
    like($server->sql("$prefix $insert", @where), qr/^\d{16,}$/, "$where[0]: $prefix inserts");
    like($server->error("$prefix $_", @where), qr/42501/, "but cannot $_")
      for "DELETE FROM $schema.node_registry", "SELECT setval('$schema._snowflake_counter', 1)",
      "SELECT $schema.snowflake_acquire_lease('me')", "SELECT $schema.snowflake_release_node()";
    return;
}

$server->sql(<<~'SQL');
    CREATE ROLE anon NOINHERIT; CREATE ROLE authenticated NOINHERIT; CREATE ROLE service_role NOINHERIT BYPASSRLS;
    CREATE ROLE authenticator LOGIN NOINHERIT IN ROLE anon, authenticated, service_role;
    CREATE ROLE project LOGIN CREATEDB CREATEROLE BYPASSRLS IN ROLE anon, authenticated, service_role;
    SQL
for my $schema (qw(snowflake public)) {
    my @owner = ("supabase_$schema", role => 'project');
    $server->sql("CREATE DATABASE $owner[0] OWNER project");
    $server->sql("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON $_ TO anon, authenticated, service_role", @owner)
      for qw(TABLES FUNCTIONS SEQUENCES);
    install($schema, @owner);
    can_only_draw($schema, "SET ROLE $_;", $owner[0], role => 'authenticator') for qw(anon service_role);
}

$server->sql(<<~'SQL');
    CREATE ROLE neon_superuser CREATEDB CREATEROLE BYPASSRLS IN ROLE pg_read_all_data, pg_write_all_data, pg_monitor;
    CREATE ROLE neondb_owner LOGIN CREATEDB CREATEROLE IN ROLE neon_superuser;
    CREATE ROLE from_console LOGIN IN ROLE neon_superuser;
    CREATE DATABASE neondb OWNER neondb_owner;
    SQL
my @owner = ('neondb', role => 'neondb_owner');
install('snowflake', @owner);
my ($recipe) = slurp_file("$ENV{SNOWFLAKE_TREE}/docs/managed.md") =~ /^(CREATE ROLE shop .*?)^```/ms;
$server->sql($recipe, @owner);
can_only_draw('snowflake', '', 'neondb', role => 'shop');
like($server->error('DELETE FROM snowflake.node_registry', 'neondb', role => 'from_console'),
    qr/42501/, q{a role from Neon's console cannot write the edition's tables});
is($server->sql(q{SELECT has_sequence_privilege('from_console', 'snowflake._snowflake_counter', 'UPDATE')}, 'neondb'),
    't', 'but can set its sequences, as the manual warns');
done_testing();
