# Neither crashes nor restarts use up a pool, and a copy does not take its original's node id.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->launch('main');
my $NODE   = 'SELECT snowflake_node(snowflake_nextval())';

is($server->sql("SELECT snowflake_claim_node($_) > 0; SELECT lease FROM snowflake_status"), "t\n00:00:10", "$_ keeps a short lease")
  for 'node_id => 500', q{pool => '[600,604)'};

$server->sql('CREATE DATABASE member');
$server->sql("CREATE EXTENSION snowflake; SELECT snowflake_claim_node(pool => '[200,202)',
    registry => ${\$server->serve_as_registry}, lease => '1 h')", 'member');
for my $mode (qw(smart fast smart)) {
    my $node = $server->sql($NODE, 'member');
    $server->await(q{SELECT valid_until > now() + '50 min' FROM snowflake_status}, 'member');
    ok($server->stop($mode), "with its registry in the same cluster, a $mode shutdown ends");
    $server->start;
    is($server->sql($NODE, 'member'), $node, 'and the node id comes back');
}

# Programs hold all but five node ids.
$server->sql(q{SELECT snowflake_acquire_lease('program', n, lease => '1 h') FROM generate_series(105, 115) n});
$server->sql(q{SELECT snowflake_claim_node(pool => '[100,116)')});
for my $crash (1 .. 4) {
    $server->await_id;
    $server->crash;
    $server->start;
}
$server->await_id;
is($server->sql(q{SELECT string_agg(extract(epoch FROM lease)::float8::text, ' ' ORDER BY grant_number)
    FROM node_registry WHERE node_id BETWEEN 100 AND 104}), '150 112.5 75 37.5 10', 'in a crash loop the leases shorten as node ids run out');
ok($server->await(q{SELECT lease = '10 s' FROM snowflake_status}), 'the status shows the length that was granted');
$server->crash;
$server->start;
is($server->error(q{SET snowflake.wait_timeout = '1min'; SELECT snowflake_nextval()}), '', 'so that the next start only has to wait');
like($server->error(q{SELECT snowflake_claim_node(node_id) FROM node_registry WHERE lease = '150 s'}), qr/55006/, 'a pin does not wait out the long window of an earlier crash');
$server->sql(q{SELECT snowflake_claim_node(pool => '[700,702)', lease => '5 min')});
is($server->sql(q{SELECT lease FROM node_registry WHERE node_id BETWEEN 700 AND 701}), '00:05:00', 'a lease that is asked for is not shortened');

sub restore_as {
    my ($source, $name) = @_;
    $server->sql("CREATE DATABASE $name");
    $server->sql(Job->start([ 'pg_dump', '-d', $server->connstr($source) ])->output, $name);
    return;
}
restore_as(member => 'stray');
like($server->error('SELECT snowflake_nextval()', 'stray'), qr/55000.*HINT.*registry =>/s, q{the dump of a fleet's member is told to name its registry});
like($server->error('SELECT snowflake_claim_node()', 'stray'), qr/55000.*HINT.*registry/s, 'and may not claim just any node id');
is($server->sql(q{SELECT snowflake_claim_node(pool => '[900,901)')}, 'stray'), 900, 'but may name a pool');

# Four copies that choose at random among 1,022 node ids all agree once in a billion runs.
$server->sql('CREATE DATABASE original');
$server->sql('CREATE EXTENSION snowflake; SELECT snowflake_claim_node()', 'original');
my $first = $server->sql($NODE, 'original');
my %chosen;
for my $name (map { "copy$_" } 1 .. 4) {
    restore_as(original => $name);
    $chosen{ $server->sql('SELECT snowflake_claim_node()', $name) }++;
}
cmp_ok(scalar keys %chosen, '>', 1, 'databases restored from one dump choose at random');
is($server->sql('SELECT snowflake_claim_node()', 'original'), $first, 'the original keeps its node id');

my @databases = qw(original copy1 copy2 copy3 copy4);
my @nodes     = map { $server->sql($NODE, $_) } @databases;
$server->restart;
is_deeply([ map { $server->sql($NODE, $_) } @databases ], \@nodes, 'with more databases than keepers, each gets its node id back after a restart');

$server->stop;
my $data = $server->data_dir;
Job->start([ qw(cp -a), $data, "$data.copy" ])->output;
$server->start;
is($server->sql($NODE, 'original'), $first, 'and takes it back after a restart');
$server->stop;
rename $data, "$data.old" or die "rename: $!";
rename "$data.copy", $data or die "rename: $!";
$server->start;
my $moved = $server->sql($NODE, 'original');
isnt($moved, $first, 'a copy under the same host name, port and path does not');
$server->restart;
is($server->sql($NODE, 'original'), $moved, 'but keeps its own from then on');

$server->sql(q{
    CREATE TABLE audit (id bigint DEFAULT snowflake_nextval());
    CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.audit DEFAULT VALUES; RETURN NULL; END';
    CREATE TRIGGER audit AFTER INSERT ON node_registry EXECUTE FUNCTION audit()}, 'original');
$server->restart;
$server->error('SET snowflake.wait_timeout = 100; SELECT snowflake_nextval()', 'original');
ok($server->await(q{SELECT last_error ~ 'a trigger .* needs an id' FROM snowflake_status}, 'original'),
    'a trigger that needs an id before there is a lease is named as the cause');

done_testing();
