# libsnowflakeid against a real registry. test-applications runs this again under TSan.
use strict;
use warnings;
use Application;
use List::Util              qw(all uniq);
use PostgreSQL::Test::Utils qw(slurp_file);
use Server;
use Test::More;
use Time::HiRes qw(time);

my $server = Server->launch('registry', empty => 1,
    conf => "search_path = ids\ndatestyle = 'SQL, DMY'\ntimezone = 'Asia/Kathmandu'");
$server->sql(q{CREATE SCHEMA ids; CREATE EXTENSION snowflake; GRANT USAGE ON SCHEMA ids TO PUBLIC;
    SELECT snowflake_set_layout('leaf')});
my $registry = $server->serve_as_registry =~ tr/'//dr;

sub application { my @arguments = @_; return Application->start($registry, @arguments) }
sub rises       { my @numbers = @_; return @numbers > 0 && all { $numbers[ $_ - 1 ] < $numbers[$_] } 1 .. $#numbers }
sub node_of     { my ($id) = @_; return $id >> 12 & 1023 }

sub create_segment {
    my ($name, $arguments) = @_;
    return $server->sql("SELECT snowflake_create_segment('$name', $arguments), snowflake_grant_segment('$name', 'shard')");
}

sub await_answer {
    my ($application, $command, $pattern) = @_;
    my $answer;
    Server::wait_for("$command to give $pattern", sub { ($answer = $application->ask($command)) =~ $pattern });
    return $answer;
}

sub ends_quietly { my ($application) = @_; return is($application->finish, '', 'it closes, and has printed nothing') }

subtest 'ids' => sub {
    my $app    = application(qq{ pool = 100-119\tLanes=4\r\nholder='notes api; --' lease="1 min" });
    my $before = int(time * 1000);
    my @ids    = map { split ' ', $app->ask($_) } 'next', 'many 40000', 'many 0', 'many 1', 'next';
    my $after  = time * 1000;
    ok(@ids == 40_003 && rises(@ids),                     'single ids and batches rise');
    ok((all { node_of($_) >= 100 && node_of($_) < 104 } @ids), 'on the leased lanes');
    ok(rises($before - 1, (split ' ', $app->ask("decode $ids[0]"))[0], $after + 1), 'and tell the true time');
    is($app->ask('decode 1169785451827355649'), '1567733559935 366 1', q{the layout is the registry's});
    like($app->ask('decode -1'), qr/^ERROR 22023/, 'a negative id is refused');
    is(join(' ', map { $app->status($_) } qw(active node lanes last_id)), "1 100 4 $ids[-1]", 'the status');
    is($server->sql("SELECT holder FROM snowflake_explain($ids[-1])"),
        'notes api; --', 'the registry knows who made an id');
    ends_quietly($app);
    is($server->sql(qq{SELECT bool_and(released_at IS NOT NULL AND valid_until = snowflake_time($ids[-1]) + '1 ms')
        FROM node_registry}), 't', 'closing gives back all but the ticks that were used');
    $app = application('ordinal=api-3 lanes=8');
    is($app->status('node'), 24, 'an ordinal');
    ends_quietly($app);
};

subtest 'refusals to open' => sub {
    $server->sql(q{SELECT snowflake_acquire_lease('first', 7, lease => '1 hour')});
    my %errors = (
        'colour=red'         => '22023 unknown option "colour"',
        'holder=notes api'   => '22023 .*Quote a value',
        'holder= node=3'     => '22023 option holder has no value',
        q{holder='open}      => '22023 .*quote',
        'lanes=8,'           => '22023 invalid lanes',
        'wait=soon'          => '22023 invalid wait',
        'pool=9-1'           => '22023 invalid pool',
        'node=1 ordinal=a-1' => '22023 .*together',
        'ordinal=api'        => '22023 .*has no ordinal',
        'x' x 5000           => '22023 .*too long',
        'lanes=3'            => '22023 cannot lease 3 lanes',
        'lease=long'         => '22023 invalid lease',
        'lease=5m'           => '22023 .*minutes or milliseconds',
        'clock_tolerance=5'  => '22023 .*needs a unit.*HINT',
    );
    like(application($_)->opening, qr/^ERROR $errors{$_}/, substr $_, 0, 20) for sort keys %errors;
    for my $case ([ 'node=7', '55006 node id 7 is held by "first"' ], [ 'pool=7-7', '53400' ]) {
        ok(Server::wait_for($case->[1], sub { application("$case->[0] wait=200ms")->opening =~ /^ERROR $case->[1]/ }),
            "$case->[0] is taken");
    }
    like(application('', 3600)->opening, qr/^ERROR 58000 clock is .* ahead/, 'a wrong clock');
    $server->sql('CREATE ROLE stranger LOGIN');
    like(Application->start("$registry user=stranger")->opening, qr/^ERROR 42501/, 'a role without rights');
    like(Application->start("$registry port=1", 'wait=500ms')->opening, qr/^ERROR 08001/, 'no registry');
    like($_->opening, qr/^ERROR 22023 (?!.*hunter2)/, 'a password is not quoted')
      for Application->start("password=hunter2 $registry oops"), application('postgres://u:hunter2@h');
};

subtest 'segments' => sub {
    create_segment(q{it''s "ü"}, 'start => 10, step => 10, stride => 3, remainder => 2');
    create_segment('last', 'start => 9223372036854775806');
    $server->sql(q{SELECT snowflake_create_segment('private')});
    my $app = application('lazy=on');
    is($app->ask(q{segment it's "ü"}), '',                                  'a name is only text');
    is($app->ask('values 200'),        join(' ', map { 11 + 3 * $_ } 0 .. 199), 'values follow the stride');
    my $reserved = q{SELECT (mark - 11) / 3 FROM snowflake_segments WHERE name LIKE 'it%'};
    ok($server->await("SELECT ($reserved) = 10 + 10 + 20 + 40 + 80 + 160 + 320"),
        'the step doubles, and the next range is fetched early');
    is($app->ask('decode 1169785451827355649'), '1567733559935 366 1', 'a lazy client decodes');
    is($app->status('node'),                    -1,                    'and has no lease');
    like($app->ask('next'), qr/^\d+$/, 'until its first id');
    like($app->ask('nulls'), qr/^(?:ERROR 22023 \w+ is NULL HINT: [^.]*\.){7}$/, 'NULL is refused everywhere');

    $server->sql(q{SELECT snowflake_drop_segment('it''s "ü"')});
    create_segment(q{it''s "ü"}, 'start => 10');
    my @values = split ' ', $app->ask('values 1000');
    ok(@values == 1000 && rises(610, @values), 'a segment made anew repeats nothing');
    like($app->ask('segment missing'), qr/^ERROR 42704/, 'an unknown segment');
    like($app->ask('segment private'), qr/^ERROR 42501/, q{another role's});
    like($app->ask('segment ' . 'x' x 64), qr/^ERROR 22023/, 'a long name');
    $app->ask('segment last');
    like($app->ask('values 3'), qr/^9223372036854775806 9223372036854775807 ERROR 2200H/, 'values never wrap');
    ends_quietly($app);
};

create_segment('shared', 'step => 50');

subtest 'threads' => sub {
    my $app = application('lease=100ms');
    $app->ask('segment shared');
    my @answers = map { $app->ask('threads 100') } 1 .. 3;
    unlike("@answers", qr/ERROR/, 'four threads draw while the lease is renewed');
    my @lists = map { [ split ' ' ] } map { split /[,;]/ } @answers;
    ok((all { rises(@$_) } @lists), q{each thread's ids and values rise});
    is(scalar uniq(map { @$_ } @lists), 3 * 4 * 2 * 5000, 'and none comes twice');

    my @masks = map { slurp_file($_) =~ /^SigBlk:\s*(\w+)/m } glob '/proc/' . $app->pid . '/task/*/status';
    cmp_ok(scalar @masks, '>=', 3, 'the library has threads');
    is(scalar(grep { !(hex(substr $_, -4) & 1 << 14) } @masks), 1, q{only the host's takes SIGTERM});
    ends_quietly($app);
};

subtest 'fork' => sub {
    plan skip_all => 'TSan cannot start threads after a fork' if $ENV{SNOWFLAKE_DRIVER};
    my $app = application('pool=200-209 lease=1h');
    $app->ask('segment shared');
    is($app->ask('fork 0'), ',', 'a child closes a client that it never used');
    my ($ids, $values) = map { [ split ' ' ] } split /,/, $app->ask('fork 5');
    is(join(' ', map { node_of($_) } @$ids), '201 201 201 201 201', 'a child takes a lease of its own');
    is(scalar uniq(@$values, split ' ', $app->ask('values 5')), 10, 'and ranges of its own');
    is(node_of($app->ask('next')), 200, 'the parent keeps its node id');
    is($server->sql('SELECT node_id FROM node_registry WHERE node_id >= 200 AND released_at IS NULL'),
        200, 'and its lease');
    ends_quietly($app);
};

subtest 'exit' => sub {
    my $held = 'SELECT node_id FROM node_registry WHERE node_id BETWEEN 250 AND 251 AND released_at IS NULL';
    my $app  = application(q{pool=250-251 lease=1 hour wait='1 minute'});
    my $node = $app->status('node');
    if (!$ENV{SNOWFLAKE_DRIVER}) {
        is($app->ask('worker 0'), '', 'a worker exits without a draw');
        like($app->ask('worker 1'), qr/^\d+$/, 'workers take turns on the one free node id') for 1 .. 3;
        is($server->sql($held), $node, q{and none releases its parent's lease});
    }
    is($app->leave . $server->sql($held), '', 'a process that exits releases its lease');
    local $ENV{DRAW_LAST} = 1;
    like(application(q{pool=260-269 wait=1min})->leave, qr/^\d+$/, q{the host's own exit handlers still get ids});
};

subtest 'clocks' => sub {
    my $app    = application('lease=1h wait=200ms lazy');
    my $first  = await_answer($app, 'next', qr/^\d+$/);
    my $moment = int(time) + 2;
    $app->clock->step($moment);
    my $ahead = $app->ask('next');
    like($app->ask('many 5000'), qr/^ERROR 55000 could not generate/, 'a full tick borrows nothing from the next');
    $app->clock->step($moment - 1);
    like($app->ask('next'), qr/^ERROR 58000 clock moved backwards by 1000 ms/, 'a step back is refused');
    is($app->status('active') . $app->status('rollbacks'), '01', 'and shows in the status');
    $app->clock->step(7200);
    await_answer($app, 'next', qr/^ERROR 58000 clock is .* ahead/);
    $app->clock->step($moment + 1);
    ok(rises($first, $ahead, $app->ask('next')), 'a leap past the window leaves no trace');
    ends_quietly($app);
};

subtest 'a lease that is lost, and one that is not' => sub {
    my $app   = application('pool=300-301 lease=200ms');
    my $first = $app->ask('next');
    my $locker = $server->session;
    $locker->query_safe('BEGIN; SELECT FROM node_registry WHERE node_id = 300 FOR UPDATE');
    await_answer($app, 'status', qr/error=55P03/);
    $locker->quit;
    await_answer($app, 'status', qr/active=1.*error=$/);
    is($server->sql('SELECT count(*) FROM snowflake_history WHERE node_id >= 300'), 1, 'a lock timeout loses no lease');

    kill 'STOP', $app->pid;
    $server->await(q{SELECT node_id = 300 FROM snowflake_acquire_lease('thief', 300, lease => '1 hour')});
    kill 'CONT', $app->pid;
    my $second = $app->ask('next');
    ok(node_of($second) == 301 && rises($first, $second), 'after a pause past its lease it moves to another node id');
    ends_quietly($app);
};

subtest 'a registry that renews for less than it granted' => sub {
    my $app = application('node=400 lease=1min');
    $server->sql(q{UPDATE node_registry SET lease = '20 s', valid_until = valid_from WHERE node_id = 400;
        ALTER SYSTEM SET snowflake.max_clock_skew = '1 min'; SELECT pg_reload_conf()});
    $app->clock->step(30);
    $server->await('SELECT valid_until > valid_from FROM node_registry WHERE node_id = 400');
    my $beat  = 'SELECT heartbeat_at FROM node_registry WHERE node_id = 400';
    my $began = time;
    my @beats = uniq map { $server->sql($beat) } 1 .. 5;
    cmp_ok(scalar @beats, '<=', 2 + (time - $began) / 5, 'does not get a storm of heartbeats');
    ends_quietly($app);
};

subtest 'a commit that waits for a synchronous standby' => sub {
    my $standbys = sub { $server->sql("ALTER SYSTEM SET synchronous_standby_names = '$_[0]'; SELECT pg_reload_conf()") };
    my $hanging  = q{FROM pg_stat_activity WHERE usename = 'shard' AND wait_event = 'SyncRep'};
    $standbys->('absent');
    Server::wait_for('commits to hang', sub {
        my $probe = application('pool=700-799 wait=200ms lazy');
        $probe->ask('next');
        $probe->finish;
        return $server->sql("SELECT count(pg_terminate_backend(pid)) $hanging");
    });
    my $app = application('pool=600-699 lease=1h wait=100ms lazy');
    like($app->ask('next'), qr/^ERROR 55000/, 'gives no id');
    $server->await("SELECT count(pg_cancel_backend(pid)) > 0 $hanging");
    await_answer($app, 'status', qr/node=-1.*error=(?:08007|08006|55P03)/);
    $server->await("SELECT count(pg_cancel_backend(pid)) >= 0 AND EXISTS (
        SELECT FROM node_registry WHERE node_id = 600) $hanging");
    is($server->sql(q{SELECT valid_until - valid_from FROM node_registry WHERE node_id = 600}),
        '00:00:10', 'a grant in doubt is not used, and ties up its node id only briefly');
    $standbys->('');
    cmp_ok(node_of(await_answer($app, 'next', qr/^\d+$/)), '>', 600, 'ids come from another once commits do');
    cmp_ok($app->status('until') / 1000, '>', time + 3000, 'with the whole lease');
    ends_quietly($app);
};

subtest 'an outage' => sub {
    my ($long, $short) = map { application("pool=500-509 lease=$_ wait=200ms lazy") } '1h', '200ms';
    my $first = (map { await_answer($_, 'next', qr/^\d+$/) } $long, $short)[1];
    await_answer($long, 'segment shared', qr/^$/);
    $server->crash;
    like($long->ask('next'), qr/^\d+$/, 'ids flow within the window');
    my $cached = $long->ask('values 1000');
    like($cached, qr/^(?:\d+ ){50,}ERROR 55000 could not reserve values of "shared"/, 'and values to the end of the range');
    like(await_answer($short, 'next', qr/^ERROR/), qr/55000 could not get a lease .*could not connect/, 'past it they stop');
    is($short->status('active'), 0, 'as the status shows');
    $server->start;
    ok(rises($first, await_answer($short, 'next', qr/^\d+$/)), 'ids resume by themselves');
    ok(rises($cached =~ /(\d+) ERROR/, await_answer($long, 'values 1', qr/^\d+$/)), 'and so do values');

    my @backends = split ' ', $server->sql(q{SELECT pid FROM pg_stat_activity WHERE usename = 'shard'});
    kill 'STOP', @backends;
    ends_quietly($_) for $long, $short;
    kill 'CONT', @backends;
};

done_testing();
