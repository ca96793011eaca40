#include "bootstrap/lease.hpp"

#include <ctime>

namespace snowflake::bootstrap {
namespace {

// Times travel in forms that neither DateStyle nor TimeZone affects.
std::string to_timestamp(Instant instant) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(instant);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", std::gmtime(&seconds));
  return text.data() + std::to_string((instant - whole + 1s).count()).substr(1) + "Z";
}

std::string micros_of(const std::string& expression) {
  return "(extract(epoch FROM " + expression + ") OPERATOR(pg_catalog.*) 1000000)::bigint";
}

Instant to_instant(const std::string& micros) {
  return Instant{Micros{std::atoll(micros.c_str())}};
}

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

Lease acquire_lease(Connection& registry, const Options& options, const Text& node) {
  const std::string sql =
      "SELECT node_id, token, " + micros_of("valid_from") + ", " + micros_of("valid_until") +
      " FROM " + registry.qualify("snowflake_acquire_lease") +
      "($1::pg_catalog.text, $2::integer, $3::pg_catalog.int4range, $4::interval, $5::integer,"
      " $6::pg_catalog.timestamptz, $7::pg_catalog.text)";
  const Now asked = now();
  const Rows grant = registry.commit(
      sql, {options.holder.value_or(base_name(options.program[0])), node, options.pool,
            options.lease, options.lanes, to_timestamp(asked.wall), host_name()});
  Term term{.from = to_instant(grant.text(2))};
  term.extend(to_instant(grant.text(3)), asked);
  term.length = term.until - term.from;
  return {grant.text(0), grant.text(1), term};
}

void renew_lease(Connection& registry, Lease& lease) {
  const std::string sql =
      "SELECT " + micros_of(registry.qualify("snowflake_heartbeat") +
                            "($1::pg_catalog.uuid, $2::pg_catalog.timestamptz)");
  const Now asked = now();
  const Rows until = registry.commit(sql, {lease.token, to_timestamp(asked.wall)});
  lease.term.extend(to_instant(until.text()), asked);
}

void release_lease(Connection& registry, const Lease& lease, std::optional<Instant> unused_from) {
  registry.query("SELECT " + registry.qualify("snowflake_release_lease") +
                     "($1::pg_catalog.uuid, $2::pg_catalog.timestamptz)",
                 {lease.token, unused_from ? to_timestamp(*unused_from) : Text{}});
}

}  // namespace snowflake::bootstrap
