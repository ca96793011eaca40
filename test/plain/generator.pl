# The plain edition's claims, clock and rights, and running its script again.
use strict;
use warnings;
use Plain;
use Test::More;

my $server = Plain::server('main');
my @owner  = Plain::database($server, 'shop');
my @app    = ('shop', role => 'app');
my $NODE   = 'SELECT snowflake_node(snowflake_nextval())';

sub refuses {
    my ($sql, $pattern, @who) = @_;
    return like($server->error($sql, @who), $pattern, "refused: $sql");
}

# Claims.
refuses($NODE, qr/55000.*has not claimed/, @app);
$server->sql('BEGIN; SELECT snowflake_claim_node(3), snowflake_nextval(); ROLLBACK', @owner);
refuses($NODE, qr/55000/, @app);
is($server->sql(q{SELECT snowflake_claim_node(pool => '[3,4)', holder => 'shop-1') FROM generate_series(1, 2)}, @owner),
    "3\n3", 'a claim can be repeated');
is($server->status('state, node_id, holder, pool, (SELECT count(*) FROM snowflake_history)', @app), 'active|3|shop-1|[3,4)|1', 'status');
is($server->sql('SELECT verdict, holder FROM snowflake_explain(snowflake_id())', @owner), 'leased|shop-1', 'its ids are leased');
refuses($_, qr/55006/, @owner) for q{SELECT snowflake_acquire_lease('other', 3)}, 'SELECT snowflake_revoke_lease(3)', 'TRUNCATE node_registry';
refuses($_, qr/0A000.*HINT/s, @owner)
  for map { "SELECT snowflake_$_" } q{claim_node(registry => 'x')}, q{claim_node(lease => '1 s')}, q{segment_nextval('s')},
  q{counter_nextval('c')}, q{explain(1, 'x')};
refuses('SELECT snowflake_claim_node(1024)',      qr/22023/, @owner);
refuses('SELECT snowflake_nextvals(-1)',          qr/22023/, @owner);
refuses(q{SELECT snowflake_set_layout('twitter')}, qr/55000/, @owner);
is($server->error(q{SELECT snowflake_set_layout('Default')}, @owner), '', 'a frozen layout can be set to itself');
is($server->sql(q{SELECT count(DISTINCT id % 16) > 4 FROM (SELECT snowflake_nextval() id, pg_sleep(0.001) FROM generate_series(1, 40)) i}, @app),
    't', 'light traffic spreads over the low bits');

my $session = $server->session('shop');
$session->query_safe("BEGIN; $NODE");
refuses('SELECT snowflake_claim_node(7)', qr/55P03.*another transaction has ids/, @owner);
$session->query_safe('COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM node_registry');
$server->sql('SELECT snowflake_claim_node(6)', @owner);
is($session->query_safe("$NODE; COMMIT"), 6, 'an old snapshot and old plans draw under the new claim');

