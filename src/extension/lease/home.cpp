#include "extension/lease/home.hpp"

#include <sys/stat.h>

#include "extension/pg/spi.hpp"
#include "extension/pg/values.hpp"

extern "C" {
#include "storage/fd.h"
}

namespace snowflake {

// No copy of files keeps a file's inode and change time. A copy of the whole disk does, so the
// kernel's id for this boot counts too. Taking the original for a copy only costs its old node id.
SQL_FUNCTION(snowflake_this_place) {
  struct stat file {};
  stat("PG_VERSION", &file);
  std::array<char, 37> boot{};
  if (FILE* source = AllocateFile("/proc/sys/kernel/random/boot_id", "r")) {
    boot[fread(boot.data(), 1, boot.size() - 1, source)] = '\0';
    FreeFile(source);
  }
  PG_RETURN_TEXT_P(cstring_to_text(psprintf(
      "%s %s %s %s %u", boot.data(), to_text(static_cast<std::int64_t>(file.st_dev)),
      to_text(static_cast<std::int64_t>(file.st_ino)), to_text(file.st_ctime), MyDatabaseId)));
}

bool is_copy() {
  return query_here(
             "SELECT FROM @.snowflake_home h WHERE h.place = snowflake_internal.this_place()"
             " AND NOT EXISTS (SELECT FROM @.node_registry r WHERE r.claimed_at < h.since)")
             .count == 0;
}

void make_home_here() {
  query_here(
      "INSERT INTO @.snowflake_home AS h (place, since)"
      " VALUES (snowflake_internal.this_place(), '-infinity')"
      " ON CONFLICT (only_row) DO UPDATE SET place = excluded.place, since = excluded.since"
      " WHERE h IS DISTINCT FROM excluded");
}

}  // namespace snowflake
