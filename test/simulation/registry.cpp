#include "simulation/registry.hpp"

#include <algorithm>
#include <cmath>

namespace snowflake::simulation {
namespace {

bool is_own(const Row& row, const Terms& terms) {
  return row.was_granted() && row.holder == terms.holder && row.host == terms.host;
}

Tick latest_end(std::span<const Row> rows, const Terms* own = nullptr) {
  Tick latest;
  for (const Row& row : rows) {
    if (own == nullptr || is_own(row, *own)) {
      latest = std::max(latest, row.window.until);
    }
  }
  return latest;
}

}  // namespace

std::vector<NodeId> Terms::blocks() const {
  const NodeId end = pinned ? pool.first + lanes : pool.end;
  std::vector<NodeId> found;
  for (NodeId block = (pool.first + lanes - 1) / lanes * lanes; block + lanes <= end;
       block += lanes) {
    found.push_back(block);
  }
  return found;
}

bool Registry::is_free(const Row& row, Instant clock) const {
  return !row.was_granted() || end_of(row) <= now_ ||
         (row.released_at && end_of(row) <= clock + layout_.tick);
}

bool Registry::is_free(NodeId block, std::int32_t lanes, Instant clock) const {
  return std::ranges::all_of(rows(block, lanes),
                             [&](const Row& row) { return is_free(row, clock); });
}

std::int64_t Registry::last_grant_number() const {
  return std::ranges::max(rows_, {}, &Row::grant_number).grant_number;
}

// Tick 0 for a block that was never used.
Tick Registry::mark(NodeId block, std::int32_t lanes) const {
  return latest_end(rows(block, lanes));
}

std::optional<NodeId> Registry::last_released(const Terms& terms, Instant clock) const {
  std::optional<NodeId> found;
  std::int64_t latest = 0;
  for (const NodeId block : terms.blocks()) {
    for (const Row& row : rows(block, terms.lanes)) {
      if (is_own(row, terms) && row.released_at && is_free(row, clock) &&
          row.grant_number > latest) {
        found = block;
        latest = row.grant_number;
      }
    }
  }
  return found;
}

std::optional<NodeId> Registry::choose_block(const Terms& terms, Instant clock) const {
  const std::optional<NodeId> own = last_released(terms, clock);
  if (own && is_free(*own, terms.lanes, clock)) {
    return own;
  }
  std::optional<NodeId> free_longest;
  for (const NodeId block : terms.blocks()) {
    if (is_free(block, terms.lanes, clock) &&
        (!free_longest || mark(block, terms.lanes) < mark(*free_longest, terms.lanes))) {
      free_longest = block;
    }
  }
  return free_longest;
}

Answer Registry::acquire(const Terms& terms, Instant clock, std::int64_t token, Random& random,
                         bool is_own) {
  if (terms.blocks().empty()) {
    return {Verdict::kBadPool};
  }
  if (is_skewed(clock)) {
    return {Verdict::kSkewed};
  }
  const Life present = life();
  std::optional<NodeId> block;
  if (!terms.pinned) {
    block = is_own ? own_block(terms, clock, random) : far_block(terms, clock, random);
  }
  Origin origin{is_own ? Choice::kOwn : Choice::kFarEnd,
                {terms.blocks().front(), terms.blocks().back() + terms.lanes},
                longest_on_record(terms)};
  if (!block) {
    block = choose_block(terms, clock);
    if (!block || (!is_own && clock < safe_from(terms))) {
      return {terms.pinned ? Verdict::kNodeHeld : Verdict::kPoolUsedUp};
    }
    origin.choice = block == last_released(terms, clock) ? Choice::kTakenBack : Choice::kUsual;
  }
  const Window window = grant_window(layout_, mark(*block, terms.lanes), clock, terms.lease);
  const std::int64_t number = last_grant_number() + 1;
  for (NodeId node = *block; node < *block + terms.lanes; ++node) {
    if (rows_.at(node).was_granted()) {
      past_leases_.push_back(rows_.at(node));
    }
    rows_.at(node) = {node,   terms.holder, terms.host,  now_,        now_,
                      window, std::nullopt, terms.lease, terms.lanes, clock,
                      number, token,        present,     0,           origin};
  }
  return {.node = *block, .window = window, .token = token};
}

Answer Registry::heartbeat(std::int64_t token, Instant clock) {
  if (is_skewed(clock)) {
    return {Verdict::kSkewed};
  }
  life();
  if (!is_current(token)) {
    return {Verdict::kLost};
  }
  auto* const first = std::ranges::find(rows_, token, &Row::token);
  for (Row& row : std::span{first, first + first->block_size}) {
    row.window.until = renewed_until(layout_, row.window.until, clock, row.lease);
    row.heartbeat_at = std::max(row.heartbeat_at, now_);
    row.holder_clock = std::max(row.holder_clock, clock);
  }
  return {.window = {.until = first->window.until}};
}

Answer Registry::release(std::int64_t token, std::optional<Instant> unused_from) {
  for (Row& row : rows_) {
    if (row.token != token) {
      continue;
    }
    row.window.until = released_until(layout_, row.window, unused_from.value_or(Instant::max()));
    if (unused_from) {
      const Instant last_tick = end_of(row) - layout_.tick;
      row.holder_clock =
          end_of(row) == *unused_from ? last_tick : std::min(row.holder_clock, last_tick);
    }
    row.released_at = now_;
    row.token = 0;
  }
  return {};
}

bool Registry::is_current(std::int64_t token) const {
  const auto* const first = std::ranges::find(rows_, token, &Row::token);
  return first != rows_.end() && std::ranges::count(rows_, token, &Row::token) == first->block_size;
}

bool Registry::take_beat(std::int64_t token, const Beat& beat) {
  bool found = false;
  for (Row& row : rows_) {
    if (row.token == token &&
        (row.beat <= beat.answered || (beat.is_repeat && row.beat == beat.sent))) {
      row.beat = beat.sent;
      found = true;
    }
  }
  return found;
}

Answer Registry::heartbeat(std::int64_t token, Instant clock, const Beat& beat) {
  const std::array<Row, kNodes> before = rows_;
  if (!take_beat(token, beat)) {
    return {.verdict = Verdict::kLost, .is_outbeaten = is_current(token)};
  }
  const Answer answer = beat.is_repeat ? Answer{} : heartbeat(token, clock);
  if (answer.verdict == Verdict::kSkewed) {
    rows_ = before;
  }
  return answer;
}

Answer Registry::release(std::int64_t token, std::optional<Instant> unused_from, const Beat& beat) {
  return take_beat(token, beat) ? release(token, unused_from)
                                : Answer{.is_outbeaten = is_current(token)};
}

Answer Registry::reserve(std::int64_t count, std::int64_t seen) {
  const Reservation reserved =
      snowflake::reserve(safe_mark(seen), segment_.stride, count == 0 ? segment_.step : count);
  segment_.mark = reserved.mark;
  segment_.life = life_;
  segment_.hourly = segment_.hourly * std::exp(-hours_since_moved()) +
                    static_cast<double>(std::min<std::int64_t>(reserved.range.count, 10'000'000));
  segment_.moved_at = now_;
  return {.range = reserved.range};
}

// SQL leaves open which of a grant's lanes comes first.
void Registry::add_latest(std::span<const Row> rows, const std::function<bool(const Row&)>& wanted,
                          Random& random, std::vector<Row>& found) {
  std::vector<const Row*> latest;
  for (const Row& row : rows) {
    if (!wanted(row)) {
      continue;
    }
    if (latest.empty() || row.grant_number > latest[0]->grant_number) {
      latest = {&row};
    } else if (row.grant_number == latest[0]->grant_number) {
      latest.push_back(&row);
    }
  }
  if (!latest.empty()) {
    found.push_back(*random.one_of(latest));
  }
}

std::vector<Row> Registry::previous_leases(const Terms& terms, bool is_local,
                                           Random& random) const {
  std::vector<Row> found;
  add_latest(
      rows_, [&](const Row& row) { return is_own(row, terms); }, random, found);
  if (is_local) {
    add_latest(rows_, std::mem_fn(&Row::was_granted), random, found);
  }
  return found;
}

bool Registry::is_behind(const Terms& terms, bool is_local, Instant clock) const {
  std::vector<Row> own;
  std::int64_t last_received = 0;
  for (const auto leases : {rows(), past_leases()}) {
    for (const Row& row : leases) {
      if (is_own(row, terms)) {
        own.push_back(row);
        const bool was_received = row.heartbeat_at > row.claimed_at || row.released_at;
        last_received = std::max(last_received, was_received ? row.grant_number : 0);
      }
    }
  }
  const auto is_own_ahead = [&](const Row& row) {
    return row.grant_number >= last_received && clock < row.holder_clock;
  };
  const std::int64_t latest = last_grant_number();
  const auto is_ahead = [&](const Row& row) {
    return row.was_granted() && row.grant_number == latest &&
           (row.holder == terms.holder
                ? clock < row.holder_clock
                : std::max(clock, now_) < std::min(row.holder_clock, row.heartbeat_at));
  };
  return std::ranges::any_of(own, is_own_ahead) ||
         (is_local && std::ranges::any_of(rows_, is_ahead));
}

std::optional<Tick> Registry::worth_waiting_until(const Terms& terms, Instant clock,
                                                  bool resuming) const {
  std::optional<Tick> earliest;
  for (const NodeId block : terms.blocks()) {
    if (is_free(block, terms.lanes, clock)) {
      return std::nullopt;
    }
    Tick until;
    bool worth_it = true;
    for (const Row& row : rows(block, terms.lanes)) {
      if (!is_free(row, clock)) {
        const bool own = is_own(row, terms);
        until = std::max(until, row.window.until);
        worth_it &= (own || resuming) && end_of(row) - settings_.max_clock_skew <=
                                             now_ + (own ? row.lease : terms.lease);
      }
    }
    if (worth_it) {
      earliest = std::min(until, earliest.value_or(until));
    }
  }
  return earliest;
}

Answer Registry::acquire_for_server(const Terms& terms, Instant clock, std::int64_t token,
                                    ServerOptions options, Random& random) {
  if (terms.blocks().empty()) {
    return {Verdict::kBadPool};
  }
  const std::vector<Row> previous = previous_leases(terms, options.is_local, random);
  if (!options.accept_clock && is_behind(terms, options.is_local, clock)) {
    return {Verdict::kClockBehind};
  }
  if (options.patient) {
    if (const std::optional<Tick> until = worth_waiting_until(terms, clock, options.resuming)) {
      const Instant safe = options.is_local ? Instant::min() : safe_from(terms);
      return {.verdict = Verdict::kWorthWaiting,
              .wait_until = std::max(layout_.start_of(*until), safe)};
    }
  }

  const Tick previous_end =
      std::max({latest_end(previous), latest_end(rows_, &terms), latest_end(past_leases_, &terms)});
  Answer granted = acquire(terms, clock, token, random, options.is_local);
  if (granted.verdict == Verdict::kNodeHeld || granted.verdict == Verdict::kPoolUsedUp) {
    const Instant safe = safe_from(terms);
    if (options.patient && !options.is_local && clock < safe) {
      return {.verdict = Verdict::kWorthWaiting, .wait_until = safe};
    }
  }
  if (granted.verdict == Verdict::kDone && !options.accept_clock &&
      previous_end > granted.window.from) {
    granted.window.from = granted.window.from + 1;
  }
  return granted;
}

}  // namespace snowflake::simulation
