# snowflake-adopt ends where snowflake_adopt does, however it is interrupted.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->launch('main', conf => 'autovacuum = off');
$server->sql('CREATE ROLE owner LOGIN; CREATE DATABASE shop OWNER owner');
$server->sql('CREATE SCHEMA "Our Ids"; CREATE EXTENSION snowflake SCHEMA "Our Ids"; GRANT USAGE ON SCHEMA "Our Ids" TO owner', 'shop');
$server->sql(slurp_file("$ENV{SNOWFLAKE_TREE}/test/tap/lib/shop.sql"), 'shop', role => 'owner');
for my $name (qw(offline online)) {
    $server->sql("CREATE DATABASE $name TEMPLATE shop OWNER owner");
    $server->sql('SELECT "Our Ids".snowflake_claim_node(1)', $name);
}
my @online = ('online', role => 'owner');
my @ORDERS = qw(--move-columns --also loose.order_id orders);

sub adopt {
    my @arguments = @_;
    return Job->start([ 'snowflake-adopt', '-d', $server->connstr('online'), qw(-U owner), @arguments ]);
}

sub offline {
    my ($arguments) = @_;
    return $server->sql(qq{SELECT FROM "Our Ids".snowflake_adopt($arguments)}, 'offline', role => 'owner');
}

# The schema, with each table's columns in the order of their names.
sub schema {
    my ($database) = @_;
    my $dump = Job->start([ qw(pg_dump -s -n public -d), $server->connstr($database) ])->output;
    $dump =~ s{^(CREATE TABLE [^\n]*\n)(.*?)(?=\n\))}{my ($head, $list) = ($1, $2); $head . join "\n", sort split /,\n/, $list}gmse;
    return [ grep { !/^\\/ } split /\n/, $dump ];
}

sub rows {
    my ($database) = @_;
    return $server->sql(join(';', map { "SELECT md5(string_agg(to_jsonb(t)::text, '' ORDER BY to_jsonb(t))) FROM $_ t" }
        'orders', '"Order lines"', qw(notes events remarks tickets loose fired)), $database);
}

# From here on, each transaction of the program that changes the schema waits at its end for a pass.
# stop_after() hands out passes, and then kills the program in the middle of the next transaction.
$server->sql(q{
    CREATE SCHEMA gate;
    CREATE TABLE gate.passes AS SELECT 1000000 AS n, ''::text AS holder;
    CREATE FUNCTION gate.pass() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS $$
    BEGIN
      IF current_setting('application_name') = 'limited' THEN
        UPDATE gate.passes SET n = n - 1, holder = now()::text WHERE holder <> now()::text;
        PERFORM pg_sleep(600) FROM gate.passes WHERE n < 0;
      END IF;
    END $$;
    CREATE EVENT TRIGGER gate ON ddl_command_end EXECUTE FUNCTION gate.pass()}, 'online');
my $watcher = $server->session('online');

# Returns the program's output if it was killed, and nothing if it came to its end.
sub stop_after {
    my ($passes, @arguments) = @_;
    my $SLEEPER = q{FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND application_name = 'limited'};
    $watcher->query_safe("UPDATE gate.passes SET n = $passes");
    my $job = adopt('-d', $server->connstr('online') . ' application_name=limited', @arguments);
    Server::wait_for('a stop', sub { !$job->is_running || $watcher->query_safe("SELECT count(*) $SLEEPER") });
    if (!$job->is_running) {
        $job->output;
        return;
    }
    $job->signal('KILL');
    $job->finish;
    $watcher->query_safe("SELECT count(pg_terminate_backend(pid, 60000)) $SLEEPER");
    return $job->stdout;
}

