#pragma once

#include "client/settings.hpp"
#include "program/command_line.hpp"

namespace snowflake::gateway {

// The sets of routes that --routes chooses among.
enum Family { kAlways = 0, kLeaf = 1, kTinyId = 2, kOwn = 4 };

struct Options {
  program::Request request = program::Request::kRun;
  client::Settings client{.wait = std::chrono::seconds{2}};
  std::string host = "127.0.0.1";
  std::uint16_t port = 8080;
  client::Text tokens;
  int threads = 1;
  int max_connections = 4096;
  Micros idle_timeout = std::chrono::seconds{60};
  int families = kLeaf | kTinyId | kOwn;
};

// Throws protocol::Error. Blanks the connection string in argv, where `ps` would show it.
Options parse_options(int argc, char** argv);

extern const char* const kHelpText;

}  // namespace snowflake::gateway
