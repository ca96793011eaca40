// How snowflake_backfill() gets a window in the past, from this registry or a shared one.

#include "extension/lease/claim_row.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/rights.hpp"
#include "extension/pg/values.hpp"
#include "protocol/statements.hpp"

namespace snowflake {
namespace {

const char* time_argument(FunctionCallInfo fcinfo, int position) {
  return PG_ARGISNULL(position) ? nullptr : to_text(instant_argument(fcinfo, position));
}

// With a registry of its own, a database cannot know who uses the node ids outside its pool.
const char* claimed_pool(const Claim& claim) {
  return claim.pool == nullptr && claim.node != nullptr && claim.registry().is_local()
             ? psprintf("[%s,%d)", claim.node, atoi(claim.node) + claim.lanes)
             : claim.pool;
}

}  // namespace

SQL_FUNCTION(snowflake_lease_past) {
  check_may_call("snowflake_acquire_lease");
  const Claim claim = read_claim().value_or(Claim{});
  const Rows node = granting_registry().query(
      protocol::kGrantPast, {time_argument(fcinfo, 0), time_argument(fcinfo, 1),
                             PG_ARGISNULL(2) ? claimed_pool(claim) : pool_argument(fcinfo, 2),
                             psprintf("backfill by %s", excerpt(claim.holder_name())), host_name(),
                             to_text(current_layout())});
  PG_RETURN_INT32(node.integer(0));
}

}  // namespace snowflake
