# From each real release to this version: the library first, and then ALTER EXTENSION snowflake UPDATE.
use strict;
use warnings;
use Installation;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $TREE   = $ENV{SNOWFLAKE_TREE};
my $INSERT = 'INSERT INTO t DEFAULT VALUES RETURNING id';
my $ASKS   = qr/55000: extension "snowflake" must be updated.*ALTER EXTENSION snowflake UPDATE/s;
my $LEASE  = 'SELECT node_id, valid_from FROM node_registry WHERE released_at IS NULL AND valid_until > now()';
my $STORED = q{
    SELECT f.id, f.snowflake_decode = snowflake_decode(f.id)::text, holder, verdict
    FROM first_rows f, snowflake_explain(f.id) ORDER BY 1;
    SELECT node_id, valid_from FROM snowflake_history ORDER BY valid_from LIMIT 3;
    SELECT pool, lease, max FROM ours;
    SELECT count(*) FROM plan WHERE rewrites; SELECT count(*) FROM exact_plan WHERE rewrites;
    SELECT verdict FROM explained; SELECT verdict, ids FROM audited; SELECT verdict, ids FROM kept_audit;
    SELECT pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid) FROM pg_policy;
    BEGIN; SET ROLE app; INSERT INTO checked SELECT min(id) FROM checked RETURNING is_judged; ROLLBACK;
    SELECT verdict_of(id) FROM first_rows; SELECT reloptions FROM pg_class WHERE relname = 'explained';
    SELECT string_agg(DISTINCT proname, ' ') FROM pg_proc, aclexplode(proacl) WHERE grantee = 'app'::regrole};

sub make_old_data {
    my ($server) = @_;
    return $server->sql(q{
        CREATE ROLE app LOGIN;
        SELECT snowflake_claim_node(3), snowflake_claim_node(pool => '[3,9)');
        SELECT snowflake_create_segment('invoices'), snowflake_grant_segment('invoices', 'app');
        CREATE TABLE t (
          id bigint PRIMARY KEY DEFAULT snowflake_nextval(),
          invoice bigint UNIQUE DEFAULT snowflake_segment_nextval('invoices'),
          count bigint UNIQUE DEFAULT snowflake_counter_nextval('c'));
        INSERT INTO t SELECT FROM generate_series(1, 3);
        CREATE TABLE first_rows AS SELECT id, snowflake_decode(id)::text FROM t;
        CREATE TABLE dated AS SELECT NULL::bigint AS id, timestamptz '2025-01-01' AS at;
        SELECT snowflake_backfill('dated', 'id', 'at', '[8,9)');
        CREATE VIEW ours AS SELECT s.*, (SELECT count(*) FROM snowflake_history) AS leases,
          (SELECT max(g.name) FROM snowflake_segments g), snowflake_time(1) FROM snowflake_status s;
        CREATE VIEW whole_rows AS SELECT to_jsonb(r) FROM node_registry r;
        CREATE TABLE legacy (id serial PRIMARY KEY);
        CREATE VIEW plan AS SELECT * FROM snowflake_adopt('legacy', dry_run => true);
        CREATE VIEW exact_plan AS SELECT * FROM snowflake_adopt('legacy', 'id'::name, true);
        CREATE VIEW explained WITH (security_barrier) AS SELECT e.* FROM first_rows, snowflake_explain(id) e;
        CREATE VIEW audited AS SELECT * FROM snowflake_audit('first_rows', 'id');
        CREATE MATERIALIZED VIEW kept_audit AS SELECT * FROM snowflake_audit('first_rows', 'id');
        CREATE TABLE checked (id bigint CHECK ((snowflake_explain(id)).verdict <> ''),
          is_judged boolean DEFAULT ((snowflake_explain(1)).verdict IS NOT NULL));
        INSERT INTO checked SELECT id FROM first_rows;
        ALTER TABLE checked ENABLE ROW LEVEL SECURITY; GRANT ALL ON checked TO app;
        CREATE POLICY known ON checked USING ((snowflake_explain(id)).verdict <> '') WITH CHECK ((snowflake_explain(id)).node_id = 3);
        GRANT pg_monitor TO app;
        CREATE FUNCTION verdict_of(id bigint) RETURNS text RETURN (snowflake_explain(id)).verdict;
        GRANT EXECUTE ON FUNCTION snowflake_acquire_lease TO app});
}

