// Making a connection.

#include "protocol/connection.hpp"

#include <cstdlib>
#include <utility>

#include "core/ascii.hpp"
#include "protocol/connection_string.hpp"

namespace snowflake::protocol {
namespace {

// Only the verbose message of a failed connection has its SQLSTATE, as in "FATAL:  28P01: ...".
Error connection_error(const PGconn* connection, const std::string& peer) {
  std::string detail{trim(PQerrorMessage(connection))};
  for (std::size_t at = 0; (at = detail.find("\nLOCATION:  ")) != std::string::npos;) {
    detail.erase(at, detail.find('\n', at + 1) - at);
  }
  const auto says = [&](const char* words) { return detail.find(words) != std::string::npos; };
  // PgBouncer gives 08P01 for every failure, also for a server that is down. It never translates.
  const bool rejected =
      PQconnectionNeedsPassword(connection) || says(":  28P01: ") || says(":  28000: ") ||
      (says(":  08P01: ") && (says("authentication failed") || says("login rejected")));
  return {"could not connect to the " + peer, rejected ? kLoginRejected : kCannotConnect, detail};
}

bool has_ended(PostgresPollingStatusType status) {
  return status == PGRES_POLLING_OK || status == PGRES_POLLING_FAILED;
}

}  // namespace

Connection::Connection(ConnectionSettings settings) : settings_(std::move(settings)) {
  for (auto& [keyword, value] : settings_.keywords) {
    if (keyword == "dbname" && value) {
      value = tidied(*value);
    }
  }
}

void Connection::open(Uptime deadline) {
  deadline_ = deadline;
  // A server that has closed the connection has left its last message, or the end of file, unread.
  if (!idle_ || await_file(PQsocket(connection_.get()), POLLIN, Micros{0})) {
    connect();
  }
}

void Connection::close() {
  connection_.reset();
  schema_.reset();
  idle_ = false;
}

void Connection::fail(Error error) {
  close();
  throw error;
}

void Connection::connect() {
  for (auto status = try_each_host(); status != PGRES_POLLING_OK; status = try_each_host()) {
    if (status != PGRES_POLLING_FAILED) {
      fail({std::string("could not connect to the ") + settings_.peer, kCannotConnect,
            std::string("The server at \"") + PQhost(connection_.get()) +
                "\" did not answer in time."});
    }
    const Micros left = time_left();
    const Text password = PQconnectionNeedsPassword(connection_.get()) && settings_.ask_password
                              ? std::exchange(settings_.ask_password, nullptr)()
                              : std::nullopt;
    if (!password) {
      fail(connection_error(connection_.get(), settings_.peer));
    }
    settings_.keywords.emplace_back("password", password);
    deadline_ = uptime() + left;
  }
  settings_.ask_password = nullptr;
  PQsetErrorVerbosity(connection_.get(), PQERRORS_DEFAULT);
  PQsetnonblocking(connection_.get(), 1);
  idle_ = true;
}

void Connection::start_connecting(const Keywords& defaults, const Keywords& overrides) {
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  for (const Keywords* list : {&defaults, &std::as_const(settings_.keywords), &overrides}) {
    for (const auto& [keyword, value] : *list) {
      keywords.push_back(keyword.c_str());
      values.push_back(value ? value->c_str() : nullptr);
    }
  }
  keywords.push_back(nullptr);
  values.push_back(nullptr);
  close();
  connection_.reset(PQconnectStartParams(keywords.data(), values.data(), 1));
  PQsetErrorVerbosity(connection_.get(), PQERRORS_VERBOSE);
  PQsetNoticeReceiver(connection_.get(), receive_notice, this);
}

// Only a connection that has been started knows the hosts of a service file or of the environment.
// So with several, the first start serves to list them. Each then gets its share of the time.
PostgresPollingStatusType Connection::try_each_host() {
  start_connecting();
  if (PQstatus(connection_.get()) == CONNECTION_BAD) {
    return PGRES_POLLING_FAILED;
  }
  const Hosts& hosts = hosts_.emplace(connection_.get());
  const std::chrono::seconds timeout{
      std::atoi(option_of(connection_.get(), "connect_timeout").c_str())};
  Keywords defaults;
  if (settings_.prefers_primary && hosts.has_several_servers() &&
      option_of(connection_.get(), "target_session_attrs") == "any") {
    defaults.emplace_back("target_session_attrs", "read-write");
  }
  for (auto untried = std::ssize(hosts);; --untried) {
    if (hosts.size() > 1 &&
        (first_host_ != 0 || !defaults.empty() || untried < std::ssize(hosts))) {
      start_connecting(defaults, hosts.starting_at(first_host_));
    }
    const Micros share =
        std::min<Micros>(time_left() / untried, timeout.count() > 0 ? timeout : kPatience);
    const PostgresPollingStatusType status = poll_until(uptime() + share);
    if (!has_ended(status)) {
      first_host_ = hosts.position_after(connection_.get());
    }
    if (has_ended(status) || untried == 1) {
      return status;
    }
  }
}

PostgresPollingStatusType Connection::poll_until(Uptime deadline) {
  PGconn* connection = connection_.get();
  PostgresPollingStatusType status =
      PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  while (!has_ended(status)) {
    const int events = status == PGRES_POLLING_READING ? POLLIN : POLLOUT;
    if (settings_.wait(PQsocket(connection), events, deadline - uptime())) {
      status = PQconnectPoll(connection);
    } else if (uptime() >= deadline) {
      break;
    }
  }
  return status;
}

}  // namespace snowflake::protocol
