// Using a connection.

#include "core/ascii.hpp"
#include "protocol/connection.hpp"
#include "protocol/statements.hpp"

namespace snowflake::protocol {
namespace {

using namespace std::chrono_literals;

constexpr Oid kTextType = 25;

std::string field(const PGresult* result, int name) {
  const char* value = PQresultErrorField(result, name);
  return value != nullptr ? value : "";
}

Error error_of(const PGresult* result) {
  return {field(result, PG_DIAG_MESSAGE_PRIMARY), field(result, PG_DIAG_SQLSTATE),
          field(result, PG_DIAG_MESSAGE_DETAIL), field(result, PG_DIAG_MESSAGE_HINT)};
}

// The warning has no SQLSTATE of its own and its text is translated, so it is known by the function
// that sends it. If a proxy has dropped that name, any warning may be this one.
bool is_cut_short_wait(const PGresult* notice) {
  const std::string function = field(notice, PG_DIAG_SOURCE_FUNCTION);
  return field(notice, PG_DIAG_SEVERITY_NONLOCALIZED) == "WARNING" &&
         (function.empty() || function.starts_with("SyncRep"));
}

bool succeeded(const Result& result) {
  const ExecStatusType status = PQresultStatus(result.get());
  return status == PGRES_TUPLES_OK || status == PGRES_COMMAND_OK;
}

}  // namespace

void Connection::receive_notice(void* self, const PGresult* notice) {
  auto& connection = *static_cast<Connection*>(self);
  connection.wait_was_cut_short_ |= is_cut_short_wait(notice);
  if (connection.settings_.on_notice) {
    connection.settings_.on_notice(error_of(notice));
  }
}

void Connection::fail_query(std::string_view detail) {
  fail({std::string("could not query the ") + settings_.peer, kConnectionFailed,
        std::string(trim(detail))});
}

Result Connection::next_result() {
  PGconn* connection = connection_.get();
  while (PQisBusy(connection)) {
    if (time_left() <= 0s) {
      first_host_ = hosts_ ? hosts_->position_after(connection) : 0;
      fail_query("It did not answer in time.");
    }
    const int unsent = PQflush(connection);
    if (unsent >= 0) {
      settings_.wait(PQsocket(connection), POLLIN | (unsent > 0 ? POLLOUT : 0), time_left());
    }
    if (unsent < 0 || !PQconsumeInput(connection)) {
      fail_query(PQerrorMessage(connection));
    }
  }
  return Result{PQgetResult(connection)};
}

Result Connection::query(const std::string& sql, const std::vector<Text>& parameters) {
  std::vector<const char*> values(parameters.size());
  std::transform(parameters.begin(), parameters.end(), values.begin(),
                 [](const Text& value) { return value ? value->c_str() : nullptr; });
  const std::vector<Oid> types(values.size(), kTextType);
  idle_ = false;
  wait_was_cut_short_ = false;
  if (!PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()),
                         types.data(), values.data(), nullptr, nullptr, 0)) {
    fail_query(PQerrorMessage(connection_.get()));
  }
  // The rows come before the commit, which can still fail.
  Result result;
  for (Result next = next_result(); next.get() != nullptr; next = next_result()) {
    result = std::move(next);
    if (!succeeded(result)) {
      Error error = error_of(result.get());
      if ((error.is("42883") || error.is("3F000")) &&
          error.message.find("snowflake") != std::string::npos) {
        error.hint = std::string("The ") + settings_.peer +
                     " may have an earlier version. Run ALTER EXTENSION snowflake UPDATE there, or "
                     "this version's snowflake-plain.sql.";
      }
      error.sqlstate.size() == 5 ? fail(error) : fail_query(PQerrorMessage(connection_.get()));
    }
  }
  idle_ = true;
  return result;
}

Result Connection::commit(const std::string& sql, const std::vector<Text>& parameters) {
  Result result = query(sql, parameters);
  if (wait_was_cut_short_) {
    fail({std::string("could not confirm the commit in the ") + settings_.peer, kCommitInDoubt,
          "Its wait for a synchronous standby was cut short, so a failover may undo it."});
  }
  return result;
}

Result Connection::call(const char* statement, const std::vector<Text>& parameters) {
  return commit(with_schema(statement), parameters);
}

void Connection::begin(const std::string& mode) {
  query("BEGIN ISOLATION LEVEL READ COMMITTED " + mode);
  // A little early, so that the server's message arrives in time.
  const Millis timeout = std::chrono::floor<Millis>(time_left() - 250ms);
  set_local("statement_timeout", std::to_string(std::clamp<Millis>(timeout, 1ms, 24h).count()));
}

void Connection::set_local(const std::string& setting, const std::string& value) {
  query("SELECT pg_catalog.set_config($1, $2, true)", {setting, value});
}

std::string Connection::quote(const std::string& identifier) const {
  const std::unique_ptr<char, decltype(&PQfreemem)> quoted{
      PQescapeIdentifier(connection_.get(), identifier.data(), identifier.size()), PQfreemem};
  if (!quoted) {
    throw Error{std::string(trim(PQerrorMessage(connection_.get()))), "22021"};
  }
  return quoted.get();
}

bool Connection::has_extension() {
  if (!schema_) {
    const Result found = query(kFindSchema);
    if (found.rows() > 1) {
      fail({std::string("snowflake is installed twice in the ") + settings_.peer + "'s database",
            "55000",
            "Schemas " + quote(found.text(0, 0)) + " and " + quote(found.text(0, 1)) +
                " each have a registry, and both may grant the same node id.",
            "Remove the one that has granted nothing."});
    }
    schema_ = found.empty() ? Text{} : quote(found.text());
  }
  return schema_.has_value();
}

std::string Connection::with_schema(std::string_view sql) {
  if (!has_extension()) {
    throw Error{std::string(R"(extension "snowflake" is not installed in the )") + settings_.peer +
                    "'s database \"" + PQdb(connection_.get()) + "\"",
                "55000", "",
                "Check the database's name. Run CREATE EXTENSION snowflake there, or as its owner "
                "snowflake-plain.sql."};
  }
  std::string text;
  expand_schema(sql, schema_.value_or(""), [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace snowflake::protocol
