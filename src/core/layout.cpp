#include "core/layout.hpp"

#include <algorithm>

namespace snowflake {

Tick Layout::tick_at(Instant at) const {
  if (at < starts_at()) {
    return {-1};
  }
  if (at >= expires_at()) {
    return last_tick() + 1;
  }
  // Unsigned, because the distance from an epoch before 1970 may not fit a signed integer.
  const auto elapsed = static_cast<std::uint64_t>(at.time_since_epoch().count()) -
                       static_cast<std::uint64_t>(Micros{epoch}.count());
  return {static_cast<std::int64_t>(elapsed / static_cast<std::uint64_t>(Micros{tick}.count()))};
}

Tick Layout::tick_from(Instant at) const {
  return at <= starts_at()
             ? Tick{0}
             : std::min(tick_at(at == Instant::max() ? at : at - Micros{1}) + 1, last_tick() + 1);
}

IdRange Layout::ids_at(Instant at) const {
  const Tick holding = tick_at(at);
  if (holding < Tick{0}) {
    return {0, 0};
  }
  if (holding > last_tick()) {
    return {max_id(), max_id()};
  }
  const Id first = compose({.tick = holding});
  return {first, first | low_bits(time_shift())};
}

IdRange Layout::ids_between(Instant since, Instant until) const {
  const Tick first = tick_from(since);
  const Tick end = tick_from(until);
  if (first >= end) {
    return {};
  }
  return {compose({.tick = first}), compose({.tick = end + -1}) | low_bits(time_shift())};
}

}  // namespace snowflake
