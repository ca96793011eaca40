#pragma once

#include "extension/pg/server.hpp"

namespace snowflake {

// For the guard of a database that has not been updated. It asks for the update unless the write is
// that release's own, or an insert, as in a restore.
void check_write_before_update(uint32 trigger_event);

}  // namespace snowflake
