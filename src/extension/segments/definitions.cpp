// What creating and dropping a segment need from C. src/schema/internal/segments.sql has the rules.

#include "extension/lease/claim_row.hpp"
#include "extension/pg/values.hpp"
#include "extension/segments/range_cache.hpp"
#include "extension/segments/uncommitted.hpp"
#include "protocol/statements.hpp"

namespace snowflake {

SQL_FUNCTION(snowflake_join_segment) {
  const Registry registry = granting_registry();
  if (registry.is_local()) {
    PG_RETURN_NULL();
  }
  const SourceName name = checked_name_argument(fcinfo);
  const std::int64_t start = PG_GETARG_INT64(1);
  const std::int32_t stride = PG_GETARG_INT32(3);
  const std::int32_t remainder = PG_GETARG_INT32(4);
  Rows stored = look_up_segment(registry, name);
  if (stored.count == 0) {
    registry.query(protocol::kCreateSegment,
                   {name.data(), to_text(start), to_text(PG_GETARG_INT32(2)), to_text(stride),
                    to_text(remainder)});
    stored = look_up_segment(registry, name);
  }
  if (stored.count == 0 || stored.integer(kStart) != start || stored.integer(kStride) != stride ||
      stored.integer(kRemainder) != remainder) {
    ereport(ERROR, errcode(ERRCODE_DUPLICATE_OBJECT),
            errmsg("the registry has a different segment \"%s\"", name.data()),
            errhint("To share it, pass the start, stride and remainder that snowflake_segments "
                    "shows there."));
  }
  PG_RETURN_INT64(stored.integer(kId));
}

SQL_FUNCTION(snowflake_note_new_mark) {
  note_uncommitted_mark({my_slot_key(), checked_name_argument(fcinfo), kNoDay, PG_GETARG_INT64(1)},
                        PG_GETARG_INT64(2), PG_GETARG_INT32(3));
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_forget_ranges) {
  const SourceKey key{my_slot_key(), checked_name_argument(fcinfo), kNoDay, PG_GETARG_INT64(1)};
  attach_range_cache();
  locked([&] {
    if (CachedSource* cached = find_cached(key)) {
      invalidate(*cached);
    }
  });
  PG_RETURN_VOID();
}

}  // namespace snowflake
