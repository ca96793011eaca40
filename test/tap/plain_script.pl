# The plain edition's script as an ordinary migration, and what a restore does to its rights.
use strict;
use warnings;
use Plain;
use Test::More;

my $server = Plain::server('main');
my $script = Plain::script();
my $DRAW   = 'SELECT snowflake.snowflake_nextval() > 0';
my $count  = 0;

sub empty_database {
    my $name = 'db' . ++$count;
    $server->sql("CREATE DATABASE $name OWNER owner");
    return ($name, role => 'owner');
}

# As Supabase's CLI splits a migration: it knows quotes and comments, but ends BEGIN ATOMIC at any "end".
sub statements_of {
    my ($sql) = @_;
    return $sql =~ m{((?: --[^\n]* | '[^']*' | "[^"]*" | (?: (\$\w*\$) .*? \g{-1} ) | [^;] )*+;)}gsx;
}

my @db = empty_database();
is(scalar(grep { defined && /;\z/ } statements_of($script)), 1, 'the script is one statement');
like(Job->start([ $server->psql_command(@db), qw(-1 -c), 'CREATE TABLE t ()', qw(-f - -c), 'TABLE missing' ], $script)->error,
    qr/42P01/, q{inside a tool's transaction});
is($server->sql(q{SELECT to_regclass('t'), to_regnamespace('snowflake')}, @db), '|', 'nothing stays after a later failure');
my $failing = Job->start([ qw(psql -Xq -f - -d), $server->connstr($db[0]) . ' user=owner' ],
    $script =~ s/^(?=-- The triggers on this)/SELECT 1 \/ 0;\n/mr);
$failing->finish;
like($failing->stderr, qr/\A[^\n]*division by zero\n(.*\n){1,4}\z/, 'a failure half way is reported in a few lines');
is($server->sql(q{SELECT to_regnamespace('snowflake')}, @db), '', 'and leaves nothing, with a bare psql -f too');
my $SETTINGS = q{SELECT current_user, current_setting('search_path'), current_setting('lock_timeout'), current_setting('client_min_messages');};
my ($before, $after) = split /\n/, $server->sql("BEGIN; $script\n$SETTINGS COMMIT; BEGIN; RESET ROLE; $script\n$SETTINGS COMMIT", @db);
is($_, $server->sql($SETTINGS, @db), q{the rest of the tool's transaction keeps its settings}) for $before, $after;
unlike($server->dump_of($db[0]), qr/BEGIN ATOMIC/, 'a dump has nothing that splitters cut in two');

my @other = empty_database();
$server->sql("$script SELECT snowflake.snowflake_claim_node(7, lanes => 1), snowflake.snowflake_configure('max_lease', '1 h')", @other);
$server->sql('SELECT snowflake.snowflake_claim_node(8, lanes => 4)', @db);
is($server->dump_of($db[0], '-s'), $server->dump_of($other[0], '-s'), q{a database's schema does not depend on its claim});

is($server->sql(q{SELECT snowflake.snowflake_current_layout() = 'default', layout <> 'Default' FROM snowflake.snowflake_status}, @db),
    't|f', 'layouts compare as layouts with the schema off the path');
like($server->error("SELECT snowflake.snowflake_configure('max_clock_skew', $_)", @db), qr/22023.*needs a unit/, "$_ is no setting")
  for q{'5000'}, '5000', q{' 1m'};
is($server->sql(q{SELECT snowflake.snowflake_configure('MAX_LEASE', '1min'), snowflake.snowflake_configure('clock_tolerance', '0'),
        snowflake.snowflake_configure('snowflake.wait_timeout', interval '2 s'), snowflake.snowflake_configure('max_clock_skew', NULL) \gset
    SELECT string_agg(value::text, ' ' ORDER BY name) FROM snowflake.snowflake_settings}, @db),
    '00:00:00 30 days 00:00:05 00:01:00 00:00:02', 'names take any letter case, and values the units of the extension');

my $CHECKUP = 'SELECT severity, problem FROM snowflake.snowflake_checkup()';
is($server->sql($CHECKUP, $db[0], role => 'app'), '', 'a healthy database has no finding');
$server->sql('GRANT ALL ON ALL SEQUENCES IN SCHEMA snowflake TO app; GRANT EXECUTE ON FUNCTION snowflake.snowflake_heartbeat TO app', @db);
like($server->sql($CHECKUP, @db), qr/\Awarning\|app may change snowflake._snowflake_checkpoints/, 'the checkup finds a blanket grant');
$server->sql($script, @db);
is($server->sql("$CHECKUP; SELECT has_function_privilege('app', 'snowflake.snowflake_heartbeat'::regproc, 'EXECUTE')", @db),
    't', 'the script takes it back, and keeps the grants of the manual');

my $without_rights = $server->dump_of($db[0], '--no-acl');
for my $cure ($script, 'SELECT snowflake.snowflake_claim_node()') {
    my @copy = empty_database();
    $server->sql($without_rights, @copy);
    $server->sql($cure, @copy);
    is($server->differences($other[0], $copy[0]), '', 'after a restore with --no-acl, the ' . ($cure eq $script ? 'script' : 'claim') . ' puts the rights back');
    like($server->error($DRAW, $copy[0], role => 'app'), $cure eq $script ? qr/55000/ : qr/\A\z/, 'and other roles reach the generator');
}

my @public = empty_database();
my @hosted = empty_database();
$server->sql('ALTER SCHEMA public OWNER TO owner', $_->[0]) for \@public, \@hosted;
$server->sql(Plain::script('public') . 'GRANT EXECUTE ON FUNCTION snowflake_acquire_lease TO app', @public);
$server->sql('CREATE ROLE anon LOGIN');
$server->sql("ALTER DEFAULT PRIVILEGES GRANT ALL ON $_ TO anon", @hosted) for qw(TABLES SEQUENCES FUNCTIONS SCHEMAS TYPES);
$server->sql($server->dump_of($public[0]), @hosted);
is($server->error(q{SELECT snowflake_acquire_lease('thief')}, $hosted[0], role => 'anon'), '', q{a restore brings the target's default privileges});
my $claim = $server->spawn('SELECT snowflake_claim_node()', @hosted);
$claim->output;
like($claim->stderr, qr/WARNING.* anon .*snowflake_acquire_lease.*snowflake_heartbeat/, 'the claim warns of the rights that it takes back');
is_deeply([ $server->dump_of($hosted[0]) =~ /^(?:GRANT|REVOKE) .* ON TYPE .*/gm ], [], 'no right on a type is left');
is($server->differences($public[0], $hosted[0]), '', 'the claim takes back what only they gave');
$server->sql('GRANT EXECUTE ON FUNCTION snowflake_acquire_lease TO anon; SELECT snowflake_claim_node()', @hosted);
is($server->error(q{SELECT snowflake_acquire_lease('invited')}, $hosted[0], role => 'anon'), '', 'and keeps what that role is then granted');

my @shared = empty_database();
my $in_public = Plain::script('public');
$server->sql('ALTER SCHEMA public OWNER TO owner; CREATE PUBLICATION everything FOR ALL TABLES', $shared[0]);
$server->sql($in_public, @shared);
is($server->sql(q{SELECT oid::regprocedure FROM pg_proc WHERE pronamespace = 'public'::regnamespace
        AND oid <> ALL (snowflake_internal.members_in('pg_proc'))}, @shared), '', 'the edition knows each of its functions');
$server->sql(q{SELECT pg_create_logical_replication_slot('s', 'pgoutput')}, $shared[0]);
$server->sql($in_public, @shared);
is($server->sql(q{SELECT count(*) FROM pg_logical_slot_get_binary_changes('s', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')
    WHERE position('snowflake_internal' IN data) > 0}, $shared[0]), 0, q{the script's own tables reach no subscriber});
$server->sql(q{
    REVOKE ALL ON SCHEMA public FROM PUBLIC;
    CREATE FUNCTION snowflake_explain(id text) RETURNS text RETURN (snowflake_explain(id::bigint)).verdict;
    CREATE FUNCTION _snowflake_parse(id text) RETURNS bigint RETURN id::bigint;
    CREATE TABLE snowflake_id (); GRANT SELECT ON snowflake_id TO app;
    GRANT EXECUTE ON FUNCTION snowflake_acquire_lease, snowflake_heartbeat, snowflake_release_lease TO app;
    GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public TO app;
    ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT EXECUTE ON FUNCTIONS TO app}, @shared);
for my $step ([ 'the script', $in_public ], [ 'a claim', 'SELECT snowflake_claim_node(1)' ]) {
    $server->sql($step->[1], @shared);
    is($server->sql(q{SELECT has_schema_privilege('public', 'public', 'USAGE')}, @shared), 'f', "$step->[0] leaves the user's schema closed");
    is($server->sql(q{SELECT has_function_privilege('app', 'snowflake_heartbeat'::regproc, 'EXECUTE')}, @shared),
        't', 'keeps grants that no restore made');
    is($server->sql(q{SELECT has_function_privilege('public', 'snowflake_explain(bigint, text)', 'EXECUTE'),
            has_function_privilege('public', '_snowflake_parse(text)', 'EXECUTE'), has_table_privilege('app', 'snowflake_id', 'SELECT')}, @shared),
        'f|t|t', q{and does not take the owner's objects for its own});
}
$server->sql('GRANT USAGE ON SCHEMA public TO PUBLIC', @shared);
$server->sql('CREATE FUNCTION snowflake_acquire_lease(n integer) RETURNS integer RETURN n', @shared);
like($server->error(q{SELECT _snowflake_reserve_count('c', current_date - '1970-01-01', 1)}, $shared[0], role => 'anon'),
    qr/42501: permission denied for function snowflake_acquire_lease/, q{a wrapper's right is not the function's});

$server->sql("DROP SCHEMA snowflake CASCADE; $script SELECT snowflake.snowflake_claim_node()", @db);
is($server->sql($DRAW, @db), 't', q{it installs again after a tool has dropped only the user's schema});

done_testing();
