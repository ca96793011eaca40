#include "client/keeper.hpp"

#include <random>

#include "client/refusals.hpp"

namespace snowflake::client {
namespace {

using namespace std::chrono_literals;
using Action = Decision::Action;

// How often the keeper looks for a stepped clock.
constexpr Micros kLongestRest = 1s;
constexpr Micros kLongestClockJump = std::chrono::days{30};

}  // namespace

Keeper::Keeper(const Settings& settings)
    : settings_(settings), claim_(static_cast<std::int32_t>(std::random_device{}() & INT32_MAX)) {}

void Keeper::let_go() {
  Lock lock(mutex_);
  sole_user_ = std::this_thread::get_id();
  if (std::thread thread = std::move(thread_); thread.joinable()) {
    give_up_at_ = uptime() + std::clamp<Micros>(settings_.wait, 250ms, 2s);
    lock.unlock();
    wake_.notify_one();
    thread.join();
    give_up_at_ = Uptime::max();
  }
}

void Keeper::hurry() {
  const Lock lock(mutex_);
  if (!thread_.joinable() && (!sole_user_ || sole_user_ == std::this_thread::get_id())) {
    thread_ = start_thread([this] { run(); });
  }
  state_.hurry();
  renew_not_before_ = std::min(renew_not_before_, uptime());
  wake_.notify_one();
}

LeaseReport Keeper::report() const {
  const Lock lock(mutex_);
  const Generator& generator = state_.generator();
  LeaseReport report{.layout = layout_,
                     .failure = failure_,
                     .last_id = generator.last_id(),
                     .last_heartbeat = state_.last_heartbeat(),
                     .was_lost = state_.was_lost(),
                     .failed_heartbeats = failed_heartbeats_};
  if (state_.lease()) {
    report.grant = state_.lease()->grant;
    report.grant->window.until = generator.until();
    const Instant reached = generator.reached();
    const Instant clock = wall_clock();
    report.is_active = clock + settings_.clock_tolerance >= reached &&
                       clock < layout_->start_of(generator.until());
  }
  return report;
}

void Keeper::run() {
  Line line(settings_, give_up_at_);
  Lock lock(mutex_);
  while (give_up_at_.load() == Uptime::max()) {
    step(line, lock);
  }
  state_.retire();
  lock.unlock();
  if (state_.pending_release() || unopened_) {
    if (const auto error = line.attempt([this](Connection& registry) { release(registry); })) {
      settings_.log("could not release the lease, which will run out: " + error->text());
    }
  }
}

void Keeper::step(Line& line, Lock& lock) {
  const Now began = now();
  const auto call = [&](void (Keeper::*method)(Connection&)) {
    lock.unlock();
    auto error = line.attempt([&](Connection& registry) { (this->*method)(registry); });
    lock.lock();
    failed_heartbeats_ += error && method == &Keeper::renew ? 1 : 0;
    record(std::move(error), began.steady);
  };
  const Decision decision = state_.decide(began, {settings_.clock_tolerance, kLongestClockJump});
  switch (decision.action) {
    case Action::kAcquire:
      call(&Keeper::acquire);
      break;
    case Action::kRelease:
      call(&Keeper::release);
      break;
    case Action::kRenew:
      if (began.steady >= renew_not_before_) {
        call(&Keeper::renew);
      } else {
        wake_.wait_for(lock, std::min(renew_not_before_ - began.steady, kLongestRest));
      }
      break;
    case Action::kClockBehind:
      record(clock_went_back(decision.amount), began.steady);
      break;
    case Action::kClockLeapt:
      record(clock_leapt(decision.amount), began.steady);
      break;
    case Action::kRest:
      wake_.wait_for(lock, std::min(decision.amount, kLongestRest));
  }
}

void Keeper::record(std::optional<Error> error, Uptime began) {
  if (!error) {
    if (std::exchange(failure_, std::nullopt)) {
      settings_.log_recovery();
    }
    return;
  }
  state_.failed(uptime());
  if (!failure_ || failure_->error.sqlstate != error->sqlstate) {
    settings_.log("could not get or keep a lease: " + error->text());
  }
  failure_ = {std::move(*error), began};
}

// The layout is read after the grant, which freezes it. If a call after the grant fails, the next
// try keeps the grant, so that retries do not use up the pool.
void Keeper::acquire(Connection& registry) {
  const Now asked = now();
  if (!unopened_) {
    unopened_ = acquire_lease(registry, settings_.terms, asked.wall, claim_);
  }
  const Layout layout = read_layout(registry);
  Granted& granted = *unopened_;
  const std::optional<Instant> until =
      granted.awaits_heartbeat ? renew_lease(registry, granted.token, granted.beats, asked.wall)
                               : granted.until;
  if (!until) {
    unopened_.reset();
    return;
  }
  const Grant grant{layout,
                    granted.node,
                    settings_.lanes(),
                    {layout.tick_from(granted.from), layout.tick_at(*until)}};
  const Lock lock(mutex_);
  state_.acquired({granted.token, grant, granted.until - granted.from, granted.beats},
                  static_cast<ClaimId>(this_process()), asked);
  unopened_.reset();
  layout_ = layout;
  renew_not_before_ = {};
}

void Keeper::renew(Connection& registry) {
  const Lease lease = *state_.lease();
  const Now asked = now();
  const std::optional<Instant> until =
      renew_lease(registry, lease.token, state_.beats(), asked.wall);
  const Lock lock(mutex_);
  if (until) {
    state_.renewed(lease.token, lease.grant.layout.tick_at(*until), asked);
    // A registry may now renew for less than it first granted. By the first length, each such
    // window would be due for another heartbeat at once.
    renew_not_before_ = asked.steady + std::min(*until - asked.wall, lease.length) / 4;
  } else {
    state_.lost(lease.token);
    ++failed_heartbeats_;
    settings_.log("lost the lease on node id " + std::to_string(lease.grant.node));
  }
}

void Keeper::release(Connection& registry) {
  const PendingRelease pending =
      unopened_ ? PendingRelease{unopened_->token, unopened_->from, unopened_->beats.latest()}
                : *state_.pending_release();
  release_lease(registry, pending.token, pending.beat, pending.unused_from);
  const Lock lock(mutex_);
  state_.released();
}

}  // namespace snowflake::client
