#include "extension/lease/lease_wait.hpp"

#include "core/waiting.hpp"
#include "extension/lease/claiming_transaction.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/pg/clock.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/settings.hpp"

extern "C" {
#include "access/xact.h"
}

namespace snowflake {
namespace {

[[noreturn]] void refuse_after_timeout(Slot& slot, bool lost) {
  const char* trouble = keeper_trouble(slot);
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("%scould not get a lease within snowflake.wait_timeout",
                 lost ? "lost the lease on the node id, and " : ""),
          trouble != nullptr
              ? errdetail("The keeper's last error was: %s", trouble)
              : errdetail("The keeper has not answered. It may be waiting for the registry, a "
                          "synchronous standby, or a transaction that is changing the claim."),
          errhint("See snowflake_status. Ids resume by themselves once the cause is gone."));
}

Access access_for(Slot& slot, const Claim& claim) {
  const std::optional<Claimant> claimant = own_claimant(slot);
  return claimant ? Access{&slot, LeaseState::private_permit(claim.id, *claimant), true}
                  : Access{&slot, LeaseState::shared_permit(claim.id)};
}

void await_keeper(Slot& slot, KeeperWait& wait) {
  const std::optional<Failure> failure = locked([&] {
    slot.lease_state().hurry();
    return slot.failure;
  });
  const bool lost = locked([&] { return slot.lease_state().was_lost(); });
  const Setback last = failure
                           ? Setback{failure->began >= wait.began(), failure->is_final(),
                                     failure->sqlstate == ERRCODE_OBJECT_IN_USE ||
                                         failure->sqlstate == ERRCODE_CONFIGURATION_LIMIT_EXCEEDED}
                           : Setback{};
  const LeaseWait next = decide_lease_wait(last, lost, wait.timed_out());
  if (failure && next == LeaseWait::kRaiseFailure) {
    failure->raise();
  }
  if (next == LeaseWait::kTimedOut) {
    refuse_after_timeout(slot, lost);
  }
  wait.sleep(slot, [] { return false; });
}

Access seek(Access tried, KeeperWait& wait) {
  CHECK_FOR_INTERRUPTS();
  check_primary();
  // With a lease in shared memory no table is read, so no lock on one can hold up an insert.
  Slot& slot = my_slot();
  if (const std::optional<ClaimId> shared =
          locked([&] { return slot.lease_state().shared_claim(); });
      shared && (tried.slot != &slot || tried.permit != LeaseState::shared_permit(*shared))) {
    return {&slot, LeaseState::shared_permit(*shared)};
  }
  if (installation().catalog == Catalog::kOlder) {
    ask_for_update();
  }
  std::optional<Claim> claim = read_claim();
  // A parallel query cannot write a claim, and the keeper cannot see an uncommitted extension.
  const bool can_claim =
      auto_claim() &&
      !(IsInParallelMode() && TransactionIdIsCurrentTransactionId(installation().written_by));
  if (!claim && !can_claim) {
    refuse_without_claim();
  }
  check_can_generate(current_layout(), wall_clock());

  const Access access = claim ? access_for(slot, *claim) : Access{};
  if (claim && (access.slot != tried.slot || access.permit != tried.permit)) {
    return access;
  }
  if (locked([&] { return slot.keeper.process == MyProc; })) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("a trigger on a table of extension \"snowflake\" needs an id"),
            errdetail("The keeper must write that table before there can be any id."),
            errhint("Drop the trigger, or have it write to a table with another kind of key."));
  }
  if (may_change_lease(slot)) {
    claim = claim ? claim : write_claim(with_default_lease({}));
    maintain_in_transaction(slot, *claim);
    return access_for(slot, *claim);
  }
  if (!claim) {
    locked([&] { slot.auto_claim_wanted = true; });
  }
  if (!claim || claim->registry().is_local()) {
    check_not_blocking_keeper("node_registry");
  }
  await_keeper(slot, wait);
  return access;
}

}  // namespace

void await_lease_from_keeper(Slot& slot) {
  std::optional<Instant> own_window_end;
  const auto is_leased = [&] {
    return locked([&] { return slot.lease_state().lease(); }).has_value();
  };
  KeeperWait wait;
  for (; !is_leased(); wait.sleep(slot, is_leased)) {
    const auto [has_failed, blocked_until] = locked([&] {
      slot.lease_state().hurry();
      return std::pair{slot.failure && slot.failure->began >= wait.began(), slot.blocked_until};
    });
    // A window that moves has a live holder.
    own_window_end = has_failed && !own_window_end ? blocked_until : own_window_end;
    const bool is_blocked = own_window_end && blocked_until == own_window_end &&
                            wall_clock() < *own_window_end + std::chrono::seconds{1};
    if (!is_blocked && (has_failed || uptime() - wait.began() >= wait_timeout())) {
      break;
    }
  }
  KeeperWait::end();
}

Access seek_lease(Access tried, KeeperWait& wait) {
  return in_scratch_memory([&] { return seek(tried, wait); });
}

}  // namespace snowflake
