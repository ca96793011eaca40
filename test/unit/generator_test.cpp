#include "core/generator.hpp"

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "unit/drawing.hpp"

namespace snowflake::testing {
namespace {

using Outcome = Draw::Outcome;

class GeneratorTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(generator.open(grant(5, 100, 2000), kEveryone, at(100), false));
  }

  Draw draw(Instant now) { return draw_at(generator, now); }

  bool reopen(const Grant& next, bool keep_order = true) {
    generator.close();
    return generator.open(next, kEveryone, next.layout.start_of(next.window.from), keep_order);
  }

  std::vector<Id> drain(Instant now) {
    std::vector<Id> ids;
    for (Draw next = draw(now); next.outcome == Outcome::kIssued; next = draw(now)) {
      ids.push_back(next.id);
    }
    return ids;
  }

  // The caller reads `first`, is paused while `meanwhile` runs, and reads `later` if it asks again.
  Draw draw_paused(Instant first, const std::function<void()>& meanwhile, Instant later) {
    return generator.draw(kEveryone, [&, paused = false]() mutable {
      if (std::exchange(paused, true)) {
        return later;
      }
      meanwhile();
      return first;
    });
  }

  Generator generator;
};

TEST(Generator, StartsClosed) {
  Generator generator;
  EXPECT_EQ(draw_at(generator, at(100), DrawPermit{}).outcome, Outcome::kClosed);
  EXPECT_EQ(generator.last_id(), std::nullopt);
}

TEST_F(GeneratorTest, WritesTheClocksTickAndTheNode) {
  const Draw first = draw(at(150) + Micros{999});
  EXPECT_EQ(kDefaultLayout.decode(first.id).tick, Tick{150});
  EXPECT_EQ(kDefaultLayout.decode(first.id).node, 5);
  EXPECT_TRUE(first.first_of_tick);

  const Draw second = draw(at(150));
  EXPECT_EQ(second.id, first.id + 1);
  EXPECT_FALSE(second.first_of_tick);
  EXPECT_EQ(generator.last_id(), second.id);
}

TEST_F(GeneratorTest, NeverHandsOutItsOpeningValue) {
  EXPECT_EQ(generator.last_id(), std::nullopt);
  EXPECT_EQ(draw(at(100)).id, kDefaultLayout.compose({Tick{100}, 5, 1}));
}

TEST_F(GeneratorTest, WaitsOutAFullTickThenUsesAllOfTheNext) {
  EXPECT_GE(drain(at(101)).size(), 3072U);
  const Draw full = draw(at(101) + Micros{300});
  EXPECT_EQ(full.outcome, Outcome::kTickFull);
  EXPECT_EQ(full.wait, Micros{700});
  EXPECT_EQ(drain(at(102)).size(), 4096U);
}

TEST_F(GeneratorTest, DrawsABlockNoFurtherThanTheEndOfTheTick) {
  const auto clock = [] { return at(100); };
  const Draw block = generator.draw(kEveryone, clock, 10);
  EXPECT_EQ(block.last_id, block.id + 9);
  const Draw rest = generator.draw(kEveryone, clock, INT32_MAX);
  EXPECT_EQ(rest.id, block.last_id + 1);
  EXPECT_EQ(rest.last_id, kDefaultLayout.compose({Tick{100}, 5, 4095}));
  EXPECT_EQ(draw(at(100)).outcome, Outcome::kTickFull);
}

TEST_F(GeneratorTest, SpreadsLightTrafficOverShardsForCallersThatTakeTurns) {
  ASSERT_TRUE(reopen(grant(5, 1000, 5000)));
  std::array<std::array<int, 16>, 2> shards{};
  for (int turn = 0; turn < 3200; ++turn) {
    ++shards.at(turn % 2).at(draw(at(1001 + turn)).id % 16);
  }
  for (const auto& counts : shards) {
    EXPECT_GE(std::ranges::min(counts), 50);
    EXPECT_LE(std::ranges::max(counts), 150);
  }
}

