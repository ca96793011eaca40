// The event trigger that takes the layout from a restored schema: see native/dumped_layout.sql.

#include "extension/pg/catalog.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/spi.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "commands/event_trigger.h"
}

namespace snowflake {

SQL_FUNCTION(snowflake_restore_layout) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
    elog(ERROR, "restore_layout() must be called as an event trigger");
  }
  const auto& event = *reinterpret_cast<EventTriggerData*>(fcinfo->context);
  if (own_write() || !superuser() || !IsA(event.parsetree, CreateFunctionStmt) ||
      NameListToString(castNode(CreateFunctionStmt, event.parsetree)->funcname) !=
          std::string_view{"snowflake_internal.dumped_layout"}) {
    PG_RETURN_VOID();
  }
  // The one that is here makes way, or no dump would load into a database that has its layout.
  query_here(std::string_view{event.event} == "ddl_command_start"
                 ? "SELECT snowflake_internal.keep_layout(NULL::@.snowflake_layout)"
                 : "SELECT snowflake_internal.store_layout("
                   "snowflake_internal.dumped_layout()::@.snowflake_layout, false)");
  PG_RETURN_VOID();
}

}  // namespace snowflake
