# The two editions together: clients of a plain registry, dumps each way, a subscriber, and layouts.
use strict;
use warnings;
use Application;
use Gateway;
use Plain;
use Test::More;

my $managed = Plain::server('managed');
my $own     = Server->launch('own', empty => 1);
$own->sql('CREATE ROLE owner LOGIN; CREATE ROLE app LOGIN');

sub with_extension {
    my ($name) = @_;
    $own->sql("CREATE DATABASE $name OWNER owner; ALTER DATABASE $name SET search_path = public, snowflake");
    $own->sql('CREATE SCHEMA snowflake; GRANT USAGE ON SCHEMA snowflake TO PUBLIC; CREATE EXTENSION snowflake SCHEMA snowflake', $name);
    return $name;
}

sub bootstrap { my @arguments = @_; return Job->start([ 'snowflake-bootstrap', @arguments ]) }

# A plain registry, beside another role's look-alike.
$managed->sql('CREATE DATABASE fake OWNER owner; GRANT CREATE ON DATABASE fake TO app');
my $LOOK_ALIKE = q{CREATE SCHEMA aaa; CREATE FUNCTION aaa._snowflake_plain_version() RETURNS text RETURN '1.1'};
$managed->sql($LOOK_ALIKE, 'fake', role => 'app');
like(bootstrap('status', '-d', $managed->connstr('fake'))->error, qr/is not installed/, "another role's schema is no registry");

my @registry = Plain::database($managed, 'registry');
my ($as_owner, $as_app) = map { $managed->connstr . " dbname=registry user=$_" } qw(owner app);
$managed->sql(q{GRANT CREATE ON DATABASE registry TO app;
    GRANT EXECUTE ON FUNCTION snowflake_acquire_lease, snowflake_heartbeat, snowflake_release_lease, snowflake_create_segment TO app}, @registry);
$managed->sql($LOOK_ALIKE, 'registry', role => 'app');
is(bootstrap(qw(claim --layout=leaf --node=2 -d), $as_owner)->output, 2, 'snowflake-bootstrap claims as the owner') for 1, 2;
like(bootstrap(qw(status -d), $as_app)->output, qr/state: +active/, 'reports');
is(bootstrap(qw(run --pool=2-3 --registry), $as_app, qw(-- printenv SNOWFLAKE_NODE_ID))->output, 3, 'and leases for a program');

my $shard = with_extension('shard');
is($own->sql(qq{
    SELECT snowflake_claim_node(pool => '[10,20)', registry => '$as_app', lease => '1 s');
    SELECT snowflake_current_layout() = 'leaf', verdict FROM snowflake_explain(snowflake_nextval());
    SELECT FROM snowflake_create_segment('orders', 100, 10);
    SELECT snowflake_segment_nextval('orders'), snowflake_sequence(snowflake_counter_nextval('c'), 'counter');
    CREATE TABLE old AS SELECT NULL::bigint AS id, timestamptz '2020-01-01' AS at;
    SELECT snowflake_backfill('old', 'id', 'at')}, $shard), "10\nt|leased\n100|1\n1", 'a server with the extension uses all of the protocol');
ok($managed->await(q{SELECT heartbeat_at > claimed_at + '1 s' FROM node_registry WHERE node_id = 10}, @registry), 'renews');
$own->sql('SELECT snowflake_release_node()', $shard);
ok($managed->await('SELECT released_at IS NOT NULL FROM node_registry WHERE node_id = 10', @registry), 'and releases');

my $application = Application->start($as_app, 'pool=30-39');
is($managed->sql('SELECT node_id, verdict FROM snowflake_explain(' . $application->ask('next') . ')', @registry),
    '30|leased', 'libsnowflakeid makes ids');
is($application->finish, '', 'and closes');
my $gateway = Gateway->launch($as_app, '--pool=40-49');
Server::wait_for('the gateway to be healthy', sub { $gateway->get('/healthz') =~ /^200/ });
like($gateway->get('/v1/ids?count=1'), qr/^200 .*"\d{19}"/, 'the gateway serves ids');
my $mark = $managed->sql('SELECT mark FROM snowflake_segments', @registry);
like($gateway->get('/v1/segments/orders?count=1'), qr/^200 .*"$mark"/, 'and segments');
is($gateway->stop, '', 'and stops');
is(bootstrap(qw(release -d), $as_owner)->error . $managed->status('state', @registry), 'unclaimed', 'snowflake-bootstrap releases');

