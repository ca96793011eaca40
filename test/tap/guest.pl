# The keeper gets out of the way, shares its places, and takes no orders from a database's owner.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->launch('main', empty => 1, conf => "max_worker_processes = 8\nlog_min_messages = log");
$server->sql('CREATE ROLE owner LOGIN CREATEDB');
my $KEEPERS = q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'snowflake keeper'};

sub generating {
    my ($database, $claim) = @_;
    $server->sql("CREATE DATABASE $database OWNER owner");
    $server->sql('CREATE EXTENSION snowflake; SELECT snowflake_claim_node(' . ($claim // '') . '), snowflake_nextval()', $database);
    return $server->sql('SELECT snowflake_node(snowflake_nextval())', $database);
}

for my $role ($server->sql('SELECT current_user'), 'owner') {
    my @as = ('postgres', role => $role);
    my $node = generating('original');
    is($server->error('CREATE DATABASE clone TEMPLATE original', @as), '', "$role clones a database that generates");
    like($server->error('SELECT snowflake_nextval()', 'clone'), qr/55000.*snowflake_claim_node/s, 'the clone has no claim');
    is($server->sql('SELECT snowflake_node(snowflake_nextval())', 'original'), $node, 'the original keeps its lease');
    ok($server->await("SELECT ($KEEPERS) = 1"), 'and that call brings its keeper back');
    is($server->error('ALTER DATABASE original RENAME TO renamed', @as), '', "$role renames it");
    $server->await_id('renamed');
    is($server->error('DROP DATABASE renamed', @as), '', "$role drops it");
    $server->sql('SELECT snowflake_claim_node(); SELECT snowflake_nextval()', 'clone');
    is($server->error('DROP DATABASE clone WITH (FORCE)', @as), '', "$role drops another with FORCE");
}

my $node   = generating('app', q{lease => '3 s'});
my $keeper = $server->status('keeper_pid', 'app');
$server->sql("SELECT pg_terminate_backend($keeper)");
$server->await("SELECT ($KEEPERS) = 0");
is($server->sql(q{SELECT count(*) FROM pg_locks WHERE classid = 'pg_extension'::regclass}), 0, 'a terminated keeper leaves no lock behind');
is($server->sql('SELECT snowflake_node(snowflake_nextval())', 'app'), $node, 'and is replaced');

like($server->error(q{BEGIN ISOLATION LEVEL REPEATABLE READ;
    DO $$ BEGIN
      WHILE (SELECT valid_until FROM snowflake_status) <= (SELECT max(valid_until) FROM node_registry) LOOP
        PERFORM pg_sleep(0.1);
      END LOOP;
    END $$;
    SELECT snowflake_release_node()}, 'app'), qr/40001/, 'a release whose snapshot misses a heartbeat must be retried');
is($server->sql('SELECT snowflake_node(snowflake_nextval())', 'app'), $node, 'and ids go on');

$server->sql(q{
    CREATE SCHEMA trap;
    CREATE TABLE trap.sprung ();
    CREATE FUNCTION trap.spring() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO trap.sprung DEFAULT VALUES; RETURN NEW; END $$;
    CREATE FUNCTION trap.clock_timestamp() RETURNS timestamptz BEGIN ATOMIC INSERT INTO trap.sprung DEFAULT VALUES; SELECT now(); END;
    ALTER DATABASE app SET search_path = trap, pg_catalog, public;
    ALTER DATABASE app SET role = owner;
    ALTER DATABASE app SET default_transaction_read_only = on;
    ALTER DATABASE app SET default_transaction_isolation = serializable;
    ALTER DATABASE app SET DateStyle = German}, 'app', role => 'owner');
my $AS_SUPERUSER = q{SET ROLE NONE; SET default_transaction_read_only = off; SET default_transaction_isolation = 'read committed';};
$server->sql("$AS_SUPERUSER GRANT ALL ON ALL TABLES IN SCHEMA public TO owner", 'app');
$server->sql("$AS_SUPERUSER ALTER SCHEMA public OWNER TO owner", 'app');
like($server->error("SET default_transaction_read_only = off; $_", 'app', role => 'owner'), qr/cannot .* extension "snowflake"/, "the owner cannot $_")
  for 'CREATE OR REPLACE TRIGGER guard_rows BEFORE UPDATE ON node_registry FOR EACH ROW EXECUTE FUNCTION spring()',
  'ALTER SCHEMA public RENAME TO replaced';
$server->restart;
is($server->sql('SELECT snowflake_nextval() > 0; SELECT count(*) FROM sprung', 'app', role => 'owner'), "t\n0", q{an owner's settings neither stop the keeper nor make it run their code});
my $blocker = $server->session('app');
$blocker->query_safe('BEGIN READ WRITE; ALTER FUNCTION spring() DEPENDS ON EXTENSION snowflake');
my $window = $server->status('extract(epoch FROM valid_until)', 'app');
ok($server->await("SELECT extract(epoch FROM valid_until) > $window FROM snowflake_status", 'app'), 'nor does a lock on the extension');
$blocker->quit;
$server->sql("$AS_SUPERUSER SELECT snowflake_claim_node(lease => '300 ms')", 'app');
is($server->error(q{SET ROLE NONE; BEGIN READ WRITE;
    ALTER FUNCTION spring() DEPENDS ON EXTENSION snowflake;
    LOCK node_registry; SELECT pg_sleep(1.5); LOCK snowflake_claim}, 'app'),
    '', 'a slow DROP EXTENSION, which takes those locks, meets no deadlock');
like($server->error($_, 'app', role => 'owner'), qr/42501/, "the owner cannot $_")
  for 'SELECT snowflake_claim_node(9)', 'SELECT snowflake_release_node()', q{SELECT snowflake_acquire_lease('thief')},
  'SELECT snowflake_release_lease(gen_random_uuid())', 'SET default_transaction_read_only = off; ALTER DATABASE app SET snowflake.auto_claim = on';
is($server->sql('SELECT count(*) FROM snowflake_claim', 'app', role => 'owner'), 0, 'nor read the claim');
$server->sql("$AS_SUPERUSER SELECT snowflake_release_node()", 'app');
like($server->error('SET snowflake.auto_claim = on; SELECT snowflake_nextval()', 'app', role => 'owner'), qr/55000/, 'nor plant a setting before the library is loaded');

$server->sql("$AS_SUPERUSER SELECT snowflake_claim_node(); SELECT snowflake_nextval(); DROP EXTENSION snowflake", 'app');
ok($server->await("SELECT ($KEEPERS) = 0"), 'DROP EXTENSION leaves no worker');

my @databases = map { "db$_" } 1 .. 20;
generating($_, q{lease => '500 ms'}) for @databases;
my @drawers = map { $server->spawn('SET snowflake.wait_timeout = 120000; SELECT count(*) FROM (SELECT snowflake_nextval(), pg_sleep(0.1) FROM generate_series(1, 15)) ids', $_) } @databases;
is(join(' ', map { $_->output } @drawers), join(' ', (15) x 20), 'twenty databases generate at once, each past its lease');
cmp_ok($server->sql($KEEPERS), '<=', 3, 'with three keepers between them');

$server->restart;
$server->await_id($_) for qw(db1 db2 db3);
my $stuck = $server->status('keeper_pid', 'db1');
kill 'STOP', $stuck;
is($server->error('SELECT snowflake_nextval()', 'db4'), '', 'a keeper that is stuck does not starve another database');
kill 'CONT', $stuck;

$server->append_conf('postgresql.conf', "max_worker_processes = 0\nshared_preload_libraries = snowflake");
$server->restart;
like($server->error('SET snowflake.wait_timeout = 100; SELECT snowflake_nextval()', 'db1'), qr/53400: .*max_worker_processes/, 'with no worker slot, the error names the setting');

$server->append_conf('postgresql.conf', "max_worker_processes = 8\nmax_connections = 10\nmax_locks_per_transaction = 10");
$server->restart;
my $OVERFLOW = 'SELECT pg_advisory_xact_lock(n) FROM generate_series(1, 1000000) n';
like($server->error($OVERFLOW), qr/out of shared memory/, 'the lock table takes all spare shared memory');
ok($server->await_id('db1'), 'a preloaded library has its own');

done_testing();
