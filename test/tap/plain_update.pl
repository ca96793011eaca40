# The plain edition's script over each real release that had one, and over its dump.
use strict;
use warnings;
use Installation;
use Plain;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

plan skip_all => 'the releases are built from git history, and there is none' unless Installation::has('1.1');
my $server = Plain::server('main');
my $script = Plain::script();
my @owner  = ('shop', role => 'owner');
Plain::database($server, 'fresh');
$server->sql("CREATE DATABASE $_ OWNER owner; ALTER DATABASE $_ SET search_path = public, snowflake") for qw(shop restored);
$server->sql(slurp_file("$ENV{SNOWFLAKE_WORK}/sources-1.1/snowflake-plain.sql") . q{
    SELECT snowflake_set_layout('twitter'), snowflake_claim_node(3), snowflake_claim_node(pool => '[4,16)', lanes => 2);
    SELECT snowflake_configure('max_lease', '1 h'), snowflake_create_segment('invoices', 7);
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(),
      made timestamptz GENERATED ALWAYS AS (snowflake_time(id, 'twitter')) STORED);
    CREATE INDEX ON t (snowflake_node(id, 'twitter'));
    INSERT INTO t SELECT FROM generate_series(1, 3);
    CREATE TABLE first_rows AS TABLE t;
    CREATE TABLE legacy (id serial PRIMARY KEY);
    CREATE VIEW plan AS SELECT * FROM snowflake_adopt('legacy', 'id'::name, true);
    CREATE VIEW explained AS SELECT e.* FROM first_rows, snowflake_explain(id) e;
    GRANT EXECUTE ON FUNCTION snowflake_heartbeat, snowflake_adopt(regclass, name, boolean) TO app}, @owner);

my $STORED = q{
    SELECT created_at, node_id, holder, verdict FROM explained;
    SELECT node_id, holder, valid_from FROM snowflake_history ORDER BY valid_from, node_id LIMIT 3;
    SELECT * FROM snowflake_settings WHERE name <> 'max_clock_jump' ORDER BY name;
    SELECT snowflake_current_layout(), name, mark FROM snowflake_segments; SELECT count(*) FROM plan WHERE rewrites};
my $CLAIM = 'SELECT state, pool, lanes FROM snowflake_status';
my ($stored, $claim) = map { $server->sql($_, @owner) } $STORED, $CLAIM;
is($claim, 'active|[4,16)|2', 'the release has a claim');
$server->sql($server->dump_of('shop'), 'restored');

is($server->errors_under_load('INSERT INTO t DEFAULT VALUES', sub { $server->sql($script, @owner) }, 'shop'), '',
    'no insert fails during the upgrade');
is($server->sql($CLAIM, @owner), $claim, 'which keeps the claim');
isnt($server->status('node_id', @owner), 4, 'but not the node id, which a clone made under that release has too');
is($server->errors_under_load('INSERT INTO t DEFAULT VALUES', sub { $server->sql($script, @owner) }, 'shop'), '',
    'nor while the script runs again');
$server->sql($script, 'restored', role => 'owner');
is($server->status('state', 'restored'), 'unclaimed', 'a restored dump gains no claim by it');

$server->sql(q{SELECT snowflake_set_layout('twitter'); GRANT EXECUTE ON FUNCTION snowflake_heartbeat, snowflake_adopt TO app},
    'fresh', role => 'owner');
for my $database (qw(shop restored)) {
    is($server->sql($STORED, $database), $stored, "$database has its ids, history, settings, segments and views");
    is($server->differences('fresh', $database), '', "$database has the objects and rights of a fresh one");
}

$server->sql('CREATE DATABASE shared OWNER owner');
my @shared = ('shared', role => 'owner');
$server->sql(slurp_file("$ENV{SNOWFLAKE_WORK}/sources-1.1/snowflake-plain.sql") . q{
    CREATE FUNCTION snowflake._snowflake_parse(id text) RETURNS bigint RETURN id::bigint;
    CREATE SCHEMA apps; GRANT ALL ON SCHEMA apps TO app}, @shared);
$server->sql(q{CREATE VIEW apps.plan AS SELECT * FROM snowflake.snowflake_adopt('pg_class', 'id'::name, true)}, 'shared', role => 'app');
like($server->error($script, @shared), qr/2BP01.*view apps.plan.*HINT: +Drop .* again/s, q{another role's view that is in the way is named});
$server->sql("DROP VIEW apps.plan; $script", @shared);
is($server->error(q{SELECT snowflake._snowflake_parse('1')}, 'shared', role => 'app'), '', q{the owner's function is not taken for a helper});

done_testing();
