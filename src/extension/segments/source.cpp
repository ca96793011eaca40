#include "extension/segments/source.hpp"

#include "extension/lease/claim_row.hpp"
#include "extension/lease/claiming_transaction.hpp"
#include "extension/pg/conninfo_cipher.hpp"
#include "extension/pg/values.hpp"
#include "extension/segments/uncommitted.hpp"
#include "protocol/statements.hpp"

extern "C" {
#include "common/hashfn.h"
#include "utils/acl.h"
}

namespace snowflake {
namespace {

// Short, because the keeper's heartbeats wait meanwhile.
constexpr Micros kReservationTimeout = std::chrono::seconds{2};

std::span<Registry> to_registries(std::span<const char* const> conninfos) {
  auto* registries = static_cast<Registry*>(palloc(conninfos.size() * sizeof(Registry)));
  std::transform(conninfos.begin(), conninfos.end(), registries, [](const char* conninfo) {
    return Registry{conninfo, kReservationTimeout};
  });
  return {registries, conninfos.size()};
}

bool acts_as(const char* role_name) {
  const Oid role = get_role_oid(role_name, true);
  return strcmp(role_name, "public") == 0 ||
         (OidIsValid(role) && has_privs_of_role(GetUserId(), role));
}

[[noreturn]] void refuse_unreachable(const SourceName& name, const char* remedy) {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("the registry of segment \"%s\" is not known", name.data()),
          errdetail("Its mark is in another database, and connection strings are not dumped."),
          errhint("As a superuser, call %s.", remedy));
}

// Counters, and segments that only the shared registry has heard of, follow the claim.
Source source_at_current_registry(SourceKey key) {
  const char* conninfo = granting_registry().conninfo;
  if (conninfo != nullptr) {
    key.identity = static_cast<std::int64_t>(hash_bytes_extended(
        reinterpret_cast<const unsigned char*>(conninfo), static_cast<int>(strlen(conninfo)), 0));
  }
  return {.key = key,
          .registries = to_registries({&conninfo, 1}),
          .uncommitted = created_the_extension() || (conninfo != nullptr && is_changing_claim())};
}

Source defined_source(SourceKey key) {
  const Row segment = segment_to_use(key.name);
  key.identity = DatumGetInt64(*segment["id"]);
  Source source{.key = key};
  const char* conninfo = nullptr;

  if (DatumGetBool(*segment["is_listed"])) {
    const std::optional<Row> list = read_row("snowflake_segment_registries", key.name.data());
    if (!list) {
      refuse_unreachable(key.name, "snowflake_set_segment_registries()");
    }
    source.registries = to_registries(decrypt_conninfos(*(*list)["registries"]));
    if (const std::optional<Row> remainders = find_remainders(key.name)) {
      source.segment_ids = to_texts(*(*remainders)["listed"]);
    }
    source.uncommitted = list->written_by_this_transaction();
    return source;
  }
  if (DatumGetBool(*segment["is_shared"])) {
    conninfo = current_registry().conninfo;
    if (conninfo == nullptr) {
      refuse_unreachable(key.name, "snowflake_claim_node() with that registry");
    }
    source.uncommitted = segment.written_by_this_transaction() || is_changing_claim();
  } else {
    source.uncommitted = has_uncommitted_mark(key);
  }
  source.registries = to_registries({&conninfo, 1});
  source.segment_ids = {static_cast<const char**>(palloc(sizeof(char*))), 1};
  source.segment_ids[0] = segment.text("id");
  return source;
}

// A segment that was made anew under the same name would give the old one's values again.
const char* id_in(const Registry& registry, const Source& source) {
  const auto found = std::ranges::find(source.registries, registry.conninfo, &Registry::conninfo);
  const std::size_t place = found - source.registries.begin();
  return place < source.segment_ids.size() ? source.segment_ids[place] : nullptr;
}

}  // namespace

SourceName to_source_name(std::string_view name) {
  SourceName padded{};
  if (name.empty() || name.size() >= padded.size()) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("invalid name \"%s\"", excerpt(name)),
            errdetail("It has %zu bytes.", name.size()),
            errhint("The name of a segment or counter has 1 to %zu bytes.", padded.size() - 1));
  }
  std::copy(name.begin(), name.end(), padded.begin());
  return padded;
}

SourceName checked_name_argument(FunctionCallInfo fcinfo) {
  for (int position = 0; position < PG_NARGS(); ++position) {
    if (PG_ARGISNULL(position)) {
      ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
              errmsg("argument %d is null", position + 1),
              errhint("Give it a value, or leave it out if it has a default."));
    }
  }
  return to_source_name(view_of(PG_GETARG_TEXT_PP(0)));
}

std::optional<Row> find_remainders(const SourceName& name) {
  return read_row("snowflake_segment_remainders", name.data());
}

Rows look_up_segment(const Registry& registry, const SourceName& name) {
  return registry.query(protocol::kFindSegment, {name.data()});
}

std::optional<Row> find_segment(const SourceName& name) {
  return read_row("snowflake_segment_definitions", name.data());
}

Row segment_to_use(const SourceName& name) {
  const std::optional<Row> row = find_segment(name);
  if (!row) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
            errmsg("segment \"%s\" does not exist", name.data()),
            errhint("Make it with snowflake_create_segment(). The view snowflake_segments lists "
                    "those of this database."));
  }
  if (superuser() || acts_as(row->text("owner"))) {
    return *row;
  }
  const std::span<const char*> users = to_texts(*(*row)["users"]);
  if (std::none_of(users.begin(), users.end(), acts_as)) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("permission denied for segment \"%s\"", name.data()),
            errdetail("Its owner is role \"%s\".", row->text("owner")),
            errhint("Only the owner can change it, or let others draw from it with "
                    "snowflake_grant_segment()."));
  }
  return *row;
}

Source find_source(const SourceName& name, std::int64_t day) {
  if (installation().catalog == Catalog::kOlder) {
    ask_for_update();
  }
  const SourceKey key{my_slot_key(), name, day};
  const bool follows_claim =
      key.is_counter() || (superuser() && !find_segment(name) && !current_registry().is_local());
  return follows_claim ? source_at_current_registry(key) : defined_source(key);
}

Range reserve_from(const Registry& registry, const Source& source, std::int64_t count,
                   bool all_or_none, std::int64_t seen) {
  const char* name = source.key.name.data();
  const char* day = to_text(source.key.day);
  const char* id = id_in(registry, source);
  const bool is_counter = source.key.is_counter();
  Rows range;
  if (installation().catalog == Catalog::kCurrent) {
    range =
        is_counter
            ? registry.query(protocol::kReserveCount, {name, day, to_text(count), to_text(seen)})
            : registry.query(protocol::kReserve,
                             {name, id, to_text(count), flag_text(all_or_none), to_text(seen)});
  } else {
    range = is_counter
                ? registry.query(protocol::kReserveCountBeforeUpdate, {name, day, to_text(count)})
                : registry.query(protocol::kReserveBeforeUpdate,
                                 {name, id, to_text(count), flag_text(all_or_none)});
  }
  return {range.integer(0), range.integer(1), range.integer(2)};
}

void refuse_exhausted(const SourceName& name, std::int64_t limit) {
  ereport(ERROR, errcode(ERRCODE_SEQUENCE_GENERATOR_LIMIT_EXCEEDED),
          errmsg("\"%s\" has run out of values at " INT64_FORMAT, name.data(), limit),
          errdetail("Values never wrap around."),
          errhint("Ask for fewer, or continue under another name."));
}

}  // namespace snowflake
