#pragma once

// Running the extension's own SQL in this database.

#include "core/time.hpp"
#include "extension/pg/server.hpp"

namespace snowflake {

// Everything travels as text, and null stands for NULL.
using Parameters = std::initializer_list<const char*>;

struct Rows {
  std::int64_t count = 0;
  int columns = 0;
  const char** cells = nullptr;

  const char* text(int column, std::int64_t row = 0) const { return cells[row * columns + column]; }
  std::int64_t integer(int column, std::int64_t row = 0) const {
    return strtoll(text(column, row), nullptr, 10);
  }

  // For a column computed by _snowflake_micros(), which no DateStyle affects.
  Instant instant(int column, std::int64_t row = 0) const {
    return Instant{Micros{integer(column, row)}};
  }

  template <typename Cell>
  static Rows copy(MemoryContext context, std::int64_t count, int columns, Cell&& cell) {
    const std::int64_t size = count * columns;
    auto* cells = static_cast<const char**>(MemoryContextAllocHuge(context, size * sizeof(char*)));
    for (std::int64_t index = 0; index < size; ++index) {
      const char* value =
          cell(static_cast<int>(index / columns), static_cast<int>(index % columns));
      cells[index] = value != nullptr ? MemoryContextStrdup(context, value) : nullptr;
    }
    return {count, columns, cells};
  }
};

// Runs one statement, in which `@.` stands for the extension's schema, as part of the caller's
// transaction and with the rights of the extension's owner.
Rows query_here(const char* sql, Parameters parameters = {});

// The same for a query that touches none of the extension's tables. It sees the latest commits at
// any isolation level.
Rows query_catalogs(const char* sql);

// As query_here, but also while the tables cannot be trusted.
void repair_here(const char* sql, Parameters parameters);

// For a write that a transaction owes at commit, even if it has since been set READ ONLY.
template <typename Body>
void even_if_read_only(Body&& body) {
  const bool read_only = std::exchange(XactReadOnly, false);
  body();
  XactReadOnly = read_only;
}

}  // namespace snowflake
