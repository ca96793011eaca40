# Each kind of holder sends beats, and gives way when another copy of its memory has sent one first.
use strict;
use warnings;
use Application;
use Server;
use Test::More;

my $registry = Server->launch('registry');
my $conninfo = $registry->serve_as_registry;

# Does what the other copy would, and returns the node id.
sub overtake {
    my ($holder) = @_;
    $registry->await("SELECT count(*) > 0 FROM node_registry WHERE holder = '$holder' AND beat > 0 AND valid_until > now()");
    return $registry->sql(qq{
        UPDATE node_registry SET beat = beat + 1e12, valid_until = valid_until + '1 h'
        WHERE holder = '$holder' AND valid_until > now() RETURNING node_id});
}

sub keeps_its_lease {
    my ($node) = @_;
    return is($registry->sql("SELECT released_at IS NULL AND valid_until > now() FROM node_registry WHERE node_id = $node"),
        't', 'and the other copy keeps the lease');
}

my $server = Server->launch('server');
$server->sql("SELECT snowflake_claim_node(registry => $conninfo, holder => 'server', lease => '3 s')");
my $node = overtake('server');
ok($server->await("SELECT snowflake_node(snowflake_nextval()) <> $node"), 'a server moves');
keeps_its_lease($node);

$server->sql("SELECT snowflake_claim_node(registry => $conninfo, holder => 'leaver', lease => '1 h')");
$node = overtake('leaver');
$server->stop;
keeps_its_lease($node);

$conninfo =~ tr/'//d;
my $application = Application->start($conninfo, 'holder=library lease="3 s"');
$node = overtake('library');
ok(Server::wait_for('another node id', sub { ($application->ask('next') =~ /\A(\d+)\z/ ? $1 >> 12 & 1023 : $node) != $node }), 'the library moves');
$application->finish;
keeps_its_lease($node);

my $run = Job->start([ qw(snowflake-bootstrap run --holder=run --lease=20s --registry), $conninfo, qw(-- sleep 170) ]);
$node = overtake('run');
like($run->error, qr/its lease was lost/, 'run stops its program');
keeps_its_lease($node);

done_testing();
