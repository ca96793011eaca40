#pragma once

// Finding the extension in this database, and reading its small tables.

#include "extension/pg/server.hpp"

namespace snowflake {

// The library is replaced before ALTER EXTENSION snowflake UPDATE can run. A database of the
// previous release goes on making ids meanwhile, through what src/extension/previous keeps for it.
enum class Catalog : std::uint8_t { kCurrent, kPrevious, kOlder };

struct Installation {
  Oid extension = InvalidOid;
  Oid schema = InvalidOid;
  TransactionId written_by = InvalidTransactionId;
  Catalog catalog = Catalog::kCurrent;
};

inline constexpr const char* kPrivateSchema = "snowflake_internal";

void watch_installation();

std::optional<Installation> find_installation();

// Raises an error if the extension has been dropped.
Installation installation();

[[noreturn]] void ask_for_update();

Oid table_oid(const char* name);

// One of the extension's functions, or InvalidOid.
Oid function_oid(const char* name, std::initializer_list<Oid> argument_types);

// The same for a helper, which the previous release has under another name.
Oid helper_oid(const char* name, std::initializer_list<Oid> argument_types);

// For a planner support function, which replaces a call before the server has checked the right.
bool may_execute(Oid function);

// As helper_oid, but InvalidOid too if the function has passed to another owner.
Oid trusted_helper(const char* name, std::initializer_list<Oid> argument_types);

// Whether this transaction holds a lock on the table that is at least as strong.
bool has_locked(Oid table, LOCKMODE weakest);

// A copy of a row of one of the extension's tables.
class Row {
 public:
  Row(HeapTuple tuple, TupleDesc type) : tuple_(tuple), type_(type) {}

  std::optional<Datum> operator[](const char* column) const;

  // As the column's type prints it; null for NULL.
  const char* text(const char* column) const;

  bool written_by_this_transaction() const;

 private:
  HeapTuple tuple_;
  TupleDesc type_;
};

// Any row of the table, or the one whose primary key is the given text.
// It is the latest committed version, or this transaction's own, at any isolation level. Unlike SQL
// this needs no privilege, and works in a parallel query.
std::optional<Row> read_row(const char* table, const char* key = nullptr);

}  // namespace snowflake
