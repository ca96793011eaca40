#pragma once

// The extension's objects, as pg_depend has them.

#include "extension/pg/server.hpp"

extern "C" {
#include "catalog/objectaddress.h"
}

namespace snowflake {

bool is_member(const ObjectAddress& object);

// The oids of its tables and views.
const List* member_relations();

// The oids of whatever those use, but for their schema, or the triggers, constraints and the like
// on them do.
const List* used_by_relations();

// Rises, from 1, whenever the definition of one of them may have changed.
std::uint64_t relation_changes();

}  // namespace snowflake
