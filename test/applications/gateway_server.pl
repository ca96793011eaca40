# snowflake-gateway as a server: its flags, tokens file, limits, waits and shutdown.
use strict;
use warnings;
use Encode qw(encode);
use Gateway;
use IO::Select;
use List::Util qw(sum0 uniq);
use Pooler;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);
use Server;
use Test::More;

local $SIG{PIPE} = 'IGNORE';
my $server   = Server->launch('registry');
my $registry = $server->serve_as_registry =~ tr/'//dr;
$server->sql("SELECT snowflake_create_segment('$_', step => 5), snowflake_grant_segment('$_', 'shard')") for qw(a b stuck);
my $tokens = PostgreSQL::Test::Utils::tempdir() . '/tokens';

sub write_tokens { my ($text) = @_; unlink $tokens; return append_to_file($tokens, $text) }

# All that arrives until the gateway closes the connection.
sub rest_of {
    my ($socket) = @_;
    my $text = '';
    while (IO::Select->new($socket)->can_read($PostgreSQL::Test::Utils::timeout_default)) {
        sysread $socket, $text, 65_536, length $text or return $text;
    }
    die "the connection stayed open after: $text";
}

sub statuses { my ($socket) = @_; return join ' ', rest_of($socket) =~ m{HTTP/1\.1 (\d+) }g }
sub last_get { my ($target) = @_; return "GET $target HTTP/1.1\r\nConnection: close\r\n\r\n" }

subtest 'flags' => sub {
    my $first = Gateway->launch("$registry password=hunter2", '--wait=60 seconds');
    unlike(slurp_file('/proc/' . $first->pid . '/cmdline'), qr/hunter2/, 'ps does not show the connection string');
    my %failures = (
        '--colour'                    => '2 invalid option --colour',
        '--node='                     => '2 --node is empty',
        '--threads=0'                 => '2 --threads must be from 1',
        '--listen=::1'                => '1 could not listen',
        '--listen=127.0.0.1'          => '2 invalid port',
        '--routes=all'                => '2 --routes takes',
        'password=hunter2'            => '2 too many arguments',
        '--clock-tolerance=5'         => '2 needs a unit.*HINT',
        '--lease=30'                  => '2 needs a unit',
        '--idle-timeout=1m'           => '2 minutes or milliseconds',
        '--lanes=3'                   => '1 cannot lease 3 lanes',
        '--tokens=/missing'           => '1 could not read tokens file',
        '--tokens=/dev/null'          => '1 has no tokens',
        '--tokens=/'                  => '1 could not read tokens file',
        '--listen=' . $first->address => '1 could not listen on 127.0.0.1 .* in use');
    for my $flag (sort keys %failures) {
        my $gateway = Gateway->launch($registry, '--wait=1min', $flag);
        my ($status, $message) = split ' ', $failures{$flag}, 2;
        like(($gateway->finish >> 8) . ' ' . $gateway->stderr, qr/^$status (?!.*hunter2).*$message/s, $flag);
    }
    like(Job->start([qw(snowflake-gateway --help)])->output, qr/default: 127\.0\.0\.1:8080/, '--help');
    is($first->stop, '', 'it stops');
};

