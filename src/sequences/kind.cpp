// snowflake_set_sequence_kind(). The checks are in sql/kind.sql. Whatever reads or alters the
// user's tables runs with the caller's rights, because it can run their owner's code.

#include "sequences/kind.hpp"

#include "extension/pg/clock.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/spi.hpp"
#include "extension/pg/values.hpp"
#include "sequences/mark.hpp"
#include "sequences/session.hpp"

extern "C" {
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
}

namespace snowflake::sequences {
namespace {

bool setting_kind = false;

struct Owner {
  Oid table = InvalidOid;
  int32 column = 0;
};

std::optional<Owner> owner_of(Oid sequence, DependencyType tie) {
  Owner owner;
  return sequenceIsOwned(sequence, tie, &owner.table, &owner.column) ? std::optional{owner}
                                                                     : std::nullopt;
}

const char* name_of(Oid relation) {
  return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)),
                                    get_rel_name(relation));
}

// Returns the first value, if the statement gives one.
const char* run(const char* statement) {
  if (SPI_execute(statement, false, 0) < 0) {
    elog(ERROR, "could not run %s", statement);
  }
  return SPI_tuptable != nullptr ? SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)
                                 : nullptr;
}

Definition checked_definition(Oid sequence) {
  const std::optional<Definition> definition = definition_of(sequence);
  char* name = get_rel_name(sequence);
  if (!definition) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("\"%s\" is not a sequence", name != nullptr ? name : to_text(sequence)),
            errhint("pg_get_serial_sequence('table', 'column') names a column's sequence."));
  }
  RangeVarCallbackOwnsRelation(makeRangeVar(nullptr, name, -1), sequence, InvalidOid, nullptr);
  return *definition;
}

// Some clients lock the table first and others the sequence. Waiting for one lock while holding
// another would make a deadlock, which may fail the client's insert.
void lock_all(Oid sequence, const std::optional<Owner>& owner) {
  List* relations = owner ? find_all_inheritors(owner->table, NoLock, nullptr) : NIL;
  relations = lappend_oid(relations, sequence);
  const auto mode = [&](Oid relation) {
    return relation == sequence ? ShareRowExclusiveLock : AccessExclusiveLock;
  };
  for (Oid awaited = linitial_oid(relations);;) {
    LockRelationOid(awaited, mode(awaited));
    int held = 0;
    while (held < list_length(relations) &&
           ConditionalLockRelationOid(list_nth_oid(relations, held),
                                      mode(list_nth_oid(relations, held)))) {
      ++held;
    }
    if (held == list_length(relations)) {
      return;
    }
    UnlockRelationOid(awaited, mode(awaited));
    awaited = list_nth_oid(relations, held);
    while (held-- > 0) {
      UnlockRelationOid(list_nth_oid(relations, held), mode(list_nth_oid(relations, held)));
    }
    CHECK_FOR_INTERRUPTS();
  }
}

// An identity calls no function, so it must become a serial. No command does that and keeps the
// sequence, with its rights and whatever else uses it. From 17 on, partitions share the identity.
void record_identity(Oid sequence, bool is_identity) {
  repair_here(
      "WITH tie AS ("
      "  UPDATE pg_depend SET deptype = CASE WHEN $2::bool THEN 'i' ELSE 'a' END"
      "  WHERE (classid, objid, refclassid) = ('pg_class'::regclass, $1::oid, 'pg_class'::regclass)"
      "    AND deptype IN ('a', 'i') RETURNING refobjid, refobjsubid)"
      " UPDATE pg_attribute a SET attidentity = CASE WHEN $2::bool THEN 'd' ELSE '' END"
      " FROM tie JOIN pg_attribute k ON (k.attrelid, k.attnum) = (refobjid, refobjsubid)"
      " WHERE a.attname = k.attname AND a.attrelid = ANY (k.attrelid || ARRAY("
      "  SELECT relid::oid FROM pg_partition_tree(k.attrelid)"
      "  WHERE current_setting('server_version_num')::int >= 170000))",
      {to_text(sequence), flag_text(is_identity)});
  CommandCounterIncrement();
}

// Only from 17 on do partitions share the identity. Any other child's default is its own.
void alter_column(const Owner& owner, const char* action) {
  const bool is_shared =
      PG_VERSION_NUM >= 170000 && get_rel_relkind(owner.table) == RELKIND_PARTITIONED_TABLE;
  run(psprintf(
      "ALTER TABLE %s %s ALTER %s %s", is_shared ? "" : "ONLY", name_of(owner.table),
      quote_identifier(get_attname(owner.table, static_cast<AttrNumber>(owner.column), false)),
      action));
}