TEST_F(GeneratorTest, UsesEveryNumberUnderSustainedLoadWhateverItsSalt) {
  std::int64_t tick = 200;
  for (const std::uint64_t salt : {std::uint64_t{1}, std::uint64_t{987'654'321}, UINT64_MAX}) {
    Grant salted = grant(5, tick, tick + 10);
    salted.salt = salt;
    ASSERT_TRUE(reopen(salted));
    EXPECT_GT(drain(at(tick + 1)).size(), 3072U);
    for (const std::int64_t full : {tick + 2, tick + 3, tick + 4}) {
      EXPECT_EQ(drain(at(full)).size(), 4096U);
    }
    tick += 10;
  }
}

// How many ids two strangers on one node id share, if each makes one in every tick.
std::int64_t shared_ids(std::uint64_t salt, std::uint64_t other_salt, std::int64_t ticks) {
  std::array<Generator, 2> strangers;
  Grant salted = grant(5, 0, ticks + 1);
  salted.salt = salt;
  EXPECT_TRUE(strangers[0].open(salted, kEveryone, at(0), false));
  salted.salt = other_salt;
  EXPECT_TRUE(strangers[1].open(salted, kEveryone, at(0), false));
  std::int64_t shared = 0;
  for (std::int64_t tick = 1; tick <= ticks; ++tick) {
    shared += draw_at(strangers[0], at(tick)).id == draw_at(strangers[1], at(tick)).id ? 1 : 0;
  }
  return shared;
}

TEST(Generator, SharesAtMostAHundredthOfItsIdsWithAStrangerOfAnotherSalt) {
  constexpr std::int64_t kTicks = 10'000;
  EXPECT_EQ(shared_ids(7, 7, kTicks), kTicks);
  for (int bit = 0; bit < 64; ++bit) {
    EXPECT_LE(shared_ids(7, 7 ^ std::uint64_t{1} << bit, kTicks), kTicks / 100) << "bit " << bit;
  }
}

TEST_F(GeneratorTest, StopsAtTheEndOfItsWindowUntilItIsExtended) {
  EXPECT_EQ(draw(at(2000) - Micros{1}).outcome, Outcome::kIssued);
  EXPECT_EQ(draw(at(2000)).outcome, Outcome::kWindowEnded);
  generator.extend(Tick{2001});
  generator.extend(Tick{1500});
  EXPECT_EQ(draw(at(2000)).outcome, Outcome::kIssued);
  EXPECT_EQ(draw(at(2001)).outcome, Outcome::kWindowEnded);
}

TEST_F(GeneratorTest, ForgetsAClockThatLeaptOutOfTheWindow) {
  EXPECT_EQ(draw(at(100) + std::chrono::years{10}).outcome, Outcome::kWindowEnded);
  EXPECT_EQ(draw(at(101)).outcome, Outcome::kIssued);
}

TEST_F(GeneratorTest, MeasuresARollbackAndResumesAfterIt) {
  const Id last = draw(at(150)).id;
  const Draw refused = draw(at(147));
  EXPECT_EQ(refused.outcome, Outcome::kTooEarly);
  EXPECT_EQ(refused.rollback, Millis{3});
  EXPECT_EQ(refused.wait, Millis{3});
  EXPECT_GT(draw(at(150)).id, last);
}

TEST_F(GeneratorTest, SeesNoRollbackInAWindowThatIsYetToStart) {
  generator.close();
  ASSERT_TRUE(generator.open(grant(5, 300, 400), kEveryone, at(200), true));
  const Draw early = draw(at(210));
  EXPECT_EQ(early.outcome, Outcome::kTooEarly);
  EXPECT_EQ(early.wait, Millis{90});
  EXPECT_EQ(early.rollback, Micros{0});
  EXPECT_EQ(draw(at(190)).rollback, Millis{10});
}

TEST_F(GeneratorTest, ClosingReturnsTheLastId) {
  const Id last = draw(at(150)).id;
  EXPECT_EQ(generator.close(), last);
  EXPECT_EQ(draw(at(151)).outcome, Outcome::kClosed);
  EXPECT_EQ(generator.close(), last);
  EXPECT_EQ(generator.reached(), at(150));
}

