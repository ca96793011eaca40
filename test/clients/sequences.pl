# Each framework's project, as it would be written for bigserial, under snowflake.default_sequence_kind.
# A plain role migrates, loads fixtures, inserts, and adds table refunds in a later migration.
use strict;
use warnings;
use Clients qw(client_path enter_project ids_are_exact launch_server output_of);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Test::More;

my $server = launch_server('sequences', conf => "listen_addresses = '127.0.0.1'");
unlink $server->data_dir . '/pg_hba.conf';
$server->append_conf('pg_hba.conf', "local all all trust\nhost hibernate app 127.0.0.1/32 trust");
$server->reload;
$server->sql(q{CREATE EXTENSION snowflake_sequences SCHEMA snowflake; GRANT CREATE ON SCHEMA public TO app;
    ALTER ROLE app SET snowflake.default_sequence_kind = snowflake}, 'snowflake_template');
local @ENV{qw(PGPORT PGUSER)} = ($server->port, 'app');

sub replace {
    my ($path, $pattern, $replacement) = @_;
    my $text = slurp_file($path);
    $text =~ s/$pattern/$replacement/ or die "$path has no $pattern\n";
    unlink $path;
    return append_to_file($path, $text);
}

sub with_database {
    my ($name, $test) = @_;
    $server->sql("CREATE DATABASE $name OWNER app TEMPLATE snowflake_template");
    local $ENV{PGDATABASE} = $name;
    return subtest $name => sub {
        $test->();
        is($server->sql('INSERT INTO refunds DEFAULT VALUES RETURNING id > 1e15', $name, role => 'app'),
            't', "the later migration's key gets ids");
    };
}

with_database shop_test => sub {
    my @rake = qw(/usr/bin/ruby -S rake);
    local @ENV{qw(SET_UP SCHEMA_FORMAT RAILS_ENV)} = qw(template ruby test);
    enter_project('rails');
    replace('db/migrate/1_create_orders.rb', qr/ENV\[.*? do/s, 'create_table :orders do');
    output_of(@rake, 'db:migrate');
    append_to_file('db/migrate/2_create_refunds.rb',
        "class CreateRefunds < ActiveRecord::Migration[6.1]\n def change\n create_table :refunds\n end\nend\n");
    output_of(@rake, 'db:migrate');
    my $dump = slurp_file('db/schema.rb');
    like($dump, qr/create_table "orders", force: :cascade do/, 'Rails sees its usual key');
    output_of(@rake, qw(db:test:prepare db:truncate_all db:fixtures:load));
    ids_are_exact($server, 'shop_test', '/usr/bin/ruby', 'insert.rb');
    output_of(@rake, 'db:schema:dump');
    is(slurp_file('db/schema.rb'), $dump, 'the schema diff is empty');
};

with_database django => sub {
    my @django = ($ENV{CLIENT_PYTHON}, qw(-m django));
    local $ENV{DJANGO_SETTINGS_MODULE} = 'settings';
    enter_project('django');
    unlink 'shop/migrations/0001_extension.py' or die $!;
    replace('shop/models.py', qr/    id = .*?\n    \)\n/s, '');
    output_of(@django, @$_) for ['makemigrations'], ['migrate'], [qw(loaddata orders)];
    $server->sql('DELETE FROM orders', 'django');
    ids_are_exact($server, 'django', $ENV{CLIENT_PYTHON}, 'insert.py');
    append_to_file('shop/models.py', qq{\n\nclass Refund(models.Model):\n    class Meta:\n        db_table = "refunds"\n});
    output_of(@django, $_) for qw(makemigrations migrate);
    unlike(output_of(@django, qw(inspectdb orders)), qr/^ +id = models\.(?!BigAuto)/m, 'Django sees its usual key');
    like(Job->start([ @django, qw(test --no-input) ])->error, qr/^$/, 'its tests pass, with fixtures and reset sequences');
};

