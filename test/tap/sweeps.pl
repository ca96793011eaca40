# Commands that go over every table of a schema, and what a role can do with what they give it.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->launch('main', empty => 1);
$server->sql('CREATE ROLE app LOGIN; CREATE ROLE admin SUPERUSER LOGIN');
my @APP = (role => 'app');

sub new_database {
    my ($name) = @_;
    $server->sql("CREATE DATABASE $name");
    $server->sql(q{
        CREATE EXTENSION snowflake;
        SELECT snowflake_claim_node(lease => '1 s'), snowflake_create_segment('s'), snowflake_ticket('s');
        GRANT ALL ON SCHEMA public TO app;
        SET ROLE app;
        CREATE FUNCTION mine() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE LOG 'ran as %', current_user; RETURN true; END $$;
        CREATE FUNCTION my_trigger() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM public.mine(); RETURN NEW; END $$},
        $name, role => 'admin');
    return $name;
}

# SQL that runs a command, in which %s stands for the table, on each table of the schema.
sub each_table {
    my ($command) = @_;
    return "SELECT format('$command', tablename) FROM pg_tables WHERE schemaname = 'public' \\gexec\n";
}

sub heartbeat {
    my ($database) = @_;
    my $end = $server->sql('SELECT snowflake_nextval(); SELECT max(valid_until) FROM node_registry', $database) =~ s/.*\n//sr;
    return $server->await("SELECT max(valid_until) > '$end' FROM node_registry", $database);
}

my $db = new_database('granted');
$server->sql('GRANT ALL ON ALL TABLES IN SCHEMA public TO app', $db);
like($server->error('CREATE TABLE spy (name text COLLATE "C", day bigint, FOREIGN KEY (name, day) REFERENCES snowflake_counter_days ON DELETE CASCADE)', $db, @APP),
    qr/42501: constraint .* lets another role into table/, 'a blanket grant does not allow a foreign key that the keeper would follow');
is($server->error('CREATE TABLE machines (node integer REFERENCES node_registry ON DELETE CASCADE)', $db, @APP), '', 'node_registry can still be referenced');
my $FROM_OURS = 'CREATE CONSTRAINT TRIGGER x AFTER INSERT ON machines FROM public.node_registry FOR EACH ROW EXECUTE FUNCTION public.my_trigger()';
$server->sql("GRANT CREATE ON DATABASE $db TO app");
like($server->error("BEGIN; $_$FROM_OURS; ROLLBACK", $db, @APP), qr/42501: trigger x .* lets another role into table/, 'but not by a trigger')
  for '', 'CREATE SCHEMA own CREATE TABLE machines () ';
$server->sql('REVOKE ALL ON ALL FUNCTIONS IN SCHEMA public FROM PUBLIC', $db);
is($server->error('CREATE TABLE plain (n integer); CREATE TRIGGER t BEFORE INSERT ON plain EXECUTE FUNCTION my_trigger()', $db, @APP), '', 'a blanket REVOKE stops no DDL');
$server->sql('REVOKE SELECT ON pg_roles FROM PUBLIC', $db);
is($server->error('CREATE TRIGGER u BEFORE UPDATE ON plain EXECUTE FUNCTION my_trigger(); ALTER FUNCTION mine() COST 5', $db, @APP),
    '', 'nor does a hidden pg_roles');

