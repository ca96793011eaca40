# A copy of the schema alone has its original's layout, in both editions.
use strict;
use warnings;
use Plain;
use Server;
use Test::More;

my $server = Server->launch('main', empty => 1);
$server->sql('CREATE ROLE owner LOGIN');
my $JS53  = q{SELECT snowflake_set_layout('js53');};
my $CLAIM = 'SELECT snowflake_claim_node(3);';
my $FITS  = q{SELECT snowflake_nextval() < 2 ^ 53 AND snowflake_current_layout() = 'js53'};
my $ROW   = q{SELECT layout = 'js53' FROM snowflake_registry_settings};

sub database {
    my ($name, @steps) = @_;
    $server->sql("CREATE DATABASE $name OWNER owner; ALTER DATABASE $name SET search_path = public, snowflake");
    $server->sql($_, $name) for @steps;
    return $name;
}

sub schema_of { my ($name) = @_; return $server->dump_of($name, qw(--schema-only --no-comments --no-privileges)) }

database('native', "CREATE EXTENSION snowflake; $JS53 $CLAIM");
$server->sql("$JS53 $CLAIM", Plain::database($server, 'plain'));
for my $edition (qw(plain native)) {
    my %first_steps = (claimed => $CLAIM, serving => q{SELECT snowflake_acquire_lease('app')},
        closed => q{SELECT snowflake_close_registry(); SELECT snowflake_close_registry('0')});
    for my $step (sort keys %first_steps) {
        my $copy = database("${edition}_$step", schema_of($edition), $first_steps{$step});
        is($server->sql($ROW, $copy), 't', "$copy: the layout is among the data");
        $server->sql($CLAIM, $copy);
        is($server->sql($FITS, $copy), 't', "$copy: and ids have it");
    }
    is(schema_of("${edition}_claimed"), schema_of($edition), "$edition: the copy's schema is the original's");
    my $filled = database("${edition}_filled", schema_of($edition), $server->dump_of($edition, '--data-only'));
    is($server->sql($ROW, $filled), 't', "$edition: the data can follow the schema");
    my $changed = database("${edition}_changed", schema_of($edition), q{SELECT snowflake_set_layout('default')});
    is($server->sql(q{SELECT snowflake_current_layout() = 'default'}, database("${edition}_again", schema_of($changed))), 't',
        "$edition: a copy can still choose another layout");
}

my $schema = schema_of('native');
is($server->sql($FITS, database('prepared', "CREATE EXTENSION snowflake; $JS53 $CLAIM", $schema)), 't',
    'the schema loads into a database that has its layout already');
like($server->error($schema, database('frozen', "CREATE EXTENSION snowflake; $CLAIM")), qr/55000: cannot change the layout/,
    'but not into one that has made ids under another');
is(schema_of(database('merged', 'CREATE EXTENSION snowflake', $server->dump_of('native', '--data-only'))), $schema,
    'a layout that came with the data goes into the schema too');

$server->sql(q{CREATE TABLE a (id bigint CHECK (snowflake_node(id) = 3)); INSERT INTO a SELECT snowflake_nextval()}, 'prepared');
is($server->sql('SELECT count(*) FROM a', database('checked', $server->dump_of('prepared'))), 1,
    'a restore has the layout before the rows that a constraint decodes');

$server->sql(q{SELECT snowflake_set_schema('snowflake')}, 'native');
is($server->sql($FITS, database('moved', schema_of('native'), $CLAIM)), 't', 'the layout follows a move to another schema');
Plain::database($server, 'managed');
Job->start([ 'snowflake-change-edition', map { $server->connstr($_) } qw(native managed) ])->output;
is($server->sql($ROW, 'managed'), 't', 'and a change of edition');
is($server->error('DROP EXTENSION snowflake; DROP SCHEMA snowflake; CREATE SCHEMA snowflake_internal', $_), '', "DROP EXTENSION leaves nothing in $_")
  for qw(native moved);

is($server->error(q{CREATE SCHEMA mine; CREATE FUNCTION mine.dumped_layout() RETURNS text RETURN 'twitter'}, 'prepared'),
    '', q{a user's function of the same name is only a function});

database('updated', "CREATE EXTENSION snowflake VERSION '1.1'");
$server->sql(q{SET snowflake.own_write = on; INSERT INTO snowflake_registry_settings (layout) VALUES ('js53')}, 'updated');
$server->sql('ALTER EXTENSION snowflake UPDATE', 'updated');
is(schema_of('updated'), $schema, 'an update puts the layout into the schema');

done_testing();
