#pragma once

// Settings are read here and never through SQL: until the library is loaded, anyone can SET a
// placeholder of the same name.

#include "core/time.hpp"

namespace snowflake {

inline constexpr Micros kLongestLease = std::chrono::days{366};

enum class SequenceKind : std::uint8_t { kLocal, kSnowflake };

void define_settings();

bool auto_claim();
bool own_write();  // the sign by which the guard knows the extension's own code
Micros clock_tolerance();
Micros max_clock_skew();
Micros max_clock_jump();
Micros max_lease();
Micros wait_timeout();
int max_keepers();
SequenceKind default_sequence_kind();

}  // namespace snowflake
