#pragma once

// One run's true time, its luck and its settings. Nothing else may be a source of chance.

#include <functional>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>

#include "core/layout.hpp"
#include "simulation/random.hpp"
#include "simulation/totals.hpp"

namespace snowflake::simulation {

// A broken promise.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// How often things go wrong, in percent.
struct Hazards {
  int pause = 0;
  int loss = 0;
  int delay = 0;
  int repeat = 0;
  int doubt = 0;
  int eviction = 0;
};

class World {
 public:
  using Event = std::function<void()>;

  World(std::uint64_t seed, bool trace) : random{seed}, tracing{trace} {}

  Micros now() const { return now_; }
  void after(Micros delay, Event event) { events_.emplace(now_ + delay, std::move(event)); }

  // An event may call this too. It is then paused, wherever it is, while the others go on.
  void run_for(Micros duration) {
    const Micros end = now_ + duration;
    while (!events_.empty() && events_.begin()->first <= end) {
      const auto next = events_.extract(events_.begin());
      now_ = next.key();
      next.mapped()();
    }
    now_ = std::max(now_, end);
  }

  // Pauses a caller in the middle of its work, sometimes.
  void maybe_pause() {
    constexpr int kMostAtOnce = 4;
    if (paused_ < kMostAtOnce && happens(hazards.pause, kPausedDraws)) {
      ++paused_;
      run_for(random.any_scale_up_to(2 * lease));
      --paused_;
    }
  }

  bool happens(int chance, Count count) {
    const bool happened = chance > 0 && random.percent(chance);
    totals.at(count) += happened ? 1 : 0;
    return happened;
  }

  template <typename... Words>
  void trace(const Words&... words) const {
    if (tracing) {
      std::cout << now_.count();
      ((std::cout << ' ' << words), ...) << '\n';
    }
  }

  Random random;
  bool tracing;
  Totals totals{};
  Hazards hazards;
  Layout layout;
  Micros lease{};  // the longest, and the scale of every delay
  Micros max_clock_skew{};
  Micros max_clock_jump{};
  Instant began;

 private:
  int paused_ = 0;
  Micros now_{};
  std::multimap<Micros, Event> events_;
};

// A machine's wall clock. It drifts from true time, and can be stepped.
class Clock {
 public:
  struct Reading {
    Instant time;
    Micros behind{};  // of the latest time that it ever showed
    int steps_back = 0;
  };

  explicit Clock(const World& world) : world_{&world} {}

  Instant now() const {
    const Micros drift = (world_->now() - set_at_) * drift_per_mille_ / 1000;
    return world_->began + world_->now() + error_ + drift;
  }

  Reading read() const { return {now(), std::max(highest_, now()) - now(), steps_back_}; }
  Micros error() const { return error_; }

  void set(Micros error, int drift_per_mille) {
    const Instant before = now();
    error_ = error;
    drift_per_mille_ = drift_per_mille;
    set_at_ = world_->now();
    highest_ = std::max(highest_, before);
    steps_back_ += now() < before ? 1 : 0;
  }

 private:
  const World* world_;
  Micros error_{};
  Micros set_at_{};
  int drift_per_mille_ = 0;
  Instant highest_;
  int steps_back_ = 0;
};

}  // namespace snowflake::simulation
