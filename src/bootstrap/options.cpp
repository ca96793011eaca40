#include "bootstrap/options.hpp"

#include <array>
#include <cstdlib>

#include "bootstrap/error.hpp"
#include "core/ascii.hpp"
#include "core/duration_text.hpp"
#include "core/ordinal.hpp"
#include "core/pool_text.hpp"

namespace snowflake::bootstrap {
namespace {

struct Flag {
  const char* name;
  Text Options::*value;
  int commands;
  int argument = required_argument;
};

constexpr int kAny = kClaim | kRun | kStatus | kRelease;

constexpr auto kFlags = std::to_array<Flag>({
    {"wait", &Options::wait_text, kAny},
    {"node", &Options::node, kClaim | kRun},
    {"pool", &Options::pool, kClaim | kRun},
    {"ordinal", &Options::ordinal, kClaim | kRun, optional_argument},
    {"registry", &Options::registry, kClaim | kRun},
    {"holder", &Options::holder, kClaim | kRun},
    {"lease", &Options::lease, kClaim | kRun},
    {"lanes", &Options::lanes, kClaim | kRun},
    {"layout", &Options::layout, kClaim},
    {"schema", &Options::schema, kClaim},
    {"accept-clock", &Options::accept_clock, kClaim, no_argument},
    {"standby-ok", &Options::standby_ok, kClaim | kStatus, no_argument},
    {"json", &Options::json, kStatus, no_argument},
});

Command command_named(std::string_view word) {
  for (const auto& [name, command] :
       {std::pair{"claim", kClaim}, {"run", kRun}, {"status", kStatus}, {"release", kRelease}}) {
    if (word == name) {
      return command;
    }
  }
  throw UsageError{"the command must be claim, run, status or release"};
}

// Flags may come before and after the command. The next word starts the program.
Options read_arguments(int argc, char** argv) {
  Options options;
  std::vector<program::Flag> flags = options.flags();
  for (const Flag& flag : kFlags) {
    flags.push_back({flag.name, program::into(options.*flag.value), flag.argument,
                     flag.value == &Options::registry});
  }
  const program::Request request =
      read_command_line(argc, argv, flags, [&](char** words, bool after_dashes) {
        if (options.command != kHelp) {
          options.program = words;
          return false;
        }
        options.command = command_named(after_dashes ? "--" : *words);
        return true;
      });
  if (request != program::Request::kRun) {
    return {.command = request == program::Request::kVersion ? kVersion : kHelp};
  }
  if (options.command == kHelp) {
    throw UsageError{"no command was given"};
  }
  return options;
}

void check_combination(const Options& options) {
  for (const Flag& flag : kFlags) {
    if (options.*flag.value && (flag.commands & options.command) == 0) {
      throw UsageError{std::string("--") + flag.name + " does not apply to this command"};
    }
  }
  if (options.command == kRun && options.program == nullptr) {
    throw UsageError{"run needs a program: snowflake-bootstrap run -- PROGRAM [ARGUMENT...]"};
  }
  if (options.command != kRun && options.program != nullptr) {
    throw UsageError{options.ordinal ? "too many arguments; a host's name goes in --ordinal=NAME"
                                     : "too many arguments"};
  }
  if (options.node && options.ordinal) {
    throw UsageError{"--node and --ordinal cannot be used together"};
  }
  if (options.command == kRun && options.registry && options.dbname) {
    throw UsageError{"--registry and --dbname both name the registry: give one"};
  }
}

int number_or(int fallback, const Text& text, const char* flag) {
  const std::optional<int> number = text ? whole_number<int>(*text) : fallback;
  if (!number) {
    throw UsageError{std::string(flag) + " takes a whole number, not \"" + *text + "\""};
  }
  return *number;
}

std::string as_range(const std::string& text) {
  const Parsed<PoolRange> pool = parse_pool(text);
  if (!pool) {
    throw UsageError{"--pool cannot be \"" + text + "\". " + pool.problem};
  }
  return pool.value.data();
}

Micros as_duration(const std::string& flag, const std::string& text) {
  const Parsed<Micros> length = parse_duration(text);
  if (!length) {
    throw UsageError{flag + " cannot be \"" + text + "\". " + length.problem + ' ' + length.hint};
  }
  return length.value;
}

void choose_registry(Options& options) {
  const char* variable = std::getenv("SNOWFLAKE_REGISTRY");
  if (!options.registry && variable != nullptr && (options.command & (kClaim | kRun)) != 0) {
    options.registry = variable;
  }
  if (options.registry && options.registry->empty()) {
    throw UsageError{"SNOWFLAKE_REGISTRY is empty: unset it to use the database's own registry"};
  }
  if (options.command == kRun && !options.dbname) {
    options.dbname = options.registry;
  }
  options.check();
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options options = read_arguments(argc, argv);
  if ((options.command & kAny) == 0) {
    return options;
  }
  check_combination(options);
  choose_registry(options);
  number_or(0, options.node, "--node");
  number_or(1, options.lanes, "--lanes");
  // The manual gives a bare number a meaning here, and nowhere else.
  const std::string wait = options.wait_text.value_or(options.command == kStatus ? "0" : "60");
  options.wait = as_duration("--wait", whole_number<int>(trim(wait)) ? wait + "s" : wait);
  if (options.lease) {
    options.lease = format_duration(as_duration("--lease", *options.lease)).data();
  }
  if (options.pool) {
    options.pool = as_range(*options.pool);
  }
  return options;
}

std::string Options::node_of(const std::string& hostname) const {
  const Parsed<std::int32_t> parsed = parse_ordinal(hostname);
  if (!parsed) {
    throw Error{"host name \"" + hostname + "\" has no ordinal\nDETAIL:  " + parsed.problem +
                "\nHINT:  Pass a name with --ordinal=NAME, or use --pool."};
  }
  return std::to_string(std::int64_t{parsed.value} * number_or(1, lanes, "--lanes"));
}

}  // namespace snowflake::bootstrap
