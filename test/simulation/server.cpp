#include "simulation/server.hpp"

#include <bit>
#include <cstring>
#include <utility>

namespace snowflake::simulation {
namespace {

using Action = Decision::Action;
using Outcome = Draw::Outcome;
using TokenWords = std::array<std::int64_t, 2>;

constexpr Micros kClockTolerance = Millis{5};
constexpr Micros kLongestRest = std::chrono::seconds{1};

Token to_token(std::int64_t number) { return std::bit_cast<Token>(TokenWords{number}); }
std::int64_t to_number(const Token& token) { return std::bit_cast<TokenWords>(token)[0]; }

// A server runs one claiming transaction at a time.
constexpr Claimant kClaimant = 1U << 20;

}  // namespace

Server::Server(World& world, Machine& machine)
    : world_{world}, machine_{machine}, registry_{*machine.registry} {
  world_.trace(machine_.number, "starts");
  machine_.ledger.restarted();
  if (const auto saved = std::exchange(machine_.saved_release, std::nullopt);
      saved && machine_.saved_under == machine_.claim.id) {
    lease_state_.inherit(*saved);
  }
  start_callers();
}

Server::Server(Server& original, Machine& machine, Micros asleep)
    : world_{original.world_},
      machine_{machine},
      registry_{original.registry_},
      renewal_{original.renewal_},
      slept_{original.slept_},
      has_seen_clock_{true},
      lease_is_locked_{true} {
  world_.trace(machine_.number, "is a copy of the memory of", original.machine_.number);
  // It lives in shared memory, and its atomics forbid a tidier way.
  std::memcpy(static_cast<void*>(&lease_state_), &original.lease_state_, sizeof lease_state_);

  const Lease lease = lease_state_.lease().value();
  const Generator& generator = lease_state_.generator();
  Grant shared = lease.grant;
  shared.window.until = generator.until();
  if (const std::optional<Id> last = generator.last_id()) {
    shared.window.from = world_.layout.tick_of(*last);
  }
  // An unconfirmed lease has an empty window, but its grant was made.
  shared.window.until = std::max(shared.window.until, lease.grant.window.until);
  if (renewal_) {
    shared.window.until = renewed_until(world_.layout, shared.window.until, renewal_->asked.wall,
                                        machine_.claim.terms.lease);
    ++world_.totals[kCopiesInMidHeartbeat];
  }
  registry_.doubts().memory_copied(to_number(lease.token), shared);
  ++world_.totals[kMemoryCopies];
  world_.totals[kCopiesResumedLate] +=
      world_.layout.tick_at(now().wall + asleep) >= shared.window.until ? 1 : 0;

  after(asleep, [this, missed = world_.random.percent(50) ? asleep : Micros{0}] {
    slept_ += missed;
    wake_as_copy();
  });
}

// A copy that was made during a heartbeat hears the same answer, or sends the same beat, or finds
// its connection broken.
void Server::wake_as_copy() {
  world_.trace(machine_.number, "wakes");
  start_callers();
  const Then then = [this](bool succeeded) { finish_turn(succeeded); };
  if (!renewal_) {
    end_turn();
  } else if (world_.random.percent(30)) {
    go_on_renewing(then);
  } else {
    hear_heartbeat(world_.random.percent(50) ? renewal_->reply->value_or(Reply{}) : Reply{}, then);
  }
}

void Server::start_callers() {
  for (int callers = world_.random.between(2, 3); callers > 0; --callers) {
    after(world_.random.any_scale_up_to(Millis{10}), [this] { run_caller(); });
  }
}

void Server::crash() {
  world_.trace(machine_.number, "stops");
  if (in_transaction_) {
    end_claim(false);
  }
  if (registry_.is_local()) {
    registry_.crash(Micros{0});
  }
  running_ = false;
}

void Server::shut_down() {
  must_shut_down_ = true;
  wake_keeper(Micros{0});
}

void Server::claim(const ClaimRequest& request) {
  waiting_claim_ = request;
  wake_keeper(Micros{0});
}

void Server::after(Micros delay, Continuation continuation) {
  world_.after(delay, [this, continuation = std::move(continuation)] {
    if (running_) {
      continuation();
    }
  });
}

Now Server::now() const { return {machine_.clock.now(), Uptime{world_.now() - slept_}}; }

void Server::send(const Call& call, const std::function<void(Reply)>& on_reply) {
  registry_.send(call, running_, [this, on_reply](Reply reply) {
    if (running_) {
      on_reply(reply);
    }
  });
}

// Callers

void Server::run_caller() {
  take_segment_value();
  Draw last;
  int wanted = world_.random.percent(20) ? 10 : 1;
  do {
    last = draw(LeaseState::shared_permit(machine_.claim.id), true);
  } while (last.outcome == Outcome::kIssued && --wanted > 0);

  Micros rest = world_.random.any_scale_up_to(2 * world_.lease);
  if (last.outcome == Outcome::kClosed || last.outcome == Outcome::kWindowEnded) {
    lease_state_.hurry();
    wake_keeper(Micros{0});
  } else if (last.outcome != Outcome::kIssued && world_.random.percent(50)) {
    rest = std::min(last.wait, world_.lease);
  }
  after(rest, [this] { run_caller(); });
}

Draw Server::draw(DrawPermit permit, bool may_pause) {
  Clock::Reading clock;
  const auto read_clock = [&] {
    if (may_pause) {
      world_.maybe_pause();
    }
    clock = machine_.clock.read();
    if (may_pause) {
      world_.maybe_pause();
    }
    return clock.time;
  };
  const int wanted = world_.random.percent(10) ? world_.random.between(2, 6) : 1;
  const Draw draw = lease_state_.generator().draw(permit, read_clock, wanted);
  if (!running_) {
    return {};
  }
  Ledger::rollback_reported(draw.rollback, clock);
  if (draw.outcome == Outcome::kIssued) {
    const Id spacing = Id{1} << world_.layout.sequence_shift();
    for (Id id = draw.id; id <= draw.last_id; id += spacing) {
      record_id(id, clock);
    }
  }
  world_.totals[kFullTicks] += draw.outcome == Outcome::kTickFull ? 1 : 0;
  world_.totals[kEndedWindows] += draw.outcome == Outcome::kWindowEnded ? 1 : 0;
  world_.totals[kRollbacks] += draw.rollback > Micros{0} ? 1 : 0;
  return draw;
}

void Server::record_id(Id id, Clock::Reading clock) {
  const Fields fields = world_.layout.decode(id);
  world_.trace(machine_.number, "issues", id, "tick", fields.tick.count, "node", fields.node);
  machine_.ledger.issued(id, clock);
  machine_.first_id_at = machine_.first_id_at.value_or(world_.now());
  machine_.last_id_at = world_.now();
  ++world_.totals[kIds];
}

void Server::take_segment_value() {
  // Another segment has borrowed the buffer.
  if (world_.random.percent(world_.hazards.eviction)) {
    ranges_.reset(++generation_);
  }
  const RangeBuffer::Taken taken = ranges_.take(generation_);
  if (taken.value) {
    if (*taken.value <= std::exchange(last_value_, *taken.value)) {
      throw Violation{"not ordered: segment value " + std::to_string(*taken.value)};
    }
    machine_.segment_values.push_back(*taken.value);
    machine_.last_segment_value_at = world_.now();
    ++world_.totals[kSegmentValues];
  }
  if (!taken.value || taken.refill_due) {
    refill_wanted_ = true;
    wake_keeper(Micros{0});
  }
}

// The keeper

void Server::wake_keeper(Micros delay) {
  const Micros due = world_.now() + delay;
  if (lease_is_locked_ || (keeper_due_ && *keeper_due_ <= due)) {
    return;
  }
  keeper_due_ = due;
  after(delay, [this, due] {
    if (keeper_due_ == due) {
      take_turn();
    }
  });
}

void Server::take_turn() {
  keeper_due_.reset();
  lease_is_locked_ = true;
  lease_state_.reconcile_with_claim(machine_.claim.id);
  if (must_shut_down_) {
    ++world_.totals[kShutdowns];
    lease_state_.retire();
    release([this](bool succeeded) {
      machine_.saved_release = succeeded ? std::nullopt : lease_state_.pending_release();
      machine_.saved_under = machine_.claim.id;
      crash();
    });
  } else if (const auto request = std::exchange(waiting_claim_, std::nullopt)) {
    begin_claim(*request);
  } else if (std::exchange(refill_wanted_, false) && ranges_.needs_refill()) {
    refill_segment();
  } else {
    keep_lease();
  }
}

void Server::end_turn(Micros rest) {
  lease_is_locked_ = false;
  wake_keeper(std::min(rest, kLongestRest));
}

void Server::fail_turn() {
  lease_state_.failed(now().steady);
  end_turn();
}

// Nothing, where the keeper raises an error.
std::optional<Decision> Server::decide(Now asked) {
  if (!std::exchange(has_seen_clock_, true)) {
    machine_.trusted_wrong_date |= std::chrono::abs(machine_.clock.error()) > world_.max_clock_jump;
  }
  const Decision decision = lease_state_.decide(asked, {kClockTolerance, world_.max_clock_jump});
  if (decision.action == Action::kClockLeapt) {
    ++world_.totals[kLeaps];
    return std::nullopt;
  }
  if (decision.action != Action::kClockBehind) {
    return decision;
  }
  Ledger::rollback_reported(decision.amount, machine_.clock.read());
  return std::nullopt;
}

void Server::keep_lease() {
  const auto finish = [this](bool succeeded) { finish_turn(succeeded); };
  const std::optional<Decision> decision = decide(now());
  if (!decision) {
    fail_turn();
  } else if (decision->action == Action::kAcquire) {
    acquire(machine_.claim, {.resuming = true}, now(),
            [finish](const Reply& reply) { finish(reply.is(Verdict::kDone)); });
  } else if (decision->action == Action::kRenew) {
    renew(now(), finish);
  } else if (decision->action == Action::kRelease) {
    release([this, finish](bool succeeded) {
      if (succeeded) {
        lease_state_.released();
      }
      finish(succeeded);
    });
  } else {
    end_turn(decision->amount);
  }
}

void Server::refill_segment() {
  // A lease passes for an hour, so that steps shrink as well as grow.
  const Uptime uptime{world_.now() * (std::chrono::hours{1} / world_.lease)};
  const auto body = [count = ranges_.next_step(uptime), seen = highest_reserved_](
                        Registry& registry) { return registry.reserve(count, seen); };
  send({body}, [this, uptime, generation = generation_](Reply reply) {
    if (reply.is(Verdict::kDone) && generation == generation_) {
      world_.trace(machine_.number, "reserves", reply.answer->range.count, "values from",
                   reply.answer->range.first);
      highest_reserved_ = reply.answer->range.last();
      ranges_.refill(reply.answer->range, uptime);
      ++world_.totals[kSegmentRanges];
    }
    keep_lease();
  });
}

void Server::acquire(const Claim& claim, ServerOptions options, Now asked,
                     const std::function<void(const Reply&)>& then) {
  options.is_local = registry_.is_local();
  const Clock::Reading clock = machine_.clock.read();
  const auto body = [=, this](Registry& registry) {
    const std::int64_t token = 1 + world_.random.below(INT64_MAX);
    // A registry may grant less than was asked for.
    Terms terms = claim.terms;
    terms.lease /= world_.random.percent(20) ? 2 : 1;
    return registry.acquire_for_server(terms, asked.wall, token, options, world_.random);
  };
  send({body}, [=, this](Reply reply) {
    if (reply.is(Verdict::kClockBehind) && !machine_.has_twin) {
      Ledger::rollback_reported(Micros{1}, clock);
    }
    if (reply.is(Verdict::kDone) || (reply.in_doubt && !in_transaction_)) {
      record_acquisition(claim, *reply.answer, asked, reply.in_doubt);
    }
    then(reply);
  });
}

void Server::record_acquisition(const Claim& claim, const Answer& answer, Now asked,
                                bool in_doubt) {
  world_.trace(machine_.number, "leases node", answer.node, "lanes", claim.terms.lanes, "from",
               answer.window.from.count, "until", answer.window.until.count);
  const Grant grant{world_.layout, answer.node, claim.terms.lanes, answer.window};
  const Lease lease{to_token(answer.token), grant, claim.terms.lease};
  if (in_transaction_) {
    lease_state_.acquired_privately(lease, claim.id, kClaimant, asked);
  } else if (in_doubt) {
    lease_state_.acquired_in_doubt(lease, claim.id, asked);
  } else {
    lease_state_.acquired(lease, claim.id, asked);
  }
  machine_.ledger.granted(asked.wall, machine_.has_twin);
  ++world_.totals[kLeases];
}

void Server::renew(Now asked, const Then& then) {
  renewal_ = {lease_state_.lease().value().token, asked, world_.random.bits(),
              lease_state_.beats()};
  go_on_renewing(then);
}

// Beats::renew() waits for its answers, which nothing here can do. So each answer runs it again
// from the start, as far as the first beat that has none.
void Server::go_on_renewing(const Then& then) {
  Renewal& renewal = renewal_.value();
  std::size_t heard = 0;
  std::optional<Beat> unanswered;
  // A database's own registry takes no beats, so none is ever owed.
  lease_state_.beats() = registry_.is_local() ? Beats{} : renewal.before;
  const std::optional<Tick> until =
      lease_state_.beats().renew(renewal.random, [&](const Beat& beat) {
        if (heard == renewal.answers.size()) {
          unanswered = beat;
          return std::optional<Tick>{};
        }
        return renewal.answers[heard++];
      });
  if (unanswered) {
    const std::int64_t token = to_number(renewal.token);
    const auto body = [=, beat = *unanswered, clock = renewal.asked.wall,
                       is_local = registry_.is_local()](Registry& registry) {
      return is_local ? registry.heartbeat(token, clock) : registry.heartbeat(token, clock, beat);
    };
    world_.trace(machine_.number, "beats", unanswered->answered, unanswered->sent,
                 unanswered->is_repeat);
    world_.totals[kBeatsRepeated] += unanswered->is_repeat ? 1 : 0;
    renewal.reply = std::make_shared<std::optional<Reply>>();
    send({.body = body, .renews = token}, [this, then, kept = renewal.reply](Reply reply) {
      *kept = reply;
      hear_heartbeat(reply, then);
    });
    return;
  }
  if (until) {
    world_.trace(machine_.number, "renews until", until->count);
    lease_state_.renewed(renewal.token, *until, renewal.asked);
    machine_.ledger.heartbeat_acknowledged(renewal.asked.wall);
  } else {
    world_.trace(machine_.number, "has lost its lease");
    lease_state_.lost(renewal.token);
    registry_.doubts().lease_given_up(to_number(renewal.token));
    ++world_.totals[kLeasesLost];
  }
  renewal_.reset();
  then(true);
}

void Server::hear_heartbeat(const Reply& reply, const Then& then) {
  check_not_outbeaten(reply, renewal_.value().token);
  if (reply.is(Verdict::kDone)) {
    renewal_->answers.emplace_back(reply.answer->window.until);
  } else if (reply.is(Verdict::kLost)) {
    renewal_->answers.emplace_back();
    world_.totals[kCopiesRefused] += reply.answer->is_outbeaten ? 1 : 0;
  } else {
    renewal_.reset();
    then(false);
    return;
  }
  go_on_renewing(then);
}

void Server::check_not_outbeaten(const Reply& reply, const Token& token) const {
  if (reply.answer && reply.answer->is_outbeaten &&
      !registry_.doubts().was_copied(to_number(token))) {
    throw Violation{"false copy: the beat of server " + std::to_string(machine_.number) +
                    " was refused, although nobody else has its token"};
  }
}

void Server::release(const Then& then) {
  const std::optional<PendingRelease> pending = lease_state_.pending_release();
  if (!pending) {
    then(true);
    return;
  }
  world_.trace(machine_.number, "releases from", world_.layout.tick_at(pending->unused_from).count);
  const auto body = [=, is_local = registry_.is_local()](Registry& registry) {
    const std::int64_t token = to_number(pending->token);
    return is_local ? registry.release(token, pending->unused_from)
                    : registry.release(token, pending->unused_from, pending->beat);
  };
  send({.body = body, .commits_durably = false}, [=, this](Reply reply) {
    check_not_outbeaten(reply, pending->token);
    then(reply.is(Verdict::kDone));
  });
}

// A transaction that claims

void Server::begin_claim(const ClaimRequest& request) {
  world_.trace(machine_.number, "claims, accept_clock", request.accept_clock);
  transaction_ = {request, {request.terms, ++machine_.last_claim_id}};
  in_transaction_ = true;
  machine_.ledger.claim_began();
  if (registry_.is_local()) {
    registry_.begin();
  }
  lease_state_.retire();
  release([this](bool) {
    if (transaction_.request.accept_clock) {
      lease_state_.accept_clock();
      machine_.ledger.clock_accepted();
      has_seen_clock_ = false;
    }
    acquire_in_claim();
  });
}

void Server::acquire_in_claim() {
  constexpr int kMostTries = 4;
  const std::optional<Decision> decision = decide(now());
  if (!decision || ++transaction_.tries > kMostTries) {
    end_claim(false);
  } else if (decision->action == Action::kRest) {
    after(decision->amount, [this] { acquire_in_claim(); });
  } else {
    const ServerOptions options{.accept_clock = transaction_.request.accept_clock, .patient = true};
    acquire(transaction_.claim, options, now(), [this](const Reply& reply) {
      if (lease_state_.lease()) {
        work_in_claim(world_.random.between(0, 4));
      } else if (reply.is(Verdict::kWorthWaiting) || reply.is(Verdict::kDone)) {
        after(world_.lease / 2, [this] { acquire_in_claim(); });
      } else {
        end_claim(false);
      }
    });
  }
}

// On its own registry the transaction holds the node's row, and extends its window unasked.
void Server::work_in_claim(int statements) {
  const std::optional<Lease> lease = lease_state_.lease();
  if (statements == 0 || !lease) {
    commit_claim();
    return;
  }
  const auto go_on = [=, this](bool succeeded) {
    after(world_.random.any_scale_up_to(4 * world_.lease),
          [=, this] { succeeded ? work_in_claim(statements - 1) : end_claim(false); });
  };
  if (draw(LeaseState::private_permit(transaction_.claim.id, kClaimant), false).outcome !=
      Outcome::kWindowEnded) {
    go_on(true);
  } else if (!decide(now())) {
    go_on(false);
  } else if (registry_.is_local()) {
    const Tick until =
        renewed_until(world_.layout, lease->grant.window.until, now().wall, lease->length);
    lease_state_.renewed(lease->token, until, now());
    go_on(true);
  } else {
    renew(now(), go_on);
  }
}

void Server::commit_claim() {
  const std::optional<Lease> lease = lease_state_.lease();
  if (!transaction_.request.commits || !registry_.is_local() || !lease) {
    end_claim(transaction_.request.commits);
    return;
  }
  if (!decide(now())) {
    end_claim(false);
    return;
  }
  const Instant true_end = std::max(now().wall, lease_state_.generator().reached());
  const auto body = [=](Registry& registry) {
    return registry.heartbeat(to_number(lease->token), true_end);
  };
  send({body}, [this](Reply reply) { end_claim(!reply.is(Verdict::kSkewed)); });
}

void Server::end_claim(bool committed) {
  world_.trace(machine_.number, committed ? "commits its claim" : "rolls back its claim");
  ++world_.totals[committed ? kClaims : kClaimsRolledBack];
  in_transaction_ = false;
  if (committed) {
    machine_.claim = transaction_.claim;
  }
  if (registry_.is_local() && committed) {
    registry_.commit();
  } else if (registry_.is_local()) {
    registry_.roll_back();
    machine_.ledger.claim_is_void();
    machine_.first_id_at.reset();
  }
  end_turn();
}

}  // namespace snowflake::simulation