my ($before, $rows) = (schema('online'), rows('online'));
my $flags = sub { my %seen = map { $_ => 1 } $_[0] =~ /(?<![\w-])(--[a-z][a-z-]+)/g; [ sort keys %seen ] };
my $manual = join '', map { slurp_file("$ENV{SNOWFLAKE_TREE}/docs/$_.md") } qw(reference migrating);
is_deeply($flags->(join '', $manual =~ /^## (?:snowflake-adopt|Converting online)(.*?)^## /gms),
    $flags->(adopt('--help')->output =~ /(.*)--version/s), 'the help and the manual name the same flags');
my $job = adopt(@ORDERS[ 1 .. $#ORDERS ]);
is($job->finish >> 8, 1, 'columns do not move unasked');
like($job->stdout, qr/public.orders would be in the order \(item, total, id, replaces\). Its twins are _snowflake_id, _snowflake_replaces/,
    'the obstacle gives the new order and the twins');
like($job->stdout, qr/ignored_columns \+= %w\[_snowflake_Order .*--move-columns.*snowflake_adopt\('public.orders', 'id'\), which keeps/s,
    'what to ignore, and the offline way');
like(adopt('--dry-run', @ORDERS)->output, qr/would swap.*Tables to fill: 6, with \d+ \w+\.\n1 would be converted/s, 'the dry run sums up');
is_deeply(schema('online'), $before, 'and changes nothing');

like(stop_after(2, @ORDERS), qr/add a twin of "Order"[^\n]*\z/, 'it is killed while it adds the twins');
like(stop_after(5, @ORDERS), qr/check the twins of public.orders\z/, 'and after a fill');
like($server->sql('SELECT problem FROM "Our Ids".snowflake_checkup()', 'online'), qr/has not finished.*orders\.id/, 'the checkup reports that');
like($server->error(q{SELECT "Our Ids".snowflake_adopt('orders')}, @online), qr/55006.*has begun/s,
    'the offline form keeps off an unfinished conversion');
is( $server->sql(q{BEGIN; UPDATE orders SET total = 1 WHERE id = 700; UPDATE events SET day = day WHERE order_id = 1;
        UPDATE "Order lines" SET line = 1 WHERE false; SELECT string_agg(name, ' ') FROM fired}, @online),
    'each_row late each_statement', "the application's updates still fire its triggers");
is( $server->sql(q{CREATE ROLE app; BEGIN; GRANT ALL ON orders, fired TO app; SET SESSION AUTHORIZATION app;
        SET snowflake_adopt.filling = on; UPDATE orders SET total = 1 WHERE id = 1; TABLE fired}, 'online'),
    'each_row', 'and no other role can pass for the fill');
adopt('--abort', 'orders')->output;
is_deeply(schema('online'), $before, '--abort leaves no trace');

# Each run gets one step further. After a build, one more pass drops the unfinished index.
my %stops;
for (my $passes = 12; my $output = stop_after($passes, @ORDERS);) {
    my ($step) = $output =~ /  (\w+)[^\n]*\z/;
    $stops{$step} = 1;
    like(adopt('--abort', 'orders')->error, qr/the swap is done/, 'after the swap there is no abort') if $step eq 'attach';
    $passes = $step =~ /build|mark|remove/ ? 2 : 1;
}
is(join(' ', sort keys %stops), 'analyze attach build check mark remove swap validate', 'it is killed in each kind of step');
offline(q{'orders', also => '{loose.order_id}'});
is_deeply(schema('online'), schema('offline'), 'and ends with the schema that the offline form makes');
is(rows('online'), $rows, 'with the same rows, and no trigger fired');
like($server->error('INSERT INTO events (order_id, day) VALUES (9999, 1)', @online), qr/23503/, 'a partitioned foreign key holds');
like($server->error('DELETE FROM events WHERE order_id = 7', @online), qr/23503/, 'and so does one to a partitioned table');
is($server->sql('SELECT count(*) FROM pg_constraint WHERE NOT convalidated AND conparentid = 0', @online), 0, 'all are valid');

my @jobs = map { adopt(qw(--widen-only --move-columns tickets)) } 1 .. 2;
is(join(' ', sort map { $_->output =~ /(\d) converted/ } @jobs), '0 1', 'of two runs at once, one does the work');
offline(q{'tickets', widen_only => true});
is_deeply(schema('online'), schema('offline'), '--widen-only keeps an identity');
is($server->sql('INSERT INTO tickets DEFAULT VALUES RETURNING id', @online), 705, 'which counts on');

$server->sql(q{
    CREATE TABLE booked (id serial PRIMARY KEY DEFERRABLE, item text) WITH (fillfactor = 10);
    INSERT INTO booked (item) SELECT item FROM orders}, @online);
$job = adopt('--schema=public');
is($job->finish >> 8, 1, '--schema fails if one table does');
like($job->stdout, qr/deferrable constraint booked_pkey.*offline with snowflake_adopt/s, 'and names the offline way for it');
is($server->sql('INSERT INTO tickets DEFAULT VALUES RETURNING id', @online), 707, 'before it changes any other');
like(adopt(qw(--schema=public --exclude=booked))->output, qr/^1 converted, 1 with nothing to do, 8 skipped$/m, '--exclude leaves it out');
is($server->sql(q{DROP TABLE booked; INSERT INTO tickets DEFAULT VALUES RETURNING id > 1e15}, @online), 't', 'and the others are converted');
offline(q{'tickets'});
is_deeply(schema('online'), schema('offline'), 'and has left no trace of the refused one');

for my $arguments ([], [qw(--schema=public orders)], [qw(--lock-timeout=0 orders)], [qw(--lock-timeout=250 orders)],
    [qw(--exclude=orders orders)], [qw(--pause=soon orders)], [qw(--wrong orders)]) {
    is(adopt(@$arguments)->finish >> 8, 2, "wrong usage: @$arguments");
}
like(adopt(qw(orders missing))->error, qr/relation "missing" does not exist/, 'a misspelt table');

# This stands in for a server on Windows.
$server->sql(q{
    ALTER FUNCTION pg_catalog.set_config RENAME TO real_set_config;
    CREATE FUNCTION pg_catalog.set_config(name text, value text, is_local boolean) RETURNS text LANGUAGE sql RETURN
      pg_catalog.real_set_config(name, CASE name WHEN 'client_connection_check_interval' THEN '-1' ELSE value END, is_local)
    }, 'online');
$server->sql('CREATE TABLE late (id serial PRIMARY KEY)', @online);
like(adopt('late')->output, qr/1 converted/, 'it runs on a server that refuses client_connection_check_interval');
$watcher->quit;
done_testing();
