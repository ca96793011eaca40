#include "gateway/options.hpp"

#include <sstream>
#include <thread>

#include "core/ascii.hpp"

namespace snowflake::gateway {

const char* const kHelpText =
    R"(snowflake-gateway serves ids and segments over HTTP, also on the routes of Leaf and TinyID.

Usage:
  snowflake-gateway --registry=CONNINFO [OPTION...]

The server:
      --registry=CONNINFO      the registry (default: $SNOWFLAKE_REGISTRY)
      --listen=[HOST:]PORT     where to listen (default: 127.0.0.1:8080); port 0 is any free one
      --tokens=FILE            lines of "TOKEN SEGMENT", which guard segments; SIGHUP reloads it
      --routes=LIST            which of leaf, tinyid and v1 to serve (default: all);
                               leaf-segments, v1-segments and tinyid need no lease
      --threads=COUNT          threads that answer requests (default: one a core, up to 4)
      --max-connections=COUNT  refuse connections beyond these (default: 4096)
      --idle-timeout=TIME      the time for a request to arrive, or a reply to leave (default: 60s)
      --wait=TIME              how long a request waits for the registry (default: 2s)

The lease:
      --node=ID                take this node id and no other
      --ordinal[=NAME]         take the number that ends a host's name, times the lanes
      --pool=FIRST-LAST        take any free node id of these
      --holder=NAME            the name that the registry records
      --lease=TIME             the length of the lease (default: 5min, or 10s for a pin)
      --lanes=COUNT            lease 2, 4, 8 ... consecutive node ids
      --clock-tolerance=TIME   the longest backward clock step that is waited out (default: 5ms)

Other options:
  -V, --version                show the version
  -?, --help                   show this help

A TIME has a unit, as in 500ms, 30s or 5min.

SIGTERM and SIGINT finish the requests in flight and release the lease. The exit status is then 0.
It is 1 for a failure to start, and 2 for wrong usage.
)";

namespace {

using client::Error;

int within(std::string_view name, const std::string& text, int least, int most) {
  const int number = client::to_count(name, text);
  if (number < least || number > most) {
    throw Error{std::string(name) + " must be from " + std::to_string(least) + " to " +
                std::to_string(most)};
  }
  return number;
}

void set_address(Options& options, const std::string& text) {
  const std::size_t colon = text.rfind(':');
  options.port = within("port in --listen", text.substr(colon + 1), 0, UINT16_MAX);
  if (colon != std::string::npos && colon > 0) {
    options.host = trim(std::string_view(text).substr(0, colon), "[] ");
  }
}

int families_named(std::string_view word) {
  constexpr auto kNames = std::to_array<std::pair<const char*, int>>({
      {"leaf", kLeafIds | kLeafSegments},
      {"leaf-segments", kLeafSegments},
      {"tinyid", kTinyId},
      {"v1", kOwnIds | kOwnSegments},
      {"v1-segments", kOwnSegments},
  });
  for (const auto& [name, families] : kNames) {
    if (same_word(word, name)) {
      return families;
    }
  }
  throw Error{
      "--routes takes leaf, leaf-segments, tinyid, v1 and v1-segments, with commas between them"};
}

void set_routes(Options& options, const std::string& text) {
  options.families = 0;
  std::istringstream list(text);
  for (std::string word; std::getline(list, word, ',');) {
    options.families |= families_named(trim(word));
  }
}

std::vector<program::Flag> flags_of(Options& options) {
  const auto with = [](auto store) {
    return [store](const client::Text& text) { store(text.value_or("")); };
  };
  using Value = const std::string&;
  std::vector<program::Flag> flags{
      {.name = "registry",
       .store = with([&](Value text) { options.client.conninfo = text; }),
       .is_secret = true},
      {"listen", with([&](Value text) { set_address(options, text); })},
      {"tokens", program::into(options.tokens)},
      {"routes", with([&](Value text) { set_routes(options, text); })},
      {"threads", with([&](Value text) { options.threads = within("--threads", text, 1, 256); })},
      {"max-connections", with([&](Value text) {
         options.max_connections = within("--max-connections", text, 1, 1'000'000);
       })},
      {"idle-timeout", with([&](Value text) {
         options.idle_timeout =
             std::max<Micros>(client::to_duration("--idle-timeout", text), Millis{100});
       })}};
  for (const char* name :
       {"wait", "node", "ordinal", "pool", "holder", "lease", "lanes", "clock-tolerance"}) {
    std::string option = name;
    std::ranges::replace(option, '-', '_');
    flags.push_back(
        {name, [&options, option](const client::Text& text) { options.client.set(option, text); },
         option == "ordinal" ? optional_argument : required_argument});
  }
  return flags;
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options options{.threads =
                      std::clamp<int>(static_cast<int>(std::thread::hardware_concurrency()), 1, 4)};
  try {
    options.request = read_command_line(argc, argv, flags_of(options), [](char**, bool) -> bool {
      throw Error{"too many arguments; quote a value that has spaces"};
    });
  } catch (const program::UsageError& error) {
    throw Error{error.message};
  }
  if (options.request != program::Request::kRun) {
    return options;
  }
  options.client.complete();
  // As a server's: the registry cuts it as the pool fills up, to 10 seconds for a pin.
  if (client::Terms& terms = options.client.terms; !terms.lease) {
    terms.lease = "5 min";
    terms.lanes = terms.lanes.value_or("1");
    terms.may_shorten = true;
  }
  if (options.client.conninfo.empty()) {
    throw Error{"no registry was given: use --registry or SNOWFLAKE_REGISTRY"};
  }
  return options;
}

}  // namespace snowflake::gateway
