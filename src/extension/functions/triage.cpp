// What triage needs from C: other registries. src/schema/internal/triage.sql has the rules.

#include "extension/lease/claim_row.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/secrets.hpp"
#include "extension/pg/values.hpp"
#include "protocol/statements.hpp"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/hsearch.h"
#include "utils/tuplestore.h"
}

namespace snowflake {
namespace {

// A statement may explain thousands of ids, so it asks each question of a registry only once.
Rows ask_once(const Registry& registry, const char* sql, Parameters parameters = {}) {
  struct Answer {
    uint64 question;
    Rows rows;
  };
  constexpr Size kMostMemory = Size{64} << 20;
  static MemoryContext memory = nullptr;
  static HTAB* answers = nullptr;
  static TimestampTz statement = 0;
  if (memory == nullptr || statement != GetCurrentStatementStartTimestamp() ||
      MemoryContextMemAllocated(memory, true) > kMostMemory) {
    if (memory != nullptr) {
      MemoryContextDelete(memory);
    }
    memory = AllocSetContextCreate(TopTransactionContext, "snowflake triage", ALLOCSET_SMALL_SIZES);
    MemoryContextRegisterResetCallback(
        memory, new (MemoryContextAlloc(memory, sizeof(MemoryContextCallback)))
                    MemoryContextCallback{[](void*) { memory = nullptr; }});
    const HASHCTL shape{.keysize = sizeof(uint64), .entrysize = sizeof(Answer), .hcxt = memory};
    answers = hash_create("snowflake triage", 64, &shape, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    statement = GetCurrentStatementStartTimestamp();
  }
  const char* text = psprintf("%s %s", registry.conninfo, sql);
  for (const char* parameter : parameters) {
    text = psprintf("%s %s", text, parameter);
  }
  const uint64 question = std::hash<std::string_view>{}(text);
  if (const void* known = hash_search(answers, &question, HASH_FIND, nullptr)) {
    return static_cast<const Answer*>(known)->rows;
  }
  MemoryContext caller = MemoryContextSwitchTo(memory);
  const Rows rows = registry.query(sql, parameters);
  MemoryContextSwitchTo(caller);
  static_cast<Answer*>(hash_search(answers, &question, HASH_ENTER, nullptr))->rows = rows;
  return rows;
}

Layout layout_of(const char* conninfo) {
  if (conninfo == nullptr) {
    return current_layout();
  }
  if (!superuser()) {
    ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
            errmsg("must be superuser to pass a registry"),
            errdetail("The server would connect to it with its own files and identity."),
            errhint("Leave it out to ask this database's own history and its shared registry."));
  }
  return read_layout(ask_once({conninfo}, protocol::kIdentify).text(0));
}

// The shared registry and the named one. A local entry is not asked.
std::array<Registry, 2> other_registries(const char* named) {
  const bool may_ask =
      may_execute(function_oid("snowflake_explain", {INT8OID, TEXTOID})) ||
      may_execute(function_oid("snowflake_audit", {REGCLASSOID, NAMEOID, TEXTOID}));
  const Registry shared =
      layout_of(named) == current_layout() && may_ask ? current_registry() : Registry{};
  return {same_text(shared.conninfo, named) ? Registry{} : shared, {named}};
}

ReturnSetInfo& materialize(FunctionCallInfo fcinfo) {
  auto* output = reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo);
  if (output == nullptr || (output->allowedModes & SFRM_Materialize) == 0) {
    elog(ERROR, "set-valued function called in a context that cannot accept a set");
  }
  MemoryContext caller = MemoryContextSwitchTo(output->econtext->ecxt_per_query_memory);
  output->returnMode = SFRM_Materialize;
  output->setDesc = CreateTupleDescCopy(result_type(fcinfo));
  output->setResult =
      tuplestore_begin_heap((output->allowedModes & SFRM_Materialize_Random) != 0, false, work_mem);
  MemoryContextSwitchTo(caller);
  return *output;
}

struct Search {
  NodeId first_node, last_node;
  Instant since, until;
};

void put_leases(const ReturnSetInfo& output, int place, const Registry& registry, Search search) {
  constexpr std::int64_t kPage = 10'000;
  const char* node = to_text(search.first_node);
  const char* end = to_text(search.since);
  for (std::int64_t count = kPage; count >= kPage;) {
    const Rows page = ask_once(registry, protocol::kLeasesAfter,
                               {node, end, to_text(search.last_node), to_text(search.until),
                                to_text(kPage), to_text(search.since)});
    count = page.count;
    for (std::int64_t row = 0; row < count; ++row) {
      const auto time = [&](int column) {
        return page.text(column, row) != nullptr ? to_timestamp(page.instant(column, row))
                                                 : DT_NOEND;
      };
      in_scratch_memory([&] {
        tuplestore_puttuple(
            output.setResult,
            make_tuple(output.setDesc,
                       {Int32GetDatum(place), Int32GetDatum(page.integer(0, row)),
                        text_column(page.text(1, row)), text_column(page.text(2, row)),
                        TimestampTzGetDatum(time(3)), TimestampTzGetDatum(time(4))}));
        return 0;
      });
    }
    if (count > 0) {
      node = pstrdup(page.text(0, count - 1));
      end = page.text(4, count - 1) != nullptr ? to_text(page.instant(4, count - 1)) : "infinity";
    }
  }
}

// Passes a call on to the helper that has its arguments, the last of which may hold a password.
Datum call_helper(FunctionCallInfo fcinfo, const char* name, std::initializer_list<Oid> types) {
  if (installation().catalog != Catalog::kCurrent) {
    ask_for_update();
  }
  FmgrInfo* own = fcinfo->flinfo;
  if (own->fn_extra == nullptr) {
    auto* helper = static_cast<FmgrInfo*>(MemoryContextAlloc(own->fn_mcxt, sizeof(FmgrInfo)));
    fmgr_info_cxt(helper_oid(name, types), helper, own->fn_mcxt);
    own->fn_extra = helper;
  }
  const auto call = [&] {
    fcinfo->flinfo = static_cast<FmgrInfo*>(own->fn_extra);
    const Datum result = FunctionCallInvoke(fcinfo);
    fcinfo->flinfo = own;
    return result;
  };
  return PG_ARGISNULL(PG_NARGS() - 1) ? call() : hiding_statement(call);
}

}  // namespace

