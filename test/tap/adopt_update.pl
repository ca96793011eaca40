# A conversion that 1.1 left unfinished is finished or aborted after the update.
use strict;
use warnings;
use Installation;
use Server;
use Test::More;

my $package = Installation->of('1.1');
my $server  = $package->launch('old');
$server->sql(q{
    CREATE TABLE orders (id serial PRIMARY KEY, item text) WITH (fillfactor = 10);
    CREATE TABLE lines (order_id int REFERENCES orders, quantity int);
    INSERT INTO orders (item) SELECT repeat('x', 300) FROM generate_series(1, 700);
    INSERT INTO lines SELECT id, 3 FROM orders;
    CREATE TABLE events (order_id int REFERENCES orders, day int) PARTITION BY LIST (day);
    CREATE TABLE events_0 PARTITION OF events DEFAULT;
    CREATE TRIGGER quiet BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
    CREATE FUNCTION halt() RETURNS event_trigger LANGUAGE plpgsql AS $$
    DECLARE
      query text;
    BEGIN
      GET DIAGNOSTICS query = PG_CONTEXT;
      IF query || current_query() ~ current_setting('test.step', true) THEN RAISE 'halted'; END IF;
    END$$;
    CREATE EVENT TRIGGER halt ON ddl_command_end EXECUTE FUNCTION halt()});
my $before = $server->dump_of('postgres', qw(-t orders -t lines));
my %steps  = (aborted => 'INDEX CONCURRENTLY', filled => 'INDEX CONCURRENTLY', swapped => 'SQL statement .ALTER TABLE public.lines VALIDATE');
for my $name (sort keys %steps) {
    $server->sql("CREATE DATABASE $name TEMPLATE postgres");
    $server->sql('SELECT snowflake_claim_node(1)', $name);
    local $ENV{PGOPTIONS} = '-c test.step=' . $steps{$name} =~ s/ /./gr;
    like(Job->start([ "$package->{prefix}/bin/snowflake-adopt", '-d', $server->connstr($name), 'orders' ])->error,
        qr/halted/, "$name: 1.1 stops half way");
}
$package->install('current');
$server->restart;
$server->sql('ALTER EXTENSION snowflake UPDATE', $_) for keys %steps;

sub adopt {
    my ($name, @arguments) = @_;
    return Job->start([ 'snowflake-adopt', '-d', $server->connstr($name), @arguments, 'orders' ])->error;
}
my $UNFINISHED = q{SELECT count(*) FROM snowflake_checkup() WHERE problem ~ 'has not finished'};
is($server->sql($UNFINISHED, $_), 1, "$_: the checkup reports it") for sort keys %steps;
is(adopt('aborted', '--abort') . $server->dump_of('aborted', qw(-t orders -t lines)), $before, 'it can be aborted');
is(adopt('filled', '--move-columns'), '', 'or finished before the swap');
is(adopt('swapped'), '', 'or after it');
for my $name (qw(filled swapped)) {
    is( $server->sql(qq{
            WITH o AS (INSERT INTO orders DEFAULT VALUES RETURNING id) INSERT INTO lines (order_id) TABLE o RETURNING order_id > 1e15;
            SELECT count(*) FROM orders JOIN lines ON order_id = id;
            SELECT count(*) FROM pg_constraint WHERE NOT convalidated; $UNFINISHED}, $name),
        "t\n701\n0\n0", "$name: it has its rows, new ids and valid constraints");
}
done_testing();
