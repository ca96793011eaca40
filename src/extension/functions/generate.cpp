// Making ids: the fast path, and the waits for a tick.

#include "extension/functions/generate.hpp"

#include "core/waiting.hpp"
#include "extension/lease/keeper_control.hpp"
#include "extension/lease/lease_wait.hpp"
#include "extension/pg/clock.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/values.hpp"

extern "C" {
#include "access/xact.h"
#include "tcop/utility.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace snowflake {
namespace {

using Outcome = Draw::Outcome;

// Forgotten whenever it may have become wrong. The slow path finds it again.
Access access;

constexpr Id kNoId = -1;
Id last_id = kNoId;

struct Run {
  Id first = 0;
  Id last = 0;
  Id spacing = 0;
};

pg_attribute_always_inline Draw try_to_draw(Access through, std::int32_t wanted) {
  return through.slot != nullptr
             ? through.slot->generator().draw(through.permit, wall_clock, wanted)
             : Draw{};
}

// A keeper that stepped aside left the window open. Traffic brings it back before that ends.
pg_noinline void recall_keeper_now_and_then(Slot& slot) {
  static Uptime not_before{};
  if (uptime() >= not_before) {
    not_before = uptime() + Millis{100};
    recall_keeper(slot);
  }
}

void await_tick(Slot& slot, const Draw& draw, const KeeperWait& wait, bool already_counted) {
  if (!already_counted) {
    ++(draw.rollback > Micros{0} ? slot.clock_rollbacks : slot.tick_waits);
  }
  const TickWait next = decide_tick_wait(draw, clock_tolerance(), wait.timed_out());
  if (next == TickWait::kClockWentBack) {
    check_can_generate(current_layout(), wall_clock());
    refuse_clock_rollback(draw.rollback);
  }
  if (next == TickWait::kTimedOut) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("could not generate an id within snowflake.wait_timeout"),
            errdetail("The next usable tick is %lld ms away.", whole_millis(draw.wait)),
            errhint("Check that the clock is running. Under heavy load, claim more lanes."));
  }
  nap(nap_for_tick(draw), "SnowflakeTick");
}

pg_noinline Run draw_slowly(std::int32_t wanted) {
  KeeperWait wait;
  bool waited_for_tick = false;
  for (Access through = access;;) {
    const Draw draw = try_to_draw(through, wanted);
    if (draw.outcome == Outcome::kIssued) {
      KeeperWait::end();
      if (through.slot->keeper_is_absent()) {
        recall_keeper_now_and_then(*through.slot);
      }
      return {draw.id, draw.last_id, draw.spacing};
    }
    if (needs_later_tick(draw)) {
      await_tick(*through.slot, draw, wait, std::exchange(waited_for_tick, true));
    } else {
      access = through = seek_lease(through, wait);
    }
  }
}

pg_attribute_always_inline Run next_ids(std::int32_t wanted) {
  const Draw draw = try_to_draw(access, wanted);
  if (unlikely(draw.outcome != Outcome::kIssued)) {
    return draw_slowly(wanted);
  }
  if (unlikely(draw.first_of_tick) && access.slot->keeper_is_absent()) {
    recall_keeper_now_and_then(*access.slot);
  }
  return {draw.id, draw.last_id, draw.spacing};
}

// One call of snowflake_nextvals(). Its ids are drawn in runs, which share a reading of the clock
// and a swap. The rest of a run is dropped as soon as anyone else draws or time moves on, so a
// slow reader still gets the latest ids; and runs grow only while none is dropped.
class Batch {
 public:
  explicit Batch(std::int32_t count) : left_(count) {}

  bool done() const { return left_ == 0; }

  Id next() {
    constexpr std::int32_t kLongestRun = 256;
    const Micros time = coarse_uptime();
    if (run_.first < run_.last && time == drawn_at_ && access.slot != nullptr &&
        access.slot->generator().is_latest(run_.last)) {
      run_.first += run_.spacing;
    } else {
      size_ = run_.first == run_.last && time == drawn_at_ ? std::min(2 * size_, kLongestRun) : 1;
      drawn_at_ = time;
      run_ = next_ids(std::min(size_, left_));
    }
    --left_;
    return run_.first;
  }

