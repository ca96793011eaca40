#pragma once

// Between SQL text and the core's fixed-width forms.

#include "core/bits128.hpp"
#include "pg/server.hpp"

namespace snowflake {

template <std::size_t width>
Datum text_datum(const std::array<char, width>& form) {
  return PointerGetDatum(cstring_to_text_with_len(form.data(), width));
}

// Raises an error that names the cause if the argument is no ULID.
Bits128 ulid_argument(FunctionCallInfo fcinfo, int position);

}  // namespace snowflake
