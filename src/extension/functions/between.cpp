// snowflake_between() must reach the planner as two comparisons of the id, or no index is used and
// no partition is pruned. Its SQL body uses each time twice, and the planner will not inline such a
// body when a time is a sub-select or a costly function. So the comparisons are built here.

#include "extension/pg/catalog.hpp"

extern "C" {
#include "access/stratnum.h"
#include "catalog/pg_opfamily.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace snowflake {
namespace {

Node* copy_of(const Node* expression) { return static_cast<Node*>(copyObjectImpl(expression)); }

// A bound needs the other end's time only to be NULL along with it. A volatile time must not be
// worked out twice, so an infinite one stands in for it.
Node* second_use(Node* time, TimestampTz infinity) {
  return contain_volatile_functions(time)
             ? reinterpret_cast<Node*>(makeConst(TIMESTAMPTZOID, -1, InvalidOid, sizeof infinity,
                                                 TimestampTzGetDatum(infinity), false,
                                                 FLOAT8PASSBYVAL))
             : copy_of(time);
}

// id >= bound(since, until), or id <= it.
Expr* compare(Node* id, StrategyNumber strategy, const char* bound, Node* since, Node* until) {
  FuncExpr* call = makeFuncExpr(helper_oid(bound, {TIMESTAMPTZOID, TIMESTAMPTZOID}), INT8OID,
                                lappend(lappend(NIL, since), until), InvalidOid, InvalidOid,
                                COERCE_EXPLICIT_CALL);
  Expr* comparison = make_opclause(
      get_opfamily_member(INTEGER_BTREE_FAM_OID, INT8OID, INT8OID, static_cast<int16>(strategy)),
      BOOLOID, false, reinterpret_cast<Expr*>(id), &call->xpr, InvalidOid, InvalidOid);
  set_opfuncid(reinterpret_cast<OpExpr*>(comparison));
  return comparison;
}

// A sub-select runs once for the whole query. Any other volatile time changes from row to row.
bool can_bound_a_scan(Node* time) {
  return !contain_volatile_functions(time) || contain_subplans(time);
}

}  // namespace

SQL_FUNCTION(snowflake_between_support) {
  const auto* request = reinterpret_cast<SupportRequestSimplify*>(PG_GETARG_POINTER(0));
  if (!IsA(request, SupportRequestSimplify)) {
    PG_RETURN_POINTER(nullptr);
  }
  auto* id = static_cast<Node*>(linitial(request->fcall->args));
  auto* since = static_cast<Node*>(lsecond(request->fcall->args));
  auto* until = static_cast<Node*>(lthird(request->fcall->args));
  if (contain_volatile_functions(id) || contain_subplans(id) || !can_bound_a_scan(since) ||
      !can_bound_a_scan(until) || !may_execute(request->fcall->funcid)) {
    PG_RETURN_POINTER(nullptr);
  }
  Expr* lower = compare(id, BTGreaterEqualStrategyNumber, "first_between", since,
                        second_use(until, DT_NOEND));
  Expr* upper = compare(copy_of(id), BTLessEqualStrategyNumber, "last_between",
                        second_use(since, DT_NOBEGIN), until);
  PG_RETURN_POINTER(make_andclause(lappend(lappend(NIL, lower), upper)));
}

}  // namespace snowflake
