#pragma once

// The extension's objects, as pg_depend has them.

#include "extension/pg/server.hpp"

extern "C" {
#include "catalog/objectaddress.h"
#include "catalog/pg_depend.h"
}

namespace snowflake {

// Whether the test holds for any row that says what the object depends on, or what depends on it.
using DependencyTest = bool (*)(const FormData_pg_depend& row);
bool any_used_by(const ObjectAddress& object, DependencyTest test);
bool any_user_of(const ObjectAddress& object, DependencyTest test);

bool is_member(const ObjectAddress& object);

// The oids of its tables and views.
const List* member_relations();

// The oids of whatever those use, but for their schema, or the triggers, constraints and the like
// on them do.
const List* used_by_relations();

// Rises, from 1, whenever the definition of one of them may have changed.
std::uint64_t relation_changes();

}  // namespace snowflake
