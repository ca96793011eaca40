#include "extension/lease/claim_row.hpp"

#include <unistd.h>

#include "extension/pg/catalog.hpp"
#include "extension/pg/conninfo_cipher.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/values.hpp"

extern "C" {
#include "commands/dbcommands.h"
#include "postmaster/postmaster.h"
}

namespace snowflake {
namespace {

bool has_roomy_pool(const Claim& claim) {
  constexpr int kFewestLeases = 16;
  const Rows node_ids = query_here(
      "SELECT upper(p) - lower(p) FROM snowflake_internal.pool(NULL::int4, $1::int4range, "
      "$2::int4) p",
      {claim.pool, to_text(claim.lanes)});
  return node_ids.integer(0) / claim.lanes >= kFewestLeases;
}

}  // namespace

// A claim that 1.0 stored has the default of a pool as its length.
bool Claim::same_terms(const Claim& other) const {
  return same_text(node, other.node) && same_text(pool, other.pool) &&
         same_text(conninfo, other.conninfo) && same_text(holder, other.holder) &&
         (lease == other.lease || (other.lease == Micros{0} && lease == kLongLease)) &&
         lanes == other.lanes;
}

const char* Claim::holder_name() const {
  return holder != nullptr ? holder
                           : psprintf("%s/%s", host_name(), get_database_name(MyDatabaseId));
}

Claim with_default_lease(Claim claim) {
  const bool can_move =
      claim.node == nullptr && (!claim.registry().is_local() || has_roomy_pool(claim));
  claim.lease = can_move ? Micros{0} : kShortLease;
  return claim;
}

bool has_joined_fleet() {
  const std::optional<Row> settings = read_row("snowflake_registry_settings");
  return settings && DatumGetBool(*(*settings)["has_joined"]);
}

const char* host_name() {
  std::array<char, 128> name{};
  gethostname(name.data(), name.size() - 1);
  return psprintf("%s:%d", name.data(), PostPortNumber);
}

std::optional<Claim> read_claim() {
  const std::optional<Row> found = read_row("snowflake_claim");
  if (!found || DatumGetObjectId(*(*found)["database_oid"]) != MyDatabaseId) {
    return std::nullopt;
  }
  const Row& row = *found;
  const std::optional<const char*> conninfo = decrypt_conninfo(row.text("registry"));
  // A claim whose key is gone is void, so that it can be made again.
  if (!conninfo) {
    return std::nullopt;
  }
  return Claim{.id = DatumGetInt64(*row["claim_id"]),
               .node = row.text("node_id"),
               .pool = row.text("pool"),
               .conninfo = *conninfo,
               .holder = row.text("holder"),
               .lease = to_micros(DatumGetIntervalP(*row["lease"])),
               .lanes = DatumGetInt32(*row["lanes"])};
}

Registry current_registry() { return read_claim().value_or(Claim{}).registry(); }

Registry granting_registry() {
  if (const std::optional<Claim> claim = read_claim()) {
    return claim->registry();
  }
  if (has_joined_fleet() && !auto_claim()) {
    refuse_without_claim();
  }
  return {};
}

void refuse_without_claim() {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("database \"%s\" has not claimed a node id", get_database_name(MyDatabaseId)),
          errdetail("There is no default node id, and a restored or copied database does not "
                    "inherit a claim."),
          has_joined_fleet()
              ? errhint("As a superuser, run SELECT snowflake_claim_node(registry => '...') with "
                        "the shared registry that this database has used.")
              : errhint("As a superuser, run SELECT snowflake_claim_node(). On a development "
                        "server, snowflake.auto_claim does that by itself."));
}

Claim write_claim(Claim claim) {
  claim.id = random_integer();
  delete_claim();
  query_here(
      "INSERT INTO @.snowflake_claim"
      " (database_oid, claim_id, node_id, pool, registry, holder, lease, lanes)"
      " VALUES ($1::oid, $2::int8, $3::int4, $4::int4range, $5, $6, $7::interval,"
      " $8::int4)",
      {to_text(MyDatabaseId), to_text(claim.id), claim.node, claim.pool,
       encrypt_conninfo(claim.conninfo), claim.holder, to_text(claim.lease), to_text(claim.lanes)});
  return claim;
}

void delete_claim() { query_here("DELETE FROM @.snowflake_claim", {}); }

}  // namespace snowflake
