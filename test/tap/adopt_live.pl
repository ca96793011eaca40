# Both forms of adoption under writers, open connections and a subscriber, and the manual's recipes.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->launch('main');
$server->sql('SELECT snowflake_claim_node(1); CREATE TABLE stop ()');
my $session = $server->session;

sub create_pair {
    my ($name) = @_;
    return $server->sql(qq{
        CREATE TABLE $name (id serial PRIMARY KEY, n int DEFAULT 0, item text) WITH (fillfactor = 10);
        CREATE TABLE ${name}_child (parent int PRIMARY KEY REFERENCES $name, n int DEFAULT 0, item text) WITH (fillfactor = 10);
        CREATE TABLE ${name}_log (entry bigint);
        INSERT INTO $name (item) SELECT repeat('x', 300) FROM generate_series(1, 700);
        INSERT INTO ${name}_child TABLE $name;
        CREATE FUNCTION ${name}_log() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN INSERT INTO ${name}_log VALUES (NEW.id); RETURN NEW; END';
        CREATE TRIGGER log AFTER UPDATE ON $name FOR EACH ROW EXECUTE FUNCTION ${name}_log()});
}

sub adopt {
    my @arguments = @_;
    return Job->start([ 'snowflake-adopt', '-d', $server->connstr('postgres'), @arguments ]);
}

