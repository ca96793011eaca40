# A dump's data, restored into a database whose schema a migration has made.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->launch('main', empty => 1);
my $SCHEMA = q{
    CREATE EXTENSION snowflake;
    SELECT snowflake_set_layout('twitter');
    SELECT snowflake_claim_node(pool => '[1,2)', lease => '1 min'), snowflake_create_segment('s');
    CREATE TABLE t (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), n bigint UNIQUE DEFAULT snowflake_segment_nextval('s'));};
my $DRAW   = q{SELECT snowflake_segment_nextval('s'), snowflake_counter_nextval('c');};
my $INSERT = 'INSERT INTO t SELECT FROM generate_series(1, 500);';

sub migrate {
    my ($database, $sql) = @_;
    $server->sql("CREATE DATABASE $database");
    return $server->sql($sql, $database);
}

sub data_of {
    my ($database, @options) = @_;
    return Job->start([ qw(pg_dump -a), @options, '-d', $server->connstr($database) ])->output . "\nRESET search_path;\n";
}

migrate('source', $SCHEMA . q{SELECT snowflake_claim_node(1, lease => '1 h');});
$server->sql(q{SELECT snowflake_counter_nextval('c') FROM generate_series(1, 3000);} . $INSERT x 3, 'source');
my $mark = $server->sql('SELECT valid_until FROM node_registry', 'source');
my $data = data_of('source');

my %ways = (
    plain            => $data,
    one_transaction  => "BEGIN; $data COMMIT;",
    inserts          => data_of('source', '--rows-per-insert=1000'),
    disable_triggers => data_of('source', '--disable-triggers'),
    replica_role     => "SET session_replication_role = replica; $data",
);
for my $way (sort keys %ways) {
    migrate($way, $SCHEMA . $DRAW);
    is($server->error($ways{$way}, $way), '', "$way: the data loads");
    $server->sql(q{SELECT snowflake_claim_node(pool => '[2,9)')}, $way);
    is($server->error($INSERT, $way), '', "$way: and no segment value comes again");
    is($server->sql(qq{
        SELECT (SELECT valid_until >= '$mark' FROM node_registry WHERE node_id = 1),
          (SELECT count(*) FROM snowflake_history WHERE node_id = 1), (SELECT min(next_count) > 3000 FROM snowflake_counter_days WHERE
            day = (SELECT min(day) FROM snowflake_counter_days))}, $way), 't|3|t', "$way: marks are the greater, and both histories are kept");
}

my $MARKS  = 'SELECT mark FROM snowflake_segments; SELECT count(*) FROM snowflake_history';
my $before = $server->sql(q{SELECT snowflake_segment_reserve('s', 100000) IS NULL;} . $MARKS, 'source') =~ s/f\n//r;
$server->sql("TRUNCATE t; $data", 'source');
is($server->sql($MARKS, 'source'), $before, 'an older dump of the same database moves nothing back, and repeats no history');

$server->sql('CREATE DATABASE at_once');
my $schema = $SCHEMA =~ s/1 min/2 h/r;
is($server->error("BEGIN; $schema $DRAW $data $INSERT COMMIT; $INSERT", 'at_once'), '', 'one transaction can migrate, restore and draw');

$SCHEMA =~ s/pool => '.1,2.', //;
migrate('odd', $SCHEMA =~ s/'s'\);/'s', stride => 7, remainder => 3);/r);
is($server->sql("$data SELECT snowflake_ticket('s') % 7, snowflake_ticket('s') > 1500", 'odd') =~ s/.*\n//sr, '3|t', 'a segment keeps its own remainder');

migrate('other_layout', $SCHEMA =~ s/twitter/discord/r);
like($server->error($data, 'other_layout'), qr/55000: the restored layout differs/, 'another layout is refused');

migrate('of_fleet', $SCHEMA);
$server->sql('UPDATE snowflake_registry_settings SET has_joined = true', 'source');
like($server->sql(data_of('source') . 'SELECT problem FROM snowflake_checkup()', 'of_fleet'), qr/has used a shared registry, but takes any node id/,
    q{the checkup finds a bare claim under the data of a fleet's member});

done_testing();
