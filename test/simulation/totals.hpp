#pragma once

// What the runs did. Up to the excuses, each must happen in a long series, or a part tests nothing.

#include <array>
#include <cstdint>

namespace snowflake::simulation {

enum Count : std::uint8_t {
  kIds,
  kSegmentValues,
  kSegmentRanges,
  kLeases,
  kLeasesLost,
  kFullTicks,
  kEndedWindows,
  kRollbacks,
  kLeaps,
  kClockSteps,
  kCrashes,
  kShutdowns,
  kRegistryCrashes,
  kClones,
  kClaims,
  kClaimsRolledBack,
  kPausedDraws,
  kMessagesLost,
  kMessagesLate,
  kMessagesRepeated,
  kCommitsInDoubt,
  kOrderExcusedByClock,
  kOrderExcusedByTwin,
  kCounts,
};

inline constexpr std::array<const char*, kCounts> kCountNames{
    "ids",
    "segment values",
    "segment ranges",
    "leases",
    "leases lost",
    "draws refused: tick full",
    "draws refused: window ended",
    "draws refused: clock went back",
    "clock leaps refused",
    "clock steps",
    "server crashes",
    "clean shutdowns",
    "registry crashes",
    "clones",
    "claims committed",
    "claims rolled back",
    "pauses inside a draw",
    "messages lost",
    "messages late",
    "messages repeated",
    "commits in doubt",
    "restarts out of order: clock stepped back within a heartbeat",
    "restarts out of order: clock stepped back, and a clone has the same name",
};

using Totals = std::array<std::int64_t, kCounts>;

}  // namespace snowflake::simulation
