#include "bootstrap/lease.hpp"

namespace snowflake::bootstrap {
namespace {

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

Lease acquire_lease(Connection& registry, const Options& options, const Text& node) {
  const Now asked = now();
  const client::Terms terms{options.holder.value_or(base_name(options.program[0])), node,
                            options.pool, options.lease, options.lanes};
  const client::Granted granted = client::acquire_lease(registry, terms, asked.wall);
  Term term{.from = granted.from, .length = granted.until - granted.from};
  term.extend(granted.until, asked);
  return {std::to_string(granted.node), granted.token, term};
}

bool renew_lease(Connection& registry, Lease& lease) {
  const Now asked = now();
  const std::optional<Instant> until =
      client::renew_lease(registry, lease.token, lease.beats, asked.wall);
  if (until) {
    lease.term.extend(*until, asked);
  }
  return until.has_value();
}

}  // namespace snowflake::bootstrap
