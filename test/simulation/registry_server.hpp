#pragma once

// A registry as its clients meet it: behind a network, and on a disk that lags behind its commits.

#include <functional>
#include <optional>

#include "simulation/doubts.hpp"
#include "simulation/registry.hpp"
#include "simulation/world.hpp"

namespace snowflake::simulation {

struct Call {
  std::function<Answer(Registry&)> body;
  bool commits_durably = true;
  std::int64_t renews = 0;  // the token of a heartbeat
};

struct Reply {
  std::optional<Answer> answer;  // none after a timeout
  bool in_doubt = false;         // committed, but the wait for the flush was cut short

  bool is(Verdict verdict) const { return answer && !in_doubt && answer->verdict == verdict; }
};

class RegistryServer {
 public:
  RegistryServer(World& world, const Clock& clock, bool is_local, const Segment& segment)
      : world_{world},
        clock_{clock},
        is_local_{is_local},
        current_{world.layout, {world.max_clock_skew, world.lease, world.lease}, segment} {}

  bool is_local() const { return is_local_; }
  const Registry& registry() const { return current_; }
  Doubts& doubts() { return doubts_; }

  // Calls back exactly once. The call itself may run never, or after its timeout, or twice unless
  // it has a beat.
  // If `is_wanted` has turned false, a local call does not run: its process is gone.
  void send(const Call& call, const bool& is_wanted, const std::function<void(Reply)>& on_reply);

  // Forgets what was not flushed, and answers nobody for a while.
  void crash(Micros downtime);

  // A standby stops following, or a backup is taken. Later the registry goes on from that state.
  void roll_back_in(Micros delay, Micros downtime);

  // A claim's transaction on its own registry. Nobody else calls meanwhile.
  void begin() { before_transaction_ = current_; }
  void commit();
  void roll_back();

 private:
  Reply execute(const Call& call);
  void flush() { flushed_ = current_; }
  Micros travel_time();
  bool is_lost();

  World& world_;
  const Clock& clock_;
  bool is_local_;
  Registry current_;
  Registry flushed_ = current_;
  std::optional<Registry> before_transaction_;
  Micros down_until_{};
  bool will_roll_back_ = false;
  Doubts doubts_{world_, clock_};
};

}  // namespace snowflake::simulation
