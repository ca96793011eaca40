# The simulation's registry and each edition's answer the same random calls alike, and keep the same
# rows. FIRST_SEED and SEEDS choose the sequences.
use strict;
use warnings;
use Plain;
use Server;
use Test::More;

my $calls_per_seed = 400;
my $epoch_ms       = 1_700_000_000_003;

my $server = Server->launch('main', empty => 1);
$server->sql('CREATE ROLE owner LOGIN');
# The plain edition doubts its memory after a start, which must therefore lie before the calls.
$server->freeze_clock($epoch_ms / 1000);
$server->restart;

# The latest that a forgotten window can end: its holder's clock is ahead by all of the skew, it has just
# released a tick, and its lease is no whole number of ticks. The simulation's luck does not reach this.
$server->sql('CREATE DATABASE edge');
is($server->sql(<<'SQL', 'edge') =~ s/.*\n//sr, 't', 'a wait outlasts a window that was rounded up');
CREATE EXTENSION snowflake;
SET snowflake.max_clock_skew = '5 s';
SELECT snowflake_set_layout('time=39 node=4 sequence=4 epoch=0 tick=1s');
SELECT snowflake_release_lease(token, valid_from + '1 s') FROM snowflake_acquire_lease('a', 1, lease => '3.1 s', clock => now() + '5 s');
BEGIN;
SELECT valid_until FROM snowflake_acquire_lease('a', 1, lease => '3.1 s', clock => now() + '5 s') \gset
ROLLBACK;
SELECT snowflake_internal.begin_life();
SELECT snowflake_internal.safe_from('[1,2)', '3.1 s') >= :'valid_until';
SQL

my $build = "$PostgreSQL::Test::Utils::tmp_check/simulated_registry";
my $make  = Job->start(
    [ 'make', '-C', $ENV{SNOWFLAKE_TREE}, qw(-f test/simulation/Makefile OPTIMIZE=), "BUILD=$build", "$build/replay" ]);
my $statements = PostgreSQL::Test::Utils::slurp_file("$ENV{SNOWFLAKE_TREE}/src/protocol/statements.hpp");

sub pick  { my @items = @_; return $items[ rand @items ] }
sub flag  { my ($chance) = @_; return rand() < $chance ? 1 : 0 }
sub stamp { my ($micros) = @_; return "('epoch'::timestamptz + $micros * interval '1 us')" }

# A statement as the servers and the library send it, with every parameter as text.
sub statement {
    my ($name, @parameters) = @_;
    my ($literals) = $statements =~ /\b$name =(.*?);/s or BAIL_OUT("there is no $name");
    return join('', $literals =~ /"(.*)"/g) =~ s/@[.]//gr =~ s/\$(\d)/($parameters[$1 - 1])::text/gr;
}

# Times lie on a grid of half ticks, or right beside it, to meet every boundary.
sub offset {
    my ($run, $least, $most) = @_;
    return ($least + int rand($most - $least + 1)) * $run->{tick} / 2 + pick(0, 0, 0, -1, 1);
}

# Each of these returns a call twice: in SQL, and in the words of test/simulation/replay.cpp.

sub acquire {
    my ($run, $clock, $for_server) = @_;
    my ($holder, $host, $lanes, $pinned) = (pick(1 .. 3), pick(1, 1, 1, 2), pick(1, 1, 1, 2, 4), flag(0.3));
    my $lease = pick(1, 4, 9) * $run->{tick} + pick(0, 1);
    # Small pools fill up, and only the whole of the layout has a far end.
    my $first = pick(0, 0, 0, 1, 2, 4);
    my $end   = flag(0.3) ? 16 : $first + pick(2, 4, 4);
    my $terms = "'$holder', " . ($pinned ? "$first, NULL" : "NULL, '[$first,$end)'") . ", '$lease us', $lanes, "
      . stamp($clock) . ", '$host'";
    my @options = (flag(0.2), flag(0.7), flag(0.15), flag(0.4));
    my $function =
      $for_server
      ? "_snowflake_acquire_for_server($terms, snowflake_current_layout(), " . join(', ', map { "'$_'" } @options) . ')'
      : "snowflake_acquire_lease($terms)";
    return (
        "SELECT concat_ws(' ', CASE WHEN token IS NULL THEN 'wait' ELSE 'done ' || node_id END,"
          . " _snowflake_micros(valid_from), _snowflake_micros(valid_until), token) FROM $function",
        join(' ', $for_server ? 'acquire_for_server' : 'acquire', @{ $run->{tokens} } + 1, $clock,
            $holder, $host, $first, $end, $pinned, $lanes, $lease, @options));
}

sub recent_token {
    my ($run) = @_;
    my $count = @{ $run->{tokens} };
    my $index = $count - 1 - int rand($count < 4 ? $count : 4);
    return ($run->{tokens}[$index], $index + 1);
}

sub heartbeat {
    my ($run,   $clock)  = @_;
    my ($token, $number) = recent_token($run);
    return ("SELECT 'done ' || _snowflake_micros(snowflake_heartbeat('$token', ${\stamp($clock)}))",
        "heartbeat $number $clock");
}

sub release {
    my ($run,   $clock)  = @_;
    my ($token, $number) = recent_token($run);
    my $named = flag(0.8);
    return ("SELECT 'done' FROM snowflake_release_lease('$token', " . ($named ? stamp($clock) : 'NULL') . ')',
        "release $number $clock $named");
}

# Few numbers, so that a beat often equals the registry's.
sub beat {
    my $answered = pick(0 .. 3);
    return ($answered, $answered + pick(0, 1, 1, 2));
}

sub heartbeat_with_beat {
    my ($run,   $clock)  = @_;
    my ($token, $number) = recent_token($run);
    my @beat  = (beat(), flag(0.4));
    my $query = statement('kHeartbeat', "'$token'", stamp($clock), map { "'$_'" } @beat);
    # The answer to a repeat is the clock, which is no window.
    my $window = $beat[2] ? "nullif(answer, $clock)" : 'answer';
    return ("SELECT CASE WHEN answer IS NULL THEN '55000' ELSE concat_ws(' ', 'done', $window) END FROM ($query) q (answer)",
        "heartbeat_with_beat $number $clock @beat");
}

sub release_with_beat {
    my ($run,   $clock)  = @_;
    my ($token, $number) = recent_token($run);
    my @beat  = beat();
    my $query = statement('kRelease', "'$token'", stamp($clock), @beat);
    return ("SELECT 'done' || left(count(q)::text, 0) FROM ($query) q", "release_with_beat $number $clock @beat 1");
}

sub random_call {
    my ($run) = @_;
    my $clock = $run->{now} + (flag(0.5) ? 0 : offset($run, -7, 7));
    my $kind  = @{ $run->{tokens} } ? rand : 0;
    return
        $kind < 0.50 ? acquire($run, $clock, flag(0.75))
      : $kind < 0.58 ? heartbeat($run, $clock)
      : $kind < 0.76 ? heartbeat_with_beat($run, $clock)
      : $kind < 0.87 ? release($run, $clock)
      : $kind < 0.98 ? release_with_beat($run, $clock)
      :                ("SELECT 'done #' || (hashint8(life) & 2147483647) FROM snowflake_internal.begin_life() life", 'forget 0 0');
}

my $observer = <<'SQL';
CREATE FUNCTION attempt(call text, OUT answer text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE call INTO answer;
EXCEPTION WHEN OTHERS THEN
  answer := SQLSTATE;
END $$;
CREATE VIEW contents AS SELECT concat_ws(' | ', (SELECT count(*) FROM snowflake_past_leases),
  string_agg(concat_ws(' ', node_id, holder, host, _snowflake_micros(heartbeat_at),
    _snowflake_micros(valid_from), _snowflake_micros(valid_until), (released_at IS NOT NULL)::int,
    (extract(epoch FROM lease) * 1e6)::bigint, block_size, _snowflake_micros(holder_clock),
    grant_number, coalesce(beat, 0)), ' | ' ORDER BY node_id)) FROM node_registry;
SQL

# Returns the input for the simulated registry, and the server's answers.
sub question_server {
    my ($seed, $edition) = @_;
    srand $seed;
    my $tick_ms = (1, 10, 1000)[ $seed % 3 ];
    my $run     = { tick => 1000 * $tick_ms, tokens => [] };
    my $grid    = 1000 * ($epoch_ms + 1000 * $tick_ms);
    my $skew    = 3 * $run->{tick};
    my $database = "$edition$seed";
    my $plain    = $edition eq 'plain';
    $plain ? Plain::database($server, $database) : $server->sql("CREATE DATABASE $database");
    my $session = $server->session($database);
    $session->query_safe($plain
        ? "SET ROLE owner; SELECT snowflake_configure('max_clock_skew', '${skew}us')"
        : "CREATE EXTENSION snowflake; SET snowflake.max_clock_skew = '${skew}us'");
    $session->query_safe("$observer SELECT snowflake_set_layout('time=39 node=4 sequence=4 epoch=$epoch_ms tick=${tick_ms}ms')");

    my ($input, @answers) = ("$epoch_ms $tick_ms $skew ${\($plain ? 0 : 1)}\n");
    for (1 .. $calls_per_seed) {
        $grid += pick(0, 0, 0, 1, 1, 2, 5, -2) * $run->{tick} / 2;
        # Past the time for which a new life is careful.
        $grid += 400_000_000 if flag(0.015);
        $run->{now} = $grid + offset($run, 0, 0);
        $server->freeze_clock($run->{now} / 1e6);
        my ($sql, $words) = random_call($run);
        my $answer = $session->query_safe("SELECT attempt(\$\$$sql\$\$); TABLE contents") =~ s/\n/ | /r;
        push @{ $run->{tokens} }, $1 if $answer =~ s/ ([[:xdigit:]-]{36})//;
        $words .= " $1" if $answer =~ s/ #(\d+)//;
        push @answers, $answer;
        $input .= "$run->{now} $words\t$answer\n";
    }
    $session->quit;
    return ($input, \@answers);
}

my %outcomes;
my $first_seed = $ENV{FIRST_SEED} // 1;
my @seeds      = $first_seed .. $first_seed + ($ENV{SEEDS} // 6) - 1;
# Three seeds in a row have each length of tick.
for my $case ((map { [ $_, 'extension' ] } @seeds), map { [ $_, 'plain' ] } $ENV{SEEDS} ? @seeds : @seeds[ 0 .. 2 ]) {
    my ($seed,  $edition) = @$case;
    my ($input, $answers) = question_server($seed, $edition);
    $make->output;
    my @simulated = split /\n/, Job->start(["$build/replay"], $input)->output;
    if (!is_deeply(\@simulated, $answers, "$edition, seed $seed: $calls_per_seed calls get the same answers")) {
        my ($index) = grep { $simulated[$_] ne $answers->[$_] } 0 .. $#simulated;
        diag(join "\n", 'the call before, and the call:', (split /\n/, $input)[ $index, $index + 1 ]);
    }
    $outcomes{ (split)[0] }++ for @$answers;
}
note(join ', ', map { "$_: $outcomes{$_}" } sort keys %outcomes);
is_deeply([ sort keys %outcomes ], [qw(22023 53400 55000 55006 58000 done wait)], 'every kind of answer came up');

done_testing();
