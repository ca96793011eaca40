#pragma once

// The registry's lease functions, in the core's types.

#include "core/lease_state.hpp"
#include "extension/lease/claim_row.hpp"
#include "extension/lease/slots.hpp"

namespace snowflake {

struct AcquireOptions {
  bool resuming = false;      // an earlier lease ended, and may have left a window behind
  bool accept_clock = false;  // even if it is behind the last heartbeat
  bool patient = false;       // report a window that may be this server's own, instead of failing
  bool may_be_abandoned = true;  // by a retry or a rollback: start with a short window
};

struct Acquisition {
  std::optional<Lease> lease;
  Instant blocked_until{};  // if there is none, which only a patient call can hear
};

Acquisition acquire_lease(const Claim& claim, Instant clock, AcquireOptions options);

// The window's new end, or nothing if the token is no longer current.
std::optional<Tick> renew_lease(Slot& slot, const Registry& registry, const Token& token,
                                Instant clock);

// The same for a claiming transaction, whose parallel workers would take each other for copies.
std::optional<Tick> renew_without_beat(const Registry& registry, const Token& token, Instant clock);

void release_lease(const Registry& registry, const PendingRelease& pending);

}  // namespace snowflake