SQL_FUNCTION(snowflake_explain) { return call_helper(fcinfo, "explain", {INT8OID, TEXTOID}); }

SQL_FUNCTION(snowflake_audit) {
  return call_helper(fcinfo, "audit", {REGCLASSOID, NAMEOID, TEXTOID});
}

SQL_FUNCTION(snowflake_layout_of) { return to_datum(layout_of(text_argument(fcinfo, 0))); }

SQL_FUNCTION(snowflake_has_leases_elsewhere) {
  PG_RETURN_BOOL(std::ranges::any_of(other_registries(text_argument(fcinfo, 0)), [](Registry at) {
    return !at.is_local() && ask_once(at, protocol::kHasLeases).count > 0;
  }));
}

SQL_FUNCTION(snowflake_leases_elsewhere) {
  const ReturnSetInfo& output = materialize(fcinfo);
  if (PG_ARGISNULL(1) || PG_ARGISNULL(2) || PG_ARGISNULL(3) || PG_ARGISNULL(4)) {
    return 0;
  }
  Search search{PG_GETARG_INT32(1), PG_GETARG_INT32(2), instant_argument(fcinfo, 3),
                instant_argument(fcinfo, 4)};
  // One answer then serves the ids of a whole day. An id made since the statement began may have a
  // lease that was granted after that answer.
  if (search.until < to_instant(GetCurrentStatementStartTimestamp())) {
    search.since = std::chrono::floor<std::chrono::days>(search.since);
    search.until = std::chrono::floor<std::chrono::days>(search.until) + std::chrono::days{1};
  }
  for (int place = 1; const Registry& registry : other_registries(text_argument(fcinfo, 0))) {
    if (!registry.is_local()) {
      put_leases(output, place++, registry, search);
    }
  }
  return 0;
}

}  // namespace snowflake
