#include "client/lease_calls.hpp"

#include <unistd.h>

#include <charconv>
#include <ctime>
#include <random>

#include "core/layout_text.hpp"
#include "protocol/statements.hpp"

namespace snowflake::client {
namespace {

using namespace std::chrono_literals;

// Times travel in forms that neither DateStyle nor TimeZone affects.
std::string to_timestamp(Instant instant) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(instant);
  const std::time_t seconds = whole.time_since_epoch().count();
  std::tm fields{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", gmtime_r(&seconds, &fields));
  return text.data() + std::to_string((instant - whole + 1s).count()).substr(1) + "Z";
}

Instant to_instant(const std::string& micros) { return Instant{Micros{std::stoll(micros)}}; }

Token to_token(std::string uuid) {
  std::erase(uuid, '-');
  Token token{};
  uuid.resize(2 * token.size());
  for (std::size_t index = 0; index < token.size(); ++index) {
    std::from_chars(uuid.data() + 2 * index, uuid.data() + 2 * index + 2, token[index], 16);
  }
  return token;
}

std::string to_uuid(const Token& token) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string uuid;
  for (const std::uint8_t byte : token) {
    uuid += {kDigits[byte / 16], kDigits[byte % 16]};
  }
  return uuid;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

Granted acquire_lease(Connection& registry, const Terms& terms, Instant clock,
                      std::optional<std::int32_t> claim) {
  const protocol::Result grant =
      registry.call(terms.may_shorten ? protocol::kAcquireAtMost : protocol::kAcquire,
                    {terms.holder, terms.node, terms.pool, terms.lease, terms.lanes,
                     to_timestamp(clock), host_name(), claim ? std::to_string(*claim) : Text{}});
  return {to_token(grant.text(1)), std::stoi(grant.text(0)), to_instant(grant.text(2)),
          to_instant(grant.text(3)), claim && grant.text(4) != grant.text(3)};
}

std::optional<Instant> renew_lease(Connection& registry, const Token& token, Beats& beats,
                                   Instant clock) {
  return beats.renew(std::random_device{}(), [&](const Beat& beat) {
    const std::string until =
        registry
            .call(protocol::kHeartbeat,
                  {to_uuid(token), to_timestamp(clock), std::to_string(beat.answered),
                   std::to_string(beat.sent), beat.is_repeat ? "true" : "false"})
            .text();
    return until.empty() ? std::nullopt : std::optional{to_instant(until)};
  });
}

void release_lease(Connection& registry, const Token& token, const Beat& beat,
                   std::optional<Instant> unused_from) {
  registry.query(registry.with_schema(protocol::kRelease),
                 {to_uuid(token), unused_from ? to_timestamp(*unused_from) : Text{},
                  std::to_string(beat.answered), std::to_string(beat.sent)});
}

Layout read_layout(Connection& registry) {
  const std::string text = registry.call(protocol::kIdentify).text();
  const Parsed<Layout> layout = parse_layout(text);
  if (!layout) {
    throw Error{"could not read the registry's layout \"" + text + '"', "22P02", layout.problem,
                "Use a program that is as new as the registry."};
  }
  return layout.value;
}

}  // namespace snowflake::client
