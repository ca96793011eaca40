#pragma once

// Between SQL text and the core's fixed-width forms.

#include "core/bits128.hpp"
#include "pg/server.hpp"

namespace snowflake {

// Raises an error that names the cause if the argument is no ULID.
Bits128 ulid_argument(FunctionCallInfo fcinfo, int position);

}  // namespace snowflake