sub move { my @databases = @_; return Job->start([ 'snowflake-change-edition', @databases ])->error }

my $first = with_extension('first');
$own->sql(q{
    SELECT snowflake_set_layout('twitter'), snowflake_claim_node(3), snowflake_claim_node(pool => '[4,9)');
    SELECT snowflake_create_segment('invoices'), snowflake_grant_segment('invoices', 'owner');
    GRANT EXECUTE ON FUNCTION snowflake_heartbeat TO app;
    SET ROLE owner;
    CREATE TABLE snowflake_of_our_own AS SELECT 1; COMMENT ON TABLE snowflake_of_our_own IS 'kept';
    CREATE TABLE orders (id serial PRIMARY KEY, layout snowflake_layout DEFAULT 'sonyflake');
    CREATE TABLE lines (id bigint DEFAULT snowflake_id(), order_id integer REFERENCES orders,
        made timestamptz GENERATED ALWAYS AS (snowflake_time(id, 'twitter')) STORED);
    CREATE INDEX ON lines (snowflake_node(id, 'twitter'));
    CREATE TABLE invoices (n bigint PRIMARY KEY DEFAULT snowflake_segment_nextval('invoices'), slug text DEFAULT snowflake_public_id());
    SELECT snowflake_adopt('orders');
    CREATE VIEW recent AS SELECT id, (snowflake_decode(id)).node_id FROM orders WHERE snowflake_between(id, '2020-01-01', 'infinity');
    ALTER TABLE lines ADD PRIMARY KEY (id)}, $first);
my $INSERT = 'INSERT INTO orders DEFAULT VALUES; INSERT INTO lines (order_id) SELECT id FROM orders;';
$own->sql("$INSERT INSERT INTO invoices DEFAULT VALUES; SELECT snowflake_counter_nextval('c'), snowflake_release_node()", $first);
$own->await('SELECT bool_and(released_at IS NOT NULL) FROM node_registry', $first);

my $STORED = q{
    SELECT id, layout, created_at, holder, verdict FROM orders, snowflake_explain(id) ORDER BY id;
    TABLE lines ORDER BY id; TABLE invoices; TABLE recent ORDER BY id; TABLE snowflake_history ORDER BY valid_from, node_id;
    SELECT snowflake_current_layout(), name, mark, users FROM snowflake_segments; TABLE snowflake_counter_days;
    SELECT *, obj_description(tableoid), has_function_privilege('app', 'snowflake_heartbeat'::regproc, 'EXECUTE') FROM snowflake_of_our_own};
my @second = Plain::database($managed, 'second');
$own->sql('ALTER TABLE invoices ALTER n DROP DEFAULT, ALTER slug DROP DEFAULT', $first);
is(move($own->connstr($first), $managed->connstr('second') . ' user=owner'), '', 'a dump moves to the plain edition');
is($managed->sql($STORED, @second), $own->sql($STORED, $first), 'with every table, the history and the layout');
like($managed->error($INSERT, @second), qr/55000/, 'and makes no id until it is claimed');
$managed->sql("SELECT snowflake_claim_node(3); $INSERT", @second);
like(move($own->connstr($first), $managed->connstr('second') . ' user=owner'), qr/NEW has granted a lease/, 'a database in use is no target');
like(move($own->connstr($first), $own->connstr('postgres')), qr/cannot find .* in NEW/, 'nor is one without snowflake');

