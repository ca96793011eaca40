# snowflake-adopt, killed in each step, under random transactions at all three isolation levels.
# Each transaction that commits is repeated on an unconverted copy, and must give the same rows there.
# SEED chooses the transactions. How they fall between the program's steps differs from run to run.
use strict;
use warnings;
use Server;
use Test::More;
use Time::HiRes qw(sleep);

my $seed = $ENV{SEED} // 1;
srand $seed;
my $server = Server->launch('main');
$server->sql(q{
    SELECT snowflake_claim_node();
    CREATE TABLE orders (id serial PRIMARY KEY, name text UNIQUE, owner int, total int DEFAULT 0) WITH (fillfactor = 20);
    CREATE TABLE lines (order_id int REFERENCES orders ON DELETE CASCADE, line int, quantity int, PRIMARY KEY (order_id, line));
    CREATE TABLE events (order_id int REFERENCES orders ON DELETE CASCADE, day int, tag text, PRIMARY KEY (tag, day))
      PARTITION BY LIST (day);
    CREATE TABLE events_0 PARTITION OF events FOR VALUES IN (0);
    CREATE TABLE events_1 PARTITION OF events DEFAULT;
    INSERT INTO orders (name, owner) SELECT 'o' || n, n % 4 FROM generate_series(1, 400) n;
    INSERT INTO lines SELECT id, 0, 1 FROM orders;
    INSERT INTO events SELECT id, id / 4 % 2, name FROM orders;
    CREATE TABLE effects (entry text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
      INSERT INTO effects VALUES (concat_ws(' ', TG_TABLE_NAME, TG_OP,
        to_jsonb(OLD) - '{id,order_id,_snowflake_id,_snowflake_order_id}'::text[]));
      RETURN NULL;
    END$$;
    CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql
      AS 'BEGIN UPDATE orders SET total = total + NEW.quantity WHERE id = NEW.order_id; RETURN NEW; END';
    CREATE TRIGGER add_up BEFORE INSERT OR UPDATE ON lines FOR EACH ROW EXECUTE FUNCTION add_up();
    CREATE TRIGGER note AFTER UPDATE OR DELETE ON orders FOR EACH ROW EXECUTE FUNCTION note();
    CREATE TRIGGER note AFTER UPDATE OR DELETE ON events FOR EACH ROW EXECUTE FUNCTION note();
    CREATE TRIGGER note AFTER UPDATE OR DELETE ON lines EXECUTE FUNCTION note();
    CREATE DATABASE copy TEMPLATE postgres;
    CREATE DATABASE subscriber TEMPLATE postgres;
    CREATE PUBLICATION feed FOR TABLE orders, lines, events;
    SELECT pg_create_logical_replication_slot('feed', 'pgoutput')});
$server->sql(q{
    ALTER TABLE orders ALTER id TYPE bigint, ADD _snowflake_id bigint;
    ALTER TABLE lines ALTER order_id TYPE bigint, ADD _snowflake_order_id bigint;
    ALTER TABLE events ALTER order_id TYPE bigint, ADD _snowflake_order_id bigint;
    CREATE SUBSCRIPTION feed CONNECTION '} . $server->connstr . q{ dbname=postgres' PUBLICATION feed
      WITH (create_slot = false, copy_data = false)}, 'subscriber');
$server->backup('base');
my $standby = Server->launch('standby', from => [ $server, 'base', has_streaming => 1 ],
    conf => "hot_standby_feedback = on\nwal_receiver_status_interval = 1\nmax_standby_streaming_delay = -1");

# New keys differ between the two databases, so only old ones are read.
sub rows_of {
    my ($condition) = @_;
    return qq{SELECT count(*) || ' ' || md5(string_agg(r, ',' ORDER BY r)) FROM (
        SELECT concat_ws(' ', name, CASE WHEN name LIKE 'o%' THEN id END, total, line, quantity, day, tag)
        FROM orders LEFT JOIN lines l ON l.order_id = id LEFT JOIN events e ON e.order_id = id WHERE $condition) t(r)};
}

# Each writer has rows of its own, so the order in which the writers commit makes no difference.
my $serial = 0;

sub random_statement {
    my ($owner) = @_;
    my $id = 4 * (1 + int rand 99) + $owner;
    my $n  = ++$serial;
    my @choices = (
        "UPDATE orders SET total = total + 1 WHERE id = $id RETURNING id, total",
        "UPDATE lines SET quantity = quantity + 1 WHERE order_id = $id AND line = 0 RETURNING order_id, quantity",
        "INSERT INTO lines (order_id, line, quantity) SELECT id, $n, 2 FROM orders WHERE id = $id RETURNING order_id",
        "UPDATE events SET day = 1 - day WHERE tag = 'o$id' RETURNING order_id, day",
        "WITH o AS (INSERT INTO orders (name, owner) VALUES ('n$n', $owner) RETURNING id)"
          . " INSERT INTO events (order_id, day, tag) SELECT id, $n % 2, 'n$n' FROM o RETURNING tag",
        "DELETE FROM orders WHERE id = $id AND id % 3 = 0 RETURNING name",
        rows_of("owner = $owner"));
    return $choices[ rand @choices ];
}

# Returns the SQLSTATE and the rows.
sub ask {
    my ($session, $statement) = @_;
    my ($output) = $session->query("$statement;\n\\echo :SQLSTATE");
    $session->{stderr} = '';
    return reverse $output =~ /\A(.*?)\s*(\w{5})\s*\z/s;
}

my $copy    = $server->session('copy');
my @LEVELS  = ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE');
my @clients = map { { owner => $_, session => $server->session, level => $LEVELS[$_] } } 0 .. 2;
my $reader  = $standby->session;
my $STILL   = $server->sql(rows_of('owner = 3'));
my (@wrong, %errors, %commits);

sub finish_transaction {
    my ($client) = @_;
    my $done = delete $client->{done} or return;
    return if (ask($client->{session}, 'COMMIT'))[0] ne '00000';
    $commits{ $client->{level} }++;
    for (@$done) {
        my ($statement, $got) = @$_;
        my (undef, $expected) = ask($copy, $statement);
        push @wrong, "$client->{level}: $statement gave '$got', not '$expected'" if $got ne $expected;
    }
    return;
}

# A transaction takes its snapshot before it touches a table, so that no lock protects it.
sub step {
    my $client = $clients[ rand @clients ];
    if (!$client->{done}) {
        ask($client->{session}, "BEGIN ISOLATION LEVEL $client->{level}; SELECT 1");
        $client->{done} = [];
        return;
    }
    my $statement = random_statement($client->{owner});
    my ($state, $rows) = ask($client->{session}, $statement);
    if ($state ne '00000') {
        $errors{$state}++;
        ask($client->{session}, 'ROLLBACK');
        delete $client->{done};
        return;
    }
    push @{ $client->{done} }, [ $statement, $rows ];
    finish_transaction($client) if rand > 0.5;
    return;
}

# Between rounds nobody holds a lock, as the program needs now and then.
sub round {
    step() for 1 .. 10;
    finish_transaction($_) for grep { @{ $_->{done} // [] } } @clients;
    if (rand > 0.6) {
        my ($state, $rows) = ask($reader, rows_of('owner = 3'));
        push @wrong, "the standby gave $state '$rows'" if $rows ne $STILL;
        ask($reader, 'COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    }
    return;
}

ask($reader, 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');

# The program stands still during a round, or it would outrun the writers. Its last statement runs on.
my (%killed, $job);
while (!$job || $job->is_running) {
    $job //= Job->start([ qw(snowflake-adopt --move-columns --accept=feed --lock-timeout=100ms orders -d), $server->connstr('postgres') ]);
    my $step;
    for (1 .. 100) {
        sleep 0.002;
        ($step) = grep { !$killed{$_} } $job->stdout =~ /^  (?!warning)(\w.*)/gm;
        last if $step;
    }
    last if !$job->is_running;
    $job->signal($step ? 'KILL' : 'STOP');
    round();
    if ($step) {
        $killed{$step} = 1;
        $job->finish;
        undef $job;
    }
    elsif ($job->is_running) {
        $job->signal('CONT');
    }
}
is($job->error, '', "seed $seed: the conversion ends");
round() for 1 .. 10;
finish_transaction($_) for @clients;
$_->quit for $reader, $copy, map { $_->{session} } @clients;
note explain { commits => \%commits, errors => \%errors, killed => [ sort keys %killed ] };

ok($killed{'swap the twins in'} && $killed{'fill public.orders'}, 'it was killed on the way');
is_deeply(\@wrong, [], 'every row that was read or written is as in the copy');
is(scalar keys %commits, 3, 'each isolation level has committed');
is_deeply([ grep { !/^40(001|P01)$/ } keys %errors ], [], 'the only errors ask for a retry');
is($server->sql('INSERT INTO orders (owner) VALUES (9) RETURNING id > 1e15'), 't', 'the key has new ids');
my $ALL      = rows_of('owner < 9');
my $expected = $server->sql($ALL, 'copy');
is($server->sql($ALL), $expected, 'the tables are as in the copy');
my $EFFECTS = q{SELECT count(*), md5(string_agg(entry, ',' ORDER BY entry)) FROM effects};
is($server->sql($EFFECTS), $server->sql($EFFECTS, 'copy'), "and so are the triggers' effects");
$server->wait_for_catchup($_) for $standby, 'feed';
is($standby->sql($ALL), $expected, 'the standby has the same rows');
is($server->sql($ALL, 'subscriber'), $expected, 'and so has the subscriber');
$server->sql('DROP SUBSCRIPTION feed', 'subscriber');
done_testing();
