#pragma once

// The registry of src/schema in memory, function for function and on the same arithmetic.
// test/tap/simulated_registry.pl holds the two to the same answers.

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "core/segment.hpp"
#include "core/window.hpp"
#include "simulation/random.hpp"

namespace snowflake::simulation {

constexpr NodeId kNodes = 32;

struct Pool {
  NodeId first = 0;
  NodeId end = 0;
};

struct Terms {
  int holder = 0;
  int host = 0;
  Pool pool;
  bool pinned = false;  // to the pool's first node
  std::int32_t lanes = 1;
  Micros lease{};
};

struct ServerOptions {
  bool is_local = false;
  bool resuming = false;
  bool accept_clock = false;
  bool patient = false;
};

struct Segment {
  std::int64_t step = 1;
  std::int64_t stride = 1;
  Mark mark;
};

enum class Verdict : std::uint8_t {
  kDone,
  kWorthWaiting,
  kBadPool,
  kSkewed,
  kClockBehind,
  kNodeHeld,
  kPoolUsedUp,
  kLost,
};

struct Answer {
  Verdict verdict = Verdict::kDone;
  NodeId node = 0;
  Window window;
  std::int64_t token = 0;
  Range range;
};

struct Row {
  NodeId node = 0;
  int holder = 0;
  int host = 0;
  Instant claimed_at;
  Instant heartbeat_at;
  Window window;
  bool released = false;
  Micros lease{};
  std::int32_t block_size = 0;
  Instant holder_clock;
  std::int64_t grant_number = 0;  // 0 if the node was never granted
  std::int64_t token = 0;         // 0 once released
};

class Registry {
 public:
  Registry(const Layout& layout, Micros max_clock_skew, const Segment& segment)
      : layout_{layout}, skew_{max_clock_skew}, segment_{segment} {}

  // Sets the registry's own clock for the calls that follow.
  Registry& at(Instant now) {
    now_ = now;
    return *this;
  }

  // The caller supplies the token that a grant gets.
  Answer acquire(const Terms& terms, Instant clock, std::int64_t token);
  Answer acquire_for_server(const Terms& terms, Instant clock, std::int64_t token,
                            ServerOptions options, Random& random);
  Answer heartbeat(std::int64_t token, Instant clock);
  Answer release(std::int64_t token, std::optional<Instant> unused_from);

  // From its one segment. A count of 0 stands for the segment's step.
  Answer reserve(std::int64_t count);

  std::span<const Row> rows() const { return rows_; }
  std::span<const Row> past_leases() const { return past_leases_; }

 private:
  std::span<const Row> rows(NodeId first, NodeId count) const {
    return rows().subspan(first, count);
  }
  Instant end_of(const Row& row) const { return layout_.start_of(row.window.until); }
  bool is_skewed(Instant clock) const { return std::chrono::abs(clock - now_) > skew_; }
  bool is_free(const Row& row, Instant clock) const;
  bool is_free(NodeId block, std::int32_t lanes, Instant clock) const;
  bool is_behind(const Terms& terms, bool is_local, Instant clock) const;
  std::int64_t last_grant_number() const;
  Tick mark(NodeId block, std::int32_t lanes) const;
  std::optional<NodeId> last_released(const Terms& terms, Instant clock) const;
  std::optional<NodeId> choose_block(const Terms& terms, Instant clock) const;
  std::vector<Row> previous_leases(const Terms& terms, bool is_local, Random& random) const;
  std::optional<NodeId> random_block(const Terms& terms, Instant clock,
                                     std::span<const Row> avoided, Random& random) const;
  std::optional<Tick> worth_waiting_until(const Terms& terms, Instant clock, bool resuming) const;

  Layout layout_;
  Micros skew_;
  Segment segment_;
  Instant now_;
  std::array<Row, kNodes> rows_;
  std::vector<Row> past_leases_;
};

}  // namespace snowflake::simulation
