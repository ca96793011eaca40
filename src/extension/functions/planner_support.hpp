#pragma once

#include "extension/pg/server.hpp"

extern "C" {
#include "nodes/supportnodes.h"
}

namespace snowflake {

// Whether the call is a default that COPY is preparing, and so may be handed over as stable.
bool may_use_stable_stand_in(const SupportRequestSimplify& request);

}  // namespace snowflake
