#pragma once

// Drawing from a source that the keeper cannot see yet, as a migration's transaction does.

#include "segments/source.hpp"

namespace snowflake {

// Exactly `count` values.
Range reserve_uncommitted(const Source& source, std::int64_t count);

}  // namespace snowflake