subtest 'the tokens file' => sub {
    write_tokens("one a\n");
    my $gateway = Gateway->launch($registry, "--tokens=$tokens", '--wait=1min');
    my $allowed = sub {
        return join ' ', grep { $gateway->get('/tinyid/id/nextIdSimple?token=' . s/:/&bizType=/r) =~ /^200 \d/ }
          qw(one:a one:b two:a two:b);
    };
    my $reload = sub {
        my $seen = length $gateway->stderr;
        write_tokens($_[0]);
        $gateway->signal('HUP');
        Server::wait_for('a reload', sub { substr($gateway->stderr, $seen) =~ /read \d+ tokens|kept the old/ });
        return substr $gateway->stderr, $seen;
    };
    is($allowed->(), 'one:a', 'a token is for one segment');
    for my $text ("\xEF\xBB\xBFone\tb\r\n\r\n  two   a  # why\r\n#two b\r\n", "one b\rtwo\xC2\xA0a\xC2\xA0",
        qq{"one" "b"# it's caf\xE9\n'two'\ta\n}) {
        like($reload->($text), qr/read 2 tokens/, 'SIGHUP reads it as an editor saved it');
        is($allowed->(), 'one:b two:a', 'and the old tokens are gone');
    }
    like($reload->("one a\r\nsecret\r\n"), qr/kept the old tokens: line 2 .* two words/, 'a line with one word');
    like($reload->("secret a b\n"),        qr/line 1 .* two words/,                      'with three');
    like($reload->("one a\n$_\n"), qr/line 2 .* has punctuation/, $_)
      for 'secret: a', 'secret, a', 'secret a;', '"secret a', '"secret","a"', '"" a', 'secret =a', "\xE2\x80\x9Csecret\xE2\x80\x9D a";
    like($reload->(encode('UTF-16', "one a\n")), qr/line 1 .* is not UTF-8/,             'UTF-16');
    like($reload->('#' x 5_000_000),             qr/larger than 4 MB/,                   'too large a file');
    is($allowed->(), 'one:b two:a', 'change nothing');
    $reload->('');
    like($gateway->get('/v1/segments/a'), qr/^401 /, 'a segment whose last token is gone stays closed');
    is($gateway->stop, '', 'it stops');
    unlike($gateway->stderr, qr/secret/, 'no line was logged');
};

subtest 'HTTP and its limits' => sub {
    my $gateway = Gateway->launch($registry, '--wait=1min', '--idle-timeout=1h');
    my $get     = "GET /v1/ids HTTP/1.1\r\n";
    my $post    = "POST /v1/ids HTTP/1.1\r\nConnection: close\r\n";
    my $padded  = sub { last_get('/v1/ids?' . 'x' x ($_[0] - length last_get('/v1/ids?'))) };
    my @cases   = (
        [ 'pipelined requests',    '200 200 200', "$get\r\n\r\n$get\r\n" . last_get('/v1/ids') ],
        [ 'HTTP/1.0',              200, "GET /v1/ids HTTP/1.0\r\n\r\n" ],
        [ q{a proxy's target},     200, last_get('http://gateway/v1/ids') ],
        [ 'a chunked body',        200, "${post}Transfer-Encoding: chunked\r\n\r\n7\r\ncount=1\r\n0\r\n\r\n" ],
        [ 'a body without end',    400, "${get}Transfer-Encoding: gzip\r\n\r\n$get\r\n" ],
        [ 'an unknown coding',     501, "${get}Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n" ],
        [ 'a coding and a length', 400, "${get}Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n" ],
        [ 'a coding in HTTP/1.0',  400, "GET /v1/ids HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n" ],
        [ 'two hosts',             400, "${get}Host: a\r\nHost: b\r\n\r\n" ],
        [ 'not HTTP',              400, "\x16\x03\x01 hello\r\n\r\n" ],
        [ 'the longest head',      200, $padded->(8192) ],
        [ 'a byte more',           431, $padded->(8193) ],
        [ 'headers without end',   431, $get . "A: b\r\n" x 20_000 ],
        [ 'the longest body',      200, "${post}Content-Length: 8192\r\n\r\ntoken=" . 'x' x 8186 ],
        [ 'a longer one, unsent',  413, "${post}Content-Length: 8193\r\n\r\n" ],
        [ 'chunks without end',    413, "${post}Transfer-Encoding: chunked\r\n\r\n" . "1\r\nx\r\n" x 20_000 ],
        [ 'a caller who asks first', '100 200', "${post}Expect: 100-continue\r\nContent-Length: 7\r\n\r\n", 'count=1' ]);
    for my $case (@cases) {
        my ($name, $expected, $bytes, $later) = @$case;
        my $socket = $gateway->send_raw($bytes);
        print {$socket} $later if $later && IO::Select->new($socket)->can_read;
        is(statuses($socket), $expected, $name);
    }
    like($gateway->request(GET => $_)->{headers}{date}, qr/^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT\z/, "$_ has a date") for qw(/livez /none);
    my $half = $gateway->send_raw(last_get('/v1/ids?count=20000'));
    $half->shutdown(1);
    like(rest_of($half), qr/\AHTTP\/1\.1 200 .*"\]\}\z/s, 'a caller who closes its sending half is answered');
    my $large = rest_of($gateway->send_raw("GET /v1/ids?count=100000 HTTP/1.1\r\n\r\n" x 4 . last_get('/healthz')));
    is(scalar(() = $large =~ /"\d+"/g), 400_000, 'replies larger than the socket takes');
    $gateway->send_raw(last_get('/v1/ids?count=100000'))->close;
    is($gateway->stop, '', 'a caller who leaves early does no harm');

    $gateway = Gateway->launch($registry, '--wait=1min', '--idle-timeout=1h', '--max-connections=2');
    my @idle = map { $gateway->send_raw('') } 1, 2;
    like(rest_of($gateway->send_raw('')), qr/^HTTP\S+ 503 .*too many connections/s, 'a connection too many');
    $idle[0]->close;
    ok(Server::wait_for('room', sub { $gateway->get('/healthz') =~ /^200/ }), 'there is room when one leaves');
    is($gateway->stop, '', 'an idle connection does not hold up the end');

    $gateway = Gateway->launch($registry, '--wait=1min', '--idle-timeout=200ms');
    is(rest_of($gateway->send_raw($_)), '', 'a silent connection is closed') for '', $get;
    is($gateway->stop, '', 'it stops');
};

subtest 'a request that waits, and SIGTERM' => sub {
    my $gateway = Gateway->launch($registry, qw(--threads=1 --wait=10min --node=40 --lease=1h));
    my $locker  = $server->session;
    $locker->query_safe(q{BEGIN; SELECT FROM snowflake_segment_marks WHERE name = 'stuck' FOR UPDATE});
    my @waiting = map { $gateway->send_raw("GET /v1/segments/stuck HTTP/1.1\r\n\r\n") } 1 .. 8;
    $server->await(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event_type = 'Lock'});
    like($gateway->get($_), qr/^200 /, "$_ is not held up") for '/v1/ids', '/v1/segments/b?count=100', '/db';

    $gateway->signal('TERM');
    Server::wait_for('the port to close', sub { !eval { $gateway->send_raw('') } });
    ok($gateway->is_running && !IO::Select->new(@waiting)->can_read(0), 'after SIGTERM the requests still wait');
    $locker->quit;
    is(join(' ', sort map { rest_of($_) =~ /^HTTP\S+ 200 .*Connection: close.*"(\d+)"/s } @waiting),
        '1 2 3 4 5 6 7 8', 'and are answered');
    $_->close for @waiting;
    is($gateway->error, '', 'then it exits with 0');
    is($server->sql('SELECT valid_until < now() FROM node_registry WHERE node_id = 40'), 't', 'and has released its lease');
};

subtest 'callers who do not read, or leave' => sub {
    my $gateway = Gateway->launch($registry, qw(--wait=10min --idle-timeout=1h --lanes=16));
    my $metric  = sub { ($gateway->get('/metrics') =~ /^snowflake_gateway_$_[0] (\d+)$/m)[0] };
    for my $route ([ '/v1/ids', 'ids_total' ], [ '/v1/segments/b', 'segment_values_total' ]) {
        my ($path, $total) = @$route;
        my @slow = map { $gateway->send_raw(last_get("$path?count=100000")) } 1 .. 1000;
        like($gateway->get($_), qr/^200 /, "$_ is served meanwhile") for qw(/v1/ids /v1/ids?count=5000 /v1/segments/a);
        Server::wait_for('every batch', sub { $metric->($total) > 1000 * 100_000 });
        my ($peak) = slurp_file('/proc/' . $gateway->pid . '/status') =~ /^VmHWM:\s*(\d+)/m;
        my $port   = sprintf '%04X', $gateway->address =~ /(\d+)\z/;
        my $queued = sum0(map { hex } slurp_file('/proc/net/tcp') =~ /^ *\d+: \w+:$port \S+ \w+ (\w+):/mg) >> 10;
        note "the process has had $peak kB, and its sockets hold $queued kB";
        cmp_ok($peak + $queued, '<', 200_000, "a thousand of the largest batches from $path cost under 200 MB");
        is(scalar uniq(map { rest_of($_) =~ /"(\d+)"/g } @slow[ 0, -1 ]), 200_000, 'and are whole when they are read');
        $_->close for @slow;
    }

    # With the clock stopped, no batch can finish.
    my $drawn = $metric->('ids_total');
    $gateway->clock->step(time + 1);
    my @leaving = map { $gateway->send_raw(last_get('/v1/ids?count=100000')) } 1 .. 20;
    Server::wait_for('the requests', sub { $metric->('connections') == 21 });
    $_->close for @leaving;
    ok(Server::wait_for('their end', sub { $metric->('connections') == 1 }), 'work for a caller who has left stops');
    is($metric->('ids_total'), $drawn, 'unfinished');
    is($gateway->stop, '', 'it stops');
};

subtest 'the default lease' => sub {
    my $lease_with = sub {
        my $gateway = Gateway->launch($registry, '--wait=1min', '--holder=default', @_);
        my $lease   = $server->sql(q{SELECT lease FROM node_registry WHERE holder = 'default' AND released_at IS NULL});
        return $lease . $gateway->stop;
    };
    is($lease_with->(), '00:05:00', 'is long with room to move');
    is($lease_with->($_), '00:00:10', "and short with $_") for '--node=900', '--pool=901-901';
    $server->sql(q{ALTER ROLE shard SET snowflake.max_lease = '1 min'});
    is($lease_with->(), '00:01:00', q{and within the registry's limit});
    $server->sql('ALTER ROLE shard RESET snowflake.max_lease');
};

subtest 'a wrong password, through PgBouncer' => sub {
    my $pooler = Pooler->launch($server, auth => 'scram-sha-256', users => { shard => 'right' });
    for my $routes (qw(v1 tinyid)) {
        my $gateway = Gateway->launch($pooler->conninfo . ' dbname=postgres user=shard password=wrong', "--routes=$routes");
        is($gateway->address // $gateway->finish >> 8, 1, "ends a gateway for $routes");
        like($gateway->stderr, qr/ERROR .*authentication failed/, 'with the cause');
    }
};

subtest 'routes that need no lease, in an outage' => sub {
    $server->sql(q{CREATE ROLE drawer LOGIN; SELECT snowflake_create_segment('c'), snowflake_grant_segment('c', 'drawer')});
    write_tokens("one c\n");
    my ($warm, $cold) = map { Gateway->launch("$registry user=drawer", qw(--routes=tinyid --wait=500ms), "--tokens=$tokens") } 1, 2;
    my $draw = '/tinyid/id/nextIdSimple?token=one&bizType=c';
    ok(Server::wait_for('a value', sub { $warm->get($draw) =~ /^200 \d/ }), 'a role without lease rights serves values');
    ok(Server::wait_for('health', sub { $cold->get('/healthz') =~ /^200/ }), 'a gateway with none at hand is healthy by its registry');
    $server->crash;
    ok(Server::wait_for('sickness', sub { $cold->get('/healthz') =~ /^503/ }), 'and not without it');
    like($cold->get('/livez'), qr/^200 /, 'though it lives');
    like($warm->get($_), qr/^200 \S/, "one with values serves $_") for $draw, '/healthz';
    $server->start;
    ok(Server::wait_for('health', sub { $cold->get('/healthz') =~ /^200/ }), 'the other recovers');
    is($_->stop, '', 'it stops') for $warm, $cold;
};

subtest 'an outage' => sub {
    my $gateway = Gateway->launch($registry, qw(--wait=200ms --lease=300ms));
    Server::wait_for('a cut key', sub { $gateway->get('/api/segment/get/b.id') =~ /^200/ });
    $server->crash;
    like($gateway->get('/api/segment/get/b.id'), qr/^200 \d+\z/, 'cached values flow, also for a cut key');
    Server::wait_for('the window to end', sub { $gateway->get('/healthz') =~ /^503/ });
    like($gateway->get('/v1/ids'),              qr/^503 .*could not get a lease.*"sqlstate":"55000"/, 'ids stop');
    like($gateway->get('/api/snowflake/get/x'), qr/^500 /,                                            'as Leaf says it');
    like($gateway->get('/v1/segments/new'),     qr/^503 /, 'a segment that cannot be looked up is not called unknown');
    like($gateway->get('/metrics'),             qr/^snowflake_gateway_lease_active 0$/m, 'the metrics show it');
    my $late = Gateway->launch($registry, '--wait=200ms');
    like($late->get('/healthz'), qr/^503 /, 'a gateway starts without its registry');
    $server->start;
    for my $each ($gateway, $late) {
        ok(Server::wait_for('health', sub { $each->get('/healthz') =~ /^200/ }), 'it recovers by itself');
        is($each->stop, '', 'and stops');
    }
};

done_testing();
