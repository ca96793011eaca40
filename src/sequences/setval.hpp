#pragma once

// What setval() and RESTART do to a sequence of kind snowflake, which has no place to move.

#include "extension/pg/server.hpp"

namespace snowflake::sequences {

// Sees to it that later values are above this one: ids on this server, and numbers after going back
// to local. Refuses a call that is meant to reserve a block, or that is far ahead of the ids.
void move_past(Oid sequence, std::int64_t value, bool is_called);

}  // namespace snowflake::sequences
