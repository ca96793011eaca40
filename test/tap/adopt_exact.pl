# snowflake-adopt gives a concurrent statement the right result or an error, or refuses beforehand.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(append_to_file);
use Server;
use Test::More;

my $server = Server->launch('main', conf => 'autovacuum = off');
$server->sql('SELECT snowflake_claim_node()');
my $session = $server->session;

sub adopt {
    my @arguments = @_;
    return Job->start([ 'snowflake-adopt', '-d', $server->connstr('postgres'), @arguments ]);
}

# Returns what a refused run prints.
sub refusal {
    my @arguments = @_;
    my $job       = adopt(@arguments);
    return $job->finish >> 8 == 1 ? $job->stdout : '';
}

sub await_line {
    my ($job, $pattern) = @_;
    Server::wait_for("$pattern", sub { !$job->is_running || $job->stdout =~ $pattern });
    return $job->stdout =~ $pattern;
}

sub create_pair {
    my ($name) = @_;
    return $server->sql(qq{
        CREATE TABLE $name (balance int DEFAULT 0, id serial PRIMARY KEY);
        CREATE TABLE ${name}_ledger (amount int, account int REFERENCES $name);
        INSERT INTO $name SELECT FROM generate_series(1, 1000);
        INSERT INTO ${name}_ledger SELECT 1, id FROM $name});
}

subtest 'an old snapshot' => sub {
    create_pair('accounts');
    my $pid = $session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_backend_pid()');
    my $job = adopt('accounts');
    ok(await_line($job, qr/waiting for .*process $pid\b/), 'is waited for, by name');
    is($session->query_safe('SELECT count(account) FROM accounts_ledger; COMMIT'), 1000, 'and sees its keys');
    is($job->error, '', 'then the run ends');
};

subtest 'a writer whose snapshot is older than the swap of a small table' => sub {
    create_pair('small');
    $server->sql(q{
        CREATE FUNCTION gate() RETURNS event_trigger LANGUAGE plpgsql
          AS $$BEGIN PERFORM pg_advisory_xact_lock(7) WHERE current_query() ~ 'SET DEFAULT'; END$$;
        CREATE EVENT TRIGGER gate ON ddl_command_end EXECUTE FUNCTION gate()});
    $session->query_safe('SELECT pg_advisory_lock(7)');
    my $job = adopt(qw(--lock-timeout=10min small));
    $server->await(q{SELECT count(*) = 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted});
    my $writer = $server->spawn('BEGIN ISOLATION LEVEL REPEATABLE READ; UPDATE small SET balance = 1 WHERE id = 5 RETURNING id; COMMIT');
    $server->await('SELECT count(*) = 2 FROM pg_locks WHERE NOT granted');
    $session->query_safe('SELECT pg_advisory_unlock(7)');
    is($writer->output . $job->error, 5, 'finds its row');
    $server->sql('DROP FUNCTION gate CASCADE');
};

$server->sql(q{
    CREATE TABLE teams (id serial PRIMARY KEY); CREATE TABLE members (team int REFERENCES teams, rank int);
    INSERT INTO teams DEFAULT VALUES; INSERT INTO members VALUES (1, 500);
    CREATE FUNCTION me() RETURNS members LANGUAGE plpgsql AS 'DECLARE m members; BEGIN SELECT * INTO m FROM members; RETURN m; END';
    CREATE VIEW my_team AS SELECT (me()).team; CREATE VIEW my_rank AS SELECT (me()).rank;
    CREATE POLICY mine ON teams USING (id = (me()).team)});
is(adopt(qw(--move-columns teams))->error, '', 'fields of a result that are read by name are no obstacle');
is($server->sql(q{SELECT * FROM my_team, my_rank; SELECT qual FROM pg_policies WHERE policyname = 'mine'}),
    "1|500\n(id = (me()).team)", 'and keep their values');

$server->backup('base');
my $standby = Server->launch('standby', from => [ $server, 'base', has_streaming => 1 ],
    conf => "max_standby_streaming_delay = 0\nwal_receiver_status_interval = 1");
