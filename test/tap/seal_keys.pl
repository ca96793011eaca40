# An error of snowflake_seal or snowflake_unseal shows the key to neither the client nor the log.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;

my $server = Server->launch('main', conf => 'log_parameter_max_length_on_error = -1');
$server->sql(q{
    CREATE FUNCTION wrapped(id bigint) RETURNS text LANGUAGE plpgsql
      AS $$ BEGIN RETURN (SELECT snowflake_seal(id, 'hunter2')); END $$;
    CREATE TABLE ids AS SELECT -n::bigint AS id FROM generate_series(1, 1000) n});

my $parallel = 'SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;'
  . ' SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;';
my %statements = (
    'a short key'      => q{SELECT snowflake_seal(1, 'hunter2')},
    'unsealing'        => q{SELECT snowflake_unseal('', 'hunter2')},
    'a negative id'    => q{SELECT snowflake_seal(-1, 'hunter2 16 bytes')},
    'a function'       => q{SELECT wrapped(1)},
    'a parallel query' => qq{$parallel SELECT count(snowflake_seal(id, 'hunter2 16 bytes')) FROM ids});
my %errors = map { $_ => $server->error($statements{$_}) } keys %statements;
$errors{'a parameter'} = $server->load('SELECT snowflake_seal(1, :key)', qw(-M extended -t 1 -D key=hunter2))->error;

for my $case (sort keys %errors) {
    like($errors{$case}, qr/key has the wrong length|is negative/, "$case: it is refused");
    unlike($errors{$case}, qr/hunter2|68756e74657232/, "$case: the error has no key");
}
unlike(slurp_file($server->logfile), qr/hunter2|68756e74657232/, 'nor has the log');

$server->error(q{SELECT snowflake_seal(-id, sha256('')), 1 / (id + 1) AS unrelated FROM ids});
like(slurp_file($server->logfile), qr/STATEMENT: .* AS unrelated/, 'other errors are logged with their statement');

done_testing();
