#pragma once

// How the extension and every program talk to a server over libpq.

#include <libpq-fe.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "protocol/clocks.hpp"
#include "protocol/error.hpp"
#include "protocol/hosts.hpp"
#include "protocol/wait.hpp"

namespace snowflake::protocol {

// How long a server may keep silent before it is taken for gone.
inline constexpr Micros kPatience = std::chrono::seconds{5};

class Result {
 public:
  explicit Result(PGresult* result = nullptr) : result_(result, PQclear) {}

  PGresult* get() const { return result_.get(); }
  int rows() const { return PQntuples(get()); }
  bool empty() const { return rows() == 0; }
  int columns() const { return PQnfields(get()); }
  std::string name(int column) const { return PQfname(get(), column); }

  // Null for NULL.
  const char* cell(int row, int column) const {
    return PQgetisnull(get(), row, column) ? nullptr : PQgetvalue(get(), row, column);
  }

  // NULL, and a row that is not there, are the empty string.
  std::string text(int column = 0, int row = 0) const {
    return row < rows() ? PQgetvalue(get(), row, column) : "";
  }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

struct ConnectionSettings {
  Keywords keywords;
  const char* peer = "registry";  // what errors call the other end
  // Whether to pass over standbys when several servers are named, unless the keywords say
  // otherwise.
  bool prefers_primary = true;
  // As await_file. It may return early, and it may throw.
  std::function<bool(int socket, int events, Micros longest)> wait = await_file;
  std::function<void(const Error& notice)> on_notice{};
  // Asked at most once, and only before the first connection is made.
  std::function<Text()> ask_password{};
};

// A connection whose waits all end at a deadline. Failures throw Error, and close it.
class Connection {
 public:
  explicit Connection(ConnectionSettings settings);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // Sets the deadline for all that follows, and connects unless the connection is still good.
  void open(Uptime deadline);
  void close();
  bool is_idle() const { return idle_; }
  Micros time_left() const { return deadline_ - uptime(); }

  // Every parameter has the type text.
  Result query(const std::string& sql, const std::vector<Text>& parameters = {});

  // For a statement that commits. If its wait for a synchronous standby is cut short, the server
  // reports success although a failover may yet undo it. That throws kCommitInDoubt.
  Result commit(const std::string& sql, const std::vector<Text>& parameters = {});

  // Commits one of statements.hpp.
  Result call(const char* statement, const std::vector<Text>& parameters = {});

  // Starts a transaction that the server, too, gives up at the deadline.
  void begin(const std::string& mode);
  void set_local(const std::string& setting, const std::string& value);

  std::string quote(const std::string& identifier) const;

  // Whether either edition is installed.
  bool has_extension();
  // The statement with the extension's schema in place of each `@`.
  std::string with_schema(std::string_view sql);

 private:
  void connect();
  void start_connecting(const Keywords& defaults = {}, const Keywords& overrides = {});
  PostgresPollingStatusType try_each_host();
  PostgresPollingStatusType poll_until(Uptime deadline);
  Result next_result();
  [[noreturn]] void fail(Error error);
  [[noreturn]] void fail_query(std::string_view detail);
  static void receive_notice(void* self, const PGresult* notice);

  ConnectionSettings settings_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
  std::optional<Hosts> hosts_;
  std::size_t first_host_ = 0;  // follows the last one that kept silent
  Uptime deadline_;
  Text schema_;
  bool idle_ = false;  // false from the start of an exchange until its clean end
  bool wait_was_cut_short_ = false;
};

}  // namespace snowflake::protocol
