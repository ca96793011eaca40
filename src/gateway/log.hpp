#pragma once

// The gateway's log, on the standard error: one line for each event, with a time and a level.

#include <string>
#include <string_view>

namespace snowflake::gateway {

// A warning is of a caller's mistake, and an error of what the operator must mend.
enum class Level { kInfo, kWarning, kError };

void log(Level level, std::string_view message);

// For what callers can cause. Each kind gets ten lines in ten seconds, and its next line counts
// those that were left out. Kinds are remembered, so no caller's text may be a part of one.
void log_limited(const std::string& kind, Level level, std::string_view message);

}  // namespace snowflake::gateway
