# Django and Rails applications with integer keys go through widen, deploy and switch.
use strict;
use warnings;
use Clients qw(enter_project launch_server new_database output_of);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;

my $server = launch_server('adopt');

sub rewrite {
    my ($path, $text) = @_;
    unlink $path;
    return append_to_file($path, $text);
}

subtest 'Django' => sub {
    local %ENV = (%ENV, new_database($server, 'shop'), DJANGO_SETTINGS_MODULE => 'settings', PYTHONDONTWRITEBYTECODE => 1);
    my @django = ($ENV{CLIENT_PYTHON}, qw(-m django));
    my $pay    = sub {
        output_of(@django, qw(shell -v 0 -c), 'from shop.models import *; order = Order.objects.create(item="tea");'
              . ' Payment.objects.create(order=order); print(Payment.objects.get(order=order.pk).order.pk)');
    };
    enter_project('django');
    my $ready = slurp_file('shop/models.py');
    unlink 'shop/migrations/0001_extension.py';
    append_to_file('settings.py', qq{INSTALLED_APPS += ["django.contrib.auth", "django.contrib.contenttypes"]\n});
    rewrite('shop/models.py', $ready =~ s/models\.BigIntegerField\(.*?\n    \)/models.AutoField(primary_key=True)/sr);
    output_of(@django, $_) for qw(makemigrations migrate);
    is($pay->(), 1, 'it starts with small keys');

    output_of(qw(snowflake-adopt --schema=public --move-columns --widen-only));
    is($pay->(), 2, 'the old models work on the widened tables');

    rewrite('shop/models.py', $ready);
    output_of(@django, qw(makemigrations --name ready));
    my $path = 'shop/migrations/0002_ready.py';
    rewrite($path, slurp_file($path) =~ s/operations = (\[.*\])/operations = [migrations.SeparateDatabaseAndState(state_operations=$1)]/sr);
    output_of(@django, 'migrate');
    is($pay->(), 3, 'the deploy makes no switch');

    output_of(qw(snowflake-adopt --schema=public));
    cmp_ok($pay->(), '>', 2**53, 'after the switch, it finds its new rows');
    is(output_of(@django, 'makemigrations'), 'No changes detected', 'no migration is pending');
    like(output_of(@django, 'migrate'), qr/No migrations to apply/, 'and migrate still runs');
};

subtest 'Rails' => sub {
    local @ENV{qw(PGPORT PGUSER PGDATABASE SCHEMA_FORMAT RAILS_ENV)} = ($server->port, qw(admin shop_test sql test));
    my @rake = qw(/usr/bin/ruby -S rake);
    my $buy  = sub { output_of(qw(/usr/bin/ruby -r./config/environment -r./app/models/order -e), 'puts Order.find(Order.create!.id).id') };
    enter_project('rails');
    my $path = 'db/migrate/1_create_orders.rb';
    rewrite($path, slurp_file($path) =~ s/id: :bigint, default: -> \{.*?\}/id: :serial/r);
    output_of(@rake, qw(db:create db:migrate));
    is($buy->(), 1, 'it starts with small keys');
    output_of(qw(snowflake-adopt --move-columns --widen-only orders));
    is($buy->(), 2, 'works on the widened table');
    output_of(qw(snowflake-adopt orders));
    cmp_ok($buy->(), '>', 2**53, 'and after the switch');
    is(Job->start([ @rake, 'db:fixtures:load' ])->error, '', 'its fixtures load');
    is(Job->start([ @rake, qw(db:schema:dump db:test:prepare db:fixtures:load) ])->error, '', 'also into a dump of the schema');
};
done_testing();
