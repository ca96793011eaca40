// The part of the registry that src/schema/internal/lives.sql, random_choice.sql and margins.sql
// have.

#include <algorithm>
#include <cmath>
#include <utility>

#include "simulation/registry.hpp"

namespace snowflake::simulation {

void Registry::begin_life(std::optional<std::int64_t> hash) {
  life_ = life_ == now_ ? now_ + Micros{1} : now_;
  life_hash_ = hash.value_or(life_->time_since_epoch().count() % 1009);
  has_sign_of_life_ = true;
}

Life Registry::life() {
  if (!has_sign_of_life_ || life_ >= now_ + std::chrono::minutes{1}) {
    begin_life();
  }
  return life_;
}

Micros Registry::longest_lease() const {
  return std::max(std::ranges::max(rows_, {}, &Row::lease).lease, settings_.longest_default_lease) +
         2 * settings_.max_clock_skew;
}

// No lease here is longer than the longest default, at which the SQL cuts a released one.
Micros Registry::longest_on_record(const Terms& terms) const {
  Micros longest{};
  for (const NodeId block : terms.blocks()) {
    longest = std::max(longest, std::ranges::max(rows(block, terms.lanes), {}, &Row::lease).lease);
  }
  return longest;
}

bool Registry::is_careful() const { return life_ && now_ < *life_ + longest_lease(); }

// In the usual order of grants.
std::vector<Registry::FreeBlock> Registry::free_blocks(const Terms& terms, Instant clock) const {
  Instant last_heard = Instant::min();
  for (const Row& row : rows_) {
    if (row.was_granted() && (!life_ || row.heartbeat_at < *life_)) {
      last_heard = std::max(last_heard, row.heartbeat_at);
    }
  }
  const auto was_live = [&](const Row& row) {
    return row.was_granted() &&
           std::max(end_of(row), row.released_at.value_or(Instant{})) >= last_heard;
  };
  const auto may_return = [&](const Row& row) {
    return row.was_granted() &&
           (!row.released_at || std::ranges::none_of(rows_, [&](const Row& later) {
             return later.holder == row.holder && later.host == row.host &&
                    later.grant_number > row.grant_number;
           }));
  };
  std::vector<FreeBlock> line;
  for (const NodeId block : terms.blocks()) {
    if (is_free(block, terms.lanes, clock)) {
      line.push_back({block, mark(block, terms.lanes),
                      std::ranges::any_of(rows(block, terms.lanes), was_live),
                      std::ranges::any_of(rows(block, terms.lanes), may_return)});
    }
  }
  std::ranges::sort(line, {}, [](const FreeBlock& free) {
    return std::pair{free.mark, free.block};
  });
  return line;
}

std::optional<NodeId> Registry::draw_lots(std::vector<FreeBlock> blocks, Random& random) {
  if (blocks.empty()) {
    return std::nullopt;
  }
  const auto best = std::ranges::min(blocks, {}, &FreeBlock::rank).rank;
  std::erase_if(blocks, [&](const FreeBlock& free) { return free.rank != best; });
  return random.one_of(blocks).block;
}

std::optional<NodeId> Registry::own_block(const Terms& terms, Instant clock, Random& random) const {
  const std::optional<NodeId> own = last_released(terms, clock);
  if (settings_.is_extension && own && rows_.at(*own).was_granted() &&
      rows_.at(*own).life == life_ && is_free(*own, terms.lanes, clock)) {
    return own;
  }
  std::vector<FreeBlock> line = free_blocks(terms, clock);
  const std::size_t passed_over =
      std::min(line.size() / 2, std::max<std::size_t>(line.size() / 16, 4));
  for (std::size_t index = 0; index < line.size(); ++index) {
    line[index].rank = {line[index].was_live, is_careful() && index < passed_over, 0};
  }
  return draw_lots(line, random);
}

// With no more than 32 node ids, the line never ends early with the blocks that were never used.
std::optional<NodeId> Registry::far_block(const Terms& terms, Instant clock, Random& random) const {
  constexpr std::size_t kFewestPassedOver = 4;
  static_assert(kNodes <= 8 * kFewestPassedOver);
  if (!is_careful()) {
    return std::nullopt;
  }
  std::vector<FreeBlock> line = free_blocks(terms, clock);
  std::erase_if(line, [](const FreeBlock& free) { return free.was_live; });
  const std::vector<NodeId> blocks = terms.blocks();
  const NodeId end = blocks.back() + terms.lanes;
  const NodeId size = end - blocks.front();
  const NodeId half = (size + 1) / 2;
  std::vector<Row> last_run;
  add_latest(
      rows(blocks.front(), size),
      [&](const Row& row) { return row.was_granted() && row.claimed_at < life_; }, random,
      last_run);
  const NodeId from_top = last_run.empty() ? static_cast<NodeId>(life_hash_ % half)
                                           : end - 1 - last_run[0].node + half - half / 4 -
                                                 static_cast<NodeId>(life_hash_ % (half / 2 + 1));
  const NodeId start = end - 1 - from_top % half;
  std::vector<FreeBlock> far_end;
  for (std::size_t index = std::max(line.size() / 2, kFewestPassedOver); index < line.size();
       ++index) {
    FreeBlock& free = far_end.emplace_back(line[index]);
    free.rank = {free.may_return, free.may_return && index >= line.size() * 3 / 4,
                 (free.block - start + size) % size};
  }
  return draw_lots(far_end, random);
}

Instant Registry::safe_from(const Terms& terms) {
  const Life forgetful_until = life();
  if (!forgetful_until) {
    return Instant::min();
  }
  const Micros on_record = longest_on_record(terms);
  return *forgetful_until + settings_.max_clock_skew + 2 * layout_.tick +
         std::max<Micros>({terms.lease, 3 * layout_.tick,
                           on_record > Micros{0} ? on_record : settings_.longest_default_lease});
}

double Registry::hours_since_moved() const {
  return std::max(std::chrono::duration<double>{now_ - segment_.moved_at} / settings_.hour, 0.0);
}

// The least margin, which the SQL multiplies by 1 to 16. No mark here nears the end of bigint.
std::int64_t Registry::safe_mark(std::int64_t seen) {
  const std::int64_t mark = segment_.mark.value();
  if (life() == segment_.life && seen < mark) {
    return mark;
  }
  const auto by_rate =
      static_cast<std::int64_t>(std::ceil(4 * segment_.hourly * (1 + hours_since_moved())));
  return std::max(mark, seen + segment_.stride) +
         (1000 * segment_.step + by_rate) * segment_.stride;
}

}  // namespace snowflake::simulation
