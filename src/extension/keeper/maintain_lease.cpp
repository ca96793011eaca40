#include "extension/keeper/maintain_lease.hpp"

#include "extension/keeper/saved_release.hpp"
#include "extension/keeper/transaction.hpp"
#include "extension/lease/transitions.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/pg/clock.hpp"
#include "extension/pg/values.hpp"

extern "C" {
#include "catalog/pg_extension.h"
#include "storage/lmgr.h"
}

namespace snowflake {
namespace {

using Action = Decision::Action;

// How often the keeper looks for a dropped extension or a stepped clock.
constexpr Micros kLongestRest = std::chrono::seconds{1};
constexpr Micros kRestWhileLocked = Millis{50};

// The last failure was a lock on the claim, and says nothing more once the claim can be read.
bool could_not_look = false;

// What the registry said. It counts only once the transaction has committed.
struct Answer {
  Action action = Action::kRest;
  Now asked{};
  std::int64_t claim_id = 0;
  decltype(Slot::holder) holder{};
  std::optional<Lease> lease;  // the one acquired or renewed
  std::optional<Tick> until;
  std::optional<Instant> blocked_until;
};

// The lease lock outlasts the transaction, because the answer is applied after the commit. A claim
// that came in between would find a lease that it knows nothing of.
bool try_to_lock_lease(SlotKey key) {
  const LOCKTAG lock = lease_lock(key.extension);
  return LockAcquire(&lock, kKeeperLockMode, true, true) != LOCKACQUIRE_NOT_AVAIL;
}

// A process that exits outside a transaction would leave this lock held.
void drop_lease_lock() { LockReleaseSession(DEFAULT_LOCKMETHOD); }

std::optional<Claim> read_or_make_claim(Slot& slot) {
  const std::optional<Claim> claim = read_claim();
  const bool wanted = locked([&] { return std::exchange(slot.auto_claim_wanted, false); });
  return !claim && wanted ? write_claim(with_default_lease({})) : claim;
}

// Returns how long to rest.
Micros ask_registry(Slot& slot, const Claim& claim, Answer& answer) {
  static bool is_first_round = true;
  if (std::exchange(is_first_round, false)) {
    if (const std::optional<PendingRelease> saved = take_saved_release(claim.id)) {
      change_lease(slot, [&](LeaseState& state) { state.inherit(*saved); });
    }
  }
  answer.asked = now();
  const Decision decision = decide(slot, answer.asked);
  answer.action = decision.action;
  if (decision.action == Action::kAcquire) {
    answer.claim_id = claim.id;
    copy_text(answer.holder, claim.holder_name());
    Acquisition acquisition =
        acquire_lease(claim, answer.asked.wall, {.resuming = true, .patient = true});
    if (!acquisition.lease) {
      answer.blocked_until = acquisition.blocked_until;
      acquisition = acquire_lease(claim, answer.asked.wall, {.resuming = true});  // for its error
    }
    answer.lease = acquisition.lease;
  } else if (decision.action == Action::kRenew) {
    answer.lease = locked([&] { return slot.lease_state().lease(); });
    answer.until = renew_lease(slot, claim.registry(), answer.lease->token, answer.asked.wall);
  } else if (decision.action == Action::kRelease) {
    release_lease(claim.registry(), *locked([&] { return slot.lease_state().pending_release(); }));
  }
  return std::min(decision.amount, kLongestRest);
}

void record_success(Slot& slot, const Answer& answer) {
  if (answer.action == Action::kAcquire) {
    change_lease(slot, [&](LeaseState& state) {
      state.acquired(*answer.lease, answer.claim_id, answer.asked);
      note_holder(slot, answer.holder.data());
    });
  } else if (answer.action == Action::kRenew) {
    record_heartbeat(slot, answer.lease->token, answer.until, answer.asked);
    if (!answer.until) {
      ereport(LOG, errmsg("snowflake lost its lease on node id %d", answer.lease->grant.node));
    }
  } else if (answer.action == Action::kRelease) {
    change_lease(slot, [](LeaseState& state) { state.released(); });
  }
  if (std::exchange(could_not_look, false)) {
    locked([&] { slot.failure.reset(); });
  }
}

// A lock timeout names nobody. These are the locks on our tables that can stand in the keeper's
// way.
void name_blockers(Failure& failure) {
  attempt([&] {
    const Rows blockers =
        query_here("SELECT string_agg(blocker, '; ') FROM snowflake_internal.blockers(true)");
    if (blockers.text(0) != nullptr) {
      copy_text(failure.detail, psprintf("Blocked: %s.", blockers.text(0)));
    }
  });
}

// The failure as an administrator should hear of it.
Failure explain(Slot& slot, Failure failure) {
  if (failure.sqlstate == ERRCODE_LOCK_NOT_AVAILABLE && failure.detail[0] == '\0') {
    name_blockers(failure);
  } else if (failure.sqlstate == ERRCODE_QUERY_CANCELED && was_interrupted(slot)) {
    copy_text(failure.message,
              "the registry did not answer before another database needed a keeper");
  }
  return failure;
}

void record_failure(Slot& slot, const Answer& answer, const Attempt& outcome) {
  const Failure failure = explain(slot, *outcome.failure);
  could_not_look = answer.action == Action::kRest && failure.sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
  if (outcome.in_doubt && answer.action == Action::kAcquire) {
    // The grant committed here but may not have reached the standby. Dropping it would tie up one
    // more node id at each try, so it is kept, and nobody draws from it until a heartbeat commits.
    change_lease(slot, [&](LeaseState& state) {
      state.acquired_in_doubt(*answer.lease, answer.claim_id, answer.asked);
      note_holder(slot, answer.holder.data());
    });
  }
  const bool is_news = locked([&] {
    slot.lease_state().failed(uptime());
    slot.blocked_until = answer.blocked_until;
    const std::optional<Failure> previous = std::exchange(slot.failure, failure);
    return !previous || previous->sqlstate != failure.sqlstate;
  });
  slot.failed_heartbeats += answer.action == Action::kRenew ? 1 : 0;
  if (is_news) {
    ereport(LOG, errcode(failure.sqlstate),
            errmsg("snowflake could not keep its lease: %s", failure.message.data()),
            failure.detail[0] != '\0' ? errdetail("%s", failure.detail.data()) : 0);
  }
}

}  // namespace

// The lock on the extension comes first in a drop, so it rules out a deadlock. But any role can
// hold that one, with ALTER ... DEPENDS ON EXTENSION. Then the keeper takes every lock that it
// could come to wait for, without waiting.
bool pin_extension(SlotKey key) {
  constexpr auto kRelations = std::to_array(
      {"snowflake_claim", "node_registry", "snowflake_past_leases", "snowflake_history",
       "snowflake_registry_settings", "snowflake_segment_definitions", "snowflake_segment_marks",
       "snowflake_segment_registries", "snowflake_counter_days"});
  const auto try_lock = [](const char* name) {
    return ConditionalLockRelationOid(table_oid(name), AccessShareLock);
  };
  LOCKTAG lock;
  SET_LOCKTAG_OBJECT(lock, key.database, ExtensionRelationId, key.extension, 0);
  const bool pinned = LockAcquire(&lock, AccessShareLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
  return is_installed(key) && (pinned || std::ranges::all_of(kRelations, try_lock));
}

LeaseRound maintain_lease(Slot& slot, SlotKey key) {
  LeaseRound round{.rest = kRestWhileLocked};
  Answer answer;
  const Attempt outcome = attempt([&] {
    if (!try_to_lock_lease(key)) {
      return;
    }
    round.installed = is_installed(key);
    if (round.installed && !pin_extension(key)) {
      return;
    }
    const std::optional<Claim> claim = round.installed ? read_or_make_claim(slot) : std::nullopt;
    round.claimed = claim.has_value();
    reconcile_with_claim(slot, claim);
    round.rest = claim ? ask_registry(slot, *claim, answer) : kLongestRest;
  });
  if (!outcome.failure) {
    record_success(slot, answer);
  } else if (!shutdown_requested()) {
    record_failure(slot, answer, outcome);
  }
  drop_lease_lock();
  if (outcome.failure || answer.action != Action::kRest) {
    locked([&] { slot.interruptions = slot.keeper.interrupted ? slot.interruptions : 0; });
    ConditionVariableBroadcast(&slot.progress);
  }
  return round;
}

bool was_interrupted(Slot& slot) {
  return locked([&] { return slot.keeper.interrupted; });
}

void release_at_exit(Slot& slot, SlotKey key) {
  // A release that is lost does no harm, and an absent standby must not hold up the shutdown.
  SetConfigOption("synchronous_commit", "local", PGC_SUSET, PGC_S_OVERRIDE);
  while_waiting_for_registry = nullptr;
  allow_last_attempt();
  std::optional<PendingRelease> pending;
  std::optional<Claim> claim;
  const Attempt outcome = attempt([&] {
    if (!try_to_lock_lease(key) || !pin_extension(key)) {
      return;
    }
    claim = read_claim();
    reconcile_with_claim(slot, claim);
    pending = retire_lease(slot);
    if (claim && pending) {
      release_lease({claim->conninfo, std::chrono::seconds{2}}, *pending);
    }
  });
  if (outcome.failure && claim && pending) {
    save_release(key.database, claim->id, *pending);
  }
  drop_lease_lock();
  save_releases_for_absent_keepers();
}

}  // namespace snowflake
