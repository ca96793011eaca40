#include "segments/uncommitted.hpp"

#include "pg/values.hpp"

extern "C" {
#include "access/xact.h"
#include "utils/memutils.h"
}

namespace snowflake {
namespace {

// Nobody else can see a mark that this transaction created. So the transaction counts in its own
// memory, which ROLLBACK TO does not undo, and moves the mark once, before it commits.
struct Tally {
  SourceKey key;
  Mark mark;
  Tally* next;
};

Tally* tallies = nullptr;

void write_mark(const Tally& tally) {
  const char* mark = tally.mark ? to_text(*tally.mark) : nullptr;
  if (tally.key.is_counter()) {
    query_here("INSERT INTO @.snowflake_counter_days VALUES ($1, $2::int8, $3::int8)",
               {tally.key.name.data(), to_text(tally.key.day), mark});
  } else {
    query_here(
        "UPDATE @.snowflake_segment_marks m SET next_value = $2::int8"
        " FROM @.snowflake_segment_definitions d WHERE d.name = m.name AND d.id = $1::int8",
        {to_text(tally.key.identity), mark});
  }
}

void on_transaction_event(XactEvent event, void*) {
  const bool committing = event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE;
  for (const Tally* tally = std::exchange(tallies, nullptr); committing && tally != nullptr;
       tally = tally->next) {
    if (is_installed(tally->key.database)) {
      even_if_read_only([&] { write_mark(*tally); });
    }
  }
}

Tally& tally_for(const Source& source) {
  static bool registered = false;
  if (!std::exchange(registered, true)) {
    RegisterXactCallback(on_transaction_event, nullptr);
  }
  Tally* tally = tallies;
  while (tally != nullptr && tally->key != source.key) {
    tally = tally->next;
  }
  if (tally == nullptr) {
    void* memory = MemoryContextAlloc(TopTransactionContext, sizeof(Tally));
    tallies = tally = new (memory) Tally{source.key, source.first, tallies};
  }
  return *tally;
}

}  // namespace

Range reserve_uncommitted(const Source& source, std::int64_t count) {
  const auto elsewhere = std::find_if_not(source.registries.begin(), source.registries.end(),
                                          [](const Registry& at) { return at.is_local(); });
  if (elsewhere != source.registries.end()) {
    return reserve_from(*elsewhere, source, count, true);
  }
  Tally& tally = tally_for(source);
  const Reservation reservation = reserve(tally.mark, source.stride, count);
  if (reservation.range.count < count) {
    refuse_exhausted(source.key.name, PG_INT64_MAX);
  }
  tally.mark = reservation.mark;
  return reservation.range;
}

}  // namespace snowflake