with_database prisma => sub {
    my @migrate = qw(node migrate.mjs);
    my $step    = 0;
    my $migrate = sub {
        my $folder = 'prisma/migrations/' . ++$step . '_step';
        my $script = output_of(@migrate, qw(diff database));
        mkdir $folder or die $!;
        append_to_file("$folder/migration.sql", $script);
        output_of(@migrate, 'deploy');
    };
    enter_project('prisma');
    output_of(qw(rm -r prisma/migrations/0_snowflake));
    replace('prisma/schema.prisma', qr/dbgenerated\(".*"\)/, 'autoincrement()');
    $migrate->();
    append_to_file('prisma/schema.prisma', "model refunds {\n id BigInt \@id \@default(autoincrement())\n}\n");
    $migrate->();
    is(output_of(@migrate, qw(diff database)), '-- This is an empty migration.', 'the schema diff is empty');
    # Without the first two, the command would download the native engine and report its use.
    local @ENV{qw(PRISMA_SCHEMA_ENGINE_BINARY CHECKPOINT_DISABLE DATABASE_URL SHADOW_DATABASE_URL)} =
      qw(/bin/false 1 postgresql:///prisma postgresql:///unused);
    output_of(qw(prisma generate));
    ids_are_exact($server, 'prisma', qw(tsx insert.ts));
};

with_database typeorm => sub {
    ids_are_exact($server, 'typeorm', 'node', client_path('node_modules/.compiled/sequences_typeorm.js'));
};

with_database drizzle => sub {
    my $key = q{id: bigserial({ mode: 'bigint' }).primaryKey()};
    enter_project('drizzle');
    replace('schema.ts', qr/\{ bigint,/,        '{ bigserial,');
    replace('schema.ts', qr/id: bigint.*(?=,)/, $key);
    output_of('drizzle-kit', $_) for qw(generate migrate);
    append_to_file('schema.ts', "export const refunds = pgTable('refunds', { $key });\n");
    output_of('drizzle-kit', $_) for qw(generate migrate);
    like(output_of(qw(drizzle-kit push)), qr/No changes detected/, 'the schema diff is empty');
    ids_are_exact($server, 'drizzle', qw(tsx insert.ts));
};

with_database sqlalchemy => sub {
    my @alembic = ($ENV{CLIENT_PYTHON}, qw(-m alembic));
    my $migrate = sub { output_of(@alembic, @$_) for [qw(revision --autogenerate)], [qw(upgrade head)] };
    enter_project('sqlalchemy');
    output_of(@alembic, qw(init migrations));
    rename 'env.py', 'migrations/env.py' or die $!;
    replace('models.py', qr/ *server_default=.*\n/, '');
    $migrate->();
    append_to_file('models.py',
        qq{\n\nclass Refund(Base):\n    __tablename__ = "refunds"\n    id = mapped_column(BigInteger, primary_key=True)\n});
    $migrate->();
    is(output_of(@alembic, 'check'), 'No new upgrade operations detected.', 'the schema diff is empty');
    ids_are_exact($server, 'sqlalchemy', $ENV{CLIENT_PYTHON}, 'insert.py');
};

# This version of Hibernate must be told to use the pooled optimizer.
subtest hibernate => sub {
    local $ENV{CLASSPATH} = join ':', '.', map { "/usr/share/java/$_.jar" } qw(postgresql hibernate3 antlr
      commons-collections3 dom4j geronimo-jpa_2.0_spec geronimo-jta-1.2-spec hibernate-commons-annotations
      javassist slf4j-api slf4j-nop);
    $server->sql('CREATE DATABASE hibernate OWNER app TEMPLATE snowflake_template');
    $server->sql(q{CREATE TABLE orders (id bigint PRIMARY KEY, item varchar(255)); CREATE SEQUENCE orders_seq INCREMENT 50;
        SELECT snowflake.snowflake_set_sequence_kind('orders_seq', 'snowflake')}, 'hibernate', role => 'app');
    enter_project('java');
    replace('HibernateOrders.java', qr/GenerationType.IDENTITY\)/, 'GenerationType.SEQUENCE, generator = "blocks")'
          . ' @javax.persistence.SequenceGenerator(name = "blocks", sequenceName = "orders_seq", allocationSize = 50)');
    append_to_file('orders.properties', "hibernate.id.new_generator_mappings=true\n");
    output_of(qw(javac HibernateOrders.java));
    my @program = (qw(java HibernateOrders), 'jdbc:postgresql://127.0.0.1:' . $server->port . '/hibernate?user=app');
    ids_are_exact($server, 'hibernate', @program);
    my @jobs = map { Job->start(\@program) } 1, 2;
    is($_->error, '', 'a program beside another inserts all its rows') for @jobs;
    is($server->sql(q{SELECT count(*), count(*) FILTER (WHERE id - 1 NOT IN (SELECT id FROM orders)) < 100 FROM orders},
        'hibernate'), '3003|t', 'the keys came in blocks');
};
done_testing();
