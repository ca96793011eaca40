# snowflake_set_schema() moves either edition while it is in use.
use strict;
use warnings;
use Plain;
use Test::More;

my $server = Server->launch('main');
my $registry = $server->serve_as_registry;
$server->sql('CREATE ROLE owner LOGIN; CREATE DATABASE member; CREATE DATABASE fresh; CREATE DATABASE plain OWNER owner');
$server->sql('ALTER SCHEMA public OWNER TO owner', 'plain');
$server->sql(Plain::script('public'), 'plain', role => 'owner');
Plain::database($server, 'fresh_plain');
$server->sql(q{SELECT snowflake_set_layout('discord')}, 'fresh_plain');
$server->sql('CREATE SCHEMA snowflake; CREATE EXTENSION snowflake SCHEMA snowflake', 'fresh');

my %fresh = (postgres => 'fresh', plain => 'fresh_plain');
for my $database (sort keys %fresh) {
    my @owner = ($database, $database eq 'plain' ? (role => 'owner') : ());
    $server->sql(q{
        SELECT snowflake_set_layout('discord'), snowflake_claim_node(holder => 'first owner', node_id => 9);
        CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), item text);
        INSERT INTO orders (item) VALUES ('oldest');
        SELECT snowflake_claim_node(holder => 'second owner', pool => '[100,200)', lanes => 2);
        SELECT snowflake_create_segment('invoice', step => 10), snowflake_grant_segment('invoice', 'shard');
        CREATE INDEX ON orders (snowflake_time(id, 'discord'));
        CREATE VIEW traced AS SELECT e.holder, s.holder AS present, s.pool, s.node_id
        FROM orders, snowflake_explain(id) e, snowflake_status s WHERE item = 'oldest'}, @owner);
    my $traced = $server->sql('TABLE traced', @owner);
    like($traced, qr/^first owner\|second owner\|\[100,200\)/, "$database: there is a history and a claim");
    my $insert = 'INSERT INTO orders DEFAULT VALUES';
    if ($database eq 'postgres') {
        $server->sql("CREATE EXTENSION snowflake; SELECT snowflake_claim_node(registry => $registry, pool => '[500,600)', lease => '3 s')", 'member');
        $server->sql(q{CREATE TABLE invoices (n bigint PRIMARY KEY DEFAULT snowflake_segment_nextval('invoice'))});
        $insert .= '; INSERT INTO invoices DEFAULT VALUES';
    }
    like($server->error("SELECT snowflake_set_schema($_)", @owner), qr/3F000.*HINT/s, "$_ is refused") for 'NULL', q{'a"b'}, q{'snowflake_internal'};
    my $move = sub {
        $server->sql($_, @owner) for q{SELECT snowflake_set_schema('Our Ids')}, q{SELECT "Our Ids".snowflake_set_schema('snowflake')};
    };
    is($server->errors_under_load($insert, $move, $database), '', 'inserts go on through two moves');
    is($server->sql('TABLE traced', @owner), $traced, q{users' views, the history and the very lease are kept});
    like($server->differences($fresh{$database}, $database), qr/\A(only in postgres: function .*: right shard=X.*\n?){0,3}\z/,
        q{but for users' grants, it is as if it had been installed there});
    is($server->sql('SELECT problem FROM snowflake.snowflake_checkup() WHERE problem !~ $$worker slot$$', @owner), '', 'and passes the checkup');
    $server->sql("CREATE DATABASE ${database}_copy OWNER owner");
    is($server->error($server->dump_of($database), "${database}_copy"), '', 'its dump restores');
    is($server->error(q{SELECT snowflake.snowflake_set_schema('public'); SELECT snowflake_claim_node(1), snowflake_nextval()}, "${database}_copy"),
        '', 'and moves back');
}

my @plain = ('plain', role => 'owner');
$server->sql('GRANT INSERT ON orders TO shard; CREATE SCHEMA ids; CREATE SCHEMA private; CREATE TABLE private.t ()', @plain);
like($server->error(q{BEGIN; SELECT snowflake.snowflake_set_schema('private'); ROLLBACK}, @plain), qr/42501.*GRANT USAGE ON SCHEMA private TO PUBLIC/s,
    q{a closed schema with the user's objects is neither opened nor moved to});
$server->sql(q{SELECT snowflake.snowflake_set_schema('ids')}, @plain);
is($server->error('INSERT INTO orders DEFAULT VALUES', 'plain', role => 'shard'), '', q{other roles' inserts go on in a schema that was made beforehand});

$server->restart;
my $now = $server->sql('SELECT now()');
$server->await_id('member');
ok($server->await("SELECT max(heartbeat_at) > '$now' FROM snowflake.node_registry WHERE node_id >= 500"),
    'a server that leases here finds the registry in its new schema');
ok($server->await('SELECT snowflake.snowflake_nextval() > max(id) FROM orders'), 'ids go on rising after a restart');

done_testing();
