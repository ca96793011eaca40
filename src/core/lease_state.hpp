#pragma once

// The life of a lease, as one state machine: when to acquire, renew and release, who may draw, and
// what each answer from the registry means for the generator. docs/design.md has its transitions.
// It does no I/O. The caller asks decide(), talks to the registry, and reports the event.
// Only the generator may be used by several callers at once.

#include <array>
#include <cstdint>
#include <optional>

#include "core/beats.hpp"
#include "core/generator.hpp"

namespace snowflake {

using Token = std::array<std::uint8_t, 16>;

struct Lease {
  Token token{};
  Grant grant;
  Micros length{};  // as asked for. LeaseState lowers it to what heartbeats bring
  Beats beats{};    // those sent before it was acquired()
};

// A lease that will never be drawn from again.
struct PendingRelease {
  Token token{};
  Instant unused_from;
  Beat beat{};
};

struct Decision {
  enum class Action : std::uint8_t {
    kRest,
    kAcquire,
    kRenew,
    kRelease,
    kClockBehind,  // of the last id, beyond the tolerance: ids would not rise
    kClockLeapt,   // forward: following it would date ids in the future
  };

  Action action = Action::kRest;
  Micros amount{};  // how long to rest, or how far the clock is off
};

struct ClockLimits {
  Micros tolerance{};  // the longest backward step that is waited out
  Micros max_jump{};   // the longest forward step that is followed
};

// Names one version of a claim. It changes whenever the claim's terms do.
using ClaimId = std::int64_t;

// Names the transaction that made a claim. It is at least 3, as a transaction id is.
using Claimant = std::uint32_t;

class LeaseState {
 public:
  enum class Phase : std::uint8_t {
    kNone,         // no lease
    kPrivate,      // granted inside a transaction that may roll back; only that one draws
    kInDoubt,      // the grant committed here but may not have reached a standby; nobody draws
    kUnconfirmed,  // the claim wants it, but nobody draws until a heartbeat has committed
    kShared,       // everyone draws
  };

  static constexpr DrawPermit shared_permit(ClaimId claim) { return claim; }
  static constexpr DrawPermit private_permit(ClaimId claim, Claimant claimant) {
    return shared_permit(claim) ^ claimant;
  }

  Phase phase() const { return phase_; }
  Generator& generator() { return generator_; }
  const Generator& generator() const { return generator_; }
  const std::optional<Lease>& lease() const { return lease_; }
  const std::optional<PendingRelease>& pending_release() const { return pending_release_; }
  Beats& beats() { return beats_; }
  Instant last_heartbeat() const { return renewed_at_.wall; }

  bool has_lease_for(ClaimId claim) const { return lease_ && claim_ == claim; }
  std::optional<Claimant> claimant() const;

  // The claim whose lease everyone may draw from, if there is one.
  std::optional<ClaimId> shared_claim() const;

  // Whether the registry took the last lease away, and none was acquired since.
  bool was_lost() const { return was_lost_; }

  Decision decide(Now now, ClockLimits limits);

  // Whether half of the lease is gone, so that a missing keeper must be brought back.
  bool overdue(Instant now) const;

  // The events. `asked` is when the call to the registry began.

  // The registry has durably committed a grant.
  void acquired(const Lease& lease, ClaimId claim, Now asked);
  void acquired_privately(const Lease& lease, ClaimId claim, Claimant claimant, Now asked);
  void acquired_in_doubt(const Lease& lease, ClaimId claim, Now asked);

  // Brings the lease in line with the claim that is now in force, if there is one. A private
  // lease's claimant must have ended.
  void reconcile_with_claim(std::optional<ClaimId> claim);

  // The registry has durably committed a heartbeat.
  void renewed(const Token& token, Tick until, Now asked);

  // The registry no longer knows the token.
  void lost(const Token& token);

  // Closes the generator for good on this lease. The release is pending until released().
  void retire();
  // Takes over a release that was still pending when the server last stopped.
  void inherit(const PendingRelease& pending);
  void released() { pending_release_.reset(); }

  // A call failed or its answer is unknown. The next one waits, for longer each time.
  void failed(Uptime now);

  // Someone is waiting for an id, so the next try comes soon.
  void hurry();

  // Takes the clock as right, and gives up order against the ids made so far.
  void accept_clock();

  // Drops everything but the generator's word, which must never return to an earlier value.
  void forget();

 private:
  Micros leap(Now now, Micros max_jump);
  Decision decide_with_lease(Now now) const;
  void open(Phase phase, const Lease& lease, ClaimId claim, DrawPermit permit, Now asked);
  Id close();
  void enter(Phase phase);
  void succeeded(Now asked);

  Generator generator_;
  Phase phase_ = Phase::kNone;
  bool was_lost_ = false;
  Claimant claimant_ = 0;       // in kPrivate
  ClaimId claim_ = 0;           // that the lease was acquired for
  std::optional<Lease> lease_;  // in every phase but kNone, and then the generator is open
  Beats beats_;
  std::optional<PendingRelease> pending_release_;
  std::optional<Layout> ordered_under_;  // the layout of the id that the next must exceed
  std::optional<Micros> clock_offset_;   // the greatest accepted wall time minus uptime
  Micros asked_length_{};
  Now renewed_at_{};
  Uptime failed_at_{};
  Micros back_off_{};  // zero after a success
};

}  // namespace snowflake
