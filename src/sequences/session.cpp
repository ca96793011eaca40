#include "sequences/session.hpp"

#include "extension/functions/generate.hpp"
#include "extension/pg/catalog.hpp"
#include "sequences/mark.hpp"

extern "C" {
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"
#include "utils/syscache.h"
}

namespace snowflake::sequences {
namespace {

HTAB* known_sequences = nullptr;
std::uint64_t changes_announced = 1;
ProcessUtility_hook_type next_utility_hook = nullptr;

void note_change() {
  ++changes_announced;
  ++stretch;
}

template <typename Action>
void for_each_known(Action&& action) {
  HASH_SEQ_STATUS scan;
  hash_seq_init(&scan, known_sequences);
  while (auto* known = static_cast<Known*>(hash_seq_search(&scan))) {
    action(*known);
  }
}

// A restart gives the sequence a new file, which is announced as any other change is.
void note_relation_change(Datum, Oid relation) {
  if (!OidIsValid(relation)) {
    for_each_known([](Known& known) { known.is_parked = false; });
    note_change();
  } else if (Known* known = find_known(relation)) {
    known->is_parked = false;
    note_change();
  }
}

// A pooler hands the connection to another client after DISCARD, which must not see this one's ids.
template <typename... Rest>
void forget_values_on_discard(PlannedStmt* statement, Rest... rest) {
  const bool forgets = discards_sequences(*statement);
  (next_utility_hook != nullptr ? next_utility_hook : standard_ProcessUtility)(statement, rest...);
  if (forgets) {
    for_each_known([](Known& known) { known = {known.sequence}; });
  }
}

void start_watching() {
  HASHCTL sizes{};
  sizes.keysize = sizeof(Oid);
  sizes.entrysize = sizeof(Known);
  known_sequences = hash_create("snowflake sequences", 16, &sizes, HASH_ELEM | HASH_BLOBS);
  CacheRegisterRelcacheCallback(note_relation_change, 0);
  // A database's owner is a member of pg_database_owner.
  for (const int cache : {PROCOID, AUTHOID, AUTHMEMROLEMEM, DATABASEOID}) {
    CacheRegisterSyscacheCallback(
        cache, [](Datum, int, uint32) { note_change(); }, 0);
  }
  RegisterXactCallback([](XactEvent, void*) { ++stretch; }, nullptr);
  next_utility_hook = ProcessUtility_hook;
  ProcessUtility_hook = forget_values_on_discard;
}

// The lock must outlive a subtransaction, as the stretch does. An error restores the owner.
void lock_for_transaction(Oid sequence) {
  ResourceOwner owner = std::exchange(CurrentResourceOwner, TopTransactionResourceOwner);
  LockRelationOid(sequence, RowExclusiveLock);
  CurrentResourceOwner = owner;
}

}  // namespace

std::uint64_t changes() {
  if (unlikely(known_sequences == nullptr)) {
    start_watching();
  }
  return changes_announced;
}

Known* find_known(Oid sequence) {
  return known_sequences != nullptr
             ? static_cast<Known*>(hash_search(known_sequences, &sequence, HASH_FIND, nullptr))
             : nullptr;
}

Known* lock_and_look_up(Oid sequence) {
  // Statements that follow each other mostly call the same sequence.
  static Known* latest = nullptr;
  Known* known = latest != nullptr && latest->sequence == sequence ? latest : find_known(sequence);
  if (known != nullptr && known->locked_in == stretch) {
    return latest = known;
  }
  lock_for_transaction(sequence);
  const std::uint64_t began_in = stretch;
  const std::uint64_t began_at = changes();
  if (known == nullptr || known->read_at != began_at) {
    const std::optional<Definition> definition = definition_of(sequence);
    if (!definition) {
      return nullptr;
    }
    if (known == nullptr) {
      known = new (hash_search(known_sequences, &sequence, HASH_ENTER, nullptr)) Known{sequence};
    }
    known->is_snowflake = definition->past.has_value();
    // If it has counted since, currval() must not go back to an id from before that.
    if (const auto& past = definition->past;
        past && std::exchange(known->left_at, past->next_value) != past->next_value) {
      known->current_value.reset();
    }
    known->increment = definition->increment;
    known->allowed_role = InvalidOid;
    known->read_at = began_at;
  }
  known->locked_in = began_in;
  return latest = known;
}

void check_may_execute(Oid function) {
  struct Check {
    Oid function;
    Oid role;
    std::uint64_t changes;
    bool operator==(const Check&) const = default;
  };
  static std::array<Check, 8> passed{};
  const Check wanted{function, GetUserId(), changes()};
  Check& latest = passed[function % passed.size()];
  if (latest != wanted && !may_execute(function)) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, get_func_name(function));
  }
  latest = wanted;
}

}  // namespace snowflake::sequences
