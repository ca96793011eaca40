// The command status.

#include "bootstrap/commands.hpp"
#include "bootstrap/retry.hpp"

namespace snowflake::bootstrap {
namespace {

// The view's own columns follow these.
enum Column { kJson, kState };

Result read_status(Connection& server) {
  server.begin("READ ONLY");
  server.set_local("search_path", "pg_catalog, pg_temp");
  // JavaScript would round an id that came as a number.
  Result row =
      server.query(server.with_schema("SELECT to_jsonb(s) || jsonb_build_object('last_id', "
                                      "s.last_id::text), s.* FROM @.snowflake_status s"));
  server.query("COMMIT");
  return row;
}

// The keeper starts on demand, and a server that fails its health check gets no other demand.
void ask_for_id(Connection& server) {
  try {
    server.begin("READ ONLY");
    server.set_local("statement_timeout", "2s");
    server.query(server.with_schema("SELECT @.snowflake_nextval()"));
    server.query("COMMIT");
  } catch (const Error& error) {
    say(error.is("57014") ? "could not get an id within 2 seconds" : error.text());
    server.open(uptime() + kPatience);
  }
}

enum Finding { kSeverity, kProblem, kRemedy, kAllAsJson };

// A checkup that fails says nothing of the health.
Result run_checkup(Connection& server) {
  try {
    server.open(uptime() + kPatience);
    server.begin("READ ONLY");
    server.set_local("search_path", "pg_catalog, pg_temp");
    Result findings = server.query(
        server.with_schema("SELECT c.*, jsonb_agg(c) OVER () FROM @.snowflake_checkup() c"));
    server.query("COMMIT");
    return findings;
  } catch (const Error& error) {
    say("could not run the checkup: " + error.text());
    return Result{};
  }
}

void print_json(const Result& row, const Result& findings) {
  std::string object = row.text(kJson);
  object.pop_back();
  std::printf("%s, \"checkup\": %s}\n", object.c_str(),
              findings.empty() ? "[]" : findings.cell(0, kAllAsJson));
}

void print_lines(const Result& row, const Result& findings) {
  for (int column = kState; column < row.columns(); ++column) {
    if (!row.text(column).empty()) {
      std::printf("%-18s %s\n", (row.name(column) + ":").c_str(), row.text(column).c_str());
    }
  }
  for (int finding = 0; finding < findings.rows(); ++finding) {
    std::printf("\n%s: %s\nremedy: %s\n", findings.cell(finding, kSeverity),
                findings.cell(finding, kProblem), findings.cell(finding, kRemedy));
  }
}

}  // namespace

int status(const Options& options) {
  Connection server(connection_settings(options));
  const Result row = keep_trying(server, options.wait, {}, [&] {
    Result first = read_status(server);
    if (first.text(kState) != "idle" && first.text(kState) != "refusing") {
      return first;
    }
    ask_for_id(server);
    return read_status(server);
  });
  const Result findings = run_checkup(server);
  if (options.json) {
    print_json(row, findings);
  } else {
    print_lines(row, findings);
  }
  const std::string state = row.text(kState);
  return state == "active" || (state == "standby" && options.standby_ok) ? kSuccess : kFailure;
}

}  // namespace snowflake::bootstrap
