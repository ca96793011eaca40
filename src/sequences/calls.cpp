// The stand-ins that run in place of nextval(), currval(), lastval() and setval(). Each leaves to
// PostgreSQL's own function all that it can, so rights and errors are the usual ones.
//
// The server keeps lastval()'s sequence to itself, and identity columns change it with no function
// call. So each draw also advances a private sequence, the witness. While the real lastval() is the
// witness's value, the last draw is the latest.

#include "extension/functions/generate.hpp"
#include "sequences/mark.hpp"
#include "sequences/session.hpp"
#include "sequences/setval.hpp"

extern "C" {
#include "catalog/pg_class.h"
#include "commands/sequence.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace snowflake::sequences {
namespace {

struct LastDraw {
  Oid sequence = InvalidOid;
  std::int64_t witnessed = 0;
};

LastDraw last_draw;
Oid witness = InvalidOid;

pg_noinline void prepare_to_draw(Known& known, Oid stand_in) {
  const Oid role = GetUserId();
  if (pg_class_aclcheck(known.sequence, role, ACL_USAGE | ACL_UPDATE) != ACLCHECK_OK) {
    aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE, get_rel_name(known.sequence));
  }
  PreventCommandIfReadOnly("nextval()");
  if (!known.is_parked) {
    park(known.sequence);
    known.is_parked = true;
  }
  witness = get_relname_relid("witness", get_func_namespace(stand_in));
  known.allowed_role = role;
}

pg_noinline Id draw(Known& known, Oid stand_in) {
  if (unlikely(known.allowed_role != GetUserId() || XactReadOnly)) {
    prepare_to_draw(known, stand_in);
  }
  const Id id =
      next_id_with_margin(known.increment == 1 ? 0 : margin_for(known.sequence, known.increment));
  last_draw = {known.sequence, nextval_internal(witness, false)};
  known.current_value = known.last_drawn = id;
  return id;
}

// The server checks a function's own right once for each call in a statement.
Known* look_up_argument(FunctionCallInfo fcinfo, Oid real_function) {
  if (fcinfo->flinfo->fn_extra == nullptr) {
    check_may_execute(real_function);
  }
  Known* known = lock_and_look_up(PG_GETARG_OID(0));
  fcinfo->flinfo->fn_extra = known;
  return known;
}

[[noreturn]] void refuse_undefined_lastval() {
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("lastval is not yet defined in this session"));
}

// A real value that is the mark stands for the one that this session drew or set.
std::optional<std::int64_t> current_value(Oid sequence, std::int64_t real) {
  if (real != kMark) {
    return real;
  }
  const Known* known = find_known(sequence);
  return known != nullptr ? known->current_value : std::nullopt;
}

}  // namespace

SQL_FUNCTION(snowflake_sequences_nextval) {
  const Oid sequence = PG_GETARG_OID(0);
  auto* known = static_cast<Known*>(fcinfo->flinfo->fn_extra);
  if (unlikely(known == nullptr || known->locked_in != stretch || known->sequence != sequence)) {
    known = look_up_argument(fcinfo, F_NEXTVAL);
  }
  PG_RETURN_INT64(known != nullptr && known->is_snowflake ? draw(*known, fcinfo->flinfo->fn_oid)
                                                          : nextval_internal(sequence, true));
}

SQL_FUNCTION(snowflake_sequences_currval) {
  check_may_execute(F_CURRVAL);
  const Oid sequence = PG_GETARG_OID(0);
  const auto value = current_value(sequence, DatumGetInt64(currval_oid(fcinfo)));
  if (!value) {
    ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("currval of sequence \"%s\" is not yet defined in this session",
                   get_rel_name(sequence)));
  }
  PG_RETURN_INT64(*value);
}

SQL_FUNCTION(snowflake_sequences_lastval) {
  check_may_execute(F_LASTVAL);
  const std::int64_t real = DatumGetInt64(lastval(fcinfo));
  const Oid sequence = last_draw.sequence;
  if (real != kMark && (!OidIsValid(sequence) || real != last_draw.witnessed)) {
    PG_RETURN_INT64(real);
  }
  if (real == kMark || get_rel_relkind(sequence) != RELKIND_SEQUENCE) {
    refuse_undefined_lastval();
  }
  const auto value = current_value(
      sequence, DatumGetInt64(DirectFunctionCall1(currval_oid, ObjectIdGetDatum(sequence))));
  if (!value) {
    refuse_undefined_lastval();
  }
  PG_RETURN_INT64(*value);
}

SQL_FUNCTION(snowflake_sequences_setval) {
  const bool has_flag = PG_NARGS() == 3;
  Known* known =
      look_up_argument(fcinfo, has_flag ? F_SETVAL_REGCLASS_INT8_BOOL : F_SETVAL_REGCLASS_INT8);
  if (known == nullptr || !known->is_snowflake) {
    return has_flag ? setval3_oid(fcinfo) : setval_oid(fcinfo);
  }
  DirectFunctionCall2(setval_oid, PG_GETARG_DATUM(0), Int64GetDatum(kMark));
  const bool is_called = !has_flag || PG_GETARG_BOOL(2);
  move_past(known->sequence, PG_GETARG_INT64(1), is_called);
  if (is_called) {
    known->current_value = PG_GETARG_INT64(1);
  }
  return PG_GETARG_DATUM(1);
}

}  // namespace snowflake::sequences
