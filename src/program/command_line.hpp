#pragma once

// Reading a program's command line from a table of its flags.

#include <getopt.h>

#include <functional>
#include <string>
#include <vector>

#include "protocol/connection.hpp"

namespace snowflake::program {

using protocol::Text;

struct UsageError {
  std::string message;
};

struct Flag {
  const char* name;
  std::function<void(const Text&)> store;  // with nothing if the flag came without a value
  int argument = required_argument;
  bool is_secret = false;  // its value is blanked in argv, where `ps` would show it
  char letter = 0;         // only psql's options have one, and only they may be empty
};

// Stores the value, or an empty string for a flag that came without one.
inline auto into(Text& text) {
  return [&text](const Text& value) { text = value.value_or(""); };
}

enum class Request { kRun, kHelp, kVersion };

// Gets the rest of argv from a word that is no flag, and whether "--" came before it. Returns
// whether to go on after that word.
using TakeWord = std::function<bool(char** words, bool after_dashes)>;

// Throws UsageError. No message quotes a stray word, which may be a piece of a badly quoted
// connection string.
Request read_command_line(int argc, char** argv, const std::vector<Flag>& flags,
                          const TakeWord& take);

}  // namespace snowflake::program