create_pair('crossed');
$session->query_safe('UPDATE crossed SET n = 1 WHERE id = 1; BEGIN; UPDATE crossed_child SET n = 1 WHERE parent = 1');
my $job = $server->spawn(q{SELECT FROM snowflake_adopt('crossed')});
$server->await('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
$session->query_safe('UPDATE crossed SET n = 2 WHERE id = 1; COMMIT');
is($job->error, '', 'the offline form gives way to a writer that takes the child first, and tries again');
is($session->query_safe('UPDATE crossed SET n = 3 WHERE id = 1 RETURNING n'), 3, 'a connection that has fired a trigger goes on');

create_pair('busy');
$server->sql('CREATE PUBLICATION feed FOR TABLE busy; CREATE DATABASE copy');
$server->sql(q{SELECT pg_create_logical_replication_slot('feed', 'pgoutput')});
$server->sql(q{CREATE TABLE busy (id bigint PRIMARY KEY, n int, item text);
    CREATE SUBSCRIPTION feed CONNECTION '} . $server->connstr . q{ dbname=postgres' PUBLICATION feed WITH (create_slot = false)}, 'copy');
$job = adopt(qw(--dry-run busy));
ok($job->error, 'a publication is an obstacle until it is accepted');
$server->sql($job->stdout =~ /Run (ALTER TABLE .*) there first/, 'copy');

$session->query_safe('BEGIN; TABLE stop; SELECT FROM busy_child LIMIT 1');
$job = adopt(qw(--lock-timeout=50ms --move-columns --accept=feed busy));
ok(Server::wait_for('a retry', sub { $job->stdout =~ /will try again: could not lock public.busy_child.*process \d+/ }),
    'the online form names what is in its way');
my @writers = map {
    $server->load(qq{\\set id random($_->[0], $_->[0] + 349)
        BEGIN; $_->[1]; $_->[2]; COMMIT;
        WITH made AS (INSERT INTO busy (n) VALUES (0) RETURNING id) INSERT INTO busy_child (parent) TABLE made;
        SELECT 1 / (count(*) - 1) FROM stop}, qw(-c 1 -R 200 -T 600))
} ([ 1, 'UPDATE busy SET n = n + 1 WHERE id = :id', 'UPDATE busy_child SET n = n + 1 WHERE parent = :id' ],
    [ 351, 'UPDATE busy_child SET n = n + 1 WHERE parent = :id', 'UPDATE busy SET n = n + 1 WHERE id = :id' ]);
$server->await('SELECT count(*) > 10 FROM busy_log');
$session->query_safe('COMMIT');
is($job->error, '', 'and converts under writers that take the tables in both orders');
$server->await('SELECT count(*) > 0 FROM busy WHERE id > 1e15');
$server->sql('INSERT INTO stop DEFAULT VALUES');
is_deeply([ map { $_->error =~ /ERROR: +(.*)/g } @writers ], [ ('division by zero') x 2 ], 'none of which fails');
is( $server->sql(q{SELECT count(*) FILTER (WHERE p.n IS DISTINCT FROM c.n), sum(p.n) = (SELECT count(*) FROM busy_log)
        FROM busy p FULL JOIN busy_child c ON parent = id}), '0|t', 'or loses an update');
my $SUMS = q{SELECT concat_ws(' ', count(*), sum(id), sum(n)) FROM busy};
ok($server->await("SELECT ($SUMS) = '" . $server->sql($SUMS) . q{'}, 'copy'), 'and a subscriber that took the advice follows');
$server->sql('DROP SUBSCRIPTION feed', 'copy');
$session->quit;

my $MANUAL = slurp_file("$ENV{SNOWFLAKE_TREE}/docs/migrating.md");
sub recipe { my ($heading) = @_; return ($MANUAL =~ /^## $heading\n(.*?)^## /ms)[0] =~ /^```pgsql\n(.*?)^```/gms }

$server->sql('CREATE DATABASE instagram');
$server->sql(q{
    CREATE EXTENSION snowflake;
    CREATE SEQUENCE counter;
    CREATE FUNCTION next_id() RETURNS bigint LANGUAGE sql AS $$
      SELECT (((extract(epoch FROM clock_timestamp()) * 1000)::bigint - 1314220021721 - 1000) << 23) | (5 << 10) | (nextval('counter') % 1024)$$;
    CREATE TABLE photos (id bigint PRIMARY KEY DEFAULT next_id());
    INSERT INTO photos DEFAULT VALUES}, 'instagram');
$server->sql(recipe('From an Instagram-style function'), 'instagram');
my $CONTINUES = q{INSERT INTO %1$s DEFAULT VALUES;
    SELECT count(*), string_agg(DISTINCT snowflake_node(id)::text, ''), bool_and(snowflake_time(id) > now() - interval '1 hour') FROM %1$s};
is($server->sql(sprintf($CONTINUES, 'photos'), 'instagram'), '2|5|t', 'the Instagram recipe continues the old ids');

# What pgEdge's extension leaves: its setting, its default, and an identity that was cleared by hand.
my $edge = Server->launch('edge', empty => 1);
$edge->append_conf('postgresql.auto.conf', 'snowflake.node = 1');
$edge->restart;
$edge->sql(q{
    CREATE SCHEMA snowflake;
    CREATE FUNCTION snowflake.nextval(regclass) RETURNS bigint LANGUAGE sql
      AS $$SELECT (((extract(epoch FROM now() - timestamptz '2023-01-01Z') * 1000)::bigint - 1000) << 22) | (1 << 12)$$;
    CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, placed timestamptz);
    UPDATE pg_attribute SET attidentity = '' WHERE attrelid = 'orders'::regclass AND attname = 'id';
    ALTER TABLE orders ALTER id SET DEFAULT snowflake.nextval('orders_id_seq');
    INSERT INTO orders DEFAULT VALUES;
    CREATE DATABASE hasty TEMPLATE postgres});
like($edge->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_set_layout('pgedge'), snowflake_claim_node(2);
    SELECT note FROM snowflake_adopt('orders')}, 'hasty'), qr/a dump will not restore/, 'a cleared identity is adopted, with a warning');
my ($removal, $adoption) = recipe(q{From pgEdge's extension});
$edge->sql($removal =~ s/DROP EXTENSION snowflake/DROP FUNCTION snowflake.nextval/r);
$edge->restart;
$edge->sql($adoption);
is($edge->sql(sprintf $CONTINUES, 'orders'), '2|1|t', 'the pgEdge recipe continues the old ids');
is($edge->sql(q{SELECT count(*) FROM pg_file_settings WHERE name = 'snowflake.node'}), 0, 'and removes its setting');
like($edge->error(q{INSERT INTO orders SELECT id + 1, snowflake_time(id) FROM orders LIMIT 1;
    CREATE TABLE old AS SELECT NULL::bigint AS id, placed FROM orders WHERE placed IS NOT NULL;
    SELECT snowflake_backfill('old', 'id', 'placed')}), qr/53400.*before its first lease/s, "a backfill keeps off the old generator's time");
$edge->sql('CREATE DATABASE restored');
is($edge->error(Job->start([ 'pg_dump', '-d', $edge->connstr('postgres') ])->output, 'restored'), '', 'and the dump restores');

done_testing();
