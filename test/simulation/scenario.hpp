#pragma once

// One run: a random fleet, a storm of faults, and then a calm in which every server must recover.

#include "simulation/world.hpp"

namespace snowflake::simulation {

// Throws a Violation if a promise is broken.
Totals run_scenario(std::uint64_t seed, bool trace);

}  // namespace snowflake::simulation
