# What people type: lengths of time, epochs and URLs, in each program and both editions.
use strict;
use warnings;
use Application;
use Plain;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->launch('main');
$server->sql('CREATE ROLE owner LOGIN');
my @plain = Plain::database($server, 'plain');
$server->serve_as_registry;
my $url = 'postgresql://shard@' . ($server->host =~ s{/}{%2F}gr) . ':' . $server->port . '/postgres';

sub bootstrap { my @arguments = @_; return Job->start([ 'snowflake-bootstrap', @arguments ]) }

subtest 'lengths of time' => sub {
    my (undef, @rows) = map { [ split /\t/ ] } split /\n/, slurp_file("$ENV{SNOWFLAKE_TREE}/test/vectors/durations.tsv");
    my $read = sub {
        my ($body, @where) = @_;
        return split /\n/, $server->sql(join('', <<~"SQL", map { "SELECT pg_temp.micros('$_->[0]');" } @rows), @where);
            CREATE FUNCTION pg_temp.micros(typed text) RETURNS text LANGUAGE plpgsql AS \$\$ DECLARE said text; BEGIN
              $body
            EXCEPTION WHEN invalid_parameter_value THEN
              said := substring(SQLERRM FROM '^max_lease (.*) is out of range');
              RETURN coalesce((extract(epoch FROM said::interval) * 1e6)::bigint::text, 'refused');
            END \$\$;
            SQL
    };
    my @plain_reads = $read->(q{PERFORM snowflake_configure('max_lease', typed);
        RETURN (SELECT (extract(epoch FROM value) * 1e6)::bigint FROM snowflake_settings WHERE name = 'max_lease');}, @plain);
    is($plain_reads[$_], $rows[$_][1], "the plain edition reads '$rows[$_][0]' as the programs do") for 0 .. $#rows;

    # The server's own reader knows fewer forms, rounds to a setting's unit, and gives a bare number that unit.
    my @settings = $read->(q{PERFORM snowflake_current_layout(); PERFORM set_config('snowflake.clock_tolerance', typed, true);
        RETURN (SELECT setting::bigint * 1000 FROM pg_settings WHERE name = 'snowflake.clock_tolerance');});
    my @shared = grep { $settings[$_] ne 'refused' && $rows[$_][1] =~ /000$/ } 0 .. $#rows;
    cmp_ok(scalar @shared, '>=', 3, q{the extension's settings share some forms});
    is($settings[$_], $rows[$_][1], "and read '$rows[$_][0]' alike") for @shared;

    is(bootstrap('run', "--registry=$url", "--wait=$_", '--lease=PT1M', 'true')->error, '', "--wait=$_") for '30s', '30', '1 minute';
    is($server->sql('SELECT DISTINCT lease FROM node_registry'), '00:01:00', 'the registry gets the length');
    like(bootstrap('run', $_, 'true')->error, qr/cannot be .* as in 30s/, "$_ is refused") for '--lease=30', '--lease=5m', '--wait=5m';
};

subtest 'an epoch that could be a date' => sub {
    my $cast = sub { "SELECT snowflake_min_id(now(), 'time=41 node=10 sequence=12 epoch=$_[0]')" };
    for my $where ([], \@plain) {
        like($server->error($cast->('202401010000'),   @$where), qr/22P02.*YYYYMMDDhhmm, or .* 1976/s, 'to the minute');
        like($server->error($cast->('20240101000000'), @$where), qr/22P02.*YYYYMMDDhhmmss, or/s,       'to the second');
        is($server->error($cast->($_), @$where), '', "$_ is no date") for 946_684_800_000, 2_024_010_100_000;
    }
};

subtest 'a URL' => sub {
    my %users = (
        extension => sub { $server->error("SELECT snowflake_claim_node(registry => '$_[0]')") },
        bootstrap => sub { bootstrap('run', "--registry=$_[0]", '--wait=0', 'true')->error },
        library   => sub { my $app = Application->start($_[0]); $app->opening || $app->finish });
    for my $name (sort keys %users) {
        is($users{$name}->(" $url\r\n"), '', "$name: white space around it does no harm");
        like($users{$name}->("$url?sslmode=disable&pgbouncer=true"), qr/parameter "pgbouncer"/, "$name: an unknown parameter is named");
        like($users{$name}->($_), qr/\A(?!.*hunter).*not shown/s, "$name: but no piece of a password")
          for "$url?password=a&hunter=2", 'password=a hunter=2', 'postgresql://u:a/b?hunter=2@h';
    }
};

like($server->error(q{SELECT first, last FROM snowflake_segment_reserve('a', 10)}, @plain),
    qr/0A000.*snowflake_nextvals/s, 'the plain edition names what to use for a range');

done_testing();