TEST_F(GeneratorTest, ServesOnlyItsAudience) {
  EXPECT_EQ(draw_at(generator, at(150), kClaimant).outcome, Outcome::kClosed);
  generator.hand_over(kClaimant, Tick{151});
  EXPECT_EQ(draw(at(150)).outcome, Outcome::kClosed);
  EXPECT_EQ(draw_at(generator, at(150), kClaimant).outcome, Outcome::kIssued);
  EXPECT_EQ(draw_at(generator, at(151), kClaimant).outcome, Outcome::kWindowEnded);
}

TEST_F(GeneratorTest, ReopensInTheSameTickOnlyOnAHigherNode) {
  draw(at(150));
  ASSERT_TRUE(reopen(grant(6, 150, 200)));
  EXPECT_EQ(draw(at(150)).id, kDefaultLayout.compose({Tick{150}, 6, 1}));
  ASSERT_TRUE(reopen(grant(4, 150, 200)));
  EXPECT_EQ(draw(at(150)).outcome, Outcome::kTooEarly);
  EXPECT_EQ(draw(at(151)).id, kDefaultLayout.compose({Tick{151}, 4, 1}));
}

TEST_F(GeneratorTest, OpensBelowItsLastIdOnlyIfOrderIsGivenUp) {
  const Id last = draw(at(500)).id;
  EXPECT_FALSE(reopen(grant(6, 100, 500)));
  EXPECT_EQ(draw(at(100)).outcome, Outcome::kClosed);
  ASSERT_TRUE(reopen(grant(6, 100, 500), false));
  const Draw next = draw(at(100));
  EXPECT_EQ(next.outcome, Outcome::kIssued);
  EXPECT_LT(next.id, last);
}

TEST_F(GeneratorTest, CarriesTheSequenceIntoItsLanes) {
  ASSERT_TRUE(reopen({kDefaultLayout, 8, 4, {{200}, {300}}}));
  drain(at(200));
  const std::vector<Id> ids = drain(at(201));
  ASSERT_EQ(ids.size(), 4 * 4096U);
  EXPECT_EQ(ids.front(), kDefaultLayout.compose({Tick{201}, 8, 0}));
  EXPECT_EQ(ids.back(), kDefaultLayout.compose({Tick{201}, 11, 4095}));
  EXPECT_EQ(kDefaultLayout.decode(draw(at(202)).id).node, 8);
}

TEST_F(GeneratorTest, CountsInASequenceAboveTheNode) {
  constexpr Layout kLayout{.tick = Millis{10},
                           .time_bits = 39,
                           .node_bits = 16,
                           .sequence_bits = 8,
                           .sequence_above_node = true};
  ASSERT_TRUE(reopen({kLayout, 77, 1, {{200}, {300}}}, false));
  const std::vector<Id> ids = drain(Instant{Millis{2009}});
  ASSERT_EQ(ids.size(), 255U);
  EXPECT_EQ(kLayout.decode(ids.front()), (Fields{Tick{200}, 77, 1}));
  EXPECT_EQ(kLayout.decode(ids.back()), (Fields{Tick{200}, 77, 255}));
}

TEST_F(GeneratorTest, EndsOnTheGreatestPositiveId) {
  const std::int64_t last = kDefaultLayout.last_tick().count;
  ASSERT_TRUE(reopen(grant(1023, last, last + 1)));
  EXPECT_EQ(drain(at(last)).back(), INT64_MAX);
  EXPECT_EQ(draw(at(last + 1)).outcome, Outcome::kWindowEnded);
}

TEST_F(GeneratorTest, APausedCallerSeesNoRollback) {
  const Draw paused = draw_paused(
      at(150), [&] { draw(at(160)); }, at(161));
  EXPECT_EQ(paused.outcome, Outcome::kIssued);
  EXPECT_EQ(kDefaultLayout.tick_of(paused.id), Tick{161});
}

TEST_F(GeneratorTest, APausedCallerGetsNothingOnceItIsClosed) {
  EXPECT_EQ(draw_paused(
                at(150), [&] { generator.close(); }, at(151))
                .outcome,
            Outcome::kClosed);
}

TEST_F(GeneratorTest, APausedCallerCannotDrawFromAWindowThatIsGone) {
  const Draw paused = draw_paused(
      at(150), [&] { reopen(grant(5, 300, 400)); }, at(301));
  EXPECT_EQ(kDefaultLayout.tick_of(paused.id), Tick{301});
}

}  // namespace
}  // namespace snowflake::testing
