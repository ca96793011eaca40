#include "core/beats.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <set>
#include <tuple>
#include <vector>

namespace snowflake::testing {
namespace {

using Sent = std::tuple<std::int64_t, std::int64_t, bool>;

struct NoAnswer {};

class BeatsTest : public ::testing::Test {
 protected:
  // The registry answers each beat with how many it has had.
  std::optional<std::size_t> renew(std::uint64_t random, bool is_accepted = true) {
    return beats.renew(random, [&](const Beat& beat) {
      sent.emplace_back(beat.answered, beat.sent, beat.is_repeat);
      return is_accepted ? std::optional{sent.size()} : std::nullopt;
    });
  }

  void lose_an_answer(std::uint64_t random) {
    const auto fail = [](const Beat&) -> std::optional<int> { throw NoAnswer{}; };
    EXPECT_THROW(beats.renew(random, fail), NoAnswer);
  }

  Beats beats;
  std::vector<Sent> sent;
};

TEST_F(BeatsTest, EachBeatPresentsTheOneBefore) {
  EXPECT_EQ(renew(9), 1U);
  EXPECT_EQ(renew(0), 2U);
  EXPECT_EQ(sent, (std::vector<Sent>{{0, 10, false}, {10, 11, false}}));
}

TEST_F(BeatsTest, RepeatsABeatUntilItIsAnswered) {
  lose_an_answer(9);
  lose_an_answer(99);
  renew(4);
  EXPECT_EQ(sent, (std::vector<Sent>{{0, 10, true}, {10, 15, false}}));
}

TEST_F(BeatsTest, TakesNoWindowFromARepeat) {
  lose_an_answer(9);
  EXPECT_EQ(renew(4), 2U);
}

TEST_F(BeatsTest, SendsNothingMoreOnceARepeatIsRefused) {
  lose_an_answer(9);
  EXPECT_EQ(renew(4, false), std::nullopt);
  EXPECT_EQ(sent.size(), 1U);
}

// Otherwise the copy that came second could present the first one's beat as its own.
TEST_F(BeatsTest, ARefusedBeatDoesNotCountAsAnswered) {
  EXPECT_EQ(renew(9, false), std::nullopt);
  EXPECT_EQ(beats.latest().answered, 0);
}

TEST_F(BeatsTest, AReleasePresentsBothBeatsThatTheRegistryMayHave) {
  renew(9);
  lose_an_answer(4);
  const Beat latest = beats.latest();
  EXPECT_EQ(Sent(latest.answered, latest.sent, latest.is_repeat), Sent(10, 15, true));
}

TEST_F(BeatsTest, CopiesWithOtherLuckSendOtherBeats) {
  std::set<std::int64_t> different;
  for (std::uint64_t random = 0; random < 1000; ++random) {
    different.insert(Beats{beats}.next(random * 10'007).sent);
  }
  EXPECT_EQ(different.size(), 1000U);
}

TEST_F(BeatsTest, RisesByAStepThatLeavesRoomForCenturies) {
  EXPECT_EQ(beats.next(UINT64_MAX).sent, 1 << 24);
}

}  // namespace
}  // namespace snowflake::testing
