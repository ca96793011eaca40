// snowflake_claim_node() and snowflake_release_node().

#include "extension/functions/generate.hpp"
#include "extension/lease/claiming_transaction.hpp"
#include "extension/lease/keeper_control.hpp"
#include "extension/lease/lease_wait.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/rights.hpp"
#include "extension/pg/secrets.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/values.hpp"
#include "protocol/statements.hpp"

namespace snowflake {
namespace {

enum Argument { kNode, kPool, kRegistry, kHolder, kLease, kLanes, kAcceptClock };

// Any shorter, and a window could end before its grant is committed.
constexpr Micros kShortestLease = Millis{50};

void check_may_claim(const char* function) {
  check_superuser(function);
  check_primary();
  PreventCommandIfReadOnly(function);
}

Claim claim_from_arguments(FunctionCallInfo fcinfo) {
  Claim claim{.node = PG_ARGISNULL(kNode) ? nullptr : to_text(PG_GETARG_INT32(kNode)),
              .pool = pool_argument(fcinfo, kPool),
              .conninfo = text_argument(fcinfo, kRegistry),
              .holder = text_argument(fcinfo, kHolder),
              .lanes = PG_ARGISNULL(kLanes) ? 1 : PG_GETARG_INT32(kLanes)};
  if (PG_ARGISNULL(kLease)) {
    return with_default_lease(claim);
  }
  claim.lease = to_micros(PG_GETARG_INTERVAL_P(kLease));
  if (claim.lease < kShortestLease) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("lease of %lld ms is too short", whole_millis(claim.lease)),
            errdetail("A server needs at least %lld ms to renew in.", whole_millis(kShortestLease)),
            errhint("Leave it out to get the default."));
  }
  return claim;
}

// A registry may claim through its own connection string, like the rest of its fleet.
void join(const Registry& registry) {
  const Rows there = registry.query(protocol::kIdentify);
  if (strcmp(there.text(1), query_here(protocol::kIdentify, {}).text(1)) == 0) {
    query_here("UPDATE @.snowflake_registry_settings SET has_joined = false WHERE has_joined", {});
  } else {
    query_here("SELECT snowflake_internal.store_layout($1::@.snowflake_layout, true)",
               {there.text(0)});
  }
}

// Everything that can be checked while the old lease is still in use.
void prepare(const Claim& claim, bool names_lease) {
  if (!claim.registry().is_local()) {
    join(claim.registry());
  }
  // Only a lease that was asked for by name is refused for its length. A default one is cut.
  const char* lease_to_check =
      names_lease && (claim.registry().is_local() || claim.lease > kLongestLease)
          ? to_text(claim.lease)
          : nullptr;
  query_here(
      "SELECT snowflake_internal.check_terms($1, NULL::text, $2::interval),"
      " snowflake_internal.pool($3::int4, $4::int4range, $5::int4)",
      {claim.holder_name(), lease_to_check, claim.node, claim.pool, to_text(claim.lanes)});
}

// Its own registry knows nothing of the fleet, and would grant node id 1 again.
void check_not_leaving_fleet(const Claim& wanted, const std::optional<Claim>& current) {
  if (wanted.is_bare() && !(current && current->is_bare()) && has_joined_fleet() && !auto_claim()) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("this database has used a shared registry, and cannot take just any node id"),
            errdetail("Its own registry does not know which node ids the other servers hold."),
            errhint("Pass that registry as `registry`, or a `pool` or `node_id` that nobody else "
                    "uses."));
  }
}

std::optional<NodeId> leased_node(Slot& slot) {
  const std::optional<Lease> lease = locked([&] { return slot.lease_state().lease(); });
  return lease ? std::optional{lease->grant.node} : std::nullopt;
}

struct Request {
  Claim claim;
  bool names_lease = false;
  bool accept_clock = false;
};

// NOLINTNEXTLINE(misc-no-recursion): once
NodeId claim_node(const Request& request, bool may_ask_keeper) {
  const Claim& wanted = request.claim;
  const bool accept_clock = request.accept_clock;
  lock_lease();
  Slot& slot = my_slot();
  const std::optional<Claim> current = read_claim();
  reconcile_with_claim(slot, current);
  const bool unchanged = current && current->same_terms(wanted);
  if (unchanged && !accept_clock && leased_node(slot)) {
    unlock_lease();
    // The lease in memory may have run out or been lost. Drawing an id renews or replaces it.
    const Id id = next_id();
    return current_layout().decode(id).node & ~(wanted.lanes - 1);
  }
  // A lease that this transaction acquired would be private to it, and a migration that repeats the
  // claim after a restart would stop everyone else's inserts for as long as it runs.
  if (unchanged && !accept_clock && may_ask_keeper) {
    unlock_lease();
    await_lease_from_keeper(slot);
    return claim_node(request, false);
  }

  if (!unchanged) {
    check_not_leaving_fleet(wanted, current);
    prepare(wanted, request.names_lease);
  }
  give_up_lease(slot, current);
  if (accept_clock) {
    change_lease(slot, [](LeaseState& state) { state.accept_clock(); });
  }
  acquire_in_transaction(slot, unchanged ? *current : write_claim(wanted),
                         {.resuming = unchanged && !accept_clock,
                          .accept_clock = accept_clock,
                          .may_be_abandoned = IsTransactionBlock()});

  if (!unchanged && wanted.is_bare()) {
    ereport(NOTICE, errmsg("this node id is unique only within this database's own registry"),
            errhint("Databases whose ids must not collide need a shared registry or disjoint "
                    "pools."));
  }
  return *leased_node(slot);
}

}  // namespace

SQL_FUNCTION(snowflake_claim_node) {
  const auto claim = [&] {
    check_may_claim("snowflake_claim_node()");
    return claim_node({claim_from_arguments(fcinfo), !PG_ARGISNULL(kLease),
                       !PG_ARGISNULL(kAcceptClock) && PG_GETARG_BOOL(kAcceptClock)},
                      !is_changing_claim());
  };
  PG_RETURN_INT32(PG_ARGISNULL(kRegistry) ? claim() : hiding_statement(claim));
}

SQL_FUNCTION(snowflake_release_node) {
  check_may_claim("snowflake_release_node()");
  lock_lease();
  give_up_lease(my_slot(), read_claim());
  delete_claim();
  PG_RETURN_VOID();
}

}  // namespace snowflake