for my $feedback (qw(off on)) {
    $standby->sql("ALTER SYSTEM SET hot_standby_feedback = $feedback; SELECT pg_reload_conf()");
    create_pair("far_$feedback");
    $server->wait_for_catchup($standby);
    my $report = $feedback eq 'off' && $standby->spawn('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(600)');
    my $reader = $feedback eq 'on' && $standby->session;
    $reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1') if $reader;
    $standby->await(q{SELECT count(backend_xmin) > 0 FROM pg_stat_activity WHERE pid <> pg_backend_pid()});
    $server->await('SELECT backend_xmin IS NOT NULL FROM pg_stat_replication') if $reader;
    my $job = adopt("far_$feedback");
    if ($reader) {
        ok(await_line($job, qr/waiting for .*the standby of process/), 'a report on a standby with feedback is waited for');
        is($reader->query_safe('SELECT count(account) FROM far_on_ledger; COMMIT'), 1000, 'and sees its keys');
        $reader->quit;
    }
    is($job->error, '', "feedback $feedback: the run ends");
    like($report->error, qr/conflict with recovery/, 'a report on a standby without feedback gets an error') if !$reader;
}
$standby->stop;

$server->sql(q{
    CREATE TABLE orders (item text, id serial PRIMARY KEY);
    CREATE TABLE lines (order_id int REFERENCES orders ON DELETE CASCADE, quantity int);
    CREATE TABLE unused (order_id int REFERENCES orders, quantity int);
    CREATE TABLE audit (action text, order_id bigint, quantity int);
    INSERT INTO orders SELECT FROM generate_series(1, 500);
    INSERT INTO lines SELECT id, 3 FROM orders;
    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
      INSERT INTO audit SELECT 'U', n.* FROM new_table n; RETURN NULL; END$$;
    CREATE TRIGGER audit AFTER UPDATE ON lines REFERENCING NEW TABLE AS new_table EXECUTE FUNCTION audit()});
like(refusal(qw(--force orders)), qr/obstacle: The columns of public.lines would be in the order \(quantity, order_id\)/,
    'not even --force moves a column');
like(refusal(qw(--move-columns orders)), qr/obstacle: Function public.audit\(\), run by trigger audit on public.lines: line 2/,
    'a trigger that copies rows by position is named');
$server->sql('DROP TRIGGER audit ON lines; ALTER TABLE lines REPLICA IDENTITY FULL; CREATE PUBLICATION feed FOR TABLE lines');
like(refusal(qw(--move-columns --force orders)), qr/public.lines is replicated and has no primary key/, 'a replicated table needs a key');
$server->sql(q{
    DROP PUBLICATION feed;
    CREATE TABLE events (day int, order_id int REFERENCES orders ON DELETE CASCADE) PARTITION BY LIST (day);
    CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
    CREATE TABLE events_2 PARTITION OF events DEFAULT;
    INSERT INTO events SELECT 1, id FROM orders;
    CREATE TRIGGER counted AFTER DELETE ON events EXECUTE FUNCTION suppress_redundant_updates_trigger()});
like(refusal(qw(--move-columns --force orders)), qr/statement trigger counted of public.events/, 'a cascade must not pass a trigger by');

# The move waits behind the last step before the fill, and so is under way when the fill meets its row.
$server->sql(q{
    DROP TRIGGER counted ON events;
    CREATE TABLE commands (tag text);
    CREATE FUNCTION tally() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN
      INSERT INTO public.commands VALUES (TG_TAG);
      PERFORM pg_advisory_xact_lock(7) WHERE current_query() ~ 'check the twins of public.orders';
    END$$;
    CREATE EVENT TRIGGER tally ON ddl_command_end EXECUTE FUNCTION tally()});
$session->query_safe('SELECT pg_advisory_lock(7)');
my $job = adopt(qw(--move-columns --lock-timeout=10min orders));
$server->await('SELECT count(*) = 1 FROM pg_locks WHERE NOT granted');
$session->query_safe('BEGIN; UPDATE events SET day = 2 WHERE order_id = 9; SELECT pg_advisory_unlock(7)');
$server->await(q{SELECT count(*) = 1 FROM pg_locks WHERE NOT granted AND locktype = 'transactionid'});
$session->query_safe('COMMIT');
is($job->error, '', 'the fill goes on when a row moves to another partition');
is($server->sql(q{SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'unused'::regclass AND attnum > 0}),
    'order_id quantity', 'an empty table keeps its order');

