#pragma once

#include <array>
#include <string_view>

#include "core/parsed.hpp"
#include "core/time.hpp"

namespace snowflake {

// Reads a length of time: "500ms", "1.5 s", "2 seconds", "1h 30min", "1 day 02:00:00" or "PT30S".
// What it accepts means the same to an interval and to a setting of the server. A number other than
// zero needs a unit, and "m" is none. Every problem comes with a hint. snowflake_configure reads
// the same forms, and test/vectors/durations.tsv holds both to that.
Parsed<Micros> parse_duration(std::string_view text);

// Seconds, as an interval reads them under any setting, ending in NUL.
std::array<char, 32> format_duration(Micros length);

}  // namespace snowflake
