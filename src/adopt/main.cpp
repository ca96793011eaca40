#include <algorithm>
#include <cstdio>
#include <set>

#include "adopt/conversion.hpp"
#include "adopt/output.hpp"

namespace snowflake::adopt {
namespace {

enum ExitStatus { kSuccess = 0, kFailure = 1, kBadUsage = 2 };

struct Choice {
  std::vector<std::string> oids;
  int skipped = 0;
};

// Every name is looked up first, so that a misspelt one stops the run before it changes anything.
Choice choose_tables(Session& session, const Options& options) {
  Choice choice;
  for (const std::string& name : options.tables) {
    choice.oids.push_back(session.look_up(name, "regclass"));
  }
  if (!options.schema) {
    return choice;
  }
  std::set<std::string> excluded;
  for (const std::string& name : options.exclude) {
    excluded.insert(session.look_up(name, "regclass"));
  }
  const Result rows = session.query(
      "SELECT relation::oid, * FROM snowflake_internal.online_tables($1::oid::regnamespace)",
      {session.look_up(*options.schema, "regnamespace")});
  for (int row = 0; row < rows.rows(); ++row) {
    const std::string framework = rows.text(3, row);
    std::string reason;
    if (excluded.contains(rows.text(0, row))) {
      reason = "it is excluded";
    } else if (rows.text(2, row) != "t") {
      reason = "its primary key has no generated integer of its own (--column names another key)";
    } else if (!framework.empty() && !options.abort) {
      reason = framework + " fixes the type of its key";
    }
    if (reason.empty()) {
      choice.oids.push_back(rows.text(0, row));
    } else {
      print("  skipped " + rows.text(1, row) + ": " + reason);
      ++choice.skipped;
    }
  }
  return choice;
}

int convert_all(const Options& options) {
  Converter converter(options);
  const Choice choice = choose_tables(converter.session(), options);
  const int chosen = static_cast<int>(choice.oids.size());
  int changed = 0;
  // The tables may belong to several conversions, and one plan undoes one of them.
  for (int more = chosen; more > 0; more = options.abort && !options.dry_run ? more : 0) {
    more = converter.convert(choice.oids);
    changed = std::min(changed + more, chosen);
  }
  print(std::to_string(changed) + (options.dry_run ? " would be " : " ") +
        (options.abort ? "aborted, " : "converted, ") + std::to_string(chosen - changed) +
        " with nothing to do, " + std::to_string(choice.skipped) + " skipped");
  return kSuccess;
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