my @commands;
for my $rows (1, 20000) {
    $server->sql("CREATE TABLE t$rows (id serial PRIMARY KEY); INSERT INTO t$rows SELECT FROM generate_series(1, $rows); TRUNCATE commands");
    adopt("t$rows")->output;
    push @commands, $server->sql('SELECT count(*) FROM commands');
}
is($commands[1], $commands[0], 'the number of DDL commands does not grow with the table');

subtest 'a whole schema' => sub {
    $server->sql(q{
        DROP FUNCTION tally CASCADE;
        CREATE SCHEMA app;
        SET search_path = app;
        CREATE TABLE django_migrations (id serial PRIMARY KEY);
        CREATE TABLE auth_user (id serial PRIMARY KEY);
        CREATE TABLE users (id serial PRIMARY KEY);
        CREATE TABLE groups (id serial PRIMARY KEY);
        CREATE TABLE memberships (id serial PRIMARY KEY, member int REFERENCES users, "group" int REFERENCES groups);
        CREATE TABLE user_emails (user_id int, group_id int);
        INSERT INTO users DEFAULT VALUES;
        INSERT INTO memberships (member) VALUES (1)});
    like(refusal('--schema=app'), qr/obstacle: app.user_emails.user_id .*\nNamed like a reference: 2\z/s, 'has obstacles, and counts them');
    my $output = adopt(qw(--schema=app --also-suggested --accept=app.user_emails.group_id))->output;
    like($output, qr/skipped app.auth_user: Django fixes.*^3 converted, 0 with nothing to do, 3 skipped/ms, "leaves out Django's tables");
    is(() = $output =~ /^  fill app.memberships/gm, 1, 'fills a table once for three keys');
    is( $server->sql(q{SELECT string_agg(table_name || '.' || column_name, ' ' ORDER BY table_name) FROM information_schema.columns
            WHERE table_schema = 'app' AND data_type = 'integer'}),
        'auth_user.id django_migrations.id user_emails.group_id', 'widens what was suggested and not accepted');
    is($server->sql(q{SELECT count(*) FROM snowflake_checkup() WHERE problem ~ 'app\.'}), 0, 'and leaves the checkup nothing to report');

    $server->sql(q{
        CREATE ROLE tenant LOGIN;
        CREATE SCHEMA rented AUTHORIZATION tenant CREATE TABLE things (id serial PRIMARY KEY);
        CREATE TABLE app.imports (thing_id int)});
    like(refusal(qw(--username=tenant --schema=rented --also-suggested)), qr/--accept=app.imports.thing_id/,
        "names a suggested column that is another role's");
};

subtest 'a pooler' => sub {
    my $directory = PostgreSQL::Test::Utils::tempdir_short();
    my ($host, $port, $user) = ($server->host, $server->port, $server->sql('SELECT current_user'));
    append_to_file("$directory/users", qq{"$user" ""\n});
    append_to_file("$directory/pgbouncer.ini", <<~"INI");
        [databases]
        one = host=$host port=$port dbname=postgres pool_mode=transaction pool_size=1
        many = host=$host port=$port dbname=postgres pool_mode=transaction
        session = host=$host port=$port dbname=postgres pool_mode=session
        [pgbouncer]
        unix_socket_dir = $directory
        listen_port = $port
        auth_type = trust
        auth_file = $directory/users
        INI
    my $pgbouncer = Job->start([ '/usr/sbin/pgbouncer', "$directory/pgbouncer.ini" ]);
    Server::wait_for('pgbouncer to listen', sub { $pgbouncer->stderr =~ /process up/ });
    my @through  = ('-h', $directory, '-p', $port, '-d');
    my $settings = sub {
        Job->start([ qw(psql -XAt), @through, 'one', '-c',
            q{SELECT name, setting FROM pg_settings UNION ALL SELECT locktype, mode FROM pg_locks WHERE locktype = 'advisory'} ])->output;
    };
    create_pair('pooled');
    my $before = $settings->();
    like(Job->start([ 'snowflake-adopt', @through, qw(one --dry-run pooled) ])->output, qr/1 would be converted/, 'lets a dry run through');
    like(Job->start([ 'snowflake-adopt', @through, $_, 'pooled' ])->error, qr/transaction pooler/, "but no real one: $_") for qw(one many);
    is($settings->(), $before, 'and nothing is left on its connection');
    is(Job->start([ 'snowflake-adopt', @through, qw(session pooled) ])->error, '', 'session mode works');
    $pgbouncer->signal('TERM');
    $pgbouncer->finish;
};

