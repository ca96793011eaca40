// A transaction that changes the claim must also acquire its lease, so that a migration can claim
// and insert before it commits. The keeper cannot help, because it cannot see uncommitted work.
// Four rules keep the ids unique whether the transaction commits or not.
//
// 1. The transaction holds the lease lock to its end, so the keeper never acts on half a change.
// 2. Its lease is private. A rollback undoes a local grant, and the node id can then be granted
//    again for the same time. So no id from that grant may reach another transaction.
// 3. With a local registry it holds the node's row, so nobody can take the node however long it
//    runs, and it extends its window in memory alone. A heartbeat at the time could be undone by
//    ROLLBACK TO, and is impossible in a parallel query. It writes the window's end before it
//    commits, and before any other grant of its own, to which the node would look free.
// 4. The release of the old lease stays pending. If a rollback undoes it, the keeper repeats it.
//
// When the transaction ends, the keeper reconciles the lease with whichever claim survived.

#include "extension/lease/claiming_transaction.hpp"

#include "extension/lease/keeper_control.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/pg/clock.hpp"
#include "extension/pg/rights.hpp"
#include "extension/pg/settings.hpp"

extern "C" {
#include "access/xact.h"
#include "commands/extension.h"
#include "nodes/pg_list.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
}

namespace snowflake {
namespace {

using Action = Decision::Action;

// The slot whose lease this transaction has changed.
Slot* changed_slot = nullptr;

// The last extension that this process created.
Oid created_extension = InvalidOid;
FullTransactionId created_in;

// The tokens that this transaction has from the local registry: see rule 3.
List* local_tokens = NIL;

void flush_lease_ends(Slot& slot) {
  const Now asked = now();
  if (local_tokens != NIL) {
    decide(slot, asked);  // refuses a clock that has leapt
  }
  const Instant reached = slot.generator().reached();
  const std::optional<Lease> in_use = locked([&] { return slot.lease_state().lease(); });
  for (int index = 0; index < list_length(local_tokens); ++index) {
    const Token& token = *static_cast<Token*>(list_nth(local_tokens, index));
    const bool renewed = renew_without_beat({}, token, std::max(asked.wall, reached)).has_value();
    if (!renewed && own_claimant(slot) && in_use->token == token) {
      ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
              errmsg("lost the lease on node id %d", in_use->grant.node),
              errdetail("This transaction claimed it, and then granted it again."),
              errhint("Claim with a longer lease."));
    }
  }
}

void on_transaction_event(XactEvent event, void*) {
  if (changed_slot == nullptr) {
    return;
  }
  if (event == XACT_EVENT_PRE_PREPARE) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot prepare a transaction that has claimed or released a node"),
            errdetail("The end of its lease is settled at commit."),
            errhint("Claim in a transaction of its own."));
  }
  if (event == XACT_EVENT_PRE_COMMIT) {
    if (is_installed(locked([] { return changed_slot->key; }))) {
      even_if_read_only([] { flush_lease_ends(*changed_slot); });
    }
  } else if (event != XACT_EVENT_PARALLEL_PRE_COMMIT) {
    local_tokens = NIL;
    call_keeper(*std::exchange(changed_slot, nullptr));
  }
}

void watch_transaction(Slot& slot) {
  static bool registered = false;
  if (!std::exchange(registered, true)) {
    RegisterXactCallback(on_transaction_event, nullptr);
  }
  changed_slot = &slot;
}

// A shared registry that is down must not keep a server from moving to another. The old lease then
// runs out by itself.
void try_to_release(const Registry& registry, const PendingRelease& pending) {
  MemoryContext caller = CurrentMemoryContext;
  ResourceOwner owner = CurrentResourceOwner;
  BeginInternalSubTransaction(nullptr);
  PG_TRY();
  {
    release_lease(registry, pending);
    ReleaseCurrentSubTransaction();
  }
  PG_CATCH();
  {
    MemoryContextSwitchTo(caller);
    ErrorData* error = CopyErrorData();
    FlushErrorState();
    RollbackAndReleaseCurrentSubTransaction();
    if (error->sqlerrcode == ERRCODE_QUERY_CANCELED) {
      ReThrowError(error);
    }
    ereport(WARNING, errmsg("could not release the old lease: %s", error->message),
            errdetail("Its node id stays taken until the lease runs out."));
  }
  PG_END_TRY();
  MemoryContextSwitchTo(caller);
  CurrentResourceOwner = owner;
}

