# A seeded mix of sequence calls gives the same values and errors with snowflake_sequences as without.
use strict;
use warnings;
use Server;
use Test::More;

my $server = Server->launch('main', empty => 1, conf => 'snowflake.auto_claim = on');
$server->sql('CREATE ROLE guest IN ROLE pg_read_server_files');
my $rows = $server->basedir . '/rows';
$server->sql("COPY (VALUES (1), (2)) TO '$rows'");

sub pick { my (@choices) = @_; return $choices[ rand @choices ] }

# Sequence `ids` is of kind snowflake on one side, so it is never set or altered.
sub statement {
    my $local = pick(qw(plain cached falling ring scratch serials_id_seq identities_id_seq));
    my $any   = pick($local, $local, 'ids');
    my $n     = int rand 12;
    return pick(
        ("SELECT nextval('$any')", "SELECT currval('$any')", 'SELECT lastval()') x 4,
        "SELECT nextval('$any'), lastval(), nextval('$local'::text), lastval() FROM generate_series(1, 3)",
        "SELECT nextval(s) FROM unnest('{$any,$local,$any}'::regclass[]) s",
        "EXECUTE next('$any')", 'EXECUTE next_plain', 'EXECUTE last', "SELECT in_subtransaction('$any', $n % 2)",
        "SELECT setval('$local', $n)", "SELECT setval('$local', $n, $n % 2 = 0)",
        (map { "INSERT INTO $_ DEFAULT VALUES RETURNING id, lastval()" } qw(serials identities)),
        "COPY serials (n) FROM '$rows'",
        "ALTER SEQUENCE $local " . pick('RESTART', "RESTART $n", "INCREMENT $n", 'CYCLE', "CACHE $n"),
        'TRUNCATE serials, identities RESTART IDENTITY',
        pick("GRANT %s ON $any TO guest", "REVOKE %s ON $any FROM guest") =~ s/%s/pick(qw(USAGE SELECT UPDATE))/er,
        'SET ROLE guest', ('RESET ROLE') x 3,
        'BEGIN', 'BEGIN READ ONLY', ('COMMIT', 'ROLLBACK') x 2, 'SAVEPOINT s', 'ROLLBACK TO s',
        pick('DISCARD SEQUENCES', 'DISCARD PLANS', q{SELECT nextval('serials')}, 'SELECT currval(0)', 'SELECT nextval(0)',
            'DROP SEQUENCE scratch; CREATE TEMP SEQUENCE scratch'));
}

my $SCHEMA = <<'SQL';
CREATE SEQUENCE plain; CREATE SEQUENCE cached CACHE 5; CREATE SEQUENCE falling INCREMENT -2;
CREATE SEQUENCE ring MAXVALUE 7; CREATE TEMP SEQUENCE scratch;
CREATE TABLE serials (id bigserial, n integer); CREATE TABLE identities (id bigint GENERATED ALWAYS AS IDENTITY);
GRANT ALL ON serials, identities TO guest;
CREATE FUNCTION in_subtransaction(s regclass, divisor integer) RETURNS bigint LANGUAGE plpgsql AS
  'BEGIN RETURN nextval(s) / divisor; EXCEPTION WHEN division_by_zero THEN RETURN lastval(); END';
PREPARE next (regclass) AS SELECT nextval($1); PREPARE next_plain AS SELECT nextval('plain');
PREPARE last AS SELECT lastval();
\set ON_ERROR_STOP off
\set ON_ERROR_ROLLBACK on
\set VERBOSITY terse
SQL

# Each id is replaced by its place among the ids.
sub transcript {
    my ($database, $set_up, $script) = @_;
    $server->sql("CREATE DATABASE $database");
    $server->sql("CREATE SEQUENCE ids START 100000000000000000; $set_up", $database);
    my $job = $server->spawn($SCHEMA . $script, $database);
    my %places;
    return [ split /\n/, ($job->output =~ s/(\d{17,})/'id ' . ($places{$1} ||= keys %places)/ger) . "\n" . $job->stderr ];
}

for my $seed (1 .. 3) {
    srand $seed;
    my $script   = join '', map { statement() . ";\n" } 1 .. 3000;
    my $expected = transcript("bare$seed", '', $script);
    cmp_ok(scalar(grep { /^id / } @$expected), '>', 100, "seed $seed draws ids");
    is_deeply(
        transcript("ours$seed",
            q{CREATE EXTENSION snowflake_sequences CASCADE; SELECT snowflake_set_sequence_kind('ids', 'snowflake')}, $script),
        $expected, "seed $seed");
}
done_testing();
