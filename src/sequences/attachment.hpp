#pragma once

// The five rows of pg_proc. Each of PostgreSQL's sequence functions gets a planner support
// function, which puts a stand-in in its place. The server loads the library to ask it, so this
// needs no preloading and reaches open sessions.

namespace snowflake::sequences {

inline constexpr const char* kHelperSchema = "snowflake_sequences_internal";

// Both may be repeated.
void attach();
void detach();

}  // namespace snowflake::sequences
