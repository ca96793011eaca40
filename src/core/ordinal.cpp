#include "core/ordinal.hpp"

#include <algorithm>
#include <charconv>

#include "core/ascii.hpp"

namespace snowflake {

Parsed<std::int32_t> parse_ordinal(std::string_view hostname) {
  // A number in the domain is shared by all its hosts, so only the first label counts.
  const std::string_view label = trim(hostname.substr(0, hostname.find('.')));
  const std::size_t hyphen = label.rfind('-');
  const bool has_name = hyphen != std::string_view::npos && hyphen > 0;
  const std::string_view digits = label.substr(has_name ? hyphen + 1 : label.size());
  if (digits.empty() || !std::all_of(digits.begin(), digits.end(), is_digit)) {
    return {.problem = "Up to its first dot, it must be a name, a hyphen and a number.",
            .culprit = label};
  }
  std::int32_t ordinal = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), ordinal).ec != std::errc{}) {
    return {.problem = "Its number is above 2147483647.", .culprit = digits};
  }
  return {ordinal};
}

}  // namespace snowflake
