// snowflake_set_segment_registries(). Independent registries give different values only while each
// has a remainder of its own, which holds for every registry that the segment ever drew from.

#include "extension/pg/conninfo_cipher.hpp"
#include "extension/pg/rights.hpp"
#include "extension/pg/secrets.hpp"
#include "extension/pg/values.hpp"
#include "extension/segments/source.hpp"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
}

namespace snowflake {
namespace {

constexpr std::size_t kMostRegistries = 7;

[[noreturn]] void refuse_list(const SourceName& name, const char* problem) {
  ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
          errmsg("cannot use these registries for segment \"%s\"", name.data()),
          errdetail("%s", problem),
          errhint("Create the segment in each, with the same stride and a remainder of its own."));
}

// A JSON object from each remainder to the id of the segment that has it.
class Remainders {
 public:
  explicit Remainders(const char* json) : json_(json) {}

  // Returns false if another segment has the remainder.
  bool take(const char* remainder, const char* id) {
    const Rows merged = query_here(
        "SELECT used, used ->> $2 = $3 FROM (SELECT jsonb_build_object($2, $3) || $1::jsonb) u "
        "(used)",
        {json_, remainder, id});
    json_ = merged.text(0);
    return *merged.text(1) == 't';
  }

  const char* json() const { return json_; }

 private:
  const char* json_;
};

bool has_entry(std::span<const char*> conninfos, const char* wanted) {
  return std::ranges::any_of(conninfos,
                             [&](const char* entry) { return same_text(entry, wanted); });
}

// A list that 1.0 stored has no record of its remainders, so its registries are asked. One that is
// gone for good can still be taken off a list that gains nothing.
void add_unrecorded(Remainders& used, const SourceName& name, std::span<const char*> wanted) {
  const std::optional<Row> list = read_row("snowflake_segment_registries", name.data());
  const std::span<const char*> old =
      list ? decrypt_conninfos(*(*list)["registries"]) : wanted.first(0);
  if (std::ranges::all_of(wanted, [&](const char* entry) { return has_entry(old, entry); })) {
    return;
  }
  for (const char* conninfo : old) {
    if (const Rows stored = look_up_segment({conninfo}, name); stored.count > 0) {
      used.take(stored.text(kRemainder), stored.text(kId));
    }
  }
}

Remainders used_so_far(const SourceName& name, const Row& segment, std::span<const char*> wanted) {
  const std::optional<Row> record = find_remainders(name);
  Remainders used{record ? record->text("used") : "{}"};
  if (!record) {
    add_unrecorded(used, name, wanted);
  }
  const Rows own = look_up_segment({}, name);
  if (DatumGetBool(*segment["is_shared"]) ||
      (own.count > 0 && (own.text(kMark) == nullptr ||
                         own.integer(kMark) - own.integer(kStart) >= own.integer(kStride)))) {
    used.take(segment.text("remainder"), segment.text("id"));
  }
  return used;
}

// A text[], as text.
const char* encrypted_list(std::span<const char*> conninfos) {
  ArrayBuildState* list = initArrayResult(TEXTOID, CurrentMemoryContext, false);
  for (const char* conninfo : conninfos) {
    const Column stored = text_column(encrypt_conninfo(conninfo));
    accumArrayResult(list, stored.value_or(0), !stored, TEXTOID, CurrentMemoryContext);
  }
  return OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(list, CurrentMemoryContext));
}

void set_registries(const SourceName& name, Datum array) {
  segment_to_use(name);
  // First, so that two changes of one list take turns.
  query_here("UPDATE @.snowflake_segment_definitions SET is_listed = true WHERE name = $1",
             {name.data()});
  const Row segment = segment_to_use(name);
  const std::span<const char*> conninfos = to_texts(array);
  if (conninfos.empty() || conninfos.size() > kMostRegistries) {
    refuse_list(name, psprintf("A segment lists 1 to %zu registries.", kMostRegistries));
  }
  Remainders used = used_so_far(name, segment, conninfos);
  std::array<std::int64_t, kMostRegistries> remainders{};
  const char* ids = nullptr;
  for (std::size_t index = 0; index < conninfos.size(); ++index) {
    const Rows stored = look_up_segment({conninfos[index]}, name);
    if (stored.count == 0 || stored.integer(kStride) != DatumGetInt32(*segment["stride"])) {
      refuse_list(name, psprintf("Registry %zu lacks it, or has another stride.", index + 1));
    }
    remainders[index] = stored.integer(kRemainder);
    if (std::count(remainders.begin(), remainders.begin() + index, remainders[index]) > 0 ||
        !used.take(stored.text(kRemainder), stored.text(kId))) {
      refuse_list(name, psprintf("The remainder of registry %zu is already in use.", index + 1));
    }
    ids = ids != nullptr ? psprintf("%s,%s", ids, stored.text(kId)) : stored.text(kId);
  }
  query_here(
      "INSERT INTO @.snowflake_segment_registries VALUES ($1, $2::text[])"
      " ON CONFLICT (name) DO UPDATE SET registries = excluded.registries",
      {name.data(), encrypted_list(conninfos)});
  query_here(
      "INSERT INTO @.snowflake_segment_remainders VALUES ($1, string_to_array($2, ','), "
      "$3::jsonb)"
      " ON CONFLICT (name) DO UPDATE SET listed = excluded.listed, used = excluded.used",
      {name.data(), ids, used.json()});
}

}  // namespace

SQL_FUNCTION(snowflake_set_segment_registries) {
  return hiding_statement([&] {
    check_superuser("snowflake_set_segment_registries()");
    const SourceName name = checked_name_argument(fcinfo);
    set_registries(name, PG_GETARG_DATUM(1));
    return Datum{0};
  });
}

}  // namespace snowflake
