#pragma once

// The promises, checked on one database's ids. It sees what a user could: ids, clocks, the
// registry.

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/generator.hpp"
#include "simulation/doubts.hpp"
#include "simulation/registry.hpp"
#include "simulation/world.hpp"

namespace snowflake::simulation {

class Ledger {
 public:
  explicit Ledger(World& world) : world_{&world} {}

  // Checks that the id is truthful and in order. `clock` is the draw's last reading.
  void issued(Id id, Clock::Reading clock);

  // Checks that the clock did go back that far.
  static void rollback_reported(Micros distance, Clock::Reading clock);

  // What order is promised from here on depends on these.
  void granted(Instant clock, bool has_twin);
  void heartbeat_acknowledged(Instant clock) { heartbeat_ = std::max(heartbeat_, clock); }
  void restarted();
  void history_spoiled() { is_history_spoiled_ = true; }
  void clock_accepted() { last_ = last_before_claim_ = std::nullopt; }

  // The ids of a claim on the local registry are void if it is rolled back.
  void claim_began();
  void claim_is_void();

  // For a copy of the database's memory, whose ids follow these.
  Ledger copy() const;

  std::span<const Id> ids() const { return ids_; }

  // Checks that the history names this holder for each id.
  void check_traceable(const Registry& registry, const Doubts& doubts, const Terms& terms) const;

 private:
  struct Last {
    Id id = 0;
    int steps_back = 0;
    Instant heartbeat;
    bool before_restart = false;
  };

  void excuse_disorder(Id id, const Last& last, Clock::Reading clock);

  World* world_;
  std::vector<Id> ids_;
  std::optional<Last> last_;
  std::size_t ids_before_claim_ = 0;
  std::optional<Last> last_before_claim_;
  Instant heartbeat_;
  bool has_twin_ = false;
  bool is_history_spoiled_ = false;
};

// Checks that no value comes twice unless it may, and returns how many did.
std::int64_t check_unique(std::vector<std::int64_t> values, const std::string& kind,
                          const std::function<bool(std::int64_t)>& may_repeat);

}  // namespace snowflake::simulation
