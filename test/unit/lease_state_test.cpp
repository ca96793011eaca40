#include "core/lease_state.hpp"

#include <gtest/gtest.h>

#include "unit/drawing.hpp"

namespace snowflake::testing {
namespace {

using Action = Decision::Action;
using Outcome = Draw::Outcome;
using Phase = LeaseState::Phase;

constexpr Token kToken{1};
constexpr Token kOtherToken{2};
constexpr ClaimId kClaim = kEveryone;
constexpr Claimant kTransaction = 700;
constexpr Micros kTolerance = Millis{5};
constexpr Micros kMaxJump = std::chrono::minutes{1};

// Both clocks at a tick of the default layout, the wall clock perhaps stepped.
constexpr Now moment(std::int64_t tick, Micros step = {}) {
  return {at(tick) + step, Uptime{Millis{tick}}};
}

// Holds node 5 for the nine seconds from tick 1000.
class LeaseStateTest : public ::testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(next(moment(1000)).action, Action::kAcquire);
    acquire(grant(5, 1000, 10'000));
  }

  static Lease lease_of(const Grant& granted) { return {kToken, granted, Millis{9000}}; }

  void acquire(const Grant& granted) {
    state.acquired(lease_of(granted), kClaim, moment(granted.window.from.count));
  }

  Decision next(Now now) { return state.decide(now, {kTolerance, kMaxJump}); }
  Outcome draw(std::int64_t tick) { return draw_at(state.generator(), at(tick)).outcome; }

  Micros rest_after_failure() {
    state.failed(moment(5000).steady);
    return next(moment(5000)).amount;
  }

  Instant unused_from() const {
    return state.pending_release().value_or(PendingRelease{}).unused_from;
  }

  LeaseState state;
};

TEST_F(LeaseStateTest, RenewsWhenAThirdHasPassed) {
  EXPECT_EQ(next(moment(1500)).action, Action::kRest);
  EXPECT_EQ(next(moment(1500)).amount, Millis{2500});
  EXPECT_EQ(next(moment(4000)).action, Action::kRenew);
  state.renewed(kToken, Tick{13'000}, moment(4000));
  EXPECT_EQ(next(moment(4000)).amount, Millis{3000});
  EXPECT_EQ(state.last_heartbeat(), at(4000));
  EXPECT_EQ(draw(12'999), Outcome::kIssued);
}

TEST_F(LeaseStateTest, RenewsOnTimeWhicheverWayTheClockWasStepped) {
  EXPECT_EQ(next(moment(1500, Millis{4000})).action, Action::kRenew);
  EXPECT_EQ(next(moment(4000, Millis{-4000})).action, Action::kRenew);
}

TEST_F(LeaseStateTest, DoesNotRenewInALoopAtTheLayoutsEnd) {
  const std::int64_t end = kDefaultLayout.last_tick().count + 1;
  state.retire();
  acquire(grant(5, end - 100, end));
  EXPECT_EQ(next(moment(end - 50)).action, Action::kRest);
}

TEST_F(LeaseStateTest, TimesItsHeartbeatsForTheLengthThatWasGranted) {
  state.renewed(kToken, Tick{10'000}, moment(7000));
  EXPECT_EQ(next(moment(7000)).amount, Millis{1000});
  state.renewed(kToken, Tick{90'000}, moment(8000));
  EXPECT_EQ(next(moment(8000)).amount, Millis{3000});
}

TEST_F(LeaseStateTest, SendsAnInheritedReleaseBeforeItAcquires) {
  state.inherit({kOtherToken, at(900)});
  EXPECT_FALSE(state.pending_release());
  state.forget();
  state.inherit({kOtherToken, at(900)});
  EXPECT_EQ(next(moment(2000)).action, Action::kRelease);
  EXPECT_EQ(unused_from(), at(900));
}

TEST_F(LeaseStateTest, IsOverdueFromHalfWay) {
  EXPECT_FALSE(state.overdue(at(5499)));
  EXPECT_TRUE(state.overdue(at(5500)));
  state.retire();
  EXPECT_TRUE(state.overdue(at(1000)));
}

TEST_F(LeaseStateTest, IgnoresAnswersAboutAnotherLease) {
  state.renewed(kOtherToken, Tick{20'000}, moment(4000));
  state.lost(kOtherToken);
  EXPECT_EQ(draw(9999), Outcome::kIssued);
  EXPECT_EQ(draw(10'000), Outcome::kWindowEnded);
}

TEST_F(LeaseStateTest, ALostLeaseClosesAndOwesNoRelease) {
  state.lost(kToken);
  EXPECT_EQ(draw(2000), Outcome::kClosed);
  EXPECT_EQ(next(moment(2000)).action, Action::kAcquire);
}

TEST_F(LeaseStateTest, BacksOffUpToATenthOfTheLeaseWhileIdsFlow) {
  for (const int millis : {50, 100, 200, 400, 800, 900, 900}) {
    EXPECT_EQ(rest_after_failure(), Millis{millis});
  }
  EXPECT_EQ(draw(5000), Outcome::kIssued);
  state.hurry();
  EXPECT_EQ(next(moment(5049)).action, Action::kRest);
  EXPECT_EQ(next(moment(5050)).action, Action::kRenew);
}

TEST_F(LeaseStateTest, ASuccessEndsTheBackOff) {
  rest_after_failure();
  rest_after_failure();
  state.renewed(kToken, Tick{14'000}, moment(5000));
  EXPECT_EQ(rest_after_failure(), Millis{50});
}

TEST_F(LeaseStateTest, ReleasesFromTheFirstUnusedTick) {
  draw(1234);
  state.retire();
  EXPECT_EQ(unused_from(), at(1235));
  EXPECT_EQ(next(moment(1300)).action, Action::kRelease);
  state.released();
  EXPECT_EQ(next(moment(1300)).action, Action::kAcquire);
}

TEST_F(LeaseStateTest, SaltsItsIdsWithTheToken) {
  LeaseState stranger;
  stranger.acquired({kOtherToken, grant(5, 1000, 10'000), Millis{9000}}, kClaim, moment(1000));
  int shared = 0;
  for (std::int64_t tick = 1001; tick <= 6000; ++tick) {
    const Id own = draw_at(state.generator(), at(tick)).id;
    shared += own == draw_at(stranger.generator(), at(tick)).id ? 1 : 0;
  }
  EXPECT_LE(shared, 50);
}

TEST_F(LeaseStateTest, AReleaseKeepsItsOwnBeatWhenAnotherLeaseFollows) {
  const Beat sent = state.beats().next(9);
  state.retire();
  acquire(grant(6, 2000, 11'000));
  EXPECT_EQ(state.pending_release().value_or(PendingRelease{}).beat.sent, sent.sent);
  EXPECT_EQ(state.beats().latest().sent, 0);
}

TEST_F(LeaseStateTest, GoesOnFromTheBeatsThatWereSentBeforeTheLeaseOpened) {
  state.lost(kToken);
  Lease lease = lease_of(grant(6, 2000, 11'000));
  const Beat sent = lease.beats.next(9);
  lease.beats.accepted();
  state.acquired(lease, kClaim, moment(2000));
  EXPECT_EQ(state.beats().next(4).answered, sent.sent);
}

// Otherwise the next window could open on the same word.
TEST_F(LeaseStateTest, KeepsTheOpeningTickOfAnUnusedLease) {
  state.retire();
  EXPECT_EQ(unused_from(), at(1000) + Micros{1});
}

TEST_F(LeaseStateTest, ALateHeartbeatDoesNotReopenARetiredLease) {
  state.retire();
  state.renewed(kToken, Tick{20'000}, moment(4000));
  EXPECT_EQ(draw(4000), Outcome::kClosed);
}

TEST_F(LeaseStateTest, GivesBackAWindowWithNoRoomAboveTheLastId) {
  draw(5000);
  state.lost(kToken);
  acquire(grant(6, 2000, 3000));
  EXPECT_EQ(draw(2500), Outcome::kClosed);
  EXPECT_FALSE(state.lease());
  EXPECT_EQ(unused_from(), at(2000) + Micros{1});
}

TEST_F(LeaseStateTest, DoesNotAcquireBehindTheLastIdUnlessTheClockIsAccepted) {
  draw(5000);
  state.lost(kToken);
  const Now behind = moment(5000, Millis{-2000});
  EXPECT_EQ(next(behind).action, Action::kClockBehind);
  EXPECT_EQ(next(behind).amount, Millis{2000});
  state.accept_clock();
  EXPECT_EQ(next(behind).action, Action::kAcquire);
  acquire(grant(6, 3000, 4000));
  EXPECT_EQ(draw(3000), Outcome::kIssued);
}

TEST_F(LeaseStateTest, RefusesALeapUntilItIsCorrectedOrAccepted) {
  const Micros leap = kMaxJump + Micros{1};
  EXPECT_EQ(next(moment(4000, leap)).action, Action::kClockLeapt);
  EXPECT_EQ(next(moment(4001, leap)).amount, leap);
  EXPECT_EQ(next(moment(4002)).action, Action::kRenew);
  state.accept_clock();
  EXPECT_EQ(next(moment(4003, leap)).action, Action::kRenew);
}

TEST_F(LeaseStateTest, UndoingABackwardStepIsNoLeap) {
  next(moment(2000, -10 * kMaxJump));
  EXPECT_EQ(next(moment(4000)).action, Action::kRenew);
}

TEST_F(LeaseStateTest, WaitsOutARollbackWithinTheTolerance) {
  draw(5000);
  state.lost(kToken);
  EXPECT_TRUE(state.was_lost());
  EXPECT_EQ(next(moment(5000, -kTolerance)).action, Action::kRest);
  EXPECT_EQ(next(moment(5000, -kTolerance - Micros{1})).action, Action::kClockBehind);
}

TEST_F(LeaseStateTest, APrivateLeaseIsSharedOnlyAfterAHeartbeat) {
  state.retire();
  state.acquired_privately(lease_of(grant(6, 2000, 11'000)), kClaim, kTransaction, moment(2000));
  EXPECT_EQ(state.claimant(), kTransaction);
  EXPECT_EQ(draw(2000), Outcome::kClosed);
  EXPECT_EQ(draw_at(state.generator(), at(2000), LeaseState::private_permit(kClaim, kTransaction))
                .outcome,
            Outcome::kIssued);
  state.reconcile_with_claim(kClaim);
  EXPECT_EQ(state.phase(), Phase::kUnconfirmed);
  EXPECT_EQ(draw(2000), Outcome::kWindowEnded);
  EXPECT_EQ(next(moment(2000)).action, Action::kRenew);
  state.renewed(kToken, Tick{11'000}, moment(2000));
  EXPECT_EQ(state.phase(), Phase::kShared);
  EXPECT_EQ(draw(2000), Outcome::kIssued);
}

TEST_F(LeaseStateTest, NobodyDrawsFromAGrantInDoubt) {
  state.lost(kToken);
  state.acquired_in_doubt(lease_of(grant(6, 2000, 11'000)), kClaim, moment(2000));
  EXPECT_EQ(state.claimant(), std::nullopt);
  EXPECT_EQ(draw(2000), Outcome::kClosed);
  state.reconcile_with_claim(kClaim);
  EXPECT_EQ(draw(2000), Outcome::kWindowEnded);
  state.renewed(kToken, Tick{11'000}, moment(2000));
  EXPECT_EQ(draw(2000), Outcome::kIssued);
}

TEST_F(LeaseStateTest, ARolledBackClaimLeavesTheEarlierReleasePending) {
  draw(1234);
  state.retire();
  state.acquired_privately(lease_of(grant(6, 2000, 11'000)), kClaim + 1, kTransaction,
                           moment(2000));
  state.reconcile_with_claim(kClaim);
  EXPECT_EQ(state.phase(), Phase::kNone);
  EXPECT_FALSE(state.was_lost());
  EXPECT_EQ(unused_from(), at(1235));
}

TEST_F(LeaseStateTest, RetiresASharedLeaseWhoseClaimIsGone) {
  state.reconcile_with_claim(kClaim);
  EXPECT_EQ(draw(1234), Outcome::kIssued);
  state.reconcile_with_claim(std::nullopt);
  EXPECT_EQ(draw(1234), Outcome::kClosed);
  EXPECT_EQ(unused_from(), at(1235));
}

TEST_F(LeaseStateTest, ASecondGrantOverALiveLeaseBreaksAnInvariant) {
  EXPECT_DEATH(acquire(grant(6, 2000, 11'000)), "Phase::kNone");
}

TEST_F(LeaseStateTest, ForgettingLeavesItClosedAndOwingNothing) {
  draw(5000);
  state.forget();
  EXPECT_EQ(draw(5000), Outcome::kClosed);
  EXPECT_EQ(next(moment(2000)).action, Action::kAcquire);
}

}  // namespace
}  // namespace snowflake::testing
