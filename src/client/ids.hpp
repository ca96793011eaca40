#pragma once

// Drawing ids, and what to do when none can be had at once.

#include <span>

#include "client/keeper.hpp"
#include "client/wait.hpp"

namespace snowflake::client {

class Ids {
 public:
  explicit Ids(const Settings& settings) : keeper_(settings), settings_(settings) {}

  [[gnu::always_inline]] Draw draw(std::int32_t wanted = 1) {
    return keeper_.generator().draw(this_process(), wall_clock, wanted);
  }

  // Writes ids at the front of `rest` and takes them off it. True once it is empty.
  bool fill(std::span<Id>& rest, Wait& wait);

  // True once there is a lease. Any failure is thrown as the registry gave it.
  bool await_lease(Wait& wait);

  void let_go() { keeper_.let_go(); }

  LeaseReport report() const { return keeper_.report(); }
  std::int64_t tick_waits() const { return tick_waits_; }
  std::int64_t clock_rollbacks() const { return clock_rollbacks_; }

 private:
  void await_tick(const Draw& refused, Wait& wait);
  void await_window(Wait& wait);

  Keeper keeper_;
  const Settings& settings_;
  std::atomic<std::int64_t> tick_waits_{};
  std::atomic<std::int64_t> clock_rollbacks_{};
};

}  // namespace snowflake::client
