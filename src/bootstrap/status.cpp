// The command status.

#include "bootstrap/commands.hpp"
#include "bootstrap/retry.hpp"

namespace snowflake::bootstrap {
namespace {

// The view's own columns follow these.
enum Column { kJson, kState };

Rows read_status(Connection& server) {
  server.begin("READ ONLY");
  server.set_local("search_path", "pg_catalog, pg_temp");
  // JavaScript would round an id that came as a number.
  Rows row = server.query(
      "SELECT to_jsonb(s) || jsonb_build_object('last_id', s.last_id::text), s.* FROM " +
      server.qualify("snowflake_status") + " s");
  server.query("COMMIT");
  return row;
}

// The keeper starts on demand, and a server that fails its health check gets no other demand.
void ask_for_id(Connection& server) {
  try {
    server.begin("READ ONLY");
    server.set_local("statement_timeout", "2s");
    server.query("SELECT " + server.qualify("snowflake_nextval") + "()");
    server.query("COMMIT");
  } catch (const Error& error) {
    say(error.is("57014") ? "could not get an id within 2 seconds" : error.message);
    server.open(uptime() + kPatience);
  }
}

void print_lines(const Rows& row) {
  for (int column = kState; column < row.columns(); ++column) {
    if (!row.text(column).empty()) {
      std::printf("%-18s %s\n", (row.name(column) + ":").c_str(), row.text(column).c_str());
    }
  }
}

}  // namespace

int status(const Options& options) {
  Connection server(options);
  const Rows row = keep_trying(server, options.wait, {}, [&] {
    Rows first = read_status(server);
    if (first.text(kState) != "idle" && first.text(kState) != "refusing") {
      return first;
    }
    ask_for_id(server);
    return read_status(server);
  });
  if (options.json) {
    std::puts(row.text(kJson).c_str());
  } else {
    print_lines(row);
  }
  const std::string state = row.text(kState);
  return state == "active" || (state == "standby" && options.standby_ok) ? kSuccess : kFailure;
}

}  // namespace snowflake::bootstrap
