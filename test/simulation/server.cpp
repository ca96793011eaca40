#include "simulation/server.hpp"

#include <bit>
#include <utility>

namespace snowflake::simulation {
namespace {

using Action = Step::Action;
using Outcome = Draw::Outcome;
using TokenWords = std::array<std::int64_t, 2>;

constexpr Micros kClockTolerance = Millis{5};
constexpr Micros kLongestRest = std::chrono::seconds{1};

Token to_token(std::int64_t number) { return std::bit_cast<Token>(TokenWords{number}); }
std::int64_t to_number(const Token& token) { return std::bit_cast<TokenWords>(token)[0]; }

Audience everyone(Audience claim) { return 2 * claim; }
Audience claimant(Audience claim) { return 2 * claim + 1; }

}  // namespace

Server::Server(World& world, Machine& machine)
    : world_{world}, machine_{machine}, registry_{*machine.registry} {
  world_.trace(machine_.number, "starts");
  machine_.ledger.restarted();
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

Now Server::now() const { return {machine_.clock.now(), Uptime{world_.now()}}; }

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
    last = draw(everyone(machine_.claim.id), true);
  } while (last.outcome == Outcome::kIssued && --wanted > 0);

  Micros rest = world_.random.any_scale_up_to(2 * world_.lease);
  if (last.outcome == Outcome::kClosed || last.outcome == Outcome::kWindowEnded) {
    tenure_.hurry();
    wake_keeper(Micros{0});
  } else if (last.outcome != Outcome::kIssued && world_.random.percent(50)) {
    rest = std::min(last.wait, world_.lease);
  }
  after(rest, [this] { run_caller(); });
}

