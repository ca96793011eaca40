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
// Not every version has each setting, and a server on Windows refuses the last.
constexpr const char* kSettings = R"(DO $$
  DECLARE
    s record;
  BEGIN
    FOR s IN VALUES
      ('search_path', 'pg_catalog, pg_temp'), ('DateStyle', 'ISO'), ('extra_float_digits', '3'),
      ('array_nulls', 'on'), ('transform_null_equals', 'off'), ('default_tablespace', ''),
      ('standard_conforming_strings', 'on'), ('jit', 'off'), ('client_min_messages', 'warning'),
      ('default_transaction_isolation', 'read committed'), ('statement_timeout', '0'),
      ('lock_timeout', '0'), ('idle_session_timeout', '0'), ('transaction_timeout', '0'),
      ('idle_in_transaction_session_timeout', '0'), ('snowflake_adopt.online', 'on'),
      ('client_connection_check_interval', '500')
    LOOP
      BEGIN
        PERFORM pg_catalog.set_config(s.column1, s.column2, false);
      EXCEPTION WHEN undefined_object OR invalid_parameter_value THEN
        NULL;
      END;
    END LOOP;
  END $$)";

std::string backend_of(protocol::Connection& connection) {
  return connection.query("SELECT pg_catalog.pg_backend_pid()").text();
}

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
  if (settings.ask_password) {
    settings.ask_password = [this, ask = settings.ask_password] {
      return password_ ? password_ : password_ = ask();
    };
  }
  return settings;
}

Session::Session(const Options& options)
    : settings_(settings(options)), connection_(settings_), only_reads_(options.dry_run) {
  connection_.open(uptime() + protocol::kPatience);
  connection_.open(uptime() + kForever);
  if (only_reads_) {
    connection_.query("BEGIN ISOLATION LEVEL READ COMMITTED, READ ONLY");
  } else {
    refuse_pooler();
  }
  schemas_ = connection_.query("SELECT pg_catalog.current_schemas(true)").text();
  connection_.query(kSettings);
  if (!only_reads_) {
    take_turn();
  }
}

// A transaction pooler soon gives this connection another backend, or its backend to a second one.
void Session::refuse_pooler() {
  const std::string first = backend_of(connection_);
  protocol::Connection other(settings_);
  bool is_shared = false;
  try {
    other.open(uptime() + protocol::kPatience);
    for (int round = 0; round < 10 && !is_shared; ++round) {
      other.query("BEGIN");
      is_shared = backend_of(other) == first || backend_of(connection_) != first;
      other.query("COMMIT");
    }
  } catch (const Error&) {
    // A role or a pool may allow only one connection.
    is_shared = is_shared || backend_of(connection_) != first;
  }
  if (is_shared) {
    throw Error{
        "this connection goes through a transaction pooler, which would pass the run's settings "
        "and "
        "lock on to other clients. Connect directly, or through a pool in session mode."};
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
  return connection_.query(connection_.with_schema(sql), parameters);
}

Text Session::execute(const std::string& statement) {
  refusal_.reset();
  connection_.query(statement);
  return refusal_;
}

std::string Session::look_up(const std::string& name, const char* type) {
  query(only_reads_ ? "SAVEPOINT path" : "BEGIN");
  query(
      "SELECT set_config('search_path', string_agg(quote_ident(s), ','), true)"
      " FROM unnest($1::name[]) s",
      {schemas_});
  std::string oid =
      query(std::string("SELECT $1::pg_catalog.") + type + "::pg_catalog.oid", {name}).text();
  query(only_reads_ ? "ROLLBACK TO path" : "ROLLBACK");
  return oid;
}

}  // namespace snowflake::adopt
