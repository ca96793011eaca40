# What snowflake-gateway answers on Leaf's routes, on TinyID's and on its own.
use strict;
use warnings;
use Gateway;
use JSON::PP                qw(decode_json);
use List::Util              qw(uniq);
use PostgreSQL::Test::Utils qw(append_to_file);
use Server;
use Test::More;

my $server   = Server->launch('registry');
my $registry = $server->serve_as_registry =~ tr/'//dr;
my $odd      = qq{<b>'"\\\nü+};
my %segments = (
    order   => 'start => 1',
    'v1.0'  => 'start => 500',
    v1      => 'start => 9000',
    tiny    => 'start => 4',
    ranges  => 'start => 100002, step => 100000',
    strided => 'start => 0, step => 50, stride => 3, remainder => 0',
    late    => 'start => 9223372036854770000',
    spent   => 'start => 9223372036854775807',
    $odd    => 'start => 70');

sub create_segment {
    my ($name, $arguments) = @_;
    return $server->sql("SELECT snowflake_create_segment(\$\$$name\$\$, $arguments),"
          . " snowflake_grant_segment(\$\$$name\$\$, 'shard')");
}
create_segment($_, $segments{$_}) for keys %segments;
$server->sql(q{SELECT snowflake_set_layout('leaf'), snowflake_create_segment('private'), snowflake_create_segment('ungranted')});

my $tokens = PostgreSQL::Test::Utils::tempdir() . '/tokens';
append_to_file($tokens, join '', map { "s3cret $_\n" } qw(tiny ranges strided late missing ungranted));
append_to_file($tokens, "other late\n");
local $ENV{TZ} = 'UTC';
my $gateway = Gateway->launch($registry, "--tokens=$tokens", '--node=366', '--wait=1min');

sub get  { my ($target) = @_; return $gateway->get($target) }
sub body { my ($target) = @_; return decode_json(get($target) =~ s/^\d+ //r) }

sub fails {
    my ($target, $status, $name) = @_;
    my $response = $gateway->request(GET => $target);
    my $error    = decode_json($response->{content});
    return is(
        join(' ', $response->{status}, @$error{qw(status path)}, grep { $error->{$_} } qw(timestamp error message)),
        "$status $status " . $target =~ s/\?.*//r . ' timestamp error message', $name);
}

subtest 'Leaf' => sub {
    my $response = $gateway->request(POST => '/api/segment/get/order/');
    is(join('|', $response->{content}, @{ $response->{headers} }{qw(content-type cache-control)}),
        '1|text/plain;charset=UTF-8|no-store', 'a value, by POST and with a trailing slash');
    is($gateway->request(HEAD => '/api/segment/get/order')->{status}, 405,     'HEAD is refused');
    is(get('/api/segment/get/%6Frder'),                               '200 2', 'and has used up nothing');
    is(get('/api/segment/get/v1.0'),     '200 500', 'a key with a dot is the exact name if there is one');
    is(get('/api/segment/get/order.id'), '200 3',   'and else the name before the dot');
    create_segment('order.id', 'start => 800000');
    ok(Server::wait_for('the exact name', sub { get('/api/segment/get/order.id') eq '200 800000' }), 'until it is made');
    is(get('/api/segment/get/%3Cb%3E%27%22%5C%0A%C3%BC+'), '200 70', 'a key is only text, and a plus is a plus');
    fails("/api/segment/get/$_", 500, "unknown key $_") for 'absent', 'absent.id', '%00', '%FF', 'x' x 64;
    fails($_, 404, "no route $_") for '/API/segment/get/order', '/api/segment/get/', '/api/segment/get/a/b', '/';

    my ($id) = get('/api/snowflake/get/anything') =~ /^200 (\d+)\z/;
    is($server->sql("SELECT node_id, holder FROM snowflake_explain($id)"), '366|snowflake-gateway', 'an id');
    is( get('/decodeSnowflakeId?snowflakeId=1169785451827355649'),
        '200 {"workerId":"366","sequenceId":"1","timestamp":"1567733559935(2019-09-06 01:32:39.935)"}', 'decoding');
    like(get('/decodeSnowflakeId?snowflakeId=x'), qr/^200 \{"errorMsg":"[^"]+"\}\z/, 'of no number');
    fails('/decodeSnowflakeId', 400, 'and of nothing');
    like(get('/cache'), qr/<td>v1\.0<td>1000<td>501 to 1499<td>\n/, 'the page of ranges');
    like(get('/db'),    qr/<td>v1\.0<td>1500<td>1000\n/,            'the page of marks');
    like(get($_), qr/<td>&#60;b&#62;&#39;&#34;/, "$_ shows a name as text") for '/cache', '/db';
};

subtest 'TinyID' => sub {
    my $tiny = 'bizType=tiny&token=s3cret';
    is(get("/tinyid/id/nextId?$tiny&batchSize=3"),       '200 {"data":[4,5,6],"code":200,"message":""}', 'a batch');
    is(get("/tinyid/id/nextId?$tiny&batchSize=-1"),      '200 {"data":[],"code":200,"message":""}',      'of none');
    is(get("/tinyid/id/nextIdSimple?$tiny&batchSize=2"), '200 7,8', 'in plain text');
    is(get("/tinyid/id/nextIdSimple?$tiny&batchSize="),  '200 9',   'an empty size is 1');
    is( $gateway->request(
            POST => '/tinyid/id/nextIdSimple?bizType=tiny',
            { content => 'token=s3%63ret', headers => { 'content-type' => 'application/x-www-form-urlencoded; charset=x' } }
        )->{content},
        10, 'parameters in a form');
    is(get("/tinyid/id/nextIdSimple?$tiny&batchSize=200000"), '200 ' . join(',', 11 .. 100_010), 'the size is capped');
    fails("/tinyid/id/nextId?$tiny&batchSize=1.5", 400, 'a size that is no integer');

    is( get('/tinyid/id/nextSegmentId?bizType=ranges&token=s3cret'),
        '200 {"data":{"maxId":200001,"loadingId":120001,"currentId":100001,"delta":1,"remainder":0},"code":200,"message":""}',
        'a range');
    is(get('/tinyid/id/nextSegmentIdSimple?bizType=ranges&token=s3cret'), '200 200001,220001,300001,1,0', 'and the next');
    like(get('/tinyid/id/nextSegmentId?bizType=late&token=s3cret'), qr/"code":6/, 'but none that its client would wrap in');

    for my $route (qw(nextId nextSegmentId)) {
        for my $query ('bizType=tiny&token=other', 'bizType=tiny&token=s3cre', 'bizType=tiny', 'token=s3cret') {
            is(get("/tinyid/id/$route?$query") . get("/tinyid/id/${route}Simple?$query"),
                '200 {"data":null,"code":5,"message":"token is error"}200 ', "$route refuses $query");
        }
        like(get("/tinyid/id/$route?bizType=missing&token=s3cret"),
            qr/^200 \{"data":null,"code":6,"message":"segment \\"missing\\" does not exist/, 'another failure');
        is(get("/tinyid/id/${route}Simple?bizType=missing&token=s3cret"), '200 ', 'is empty in plain text');
    }
};

# The values that TinyID's client makes of a reply.
sub tinyid_values {
    my ($from) = @_;
    my $reply = $from->request(POST => '/tinyid/id/nextSegmentIdSimple?token=s3cret&bizType=strided');
    return if $reply->{status} != 200;
    my ($current, undef, $max, $delta, $remainder) = split /,/, $reply->{content};
    return grep { $_ % $delta == $remainder } $current + 1 .. $max;
}

subtest q{TinyID's arithmetic on two gateways, while one is restarted} => sub {
    my @flags  = ($registry, "--tokens=$tokens", '--wait=1min');
    my $second = Gateway->launch(@flags);
    my @values = map { tinyid_values($_) } ($gateway, $second) x 10;
    $second->signal('KILL');
    $second->finish;
    push @values, map { tinyid_values($_) } ($gateway, $second) x 10;
    $second = Gateway->launch(@flags);
    push @values, map { tinyid_values($_) } ($gateway, $second) x 10;
    is("@values", join(' ', map { 3 * $_ } 0 .. 50 * 50 - 1), 'each value comes once, and none is skipped');
    is($second->stop, '', 'it stops');
};

subtest 'its own' => sub {
    like(get('/v1/ids'), qr/^200 \{"ids":\["\d+"\]\}\z/, 'ids are strings');
    is(scalar uniq(@{ body('/v1/ids?count=100000')->{ids} }), 100_000,                        'the largest batch');
    is(get('/v1/segments/v1?count=2'),                        '200 {"ids":["9000","9001"]}', 'values');
    is( get('/v1/decode/1169785451827355649'),
        '200 {"id":"1169785451827355649","created_at":"2019-09-06T01:32:39.935Z","unix_ms":1567733559935,'
          . '"node_id":366,"sequence":1}',
        'decoding');
    fails("/v1/ids?count=$_", 400, "count $_") for 0, 100_001, 'x', '', '9' x 30;
    fails("/v1/decode/$_",    400, "id $_")    for -1, '9' x 19;
    fails('/v1/segments/private',       403, q{another role's segment});
    fails('/v1/segments/v1.x',          404, 'a name is not cut at a dot');
    fails('/v1/segments/spent?count=2', 409, 'a segment that has run out');
    like(body('/v1/segments/a%22%5C%0A%01')->{message}, qr/^segment "a"\\\n\x01" does not exist/, 'a name stays text in JSON');
    is($gateway->request(DELETE => '/v1/ids')->{status}, 405, 'another method');
    like(get('/healthz'), qr/^200 \{"state":"active","node_id":366,/, 'health');

    my $metrics = $gateway->request(GET => '/metrics')->{content};
    like($metrics, qr/^snowflake_gateway_ids_total 100002$/m,                                   'ids are counted');
    like($metrics, qr/^snowflake_gateway_segment_cached_values\{segment="<b>'\\"\\\\\\nü\+"\} 999$/m, 'a label is escaped');
    unlike($metrics . get('/cache'), qr/missing|absent/, 'unknown keys are not kept');
    is(join('', grep { !/^(?:# (?:HELP|TYPE) \w+ .+|\w+(?:\{\w+=".*"\})? -?\d+)$/ } split /^/, $metrics), '', 'each line is valid');
};

subtest 'tokens on every route' => sub {
    my $bearer = sub { $gateway->request(GET => $_[0], { headers => { authorization => "bearer  $_[1]" } }) };
    for my $route (qw(/v1/segments/tiny /api/segment/get/tiny /api/segment/get/tiny.id /v1/segments/missing)) {
        fails("$route$_", 401, "$route$_") for '', '?token=other', '?token=';
        is($bearer->($route, 'other')->{headers}{'www-authenticate'}, 'Bearer realm="snowflake"', 'nor with a wrong header');
        next if $route =~ /missing/;
        like(get("$route?token=s3cret"), qr/^200 /, 'its token is good as a parameter');
        is($bearer->($route, 's3cret')->{status}, 200, 'and in the header');
    }
    like($bearer->('/tinyid/id/nextIdSimple?bizType=tiny', 's3cret')->{content}, qr/^\d+\z/, q{also on TinyID's routes});
    for my $page (qw(/db /cache /metrics)) {
        like(get("$page$_"), qr/\A(?!.*(?:tiny|private)).*v1\.0/s, "$page$_ shows the open segments only") for '', '?token=other';
        like($bearer->($page, 's3cret')->{content}, qr/\A(?!.*private).*tiny/s, q{and a token's own});
    }
};

subtest 'bodies' => sub {
    my $post = sub {
        my ($target, $type, $content) = @_;
        my $response = $gateway->request(POST => $target, { content => $content, headers => { 'content-type' => $type } });
        return $response->{status} == 200 ? scalar @{ decode_json($response->{content})->{ids} } : $response->{status};
    };
    for my $type (qw(application/json application/x-www-form-urlencoded text/plain)) {
        is($post->('/v1/ids', $type, $_), 415, "$type: $_ is refused") for '{"count":5}', 'cuont=5', 'count=5&count=6', '5';
        is($post->('/v1/ids', $type, "count=5\n"), 5, 'a form is read');
    }
    is($post->('/v1/ids?count=2', 'text/plain', 'count=5'), 415, 'unless the query says otherwise');
};

subtest 'a line with its words swapped' => sub {
    append_to_file("$tokens.swapped", "order s3cret\n");
    my $swapped = Gateway->launch($registry, "--tokens=$tokens.swapped", '--wait=1min');
    Server::wait_for('a warning', sub { $swapped->stderr =~ /WARNING line 1 of the tokens file/ });
    like($swapped->get('/v1/segments/order'), qr/^401 /, 'leaves the segment closed');
    is($swapped->stop, '', 'it stops');
};

subtest 'the log' => sub {
    my $logged = Gateway->launch($registry, "--tokens=$tokens", '--wait=1min');
    my $began  = time;
    is($logged->get('/tinyid/id/nextSegmentIdSimple?bizType=ungranted&token=s3cret'), '200 ', q{TinyID's client hears nothing});
    like($logged->stderr, qr{Z ERROR 127\.0\.0\.1 /tinyid/id/nextSegmentIdSimple 200 42501 permission denied for segment "ungranted"},
        'but the log has the cause');
    $logged->get($_) for qw(/v1/segments/s3cret /api/segment/get/order&token=s3cret /s3cret /v1/ids?count=s3cret
      /tinyid/id/nextId?bizType=s3cret&token=tiny /v1/segments/order?token=s3cret&count=0 /v1/segments/late?token=s3cret2);
    $logged->get('/api/segment/get/tiny') for 1 .. 200;
    Server::wait_for('a warning', sub { $logged->stderr =~ /WARNING line 5 of the tokens file names no segment/ });
    my $periods = 2 + (time - $began) / 10;
    is($logged->stop, '', 'it stops');
    my @lines = split /\n/, $logged->stderr;
    is(join("\n", grep { !/^\d{4}-\d\d-\d\dT[\d:.]+Z (?:INFO|WARNING|ERROR) \S/ } @lines), '', 'each line has a time and a level');
    my $refusals = grep { m{/api/segment/get/ 401 28P01 segment "tiny" needs} } @lines;
    ok($refusals >= 10 && $refusals <= 10 * $periods, 'a flood is cut short');
    unlike("@lines", qr/s3cret/, 'a token is not logged, wherever it was put');
};

subtest 'a choice of routes' => sub {
    my $only = Gateway->launch($registry, '--routes=TinyID, v1', '--wait=1min');
    is(join(' ', map { $only->request(GET => $_)->{status} } qw(/api/segment/get/order /db /v1/ids /healthz)),
        '404 404 200 200', q{leaves out Leaf's});
    like($only->get('/tinyid/id/nextId?bizType=tiny&token='), qr/"code":5/, 'without a tokens file no token is good');
    is($only->stop, '', 'it stops');
    $only = Gateway->launch($registry, '--routes=leaf-segments,v1-segments', '--wait=1min');
    is(join(' ', map { $only->request(GET => $_)->{status} } qw(/api/segment/get/order /v1/segments/order /v1/ids /api/snowflake/get/x)),
        '200 200 404 404', 'or those of ids');
    is($only->stop, '', 'it stops');
};

is($gateway->stop, '', 'the gateway stops');
unlike($gateway->stderr, qr/s3cret/, 'and has logged no token');

done_testing();
