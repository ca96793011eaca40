// What the registry's SQL functions need from C: settings and locks.

#include "extension/pg/breaches.hpp"
#include "extension/pg/catalog.hpp"
#include "extension/pg/server_settings.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/values.hpp"

extern "C" {
#include "access/xact.h"
}

namespace snowflake {
namespace {

void set_for_transaction(const char* name, const char* value) {
  set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

}  // namespace

SQL_FUNCTION(snowflake_auto_claim) { PG_RETURN_BOOL(auto_claim()); }

SQL_FUNCTION(snowflake_max_clock_skew) { return to_interval(max_clock_skew()); }

SQL_FUNCTION(snowflake_max_lease) { return to_interval(max_lease()); }

SQL_FUNCTION(snowflake_has_grants) { PG_RETURN_BOOL(read_row("node_registry").has_value()); }

// A claim must not wait behind another's uncommitted insert, and rows that do not exist yet cannot
// be locked. An advisory lock would do, but any user could take that.
SQL_FUNCTION(snowflake_try_lock) {
  LOCKTAG lock;
  SET_LOCKTAG_OBJECT(lock, MyDatabaseId, table_oid("node_registry"), PG_GETARG_INT32(1),
                     PG_GETARG_CHAR(0));
  PG_RETURN_BOOL(LockAcquire(&lock, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL);
}

// Makes this transaction's commit wait for the flush, and lets its client hear the warning that
// says a wait for a standby was cut short.
SQL_FUNCTION(snowflake_commit_durably) {
  // Every grant and heartbeat comes here before it writes, even if its table's guard is off.
  check_guards();
  if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF) {
    // A server that is set to wait for no standby has given up on failover without loss already.
    set_for_transaction("synchronous_commit", server_commits_asynchronously() ? "local" : "on");
  }
  if (client_min_messages > WARNING) {
    set_for_transaction("client_min_messages", "warning");
  }
  // In case the caller turns the setting off again.
  ForceSyncCommit();
  PG_RETURN_VOID();
}

}  // namespace snowflake
