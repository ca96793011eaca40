#pragma once

// The registry of src/schema in memory, function for function and on the same arithmetic.
// test/tap/simulated_registry.pl holds the two to the same answers.

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "core/beats.hpp"
#include "core/segment.hpp"
#include "core/window.hpp"
#include "simulation/random.hpp"

namespace snowflake::simulation {

constexpr NodeId kNodes = 32;

struct Pool {
  NodeId first = 0;
  NodeId end = 0;

  bool operator==(const Pool&) const = default;
};

struct Terms {
  int holder = 0;
  int host = 0;
  Pool pool;
  bool pinned = false;  // to the pool's first node
  std::int32_t lanes = 1;
  Micros lease{};

  // The first node of each whole block that the terms allow.
  std::vector<NodeId> blocks() const;
};

struct RegistrySettings {
  Micros max_clock_skew{};
  Micros longest_default_lease = std::chrono::minutes{5};
  Micros hour = std::chrono::hours{1};
  bool is_extension = true;
};

// When the registry noticed that it may have lost commits. Nothing, in its first life.
using Life = std::optional<Instant>;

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
  Life life;
  Instant moved_at;
  double hourly = 0;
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
  Instant wait_until;
  bool is_outbeaten = false;  // the lease stands, and only the beat was refused
};

enum class Choice : std::uint8_t { kUsual, kTakenBack, kFarEnd, kOwn };

// How a lease came about. The SQL keeps none of this, and only the checks read it.
struct Origin {
  Choice choice = Choice::kUsual;
  Pool pool;
  Micros longest_on_record{};  // in that pool
};

struct Row {
  NodeId node = 0;
  int holder = 0;
  int host = 0;
  Instant claimed_at;
  Instant heartbeat_at;
  Window window;
  std::optional<Instant> released_at;
  Micros lease{};
  std::int32_t block_size = 0;
  Instant holder_clock;
  std::int64_t grant_number = 0;  // 0 if the node was never granted
  std::int64_t token = 0;         // 0 once released
  Life life;
  std::int64_t beat = 0;
  Origin origin;

  bool was_granted() const { return grant_number != 0; }
};

class Registry {
 public:
  Registry(const Layout& layout, const RegistrySettings& settings, const Segment& segment)
      : layout_{layout}, settings_{settings}, segment_{segment} {}

  // Sets the registry's own clock for the calls that follow.
  Registry& at(Instant now) {
    now_ = now;
    return *this;
  }

  // The caller supplies the token that a grant gets.
  Answer acquire(const Terms& terms, Instant clock, std::int64_t token, Random& random,
                 bool is_own = false);
  Answer acquire_for_server(const Terms& terms, Instant clock, std::int64_t token,
                            ServerOptions options, Random& random);
  Answer heartbeat(std::int64_t token, Instant clock);
  Answer release(std::int64_t token, std::optional<Instant> unused_from);

  // kHeartbeat and kRelease of src/protocol/statements.hpp. A repeat's answer has no window.
  Answer heartbeat(std::int64_t token, Instant clock, const Beat& beat);
  Answer release(std::int64_t token, std::optional<Instant> unused_from, const Beat& beat);

  // From its one segment. A count of 0 stands for the segment's step.
  Answer reserve(std::int64_t count, std::int64_t seen);

  // What a crash, a promotion or a restore does. The next call that looks begins a new life.
  void lose_sign_of_life() { has_sign_of_life_ = false; }
  // `hash` stands for the SQL's hash of the new life, which says where its grants start.
  void begin_life(std::optional<std::int64_t> hash = {});

  const Segment& segment() const { return segment_; }
  std::span<const Row> rows() const { return rows_; }
  std::span<const Row> past_leases() const { return past_leases_; }

 private:
  struct FreeBlock {
    NodeId block = 0;
    Tick mark;
    bool was_live = false;
    bool may_return = false;
    std::tuple<bool, bool, NodeId> rank;  // lots are drawn among the lowest
  };

  std::span<const Row> rows(NodeId first, NodeId count) const {
    return rows().subspan(first, count);
  }
  Instant end_of(const Row& row) const { return layout_.start_of(row.window.until); }
  bool is_skewed(Instant clock) const {
    return std::chrono::abs(clock - now_) > settings_.max_clock_skew;
  }
  bool is_free(const Row& row, Instant clock) const;
  bool is_free(NodeId block, std::int32_t lanes, Instant clock) const;
  bool is_behind(const Terms& terms, bool is_local, Instant clock) const;
  std::int64_t last_grant_number() const;
  Tick mark(NodeId block, std::int32_t lanes) const;
  std::optional<NodeId> last_released(const Terms& terms, Instant clock) const;
  std::optional<NodeId> choose_block(const Terms& terms, Instant clock) const;
  std::vector<Row> previous_leases(const Terms& terms, bool is_local, Random& random) const;
  std::optional<Tick> worth_waiting_until(const Terms& terms, Instant clock, bool resuming) const;
  static void add_latest(std::span<const Row> rows, const std::function<bool(const Row&)>& wanted,
                         Random& random, std::vector<Row>& found);
  bool is_current(std::int64_t token) const;
  bool take_beat(std::int64_t token, const Beat& beat);

  // In lives.cpp.
  Life life();
  Micros longest_lease() const;
  Micros longest_on_record(const Terms& terms) const;
  bool is_careful() const;
  std::vector<FreeBlock> free_blocks(const Terms& terms, Instant clock) const;
  static std::optional<NodeId> draw_lots(std::vector<FreeBlock> blocks, Random& random);
  std::optional<NodeId> own_block(const Terms& terms, Instant clock, Random& random) const;
  std::optional<NodeId> far_block(const Terms& terms, Instant clock, Random& random) const;
  Instant safe_from(const Terms& terms);
  double hours_since_moved() const;
  std::int64_t safe_mark(std::int64_t seen);

  Layout layout_;
  RegistrySettings settings_;
  Life life_;
  std::int64_t life_hash_ = 0;
  bool has_sign_of_life_ = true;
  Segment segment_;
  Instant now_;
  std::array<Row, kNodes> rows_;
  std::vector<Row> past_leases_;
};

}  // namespace snowflake::simulation