# A draw that has waited for a claim has its old plans too, and finds a tick that is open.
$server->freeze_clock;
my $waiter = $server->session('shop');
$waiter->query_safe($NODE);
$session->query_safe('BEGIN; SELECT snowflake_claim_node(7)');
$server->freeze_clock;
$session->query_safe($NODE);
$waiter->query_until(qr/sent/, "\\echo sent\n$NODE AS node \\gset\n");
$server->await('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
$session->query_safe('COMMIT');
is($waiter->query_safe('SELECT :node'), 7, 'a draw that waited for a claim uses it');
$waiter->quit;
$server->step_clock(0);
is($server->sql(q{SELECT node_id FROM snowflake_acquire_lease('other', 3)}, @owner), 3, 'and the old node id is free');
$session->query_safe(q{BEGIN; SELECT snowflake_acquire_lease('slow', pool => '[20,22)')});
is($server->sql(q{SELECT node_id FROM snowflake_acquire_lease('quick', pool => '[20,22)')}, @owner), 21, 'a grant passes an open one');
$session->query_safe('ROLLBACK');
$session->quit;

is($server->sql(q{
    CREATE TABLE old AS SELECT NULL::bigint AS id, timestamptz '2025-01-01' AS at FROM generate_series(1, 3);
    SELECT snowflake_backfill('old', 'id', 'at', '[58,60)'); SELECT node_id, verdict, ids FROM snowflake_audit('old', 'id')}, @owner),
    "3\n59|leased|3", 'a backfill gets a lease on the past');

$server->sql(q{
    CREATE TABLE users (id serial PRIMARY KEY); CREATE TABLE posts (author integer REFERENCES users);
    INSERT INTO users SELECT FROM generate_series(1, 100); INSERT INTO posts TABLE users}, @owner);
is(Job->start([ 'snowflake-adopt', '-d', $server->connstr('shop') . ' user=owner', 'users' ])->error, '', 'snowflake-adopt runs');
is($server->sql('WITH u AS (INSERT INTO users DEFAULT VALUES RETURNING id) INSERT INTO posts TABLE u RETURNING snowflake_node(author)', @owner),
    7, 'and has converted the key and its reference');

# The clock.
$server->step_clock(3600);
my $ahead = $server->sql('SELECT snowflake_nextval()', @app);
$server->step_clock(0);
refuses($_, qr/58000.*clock moved backwards/, @owner) for $NODE, 'SELECT snowflake_claim_node(8)';
is($server->status('state', @app), 'refusing', 'status says so');
refuses('SELECT snowflake_claim_node(7, accept_clock => true)', qr/55006/, @owner);
$server->sql('BEGIN; SELECT snowflake_claim_node(8, accept_clock => true), snowflake_nextval(); ROLLBACK', @owner);
refuses($NODE, qr/58000/, @app);
is($server->sql("SELECT snowflake_claim_node(8, accept_clock => true); $NODE", @owner), "8\n8", 'accept_clock moves to another node id');
is($server->sql("SELECT valid_until > snowflake_time($ahead) FROM node_registry WHERE node_id = 7", @owner), 't', 'and the old one stays taken');

# Other roles, also with every right that a blanket grant on tables gives.
$server->sql('GRANT ALL ON ALL TABLES IN SCHEMA snowflake TO app; REVOKE ALL ON _snowflake_shift_lock FROM app', @owner);
refuses($_, qr/42501/, @app)
  for q{SELECT setval('_snowflake_counter', 1)}, q{SELECT setval('_snowflake_shift', 1)}, q{SELECT nextval('_snowflake_shift')},
  'BEGIN; LOCK _snowflake_shift_lock IN SHARE MODE', 'DELETE FROM node_registry', 'TRUNCATE snowflake_past_leases',
  map { "SELECT snowflake_$_" } 'claim_node()', 'release_node()', q{acquire_lease('x')}, q{configure('max_lease', '1 s')};
refuses(q{SET snowflake.max_clock_skew = '1 day'; SELECT snowflake_acquire_lease('x', clock => now() + '1 h')}, qr/58000/, @owner);
is($server->sql(q{
    CREATE SCHEMA trap; CREATE FUNCTION trap.no(bigint, bigint) RETURNS boolean RETURN 1 / 0 = 1;
    CREATE OPERATOR trap.= (LEFTARG = bigint, RIGHTARG = bigint, FUNCTION = trap.no);
    SET search_path = trap, pg_catalog; SELECT count(*) FROM snowflake.snowflake_nextvals(100)}, @owner), 100, 'any search_path will do');

# The script.
my $script = Plain::script();
$server->sql(q{
    SELECT snowflake_configure('max_lease', '1 h'); GRANT EXECUTE ON FUNCTION snowflake_heartbeat TO app;
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval()); CREATE VIEW v AS SELECT snowflake_time(id) FROM t}, @owner);

sub contents {
    my @lines = split /\n/, Job->start([ 'pg_dump', '-d', $server->connstr('shop') ])->output;
    return [ sort grep { !/^\\(un)?restrict/ } @lines ];
}
$server->sql($script, @owner);
my $before = contents();
$server->sql($script, 'shop');
is_deeply(contents(), $before, 'running the script again changes nothing, even as another role');
$server->sql(Plain::script('', 'SNOWFLAKE_VERSION=1.10') =~ s/^(?=-- The triggers on this)/CREATE FUNCTION snowflake_internal.brief() RETURNS int RETURN 1;\n/mr, @owner);
$server->sql(Plain::script('', 'SNOWFLAKE_VERSION=1.11'), @owner);
is($server->sql("SELECT _snowflake_plain_version(), to_regproc('snowflake_internal.brief'); $NODE", @app), "1.11|\n8",
    'a helper that leaves the source leaves the database');
