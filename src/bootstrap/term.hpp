#pragma once

#include <algorithm>

#include "core/time.hpp"

namespace snowflake::bootstrap {

// The time for which a program may use its node id. It ends by whichever clock gets there first.
struct Term {
  Instant from;
  Instant until;
  Uptime steady_until;
  Micros length;  // of the lease

  void extend(Instant new_until, Now asked) {
    until = new_until;
    steady_until = asked.steady + (new_until - asked.wall);
  }

  Micros left(Now now) const { return std::min(until - now.wall, steady_until - now.steady); }

  // The last tenth is for SIGKILL to take effect in.
  Micros time_to_kill(Now now) const { return left(now) - length / 10; }

  // From SIGTERM to SIGKILL.
  Micros grace() const { return std::min<Micros>(length / 5, std::chrono::seconds{10}); }

  bool wants_heartbeat(Now now) const { return left(now) <= length - length / 4; }

  bool covers(Now now) const { return now.wall >= from && time_to_kill(now) > Micros{0}; }
};

}  // namespace snowflake::bootstrap
