#include "gateway/turns.hpp"

#include <gtest/gtest.h>

#include <deque>

namespace snowflake::testing {
namespace {

TEST(TurnsTest, SmallBatchesPassALargeOneButNotForEver) {
  constexpr std::size_t kSmall = 1000;
  constexpr std::size_t kLarge = 100 * kSmall;
  gateway::Turns turns;
  std::deque<std::unique_ptr<gateway::Turns::Place>> small(10);
  for (auto& place : small) {
    place = turns.join(nullptr, kSmall);
  }
  const auto large = turns.join(nullptr, kLarge);
  client::Wait wait(std::chrono::hours{1});
  std::size_t passed = 0;
  for (; passed < 10 * kLarge && !large->has_turn(wait); passed += kSmall) {
    small.pop_front();
    small.push_back(turns.join(nullptr, kSmall));
  }
  EXPECT_GT(passed, kLarge / 2);
  EXPECT_LT(passed, 2 * kLarge);
}

}  // namespace
}  // namespace snowflake::testing
