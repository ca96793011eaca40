#pragma once

// How a sequence shows that it is of kind snowflake.
//
// Its MAXVALUE and START are the mark, and it is parked there: used up. So the kind goes wherever
// the sequence's definition goes, and PostgreSQL's own nextval() fails instead of giving a small
// number. MINVALUE keeps what the way back to local needs.

#include "extension/pg/server.hpp"

namespace snowflake::sequences {

// Dumps hold this value, so it can never change. snowflake_columns and the checkup know it too.
inline constexpr std::int64_t kMark = -9'000'000'000'000'000'002;

// What a sequence of kind snowflake was before.
struct Past {
  std::int64_t next_value = 1;
  bool was_identity = false;
  bool was_public = false;  // PUBLIC had USAGE

  static Past from_minimum(std::int64_t minimum) {
    const std::int64_t packed = kMark - minimum;
    return {packed / 4, (packed & 1) != 0, (packed & 2) != 0};
  }

  // The way back refuses a next value long before it reaches the limit here.
  std::int64_t to_minimum() const {
    constexpr std::int64_t kLimit = (kMark - INT64_MIN) / 4 - 1;
    return kMark - 4 * std::clamp<std::int64_t>(next_value, 1, kLimit) - (was_public ? 2 : 0) -
           (was_identity ? 1 : 0);
  }
};

struct Definition {
  std::int64_t increment = 1;
  std::optional<Past> past;  // empty if the kind is local
};

// Empty if the relation is no sequence.
std::optional<Definition> definition_of(Oid sequence);

// Uses up the value that a new or restarted sequence would give. The real currval() then gives the
// mark in this session.
void park(Oid sequence);

// How many ids to reserve from the one that is handed out, and as many below it: a client may take
// either block, and Hibernate 3 takes the lower. Raises an error if the layout has no such run.
std::int32_t margin_for(Oid sequence, std::int64_t increment);

}  // namespace snowflake::sequences
