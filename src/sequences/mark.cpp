#include "sequences/mark.hpp"

#include "extension/pg/layout_type.hpp"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_sequence.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake::sequences {

std::optional<Definition> definition_of(Oid sequence) {
  HeapTuple tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(sequence));
  if (tuple == nullptr) {
    return std::nullopt;
  }
  const auto* form = reinterpret_cast<Form_pg_sequence>(GETSTRUCT(tuple));
  Definition definition{form->seqincrement};
  if (form->seqmax == kMark) {
    definition.past = Past::from_minimum(form->seqmin);
  }
  ReleaseSysCache(tuple);
  return definition;
}

// A role that may draw need not have the right to call setval(). An error restores the user.
void park(Oid sequence) {
  Oid caller = InvalidOid;
  int security = 0;
  GetUserIdAndSecContext(&caller, &security);
  SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);
  DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), Int64GetDatum(kMark));
  SetUserIdAndSecContext(caller, security);
}

std::int32_t margin_for(Oid sequence, std::int64_t increment) {
  if (increment == 1) {
    return 0;
  }
  constexpr std::int64_t kLargest = INT32_MAX / 2;
  const Layout layout = current_layout();
  const std::int64_t most =
      layout.sequence_above_node
          ? 1
          : std::clamp<std::int64_t>((layout.max_sequence() + 1) / 2, 1, kLargest);
  if (increment < 1 || increment > most) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("sequence \"%s\" cannot give Snowflake ids with INCREMENT %lld",
                   get_rel_name(sequence), static_cast<long long>(increment)),
            errdetail("A block above each value, and one below it, must be consecutive ids of one "
                      "tick."),
            errhint("Under this layout, use an INCREMENT from 1 to %lld.",
                    static_cast<long long>(most)));
  }
  return static_cast<std::int32_t>(increment);
}

}  // namespace snowflake::sequences