subtest 'with snowflake_sequences' => sub {
    $server->sql('CREATE DATABASE kinds');
    $server->sql(q{
        CREATE EXTENSION snowflake_sequences CASCADE;
        SELECT snowflake_claim_node();
        CREATE TABLE a (id serial PRIMARY KEY);
        CREATE TABLE b (id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY);
        CREATE TABLE c (id serial PRIMARY KEY);
        CREATE TABLE d (id int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY);
        CREATE TABLE always (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
        CREATE TABLE child (a int REFERENCES a, b int REFERENCES b);
        INSERT INTO a DEFAULT VALUES;
        INSERT INTO b DEFAULT VALUES;
        SELECT snowflake_adopt('c'), snowflake_adopt('d')}, 'kinds');
    my @kinds = ('-d', $server->connstr('kinds'), '--schema=public');
    like(refusal(@kinds), qr/always.id is GENERATED ALWAYS/, 'GENERATED ALWAYS is refused beforehand');
    like(adopt(@kinds, '--exclude=always')->output, qr/^2 converted, 2 with nothing to do/m, 'a key of kind snowflake counts as adopted');
    is($server->sql("INSERT INTO $_ DEFAULT VALUES RETURNING id > 1e15 AND id = currval('${_}_id_seq')", 'kinds'),
        't', "$_ gets new ids from its sequence") for qw(a b c d);
};

$server->sql('CREATE TABLE hurried (id serial PRIMARY KEY); INSERT INTO hurried SELECT FROM generate_series(1, 1000)');
SKIP: {
    skip 'these came with PostgreSQL 18', 5 if $server->sql('SHOW server_version_num') < 180000;
    $server->sql(q{
        CREATE EXTENSION btree_gist;
        CREATE TABLE stays (room int REFERENCES hurried, during daterange, PRIMARY KEY (room, during WITHOUT OVERLAPS));
        CREATE TABLE sparse (room int REFERENCES hurried);
        INSERT INTO stays VALUES (1, '[2020-01-01,)');
        INSERT INTO sparse VALUES (NULL);
        ALTER TABLE sparse ADD NOT NULL room NOT VALID;
        ALTER TABLE hurried ADD CONSTRAINT lax CHECK (id < 0 OR id IS NULL) NOT ENFORCED;
        COMMENT ON CONSTRAINT hurried_id_not_null ON hurried IS 'kept'});
    my $refusal = refusal(qw(--move-columns --force hurried));
    like($refusal, qr/stays has the exclusion constraint/,  'WITHOUT OVERLAPS is refused beforehand');
    like($refusal, qr/sparse has the NOT NULL constraint/, 'and so is a NOT VALID NOT NULL');
    my $KEPT = q{SELECT conname, conenforced, obj_description(oid) FROM pg_constraint WHERE conrelid = 'hurried'::regclass ORDER BY 1};
    my $kept = $server->sql($KEPT);
    is($server->sql("BEGIN; DROP TABLE stays; SELECT count(*) > 0 FROM snowflake_adopt('hurried'); $KEPT; ROLLBACK"),
        "t\n$kept", 'the offline form keeps NOT ENFORCED and the comment of a NOT NULL');
    $server->sql('DROP TABLE stays, sparse');
    $server->sql(q{
        CREATE SEQUENCE dawdles;
        CREATE FUNCTION dawdle() RETURNS event_trigger LANGUAGE plpgsql
          AS $$ BEGIN PERFORM pg_sleep(3) WHERE nextval('public.dawdles') = 1; END $$;
        CREATE EVENT TRIGGER dawdle ON ddl_command_start EXECUTE FUNCTION dawdle()});
    {
        local $ENV{PGOPTIONS} = '-c transaction_timeout=2s';
        $job = adopt('hurried');
    }
    is($job->error, '', 'transaction_timeout does not end a run');
    is($server->sql($KEPT), $kept, 'and the online form keeps both too');
}

$session->quit;
done_testing();
