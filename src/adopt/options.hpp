#pragma once

#include <string>
#include <vector>

#include "program/psql_options.hpp"

namespace snowflake::adopt {

using protocol::Text;

// A flag without an argument is an empty string if it was given.
struct Options : program::PsqlOptions {
  Text dry_run, widen_only, force, abort, schema, column, move_columns, also_suggested;
  std::vector<std::string> also, accept, exclude, tables;
  Micros lock_timeout = std::chrono::milliseconds{250};
  Micros pause{0};
  program::Request request = program::Request::kRun;
};

// Throws program::UsageError.
Options parse_options(int argc, char** argv);

extern const char* const kHelpText;

}  // namespace snowflake::adopt
