#include "simulation/ledger.hpp"

#include <algorithm>

namespace snowflake::simulation {

using std::to_string;

void Ledger::issued(Id id, Clock::Reading clock) {
  if (id < 0 || world_->layout.tick_of(id) != world_->layout.tick_at(clock.time)) {
    throw Violation{"not truthful: id " + to_string(id) + " was made in tick " +
                    to_string(world_->layout.tick_at(clock.time).count)};
  }
  if (last_ && id <= last_->id) {
    excuse_disorder(id, *last_, clock);
  }
  ids_.push_back(id);
  last_ = {id, clock.steps_back, heartbeat_};
}

// Within one life of a server there is no excuse. Across a restart the registry is all it has.
void Ledger::excuse_disorder(Id id, const Last& last, Clock::Reading clock) {
  const Layout& layout = world_->layout;
  const Tick known = std::min(layout.tick_at(last.heartbeat), layout.tick_of(last.id));
  const bool stepped_back = last.before_restart && clock.steps_back > last.steps_back;
  if (stepped_back && layout.tick_of(id) >= known) {
    ++world_->totals[kOrderExcusedByClock];
  } else if (stepped_back && has_twin_) {
    ++world_->totals[kOrderExcusedByTwin];
  } else if (last.before_restart && is_history_spoiled_) {
    ++world_->totals[kOrderExcusedByHistory];
  } else {
    throw Violation{"not ordered: id " + to_string(id) + " came after " + to_string(last.id)};
  }
}

void Ledger::rollback_reported(Micros distance, Clock::Reading clock) {
  if (distance > clock.behind) {
    throw Violation{"false rollback: " + to_string(distance.count()) +
                    " us reported by a clock that went back " + to_string(clock.behind.count())};
  }
}

void Ledger::granted(Instant clock, bool has_twin) {
  heartbeat_ = clock;
  has_twin_ = has_twin;
}

void Ledger::restarted() {
  if (last_) {
    last_->before_restart = true;
  }
}

Ledger Ledger::copy() const {
  Ledger other = *this;
  other.ids_.clear();
  return other;
}

void Ledger::claim_began() {
  ids_before_claim_ = ids_.size();
  last_before_claim_ = last_;
}

void Ledger::claim_is_void() {
  if (ids_.size() > ids_before_claim_) {
    ids_.resize(ids_before_claim_);
    last_ = last_before_claim_;
  }
}

void Ledger::check_traceable(const Registry& registry, const Doubts& doubts,
                             const Terms& terms) const {
  const std::vector<Row> forgotten = doubts.forgotten_leases();
  std::vector<Row> history;
  for (const auto rows : {registry.past_leases(), registry.rows(), std::span{forgotten}}) {
    std::ranges::copy_if(rows, std::back_inserter(history), [&](const Row& row) {
      return row.grant_number != 0 && row.holder == terms.holder && row.host == terms.host;
    });
  }
  for (const Id id : ids_) {
    const Fields fields = world_->layout.decode(id);
    if (!doubts.may_repeat(id) && std::ranges::none_of(history, [&](const Row& row) {
          return row.node == fields.node && row.window.from <= fields.tick &&
                 fields.tick < row.window.until;
        })) {
      throw Violation{"not leased: id " + to_string(id) + " lies in no window of its maker"};
    }
  }
}

std::int64_t check_unique(std::vector<std::int64_t> values, const std::string& kind,
                          const std::function<bool(std::int64_t)>& may_repeat) {
  std::ranges::sort(values);
  for (std::size_t index = 1; index < values.size(); ++index) {
    if (values[index] == values[index - 1] && !may_repeat(values[index])) {
      throw Violation{"not unique: " + kind + " " + to_string(values[index]) + " came twice"};
    }
  }
  return std::ssize(std::ranges::unique(values));
}

}  // namespace snowflake::simulation
