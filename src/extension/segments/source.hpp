#pragma once

// What values are drawn from: a segment, or one day of a counter. And where its mark is kept.

#include "core/segment.hpp"
#include "extension/lease/slots.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/registry/registry.hpp"

namespace snowflake {

using SourceName = std::array<char, NAMEDATALEN>;

// Raises an error for a name that is empty or too long.
SourceName to_source_name(std::string_view name);

// The name that is a function's first argument. Raises an error if any argument is null.
SourceName checked_name_argument(FunctionCallInfo fcinfo);

inline constexpr std::int64_t kNoDay = -1;

struct SourceKey {
  SlotKey database;
  SourceName name{};
  std::int64_t day = kNoDay;  // a counter's, in days since 1970
  std::int64_t identity = 0;  // differs once the name has come to mean other values

  bool is_counter() const { return day != kNoDay; }
  bool operator==(const SourceKey&) const = default;
};

struct Source {
  SourceKey key;
  std::span<Registry> registries;      // any one will do
  std::span<const char*> segment_ids;  // what each must know it by, or empty if that is not known

  // It depends on this transaction's work, which the keeper cannot see.
  bool uncommitted = false;
};

// Raises an error if there is no such source, or the current user may not draw from it.
Source find_source(const SourceName& name, std::int64_t day);

// Reserves `count` values, or the source's own step if that is 0. Where the values run out it
// settles for fewer unless `all_or_none`, and raises an error rather than return none. The range
// lies above `seen`, even if the registry has forgotten that value.
Range reserve_from(const Registry& registry, const Source& source, std::int64_t count,
                   bool all_or_none, std::int64_t seen = -1);

// A segment's row in this database. Raises an error unless the current user may draw.
Row segment_to_use(const SourceName& name);

std::optional<Row> find_segment(const SourceName& name);

// The row of a segment that has listed its registries, unless version 1.0 set the list.
std::optional<Row> find_remainders(const SourceName& name);

// A segment as a registry has it: one row with these columns, or none.
enum Stored { kId, kStart, kStride, kRemainder, kMark };
Rows look_up_segment(const Registry& registry, const SourceName& name);

[[noreturn]] void refuse_exhausted(const SourceName& name, std::int64_t limit);

}  // namespace snowflake