like($server->error($script, @owner), qr/55000.*1\.11 is installed/, 'an earlier script is refused');
like($server->error(Plain::script('other'), @owner), qr/42710.*in schema snowflake/, 'and so is a second registry');

$server->sql('CREATE DATABASE copy TEMPLATE shop');
refuses('SELECT snowflake.snowflake_nextval()', qr/55000/, 'copy');

$server->sql('CREATE DATABASE odd OWNER owner; GRANT CREATE ON DATABASE odd TO app');
my @odd = ('odd', role => 'owner');
$server->sql('CREATE SCHEMA snowflake', 'odd', role => 'app');
like($server->error($script, 'odd', role => 'app'), qr/42501.*must be owner/, 'only the owner installs');
like($server->error($script, @odd), qr/belongs to role app/, "and not in another role's schema");
$server->sql(q{CREATE SCHEMA "Ids & co"; CREATE FUNCTION "Ids & co".snowflake_id() RETURNS int RETURN 1;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app; ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO app}, @odd);
$script = Plain::script('Ids & co');
like($server->error($script, @odd), qr/snowflake_id\(\) exists already/, "nor over a user's function");
$server->sql(qq{DROP FUNCTION "Ids & co".snowflake_id; $script SELECT "Ids & co".snowflake_claim_node(1)}, @odd);
refuses(q{SELECT "Ids & co".snowflake_nextval(); SELECT setval('"Ids & co"._snowflake_shift', 1)}, qr/42501.*_snowflake_shift/, 'odd', role => 'app');

# Layouts, each with enough ids to fill ticks.
my $number = 0;
for my $case ([ js53 => 1 ], [ js53 => 4 ], [ sonyflake => 1 ], [ yitter => 2 ], [ baidu_29 => 1 ],
    [ 'time=59 node=3 sequence=1 epoch=0001-01-01T00:00Z', 2 ])
{
    my ($layout, $lanes) = @$case;
    is($server->sql(qq{
        BEGIN; SELECT FROM snowflake_set_layout('$layout'), snowflake_claim_node(4, lanes => $lanes);
        SELECT bool_and(id > previous), bool_and(snowflake_node(id) BETWEEN 4 AND 3 + $lanes),
          bool_and(snowflake_time(id) BETWEEN now() - (snowflake_layout_limits('$layout')).tick AND clock_timestamp() + '1 ms')
        FROM (SELECT id, lag(id, 1, 0::bigint) OVER () AS previous FROM snowflake_nextvals(1000) id) ids; ROLLBACK},
        $number++ ? ('layouts', role => 'owner') : Plain::database($server, 'layouts')), 't|t|t', "$layout, $lanes lanes");
}
refuses(q{SELECT snowflake_set_layout('baidu'), snowflake_claim_node()}, qr/2200H/, 'layouts');

$server->sql('DROP DATABASE copy; DROP DATABASE odd; DROP DATABASE layouts');
$server->backup('base');
my $standby = Server->launch('standby', from => [ $server, 'base', has_streaming => 1 ]);
is($standby->status('state', @app), 'standby', 'a standby says what it is');
$standby->promote;
is($standby->sql($NODE, @app), 8, 'and has the claim once it is promoted');

SKIP: {
    skip 'pg_upgrade keeps oids and files from 15 on', 1 if $server->pg_version < 15;
    $standby->stop;
    my $upgraded = Server->new('upgraded');
    $upgraded->step_clock(0);
    $upgraded->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
    my $bindir = Job->start([ qw(sh -c), 'dirname "$(command -v postgres)"' ])->output;
    Job->start([ qw(env -C), $upgraded->basedir, qw(pg_upgrade --no-sync -b), $bindir, -d => $standby->data_dir,
        -D => $upgraded->data_dir, -s => $standby->host, -p => $standby->port, -P => $upgraded->port ])->output;
    $upgraded->start;
    is($upgraded->sql($NODE, @app), 8, 'pg_upgrade keeps it too');
}

$server->sql('SELECT snowflake_release_node()', @owner);
refuses($NODE, qr/55000/, @app);

done_testing();
