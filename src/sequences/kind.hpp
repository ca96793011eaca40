#pragma once

namespace snowflake::sequences {

// Whether the running command is one of snowflake_set_sequence_kind()'s own.
bool is_setting_kind();

}  // namespace snowflake::sequences
