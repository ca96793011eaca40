# UUIDv7s and ULIDs rise across connections whatever the clock does, and share no random bits.
use strict;
use warnings;
use Server;
use Test::More;

# Preloaded, so that every backend is forked from a process that has the library.
my $server = Server->launch('main', conf => "shared_preload_libraries = 'snowflake'");
my %forms  = (
    uuidv7 => { shape => qr/^[\da-f]{8}-[\da-f]{4}-7[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/, time => 'snowflake_uuid_time' },
    ulid   => { shape => qr/^[0-7][\dA-HJKMNP-TV-Z]{25}$/, time => 'snowflake_ulid_time' });

sub draw {
    my ($from, $form, $count) = @_;
    return split /\n/, $from->sql("SELECT snowflake_$form() FROM generate_series(1, $count)");
}

sub check_rising {
    my ($form, $count, $when, @values) = @_;
    is(scalar(grep { $_ =~ $forms{$form}{shape} } @values), $count, "$form: $count are well formed $when");
    is(scalar(grep { $values[ $_ - 1 ] ge $values[$_] } 1 .. $#values), 0, "$form: they rise strictly $when");
    return;
}

sub seconds_of {
    my ($form, $value) = @_;
    return 0 + $server->sql("SELECT extract(epoch FROM $forms{$form}{time}('$value'))");
}

sub distinct {
    my (@values) = @_;
    my %seen = map { $_ => 1 } @values;
    return scalar keys %seen;
}

for my $function (qw(uuidv7 ulid public_id)) {
    is(distinct(map { substr $_, -12 } map { draw($server, $function, 1200) } 1 .. 3),
        3600, "$function: new connections, and new blocks, have their own random bits");
}

SKIP: {
    skip 'uuid_extract_timestamp reads version 7 from PostgreSQL 18 on', 1
      if $server->sql('SHOW server_version_num') < 180_000;
    is( $server->sql(q{
            WITH made (id) AS MATERIALIZED (
              SELECT unnest(ARRAY[snowflake_uuidv7(), uuidv7(), uuidv7(n * interval '1 day'),
                overlay(overlay(gen_random_uuid()::text PLACING '1' FROM 15) PLACING '8' FROM 20)::uuid])
              FROM generate_series(1, 1000) n)
            SELECT uuid_extract_version(id), count(*) FROM made
            WHERE uuid_extract_timestamp(id) = snowflake_uuid_time(id) GROUP BY 1 ORDER BY 1}),
        "1|1000\n7|3000", 'PostgreSQL reads the same times from its UUIDs and from ours');
}

$server->backup('copy');
my $standby = Server->launch('standby', from => [ $server, 'copy', has_streaming => 1 ],
    conf => "shared_preload_libraries = ''");
check_rising($_, 200, 'on a standby', draw($standby, $_, 100), draw($standby, $_, 100)) for sort keys %forms;
$standby->stop;

$server->sql('CREATE DATABASE other');
$server->sql('CREATE EXTENSION snowflake', 'other');
my @sessions = map { $server->session($_) } qw(postgres other);
my $frozen   = time;
for my $form (sort keys %forms) {
    $server->freeze_clock($frozen += 1000);
    my @values = draw($server, $form, 10_000);
    is(seconds_of($form, $values[-1]), $frozen, "$form: it is dated by the clock");
    $server->step_clock(-3600);
    push @values, draw($server, $form, 10_000);
    check_rising($form, 20_000, 'with the clock frozen and then set back', @values);
    is(seconds_of($form, $values[-1]), $frozen, "$form: it keeps the latest time seen");
    check_rising($form, 100, 'as two databases take turns',
        map { $sessions[ $_ % 2 ]->query_safe("SELECT snowflake_$form()") } 1 .. 100);
}
$_->quit for @sessions;

# The clock is still behind, so each UUID is the last plus one, and a lost update would show.
$server->sql('CREATE UNLOGGED TABLE drawn (client integer, n bigserial, id uuid)');
$server->load('INSERT INTO drawn (client, id) SELECT :client_id, snowflake_uuidv7() FROM generate_series(1, 5000)',
    qw(-c 8 -j 2 -t 5))->output;
is( $server->sql(q{
        SELECT count(DISTINCT left(id::text, 20) || get_byte(uuid_send(id), 8) / 4), count(*) FILTER (WHERE id <= previous)
        FROM (SELECT id, lag(id) OVER (PARTITION BY client ORDER BY n) AS previous FROM drawn) t}),
    '200000|0', 'those of 8 connections at once rise, and differ even without their random bits');

done_testing();
