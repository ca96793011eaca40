// The command run: the wrapper's part. See watchdog.hpp for the whole.

#include <cstdlib>
#include <utility>

#include "bootstrap/commands.hpp"
#include "bootstrap/lease.hpp"
#include "bootstrap/retry.hpp"
#include "bootstrap/supervision.hpp"

namespace snowflake::bootstrap {
namespace {

// Any shorter, and a busy machine could not be trusted to kill the program in time.
constexpr Micros kShortestLease = 1s;

constexpr Micros kRetryPause = 100ms;

void try_to_release(Connection& registry, const Lease& lease, std::optional<Instant> unused_from) {
  try {
    registry.open(uptime() + std::min(kPatience, std::max(lease.term.length, kShortestLease)));
    client::release_lease(registry, lease.token, lease.beats.latest(), unused_from);
  } catch (const Error& error) {
    say("could not release node id " + lease.node +
        ", which stays taken until its lease ends: " + error.text());
  }
}

Lease obtain_lease(Connection& registry, const Options& options) {
  Text node = options.node;
  if (options.ordinal) {
    node = options.node_of(options.ordinal->empty() ? client::host_name() : *options.ordinal);
  }
  // The node is held, the pool is full, the registry is closed, or the commit is in doubt.
  Lease lease = keep_trying(registry, options.wait, {"55006", "53400", "55000", "08007"}, [&] {
    registry.open(uptime() + kPatience);
    return acquire_lease(registry, options, node);
  });
  if (lease.term.length < kShortestLease) {
    try_to_release(registry, lease, lease.term.from);
    throw Error{"the lease is too short to stop a program in\nHINT:  Ask for 1 second or more."};
  }
  return lease;
}

// The last holder's window may not have ended yet by this machine's clock.
void await_start(const Term& term) {
  for (Now at = now(); at.wall < term.from && term.time_to_kill(at) > 0s; at = now()) {
    nap(std::min(term.from - at.wall, kRetryPause));
  }
}

class Heartbeats {
 public:
  Heartbeats(Connection& registry, Lease& lease) : registry_(registry), lease_(lease) {}

  void beat_if_due() {
    if (lease_.term.wants_heartbeat(now()) && uptime() >= not_before_) {
      beat();
    }
  }

 private:
  void beat() {
    const Term& term = lease_.term;
    try {
      registry_.open(uptime() + std::min({kPatience, term.length / 5, term.time_to_kill(now())}));
      if (!renew_lease(registry_, lease_)) {
        say("could not renew the lease: the lease is lost");
        Supervision::order({.kind = Order::kGiveUp});
        not_before_ = Uptime::max();
        return;
      }
      Supervision::order({.kind = Order::kExtend, .term = term});
      if (std::exchange(failing_, false)) {
        say("renewed the lease");
      }
    } catch (const Error& error) {
      if (!std::exchange(failing_, true)) {
        say("could not renew the lease: " + error.text());
      }
    }
    not_before_ = uptime() + std::min<Micros>(term.length / 20, 1s);
  }

  Connection& registry_;
  Lease& lease_;
  Uptime not_before_;
  bool failing_ = false;
};

// The wrapper kills at the same moment as the watchdog, so either may be stopped.
Report keep_lease(Heartbeats& heartbeats, const Term& term, const Supervision& supervision) {
  for (;;) {
    const Micros left = term.time_to_kill(now());
    if (const auto report =
            supervision.await_report(std::min({kRetryPause, term.length / 40, left}))) {
      return *report;
    }
    if (left <= 0s) {
      return supervision.take_over(Ending::kNotRenewed);
    }
    heartbeats.beat_if_due();
  }
}

const char* reason_for(Ending ending) {
  switch (ending) {
    case Ending::kLeaseLost:
      return "its lease was lost";
    case Ending::kClockBehind:
      return "the clock moved back to before its lease";
    case Ending::kWatchdogFailed:
      return "its watchdog died";
    default:
      return "its lease was about to end";
  }
}

}  // namespace

int run(const Options& options) {
  Supervision supervision;
  Connection registry(connection_settings(options));
  Lease lease = obtain_lease(registry, options);
  checked(setenv("SNOWFLAKE_NODE_ID", lease.node.c_str(), 1), "set SNOWFLAKE_NODE_ID");
  await_start(lease.term);
  // A slow commit may have used up much of the window.
  Heartbeats heartbeats(registry, lease);
  heartbeats.beat_if_due();
  // The watchdog would keep its copy of the socket open.
  registry.close();
  supervision.start(lease.term, options.program);

  const Report report = keep_lease(heartbeats, lease.term, supervision);
  const bool stopped = report.ending != Ending::kByItself;
  if (stopped) {
    say(std::string("stopped the program, because ") + reason_for(report.ending));
  }
  try_to_release(registry, lease, report.unused_from);
  // A program that bowed out gracefully has still not done its job.
  return stopped && report.exit_status == kSuccess ? kRunFailed : report.exit_status;
}

}  // namespace snowflake::bootstrap
