#pragma once

// Starting keepers, sharing out the snowflake.max_keepers seats, and waiting for them.

#include "extension/lease/slots.hpp"

namespace snowflake {

// For a preloaded library: sets a worker slot aside, so that parallel queries cannot take them all.
void reserve_spare_worker();

// What the keeper has been waiting for, if for longer than this. Only inside locked().
const char* stall_of(const KeeperState& keeper, Micros longer_than);

// The keeper's last error and any long wait that it is in, as one text. Null if there is neither.
const char* keeper_trouble(Slot& slot);

// Makes a running keeper look at its slot now.
void call_keeper(Slot& slot);

// Starts the keeper if there is none. These never wait or fail. Only the second takes the seat
// of another database's keeper.
void start_keeper_if_room(Slot& slot);
void start_keeper(Slot& slot);

// Starts the keeper, and takes another's seat only if half of the lease is gone.
void recall_keeper(Slot& slot);

// One caller's wait for its keeper, bounded by snowflake.wait_timeout.
class KeeperWait {
 public:
  KeeperWait();

  Uptime began() const { return began_; }

  // If the time has run out for want of a worker slot, raises the error that says so.
  bool timed_out() const;

  // Sees to it that the keeper is on its way, and sleeps until it reports or a moment has passed.
  template <typename Done>
  void sleep(Slot& slot, Done&& done) {
    // In the queue before looking, so that the answer cannot come unheard.
    ConditionVariablePrepareToSleep(&slot.progress);
    if (!done()) {
      call_and_sleep(slot);
    }
  }

  // Must follow the last sleep(), unless an error does.
  static void end() { ConditionVariableCancelSleep(); }

 private:
  void call_and_sleep(Slot& slot);

  Uptime began_;
  bool lacks_worker_ = false;
};

// Raises an error on a server that must not generate.
void check_primary();

// Raises an error if this transaction's own lock keeps the keeper from writing the table, so that
// a wait for the keeper could not end.
void check_not_blocking_keeper(const char* table);

}  // namespace snowflake