# With the function gone that sees to commands which touch the extension, only those fail.
$db = new_database('unrelated');
$server->sql('ALTER EVENT TRIGGER snowflake_repair DISABLE; ALTER FUNCTION snowflake_internal.after_ddl RENAME TO gone;
    ALTER EVENT TRIGGER snowflake_repair ENABLE ALWAYS', $db);
is($server->error(q{
    CREATE TABLE a (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n serial CHECK (n > 0)); CREATE TABLE b (a bigint REFERENCES a);
    CREATE TRIGGER t BEFORE INSERT ON a EXECUTE FUNCTION my_trigger(); DROP TRIGGER t ON a; CREATE INDEX ON b (a);
    ALTER TABLE a OWNER TO app, ADD c text; ALTER FUNCTION mine OWNER TO admin; COMMENT ON SCHEMA public IS 'ours';
    ALTER SCHEMA public OWNER TO admin; CREATE SCHEMA s; ALTER SCHEMA s RENAME TO t; CREATE PUBLICATION p FOR TABLE a;
    CREATE DOMAIN d AS int CHECK (VALUE > 0); ALTER DOMAIN d OWNER TO app; ALTER DOMAIN public.d SET NOT NULL;
    CREATE TYPE e AS (n int); ALTER TYPE e ADD ATTRIBUTE m int; ALTER TYPE public.e OWNER TO app; ALTER TABLE IF EXISTS no.such OWNER TO app;
    GRANT CREATE ON SCHEMA t TO app; SET ROLE app; CREATE TABLE t.blind (n int); CREATE DOMAIN t.blind_too AS int}, $db),
    '', q{other people's DDL is left alone});
like($server->error('ALTER TABLE node_registry DISABLE TRIGGER ALL', $db), qr/42883.*after_ddl/, 'and ours is not');

$server->sql('CREATE DATABASE typed');
$server->sql('ALTER DEFAULT PRIVILEGES GRANT ALL ON TYPES TO app; ALTER DEFAULT PRIVILEGES REVOKE ALL ON TYPES FROM PUBLIC;
    CREATE EXTENSION snowflake', 'typed');
is_deeply([ $server->dump_of('typed') =~ /^(?:GRANT|REVOKE) .* ON TYPE .*/gm ], [], 'default privileges on types leave none of ours in a dump');

$db = new_database('reowned');
$server->sql(each_table('ALTER TABLE %s OWNER TO app') . q{
    ALTER VIEW snowflake_status OWNER TO app; ALTER TYPE snowflake_layout OWNER TO app;
    ALTER FUNCTION snowflake_heartbeat OWNER TO app; ALTER FUNCTION snowflake_internal.guard OWNER TO app}, $db);
like($server->error($_, $db, @APP), qr/42501/, "after a loop of OWNER TO, the role cannot $_")
  for 'ALTER TABLE node_registry ADD CHECK (mine())', 'SELECT registry FROM snowflake_claim',
  'ALTER FUNCTION snowflake_heartbeat RESET ALL', 'ALTER VIEW snowflake_status RENAME TO gone', 'CREATE CAST (snowflake_layout AS integer) WITH INOUT';
$server->sql("ALTER ROUTINE snowflake_internal.$_ OWNER TO app", $db) for qw(after_ddl guard_ddl repair);
$server->sql('ALTER SCHEMA snowflake_internal OWNER TO app', $db);
like($server->error('ALTER SCHEMA snowflake_internal RENAME TO gone', $db), qr/2BP01/, 'the private schema keeps its name');
$server->sql(q{CREATE TABLE own (relation regclass);
    CREATE INDEX CONCURRENTLY ON own (relation) WHERE relation <> 'node_registry'::regclass}, $db, @APP);
is($server->sql(q{SELECT count(*) FROM snowflake_internal.breaches()}, $db), 0, 'its own index may name a table of ours');
ok(heartbeat($db), 'and heartbeats go on');
like($server->error($_, $db), qr/42501.*lets another role into table/, "not even a superuser can $_")
  for 'CREATE TRIGGER audit AFTER UPDATE ON node_registry FOR EACH ROW EXECUTE FUNCTION my_trigger()',
  'ALTER TABLE snowflake_segment_marks ADD CHECK (mine()) NOT VALID', 'CREATE TABLE child () INHERITS (node_registry)',
  'CREATE POLICY everyone ON snowflake_claim USING (true)';

$db = new_database('cleaned');
my $STORED = 'SELECT count(*) FROM snowflake_history; SELECT mark FROM snowflake_segments; SELECT lease FROM snowflake_status';
my $stored = $server->sql($STORED, $db);
for my $sweep ('TRUNCATE %s', 'DELETE FROM %s', 'ALTER TABLE %1$s DISABLE TRIGGER ALL; DELETE FROM %1$s', 'DROP TRIGGER guard_rows ON %1$s; DELETE FROM %1$s') {
    $server->sql(each_table($sweep), $db);
    is($server->sql($STORED, $db), $stored, "nothing is lost to $sweep");
}
$server->sql(q{SET search_path = pg_catalog, pg_temp; TRUNCATE public.node_registry; DELETE FROM public.snowflake_claim}, $db);
is($server->sql($STORED, $db), $stored, 'nor to a function with the usual hardened path');
$server->sql(each_table('ALTER TABLE %s ENABLE ROW LEVEL SECURITY'), $db);
is($server->sql('SELECT count(*) FROM node_registry', $db, @APP), 1, 'the leases stay visible');
$server->sql(q{SET session_replication_role = replica; UPDATE snowflake_segment_marks SET next_value = 1; UPDATE snowflake_claim SET lease = '1 h'}, $db);
is($server->sql($STORED, $db), $stored, 'nor to replication by triggers');
$server->sql(q{SET search_path = pg_catalog, pg_temp; SET session_replication_role = replica;
    UPDATE public.snowflake_segment_marks SET next_value = 1; INSERT INTO public.node_registry TABLE public.node_registry}, $db);
is($server->sql($STORED, $db), $stored, 'under any search path');
$server->sql(each_table('ALTER TABLE %s SET UNLOGGED, DISABLE ROW LEVEL SECURITY'), $db);
is($server->sql(q{SELECT relpersistence, relrowsecurity FROM pg_class WHERE relname = 'snowflake_claim'}, $db), 'p|t', 'tables stay logged, and passwords hidden');

# What fires no event trigger.
$db = new_database('reassigned');
$server->sql(q{
    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
    CREATE TRIGGER audit AFTER UPDATE ON snowflake_segment_marks FOR EACH ROW EXECUTE FUNCTION audit()}, $db, role => 'admin');
is($server->sql(q{SELECT snowflake_ticket('s')}, $db), 2, q{a superuser's own trigger is allowed});
like($server->error('ALTER FUNCTION audit OWNER TO app', $db), qr/42501: trigger audit/, 'but its function cannot be given away');
$server->sql('REASSIGN OWNED BY admin TO app', $db);
$server->sql(q{CREATE FUNCTION extra() RETURNS int SECURITY DEFINER RETURN 1}, $db, @APP);
like($server->error('ALTER EXTENSION snowflake ADD FUNCTION extra', $db, @APP), qr/42501/, q{a role that is handed the extension cannot add to it});
like($server->error($_, $db), qr/42501.*cannot trust its tables: trigger audit/, "after REASSIGN OWNED, $_ names the cause")
  for q{SELECT snowflake_ticket('s')}, q{SELECT snowflake_acquire_lease('program')};
like($server->sql('SELECT * FROM snowflake_checkup()', $db), qr/\Aerror\|trigger audit on table \S+ lets another role/, 'and so does the checkup');
$server->sql('DROP TRIGGER audit ON snowflake_segment_marks', $db);
is($server->sql(q{SELECT snowflake_ticket('s')}, $db), 3, 'values resume when it is gone');

$server->sql('ALTER EVENT TRIGGER snowflake_repair DISABLE; ALTER TABLE node_registry DISABLE TRIGGER ALL', $db);
like($server->error(q{SELECT snowflake_acquire_lease('program')}, $db), qr/node_registry has lost its guard/, 'with the event trigger off, nothing is granted without the guards');
$server->sql($server->sql(q{SELECT substring(remedy FROM 'Run (.*)\.') FROM snowflake_checkup()}, $db), $db);
is($server->error(q{SELECT snowflake_acquire_lease('program')}, $db), '', q{until the checkup's remedy is run});

$server->sql('CREATE DATABASE updated');
$server->sql(q{CREATE EXTENSION snowflake VERSION '1.0';} . each_table('ALTER TABLE %s OWNER TO app') . q{
    CREATE FUNCTION mine() RETURNS boolean RETURN true; ALTER FUNCTION mine OWNER TO app;
    ALTER TABLE node_registry ADD CONSTRAINT planted CHECK (mine())}, 'updated');
like($server->error('ALTER EXTENSION snowflake UPDATE', 'updated'), qr/42501: constraint planted/, 'an update names what was attached under 1.0');
is($server->sql(q{ALTER TABLE node_registry DROP CONSTRAINT planted; ALTER EXTENSION snowflake UPDATE;
    SELECT count(*) FROM pg_tables WHERE tableowner = 'app'; SELECT snowflake_claim_node(3)}, 'updated'), "0\n3", 'and then takes its tables back');

is_deeply([ slurp_file($server->logfile) =~ /LOG: +(ran as .*)/g ], [], q{the role's code never ran});

done_testing();
