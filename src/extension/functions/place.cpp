// What tells this database from a copy of its files. src/schema/internal/lives.sql uses it.

#include <sys/stat.h>

#include "extension/pg/values.hpp"

extern "C" {
#include "storage/fd.h"
}

namespace snowflake {

// No copy of files keeps a file's inode and change time. A copy of the whole disk does, so the
// kernel's id for this boot counts too. Taking the original for a copy only costs some values.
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

}  // namespace snowflake
