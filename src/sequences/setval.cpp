#include "sequences/setval.hpp"

#include "extension/lease/slots.hpp"
#include "extension/pg/clock.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/spi.hpp"
#include "extension/pg/values.hpp"
#include "sequences/mark.hpp"
#include "sequences/session.hpp"

extern "C" {
#include "utils/guc.h"
#include "utils/lsyscache.h"
}

namespace snowflake::sequences {
namespace {

bool ends_block_after(std::int64_t start, std::int64_t value) {
  constexpr std::int64_t kLargestBlock = 10'000'000;
  return value > start && value - kLargestBlock <= start;
}

// The values above nextval(s) are other node ids', and those above last_value are the same for
// every caller. One increment is let through, as in setval(s, max(id) + 1).
void check_not_reserving(Oid sequence, std::int64_t increment, std::int64_t value, bool is_called) {
  const Known* known = find_known(sequence);
  if (ends_block_after(kMark + (is_called ? 0 : 1), value) ||
      (known != nullptr && known->last_drawn && ends_block_after(*known->last_drawn, value) &&
       value - increment > my_slot().generator().last_id().value_or(INT64_MAX))) {
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot reserve values by moving sequence \"%s\"", get_rel_name(sequence)),
            errdetail("It is of kind snowflake, so others could get the same values."),
            errhint("Call nextval once for each value, or give the sequence that INCREMENT."));
  }
}

// Another server's id may be ahead by the skew that clocks are allowed.
void await_ids_above(Oid sequence, std::int64_t value) {
  const Layout layout = current_layout();
  while (value > layout.ids_at(wall_clock()).first &&
         value > my_slot().generator().last_id().value_or(0)) {
    if (value > layout.ids_at(wall_clock() + max_clock_skew()).last) {
      ereport(
          ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
          errmsg("cannot move sequence \"%s\" past the ids", get_rel_name(sequence)),
          errdetail("It is of kind snowflake, and ids have yet to reach %s.", to_text(value)),
          errhint(
              "Choose a layout with an earlier epoch, so that every id is above the old keys."));
    }
    nap(Millis{1}, "SnowflakeTick");
  }
}

// Or going back would repeat the keys of rows that left the table before the dump. Only a restore
// is noted: elsewhere the write would wait for other transactions, which setval() never does.
void remember(Oid sequence, Past past, std::int64_t next_value) {
  if (!is_restoring() || next_value <= past.next_value) {
    return;
  }
  past.next_value = next_value;
  repair_here(
      "UPDATE pg_sequence SET seqmin = $2::int8 WHERE seqrelid = $1::oid AND seqmin > $2::int8"
      " AND $3::int8 < snowflake_internal.old_keys_end(@.snowflake_current_layout())",
      {to_text(sequence), to_text(past.to_minimum()), to_text(next_value)});
  CommandCounterIncrement();
}

}  // namespace

bool is_restoring() { return !check_function_bodies; }

void move_past(Oid sequence, std::int64_t value, bool is_called) {
  const std::optional<Definition> definition = definition_of(sequence);
  if (definition && definition->past) {
    check_not_reserving(sequence, definition->increment, value, is_called);
    await_ids_above(sequence, value);
    const std::int64_t step = is_called ? definition->increment : 0;
    remember(sequence, *definition->past, std::min(value, INT64_MAX - step) + step);
  }
}

}  // namespace snowflake::sequences