void make_snowflake(Oid sequence, const Definition& definition) {
  margin_for(sequence, definition.increment);
  const char* name = name_of(sequence);
  const char* next_value =
      run(psprintf("SELECT snowflake_sequences_internal.check_for_snowflake(%u, %s)", sequence,
                   to_text(current_layout().ids_at(wall_clock()).first)));
  const std::optional<Owner> identity = owner_of(sequence, DEPENDENCY_INTERNAL);
  const Past past{strtoll(next_value, nullptr, 10), identity.has_value(),
                  pg_class_aclcheck(sequence, ACL_ID_PUBLIC, ACL_USAGE) == ACLCHECK_OK};
  if (identity) {
    record_identity(sequence, false);
    alter_column(*identity, psprintf("SET DEFAULT nextval(%s)", quote_literal_cstr(name)));
    // An identity asks no right of whoever inserts, and anyone may make an id.
    run(psprintf("GRANT USAGE ON SEQUENCE %s TO PUBLIC", name));
  }
  run(psprintf("ALTER SEQUENCE %s AS bigint NO CYCLE MINVALUE %s MAXVALUE %s START %s RESTART",
               name, to_text(past.to_minimum()), to_text(kMark), to_text(kMark)));
  park(sequence);
  // Or currval() would go back to an id from before the sequence was last local.
  if (Known* known = find_known(sequence)) {
    known->current_value.reset();
  }
}

// Triage takes the keys below old_keys_end() for a sequence's, unless a lease covers them.
const char* first_possible_id() {
  return query_here(
             "SELECT least(snowflake_internal.old_keys_end(l), @.snowflake_min_id(now(), l), ("
             "  SELECT @.snowflake_min_id(min(h.valid_from), l)"
             "  FROM snowflake_internal.leases_between(NULL, l, 0, f.max_node, f.epoch, now()) h))"
             " FROM @.snowflake_current_layout() l, @.snowflake_layout_limits(l) f")
      .text(0);
}

void make_local(Oid sequence, const Past& past) {
  const char* name = name_of(sequence);
  const char* limit = first_possible_id();
  const char* next_value =
      run(psprintf("SELECT snowflake_sequences_internal.check_for_local(%u, %s, %s)", sequence,
                   to_text(past.next_value), limit));
  run(psprintf("ALTER SEQUENCE %s MINVALUE 1 MAXVALUE %s START 1 RESTART %s", name,
               to_text(strtoll(limit, nullptr, 10) - 1), next_value));
  const std::optional<Owner> owner = owner_of(sequence, DEPENDENCY_AUTO);
  if (past.was_identity && owner &&
      run(psprintf("SELECT snowflake_sequences_internal.is_serial(%u)", sequence))[0] == 't') {
    alter_column(*owner, "DROP DEFAULT");
    record_identity(sequence, true);
    if (!past.was_public) {
      run(psprintf("REVOKE USAGE ON SEQUENCE %s FROM PUBLIC", name));
    }
  }
}

void set_kind(Oid sequence, SequenceKind kind) {
  const auto is_done = [&](const Definition& definition) {
    return definition.past.has_value() == (kind == SequenceKind::kSnowflake);
  };
  const Definition unlocked = checked_definition(sequence);
  if (is_done(unlocked)) {
    return;
  }
  const bool was_identity = unlocked.past && unlocked.past->was_identity;
  lock_all(sequence, owner_of(sequence, was_identity ? DEPENDENCY_AUTO : DEPENDENCY_INTERNAL));
  const Definition definition = checked_definition(sequence);
  if (is_done(definition)) {
    return;
  }
  SPI_connect();
  if (definition.past) {
    make_local(sequence, *definition.past);
  } else {
    make_snowflake(sequence, definition);
  }
  SPI_finish();
}

SequenceKind read_kind(const char* text) {
  if (text != nullptr && pg_strcasecmp(text, "local") == 0) {
    return SequenceKind::kLocal;
  }
  if (text == nullptr || pg_strcasecmp(text, "snowflake") != 0) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("\"%s\" is not a kind of sequence", text != nullptr ? excerpt(text) : "NULL"),
            errhint("The kinds are 'snowflake' and 'local'."));
  }
  return SequenceKind::kSnowflake;
}

}  // namespace

bool is_setting_kind() { return setting_kind; }

SQL_FUNCTION(snowflake_set_sequence_kind) {
  if (PG_ARGISNULL(0)) {
    ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("the sequence is NULL"),
            errhint("pg_get_serial_sequence() gives NULL for a column that owns no sequence."));
  }
  PreventCommandIfReadOnly("snowflake_set_sequence_kind()");
  const bool was_setting = std::exchange(setting_kind, true);
  PG_TRY();
  { set_kind(PG_GETARG_OID(0), read_kind(text_argument(fcinfo, 1))); }
  PG_FINALLY();
  { setting_kind = was_setting; }
  PG_END_TRY();
  PG_RETURN_VOID();
}

}  // namespace snowflake::sequences
