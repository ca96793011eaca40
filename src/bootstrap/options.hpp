#pragma once

#include <optional>
#include <string>

#include "core/time.hpp"
#include "program/psql_options.hpp"

namespace snowflake::bootstrap {

using protocol::Text;

enum Command { kHelp = 0, kClaim = 1, kRun = 2, kStatus = 4, kRelease = 8, kVersion = 16 };

// A flag without an argument is an empty string if it was given.
struct Options : program::PsqlOptions {
  Command command = kHelp;
  Text node, pool, ordinal, registry, holder, lease, lanes;
  Text layout, schema, accept_clock, standby_ok, json;
  Text wait_text;
  Micros wait{};
  char** program = nullptr;  // ends with a null pointer

  // The node id that a host's name pins.
  std::string node_of(const std::string& hostname) const;
};

// Throws UsageError. Blanks the connection strings in argv, where `ps` would show them.
Options parse_options(int argc, char** argv);

extern const char* const kHelpText;

}  // namespace snowflake::bootstrap
