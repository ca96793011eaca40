#pragma once

#include <array>
#include <string_view>

#include "core/parsed.hpp"
#include "core/time.hpp"

namespace snowflake {

// Reads Unix milliseconds, or an ISO 8601 time with its offset. No setting affects the result.
Parsed<Millis> parse_epoch(std::string_view text);

// ISO 8601 in UTC, ending in NUL.
std::array<char, 64> format_epoch(Millis epoch);

}  // namespace snowflake
