#include "core/window.hpp"

#include <gtest/gtest.h>

namespace snowflake {
namespace {

// 256 ticks of 10 ms, from the Unix epoch.
constexpr Layout kShort{.tick = Millis{10}, .time_bits = 8, .node_bits = 2, .sequence_bits = 2};

constexpr Instant millis(std::int64_t count) { return Instant{Millis{count}}; }
constexpr Window ticks(std::int64_t from, std::int64_t until) { return {{from}, {until}}; }

TEST(GrantWindow, StartsInTheClaimantsTick) {
  EXPECT_EQ(grant_window(kShort, Tick{3}, millis(109), Millis{50}), ticks(10, 15));
}

TEST(GrantWindow, NeverStartsBeforeTheMark) {
  EXPECT_EQ(grant_window(kShort, Tick{40}, millis(109), Millis{50}), ticks(40, 45));
  EXPECT_EQ(grant_window(kShort, Tick{0}, millis(-500), Millis{50}), ticks(0, 5));
}

TEST(GrantWindow, LastsWholeTicksAndAtLeastThree) {
  EXPECT_EQ(grant_window(kShort, Tick{0}, millis(100), Micros{50'001}), ticks(10, 16));
  EXPECT_EQ(grant_window(kShort, Tick{0}, millis(100), Micros{1}), ticks(10, 13));
}

TEST(GrantWindow, EndsWithTheLayout) {
  EXPECT_EQ(grant_window(kShort, Tick{0}, millis(2550), Millis{50}), ticks(255, 256));
  EXPECT_EQ(grant_window(kShort, Tick{256}, millis(2550), Millis{50}), ticks(256, 256));
  EXPECT_EQ(grant_window(kShort, Tick{0}, Instant::max(), Millis{50}), ticks(256, 256));
}

TEST(RenewedUntil, IsOneLeaseFromTheClock) {
  EXPECT_EQ(renewed_until(kShort, Tick{15}, millis(139), Millis{50}), Tick{18});
  EXPECT_EQ(renewed_until(kShort, Tick{15}, millis(1000), Millis{50}), Tick{105});
  EXPECT_EQ(renewed_until(kShort, Tick{15}, millis(9000), Millis{50}), Tick{256});
}

TEST(RenewedUntil, NeverMovesBack) {
  EXPECT_EQ(renewed_until(kShort, Tick{15}, millis(20), Millis{50}), Tick{15});
  EXPECT_EQ(renewed_until(kShort, Tick{15}, Instant::min(), Millis{50}), Tick{15});
}

TEST(ReleasedUntil, KeepsATickThatWasPartlyUsed) {
  EXPECT_EQ(released_until(kShort, ticks(10, 20), millis(120)), Tick{12});
  EXPECT_EQ(released_until(kShort, ticks(10, 20), millis(120) + Micros{1}), Tick{13});
}

TEST(ReleasedUntil, StaysInsideTheWindow) {
  EXPECT_EQ(released_until(kShort, ticks(10, 20), millis(50)), Tick{10});
  EXPECT_EQ(released_until(kShort, ticks(10, 20), Instant::min()), Tick{10});
  EXPECT_EQ(released_until(kShort, ticks(10, 20), millis(500)), Tick{20});
  EXPECT_EQ(released_until(kShort, ticks(10, 20), Instant::max()), Tick{20});
}

}  // namespace
}  // namespace snowflake
