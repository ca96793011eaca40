// Puts the calls that test/tap/simulated_registry.pl made of a server to the simulated registry.
// The first line of input sets it up. Each later one is a call, a tab and the server's answer.
// Prints its own answers. Times are in microseconds, from the Unix epoch.

#include <iostream>
#include <sstream>
#include <string>

#include "simulation/registry.hpp"

namespace snowflake::simulation {
namespace {

// By Verdict.
constexpr std::array kOutcomes{"done",  "wait",  "22023", "58000",
                               "58000", "55006", "53400", "55000"};

class Words {
 public:
  explicit Words(const std::string& line) : stream_{line} {}

  template <typename T = int>
  T next() {
    T value{};
    stream_ >> value;
    return value;
  }

  std::int64_t number() { return next<std::int64_t>(); }
  bool flag() { return next() != 0; }
  Instant instant() { return Instant{Micros{number()}}; }
  Beat beat() { return {number(), number(), flag()}; }
  Terms terms() { return {next(), next(), {next(), next()}, flag(), next(), Micros{number()}}; }

 private:
  std::istringstream stream_;
};

Answer execute(Registry& registry, Words words, Random& random) {
  registry.at(words.instant());
  const auto function = words.next<std::string>();
  const std::int64_t token = words.number();
  const Instant clock = words.instant();
  if (function == "forget") {
    registry.begin_life(words.number());
    return {};
  }
  if (function == "heartbeat_with_beat") {
    return registry.heartbeat(token, clock, words.beat());
  }
  if (function == "release_with_beat") {
    return registry.release(token, clock, words.beat());
  }
  if (function == "heartbeat") {
    return registry.heartbeat(token, clock);
  }
  if (function == "release") {
    return registry.release(token, words.flag() ? std::optional{clock} : std::nullopt);
  }
  const Terms terms = words.terms();
  if (function == "acquire") {
    return registry.acquire(terms, clock, token, random);
  }
  const ServerOptions options{words.flag(), words.flag(), words.flag(), words.flag()};
  return registry.acquire_for_server(terms, clock, token, options, random);
}

std::string describe(const Layout& layout, const Answer& answer, const Registry& registry) {
  const auto micros = [](Instant at) { return at.time_since_epoch().count(); };
  std::ostringstream text;
  text << kOutcomes.at(static_cast<std::size_t>(answer.verdict));
  if (answer.token != 0) {
    text << ' ' << answer.node << ' ' << micros(layout.start_of(answer.window.from));
  }
  if (answer.window.until != Tick{}) {
    text << ' ' << micros(layout.start_of(answer.window.until));
  }
  if (answer.verdict == Verdict::kWorthWaiting) {
    text << ' ' << micros(answer.wait_until);
  }
  text << " | " << registry.past_leases().size();
  for (const Row& row : registry.rows()) {
    if (row.grant_number != 0) {
      text << " | " << row.node << ' ' << row.holder << ' ' << row.host << ' '
           << micros(row.heartbeat_at) << ' ' << micros(layout.start_of(row.window.from)) << ' '
           << micros(layout.start_of(row.window.until)) << ' ' << row.released_at.has_value() << ' '
           << row.lease.count() << ' ' << row.block_size << ' ' << micros(row.holder_clock) << ' '
           << row.grant_number << ' ' << row.beat;
    }
  }
  return text.str();
}

// Where the server chose at random, some luck of the simulated registry must give its answer.
std::string answer_like(const std::string& line, const Layout& layout, Registry& registry,
                        Random& random) {
  constexpr int kMostTries = 1000;
  const std::string expected = line.substr(line.find('\t') + 1);
  const Registry before = registry;
  std::string answer;
  for (int tries = 0; tries < kMostTries && answer != expected; ++tries) {
    registry = before;
    answer = describe(layout, execute(registry, Words{line}, random), registry);
  }
  return answer;
}

}  // namespace
}  // namespace snowflake::simulation

int main() {
  using namespace snowflake;
  using namespace snowflake::simulation;
  std::string line;
  std::getline(std::cin, line);
  Words setup{line};
  const Layout layout{
      .epoch = Millis{setup.number()}, .tick = Millis{setup.number()}, .time_bits = 39};
  Registry registry{
      layout, {.max_clock_skew = Micros{setup.number()}, .is_extension = setup.flag()}, {}};
  Random random{1};
  while (std::getline(std::cin, line)) {
    std::cout << answer_like(line, layout, registry, random) << '\n';
  }
}
