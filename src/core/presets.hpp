#pragma once

#include <array>
#include <string_view>

namespace snowflake {

struct Preset {
  std::string_view name;
  std::string_view fields;
  std::string_view description;
};

// Stored ids depend on these: a preset may be added, but never changed. The SQL includes
// the same file as an array literal, so it can have no comment and no last comma.
inline constexpr auto kPresets = std::to_array<Preset>({
#include "core/presets.inc"
});

}  // namespace snowflake
