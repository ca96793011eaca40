#pragma once

#include "adopt/options.hpp"

namespace snowflake::adopt {

using protocol::Error;
using protocol::Result;

// The program's connection. A real run keeps settings and a lock, and so refuses a transaction
// pooler. A dry run is one transaction that never commits, and leaves nothing behind.
class Session {
 public:
  explicit Session(const Options& options);

  // `@.` stands for the extension's schema.
  Result query(std::string_view sql, const std::vector<Text>& parameters = {});
  // For a statement that the server wrote, in which `@.` may be part of a name. Returns why it
  // could not have its locks, if it says so.
  Text execute(const std::string& statement);

  // The oid that a name of type regclass or regnamespace has on the user's own search path.
  std::string look_up(const std::string& name, const char* type);

  // That path, as an array of schemas.
  const std::string& schemas() const { return schemas_; }

 private:
  protocol::ConnectionSettings settings(const Options& options);
  void refuse_pooler();
  void take_turn();

  Text refusal_;
  Text password_;
  protocol::ConnectionSettings settings_;
  protocol::Connection connection_;
  bool only_reads_;
  std::string schemas_;
};

void nap(Micros duration);

}  // namespace snowflake::adopt
