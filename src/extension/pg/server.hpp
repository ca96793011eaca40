#pragma once

// The way into PostgreSQL's headers, and the only place that knows its versions apart.
//
// ereport(ERROR) leaves by longjmp, so code that includes this keeps only trivially destructible
// objects alive across calls into the server.

// postgres.h redefines snprintf and others, which breaks standard headers that come after it.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

// All other symbols are hidden, since binding them slows every connection's first id. The server's
// headers define this so only from version 16 on.
#define PGDLLEXPORT __attribute__((visibility("default")))

extern "C" {
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_publication.h"
#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/guc_tables.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
}

#define SNOWFLAKE_HAS_DSM_REGISTRY (PG_VERSION_NUM >= 170000)
#define SNOWFLAKE_HAS_SHMEM_REQUEST_HOOK (PG_VERSION_NUM >= 150000)

// Defines a function that SQL can call.
#define SQL_FUNCTION(name)                  \
  extern "C" {                              \
  PGDLLEXPORT Datum name(PG_FUNCTION_ARGS); \
  PG_FUNCTION_INFO_V1(name);                \
  }                                         \
  extern "C" Datum name(PG_FUNCTION_ARGS)

namespace snowflake {

// Frees what the body allocates: the caller's memory context may last as long as its query.
template <typename Body>
pg_noinline auto in_scratch_memory(Body&& body) {
  MemoryContext scratch =
      AllocSetContextCreate(CurrentMemoryContext, "snowflake scratch", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  const auto result = body();
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
  return result;
}

inline void reserve_setting_prefix(const char* prefix) {
#if PG_VERSION_NUM >= 150000
  MarkGUCPrefixReserved(prefix);
#else
  EmitWarningsOnPlaceholders(prefix);
#endif
}

inline std::span<config_generic*> all_settings() {
#if PG_VERSION_NUM >= 160000
  int count = 0;
  config_generic** settings = get_guc_variables(&count);
  return {settings, static_cast<std::size_t>(count)};
#else
  return {get_guc_variables(), static_cast<std::size_t>(GetNumConfigOptions())};
#endif
}

// What pg_stat_activity shows for a wait. Before 17 every extension's wait is "Extension".
inline uint32 wait_event(const char* name) {
#if PG_VERSION_NUM >= 170000
  return WaitEventExtensionNew(name);
#else
  return PG_WAIT_EXTENSION;
#endif
}

// Whether some publication has every table of the schema.
inline bool is_published_whole(Oid schema) {
#if PG_VERSION_NUM >= 150000
  return GetAllTablesPublications() != NIL || GetSchemaPublications(schema) != NIL;
#else
  return GetAllTablesPublications() != NIL;
#endif
}

inline bool holds_lock(const LOCKTAG& tag, LOCKMODE mode) {
#if PG_VERSION_NUM >= 170000
  return LockHeldByMe(&tag, mode, false);
#else
  return LockHeldByMe(&tag, mode);
#endif
}

}  // namespace snowflake
