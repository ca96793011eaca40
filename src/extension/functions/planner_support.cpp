// What the planner asks of the functions that hand out ids and values.
//
// COPY inserts row by row when a default is volatile, in case it reads the table, and excuses only
// nextval(). Ours reads no such table either, so COPY is handed a stand-in that is declared stable.

#include "extension/functions/planner_support.hpp"

#include "extension/lease/keeper_control.hpp"
#include "extension/pg/catalog.hpp"

extern "C" {
#include "access/xlog.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/optimizer.h"
#include "tcop/pquery.h"
#include "utils/lsyscache.h"
}

namespace snowflake {
namespace {

// A parallel query could take every worker slot, and then wait for a keeper that has none.
void start_keeper_before_workers(const PlannerInfo* root) {
  if (root != nullptr && root->glob != nullptr && root->glob->parallelModeOK &&
      root->parse->rtable != NIL && !RecoveryInProgress() && my_slot().keeper_is_absent()) {
    start_keeper_if_room(my_slot());
  }
}

}  // namespace

// Nothing else may see the stand-in: ALTER TABLE ... ADD COLUMN would give every row the same id.
// Whatever a trigger or a function runs during a COPY has an error context. The stand-in's cost,
// which is counted in operators, is what keeps it from being called twice.
bool may_use_stable_stand_in(const SupportRequestSimplify& request) {
  const bool in_query = request.root != nullptr;
  return !in_query && error_context_stack == nullptr && ActivePortal != nullptr &&
         ActivePortal->commandTag == CMDTAG_COPY && cpu_operator_cost > 0;
}

SQL_FUNCTION(snowflake_nextval_support) {
  const auto* request = reinterpret_cast<SupportRequestSimplify*>(PG_GETARG_POINTER(0));
  if (!IsA(request, SupportRequestSimplify)) {
    PG_RETURN_POINTER(nullptr);
  }
  start_keeper_before_workers(request->root);
  if (request->fcall->args != NIL || !may_use_stable_stand_in(*request)) {
    PG_RETURN_POINTER(nullptr);
  }
  const Oid stand_in = helper_oid("nextval_for_copy", {INTERNALOID});
  if (!OidIsValid(stand_in) || !may_execute(stand_in) || !may_execute(request->fcall->funcid)) {
    PG_RETURN_POINTER(nullptr);
  }
  List* arguments = lappend(NIL, makeNullConst(INTERNALOID, -1, InvalidOid));
  PG_RETURN_POINTER(
      makeFuncExpr(stand_in, INT8OID, arguments, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL));
}

}  // namespace snowflake
