#pragma once

#include <cstdint>
#include <random>

#include "core/time.hpp"

namespace snowflake::simulation {

// The standard's distributions differ between libraries, and a seed must mean the same everywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_{seed} {}

  std::int64_t below(std::int64_t end) { return static_cast<std::int64_t>(engine_() >> 1) % end; }
  std::uint64_t bits() { return engine_(); }
  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }
  bool percent(int chance) { return below(100) < chance; }
  Micros up_to(Micros longest) { return Micros{below(longest.count() + 1)}; }

  // Each order of magnitude is about as likely as the next.
  Micros any_scale_up_to(Micros longest) { return up_to(longest / (1 << below(10))); }

  template <typename Items>
  auto& one_of(Items& items) {
    return items[below(static_cast<std::int64_t>(items.size()))];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace snowflake::simulation
