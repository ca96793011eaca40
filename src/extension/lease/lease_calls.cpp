#include "extension/lease/lease_calls.hpp"

#include "extension/lease/home.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/values.hpp"
#include "protocol/statements.hpp"

extern "C" {
#include "utils/uuid.h"
}

namespace snowflake {
namespace {

const char* token_text(const Token& token) {
  return DatumGetCString(DirectFunctionCall1(uuid_out, PointerGetDatum(token.data())));
}

Token read_token(const char* text) {
  return std::to_array(DatumGetUUIDP(DirectFunctionCall1(uuid_in, CStringGetDatum(text)))->data);
}

}  // namespace

Acquisition acquire_lease(const Claim& claim, Instant clock, AcquireOptions options) {
  const Layout layout = current_layout();
  const bool starts_short = options.may_be_abandoned && !claim.registry().is_local();
  const Rows answer = claim.registry().query(
      installation().catalog == Catalog::kCurrent ? protocol::kAcquireForServer
                                                  : protocol::kAcquireBeforeUpdate,
      {claim.holder_name(), claim.node, claim.pool, to_text(claim.length()), to_text(claim.lanes),
       to_text(clock), host_name(), to_text(layout), flag_text(claim.registry().is_local()),
       flag_text(options.resuming), flag_text(options.accept_clock), flag_text(options.patient),
       starts_short ? to_text(claim.id & INT32_MAX) : nullptr, flag_text(claim.lease == Micros{0}),
       flag_text(claim.registry().is_local() && is_copy())});
  if (answer.text(1) == nullptr) {
    return {.blocked_until = answer.instant(3)};
  }
  if (claim.registry().is_local()) {
    make_home_here();
  }
  const Grant grant{layout,
                    static_cast<NodeId>(answer.integer(0)),
                    claim.lanes,
                    {layout.tick_from(answer.instant(2)), layout.tick_at(answer.instant(3))}};
  return {Lease{read_token(answer.text(1)), grant, claim.length()}};
}

std::optional<Tick> renew_lease(const Registry& registry, const Token& token, Instant clock) {
  const Rows answer =
      registry.query(protocol::kHeartbeatIfCurrent, {token_text(token), to_text(clock)});
  return answer.text(0) != nullptr ? std::optional{current_layout().tick_at(answer.instant(0))}
                                   : std::nullopt;
}

void release_lease(const Registry& registry, const PendingRelease& pending) {
  registry.query(protocol::kRelease, {token_text(pending.token), to_text(pending.unused_from)});
}

}  // namespace snowflake