sub restore {
    my ($server, $database, $sql) = @_;
    $server->sql("CREATE DATABASE $database");
    return Job->start([ $server->psql_command($database), qw(-1 -f -) ], $sql)->error;
}

sub before_the_update {
    my ($server, $version) = @_;
    if ($version ne '1.1') {
        return like($server->error($INSERT), $ASKS, 'a database of an earlier release asks for the update');
    }
    is($server->error($INSERT), '', 'a database of the previous release goes on making ids');
    is($server->error(q{SELECT ids.snowflake_claim_node(), ids.snowflake_nextval(), ids.snowflake_counter_nextval('c');
        SELECT ids.snowflake_release_node()}, 'untouched'), '', 'and claims and releases');
    like($server->error($_), $ASKS, "$_ asks for the update")
      for 'SELECT snowflake_explain(1)', q{SELECT snowflake_create_segment('new')}, 'DELETE FROM node_registry';
    my $lease = $server->sql($LEASE);
    is($server->errors_under_load($INSERT, sub { $server->sql('ALTER EXTENSION snowflake UPDATE') }), '',
        'no insert fails during the update');
    return is($server->sql($LEASE), $lease, 'which keeps the very lease');
}

sub update_from {
    my ($version) = @_;
    my $package = Installation->of($version);
    is( slurp_file("$TREE/src/schema/released/snowflake--$version.sql"),
        slurp_file("$ENV{SNOWFLAKE_WORK}/sources-$version/snowflake--$version.sql"), 'the frozen script is the one that it builds');
    my $server = $package->launch("from$version");
    make_old_data($server);
    $server->sql('CREATE DATABASE untouched; CREATE DATABASE granted');
    $server->sql('CREATE SCHEMA ids; CREATE EXTENSION snowflake SCHEMA ids', 'untouched');
    $server->sql('CREATE EXTENSION snowflake; GRANT ALL ON ALL FUNCTIONS IN SCHEMA public TO app', 'granted');
    my $granted = $server->dump_of('granted');
    my $dump    = $server->dump_of('postgres');
    my $dumped  = $server->sql($STORED);
    $server->sql('GRANT EXECUTE ON FUNCTION snowflake_explain(bigint), snowflake_audit(regclass, name),
        snowflake_adopt(regclass, name, boolean) TO app');
    my $stored = $server->sql($STORED);
    like($stored, qr/\|t\|.*leased\n.*\[3,9\)\|00:00:10\|invoices\n1\n1\n.*snowflake_explain\z/s, 'it has ids, leases, a claim and grants');

    my $running = $server->session;
    $running->query_safe($INSERT);
    $package->install('current');
    like($server->error($_), qr/55000.*replaced.*Restart the server/s, 'a replaced library says to restart')
      for $INSERT, 'ALTER EXTENSION snowflake UPDATE';
    like($running->query_safe($INSERT), qr/^\d+$/, 'and a connection that has the old one goes on');
    $running->quit;
    $server->restart;
    before_the_update($server, $version);

    $server->sql('ALTER EXTENSION snowflake UPDATE; REFRESH MATERIALIZED VIEW kept_audit');
    is($server->error($INSERT), '', 'ids are made after the update');
    is($server->sql($STORED), $stored, q{it keeps ids, history, the claim, segments, and users' views and grants});
    is($server->sql('SELECT count(DISTINCT count % 4294967296) = count(*) OR (min(count) >> 32) / 86400 <> (max(count) >> 32) / 86400 FROM t'),
        't', 'and no counter starts again');
    is(restore($server, 'again', $server->dump_of('postgres')), '', 'a dump made after it restores');
    $server->sql(q{SELECT snowflake_claim_node(pool => '[3,9)', lease => '10 s')}, 'again');
    is($server->sql($STORED, 'again'), $stored, 'with those views and grants');

    $server->sql('CREATE DATABASE fresh; CREATE DATABASE fresh_in_public');
    $server->sql('CREATE SCHEMA ids; CREATE EXTENSION snowflake SCHEMA ids', 'fresh');
    $server->sql('CREATE EXTENSION snowflake', 'fresh_in_public');
    $server->sql('ALTER EXTENSION snowflake UPDATE', 'untouched');
    is($server->differences('fresh', 'untouched'), '', 'an updated database has the objects, definitions and rights of a fresh one');
    like($server->differences('fresh_in_public', 'postgres'), qr/\A(only in postgres: function .*: right app=X.*\n?){4}\z/,
        q{and differs only by users' grants});

    is(restore($server, 'restored', $dump), '', 'its dump restores');
    is($server->sql('SELECT node_id FROM node_registry WHERE is_backfill UNION SELECT node_id FROM snowflake_past_leases WHERE is_backfill', $_),
        8, "$_ knows its backfill") for qw(postgres restored);
    $server->sql(q{SELECT snowflake_claim_node(pool => '[3,9)', lease => '10 s')}, 'restored');
    is($server->sql($STORED, 'restored'), $dumped, 'whole');
    is($server->error($INSERT, 'restored'), '', 'and takes new rows');
    is(restore($server, 'granted_again', "CREATE EXTENSION snowflake VERSION '$version';\n$granted\nALTER EXTENSION snowflake UPDATE"),
        '', 'a dump with grants on its helpers restores into that version, and is then updated');

    $server->sql('CREATE DATABASE stuck');
    like($server->error("CREATE EXTENSION snowflake VERSION '$version'; CREATE TABLE legacy (id serial PRIMARY KEY);
        CREATE MATERIALIZED VIEW kept_plan AS SELECT * FROM snowflake_adopt('legacy', 'id'::name, true) WITH NO DATA;
        ALTER EXTENSION snowflake UPDATE", 'stuck'), qr/2BP01.*materialized view public.kept_plan.*HINT: +Drop .* again/s,
        'what cannot be carried over is named');
    is($server->error('DROP MATERIALIZED VIEW kept_plan; ALTER EXTENSION snowflake UPDATE', 'stuck'), '', 'with a hint that works');

    $server->sql('CREATE DATABASE readme');
    $server->sql("CREATE EXTENSION snowflake VERSION '$version'; ALTER EXTENSION snowflake UPDATE", 'readme');
    is($server->error(slurp_file("$TREE/test/main_job.sql") =~ s/CREATE EXTENSION snowflake;//r
          . slurp_file("$TREE/test/main_job_check.sql"), 'readme'), '', q{the README's example runs after an update});

    $package->install($version);
    like($server->error($INSERT), $version eq '1.0' ? qr/entry size is wrong|does not match (?:the|size of) existing segment|different size/ : qr/55000.*replaced/,
        q{the old library keeps off this version's shared memory too});
    $server->stop('immediate');
    return;
}

sub with_a_subscriber {
    my $server = Server->launch('publisher', empty => 1);
    my @both   = qw(subscriber publisher);
    for my $database (@both) {
        $server->sql("CREATE DATABASE $database");
        $server->sql(q{CREATE EXTENSION snowflake VERSION '1.1'; CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval())}, $database);
    }
    $server->sql(q{SELECT snowflake_claim_node(3); CREATE PUBLICATION everything FOR ALL TABLES;
        SELECT pg_create_logical_replication_slot('s', 'pgoutput')}, 'publisher');
    $server->sql("CREATE SUBSCRIPTION s CONNECTION '${\ $server->connstr} dbname=publisher' PUBLICATION everything
        WITH (create_slot = false, copy_data = false)", 'subscriber');
    $server->sql('ALTER EXTENSION snowflake UPDATE', $_) for @both;
    $server->sql($INSERT, 'publisher');
    my $failure = sub { slurp_file($server->logfile) =~ /ERROR: +(.*)/ ? $1 : '' };
    Server::wait_for('the row', sub { $failure->() || $server->sql('TABLE t', 'subscriber') });
    return is($failure->(), '', 'replication goes on after both are updated');
}

plan skip_all => 'the releases are built from git history, and there is none' unless Installation::has('1.1');
subtest "from $_" => \&update_from, $_ for qw(1.0 1.1);
subtest 'with a subscriber' => \&with_a_subscriber;

done_testing();
