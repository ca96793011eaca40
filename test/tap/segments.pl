# Segments and counters under concurrency, crashes and clock steps, alone and in a fleet.
use strict;
use warnings;
use Server;
use Test::More;

my ($registry, $alpha, $beta) = map { Server->launch($_) } qw(registry alpha beta);

sub distinct {
    my @outputs = @_;
    my %seen    = map { $_ => 1 } map { split /\n/ } @outputs;
    return scalar keys %seen;
}

sub draw {
    my ($server, $name, $count, @where) = @_;
    return $server->spawn("SELECT snowflake_segment_nextval('$name') FROM generate_series(1, $count)", @where);
}

$alpha->sql(q{SELECT snowflake_create_segment('small', step => 10)});
my @values = map { $_->output } map { draw($alpha, 'small', 1000) } 1 .. 16;
is(distinct(@values), 16_000, 'sixteen connections share a segment with step 10');
my @tickets = map { $_->output } map { $alpha->spawn(q{SELECT snowflake_ticket('small') FROM generate_series(1, 50)}) } 1 .. 8;
is(distinct(@values, @tickets), 16_400, 'and eight its tickets');

$alpha->sql(q{SELECT snowflake_create_segment('ahead', step => 100)});
draw($alpha, 'ahead', 10)->output;
ok($alpha->await(q{SELECT (cached_first, next_first) = (11, 101) FROM snowflake_segments WHERE name = 'ahead'}),
    'the next range is fetched once a tenth is used');

my $COUNT = q{SELECT snowflake_counter_nextval('c') & 4294967295};
my $noon  = (int(time / 86_400) + 1.5) * 86_400;
$alpha->freeze_clock($noon);
is($alpha->sql(q{SELECT snowflake_counter_nextval('c')}), ($noon - 1_659_312_000) << 32 | 1, 'a counter is the second and the count');
push @values, $alpha->sql(q{BEGIN; SELECT snowflake_segment_nextval('small') FROM generate_series(1, 50000); ROLLBACK});
$alpha->crash;
$alpha->start;
is(distinct(@values, draw($alpha, 'small', 1000)->output), 67_000, 'no value comes again after a rollback and a crash');
my $count = $alpha->sql($COUNT);
cmp_ok($count, '>', 1000, 'nor does a count');

$alpha->freeze_clock($noon + 43_200);
is($alpha->sql($COUNT), 1, 'the count restarts at UTC midnight');
$alpha->restart;
$alpha->freeze_clock($noon + 43_199);
is($alpha->sql($COUNT), $count + 1000, q{a step back into yesterday goes on with yesterday's});
for my $day (2 .. 10) {
    $alpha->freeze_clock($noon + $day * 86_400);
    $alpha->sql($COUNT);
}
cmp_ok($alpha->sql('SELECT count(*) FROM snowflake_counter_days'), '<=', 8, 'old days are removed');
$alpha->restart;
$alpha->freeze_clock($noon);
like($alpha->error($COUNT), qr/58000: clock moved backwards/, 'and never begin again');
$alpha->step_clock(0);
$alpha->restart;

my $conninfo = $registry->serve_as_registry;
$alpha->sql("SELECT snowflake_claim_node(registry => $conninfo)");
my $MOVING = q{SELECT snowflake_counter_nextval('moving');};
is(distinct($beta->sql("$MOVING SELECT snowflake_claim_node(registry => $conninfo); $MOVING")), 3, 'a counter that moves to another registry repeats no value');
like($alpha->error(q{SELECT snowflake_create_segment('orders')}), qr/42501/, 'creating a segment in a shared registry takes a right there');
$registry->sql('GRANT EXECUTE ON FUNCTION snowflake_create_segment TO shard');
is($alpha->sql(q{BEGIN; SELECT snowflake_create_segment('orders', step => 10); SELECT snowflake_segment_nextval('orders'); COMMIT}), "\n1", 'the first server creates it');
like($beta->error(q{SELECT snowflake_create_segment('orders', start => 5)}), qr/42710/, 'the next must agree on its numbering');
$beta->sql(q{SELECT snowflake_create_segment('orders', step => 10)});
is(join(' ', map { $_->sql(q{SELECT snowflake_ticket('orders')}) } $alpha, $beta, $alpha), '2 3 4', 'tickets rise across servers');
is(join(' ', map { $_->sql($COUNT) } $alpha, $beta), '1 1001', 'which share their counters too');

@values = map { draw($_, 'orders', 100)->output } $alpha, $beta;
$registry->crash;
my @drawers = map { $_->spawn(q{SET snowflake.wait_timeout = '3 min'; SELECT snowflake_segment_nextval('orders') FROM generate_series(1, 20000)}) } $alpha, $beta;
$_->await(q{SELECT cached_first IS NULL AND next_first IS NULL FROM snowflake_segments WHERE name = 'orders'}) for $alpha, $beta;
like($alpha->error(q{SET snowflake.wait_timeout = '1 s'; SELECT snowflake_segment_nextval('orders')}), qr/55000: could not reserve/, 'with both ranges empty and no registry, callers wait until their timeout');
$registry->start;
is(distinct(@values, map { $_->output } @drawers), 40_200, 'two servers draw through a restart of the registry');

$registry->sql(q{SELECT snowflake_drop_segment('orders'); SELECT snowflake_create_segment('orders'); SELECT snowflake_grant_segment('orders', 'shard')});
like($alpha->error(q{SELECT snowflake_ticket('orders')}), qr/42704/, 'a segment that was made anew there is not mistaken for the old one');

# Two independent registries, odd and even.
$beta->sql('CREATE DATABASE odd');
$beta->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_create_segment('pair', step => 10, stride => 2, remainder => 1)}, 'odd');
$registry->sql(q{SELECT snowflake_create_segment('pair', step => 10, stride => 2); SELECT snowflake_grant_segment('pair', 'shard')});
$alpha->sql('CREATE DATABASE client');
$alpha->sql(sprintf(q{CREATE EXTENSION snowflake; SELECT snowflake_create_segment('pair', stride => 2);
    SELECT snowflake_set_segment_registries('pair', ARRAY[%s, '%s dbname=odd'])}, $conninfo, $beta->connstr), 'client');
