#include "extension/pg/catalog.hpp"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "executor/spi.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
}

namespace snowflake {
namespace {

std::optional<Installation> cached_installation;

Catalog catalog_of(std::string_view version) {
  if (version == SNOWFLAKE_VERSION) {
    return Catalog::kCurrent;
  }
  return version == "1.1" ? Catalog::kPrevious : Catalog::kOlder;
}

Oid find_function(Oid schema, const char* name, std::initializer_list<Oid> argument_types) {
  const oidvector* types =
      buildoidvector(argument_types.begin(), static_cast<int>(argument_types.size()));
  return GetSysCacheOid3(PROCNAMEARGSNSP, Anum_pg_proc_oid, CStringGetDatum(name),
                         PointerGetDatum(types), ObjectIdGetDatum(schema));
}

std::optional<Installation> scan_extensions() {
  Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
  ScanKeyData key;
  ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
              CStringGetDatum("snowflake"));
  SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, nullptr, 1, &key);
  std::optional<Installation> found;
  if (HeapTuple tuple = systable_getnext(scan)) {
    const auto* form = reinterpret_cast<Form_pg_extension>(GETSTRUCT(tuple));
    bool null = false;
    const Datum version =
        heap_getattr(tuple, Anum_pg_extension_extversion, RelationGetDescr(extensions), &null);
    found = {form->oid, form->extnamespace, HeapTupleHeaderGetXmin(tuple->t_data),
             catalog_of(TextDatumGetCString(version))};
  }
  systable_endscan(scan);
  table_close(extensions, AccessShareLock);
  return found;
}

}  // namespace

// pg_extension announces no changes, but its functions come and go with it.
void watch_installation() {
  CacheRegisterSyscacheCallback(
      PROCOID, [](Datum, int, uint32) { cached_installation.reset(); }, 0);
}

std::optional<Installation> find_installation() {
  if (!cached_installation) {
    cached_installation = scan_extensions();
  }
  return cached_installation;
}

Installation installation() {
  const std::optional<Installation> found = find_installation();
  if (!found) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("extension \"snowflake\" is not installed in this database"),
            errhint("Run CREATE EXTENSION snowflake."));
  }
  return *found;
}

void ask_for_update() {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("extension \"snowflake\" must be updated to version " SNOWFLAKE_VERSION),
          errdetail("Its library has that version, and this database has an earlier one."),
          errhint("As a superuser, run ALTER EXTENSION snowflake UPDATE."));
}

Oid table_oid(const char* name) {
  Oid table = get_relname_relid(name, installation().schema);
  // snowflake_set_schema() may have committed since the schema was looked up.
  if (!OidIsValid(table)) {
    cached_installation.reset();
    table = get_relname_relid(name, installation().schema);
  }
  if (!OidIsValid(table)) {
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
            errmsg("table \"%s\" of extension \"snowflake\" does not exist", name),
            errhint("If it was renamed or moved, undo that."));
  }
  return table;
}

Oid function_oid(const char* name, std::initializer_list<Oid> argument_types) {
  return find_function(installation().schema, name, argument_types);
}

Oid helper_oid(const char* name, std::initializer_list<Oid> argument_types) {
  return installation().catalog == Catalog::kCurrent
             ? find_function(get_namespace_oid(kPrivateSchema, true), name, argument_types)
             : function_oid(psprintf("_snowflake_%s", name), argument_types);
}

bool may_execute(Oid function) {
  return DatumGetBool(DirectFunctionCall2(has_function_privilege_id, ObjectIdGetDatum(function),
                                          CStringGetTextDatum("EXECUTE")));
}

Oid trusted_helper(const char* name, std::initializer_list<Oid> argument_types) {
  HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(helper_oid(name, argument_types)));
  if (tuple == nullptr) {
    return InvalidOid;
  }
  const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(tuple));
  const Oid found = function->proowner == BOOTSTRAP_SUPERUSERID ? function->oid : InvalidOid;
  ReleaseSysCache(tuple);
  return found;
}

bool has_locked(Oid table, LOCKMODE weakest) {
  LOCKTAG lock;
  SET_LOCKTAG_RELATION(lock, MyDatabaseId, table);
  for (LOCKMODE mode = weakest; mode <= AccessExclusiveLock; ++mode) {
    if (holds_lock(lock, mode)) {
      return true;
    }
  }
  return false;
}

std::optional<Datum> Row::operator[](const char* column) const {
  const int number = SPI_fnumber(type_, column);
  if (number <= 0) {
    elog(ERROR, "the snowflake library expects a column \"%s\"", column);
  }
  bool null = false;
  const Datum value = SPI_getbinval(tuple_, type_, number, &null);
  return null ? std::nullopt : std::optional{value};
}

const char* Row::text(const char* column) const {
  return (*this)[column] ? SPI_getvalue(tuple_, type_, SPI_fnumber(type_, column)) : nullptr;
}

bool Row::written_by_this_transaction() const {
  return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(tuple_->t_data));
}

std::optional<Row> read_row(const char* table, const char* key) {
  Relation relation = table_open(table_oid(table), AccessShareLock);
  ScanKeyData condition;
  Oid index = InvalidOid;
  if (key != nullptr) {
    ScanKeyInit(&condition, 1, BTEqualStrategyNumber, F_TEXTEQ, CStringGetTextDatum(key));
    index = table_oid(psprintf("%s_pkey", table));
  }
  // With no snapshot given, the scan of a table outside the catalogs takes a new one.
  SysScanDesc scan = systable_beginscan(relation, index, key != nullptr, nullptr,
                                        key != nullptr ? 1 : 0, &condition);
  std::optional<Row> row;
  if (HeapTuple tuple = systable_getnext(scan)) {
    row.emplace(heap_copytuple(tuple), CreateTupleDescCopy(RelationGetDescr(relation)));
  }
  systable_endscan(scan);
  table_close(relation, AccessShareLock);
  return row;
}

}  // namespace snowflake
