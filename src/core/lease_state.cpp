#include "core/lease_state.hpp"

#include <algorithm>
#include <bit>

#include "core/invariant.hpp"

namespace snowflake {
namespace {

using Action = Decision::Action;

constexpr Micros kShortestBackOff = Millis{50};
constexpr Micros kLongestBackOff = Millis{2000};
constexpr Micros kShortestHeartbeat = Millis{5};

// A lease that was never drawn from still keeps its opening tick, or the next window could open the
// generator on the same word. Its release names a time this far inside that tick. A whole tick
// would mean "the clock got there", and a server that restarts within it would be refused for a
// rollback. snowflake_release_lease() reads the two forms apart.
constexpr Micros kInsideTick{1};

// No transaction has this number, so nobody holds the permit that is made with it.
constexpr Claimant kNobody = 2;

}  // namespace

Decision LeaseState::decide(Now now, ClockLimits limits) {
  if (const Micros pause = failed_at_ + back_off_ - now.steady; pause > Micros{0}) {
    return {Action::kRest, pause};
  }
  if (const Micros distance = leap(now, limits.max_jump); distance > Micros{0}) {
    return {Action::kClockLeapt, distance};
  }
  if (lease_) {
    return decide_with_lease(now);
  }
  if (pending_release_) {
    return {Action::kRelease};
  }
  if (ordered_under_ && now.wall < generator_.reached()) {
    const Micros behind = generator_.reached() - now.wall;
    return {behind > limits.tolerance ? Action::kClockBehind : Action::kRest, behind};
  }
  return {Action::kAcquire};
}

// A leap is measured from the greatest offset so far. Otherwise an administrator who corrects a
// clock that had gone back would stop the ids again.
Micros LeaseState::leap(Now now, Micros max_jump) {
  const Micros offset = now.wall.time_since_epoch() - now.steady.time_since_epoch();
  const Micros distance = offset - clock_offset_.value_or(offset);
  if (distance > max_jump) {
    return distance;
  }
  clock_offset_ = std::max(offset, clock_offset_.value_or(offset));
  return Micros{0};
}

// A third of the lease must have passed, on either clock: the wall clock may have been stepped.
Decision LeaseState::decide_with_lease(Now now) const {
  if (phase_ == Phase::kUnconfirmed) {
    return {Action::kRenew};
  }
  const Layout& layout = lease_->grant.layout;
  const Micros third = lease_->length / 3;
  const Micros since_renewal = now.steady - renewed_at_.steady;
  Micros rest = third - since_renewal;
  if (generator_.until() <= layout.last_tick()) {
    const Micros left = layout.start_of(generator_.until()) - now.wall;
    rest = std::min(rest, left - 2 * third);
    if (left > Micros{0}) {
      rest = std::max(rest, kShortestHeartbeat - since_renewal);
    }
  }
  return rest > Micros{0} ? Decision{Action::kRest, rest} : Decision{Action::kRenew};
}

bool LeaseState::overdue(Instant now) const {
  return !lease_ || now + lease_->length / 2 >= lease_->grant.layout.start_of(generator_.until());
}

std::optional<Claimant> LeaseState::claimant() const {
  return phase_ == Phase::kPrivate ? std::optional{claimant_} : std::nullopt;
}

std::optional<ClaimId> LeaseState::shared_claim() const {
  return phase_ == Phase::kShared ? std::optional{claim_} : std::nullopt;
}

void LeaseState::acquired(const Lease& lease, ClaimId claim, Now asked) {
  open(Phase::kShared, lease, claim, shared_permit(claim), asked);
}

void LeaseState::acquired_privately(const Lease& lease, ClaimId claim, Claimant claimant,
                                    Now asked) {
  SNOWFLAKE_ASSERT(claimant > kNobody);
  claimant_ = claimant;
  open(Phase::kPrivate, lease, claim, private_permit(claim, claimant), asked);
}

void LeaseState::acquired_in_doubt(const Lease& lease, ClaimId claim, Now asked) {
  open(Phase::kInDoubt, lease, claim, private_permit(claim, kNobody), asked);
}

void LeaseState::open(Phase phase, const Lease& lease, ClaimId claim, DrawPermit permit,
                      Now asked) {
  SNOWFLAKE_ASSERT(phase_ == Phase::kNone);
  const Layout& layout = lease.grant.layout;
  succeeded(asked);
  was_lost_ = false;
  beats_ = lease.beats;
  Grant grant = lease.grant;
  grant.salt = std::bit_cast<std::array<std::uint64_t, 2>>(lease.token).front();
  if (generator_.open(grant, permit, asked.wall, ordered_under_ == layout)) {
    lease_ = lease;
    lease_->length = asked_length_ = std::max(lease.length, Micros{3 * layout.tick});
    claim_ = claim;
    ordered_under_ = layout;
    enter(phase);
  } else {
    pending_release_ = {lease.token, layout.start_of(lease.grant.window.from) + kInsideTick,
                        beats_.latest()};
    failed(asked.steady);
  }
}

Id LeaseState::close() {
  const Id last = generator_.close();
  lease_.reset();
  enter(Phase::kNone);
  return last;
}

void LeaseState::enter(Phase phase) {
  phase_ = phase;
  SNOWFLAKE_ASSERT(lease_.has_value() == (phase != Phase::kNone));
  SNOWFLAKE_ASSERT(lease_.has_value() == generator_.is_open());
}

void LeaseState::reconcile_with_claim(std::optional<ClaimId> claim) {
  const bool is_provisional = phase_ == Phase::kPrivate || phase_ == Phase::kInDoubt;
  if (is_provisional && claim == claim_) {
    // The grant has committed here but may not have reached a standby, whose promotion would grant
    // the same window again. So the window is empty until a heartbeat's commit is confirmed.
    generator_.hand_over(shared_permit(claim_), Tick{0});
    enter(Phase::kUnconfirmed);
  } else if (is_provisional) {
    // The claim was rolled back, and with it the release of the lease before this one. That release
    // is still pending, and retiring this lease would overwrite it.
    close();
  } else if (lease_ && claim != claim_) {
    retire();
  }
}

void LeaseState::renewed(const Token& token, Tick until, Now asked) {
  if (lease_ && lease_->token == token) {
    generator_.extend(until);
    // A registry may grant less than was asked for. Heartbeats that were timed for the full length
    // would then come without a pause.
    if (const Layout& layout = lease_->grant.layout; until <= layout.last_tick()) {
      const std::int64_t ticks = until.count - layout.tick_at(asked.wall).count;
      lease_->length =
          std::min<Micros>(asked_length_, std::max<std::int64_t>(ticks, 3) * layout.tick);
    }
    succeeded(asked);
    enter(phase_ == Phase::kUnconfirmed ? Phase::kShared : phase_);
  }
}

void LeaseState::succeeded(Now asked) {
  renewed_at_ = asked;
  back_off_ = Micros{0};
}

void LeaseState::lost(const Token& token) {
  if (lease_ && lease_->token == token) {
    close();
    was_lost_ = true;
  }
}

void LeaseState::failed(Uptime now) {
  const Micros longest =
      lease_ ? std::clamp(lease_->length / 10, kShortestBackOff, kLongestBackOff) : kLongestBackOff;
  failed_at_ = now;
  back_off_ = std::clamp(2 * back_off_, kShortestBackOff, longest);
}

void LeaseState::hurry() { back_off_ = std::min(back_off_, kShortestBackOff); }

void LeaseState::retire() {
  if (lease_) {
    const Lease lease = *lease_;
    const Layout& layout = lease.grant.layout;
    const Tick last_used = layout.tick_of(close());
    pending_release_ = {lease.token,
                        generator_.last_id() ? layout.start_of(last_used + 1)
                                             : layout.start_of(last_used) + kInsideTick,
                        beats_.latest()};
  }
  back_off_ = Micros{0};
}

void LeaseState::inherit(const PendingRelease& pending) {
  if (!lease_ && !pending_release_) {
    pending_release_ = pending;
  }
}

void LeaseState::accept_clock() {
  ordered_under_.reset();
  clock_offset_.reset();
}

void LeaseState::forget() {
  retire();
  released();
  accept_clock();
  was_lost_ = false;
  renewed_at_ = {};
}

}  // namespace snowflake
