#pragma once

#include <cstdint>

#include "core/time.hpp"

namespace snowflake {

using Id = std::int64_t;
using NodeId = std::int32_t;

constexpr std::int64_t low_bits(int count) {
  return static_cast<std::int64_t>((std::uint64_t{1} << count) - 1);
}

struct Fields {
  Tick tick;
  NodeId node = 0;
  std::int64_t sequence = 0;

  bool operator==(const Fields&) const = default;
};

// An inclusive range of ids, empty if last < first.
struct IdRange {
  Id first = 0;
  Id last = -1;
};

// How an id's bits are divided, and what its time field counts.
struct Layout {
  Millis epoch{};
  Millis tick{1};
  std::uint8_t time_bits = 0;
  std::uint8_t node_bits = 0;        // 0: ids can be decoded but not made
  std::uint8_t datacenter_bits = 0;  // the node's high bits; 0 if it is not split
  std::uint8_t sequence_bits = 0;
  bool sequence_above_node = false;

  bool operator==(const Layout&) const = default;

  constexpr int time_shift() const { return node_bits + sequence_bits; }
  constexpr int node_shift() const { return sequence_above_node ? 0 : sequence_bits; }
  constexpr int sequence_shift() const { return sequence_above_node ? node_bits : 0; }
  constexpr int worker_bits() const { return node_bits - datacenter_bits; }

  constexpr Id max_id() const { return low_bits(time_bits + time_shift()); }
  constexpr Tick last_tick() const { return {low_bits(time_bits)}; }
  constexpr NodeId max_node() const { return static_cast<NodeId>(low_bits(node_bits)); }
  constexpr std::int64_t max_sequence() const { return low_bits(sequence_bits); }

  // The sequence can carry only into a node that lies directly above it.
  constexpr std::int32_t max_lanes() const {
    return sequence_above_node ? 1 : std::int32_t{1} << (node_bits < 10 ? node_bits : 10);
  }

  constexpr Tick tick_of(Id id) const { return {id >> time_shift()}; }

  constexpr Fields decode(Id id) const {
    return {tick_of(id), static_cast<NodeId>((id >> node_shift()) & max_node()),
            (id >> sequence_shift()) & max_sequence()};
  }

  // Each field must be within its range.
  constexpr Id compose(const Fields& fields) const {
    return fields.tick.count << time_shift() | Id{fields.node} << node_shift() |
           fields.sequence << sequence_shift();
  }

  // Instant::max() if the tick starts later than that.
  constexpr Instant start_of(Tick at) const {
    // Wide, because the distance from an epoch before 1970 may overflow where the sum does not.
    const __int128_t elapsed = __int128_t{at.count} * Micros{tick}.count();
    std::int64_t micros = 0;
    if (__builtin_add_overflow(elapsed, Micros{epoch}.count(), &micros)) {
      return Instant::max();
    }
    return Instant{Micros{micros}};
  }

  constexpr Instant starts_at() const { return Instant{epoch}; }
  constexpr Instant expires_at() const { return start_of(last_tick() + 1); }

  // The tick that holds the instant. Any time before the epoch gives -1, and any time after the
  // layout's end gives last_tick() + 1.
  Tick tick_at(Instant at) const;

  // The first tick that starts at or after the instant, from 0 to last_tick() + 1.
  Tick tick_from(Instant at) const;

  // The ids of the instant's tick. Outside the layout's time both ends are its nearest id.
  IdRange ids_at(Instant at) const;

  // The ids whose time t has since <= t < until.
  IdRange ids_between(Instant since, Instant until) const;
};

// Stored ids depend on this value: it can never change.
inline constexpr Layout kDefaultLayout{.epoch = Millis{1'704'067'200'000},
                                       .tick = Millis{1},
                                       .time_bits = 41,
                                       .node_bits = 10,
                                       .sequence_bits = 12};

}  // namespace snowflake