 private:
  std::int32_t left_;
  std::int32_t size_ = 1;
  Run run_;  // from the id returned last
  Micros drawn_at_{};
};

// A run that its tick's end cuts short is dropped. That fills the tick, so the next one starts at
// 0.
pg_noinline Id first_of_whole_run(std::int32_t length) {
  for (const KeeperWait wait; !wait.timed_out();) {
    const Run run = next_ids(length);
    if (run.last - run.first == length - 1) {
      return run.first;
    }
    CHECK_FOR_INTERRUPTS();
  }
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("could not reserve %d consecutive ids within snowflake.wait_timeout", length),
          errhint("Lower the sequence's INCREMENT, or claim more lanes."));
}

void forget_private_access() {
  if (access.is_private) {
    access = {};
  }
}

ProcessUtility_hook_type next_utility_hook = nullptr;

// A pooler hands the connection to another client after DISCARD, which must not see this one's id.
template <typename... Rest>
void forget_last_id_on_discard(PlannedStmt* statement, Rest... rest) {
  const bool forgets = discards_sequences(*statement);
  (next_utility_hook != nullptr ? next_utility_hook : standard_ProcessUtility)(statement, rest...);
  last_id = forgets ? kNoId : last_id;
}

}  // namespace

bool discards_sequences(const PlannedStmt& statement) {
  const auto* discard = reinterpret_cast<const DiscardStmt*>(statement.utilityStmt);
  return IsA(discard, DiscardStmt) &&
         (discard->target == DISCARD_ALL || discard->target == DISCARD_SEQUENCES);
}

void watch_generator_access() {
  next_utility_hook = ProcessUtility_hook;
  ProcessUtility_hook = forget_last_id_on_discard;
  // The extension may have been dropped and made again.
  CacheRegisterSyscacheCallback(
      PROCOID, [](Datum, int, uint32) { access = {}; }, 0);
  RegisterXactCallback([](XactEvent, void*) { forget_private_access(); }, nullptr);
  RegisterSubXactCallback(
      [](SubXactEvent event, SubTransactionId, SubTransactionId, void*) {
        if (event == SUBXACT_EVENT_ABORT_SUB) {
          forget_private_access();
        }
      },
      nullptr);
}

Id next_id() { return next_ids(1).first; }

Id next_id_with_margin(std::int32_t margin) {
  return last_id = margin == 0 ? next_ids(1).first : first_of_whole_run(2 * margin) + margin;
}

SQL_FUNCTION(snowflake_nextval) { PG_RETURN_INT64(last_id = next_ids(1).first); }

SQL_FUNCTION(snowflake_nextvals) {
  if (SRF_IS_FIRSTCALL()) {
    const int32 count = PG_GETARG_INT32(0);
    if (count < 0) {
      ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
              errmsg("count %d is negative", count), errhint("Ask for 0 or more ids."));
    }
    FuncCallContext* first = SRF_FIRSTCALL_INIT();
    first->user_fctx =
        new (MemoryContextAlloc(first->multi_call_memory_ctx, sizeof(Batch))) Batch{count};
  }
  auto* calls = static_cast<FuncCallContext*>(fcinfo->flinfo->fn_extra);
  Batch& batch = *static_cast<Batch*>(calls->user_fctx);
  if (batch.done()) {
    SRF_RETURN_DONE(calls);
  }
  last_id = batch.next();
  SRF_RETURN_NEXT(calls, Int64GetDatum(last_id));
}

SQL_FUNCTION(snowflake_currval) {
  if (last_id == kNoId) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("this connection has not generated an id yet"),
            errhint("Call snowflake_nextval() first, or use INSERT ... RETURNING."));
  }
  PG_RETURN_INT64(last_id);
}

}  // namespace snowflake
