# Logical replication of all tables, between databases with registries of their own.
use strict;
use warnings;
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

done_testing();
