#pragma once

// psql's connection options, for the programs that take them.

#include "program/command_line.hpp"

namespace snowflake::program {

// A flag without an argument is an empty string if it was given.
struct PsqlOptions {
  Text dbname, host, port, username, no_password, password;

  // Those that store into this.
  std::vector<Flag> flags();

  // Throws UsageError if dbname is a connection string that libpq cannot read.
  void check() const;

  // How the flags and the environment say to connect. Asks for the password now if -W was given.
  protocol::ConnectionSettings settings(const char* program) const;
};

Text unless_set(const char* variable, const char* value);

}  // namespace snowflake::program
