// Runs a series of seeds. The environment chooses: SEEDS, FIRST_SEED, TRACE.

#include <algorithm>
#include <cstdlib>
#include <iomanip>

#include "simulation/scenario.hpp"

namespace snowflake::simulation {
namespace {

constexpr std::uint64_t kDefaultSeeds = 10'000;

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* value = std::getenv(name);
  const std::string text = value != nullptr ? value : "";
  if (text.size() > 18 || text.find_first_not_of("0123456789") != std::string::npos) {
    throw std::invalid_argument{std::string{name} + " must be a number of at most 18 digits"};
  }
  return text.empty() ? otherwise : std::stoull(text);
}

Totals run_seed(std::uint64_t seed, bool trace) {
  try {
    return run_scenario(seed, trace);
  } catch (const Violation& violation) {
    const std::string number = std::to_string(seed);
    throw Violation{"seed " + number + ": " + violation.what() + "\nTo replay it: FIRST_SEED=" +
                    number + " SEEDS=1 TRACE=1 make test-simulation"};
  }
}

void run_series() {
  const std::uint64_t first = setting("FIRST_SEED", 1);
  const std::uint64_t seeds = setting("SEEDS", kDefaultSeeds);
  const bool trace = setting("TRACE", 0) != 0;
  Totals totals{};
  for (std::uint64_t seed = first; seed < first + seeds; ++seed) {
    const Totals run = run_seed(seed, trace);
    if (seed % 100 == 0 && run != run_seed(seed, false)) {
      throw Violation{"seed " + std::to_string(seed) + " does not replay"};
    }
    std::ranges::transform(totals, run, totals.begin(), std::plus{});
  }
  for (int count = 0; count < kCounts; ++count) {
    std::cout << std::setw(12) << totals.at(count) << "  " << kCountNames.at(count) << '\n';
    if (seeds >= kDefaultSeeds && count < kOrderExcusedByClock && totals.at(count) == 0) {
      throw Violation{"that never happened, so the simulation has lost some of its reach"};
    }
  }
  std::cout << seeds << " seeds from " << first << " passed\n";
}

}  // namespace
}  // namespace snowflake::simulation

int main() {
  try {
    snowflake::simulation::run_series();
    return EXIT_SUCCESS;
  } catch (const std::exception& failure) {
    std::cout << "FAILED: " << failure.what() << '\n';
    return EXIT_FAILURE;
  }
}
