#pragma once

// What setval() and RESTART do to a sequence of kind snowflake, which has no place to move.

#include "extension/pg/server.hpp"

namespace snowflake::sequences {

// Every dump begins by turning check_function_bodies off.
bool is_restoring();

// Waits until this server's ids are above the value. Refuses a call that is meant to reserve a
// block, or that is far ahead of the ids.
void move_past(Oid sequence, std::int64_t value, bool is_called);

}  // namespace snowflake::sequences
