#pragma once

// Exactly where a duplicate is possible, once memory has been copied or the registry rolled back.
// Everywhere else it is a broken promise.
//
// After a copy of a holder's memory: in the part of the window that was granted, or on its way,
// when the copy was made.
//
// After a rollback: nowhere, unless what was forgotten falls outside the conditions that
// doubts.cpp states. Windows are compared as they are granted, so an overlap is
// caught even if no two ids happen to meet in it.

#include <optional>
#include <span>
#include <vector>

#include "core/generator.hpp"
#include "simulation/registry.hpp"
#include "simulation/world.hpp"

namespace snowflake::simulation {

class Doubts {
 public:
  Doubts(World& world, const Clock& registry_clock) : world_{world}, clock_{registry_clock} {}

  // `shared` is what both copies may draw from without asking again.
  void memory_copied(std::int64_t token, const Grant& shared);
  void lease_given_up(std::int64_t token);
  bool was_copied(std::int64_t token) const;

  // `steps_back` is what the registry's clock had taken when `restored` was current. It follows
  // life_ended().
  void rolled_back(const Registry& lost, const Registry& restored, int steps_back);
  void life_ended() { ++lives_; }

  // These check what the registry has just done against what it forgot.
  void granted(const Registry& registry, std::int64_t token);
  void renewed(const Registry& registry, std::int64_t token);
  void reserved(const Range& range);

  bool may_repeat(Id id) const;
  bool may_repeat_value(std::int64_t value) const;
  std::vector<Row> forgotten_leases() const;

 private:
  struct Forgotten {
    Row row;
    Row on_record;
    bool was_live = false;  // on record, when the registry last heard from anyone
    int life = 0;           // the one that began with the rollback
    int steps_back = 0;
  };

  struct Copied {
    std::int64_t token = 0;
    bool has_given_up = false;
    bool lost_its_beats = false;
  };

  std::optional<Count> excuse_for_grant(const Registry& registry, const Row& granted,
                                        const Forgotten& forgotten) const;
  bool were_too_many(const Registry& registry, const Row& granted) const;
  void allow(NodeId node, Window window, Count excuse);

  World& world_;
  const Clock& clock_;
  int lives_ = 0;
  std::vector<Forgotten> forgotten_;
  std::vector<Copied> copied_;
  std::vector<Grant> doubtful_;
  std::vector<Range> doubtful_values_;
};

}  // namespace snowflake::simulation