Draw Server::draw(Audience audience, bool may_pause) {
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
  const Draw draw = tenure_.generator().draw(audience, read_clock, wanted);
  if (!running_) {
    return {};
  }
  Ledger::rollback_reported(draw.rollback, clock);
  if (draw.outcome == Outcome::kIssued) {
    const Id step = Id{1} << world_.layout.sequence_shift();
    for (Id id = draw.id; id <= draw.last_id; id += step) {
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
    ranges_.reset(++tenant_);
  }
  const RangeBuffer::Taken taken = ranges_.take(tenant_);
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
  if (steward_is_busy_ || (keeper_due_ && *keeper_due_ <= due)) {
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
  steward_is_busy_ = true;
  settle();
  if (must_shut_down_) {
    ++world_.totals[kShutdowns];
    tenure_.retire();
    release([this](bool) { crash(); });
  } else if (const auto request = std::exchange(waiting_claim_, std::nullopt)) {
    begin_claim(*request);
  } else if (std::exchange(refill_wanted_, false) && ranges_.needs_refill()) {
    refill_segment();
  } else {
    keep_lease();
  }
}

void Server::end_turn(Micros rest) {
  steward_is_busy_ = false;
  wake_keeper(std::min(rest, kLongestRest));
}

void Server::fail_turn() {
  tenure_.failed(now().steady);
  end_turn();
}

void Server::settle() {
  const std::optional<Lease> lease = tenure_.lease();
  if (!lease || !std::exchange(is_private_, false)) {
    return;
  }
  if (leased_for_ == machine_.claim.id) {
    tenure_.share(everyone(leased_for_));
  } else {
    tenure_.lost(lease->token);
  }
}

// Nothing, where the keeper raises an error.
std::optional<Step> Server::next_step(Now asked) {
  if (!std::exchange(has_seen_clock_, true)) {
    machine_.trusted_wrong_date |= std::chrono::abs(machine_.clock.error()) > world_.max_clock_jump;
  }
  const Step step = tenure_.next(asked, world_.max_clock_jump);
  if (step.action == Action::kClockLeapt) {
    ++world_.totals[kLeaps];
    return std::nullopt;
  }
  if (step.action != Action::kClockBehind) {
    return step;
  }
  Ledger::rollback_reported(step.amount, machine_.clock.read());
  return step.amount > kClockTolerance ? std::nullopt
                                       : std::optional{Step{Action::kRest, step.amount}};
}

void Server::keep_lease() {
  const auto finish = [this](bool succeeded) { succeeded ? end_turn() : fail_turn(); };
  const std::optional<Step> step = next_step(now());
  if (!step) {
    fail_turn();
  } else if (step->action == Action::kAcquire) {
    acquire(machine_.claim, {.resuming = true}, now(),
            [finish](const Reply& reply) { finish(reply.is(Verdict::kDone)); });
  } else if (step->action == Action::kRenew) {
    renew(now(), finish);
  } else if (step->action == Action::kRelease) {
    release([this, finish](bool succeeded) {
      if (succeeded) {
        tenure_.released();
      }
      finish(succeeded);
    });
  } else {
    end_turn(step->amount);
  }
}

void Server::refill_segment() {
  // A lease passes for an hour, so that steps shrink as well as grow.
  const Uptime uptime{world_.now() * (std::chrono::hours{1} / world_.lease)};
  const auto body = [count = ranges_.next_step(uptime)](Registry& registry) {
    return registry.reserve(count);
  };
  send({body}, [this, uptime, tenant = tenant_](Reply reply) {
    if (reply.is(Verdict::kDone) && tenant == tenant_) {
      world_.trace(machine_.number, "reserves", reply.answer->range.count, "values from",
                   reply.answer->range.first);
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
    return registry.acquire_for_server(claim.terms, asked.wall, token, options, world_.random);
  };
  send({body}, [=, this](Reply reply) {
    if (reply.is(Verdict::kClockBehind) && !machine_.has_twin) {
      Ledger::rollback_reported(Micros{1}, clock);
    }
    // A grant in doubt is kept for a claimant that never draws, until a heartbeat confirms it.
    if (reply.is(Verdict::kDone) || (reply.in_doubt && !in_transaction_)) {
      record_acquisition(claim, *reply.answer, asked, in_transaction_ || reply.in_doubt);
    }
    then(reply);
  });
}

void Server::record_acquisition(const Claim& claim, const Answer& answer, Now asked,
                                bool is_private) {
  world_.trace(machine_.number, "leases node", answer.node, "lanes", claim.terms.lanes, "from",
               answer.window.from.count, "until", answer.window.until.count);
  const Grant grant{world_.layout, answer.node, claim.terms.lanes, answer.window};
  tenure_.acquired({to_token(answer.token), grant, claim.terms.lease},
                   is_private ? claimant(claim.id) : everyone(claim.id), asked);
  leased_for_ = claim.id;
  is_private_ = is_private;
  machine_.ledger.granted(asked.wall, machine_.has_twin);
  ++world_.totals[kLeases];
}

void Server::renew(Now asked, const std::function<void(bool)>& then) {
  const Token token = tenure_.lease().value().token;
  const auto body = [=](Registry& registry) {
    return registry.heartbeat(to_number(token), asked.wall);
  };
  send({body}, [=, this](Reply reply) {
    if (reply.is(Verdict::kDone)) {
      world_.trace(machine_.number, "renews until", reply.answer->window.until.count);
      tenure_.renewed(token, reply.answer->window.until, asked);
      machine_.ledger.heartbeat_acknowledged(asked.wall);
    } else if (reply.is(Verdict::kLost)) {
      world_.trace(machine_.number, "has lost its lease");
      tenure_.lost(token);
      ++world_.totals[kLeasesLost];
    }
    then(reply.is(Verdict::kDone) || reply.is(Verdict::kLost));
  });
}

void Server::release(const std::function<void(bool)>& then) {
  const std::optional<Surrender> surrender = tenure_.surrender();
  if (!surrender) {
    then(true);
    return;
  }
  world_.trace(machine_.number, "releases from",
               world_.layout.tick_at(surrender->unused_from).count);
  const auto body = [=](Registry& registry) {
    return registry.release(to_number(surrender->token), surrender->unused_from);
  };
  send({.body = body, .commits_durably = false},
       [then](Reply reply) { then(reply.is(Verdict::kDone)); });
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
  tenure_.retire();
  release([this](bool) {
    if (transaction_.request.accept_clock) {
      tenure_.accept_clock();
      machine_.ledger.clock_accepted();
      has_seen_clock_ = false;
    }
    acquire_in_claim();
  });
}

void Server::acquire_in_claim() {
  constexpr int kMostTries = 4;
  const std::optional<Step> step = next_step(now());
  if (!step || ++transaction_.tries > kMostTries) {
    end_claim(false);
  } else if (step->action == Action::kRest) {
    after(step->amount, [this] { acquire_in_claim(); });
  } else {
    const ServerOptions options{.accept_clock = transaction_.request.accept_clock, .patient = true};
    acquire(transaction_.claim, options, now(), [this](const Reply& reply) {
      if (tenure_.lease()) {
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
  const std::optional<Lease> lease = tenure_.lease();
  if (statements == 0 || !lease) {
    commit_claim();
    return;
  }
  const auto go_on = [=, this](bool succeeded) {
    after(world_.random.any_scale_up_to(4 * world_.lease),
          [=, this] { succeeded ? work_in_claim(statements - 1) : end_claim(false); });
  };
  if (draw(claimant(leased_for_), false).outcome != Outcome::kWindowEnded) {
    go_on(true);
  } else if (!next_step(now())) {
    go_on(false);
  } else if (registry_.is_local()) {
    const Tick until =
        renewed_until(world_.layout, lease->grant.window.until, now().wall, lease->length);
    tenure_.renewed(lease->token, until, now());
    go_on(true);
  } else {
    renew(now(), go_on);
  }
}

void Server::commit_claim() {
  const std::optional<Lease> lease = tenure_.lease();
  if (!transaction_.request.commits || !registry_.is_local() || !lease) {
    end_claim(transaction_.request.commits);
    return;
  }
  if (!next_step(now())) {
    end_claim(false);
    return;
  }
  const Instant true_end = std::max(now().wall, tenure_.generator().reached());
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
