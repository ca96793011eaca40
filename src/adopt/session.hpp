#pragma once

#include "adopt/options.hpp"

namespace snowflake::adopt {

using protocol::Error;
using protocol::Result;

// The program's connection. It keeps settings and a lock, so no transaction pooler may be between.
class Session {
 public:
  explicit Session(const Options& options);

  // `@.` stands for the extension's schema. After an error, the next query connects again.
  Result query(std::string_view sql, const std::vector<Text>& parameters = {});
  // For a statement that the server wrote, in which `@.` may be part of a name. Returns why it
  // could not have its locks, if it says so.
  Text execute(const std::string& statement);

  // The oid that a name of type regclass or regnamespace has on the user's own search path.
  std::string look_up(const std::string& name, const char* type);

  // That path, as an array of schemas.
  const std::string& schemas() const { return schemas_; }

  // Throws program::UsageError unless the text is an interval between `least` and a day.
  Micros interval(const char* flag, const std::string& text, Micros least);

 private:
  protocol::ConnectionSettings settings(const Options& options);
  void connect();
  void take_turn();

  Text refusal_;
  protocol::Connection connection_;
  bool only_reads_;
  std::string schemas_;
};

void nap(Micros duration);

}  // namespace snowflake::adopt