// A rest here is a wait for the clock, or for the back-off of a keeper that failed before.
Now await_time_to_acquire(Slot& slot) {
  const Uptime deadline = uptime() + wait_timeout();
  for (Now asked = now();; asked = now()) {
    const Decision decision = decide(slot, asked);
    if (decision.action != Action::kRest) {
      return asked;
    }
    if (asked.steady > deadline) {
      refuse_clock_rollback(decision.amount);
    }
    nap(decision.amount, "SnowflakeLease");
  }
}

void renew_in_transaction(Slot& slot, const Claim& claim) {
  const Now asked = now();
  decide(slot, asked);
  const std::optional<Lease> lease = locked([&] { return slot.lease_state().lease(); });
  if (!lease) {
    return;
  }
  const std::optional<Tick> until =
      claim.registry().is_local()
          ? renewed_until(lease->grant.layout, lease->grant.window.until, asked.wall, lease->length)
          : renew_without_beat(claim.registry(), lease->token, asked.wall);
  record_heartbeat(slot, lease->token, until, asked);
}

}  // namespace

void lock_lease() {
  const LOCKTAG lock = lease_lock(installation().extension);
  LockAcquire(&lock, ExclusiveLock, false, false);
  AcceptInvalidationMessages();
}

void unlock_lease() {
  const LOCKTAG lock = lease_lock(installation().extension);
  LockRelease(&lock, ExclusiveLock, false);
}

bool is_changing_claim() {
  return holds_lock(lease_lock(installation().extension), ExclusiveLock) || own_claimant(my_slot());
}

bool created_the_extension() {
  return created_extension == installation().extension &&
         FullTransactionIdEquals(created_in, GetTopFullTransactionIdIfAny());
}

void give_up_lease(Slot& slot, const std::optional<Claim>& claim) {
  watch_transaction(slot);
  reconcile_with_claim(slot, claim);
  flush_lease_ends(slot);
  const std::optional<PendingRelease> pending = retire_lease(slot);
  if (!pending || !claim) {
    return;
  }
  if (claim->registry().is_local()) {
    release_lease(claim->registry(), *pending);
  } else {
    try_to_release(claim->registry(), *pending);
  }
}

void acquire_in_transaction(Slot& slot, const Claim& claim, AcquireOptions options) {
  watch_transaction(slot);
  options.patient = true;
  std::optional<Instant> first_blocked_until;
  while (!own_claimant(slot)) {
    const Now asked = await_time_to_acquire(slot);
    const Acquisition answer = acquire_lease(claim, asked.wall, options);
    if (!answer.lease) {
      // A crashed server's window stands still, and is worth waiting out. One that moves has a live
      // holder, so the next call reports that holder and does not wait.
      // Nor does it wait out a much longer lease than this claim's, with everyone's inserts
      // stopped.
      first_blocked_until = first_blocked_until.value_or(answer.blocked_until);
      options.patient = answer.blocked_until == first_blocked_until &&
                        answer.blocked_until - asked.wall <=
                            std::max(claim.length(), wait_timeout()) + max_clock_skew();
      nap(Millis{100}, "SnowflakeLease");
      continue;
    }
    if (claim.registry().is_local()) {
      MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
      local_tokens = lappend(local_tokens, new (palloc(sizeof(Token))) Token{answer.lease->token});
      MemoryContextSwitchTo(caller);
    }
    const char* holder = claim.holder_name();
    const Claimant claimant = GetCurrentTransactionId();
    change_lease(slot, [&](LeaseState& state) {
      state.acquired_privately(*answer.lease, claim.id, claimant, asked);
      note_holder(slot, holder);
    });
  }
  start_keeper_if_room(slot);
}

void maintain_in_transaction(Slot& slot, const Claim& claim) {
  if (own_claimant(slot)) {
    renew_in_transaction(slot, claim);
  } else {
    give_up_lease(slot, claim);
    acquire_in_transaction(slot, claim, {});
  }
}

SQL_FUNCTION(snowflake_renew_own_leases) {
  if (changed_slot != nullptr) {
    flush_lease_ends(*changed_slot);
  }
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_lock_claim) {
  check_superuser("lock_claim()");
  lock_lease();
  // An update script counts as creating too. Its database has counters, which would restart from 1.
  if (creating_extension && CurrentExtensionObject == installation().extension &&
      !OidIsValid(get_relname_relid("snowflake_counter_days", installation().schema))) {
    created_extension = CurrentExtensionObject;
    created_in = GetTopFullTransactionId();
  }
  PG_RETURN_VOID();
}

}  // namespace snowflake
