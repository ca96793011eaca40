#include "extension/pg/spi.hpp"

#include "extension/pg/breaches.hpp"
#include "extension/pg/catalog.hpp"
#include "protocol/statements.hpp"

extern "C" {
#include "catalog/pg_authid.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
}

namespace snowflake {
namespace {

const char* with_schema(const char* sql, const Installation& here) {
  const char* schema = quote_identifier(get_namespace_name(here.schema));
  if (here.catalog != Catalog::kCurrent) {
    sql = TextDatumGetCString(DirectFunctionCall3Coll(
        replace_text, C_COLLATION_OID, CStringGetTextDatum(sql),
        CStringGetTextDatum("snowflake_internal."), CStringGetTextDatum("@._snowflake_")));
  }
  StringInfoData text;
  initStringInfo(&text);
  protocol::expand_schema(sql, schema, [&](std::string_view piece) {
    appendBinaryStringInfo(&text, piece.data(), static_cast<int>(piece.size()));
  });
  return text.data;
}

Rows execute(const char* sql, Parameters parameters, bool read_only) {
  MemoryContext caller = CurrentMemoryContext;
  SPI_connect();
  const int count = static_cast<int>(parameters.size());
  auto* types = static_cast<Oid*>(palloc(count * sizeof(Oid)));
  auto* values = static_cast<Datum*>(palloc(count * sizeof(Datum)));
  auto* nulls = static_cast<char*>(palloc(count));
  for (int index = 0; index < count; ++index) {
    const char* value = parameters.begin()[index];
    types[index] = TEXTOID;
    values[index] = value != nullptr ? CStringGetTextDatum(value) : 0;
    nulls[index] = value != nullptr ? ' ' : 'n';
  }
  const int status = SPI_execute_with_args(sql, count, types, values, nulls, read_only, 0);
  if (status < 0) {
    elog(ERROR, "could not query the registry: %s", SPI_result_code_string(status));
  }
  Rows rows;
  if (const SPITupleTable* table = SPI_tuptable) {
    rows = Rows::copy(caller, static_cast<std::int64_t>(SPI_processed), table->tupdesc->natts,
                      [&](int row, int column) {
                        return SPI_getvalue(table->vals[row], table->tupdesc, column + 1);
                      });
  }
  SPI_finish();
  return rows;
}

// An error undoes the changes of user, settings and snapshot along with the (sub)transaction.
Rows execute_as_owner(const char* sql, Parameters parameters, bool reads_catalogs) {
  Oid caller = InvalidOid;
  int security = 0;
  GetUserIdAndSecContext(&caller, &security);
  SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);
  const int nesting = NewGUCNestLevel();
  for (const auto& [name, value] :
       {std::pair{"search_path", "pg_catalog, pg_temp"}, {"snowflake.own_write", "on"}}) {
    set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
  }
  PushActiveSnapshot(reads_catalogs ? GetLatestSnapshot() : GetTransactionSnapshot());

  const Rows rows = execute(with_schema(sql, installation()), parameters, reads_catalogs);

  PopActiveSnapshot();
  AtEOXact_GUC(true, nesting);
  SetUserIdAndSecContext(caller, security);
  return rows;
}

}  // namespace

Rows query_here(const char* sql, Parameters parameters) {
  check_guards();
  return execute_as_owner(sql, parameters, false);
}

Rows query_catalogs(const char* sql) { return execute_as_owner(sql, {}, true); }

void repair_here(const char* sql, Parameters parameters) {
  execute_as_owner(sql, parameters, false);
}

}  // namespace snowflake
