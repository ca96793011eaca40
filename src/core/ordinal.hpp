#pragma once

#include <cstdint>
#include <string_view>

#include "core/parsed.hpp"

namespace snowflake {

// The number that a StatefulSet appends to a pod's name: 7 for "api-7" and "api-7.notes.svc".
Parsed<std::int32_t> parse_ordinal(std::string_view hostname);

}  // namespace snowflake
