// The trigger on each of the extension's tables. What a write may do depends on who makes it.
//
//   the extension itself    anything
//   logical replication     nothing: the rows are another registry's
//   any other superuser     add to what is there, as a restore does: see merge.sql. Nothing is
//                           removed. Only an UPDATE outside the replica role is taken as meant.
//   any other role          an error

#include "extension/pg/breaches.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/spi.hpp"
#include "extension/previous/writes.hpp"
#include "extension/segments/range_cache.hpp"
#include "extension/segments/uncommitted.hpp"

extern "C" {
#include "access/htup_details.h"
#include "commands/extension.h"
#include "commands/trigger.h"
#include "replication/logicalworker.h"
#include "replication/origin.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/rel.h"
}

namespace snowflake {
namespace {

// Any tool that applies decoded changes names their origin, so that it knows where to resume.
bool is_replicated() {
  return IsLogicalWorker() || replorigin_session_origin != InvalidRepOriginId;
}

bool is_own_write() {
  return own_write() || (creating_extension && CurrentExtensionObject == installation().extension);
}

[[noreturn]] void refuse(Relation table) {
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("permission denied for table %s", RelationGetRelationName(table)),
          errdetail("A change to it could lead to duplicate ids."),
          errhint("Use the functions of extension \"snowflake\"."));
}

// Once for each statement.
void warn_of_no_effect(FunctionCallInfo fcinfo, Relation table) {
  if (std::exchange(fcinfo->flinfo->fn_extra, fcinfo->flinfo) == nullptr) {
    ereport(WARNING, errmsg("table %s keeps its rows", RelationGetRelationName(table)),
            errdetail("A change to it could lead to duplicate ids."),
            errhint("Leave the tables of extension \"snowflake\" out."));
  }
}

// A trigger cannot skip a TRUNCATE, and an error would stop the truncation of the user's tables
// too. So the rows wait in a temporary table, and are put back.
void outlast_truncate(const TriggerData& trigger) {
  // An old snapshot would bring back old marks.
  if (IsolationUsesXactSnapshot()) {
    refuse(trigger.tg_relation);
  }
  const char* table = quote_identifier(RelationGetRelationName(trigger.tg_relation));
  const Oid kept = RelationGetRelid(trigger.tg_relation);
  if (TRIGGER_FIRED_BEFORE(trigger.tg_event)) {
    query_here(psprintf("CREATE TEMP TABLE snowflake_kept_%u AS TABLE @.%s", kept, table));
  } else {
    query_here(psprintf("INSERT INTO @.%s TABLE pg_temp.snowflake_kept_%u", table, kept));
    query_here(psprintf("DROP TABLE pg_temp.snowflake_kept_%u", kept));
  }
}

// Returns the row to insert, or null if it has met another.
HeapTuple merge(Relation table, HeapTuple row, Oid function) {
  TupleDesc type = RelationGetDescr(table);
  FmgrInfo info;
  fmgr_info(function, &info);
  LOCAL_FCINFO(call, 1);
  InitFunctionCallInfoData(*call, &info, 1, InvalidOid, nullptr, nullptr);
  call->args[0] = {heap_copy_tuple_as_datum(row, type), false};
  const Datum result = FunctionCallInvoke(call);
  if (!call->isnull) {
    HeapTupleData kept{.t_data = DatumGetHeapTupleHeader(result)};
    kept.t_len = HeapTupleHeaderGetDatumLength(kept.t_data);
    return heap_copytuple(&kept);
  }
  const std::string_view name = RelationGetRelationName(table);
  if (name == "snowflake_segment_marks" || name == "snowflake_counter_days") {
    // The merge has locked the mark, so no range can be reserved from the old one after this.
    const SourceName source = to_source_name(Row{row, type}.text("name"));
    discard_cached_ranges(source);
    raise_uncommitted_marks(source);
  }
  return nullptr;
}

// What is stored of a row that a superuser's tool or statement writes.
HeapTuple admit(FunctionCallInfo fcinfo, const TriggerData& trigger, HeapTuple row) {
  if (TRIGGER_FIRED_BY_UPDATE(trigger.tg_event) &&
      SessionReplicationRole != SESSION_REPLICATION_ROLE_REPLICA) {
    return row;
  }
  Relation table = trigger.tg_relation;
  const Oid function = trusted_helper("merge", {table->rd_rel->reltype});
  if (TRIGGER_FIRED_BY_DELETE(trigger.tg_event) || !OidIsValid(function)) {
    warn_of_no_effect(fcinfo, table);
    return nullptr;
  }
  HeapTuple unmet = merge(table, row, function);
  return TRIGGER_FIRED_BY_INSERT(trigger.tg_event) ? unmet : nullptr;
}

// A trigger with an argument makes every connection forget what it has cached from the table.
void invalidate_caches(const TriggerData& trigger) {
  if (trigger.tg_trigger->tgnargs > 0) {
    CacheInvalidateRelcache(trigger.tg_relation);
  }
}

}  // namespace

SQL_FUNCTION(snowflake_guard) {
  if (!CALLED_AS_TRIGGER(fcinfo)) {
    elog(ERROR, "the guard must be called as a trigger");
  }
  const auto& trigger = *reinterpret_cast<TriggerData*>(fcinfo->context);
  Relation table = trigger.tg_relation;
  const bool is_own = is_own_write();
  const bool is_copied = !is_own && is_replicated();
  if (is_copied && TRIGGER_FIRED_FOR_ROW(trigger.tg_event)) {
    return PointerGetDatum(nullptr);
  }
  // Privileges are not enough: GRANT ALL ON ALL TABLES and pg_write_all_data reach these tables.
  if (!is_copied && !has_privs_of_role(GetUserId(), table->rd_rel->relowner)) {
    refuse(table);
  }
  invalidate_caches(trigger);
  HeapTuple row =
      TRIGGER_FIRED_BY_UPDATE(trigger.tg_event) ? trigger.tg_newtuple : trigger.tg_trigtuple;
  if (!is_own && installation().catalog != Catalog::kCurrent) {
    check_write_before_update(trigger.tg_event);
    return PointerGetDatum(row);
  }
  check_guards();
  if (is_own) {
    return PointerGetDatum(row);
  }
  if (TRIGGER_FIRED_BY_TRUNCATE(trigger.tg_event)) {
    outlast_truncate(trigger);
    if (TRIGGER_FIRED_AFTER(trigger.tg_event)) {
      warn_of_no_effect(fcinfo, table);
    }
    return PointerGetDatum(nullptr);
  }
  HeapTuple admitted = admit(fcinfo, trigger, row);
  // The merge has cached the old layout again, which this transaction would go on using.
  invalidate_caches(trigger);
  return PointerGetDatum(admitted);
}

}  // namespace snowflake
