// All that the library keeps for the scripts in src/schema/released. Each must install, so that its
// dumps can be restored, and so every symbol that it names must exist. Those that a database of the
// previous release needs for ids work, and the others ask for the update.

#include "core/window.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/rights.hpp"
#include "extension/pg/values.hpp"
#include "extension/previous/writes.hpp"
#include "extension/segments/source.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "commands/trigger.h"

Datum snowflake_commit_durably(PG_FUNCTION_ARGS);
Datum snowflake_lock_claim(PG_FUNCTION_ARGS);
Datum snowflake_renew_own_leases(PG_FUNCTION_ARGS);
}

namespace snowflake {
namespace {

Tick tick_argument(FunctionCallInfo fcinfo, int position) {
  return current_layout().tick_from(instant_argument(fcinfo, position));
}

Datum start_of(Tick tick) {
  return TimestampTzGetDatum(to_timestamp(current_layout().start_of(tick)));
}

std::int64_t count_argument(FunctionCallInfo fcinfo, std::int64_t own_step) {
  return !PG_ARGISNULL(2) && PG_GETARG_INT64(2) > 0 ? PG_GETARG_INT64(2) : own_step;
}

Datum range_row(FunctionCallInfo fcinfo, Range range) {
  return make_row(result_type(fcinfo), {Int64GetDatum(range.first), Int64GetDatum(range.count),
                                        Int64GetDatum(range.stride)});
}

}  // namespace

// That release's functions are known by their search_path.
void check_write_before_update(uint32 trigger_event) {
  if (!TRIGGER_FIRED_BY_INSERT(trigger_event) &&
      (TRIGGER_FIRED_BY_TRUNCATE(trigger_event) ||
       !std::string_view{namespace_search_path}.starts_with(TRIGGER_FIRED_BY_DELETE(trigger_event)
                                                                ? "pg_catalog, pg_temp, pg_catalog"
                                                                : "pg_catalog, pg_temp"))) {
    ask_for_update();
  }
}

SQL_FUNCTION(snowflake_become_steward) { return snowflake_lock_claim(fcinfo); }
SQL_FUNCTION(snowflake_write_true_ends) { return snowflake_renew_own_leases(fcinfo); }

SQL_FUNCTION(snowflake_grant_window) {
  const Instant clock = instant_argument(fcinfo, 1);
  check_can_generate(current_layout(), clock);
  const Window window = grant_window(current_layout(), tick_argument(fcinfo, 0), clock,
                                     to_micros(PG_GETARG_INTERVAL_P(2)));
  return make_row(result_type(fcinfo), {start_of(window.from), start_of(window.until)});
}

SQL_FUNCTION(snowflake_renewed_until) {
  return start_of(renewed_until(current_layout(), tick_argument(fcinfo, 0),
                                instant_argument(fcinfo, 1), to_micros(PG_GETARG_INTERVAL_P(2))));
}

SQL_FUNCTION(snowflake_released_until) {
  return start_of(released_until(current_layout(),
                                 {tick_argument(fcinfo, 0), tick_argument(fcinfo, 1)},
                                 instant_argument(fcinfo, 2)));
}

SQL_FUNCTION(snowflake_reserve) {
  const SourceName name = to_source_name(PG_ARGISNULL(0) ? "" : view_of(PG_GETARG_TEXT_PP(0)));
  const Row segment = segment_to_use(name);
  snowflake_commit_durably(fcinfo);
  const Rows stored = query_here(
      "SELECT m.next_value FROM @.snowflake_segment_marks m"
      " JOIN @.snowflake_segment_definitions d USING (name)"
      " WHERE name = $1 AND d.id = coalesce($2::int8, d.id) FOR UPDATE OF m",
      {name.data(), PG_ARGISNULL(1) ? nullptr : to_text(PG_GETARG_INT64(1))});
  const std::int64_t count = count_argument(fcinfo, DatumGetInt32(*segment["step"]));
  const auto [range, mark] =
      reserve(stored.count > 0 && stored.text(0) ? Mark{stored.integer(0)} : std::nullopt,
              DatumGetInt32(*segment["stride"]), count);
  if (range.count < count) {
    ask_for_update();
  }
  query_here("UPDATE @.snowflake_segment_marks SET next_value = $2::int8 WHERE name = $1",
             {name.data(), mark ? to_text(*mark) : nullptr});
  return range_row(fcinfo, range);
}

SQL_FUNCTION(snowflake_reserve_count) {
  check_may_call("snowflake_acquire_lease");
  const std::int64_t count = std::min(count_argument(fcinfo, 1000), RangeBuffer::kLargestRange);
  const Rows first = query_here("SELECT @._snowflake_move_count($1, $2::int8, $3::int8)",
                                {to_source_name(view_of(PG_GETARG_TEXT_PP(0))).data(),
                                 to_text(PG_GETARG_INT64(1)), to_text(count)});
  return range_row(fcinfo, {first.integer(0), count});
}

SQL_FUNCTION(snowflake_create_segment) { ask_for_update(); }
SQL_FUNCTION(snowflake_create_segment_here) { ask_for_update(); }
SQL_FUNCTION(snowflake_drop_segment) { ask_for_update(); }
SQL_FUNCTION(snowflake_grant_past) { ask_for_update(); }
SQL_FUNCTION(snowflake_grant_segment) { ask_for_update(); }
SQL_FUNCTION(snowflake_guess) { ask_for_update(); }
SQL_FUNCTION(snowflake_layouts) { ask_for_update(); }
SQL_FUNCTION(snowflake_revoke_segment) { ask_for_update(); }

}  // namespace snowflake
