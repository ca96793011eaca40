# snowflake-bootstrap: claim, status, release and the command line.
use strict;
use warnings;
use IPC::Run ();
use JSON::PP qw(decode_json);
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Server;
use Sys::Hostname qw(hostname);
use Test::More;

my $server = Server->launch('main', empty => 1);
local $ENV{PGPORT} = $server->port;

sub bootstrap { my @arguments = @_; return Job->start([ 'snowflake-bootstrap', @arguments ]) }

sub refuses {
    my ($arguments, $status, $reason, $name) = @_;
    my $job = bootstrap(@$arguments);
    return like(($job->finish >> 8) . '|' . $job->stdout . '|' . $job->stderr, qr/\A$status\|\|.*$reason/s, $name);
}

sub new_database {
    my ($name) = @_;
    $server->sql("CREATE DATABASE $name");
    return ('-d', $name);
}

subtest 'the command line' => sub {
    my $flags = sub { my %seen = map { $_ => 1 } $_[0] =~ /(?<![\w-])(--[a-z][a-z-]+)/g; [ sort keys %seen ] };
    is_deeply($flags->(slurp_file("$ENV{SNOWFLAKE_TREE}/docs/reference.md") =~ /^## snowflake-bootstrap(.*?)^## /ms),
        $flags->(bootstrap('--help')->output), 'the help and the manual name the same flags');
    my ($version) = slurp_file("$ENV{SNOWFLAKE_TREE}/snowflake.control") =~ /default_version = '(.*)'/;
    is(bootstrap('--version')->output, "snowflake-bootstrap $version", 'the version is the extension\'s');
    refuses([],                              2, 'no command',          'no command');
    refuses(['clam'],                        2, 'must be claim',       'an unknown command');
    refuses([qw(claim --nod3=1)],            2, 'option --nod3\n',     'an unknown flag');
    refuses([qw(claim --node)],              2, 'needs a value',       'a missing value');
    refuses([qw(claim --node=)],             2, 'is empty',            'an empty value');
    refuses([qw(claim --node=-1)],           2, 'whole number',        'a negative node');
    refuses([qw(claim --pool=5-1)],          2, 'lower one first',     'a pool that is back to front');
    refuses([ 'claim', '--pool=10,20' ],     2, 'FIRST-LAST',          'a list for a pool');
    refuses([qw(claim --node=1 --ordinal)],  2, 'together',            'two ways to pin');
    refuses([qw(claim --ordinal db-1)],      2, '--ordinal=NAME',      'a name without its equals sign');
    refuses([qw(release --json)],            2, 'does not apply',      'another command\'s flag');
    refuses([qw(run --)],                    2, 'needs a program',     'nothing to run');
    refuses([qw(status)],                    1, 'is not installed',    'no extension');
    refuses([qw(claim -U nobody_here)],      1, 'does not exist',      'a rejected login');
    unlike(bootstrap(qw(claim -U nobody_here))->error, qr/try again/, 'which is not retried');
    local $ENV{SNOWFLAKE_REGISTRY} = '';
    refuses(['claim'], 2, 'is empty', 'an empty variable does not mean the local registry');
};

subtest 'at every start' => sub {
    $server->stop;
    refuses([qw(claim --wait=1)], 1, 'connection to server', 'the wait for a server ends');
    refuses(['status'],           1, 'connection to server', 'a stopped server is unhealthy');
    my $early = bootstrap('claim');
    Server::wait_for('the first attempt', sub { $early->stderr =~ /will try again/ });
    $server->start;
    my $node = $early->output;
    is($node, $server->status('node_id'), 'claim waits for the server, creates the extension and prints only the node');
    is(bootstrap('claim')->output, $node, 'it can be repeated');
    is($server->sql('SELECT count(*) FROM snowflake_history'), 1, 'and then keeps its lease');

    $server->sql('CREATE ROLE plain LOGIN');
    refuses([qw(claim -U plain)], 1, 'must be superuser', 'a plain role cannot claim');
    $server->restart;
    is($server->status('state'), 'idle', 'after a restart the lease is not taken up');
    like(bootstrap(qw(status -U plain))->output, qr/^state: +active\nnode_id: +$node$/m, 'until status asks for an id');
    my $id   = $server->sql('SELECT snowflake_nextval()');
    my $json = bootstrap(qw(status --json))->output;
    is(decode_json($json)->{node_id}, $node, 'the JSON parses');
    like($json, qr/"last_id": "$id"/, 'and has the id as a string');

    $server->step_clock(-3600);
    like(bootstrap('status')->error, qr/clock moved backwards/, 'a server that refuses is unhealthy');
    $server->step_clock(0);
    is(bootstrap('release')->output . bootstrap('release')->output, '', 'release can be repeated');
    is($server->sql('SELECT bool_and(released_at IS NOT NULL) FROM node_registry'), 't', 'and frees the node');
    my $unclaimed = bootstrap(qw(status --json));
    is($unclaimed->finish >> 8,                  1,           'then the database is unhealthy');
    is(decode_json($unclaimed->stdout)->{state}, 'unclaimed', 'and status says why');
};

subtest 'choosing a node' => sub {
    my $holder = q{o'brien"; --};
    is(bootstrap(qw(claim --pool=20-35 --lanes=8 --lease=1min --holder), $holder)->output, 24, 'a pool');
    is($server->status('pool, lanes, lease, holder'), "[24,32)|8|00:01:00|$holder", 'with every term as given');
    is(bootstrap('claim', '--pool=(50,52)')->output,                 51, 'a pool as a range');
    is(bootstrap('claim', '--pool', $_->[0])->output, $_->[1], "the pool $_->[0]") for [ '70..70', 70 ], [ '80 - 80', 80 ];
    is(bootstrap(qw(claim --node=9 --accept-clock))->output,         9,  'a pinned node');
    is(bootstrap(qw(claim --ordinal=db-0.db.svc))->output,           0,  'an ordinal');
    is(bootstrap(qw(claim --ordinal=db-3 --lanes=4))->output,        12, 'an ordinal with lanes');
    refuses([qw(claim --ordinal=db)], 1, 'has no ordinal', 'a name with no ordinal');
    my $own = bootstrap(qw(claim --ordinal --lanes=1));
    my ($ordinal) = hostname =~ /^[^.]+-(\d+)(?:\.|$)/;
    like($own->error || $own->output, defined $ordinal ? qr/\b${\ ($ordinal + 0)}\b/ : qr/"\Q${\ hostname}\E" has no/,
        'the name is the server\'s by default');
    $server->sql("SELECT snowflake_acquire_lease('rival', 700, lease => '1 h')");
    refuses([qw(claim --node=700)],  1, 'held by "rival"', 'a node that is held');
    refuses([qw(claim --lease=soon)], 2, 'length of time', 'a lease that is no length');
};

subtest 'several at once' => sub {
    my $schema = 'Odd; Schema';
    for my $database (qw(fresh installed)) {
        my @where = new_database($database);
        $server->sql(q{CREATE SCHEMA "Odd; Schema"; CREATE EXTENSION snowflake SCHEMA "Odd; Schema"}, $database)
          if $database eq 'installed';
        # Holds them all up at their first write, so that they race.
        my $blocker = $server->session($database);
        $blocker->query_safe('BEGIN; LOCK ' . ($database eq 'fresh' ? 'pg_extension' : q{"Odd; Schema".node_registry}) . ' IN EXCLUSIVE MODE');
        my @jobs = map { bootstrap('claim', @where, '--layout=sonyflake', '--schema', $schema) } 1 .. 3;
        $server->await("SELECT count(*) = 3 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND application_name ~ 'bootstrap'");
        $blocker->quit;
        like(join(' ', map { $_->output } @jobs), qr/\A(\d+) \1 \1\z/, "all get the same node where the extension is $database");
        is($server->sql(q{SELECT count(*), "Odd; Schema".snowflake_current_layout()::text = 'sonyflake'::"Odd; Schema".snowflake_layout::text FROM "Odd; Schema".snowflake_history}, $database),
            '1|t', 'with one lease, in that schema and layout');
    }
    is(bootstrap(qw(claim -d fresh --layout=sonyflake))->error, '', 'the layout can be repeated');
    refuses([qw(claim -d fresh --layout=twitter)], 1, 'frozen', 'but not changed');
    like(bootstrap(qw(-d fresh status))->output, qr/active/, 'status finds the schema');
};

subtest 'a shared registry' => sub {
    my @where    = new_database('shard');
    my $registry = ($server->serve_as_registry =~ s/'//gr) . ' password=hunter2';
    $server->sql(q{
        ALTER DATABASE shard SET session_preload_libraries = auto_explain;
        ALTER DATABASE shard SET auto_explain.log_min_duration = 0;
        ALTER DATABASE shard SET auto_explain.log_verbose = on;
        ALTER DATABASE shard SET log_statement = 'all';
        ALTER DATABASE shard SET log_transaction_sample_rate = 1;
        ALTER DATABASE shard SET log_parameter_max_length_on_error = -1});
    my $said = '';
    for my $wrong (['--node=700'], ['--lease=soon'], ['--layout=twitter'], [ '--registry', "$registry '" ], [ '--registy=' . $registry ]) {
        my $error = bootstrap('claim', @where, '--registry', $registry, @$wrong)->error;
        ok($error, 'refused: ' . $wrong->[0] =~ s/=port.*//r);
        $said .= $error;
    }
    is($server->sql("SELECT count(*) FROM pg_extension WHERE extname = 'snowflake'", 'shard'), 0, 'failed claims leave nothing');
    local $ENV{SNOWFLAKE_REGISTRY} = $registry;
    my $job = bootstrap('claim', @where, '--node=800');
    is($job->output, 800, 'the registry can come from the environment');
    is($server->sql('SELECT holder ~ \'shard\' FROM node_registry WHERE node_id = 800'), 't', 'and records the lease');
    $said .= $job->stderr . bootstrap('status', @where)->output . bootstrap('status', @where, '--json')->output;
    unlike($said, qr/hunter2/, 'the password is in no output');
    my $log = slurp_file($server->logfile);
    like($log, qr/execute.*snowflake_claim_node/, 'the statement is logged');
    unlike($log, qr/hunter2/, 'without the password');
};

subtest 'a standby' => sub {
    $server->backup('copy');
    my $standby = Server->launch('standby', from => [ $server, 'copy', has_streaming => 1 ]);
    my @where   = ('-h', $standby->host, '-p', $standby->port);
    refuses([ 'claim', @where ], 1, 'on a standby', 'claim fails');
    is(bootstrap('claim', @where, '--standby-ok')->output, '', 'or prints no node');
    is(bootstrap('status', @where)->finish >> 8, 1, 'it is unhealthy');
    like(bootstrap('status', @where, '--standby-ok')->output, qr/state: +standby/, 'unless that is allowed');
};

subtest 'passwords' => sub {
    $server->sql("CREATE ROLE guarded LOGIN PASSWORD 'sesame'");
    unlink $server->data_dir . '/pg_hba.conf';
    append_to_file($server->data_dir . '/pg_hba.conf', "local all all scram-sha-256\n");
    $server->restart;
    refuses([qw(status -U guarded -w)], 1, 'no password supplied', 'none');
    my ($keys, $screen) = ('', '');
    my $terminal = IPC::Run::start([qw(snowflake-bootstrap status -U guarded)], '<pty<', \$keys, '>pty>', \$screen,
        IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
    $terminal->pump until $screen =~ /Password:/;
    $keys = "sesame\n";
    $terminal->pump until $screen =~ /state:/;
    ok($terminal->finish, 'one typed at the prompt');
    local $ENV{PGPASSWORD} = 'wrong';
    like(bootstrap(qw(claim -U guarded))->error, qr/\A(?!.*try again).*authentication failed/s, 'a wrong one is final');
};

done_testing();
