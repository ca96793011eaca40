#include "extension/lease/keeper_control.hpp"

#include <csignal>

#include "extension/pg/catalog.hpp"
#include "extension/pg/clock.hpp"
#include "extension/pg/settings.hpp"

extern "C" {
#include "access/xlog.h"
#include "postmaster/bgworker.h"
#include "replication/syncrep.h"
}

namespace snowflake {
namespace {

using Phase = KeeperState::Phase;

// A worker that has not shown up by then failed to fork. If it was only slow, it finds its seat
// taken and leaves.
constexpr Micros kStartAllowance = std::chrono::seconds{2};

// How long a keeper may wait on something while a database with no trouble waits for its seat.
constexpr Micros kLongestStall = Millis{250};

enum class Launch { kUnderWay, kNoSeat, kNoWorkerSlot };

bool present(const KeeperState& keeper, Uptime now) {
  return keeper.phase == Phase::kRunning ||
         (keeper.phase == Phase::kStarting && now - keeper.since < kStartAllowance);
}

int count_keepers(Uptime now) {
  return static_cast<int>(std::ranges::count_if(
      all_slots(), [&](const Slot& slot) { return present(slot.keeper, now); }));
}

bool is_troubled(const Slot& slot, Uptime now) {
  constexpr Micros kMemory = std::chrono::minutes{1};
  return slot.failure || (slot.interrupted_at && now - *slot.interrupted_at < kMemory);
}

// Cancels one keeper, if all of them are stuck. A database in trouble never does this to another,
// or a slow registry's databases would cancel each other for ever. Each cancel doubles the time
// that the next attempt gets, so that a registry that is only slow comes to answer.
void interrupt_stalled_keeper(Uptime now) {
  Slot* chosen = nullptr;
  for (Slot& slot : all_slots()) {
    if (!present(slot.keeper, now)) {
      continue;
    }
    const bool is_leaving = slot.keeper.interrupted && now - *slot.interrupted_at < kLongestStall;
    if (is_leaving || stall_of(slot.keeper, kLongestStall) == nullptr) {
      return;
    }
    const Micros allowance = kLongestStall * (1 << std::min(slot.interruptions, 5));
    chosen = !slot.keeper.interrupted && stall_of(slot.keeper, allowance) ? &slot : chosen;
  }
  if (chosen != nullptr) {
    chosen->keeper.interrupted = true;
    chosen->interrupted_at = now;
    ++chosen->interruptions;
    kill(chosen->keeper.process->pid, SIGINT);
  }
}

// Asks the keeper that has run longest to leave, and the next one if that is slow about it.
void make_room(Uptime now) {
  constexpr Micros kTimeToLeave = Millis{100};
  KeeperState* oldest = nullptr;
  for (Slot& slot : all_slots()) {
    KeeperState& keeper = slot.keeper;
    if (keeper.asked_to_leave_at && now - *keeper.asked_to_leave_at < kTimeToLeave) {
      return;
    }
    if (keeper.phase == Phase::kRunning && !keeper.asked_to_leave_at &&
        (oldest == nullptr || keeper.since < oldest->since)) {
      oldest = &keeper;
    }
  }
  if (oldest != nullptr) {
    oldest->asked_to_leave_at = now;
    SetLatch(&oldest->process->procLatch);
  }
}

BackgroundWorker describe_worker(const char* function, int restart_time) {
  BackgroundWorker worker{};
  worker.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION;
  worker.bgw_start_time = BgWorkerStart_RecoveryFinished;
  worker.bgw_restart_time = restart_time;
  copy_text(worker.bgw_name, "snowflake keeper");
  copy_text(worker.bgw_type, "snowflake keeper");
  copy_text(worker.bgw_library_name, "$libdir/snowflake");
  copy_text(worker.bgw_function_name, function);
  return worker;
}

bool start_worker(const Slot& slot) {
  BackgroundWorker worker = describe_worker("snowflake_keeper_main", BGW_NEVER_RESTART);
  static_assert(sizeof slot.key <= sizeof worker.bgw_extra);
  memcpy(worker.bgw_extra, &slot.key, sizeof slot.key);
  if (RegisterDynamicBackgroundWorker(&worker, nullptr)) {
    return true;
  }
  Latch* spare = std::exchange(seats().idle_spare, nullptr);
  if (spare != nullptr) {
    seats().spare_serves = slot.key;
    SetLatch(spare);
  }
  return spare != nullptr;
}

// A seat that comes free goes first to a database with no trouble. Otherwise those whose registry
// is silent would pass the seats among themselves. They take their chance again after a while.
bool must_give_way(const Slot& slot, Uptime now, Micros waited) {
  return is_troubled(slot, now) && now - seats().wanted_at < Millis{50} &&
         waited % std::chrono::seconds{2} < Millis{1800};
}

Launch launch(Slot& slot, bool evict, Micros waited = {}) {
  const Uptime now = uptime();
  return locked([&] {
    if (present(slot.keeper, now)) {
      return Launch::kUnderWay;
    }
    if (must_give_way(slot, now, waited)) {
      return Launch::kNoSeat;
    }
    const int others = count_keepers(now);
    if (others < max_keepers() && !IsBinaryUpgrade && start_worker(slot)) {
      slot.keeper = {.phase = Phase::kStarting, .called = true, .since = now};
      return Launch::kUnderWay;
    }
    if (evict && !is_troubled(slot, now)) {
      seats().wanted_at = now;
      interrupt_stalled_keeper(now);
    }
    if (evict) {
      make_room(now);
    }
    return others > 0 ? Launch::kNoSeat : Launch::kNoWorkerSlot;
  });
}

}  // namespace

const char* stall_of(const KeeperState& keeper, Micros longer_than) {
  SNOWFLAKE_ASSERT(slots_are_locked());
  if (!keeper.busy_since || uptime() - *keeper.busy_since <= longer_than) {
    return nullptr;
  }
  const uint32 event_class = keeper.process->wait_event_info & 0xFF000000U;
  if (keeper.process->syncRepState == SYNC_REP_WAITING) {
    return "a synchronous standby";
  }
  if (event_class == PG_WAIT_LOCK) {
    return "a lock";
  }
  return event_class == PG_WAIT_EXTENSION ? "the registry" : nullptr;
}

const char* keeper_trouble(Slot& slot) {
  const char* stall = locked([&] { return stall_of(slot.keeper, std::chrono::seconds{1}); });
  const std::optional<Failure> failure = locked([&] { return slot.failure; });
  if (stall == nullptr) {
    return failure ? failure->summary() : nullptr;
  }
  return failure ? psprintf("%s (the keeper is now waiting for %s)", failure->summary(), stall)
                 : psprintf("the keeper has been waiting for %s for more than a second", stall);
}

void reserve_spare_worker() {
  if (!IsBinaryUpgrade) {
    BackgroundWorker worker = describe_worker("snowflake_spare_main", 0);
    RegisterBackgroundWorker(&worker);
  }
}

void call_keeper(Slot& slot) {
  locked([&] {
    slot.keeper.called = true;
    if (slot.keeper.process != nullptr) {
      SetLatch(&slot.keeper.process->procLatch);
    }
  });
}

void start_keeper_if_room(Slot& slot) { launch(slot, false); }

void start_keeper(Slot& slot) { launch(slot, true); }

// A caller whose lease is overdue asks a keeper to leave, and takes the seat only with its next id.
// If any other database took that seat meanwhile, a keeper would be started for nothing.
void recall_keeper(Slot& slot) {
  constexpr Micros kSeatIsKept = std::chrono::seconds{10};
  if (locked([&] { return slot.lease_state().overdue(wall_clock()); })) {
    start_keeper(slot);
  } else if (locked([&] { return uptime() - seats().wanted_at > kSeatIsKept; })) {
    start_keeper_if_room(slot);
  }
}

KeeperWait::KeeperWait() : began_(uptime()) {}

bool KeeperWait::timed_out() const {
  const bool is_over = uptime() - began_ >= wait_timeout();
  if (is_over && lacks_worker_) {
    ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
            errmsg("could not start the snowflake keeper: max_worker_processes is used up"),
            errdetail("All %d background worker slots are taken.", max_worker_processes),
            errhint("Add snowflake to shared_preload_libraries, which sets one aside, or raise "
                    "max_worker_processes. Then restart the server."));
  }
  return is_over;
}

void KeeperWait::call_and_sleep(Slot& slot) {
  lacks_worker_ = launch(slot, true, uptime() - began_) == Launch::kNoWorkerSlot;
  call_keeper(slot);
  ConditionVariableTimedSleep(&slot.progress, 10, wait_event("SnowflakeKeeper"));
}

void check_not_blocking_keeper(const char* table) {
  if (has_locked(table_oid(table), ShareLock)) {
    ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
            errmsg("this transaction's lock on table %s keeps it from getting an id", table),
            errdetail("The keeper must write that table first. A new reference to the table "
                      "takes such a lock too."),
            errhint("Commit first, or draw before the command that takes the lock."));
  }
}

void check_primary() {
  if (RecoveryInProgress()) {
    ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
            errmsg("cannot generate ids on a standby"),
            errdetail("A standby cannot record what it has handed out."),
            errhint("Connect to the primary. Decoding works here."));
  }
  if (IsBinaryUpgrade || !IsUnderPostmaster) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("cannot generate ids during pg_upgrade or in single-user mode"),
            errdetail("The keeper, a background worker, does not run then."),
            errhint("Start the server normally."));
  }
}

}  // namespace snowflake
