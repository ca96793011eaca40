#include "extension/pg/breaches.hpp"

#include "extension/pg/catalog.hpp"
#include "extension/pg/members.hpp"
#include "extension/pg/spi.hpp"

extern "C" {
#include "commands/extension.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace snowflake {
namespace {

// A change that arrives during a check leaves the two unequal.
std::uint64_t changes = 1;
std::uint64_t changes_checked = 0;

void watch_catalogs() {
  for (const int cache : {AUTHOID, PROCOID}) {
    CacheRegisterSyscacheCallback(
        cache, [](Datum, int, uint32) { ++changes; }, 0);
  }
}

// Not class 55, which a holder's heartbeat takes for a lost lease.
[[noreturn]] void refuse(const char* problem, const char* remedy) {
  ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
          errmsg("extension \"snowflake\" cannot trust its tables: %s", problem),
          errdetail("It grants nothing until that is mended."), errhint("%s", remedy));
}

}  // namespace

void check_guards() {
  if (changes_checked == changes + relation_changes()) {
    return;
  }
  static bool watching = false;
  if (!std::exchange(watching, true)) {
    watch_catalogs();
  }
  const std::uint64_t seen = changes + relation_changes();
  if (installation().catalog == Catalog::kOlder) {
    ask_for_update();
  }
  if (creating_extension) {
    return;
  }
  member_relations();
  if (!OidIsValid(trusted_helper("breaches", {}))) {
    refuse("function breaches() has changed its owner or name",
           "Give the extension's objects back to the superuser that initdb made.");
  }
  const Rows breaches = query_catalogs("SELECT problem, remedy FROM snowflake_internal.breaches()");
  if (breaches.count > 0) {
    refuse(breaches.text(0), breaches.text(1));
  }
  changes_checked = seen;
}

}  // namespace snowflake