my $PARITIES = q{SELECT count(DISTINCT n), string_agg(DISTINCT (n % 2)::text, '') FROM (SELECT snowflake_segment_nextval('pair') AS n FROM generate_series(1, 1000)) v};
is($alpha->sql($PARITIES, 'client'), '1000|0', 'a segment draws from the first of its registries');
$beta->sql('CREATE DATABASE twin');
$beta->sql(q{CREATE EXTENSION snowflake; SELECT snowflake_create_segment('pair', stride => 2)}, 'twin');
my ($odd, $twin) = map { q{'} . $beta->connstr . " dbname=$_'" } qw(odd twin);

sub list {
    my @registries = @_;
    return $alpha->error(sprintf(q{SELECT snowflake_set_segment_registries('pair', ARRAY[%s])}, join ',', @registries), 'client');
}
like(list($twin, $odd), qr/22023.*remainder of registry 1 is already in use/s, 'a registry cannot give way to another with its remainder');
is(list($odd), '', 'it can be taken off the list');
like(list($odd, $twin), qr/remainder of registry 2 is already in use/, 'which does not free its remainder');
is(list($conninfo, $odd), '', 'and can come back');
$registry->stop;
like($alpha->sql("$PARITIES; $PARITIES; $PARITIES; $PARITIES", 'client'), qr/1000\|1\z/, 'and goes on with the next when that is down');

$beta->sql(q{SELECT snowflake_drop_segment('pair'), snowflake_create_segment('pair', stride => 2, remainder => 1)}, 'odd');
like($alpha->error(q{SET snowflake.wait_timeout = '1 s'; SELECT snowflake_ticket('pair')}, 'client'), qr/could not reserve/,
    'nor is a listed segment that was made anew');

# Were the keeper blocked, these would fail however long they waited.
my $analyst = $beta->session('twin');
$analyst->query_safe(q{BEGIN; ANALYZE snowflake_counter_days, snowflake_segment_definitions, snowflake_segment_marks});
is($beta->error(q{SET lock_timeout = '10 s'; SELECT snowflake_counter_nextval('c'), snowflake_ticket('pair'), _snowflake_create_segment_here('new', 1, 1, 1, 0)}, 'twin'),
    '', 'an ANALYZE that is left open holds up no counter, ticket or new segment');
$analyst->quit;

$beta->sql(q{INSERT INTO snowflake_counter_days SELECT 'old' || n, 19000, 5 FROM generate_series(1, 9998) n}, 'twin');
is($beta->error(q{SELECT snowflake_counter_nextval('last')}, 'twin'), '', 'a registry keeps 10,000 counter names');
like($beta->error(q{SELECT snowflake_counter_nextval('more')}, 'twin'), qr/53400: too many counters.*snowflake_forget_counters/s, 'and no more');
is($beta->error(q{SELECT snowflake_counter_nextval('old1')}, 'twin'), '', 'those that it has go on');
is($beta->sql(q{SELECT snowflake_forget_counters(); SELECT snowflake_counter_nextval('more') > 0}, 'twin'), "9997\nt", 'and unused ones can be freed');

done_testing();
