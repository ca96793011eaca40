#include "core/generator.hpp"

#include "core/invariant.hpp"

namespace snowflake {

bool Generator::open(const Grant& grant, DrawPermit permit, Instant now, bool keep_order) {
  SNOWFLAKE_ASSERT(!is_open());
  SNOWFLAKE_ASSERT(grant.node % grant.lanes == 0);
  const Layout& layout = grant.layout;
  const Id last = word_.load(kRelaxed) & ~kClosedBit;
  Tick tick = grant.window.from;
  if (keep_order) {
    tick = std::max(tick, layout.tick_of(last));
    tick = layout.compose({tick, grant.node}) > last ? tick : tick + 1;
  }
  if (tick >= grant.window.until) {
    return false;
  }

  const Id opening = layout.compose({tick, grant.node});
  const Id counter = low_bits(layout.sequence_bits) + (Id{grant.lanes - 1} << layout.sequence_bits);
  epoch_.store(layout.starts_at(), kRelaxed);
  tick_micros_.store(Micros{layout.tick}.count(), kRelaxed);
  time_shift_.store(layout.time_shift(), kRelaxed);
  counter_mask_.store(counter << layout.sequence_shift(), kRelaxed);
  salt_.store(grant.salt, kRelaxed);
  opening_.store(opening, kRelaxed);
  opened_at_.store(now, kRelaxed);
  hand_over(permit, grant.window.until);
  word_.store(opening, std::memory_order_release);
  return true;
}

std::optional<Id> Generator::last_id() const {
  const Id last = word_.load(std::memory_order_acquire) & ~kClosedBit;
  return last == opening_.load(kRelaxed) ? std::nullopt : std::optional{last};
}

}  // namespace snowflake
