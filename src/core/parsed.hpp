#pragma once

#include <string_view>

namespace snowflake {

// A value read from text, or why there is none.
template <typename T>
struct Parsed {
  T value{};
  const char* problem = nullptr;  // a whole sentence
  std::string_view culprit{};     // the part of the text that it is about, if any

  explicit operator bool() const { return problem == nullptr; }
};

}  // namespace snowflake
