#pragma once

// Included once by each target, which defines check_text().

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "core/ascii.hpp"
#include "core/parsed.hpp"

namespace snowflake {

void check_text(std::string_view text);

inline void require(bool holds, const char* property) {
  if (!holds) {
    std::fprintf(stderr, "does not hold: %s\n", property);
    std::abort();
  }
}

// Whether the text was accepted. A refusal is printed, so it must quote nothing but the text.
template <typename T>
bool accepted(const Parsed<T>& parsed, std::string_view text) {
  require(text.find(parsed.culprit) != std::string_view::npos, "the culprit is part of the text");
  return static_cast<bool>(parsed);
}

// Whether base 32 as typed differs from its own spelling only in ways that Crockford allows.
template <typename Text>
bool spells(std::string_view typed, const Text& form) {
  std::string plain{trim(typed)};
  std::erase(plain, '-');
  for (char& digit : plain) {
    const std::size_t alias = std::string_view{"oil"}.find(to_lower(digit));
    digit = alias == std::string_view::npos ? digit : "011"[alias];
  }
  return same_word(plain, {form.data(), form.size()});
}

}  // namespace snowflake

// NOLINTNEXTLINE(misc-definitions-in-headers): each target is a program of one source file
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  snowflake::check_text({reinterpret_cast<const char*>(data), size});
  return 0;
}
