#pragma once

// Connection strings as the tables store them. A FOR ALL TABLES publication sends every table, so
// they are encrypted, under a key that lives in a catalog: see native/conninfo_key.sql.

#include "extension/pg/server.hpp"

namespace snowflake {

// Null stays null. Before ALTER EXTENSION snowflake UPDATE there is no key, and nothing changes.
const char* encrypt_conninfo(const char* conninfo);

// Null, and what an earlier release stored, come back as they are. Empty if the key is gone.
std::optional<const char*> decrypt_conninfo(const char* stored);

// The same for the text[] of a segment's registries. Raises an error if the key has been removed.
std::span<const char*> decrypt_conninfos(Datum stored);

}  // namespace snowflake
