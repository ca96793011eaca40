#pragma once

#include "core/layout.hpp"

struct PlannedStmt;

namespace snowflake {

void watch_generator_access();

// Whether the command makes a session forget its currval().
bool discards_sequences(const PlannedStmt& statement);

// The next id. Waits, or raises an error, if there can be none now.
Id next_id();

// The next id, in the middle of 2 * `margin` consecutive ids that nobody else gets. They must
// all fit in one tick. snowflake_currval() then gives it.
Id next_id_with_margin(std::int32_t margin);

}  // namespace snowflake
