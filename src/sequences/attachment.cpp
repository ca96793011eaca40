#include "sequences/attachment.hpp"

#include "extension/functions/planner_support.hpp"
#include "extension/pg/rights.hpp"
#include "sequences/session.hpp"

extern "C" {
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake::sequences {
namespace {

constexpr std::array<Oid, 5> kFunctions{F_NEXTVAL, F_CURRVAL, F_LASTVAL, F_SETVAL_REGCLASS_INT8,
                                        F_SETVAL_REGCLASS_INT8_BOOL};

Oid find_helper(Oid schema, const char* name, const Oid* argument_types, int count) {
  return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                         PointerGetDatum(buildoidvector(argument_types, count)),
                         ObjectIdGetDatum(schema));
}

// The helper that has the function's arguments, and its name unless another is given.
Oid find_stand_in(Oid support, Oid function, const char* name) {
  Oid* types = nullptr;
  int count = 0;
  get_func_signature(function, &types, &count);
  return find_helper(get_func_namespace(support), name != nullptr ? name : get_func_name(function),
                     types, count);
}

// Every statement that calls a sequence asks this when it is planned.
Oid stand_in_for(Oid support, Oid function) {
  struct Found {
    Oid stand_in;
    std::uint64_t changes;
  };
  static std::array<Found, kFunctions.size()> found{};
  const auto* place = std::ranges::find(kFunctions, function);
  if (place == kFunctions.end()) {
    return InvalidOid;
  }
  Found& entry = found[place - kFunctions.begin()];
  if (const std::uint64_t now = changes(); entry.changes != now) {
    entry = {find_stand_in(support, function, nullptr), now};
  }
  return entry.stand_in;
}

// A plan may be kept, and a change of kind may commit between its check and its call. So only
// COPY, which keeps none, can be left with the real nextval(), for which it inserts in batches.
bool copy_can_keep_nextval(const SupportRequestSimplify& request) {
  const auto* argument = static_cast<const Const*>(linitial(request.fcall->args));
  if (request.root != nullptr || !IsA(argument, Const) || argument->constisnull) {
    return false;
  }
  const Known* known = lock_and_look_up(DatumGetObjectId(argument->constvalue));
  return known == nullptr || !known->is_snowflake;
}

Oid our_support_function() {
  const Oid internal = INTERNALOID;
  return find_helper(get_namespace_oid(kHelperSchema, false), "support", &internal, 1);
}

// No command takes a support function away, so both ways write the catalog. The dependency makes a
// drop that came past the event trigger fail, where it would leave nextval() calling nothing.
void set_support(bool attached) {
  const Oid ours = our_support_function();
  const ObjectAddress support{ProcedureRelationId, ours};
  Relation functions = table_open(ProcedureRelationId, RowExclusiveLock);
  for (const Oid function : kFunctions) {
    HeapTuple tuple = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
    Oid& present = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple))->prosupport;
    if (attached == (present == ours)) {
      continue;
    }
    if (attached && OidIsValid(present)) {
      ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
              errmsg("function %s already has a support function", get_func_name(function)),
              errhint("Drop the extension that has function %s.", get_func_name(present)));
    }
    present = attached ? ours : InvalidOid;
    CatalogTupleUpdate(functions, &tuple->t_self, tuple);
    deleteDependencyRecordsForSpecific(ProcedureRelationId, function, DEPENDENCY_NORMAL,
                                       ProcedureRelationId, ours);
    if (attached) {
      const ObjectAddress user{ProcedureRelationId, function};
      recordDependencyOn(&user, &support, DEPENDENCY_NORMAL);
    }
  }
  table_close(functions, RowExclusiveLock);
  // Plans do not track built-in functions, and a kept lastval() would give the witness's value.
  // A change to any schema resets them all.
  CacheInvalidateCatalog(NamespaceRelationId);
  CommandCounterIncrement();
}

}  // namespace

void attach() { set_support(true); }
void detach() { set_support(false); }

SQL_FUNCTION(snowflake_attach_sequences) {
  check_superuser("snowflake_attach_sequences");
  PreventCommandIfReadOnly("snowflake_attach_sequences()");
  attach();
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_sequences_support) {
  const auto* request = reinterpret_cast<SupportRequestSimplify*>(PG_GETARG_POINTER(0));
  if (!IsA(request, SupportRequestSimplify)) {
    PG_RETURN_POINTER(nullptr);
  }
  const Oid support = fcinfo->flinfo->fn_oid;
  const Oid function = request->fcall->funcid;
  if (function == F_NEXTVAL && copy_can_keep_nextval(*request)) {
    PG_RETURN_POINTER(nullptr);
  }
  const Oid stand_in = function == F_NEXTVAL && may_use_stable_stand_in(*request)
                           ? find_stand_in(support, function, "nextval_for_copy")
                           : stand_in_for(support, function);
  if (!OidIsValid(stand_in)) {
    PG_RETURN_POINTER(nullptr);
  }
  PG_RETURN_POINTER(makeFuncExpr(stand_in, INT8OID, request->fcall->args, InvalidOid, InvalidOid,
                                 COERCE_EXPLICIT_CALL));
}

}  // namespace snowflake::sequences
