# Eight connections draw from the plain edition under cancels, rollbacks, stalls, crashes and clock
# steps. IDS says how many ids are enough.
use strict;
use warnings;
use Plain;
use Test::More;
use Time::HiRes qw(sleep time);

my $wanted = $ENV{IDS} // 5_000_000;
srand 1;
my $server = Plain::server('main', conf => "fsync = off\nwork_mem = 256MB\njit = off");
my @owner  = Plain::database($server, 'shop');
my @app    = ('shop', role => 'app');
$server->sql(<<'SQL', @owner);
SELECT snowflake_claim_node(5);
CREATE TABLE batches (connection integer, n bigserial, ids bigint[], rising boolean);
ALTER TABLE batches ALTER ids SET STORAGE EXTERNAL;
GRANT ALL ON batches, batches_n_seq TO app;
-- The ids of a block that is rolled back are kept too.
CREATE PROCEDURE draw(connection integer, count integer, undone boolean) LANGUAGE plpgsql AS $$
DECLARE
  ids bigint[];
  rising boolean;
BEGIN
  BEGIN
    SELECT array_agg(id), bool_and(id > previous) INTO ids, rising FROM (
      SELECT id, lag(id, 1, 0::bigint) OVER () AS previous
      FROM (SELECT snowflake_nextval() AS id FROM generate_series(1, count)) drawn) pairs;
    IF undone THEN RAISE SQLSTATE 'U0000'; END IF;
  EXCEPTION WHEN SQLSTATE 'U0000' THEN
  END;
  INSERT INTO batches (connection, ids, rising) VALUES (connection, ids, rising);
END $$;
SQL

my ($connections, $offset, @workers, %faults, %errors) = (0, 0);

sub start_worker {
    my $number = ++$connections;
    my $script = "CALL draw($number, 1, false); CALL draw($number, 5000, false); CALL draw($number, 1000, true);\n"
      . "BEGIN; CALL draw($number, 100, false); ROLLBACK; SELECT pg_sleep(0.002);\n";
    return Job->start([ $server->psql_command(@app), qw(-v ON_ERROR_STOP=0 -f -) ], $script x 40);
}

sub count_errors {
    my ($worker) = @_;
    $worker->finish;
    $errors{$_}++ for $worker->stderr =~ /ERROR:  (\w{5}):/g;
    return;
}

my $ANY_WORKER = q{FROM pg_stat_activity WHERE usename = 'app' AND state = 'active' ORDER BY random() LIMIT 2};
my %FAULTS     = (
    cancel => sub { $server->sql("SELECT pg_cancel_backend(pid) FROM (SELECT pid $ANY_WORKER) p") },
    back   => sub { $server->step_clock($offset -= rand() < 0.7 ? 0.003 : 0.05) },
    ahead  => sub { $server->step_clock($offset += rand 2) },
    # While they stand still, others move on and then the clock goes back.
    stall => sub {
        my @pids = split ' ', $server->sql("SELECT pid $ANY_WORKER");
        kill 'STOP', @pids;
        sleep 0.03;
        $server->step_clock($offset -= 0.02);
        kill 'CONT', @pids;
    },
    # The server comes back with its clock before the crash.
    crash => sub {
        my $crashed_at = time;
        $server->crash;
        count_errors($_) for splice @workers;
        $server->start;
        $server->step_clock($offset -= time - $crashed_at + 0.3);
    },
);

my ($drawn, $round) = (0, 0);
while ($drawn < $wanted || ($faults{crash} // 0) < 3) {
    die "only $drawn ids after $round rounds\n" if ++$round > 5000;
    for my $worker (@workers[ 0 .. 7 ]) {
        next                  if $worker && $worker->is_running;
        count_errors($worker) if $worker;
        $worker = start_worker();
    }
    sleep 0.15;
    my $crash_is_due = $drawn > $wanted * (1 + ($faults{crash} // 0)) / 4;
    my $fault        = $crash_is_due ? 'crash' : (qw(cancel back stall ahead))[ $round % 4 ];
    $FAULTS{$fault}->();
    $faults{$fault}++;
    $drawn = $server->sql('SELECT coalesce(sum(pg_column_size(ids) / 8 - 3), 0) FROM batches', @owner);
}
$server->sql(q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'app'});
count_errors($_) for @workers;

my ($ids, $distinct) = split /\|/, $server->sql('SELECT count(*), count(DISTINCT id) FROM (SELECT unnest(ids) FROM batches) u (id)', @owner);
diag("$ids ids on $connections connections; " . join ', ',
    (map { "$faults{$_} x $_" } sort keys %faults), map { "$errors{$_} x $_" } sort keys %errors);
cmp_ok($ids, '>=', $wanted, 'enough ids were committed');
is($distinct, $ids, 'no id came twice');
is($server->sql(q{
    SELECT bool_and(rising AND first > previous) FROM (
      SELECT rising, ids[1] AS first, lag(ids[cardinality(ids)], 1, 0::bigint) OVER (PARTITION BY connection ORDER BY n) AS previous
      FROM batches) b}, @owner), 't', "each connection's ids rise");
is_deeply([ sort keys %errors ], [qw(57014 58000)], 'cancels and clock steps were the only errors, and both happened');
ok($server->await('SELECT snowflake_node(snowflake_nextval()) = 5', @app), 'no lock was left behind');

done_testing();
