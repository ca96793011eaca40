#pragma once

// What this session knows of the sequences that it has called. It spares each call the look-ups.

#include "extension/pg/server.hpp"

namespace snowflake::sequences {

// Stays at one address for the rest of the session.
struct Known {
  Oid sequence = InvalidOid;
  std::uint64_t locked_in = 0;  // the stretch in which it was last locked and found current
  std::uint64_t read_at = 0;    // how many changes had been announced when it was read
  bool is_snowflake = false;

  // The rest is for kind snowflake.
  bool is_parked = false;
  std::int64_t increment = 1;
  std::int64_t left_at = 0;       // where it stopped counting
  Oid allowed_role = InvalidOid;  // one that was found to have the right to draw
  std::optional<std::int64_t> current_value;
  std::optional<std::int64_t> last_drawn;  // which setval() does not change
};

// Goes up when a transaction ends, and when anything in a Known may have changed.
inline std::uint64_t stretch = 1;

// Takes the lock that nextval() takes, so that the kind holds until the transaction ends. Null if
// the relation is no sequence.
Known* lock_and_look_up(Oid sequence);

// Null if this session has not looked the sequence up.
Known* find_known(Oid sequence);

// Raises the server's own error unless the current user may execute the function.
void check_may_execute(Oid function);

// Counts the announcements of changes to functions, roles and the sequences that are known.
std::uint64_t changes();

}  // namespace snowflake::sequences
