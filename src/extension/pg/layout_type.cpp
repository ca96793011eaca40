#include "extension/pg/layout_type.hpp"

#include "core/layout_text.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/pg/values.hpp"

extern "C" {
#include "common/hashfn.h"
#include "libpq/pqformat.h"
#include "utils/inval.h"
}

namespace snowflake {
namespace {

constexpr const char* kSettingsTable = "snowflake_registry_settings";
constexpr int kBinaryVersion = 1;

Oid settings_table = InvalidOid;

// Users' indexes depend on this order, so it cannot change.
int compare_arguments(FunctionCallInfo fcinfo) {
  const auto order = to_stored(PG_GETARG_DATUM(0)) <=> to_stored(PG_GETARG_DATUM(1));
  return static_cast<int>(std::is_gt(order)) - static_cast<int>(std::is_lt(order));
}

}  // namespace

Datum to_datum(const Layout& layout) {
  const int order = layout.sequence_above_node ? StoredLayout::kSequenceAboveNode : 0;
  auto* stored = static_cast<StoredLayout*>(palloc(sizeof(StoredLayout)));
  *stored = {layout.epoch.count(),   static_cast<std::int32_t>(layout.tick.count()),
             layout.time_bits,       layout.node_bits,
             layout.datacenter_bits, static_cast<std::uint8_t>(layout.sequence_bits | order)};
  return PointerGetDatum(stored);
}

const char* to_text(const Layout& layout) { return pstrdup(format_layout(layout).data()); }

Layout read_layout(std::string_view text) {
  const Parsed<Layout> layout = parse_layout(text);
  if (!layout) {
    ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
            errmsg("invalid input syntax for type snowflake_layout: \"%s\"", excerpt(text)),
            layout.culprit.empty()
                ? errdetail("%s", layout.problem)
                : errdetail("At \"%s\": %s", excerpt(layout.culprit), layout.problem),
            layout.hint != nullptr
                ? errhint("%s", layout.hint)
                : errhint("Use a name from snowflake_layouts(), or fields like '%s'.",
                          to_text(kDefaultLayout)));
  }
  return layout.value;
}

// The table's trigger announces each change as a change of the table itself.
void watch_layout() {
  CacheRegisterRelcacheCallback(
      [](Datum, Oid table) {
        if (table == settings_table || !OidIsValid(table)) {
          cached_layout.reset();
        }
      },
      0);
}

const Layout& load_layout() {
  settings_table = table_oid(kSettingsTable);
  const std::optional<Row> settings = read_row(kSettingsTable);
  const std::optional<Datum> stored = settings ? (*settings)["layout"] : std::nullopt;
  return cached_layout.emplace(stored ? to_layout(*stored) : kDefaultLayout);
}

void refuse_wide_id(Id id, const Layout& layout) {
  if (id < 0) {
    refuse_negative_id(id);
  }
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("id " INT64_FORMAT " is too large for the layout", id),
          errdetail("The greatest id under '%s' is " INT64_FORMAT ".", to_text(layout),
                    layout.max_id()),
          errhint("Pass the layout that the id was made under. snowflake_guess() may find it."));
}

void check_can_generate(const Layout& layout, Instant at) {
  if (layout.node_bits == 0) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("a layout with no node cannot generate ids"),
            errdetail("The layout is '%s'.", to_text(layout)),
            errhint("Choose one with a node. This one can still be passed to snowflake_decode()."));
  }
  check_within_time(layout, at);
}

void check_within_time(const Layout& layout, Instant at) {
  if (at >= layout.expires_at()) {
    ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
            errmsg("the layout's time ran out at %s", to_text(layout.expires_at())),
            errdetail("The clock shows %s, and the layout is '%s'.", to_text(at), to_text(layout)),
            errhint("Check the clock. If it is right, new ids need a layout with time left."));
  }
  if (at < layout.starts_at()) {
    ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
            errmsg("the layout's time does not begin until %s", to_text(layout.starts_at())),
            errdetail("The clock shows %s, and the layout is '%s'.", to_text(at), to_text(layout)),
            errhint("Check the clock. If it is right, choose a layout with an earlier epoch."));
  }
}

SQL_FUNCTION(snowflake_layout_in) { return to_datum(read_layout(PG_GETARG_CSTRING(0))); }

SQL_FUNCTION(snowflake_layout_out) { PG_RETURN_CSTRING(to_text(layout_argument(fcinfo, 0))); }

// The binary form is a version byte and then the text, so that one parser checks both forms.
SQL_FUNCTION(snowflake_layout_recv) {
  auto* message = reinterpret_cast<StringInfo>(PG_GETARG_POINTER(0));
  const int version = pq_getmsgbyte(message);
  if (version != kBinaryVersion) {
    ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
            errmsg("unsupported snowflake_layout version %d", version),
            errhint("Send the byte %d and then the layout's text.", kBinaryVersion));
  }
  int length = 0;
  return to_datum(read_layout(pq_getmsgtext(message, message->len - message->cursor, &length)));
}

SQL_FUNCTION(snowflake_layout_send) {
  const char* text = to_text(layout_argument(fcinfo, 0));
  StringInfoData message;
  pq_begintypsend(&message);
  pq_sendbyte(&message, kBinaryVersion);
  pq_sendtext(&message, text, static_cast<int>(strlen(text)));
  PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

SQL_FUNCTION(snowflake_layout_eq) { PG_RETURN_BOOL(compare_arguments(fcinfo) == 0); }
SQL_FUNCTION(snowflake_layout_ne) { PG_RETURN_BOOL(compare_arguments(fcinfo) != 0); }
SQL_FUNCTION(snowflake_layout_lt) { PG_RETURN_BOOL(compare_arguments(fcinfo) < 0); }
SQL_FUNCTION(snowflake_layout_le) { PG_RETURN_BOOL(compare_arguments(fcinfo) <= 0); }
SQL_FUNCTION(snowflake_layout_gt) { PG_RETURN_BOOL(compare_arguments(fcinfo) > 0); }
SQL_FUNCTION(snowflake_layout_ge) { PG_RETURN_BOOL(compare_arguments(fcinfo) >= 0); }
SQL_FUNCTION(snowflake_layout_cmp) { PG_RETURN_INT32(compare_arguments(fcinfo)); }

SQL_FUNCTION(snowflake_layout_hash) {
  return hash_any(reinterpret_cast<unsigned char*>(PG_GETARG_POINTER(0)), sizeof(StoredLayout));
}

SQL_FUNCTION(snowflake_current_layout) { return to_datum(current_layout()); }

SQL_FUNCTION(snowflake_layout_limits) {
  const Layout layout = layout_argument(fcinfo, 0);
  auto* tick = static_cast<Interval*>(palloc0(sizeof(Interval)));
  tick->time = Micros{layout.tick}.count();
  const Instant end = layout.expires_at();
  return make_row(result_type(fcinfo),
                  {TimestampTzGetDatum(to_timestamp(layout.starts_at())),
                   TimestampTzGetDatum(end == Instant::max() ? DT_NOEND : to_timestamp(end)),
                   IntervalPGetDatum(tick),
                   layout.node_bits > 0 ? Column{Int32GetDatum(layout.max_node())} : std::nullopt,
                   Int64GetDatum(layout.max_sequence()), Int32GetDatum(layout.max_lanes()),
                   Int64GetDatum(layout.max_id())});
}

}  // namespace snowflake
