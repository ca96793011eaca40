# snowflake-change-edition, run by a role that is no superuser. test/plain/editions.pl checks the data.
use strict;
use warnings;
use Plain;
use Test::More;

my $server = Server->launch('main', empty => 1);
$server->sql('CREATE ROLE owner LOGIN; CREATE ROLE "our app" ROLE owner');
my @new = Plain::database($server, 'new');
$server->sql('GRANT CREATE ON SCHEMA public TO "our app"', 'new');
$server->sql(q{
    CREATE SCHEMA snowflake; CREATE EXTENSION snowflake SCHEMA snowflake; SET search_path = public, snowflake;
    SELECT snowflake_claim_node(3);
    CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT snowflake_nextval(), note text);
    INSERT INTO orders (note) VALUES ('ALTER TABLE public.orders OWNER TO postgres;');
    CREATE TABLE lines (n serial); ALTER TABLE lines OWNER TO "our app";
    ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO "our app";
    CREATE FUNCTION snowflake.snowflake_explain(id text) RETURNS text RETURN id;
    REVOKE ALL ON FUNCTION snowflake_explain(text) FROM PUBLIC;
    CREATE TABLE invoices (n bigint DEFAULT snowflake_segment_nextval('invoices'), slug text DEFAULT snowflake_public_id());
    CREATE FUNCTION next_ticket() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN snowflake_ticket('t'); END $$});

sub move { return Job->start([ 'snowflake-change-edition', $server->connstr('postgres'), $server->connstr('new') . ' user=owner' ]) }

like(move()->error, qr/column n of table public.invoices.*column slug .*function public.next_ticket/s, 'what the plain edition refuses is named');
is($server->sql(q{SELECT to_regclass('orders')}, @new), '', 'and nothing is copied');

$server->sql('DROP TABLE invoices; DROP FUNCTION next_ticket');
$server->sql('CREATE TABLE orders ()', @new);
like(move()->error, qr/"orders" already exists/, 'a failure half way is reported');
is($server->sql(q{DROP TABLE orders; SELECT to_regclass('lines')}, @new), '', 'and leaves nothing');

like(move()->output, qr/What \w+ owned .*Copied/s, 'an owner that the role cannot become is left out');
is($server->sql(q{SELECT relname, relowner::regrole FROM pg_class WHERE relname IN ('orders', 'lines', 'lines_n_seq') ORDER BY 1}, @new),
    qq{lines|"our app"\nlines_n_seq|"our app"\norders|owner}, 'and the others are kept');
is($server->sql('SELECT note FROM orders', @new), 'ALTER TABLE public.orders OWNER TO postgres;', 'rows stay as they are');
is($server->sql(q{SELECT has_function_privilege('public', 'snowflake_explain(text)', 'EXECUTE')}, @new),
    'f', q{and so do the rights on a function that has one of snowflake's names});

done_testing();
