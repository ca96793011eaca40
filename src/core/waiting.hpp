#pragma once

// Whether a caller who could not draw waits or is refused. The server and the library differ only
// in how they wait, and in their errors' words.

#include "core/generator.hpp"

namespace snowflake {

enum class TickWait : std::uint8_t { kWait, kClockWentBack, kTimedOut };

constexpr bool needs_later_tick(const Draw& draw) {
  return draw.outcome == Draw::Outcome::kTickFull || draw.outcome == Draw::Outcome::kTooEarly;
}

constexpr TickWait decide_tick_wait(const Draw& refused, Micros tolerance, bool timed_out) {
  if (refused.rollback > tolerance) {
    return TickWait::kClockWentBack;
  }
  return timed_out ? TickWait::kTimedOut : TickWait::kWait;
}

// In short naps, because the clock may be corrected meanwhile.
constexpr Micros nap_for_tick(const Draw& refused) {
  return std::min<Micros>(refused.wait, Millis{20});
}

// The keeper's last failure.
struct Setback {
  bool is_recent = false;  // one from before this wait may have been mended since
  bool is_final = false;   // no retry can cure it
  bool is_taken = false;   // the node id is held, or the pool is used up
};

enum class LeaseWait : std::uint8_t { kWait, kRaiseFailure, kTimedOut };

constexpr LeaseWait decide_lease_wait(Setback last, bool was_lost, bool timed_out) {
  if ((last.is_recent && last.is_final) || (timed_out && last.is_taken && !was_lost)) {
    return LeaseWait::kRaiseFailure;
  }
  return timed_out ? LeaseWait::kTimedOut : LeaseWait::kWait;
}

}  // namespace snowflake
