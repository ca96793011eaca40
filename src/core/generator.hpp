#pragma once

// The generator: one atomic word that holds the last id, and the window it may draw from.
//
// A draw loads the word, then reads the window and the clock, works out the next id and swaps it
// in. Three rules make that safe without a lock.
//
// 1. The clock is read after the word. A clock that is then behind the last id really went back;
//    read the other way round, a paused caller would see a rollback that never happened.
// 2. Bit 63 of the word means closed. Closing and learning the last id is one atomic step, so a
//    release can name the first tick that nobody used.
// 3. The word never holds the same open value twice. Each value is an id of a granted window, even
//    the one stored on opening, which is never handed out. A swap that succeeds therefore proves
//    that the generator was not closed since the load. The window changes shape only while it is
//    closed, so the word is also the window's sequence lock: a draw that read a mixture of two
//    windows fails its swap.
//
// Any number of callers may draw. The other methods need one caller at a time.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include "core/layout.hpp"
#include "core/window.hpp"

namespace snowflake {

// A window on `lanes` consecutive node ids, of which `node` is the lowest.
struct Grant {
  Layout layout;
  NodeId node = 0;
  std::int32_t lanes = 1;
  Window window;
  std::uint64_t salt = 0;  // differs from lease to lease
};

// Who may draw. Callers name one, and it must equal the generator's.
using DrawPermit = std::uint64_t;

struct Draw {
  enum class Outcome : std::uint8_t {
    kIssued,
    kClosed,  // or open only to another permit
    kWindowEnded,
    kTickFull,
    kTooEarly,
  };

  Outcome outcome = Outcome::kClosed;
  bool first_of_tick = false;
  Id id = 0;
  Id last_id = 0;     // of a draw of several
  Id spacing = 0;     // how far apart those lie
  Micros wait{};      // kTickFull, kTooEarly: until an id can be made
  Micros rollback{};  // kTooEarly: how far the clock went back; zero if the window is yet to start
};

class Generator {
 public:
  // Draws up to `wanted` ids, all of one tick.
  template <typename Clock>
  [[gnu::always_inline]] Draw draw(DrawPermit permit, Clock&& read_clock, std::int32_t wanted = 1) {
    for (;;) {
      Id last = word_.load(std::memory_order_acquire);
      if (last < 0 || permit_.load(std::memory_order_acquire) != permit) {
        return {};
      }
      const Instant now = read_clock();
      Draw next = after(last, now);
      next.last_id = next.id;
      if (wanted > 1) {
        widen_to_run(next, wanted);
      }
      // A refusal swaps the word for itself: it too must not rest on a mixture of two windows.
      const Id stored = next.outcome == Draw::Outcome::kIssued ? next.last_id : last;
      if (word_.compare_exchange_strong(last, stored, std::memory_order_acq_rel)) {
        return next;
      }
    }
  }

  // Starts drawing from a grant, above every earlier id unless `keep_order` is false.
  // The generator stays closed if the window has no room above those ids.
  bool open(const Grant& grant, DrawPermit permit, Instant now, bool keep_order);

  // Stops all drawing, and returns the last value of the word.
  Id close() { return word_.fetch_or(kClosedBit, std::memory_order_acq_rel) & ~kClosedBit; }

  // Only for an end that the registry has durably committed.
  void extend(Tick until) { until_.store(std::max(until, this->until()).count, kRelaxed); }

  // Changes the permit and the end together. Holders of the old permit must have stopped drawing.
  void hand_over(DrawPermit permit, Tick until) {
    until_.store(until.count, kRelaxed);
    permit_.store(permit, std::memory_order_release);
  }

  DrawPermit permit() const { return permit_.load(std::memory_order_acquire); }
  Tick until() const { return {until_.load(kRelaxed)}; }

  bool is_open() const { return word_.load(kRelaxed) >= 0; }

  // Whether the generator is still open, and nobody has drawn since this id.
  bool is_latest(Id id) const { return word_.load(kRelaxed) == id; }

  // The last id handed out since opening.
  std::optional<Id> last_id() const;

