#pragma once

// <cctype> follows the locale, and these forms must read the same on every server.

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

namespace snowflake {

inline constexpr std::string_view kSpaces = " \t\r\n";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr char to_lower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

constexpr bool is_letter(char c) { return to_lower(c) >= 'a' && to_lower(c) <= 'z'; }

constexpr bool same_word(std::string_view a, std::string_view b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](char x, char y) { return to_lower(x) == to_lower(y); });
}

constexpr std::string_view trim(std::string_view text, std::string_view padding = kSpaces) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

// Nothing unless the whole text is a number that the type holds, from `least` on.
template <typename Integer>
std::optional<Integer> whole_number(std::string_view text, Integer least = 0) {
  Integer number = 0;
  const std::from_chars_result read =
      std::from_chars(text.data(), text.data() + text.size(), number);
  return read.ec == std::errc{} && read.ptr == text.data() + text.size() && number >= least
             ? std::optional{number}
             : std::nullopt;
}

}  // namespace snowflake
