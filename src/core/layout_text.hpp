#pragma once

#include <array>
#include <string_view>

#include "core/layout.hpp"
#include "core/parsed.hpp"

namespace snowflake {

// Reads a preset's name, or fields such as "time=41 node=10 sequence=12 epoch=0 tick=1ms".
Parsed<Layout> parse_layout(std::string_view text);

// The one spelling that each layout is written in, ending in NUL.
std::array<char, 192> format_layout(const Layout& layout);

}  // namespace snowflake
