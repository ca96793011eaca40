#include "adopt/options.hpp"

#include "core/duration_text.hpp"

namespace snowflake::adopt {
namespace {

using namespace std::chrono_literals;

auto onto(std::vector<std::string>& list) {
  return [&list](const Text& value) { list.push_back(value.value_or("")); };
}

auto into_time(const std::string& flag, Micros& time, Micros least) {
  return [flag, &time, least](const Text& value) {
    const std::string text = value.value_or("");
    const Parsed<Micros> parsed = parse_duration(text);
    if (!parsed) {
      throw program::UsageError{flag + "=" + text + ": " + parsed.problem + " " + parsed.hint};
    }
    if (parsed.value < least || parsed.value > 24h) {
      throw program::UsageError{flag + " takes a time " + (least > 0s ? "from 1ms " : "") +
                                "up to a day, not \"" + text + '"'};
    }
    time = parsed.value;
  };
}

}  // namespace

const char* const kHelpText =
    R"(snowflake-adopt moves tables to Snowflake ids while they are in use.

Usage:
  snowflake-adopt [OPTION...] TABLE...
  snowflake-adopt [OPTION...] --schema=NAME

Options:
      --schema=NAME            convert each table of the schema that has a generated key
      --exclude=TABLE          leave this table's key out of --schema; may be repeated
      --column=NAME            the key's column (default: the primary key's)
      --dry-run                show what would be done and what would break, and change nothing
      --also=TABLE.COLUMN      widen this column too; may be repeated
      --also-suggested         widen every column that seems to refer to a key
      --accept=NAME            go on past this obstacle; may be repeated
      --force                  go on past every obstacle that has a name
      --move-columns           let widened columns move to the end of their tables
      --widen-only             widen the columns, and leave the default alone
      --lock-timeout=INTERVAL  the longest that a wait for a lock holds up others (default: 250ms)
      --pause=INTERVAL         rest this long after each batch of the fill (default: 0)
      --abort                  remove the traces of a conversion that has not swapped yet
  -V, --version                show the version
  -?, --help                   show this help

The connection options are psql's, with defaults from the PG* variables:
  -d, --dbname  -h, --host  -p, --port  -U, --username  -w, --no-password  -W, --password

It can be stopped at any point, and goes on from there when it is run again. The exit status
is 0 for success, 1 for failure or an obstacle, and 2 for wrong usage.
)";

Options parse_options(int argc, char** argv) {
  using program::into;
  using program::UsageError;
  Options options;
  std::vector<program::Flag> flags = options.flags();
  flags.insert(flags.end(),
               {
                   {"also", onto(options.also)},
                   {"accept", onto(options.accept)},
                   {"exclude", onto(options.exclude)},
                   {"schema", into(options.schema)},
                   {"column", into(options.column)},
                   {"lock-timeout", into_time("--lock-timeout", options.lock_timeout, 1ms)},
                   {"pause", into_time("--pause", options.pause, 0s)},
                   {"also-suggested", into(options.also_suggested), no_argument},
                   {"move-columns", into(options.move_columns), no_argument},
                   {"dry-run", into(options.dry_run), no_argument},
                   {"widen-only", into(options.widen_only), no_argument},
                   {"force", into(options.force), no_argument},
                   {"abort", into(options.abort), no_argument},
               });
  options.request = read_command_line(argc, argv, flags, [&](char** words, bool after_dashes) {
    options.tables.insert(options.tables.end(), words, after_dashes ? argv + argc : words + 1);
    return !after_dashes;
  });
  if (options.request != program::Request::kRun) {
    return options;
  }
  if (options.tables.empty() != options.schema.has_value()) {
    throw UsageError{"name either tables or --schema"};
  }
  if (options.column && options.schema) {
    throw UsageError{"--column and --schema cannot be used together"};
  }
  if (!options.exclude.empty() && !options.schema) {
    throw UsageError{"--exclude needs --schema"};
  }
  options.check();
  return options;
}

}  // namespace snowflake::adopt
