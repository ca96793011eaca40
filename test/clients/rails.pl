# Rails' database tasks, fixtures and inserts, on a database loaded from a schema dump.
use strict;
use warnings;
use Clients qw(enter_project ids_are_exact launch_server output_of);
use Plain;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;

my $server = launch_server('rails');
my %dumps  = (ruby => 'db/schema.rb', sql => 'db/structure.sql');
my @rake   = qw(/usr/bin/ruby -S rake);

# pg_dump writes a new random key into each dump.
sub without_keys {
    my ($dump) = @_;
    return $dump =~ s/^\\(?:un)?restrict .*//gmr;
}

for my $case ([qw(admin sql empty)], [qw(app ruby template)], [qw(app sql template)], [qw(app sql plain)]) {
    my ($role, $format, $set_up) = @$case;
    local @ENV{qw(PGPORT PGUSER SCHEMA_FORMAT SET_UP RAILS_ENV)} = ($server->port, @$case, 'test');
    subtest "$role with $dumps{$format}, $set_up" => sub {
        enter_project('rails');
        append_to_file('db/snowflake-plain.sql', Plain::script()) if $set_up eq 'plain';
        output_of(@rake, qw(db:create db:migrate));
        my $dump = slurp_file($dumps{$format});
        like($dump, qr/snowflake\.snowflake_id\(\)/, 'the dump has the default');
        unlike($dump, qr/node_registry/, "and none of the extension's tables") if $set_up ne 'plain';

        output_of(@rake, qw(db:test:prepare db:truncate_all db:fixtures:load));
        unlink $dumps{$format} or die $!;
        output_of(@rake, 'db:schema:dump');
        is(without_keys(slurp_file($dumps{$format})), without_keys($dump), 'the schema diff is empty');

        output_of(qw(/usr/bin/ruby test/claim.rb)) if $set_up eq 'plain';
        ids_are_exact($server, 'shop_test', '/usr/bin/ruby', 'insert.rb');

        output_of(@rake, 'db:drop');
        is($server->sql(q{SELECT count(*) FROM pg_database WHERE datname = 'shop_test'}), 0, 'the database is dropped');
    };
}
done_testing();
