#include <cstdio>

#include "adopt/conversion.hpp"
#include "adopt/output.hpp"

namespace snowflake::adopt {
namespace {

enum ExitStatus { kSuccess = 0, kFailure = 1, kBadUsage = 2 };

struct Table {
  std::string oid, name;
  bool has_generated_key = true;
};

// Every name is looked up first, so that a misspelt one stops the run before it changes anything.
std::vector<Table> choose_tables(Session& session, const Options& options) {
  std::vector<Table> tables;
  for (const std::string& name : options.tables) {
    const std::string oid = session.look_up(name, "regclass");
    tables.push_back({oid, session.query("SELECT $1::oid::regclass", {oid}).text()});
  }
  if (options.schema) {
    const Result rows = session.query(
        "SELECT relation::oid, * FROM snowflake_internal.online_tables($1::oid::regnamespace)",
        {session.look_up(*options.schema, "regnamespace")});
    for (int row = 0; row < rows.rows(); ++row) {
      tables.push_back({rows.text(0, row), rows.text(1, row), rows.text(2, row) == "t"});
    }
  }
  return tables;
}

int convert_all(const Options& options) {
  Converter converter(options);
  const std::vector<Table> tables = choose_tables(converter.session(), options);
  int changed = 0;
  int unchanged = 0;
  int skipped = 0;
  std::string failed;
  for (const Table& table : tables) {
    print(table.name);
    if (!table.has_generated_key) {
      print("  skipped: it has no generated integer key of its own");
      ++skipped;
      continue;
    }
    try {
      ++(converter.convert(table.oid) ? changed : unchanged);
    } catch (const Error& error) {
      complain(table.name + ": " + error.text());
      if (error.is("08") || error.is("57")) {
        throw Error{"stopped. Run it again to go on from here."};
      }
      failed += (failed.empty() ? "" : ", ") + table.name;
    }
  }
  const char* verb = options.abort ? "aborted" : "converted";
  print(std::to_string(changed) + (options.dry_run ? " would be " : " ") + verb + ", " +
        std::to_string(unchanged) + " with nothing to do, " + std::to_string(skipped) +
        " skipped, " + (failed.empty() ? "none failed" : "and these failed: " + failed));
  std::string sequences;
  for (const std::string& name : converter.old_sequences()) {
    sequences += (sequences.empty() ? "" : ", ") + name;
  }
  if (!sequences.empty()) {
    print("Once nothing calls them: DROP SEQUENCE " + sequences + ";");
  }
  return failed.empty() ? kSuccess : kFailure;
}

}  // namespace
}  // namespace snowflake::adopt

int main(int argc, char** argv) {
  using namespace snowflake::adopt;
  using snowflake::program::Request;
  try {
    const Options options = parse_options(argc, argv);
    if (options.request != Request::kRun) {
      std::fputs(
          options.request == Request::kHelp ? kHelpText : "snowflake-adopt " SNOWFLAKE_VERSION "\n",
          stdout);
      return kSuccess;
    }
    return convert_all(options);
  } catch (const snowflake::program::UsageError& error) {
    complain(error.message + "\nTry \"snowflake-adopt --help\".");
    return kBadUsage;
  } catch (const Error& error) {
    complain(error.text());
    return kFailure;
  }
}
