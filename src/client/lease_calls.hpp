#pragma once

// The registry's three lease functions, as every program calls them.

#include "core/lease_state.hpp"
#include "protocol/connection.hpp"

namespace snowflake::client {

using protocol::Connection;
using protocol::Error;
using protocol::Text;

// The arguments of snowflake_acquire_lease(). What is absent is left to the registry.
struct Terms {
  Text holder, node, pool, lease, lanes;
  bool may_shorten = false;  // as a server's default lease is. It needs `lease` and `lanes`
};

// The window may be shorter than the lease that was asked for.
struct Granted {
  Token token{};
  NodeId node = 0;
  Instant from;
  Instant until;
  bool awaits_heartbeat = false;  // the window ends before `until` unless one comes
  Beats beats{};
};

std::string host_name();

// A caller who tries again after a lost answer passes the same `claim` each time. A long grant then
// starts short, and is refused while an earlier one's commit hangs, so retries don't drain the
// pool.
Granted acquire_lease(Connection& registry, const Terms& terms, Instant clock,
                      std::optional<std::int32_t> claim = std::nullopt);

// The window's new end, or nothing if the registry says that the token is no longer current.
std::optional<Instant> renew_lease(Connection& registry, const Token& token, Beats& beats,
                                   Instant clock);

void release_lease(Connection& registry, const Token& token, const Beat& beat,
                   std::optional<Instant> unused_from);

// It can change until the registry's first grant.
Layout read_layout(Connection& registry);

}  // namespace snowflake::client
