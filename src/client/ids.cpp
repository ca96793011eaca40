#include "client/ids.hpp"

#include "client/refusals.hpp"
#include "core/waiting.hpp"

namespace snowflake::client {

using Outcome = Draw::Outcome;

bool Ids::fill(std::span<Id>& rest, Wait& wait) {
  while (!rest.empty()) {
    const Draw run = draw(static_cast<std::int32_t>(std::min<std::size_t>(rest.size(), 1 << 20)));
    if (needs_later_tick(run)) {
      await_tick(run, wait);
      return false;
    }
    if (run.outcome != Outcome::kIssued) {
      await_window(wait);
      return false;
    }
    const Id count = run.id == run.last_id ? 1 : (run.last_id - run.id) / run.spacing + 1;
    for (Id index = 0; index < count; ++index) {
      rest[index] = run.id + index * run.spacing;
    }
    rest = rest.subspan(count);
    wait.note_progress();
  }
  return true;
}

void Ids::await_tick(const Draw& refused, Wait& wait) {
  const bool is_first_wait = !wait.has_begun();
  if (is_first_wait) {
    ++(refused.rollback > Micros{0} ? clock_rollbacks_ : tick_waits_);
  }
  const TickWait next = decide_tick_wait(refused, settings_.clock_tolerance, wait.timed_out());
  if (next == TickWait::kClockWentBack) {
    throw clock_went_back(refused.rollback);
  }
  if (next == TickWait::kTimedOut) {
    throw Error{"could not generate an id in time", "55000",
                "The next usable tick is " + in_millis(refused.wait) + " away.",
                "Check that the clock is running. Under heavy load, lease more lanes."};
  }
  wait.pause_for(nap_for_tick(refused));
}

void Ids::await_window(Wait& wait) {
  const Uptime began = wait.began();
  keeper_.hurry();
  const LeaseReport lease = report();
  if (lease.layout) {
    check_within_time(*lease.layout, wall_clock());
  }
  const std::optional<Error> cause =
      lease.failure ? std::optional{lease.failure->error} : std::nullopt;
  const LeaseWait next =
      decide_lease_wait(cause ? Setback{lease.failure->began >= began, is_final(*cause),
                                        cause->is("55006") || cause->is("53400")}
                              : Setback{},
                        lease.was_lost, wait.timed_out());
  if (cause && next == LeaseWait::kRaiseFailure) {
    throw Error{*cause};
  }
  if (next == LeaseWait::kTimedOut) {
    refuse_after_timeout(std::string(lease.was_lost ? "lost the lease on the node id, and " : "") +
                             "could not get a lease",
                         cause);
  }
  wait.pause_for_answer();
}

bool Ids::await_lease(Wait& wait) {
  if (!wait.has_begun()) {
    keeper_.hurry();
  }
  const bool timed_out = wait.timed_out();
  const LeaseReport lease = report();
  if (lease.grant) {
    return true;
  }
  if (lease.layout) {
    check_within_time(*lease.layout, wall_clock());
  }
  if (lease.failure && (timed_out || is_final(lease.failure->error))) {
    throw Error{lease.failure->error};
  }
  if (timed_out) {
    refuse_after_timeout("could not get a lease", std::nullopt);
  }
  wait.pause_for_answer();
  return false;
}

}  // namespace snowflake::client