  // The latest time that the clock is known to have shown.
  Instant reached() const { return reached(word_.load(std::memory_order_acquire) & ~kClosedBit); }

 private:
  static constexpr Id kClosedBit = INT64_MIN;
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  // Light traffic would otherwise get sequence 0 every time. Then `id % 16` would be constant, and
  // two strangers on one node id would repeat each other in every tick that both use.
  std::uint64_t first_sequence(std::int64_t tick) const {
    std::uint64_t mixed =
        (static_cast<std::uint64_t>(tick) + salt_.load(kRelaxed)) * 0x9E3779B97F4A7C15U;
    mixed = (mixed ^ (mixed >> 32)) * 0xD6E8FEB86659FD93U;
    return mixed >> 32;
  }

  Instant start_of(std::int64_t tick) const {
    // Unsigned, because a mixture of two windows may overflow. Its result is thrown away.
    const auto micros =
        static_cast<std::uint64_t>(tick) * tick_micros_.load(kRelaxed) +
        static_cast<std::uint64_t>(epoch_.load(kRelaxed).time_since_epoch().count());
    return Instant{Micros{static_cast<std::int64_t>(micros)}};
  }

  Instant reached(Id last) const {
    return last == opening_.load(kRelaxed) ? opened_at_.load(kRelaxed)
                                           : start_of(last >> time_shift_.load(kRelaxed));
  }

  void widen_to_run(Draw& draw, std::int32_t wanted) const {
    const Id counter = counter_mask_.load(kRelaxed);
    draw.spacing = counter & -counter;
    draw.last_id += std::min(counter & ~draw.id, (wanted - 1) * draw.spacing);
  }

  // Inlined, so that a Draw stays in registers.
  [[gnu::always_inline]] Draw after(Id last, Instant now) const {
    using Outcome = Draw::Outcome;
    const int time_shift = time_shift_.load(kRelaxed);
    const Micros tick_length{tick_micros_.load(kRelaxed)};
    const std::int64_t last_tick = last >> time_shift;
    const Micros elapsed = now - start_of(last_tick);
    if (elapsed < Micros{0}) [[unlikely]] {
      return {.outcome = Outcome::kTooEarly,
              .wait = -elapsed,
              .rollback = std::max(reached(last) - now, Micros{0})};
    }

    const bool same_tick = elapsed < tick_length;
    const std::int64_t tick = same_tick ? last_tick : last_tick + elapsed / tick_length;
    if (tick >= until_.load(kRelaxed)) [[unlikely]] {
      return {.outcome = Outcome::kWindowEnded};
    }

    const Id counter = counter_mask_.load(kRelaxed);
    const Id spacing = counter & -counter;
    const bool full = (last & counter) == counter;
    if (same_tick) [[likely]] {
      return full ? Draw{.outcome = Outcome::kTickFull, .wait = tick_length - elapsed}
                  : Draw{.outcome = Outcome::kIssued, .id = last + spacing};
    }
    // Sustained load starts at 0 and gets the whole tick. Otherwise at most a quarter is skipped.
    const Id first =
        full ? 0
             : static_cast<Id>(first_sequence(tick) * static_cast<std::uint64_t>(spacing)) &
                   counter & (counter >> 2);
    const Id node = last & low_bits(time_shift) & ~counter;
    return {.outcome = Outcome::kIssued,
            .first_of_tick = true,
            .id = tick << time_shift | node | first};
  }

  std::atomic<Id> word_{kClosedBit};
  std::atomic<DrawPermit> permit_{};
  std::atomic<std::int64_t> until_{};
  std::atomic<Instant> epoch_{};
  std::atomic<std::int64_t> tick_micros_{1};
  std::atomic<int> time_shift_{};
  std::atomic<Id> counter_mask_{};  // the sequence's bits and the lanes' bits
  std::atomic<std::uint64_t> salt_{};
  std::atomic<Id> opening_{};
  std::atomic<Instant> opened_at_{};

  static_assert(std::atomic<Id>::is_always_lock_free && std::atomic<Instant>::is_always_lock_free,
                "processes share these through memory alone");
};

}  // namespace snowflake
