#include "core/ordinal.hpp"
#include "fuzz/fuzz.hpp"

void snowflake::check_text(std::string_view text) {
  const Parsed<std::int32_t> ordinal = parse_ordinal(text);
  if (accepted(ordinal, text)) {
    const std::string_view label = trim(text.substr(0, text.find('.')));
    require(ordinal.value >= 0 && label.ends_with(std::to_string(ordinal.value)),
            "the first label ends in the ordinal");
  }
}
