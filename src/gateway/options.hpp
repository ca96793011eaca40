#pragma once

#include "client/settings.hpp"
#include "program/command_line.hpp"

namespace snowflake::gateway {

// The sets of routes that --routes chooses among.
enum Family {
  kLeafIds = 1,
  kLeafSegments = 2,
  kTinyId = 4,
  kOwnIds = 8,
  kOwnSegments = 16,
  kAll = 31
};

struct Options {
  program::Request request = program::Request::kRun;
  client::Settings client{.wait = std::chrono::seconds{2}};
  std::string host = "127.0.0.1";
  std::uint16_t port = 8080;
  client::Text tokens;
  int threads = 1;
  int max_connections = 4096;
  Micros idle_timeout = std::chrono::seconds{60};
  int families = kAll;

  bool needs_lease() const { return (families & (kLeafIds | kOwnIds)) != 0; }
};

// Throws protocol::Error. Blanks the connection string in argv, where `ps` would show it.
Options parse_options(int argc, char** argv);

extern const char* const kHelpText;

}  // namespace snowflake::gateway
