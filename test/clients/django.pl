# Django's migrations, inserts and test runner.
use strict;
use warnings;
use Clients qw(enter_project ids_are_exact launch_server output_of);
use Plain;
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

my $server = launch_server('django');
my @django = ($ENV{CLIENT_PYTHON}, qw(-m django));
local @ENV{qw(PGPORT PGUSER PGDATABASE DJANGO_SETTINGS_MODULE)} = ($server->port, qw(admin shop settings));
enter_project('django');

$server->sql('CREATE DATABASE shop');
output_of(@django, 'makemigrations');
output_of(@django, 'migrate');
is(output_of(@django, 'makemigrations'), 'No changes detected', 'the migration is complete');
is_deeply(
    [ output_of(@django, 'inspectdb') =~ /db_table = '(\w+)'/g ],
    [qw(django_migrations orders shop_payment)],
    "Django sees none of the extension's tables");
ids_are_exact($server, 'shop', $ENV{CLIENT_PYTHON}, 'insert.py');

append_to_file('snowflake-plain.sql', Plain::script());
for my $role ('admin', 'app', 'app on the plain edition') {
    local %ENV = (%ENV, PGUSER => $role =~ s/ .*//r, $role =~ /plain/ ? (PLAIN => 1) : ());
    my $tests = Job->start([ @django, qw(test --no-input) ]);
    is($tests->error, '', "$role: the test runner succeeds");
    like($tests->stderr, qr/^Ran 2 tests/m, "$role: it ran the tests");
    is($server->sql(q{SELECT count(*) FROM pg_database WHERE datname = 'test_shop'}), 0, "$role: it dropped its database");
}
done_testing();
