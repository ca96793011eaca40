#include "adopt/session.hpp"

#include <thread>

#include "adopt/output.hpp"

namespace snowflake::adopt {
namespace {

using namespace std::chrono_literals;

// Building an index can take days.
constexpr Micros kForever = 24h * 365;

// The first of these are snowflake_adopt()'s own. A role's timeouts would end a build or a pause.
// Without the last, a server would go on building an index for a program that has been killed.
constexpr const char* kSettings = R"(
  SELECT pg_catalog.set_config(name, value, false) FROM (VALUES
    ('search_path', 'pg_catalog, pg_temp'), ('DateStyle', 'ISO'), ('extra_float_digits', '3'),
    ('array_nulls', 'on'), ('transform_null_equals', 'off'), ('default_tablespace', ''),
    ('standard_conforming_strings', 'on'), ('jit', 'off'), ('client_min_messages', 'warning'),
    ('default_transaction_isolation', 'read committed'), ('statement_timeout', '0'),
    ('lock_timeout', '0'), ('idle_session_timeout', '0'), ('snowflake_adopt.online', 'on'),
    ('client_connection_check_interval', '500')
  ) s(name, value))";

}  // namespace

void nap(Micros duration) { std::this_thread::sleep_for(duration); }

protocol::ConnectionSettings Session::settings(const Options& options) {
  protocol::ConnectionSettings settings = options.settings("snowflake-adopt");
  settings.on_notice = [this, print = settings.on_notice](const Error& notice) {
    if (notice.is("55P03")) {
      refusal_ = notice.message;
    } else {
      print(notice);
    }
  };
  return settings;
}

Session::Session(const Options& options)
    : connection_(settings(options)), only_reads_(options.dry_run) {
  connect();
}

void Session::connect() {
  connection_.open(uptime() + protocol::kPatience);
  connection_.open(uptime() + kForever);
  schemas_ = connection_.query("SELECT pg_catalog.current_schemas(true)").text();
  connection_.query(kSettings);
  if (!only_reads_) {
    take_turn();
  }
}

// It polls, because a statement that waited would hold a snapshot, for which the other run's
// CREATE INDEX CONCURRENTLY would wait in turn.
void Session::take_turn() {
  for (bool has_said = false;
       connection_.query("SELECT pg_try_advisory_lock(hashtext('snowflake-adopt'), 0)").text() !=
       "t";
       has_said = true) {
    if (!has_said) {
      print("waiting for another snowflake-adopt in this database");
    }
    nap(100ms);
  }
}

Result Session::query(std::string_view sql, const std::vector<Text>& parameters) {
  if (!connection_.is_idle()) {
    connect();
  }
  return connection_.query(connection_.with_schema(sql), parameters);
}

Text Session::execute(const std::string& statement) {
  refusal_.reset();
  connection_.query(statement);
  return refusal_;
}

std::string Session::look_up(const std::string& name, const char* type) {
  query("BEGIN");
  query(
      "SELECT set_config('search_path', string_agg(quote_ident(s), ','), true)"
      " FROM unnest($1::name[]) s",
      {schemas_});
  std::string oid =
      query(std::string("SELECT $1::pg_catalog.") + type + "::pg_catalog.oid", {name}).text();
  query("COMMIT");
  return oid;
}

Micros Session::interval(const char* flag, const std::string& text, Micros least) {
  try {
    const Micros value{std::stoll(
        query("SELECT (1e6 * date_part('epoch', $1::interval))::bigint", {text}).text())};
    if (value >= least && value <= 24h) {
      return value;
    }
  } catch (const Error& error) {
    if (!error.is("22")) {
      throw;
    }
  }
  throw program::UsageError{std::string(flag) + " takes a time such as 200ms or 1s, " +
                            (least > 0s ? "from 1ms " : "") + "up to a day, not \"" + text + '"'};
}

}  // namespace snowflake::adopt