# An ordinary dump of the plain edition, twice, so that the last two have the same oids.
my $source = $managed;
for my $name (qw(copy copy_of_copy)) {
    my $copy = Plain::server($name);
    $copy->sql('CREATE DATABASE second OWNER owner; ALTER DATABASE second SET search_path = public, snowflake');
    $copy->sql(Job->start([ 'pg_dump', '-d', $source->connstr('second') . ' user=owner' ])->output, @second);
    like($copy->error($INSERT, @second), qr/55000/, "$name: a restored dump refuses");
    like($copy->error('SELECT snowflake_claim_node(3)', @second), qr/55006/, "$name: the original keeps its node id");
    is($copy->error("SELECT snowflake_claim_node(); $INSERT", @second), '', "$name: another will do");
    $source = $copy;
}

$managed->sql('SELECT snowflake_release_node()', @second);
my $third = with_extension('third');
is(move($managed->connstr('second') . ' user=owner', $own->connstr($third)), '', 'a dump moves to the extension');
is($own->sql($STORED, $third), $managed->sql($STORED, @second), 'with all of it');

# A subscriber. Its own registry stays its own.
$own->sql(q{ALTER TABLE invoices ALTER n SET DEFAULT snowflake_segment_nextval('invoices'), ALTER slug SET DEFAULT snowflake_public_id()}, $third);
$own->sql("SELECT snowflake_claim_node(3); $INSERT CREATE PUBLICATION everything FOR ALL TABLES", $third);
my @follower = Plain::database($managed, 'follower');
$managed->sql(q{SELECT snowflake_set_layout('twitter'), snowflake_claim_node(3, holder => 'follower')}, @follower);
$managed->sql(Job->start([ qw(pg_dump --schema-only --no-publications -t public.* -d), $own->connstr($third) ])->output, @follower);
$managed->sql("CREATE SUBSCRIPTION s CONNECTION '${\ $own->connstr} dbname=$third' PUBLICATION everything", 'follower');
$managed->await(q{SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel}, 'follower');
$own->sql("SELECT snowflake_claim_node(5), snowflake_close_registry('0'); $INSERT INSERT INTO invoices DEFAULT VALUES", $third);
my $ROWS = 'SELECT (SELECT max(snowflake_time(id)) FROM orders) || (SELECT max(n) FROM invoices)::text';
ok($managed->await("SELECT ($ROWS) = '${\ $own->sql($ROWS, $third)}'", @follower), 'a subscriber follows all tables, and decodes');
is($managed->sql('SELECT node_id, holder, snowflake_node(snowflake_nextval()) FROM snowflake_history', @follower), '3|follower|3',
    'and takes no lease with them');

# Both read the same layouts, and refuse the same ones.
srand 1;
my @typed = (
    'time=41 node=10 sequence=12 epoch=2024-02-29T23:59:59.120+08:00 tick=10ms',
    'Tick = 2 seconds; TIME=30, sequence=8,datacenter=3 worker=9 epoch=0001-01-01 00:30 UTC',
    'time=47 sequence=16 epoch=1704067200000', 'time=9 sequence=2 node=30 epoch=9999-12-31 -0130 tick=3600s', ' Twitter,');
my @characters = (0 .. 9, split(//, '=:.,;+-TZs'), ' ', "\t", '');
for (1 .. 1500) {
    my $text = $typed[ rand 5 ];
    substr $text, rand length $text, rand 2, $characters[ rand @characters ] for 0 .. rand 2;
    push @typed, $text;
}
my $READ = q{
    CREATE FUNCTION pg_temp.read(typed text) RETURNS text LANGUAGE plpgsql AS $$ BEGIN
      RETURN concat(snowflake_layout_limits(typed), snowflake_decode(1999, typed), snowflake_max_id('2030-01-01', typed));
    EXCEPTION WHEN invalid_text_representation THEN RETURN 'refused'; END $$;
    SELECT t, pg_temp.read(t) FROM unnest(ARRAY[} . join(', ', map { "'$_'" } @typed) . ']) t; TABLE pg_temp.presets';
$READ = "CREATE TEMP VIEW presets AS SELECT * FROM snowflake_layouts(); $READ";
my @expected = split /\n/, $own->sql($READ, $third);
is_deeply([ split /\n/, $managed->sql($READ, @second) ], \@expected, 'layouts and presets are the same in both');
cmp_ok(scalar(grep { !/refused/ } @expected), '>', 100, 'and many were valid');

done_testing();
