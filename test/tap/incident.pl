# Two servers were each pinned to node 7 on a registry of their own, and their rows were merged.
use strict;
use warnings;
use List::Util              qw(uniq);
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my ($here, $there) = map { Server->launch($_) } qw(here there);
my $moment = time + 60;

sub draw {
    my ($server, $at, $count) = @_;
    $server->freeze_clock($at);
    $server->sql(sprintf q{SELECT snowflake_claim_node(7, holder => '%s')}, $server->name);
    $server->freeze_clock($at + 1);
    return split /\n/, $server->sql("SELECT snowflake_nextvals($count)");
}

# Each lease starts a tick at a number of its own, below 1,024.
my @ids   = (draw($there, $moment - 30, 40), draw($there, $moment, 1100), draw($here, $moment, 1100));
my $twice = @ids - uniq @ids;
$here->sql('CREATE TABLE merged AS SELECT unnest(ARRAY[' . join(',', @ids) . ']) AS id');
is( $here->sql(q{SELECT node_id, holder, verdict, ids, duplicates FROM snowflake_audit('merged', 'id') ORDER BY verdict}),
    "7|here|leased|2200|$twice\n7||unleased|40|0",
    'the audit finds the duplicates, and the ids that no lease here covers');
is($here->sql("SELECT extract(epoch FROM created_at)::bigint, holder, verdict FROM snowflake_explain($ids[-1])"),
    ($moment + 1) . '|here|leased', 'one query says when a colliding id was made, and who held its node');

my $registry = $there->serve_as_registry;
my $AUDIT    = 'SELECT holder, verdict, ids, duplicates FROM snowflake_audit(%s) WHERE node_id = 7 ORDER BY first_at';
my $CAUSE    = "there|leased|40|0\nhere, there|conflict|2200|$twice";
is($here->sql(sprintf $AUDIT, "'merged', 'id', $registry"), $CAUSE, 'asking the other registry too shows the cause');
is( $here->sql("SELECT holder, host ~ '^.*:${\ $here->port}, .*:${\ $there->port}\$', verdict, count(*)
        FROM snowflake_duplicates('merged') d, snowflake_explain(d.id, $registry) GROUP BY 1, 2, 3"),
    "here, there|t|conflict|$twice", 'and each duplicate names both holders and their hosts');
is($there->sql("SELECT holder, verdict FROM snowflake_explain($ids[-1], $registry)"),
    'there|leased', 'a registry that is asked twice has no conflict with itself');

$here->sql("SELECT snowflake_claim_node(8, registry => $registry, holder => 'here')");
is($here->sql(sprintf $AUDIT, "'merged', 'id'"), $CAUSE, 'after the move to one registry, its holder is not blamed alone');

$here->sql('CREATE DATABASE warehouse');
$here->sql("CREATE EXTENSION snowflake; CREATE TABLE copied (id bigint PRIMARY KEY); INSERT INTO copied VALUES ($ids[0])", 'warehouse');
my $unasked = $here->spawn(q{SELECT verdict FROM snowflake_audit('copied')}, 'warehouse');
is($unasked->output, 'unleased', 'a warehouse has no lease of its own');
like($unasked->stderr, qr/NOTICE.*no registry that was asked has any lease.*registry =>/s, 'and is told so');
my $asked = $here->spawn(sprintf($AUDIT, "'copied', registry => $registry"), 'warehouse');
is($asked->output . $asked->stderr, 'there|leased|1|0', 'it asks a registry without a claim');
is( $here->sql("SELECT snowflake_set_layout('sonyflake'); SELECT node_id, holder FROM snowflake_explain($ids[0], $registry)", 'warehouse'),
    "\n7|there", q{and reads ids under that registry's layout});

# A lease here spans 3,000 there, which leave gaps.
my $INSERT = 'INSERT INTO snowflake_past_leases (node_id, holder, valid_from, valid_until)';
my $TIMES  = q{generate_series(timestamptz '2025-01-01', '2025-01-03 01:59', '1 min') at};
$here->sql("$INSERT VALUES (9, 'long', '2025-01-01', '2025-02-01');
    CREATE TABLE crossed AS SELECT snowflake_compose(at + late, 9, 1) AS id FROM $TIMES, unnest('{0, 40 s}'::interval[]) late");
$there->sql("$INSERT SELECT 9, 'short', at, at + '30 s' FROM $TIMES; ALTER ROLE shard SET log_statement = 'all'");

sub with_queries_counted {
    my ($sql) = @_;
    my $offset = -s $there->logfile;
    my $output = $here->sql($sql);
    my $count  = () = slurp_file($there->logfile, $offset) =~ /execute .*snowflake_history/g;
    ok($count > 0 && $count < 60, "$count queries of the registry for 6,000 ids");
    return $output;
}
is( with_queries_counted(q{SELECT holder, verdict, count(*), sum(ids) FROM snowflake_audit('crossed', 'id') GROUP BY 1, 2 ORDER BY 2}),
    "long, short|conflict|3000|3000\nlong|leased|1|3000", 'a lease that conflicts interrupt is still one row');
is( with_queries_counted(q{CREATE TABLE explained AS SELECT e.* FROM (SELECT id FROM crossed ORDER BY id DESC) c, snowflake_explain(id) e;
        SELECT holder, max(valid_until - valid_from), count(*) FROM explained GROUP BY 1 ORDER BY 1}),
    "long|31 days|3000\nlong, short|00:00:30|3000", q{a conflict's window is the overlap});

# The first cannot log in, and the second fails after it has connected.
for my $call ([ 'explain(1, %s)', 'user=nobody_here' ], [ q{audit('merged', 'no_such', %s)}, '' ]) {
    my $error = $here->error(sprintf "SELECT snowflake_$call->[0]", $registry =~ s/'$/ password=hunter2 $call->[1]'/r);
    like($error, qr/08001|42703/, "snowflake_$call->[0] fails");
    unlike($error . slurp_file($here->logfile), qr/hunter2/, 'and neither the error nor the log has the password');
}

done_testing();
