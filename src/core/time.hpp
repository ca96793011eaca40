#pragma once

#include <chrono>
#include <compare>
#include <cstdint>

namespace snowflake {

using Micros = std::chrono::microseconds;
using Millis = std::chrono::milliseconds;

// A reading of the wall clock. min() and max() stand for the infinities.
using Instant = std::chrono::sys_time<Micros>;

// A reading of the monotonic clock, which times every wait.
using Uptime = std::chrono::time_point<std::chrono::steady_clock, Micros>;

struct Now {
  Instant wall;
  Uptime steady;
};

// The value of an id's time field: how many of a layout's ticks have passed since its epoch.
struct Tick {
  std::int64_t count = 0;

  constexpr Tick operator+(std::int64_t ticks) const { return {count + ticks}; }
  constexpr auto operator<=>(const Tick&) const = default;  // NOLINT(modernize-use-nullptr)
};

}  // namespace snowflake
