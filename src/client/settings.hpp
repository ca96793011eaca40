#pragma once

// What a client is opened with. Each function here throws Error 22023 for bad text.

#include <string_view>

#include "client/lease_calls.hpp"

namespace snowflake::client {

struct Settings {
  std::string conninfo;
  Terms terms;
  Text ordinal;  // a host's name, which is empty for this one's
  Micros wait = std::chrono::seconds{15};
  Micros clock_tolerance = Millis{5};
  bool lazy = false;  // no lease until the first id

  // Told when the lease starts to fail in a new way, and when it recovers.
  std::function<void(const std::string& news)> log = [](const std::string&) {};
  std::function<void()> log_recovery = [] {};

  // Sets one option. Only `ordinal` and `lazy` may lack a value.
  void set(std::string_view name, const Text& value);

  // Sets each option of a text such as "pool=1-9 holder='notes api'".
  void set_all(std::string_view options);

  // Checks the options against each other, and fills in the defaults.
  void complete();

  std::int32_t lanes() const;
};

// `name` is what an error calls the text.
std::int32_t to_count(std::string_view name, std::string_view text);
Micros to_duration(std::string_view name, std::string_view text);

// The first node id of the lanes that the number at the end of a host's name stands for.
std::string ordinal_node(const std::string& hostname, std::int32_t lanes);

}  // namespace snowflake::client
