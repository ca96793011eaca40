# Logical replication of all tables, between databases with registries of their own.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my ($east, $west) = map { Server->launch($_) } qw(east west);
for my $side ([ $east, '[1,10)', 0 ], [ $west, '[10,20)', 1 ]) {
    my ($server, $pool, $remainder) = @$side;
    $server->sql(qq{
        SELECT snowflake_claim_node(pool => '$pool', lease => '1 s');
        SELECT snowflake_create_segment('s', stride => 2, remainder => $remainder);
        CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n bigint UNIQUE DEFAULT snowflake_segment_nextval('s'));
        CREATE PUBLICATION everything FOR ALL TABLES;
        -- Before PostgreSQL 16, this is how two-way replication keeps a row from coming back.
        CREATE FUNCTION skip_echo() RETURNS trigger LANGUAGE plpgsql AS \$\$ BEGIN
            RETURN CASE WHEN NOT EXISTS (SELECT FROM public.t WHERE id = NEW.id) THEN NEW END;
        END \$\$;
        CREATE TRIGGER skip_echo BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION skip_echo();
        ALTER TABLE t ENABLE REPLICA TRIGGER skip_echo});
}

sub subscribe {
    my ($subscriber, $publisher) = @_;
    $subscriber->sql(sprintf q{CREATE SUBSCRIPTION s CONNECTION '%s dbname=postgres' PUBLICATION everything}, $publisher->connstr);
    return $subscriber->await(q{SELECT bool_and(srsubstate IN ('r', 's')) FROM pg_subscription_rel});
}

my $INSERT = q{SELECT snowflake_ticket('s'), snowflake_counter_nextval('c'); INSERT INTO t SELECT FROM generate_series(1, 100)};
my $OWN = q{SELECT pool, (SELECT bool_and(node_id / 10 = lower(pool) / 10) FROM snowflake_history), (SELECT mark % 2 FROM snowflake_segments) FROM snowflake_status};

$east->sql($INSERT);
subscribe($west, $east);
$east->sql(q{SELECT snowflake_claim_node(pool => '[2,10)');} . $INSERT);
ok($west->await('SELECT count(*) = 200 FROM t'), 'rows flow one way');
is($west->sql($OWN), '[10,20)|t|1', 'and no lease, claim or mark goes with them');

subscribe($east, $west);
$_->sql($INSERT) for $east, $west;
ok($_->await('SELECT count(*) = 400 FROM t'), 'rows flow both ways to ' . $_->name) for $east, $west;
is($east->sql($OWN) . ' ' . $west->sql($OWN), '[2,10)|t|0 [10,20)|t|1', 'and each registry is still its own');

is($west->sql(q{SELECT string_agg(srrelid::regclass::text, ',') FROM pg_subscription_rel}), 't', 'a subscription leaves our tables out');
$east->await('SELECT snowflake_nextval() > 0 AND max(heartbeat_at) > max(claimed_at) + interval $$500 ms$$ FROM node_registry');
$east->sql('INSERT INTO t DEFAULT VALUES');
$west->await('SELECT count(*) = 401 FROM t');
unlike(slurp_file($west->logfile), qr/conflict detected/, 'so no heartbeat is logged as a conflict');

# A subscriber that was seeded from a dump, and whose subscription does list our tables.
$_->sql('CREATE DATABASE shop') for $east, $west;
$_->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_create_segment('s'); CREATE TABLE seen (n int PRIMARY KEY)}, 'shop') for $east, $west;
$east->sql(q{SELECT snowflake_ticket('s')}, 'shop');
my $dump = Job->start([ qw(pg_dump -a --disable-triggers -d), $east->connstr('shop') ])->output;
Job->start([ qw(psql -Xq -d), $west->connstr('shop') ], $dump)->output;
my $publishing = $east->spawn('CREATE PUBLICATION everything FOR ALL TABLES', 'shop');
$publishing->output;
like($publishing->stderr, qr/WARNING.*publication "everything".*Install snowflake in schema public/s, 'publishing our tables warns');
$west->sql(sprintf(q{
    DO $$ BEGIN ALTER EVENT TRIGGER snowflake_repair DISABLE; EXCEPTION WHEN undefined_object THEN END $$;
    CREATE SUBSCRIPTION shop CONNECTION '%s dbname=shop' PUBLICATION everything WITH (copy_data = false)}, $east->connstr), 'shop');
my $TICKET = q{SELECT snowflake_ticket('s');};
my $last   = $west->sql($TICKET x 5, 'shop') =~ s/.*\n//sr;
for my $change ([ 1, $TICKET, 'ticket' ], [ 2, 'TRUNCATE snowflake_segment_marks;', 'TRUNCATE' ]) {
    my ($number, $sql, $what) = @$change;
    $east->sql("$sql INSERT INTO seen VALUES ($number)", 'shop');
    $west->await("SELECT count(*) = $number FROM seen", 'shop');
    is($west->sql($TICKET, 'shop'), ++$last, "after a restore with --disable-triggers, the publisher's $what moves no mark");
}

$east->sql('CREATE DATABASE published');
my $install = $east->spawn('CREATE PUBLICATION everything FOR ALL TABLES; CREATE EXTENSION snowflake', 'published');
$install->output;
like($install->stderr, qr/WARNING.*publication "everything".*HINT.*on each subscriber/s, 'installing on a publisher warns, with the cure');

done_testing();
