#include "extension/lease/lease_calls.hpp"

#include "extension/lease/transitions.hpp"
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

bool takes_beats(const Registry& registry) {
  return !registry.is_local() && installation().catalog == Catalog::kCurrent;
}

std::optional<Tick> new_end(const Rows& answer) {
  return answer.text(0) != nullptr ? std::optional{current_layout().tick_at(answer.instant(0))}
                                   : std::nullopt;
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
       starts_short ? to_text(claim.id & INT32_MAX) : nullptr,
       flag_text(claim.lease == Micros{0})});
  if (answer.text(1) == nullptr) {
    return {.blocked_until = answer.instant(3)};
  }
  const Grant grant{layout,
                    static_cast<NodeId>(answer.integer(0)),
                    claim.lanes,
                    {layout.tick_from(answer.instant(2)), layout.tick_at(answer.instant(3))}};
  return {Lease{read_token(answer.text(1)), grant, claim.length()}};
}

std::optional<Tick> renew_without_beat(const Registry& registry, const Token& token,
                                       Instant clock) {
  return new_end(
      registry.query(protocol::kHeartbeatWithoutBeat, {token_text(token), to_text(clock)}));
}

std::optional<Tick> renew_lease(Slot& slot, const Registry& registry, const Token& token,
                                Instant clock) {
  if (!takes_beats(registry)) {
    return renew_without_beat(registry, token, clock);
  }
  // They change in shared memory, so that a keeper which is ended in mid-call leaves a repeat owed.
  Beats& beats = *change_lease(slot, [](LeaseState& state) { return &state.beats(); });
  // OpenSSL's generator is in the copied memory too, so the clock is mixed in.
  return beats.renew(random_integer() ^ clock.time_since_epoch().count(), [&](const Beat& beat) {
    return new_end(registry.query(protocol::kHeartbeat,
                                  {token_text(token), to_text(clock), to_text(beat.answered),
                                   to_text(beat.sent), flag_text(beat.is_repeat)}));
  });
}

void release_lease(const Registry& registry, const PendingRelease& pending) {
  const char* token = token_text(pending.token);
  const char* unused_from = to_text(pending.unused_from);
  if (takes_beats(registry)) {
    registry.query(protocol::kRelease, {token, unused_from, to_text(pending.beat.answered),
                                        to_text(pending.beat.sent)});
  } else {
    registry.query(protocol::kReleaseWithoutBeat, {token, unused_from});
  }
}

}  // namespace snowflake
