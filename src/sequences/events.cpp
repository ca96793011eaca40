// The event triggers. Other people's DDL pays for whatever they do, so they look at the command
// itself, and run SQL only if it may have made a key.

#include "extension/pg/catalog.hpp"
#include "extension/pg/settings.hpp"
#include "extension/pg/spi.hpp"
#include "extension/pg/values.hpp"
#include "sequences/attachment.hpp"
#include "sequences/kind.hpp"
#include "sequences/mark.hpp"
#include "sequences/setval.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/syscache.h"
}

namespace snowflake::sequences {
namespace {

Node* command_of(FunctionCallInfo fcinfo) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
    elog(ERROR, "this function must be called as an event trigger");
  }
  return reinterpret_cast<EventTriggerData*>(fcinfo->context)->parsetree;
}

template <typename Element, typename Test>
bool any_of(const List* list, Test&& test) {
  for (int index = 0; index < list_length(list); ++index) {
    if (test(static_cast<Element*>(list_nth(list, index)))) {
      return true;
    }
  }
  return false;
}

bool is_option(const DefElem* option, std::string_view name) { return option->defname == name; }

bool removes_mark(DefElem* option) {
  return (is_option(option, "maxvalue") &&
          (option->arg == nullptr || defGetInt64(option) != kMark)) ||
         is_option(option, "minvalue") || (is_option(option, "cycle") && defGetBoolean(option));
}

// A restart is taken as setval() is, so that scripts that reset test data go on.
void keep_mark(AlterSeqStmt& command) {
  const Oid sequence =
      RangeVarGetRelidExtended(command.sequence, ShareRowExclusiveLock, RVR_MISSING_OK,
                               RangeVarCallbackOwnsRelation, nullptr);
  const std::optional<Definition> definition = definition_of(sequence);
  if (!definition || !definition->past) {
    return;
  }
  for (int index = list_length(command.options) - 1; index >= 0; --index) {
    auto* option = list_nth_node(DefElem, command.options, index);
    if (removes_mark(option)) {
      ereport(
          ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("cannot change the bounds of sequence \"%s\"", command.sequence->relname),
          errdetail("They mark it as of kind snowflake, and keep it from giving small numbers."),
          errhint("First call snowflake_set_sequence_kind() with 'local'."));
    }
    if (is_option(option, "increment")) {
      margin_for(sequence, defGetInt64(option));
    }
    if (is_option(option, "restart") && option->arg != nullptr) {
      move_past(sequence, defGetInt64(option), false);
    }
    // In place: a new list would be freed with the trigger's memory, before the command runs.
    if (is_option(option, "restart") || is_option(option, "start")) {
      command.options = list_delete_nth_cell(command.options, index);
    }
  }
}

// If so, the command either drops this extension or fails, which undoes the detaching.
bool drops_extension(Node* command) {
  if (IsA(command, DropStmt) && castNode(DropStmt, command)->removeType == OBJECT_SCHEMA &&
      castNode(DropStmt, command)->behavior != DROP_CASCADE) {
    return false;
  }
  const Rows homes = query_catalogs(
      "SELECT e.extname, n.nspname, e.extowner, n.nspowner FROM pg_extension e"
      " JOIN pg_namespace n ON n.oid = e.extnamespace"
      " WHERE e.extname IN ('snowflake', 'snowflake_sequences')");
  const auto is_ours = [&](int column, const char* text) {
    return same_text(text, homes.text(column, 0)) || same_text(text, homes.text(column, 1));
  };
  if (IsA(command, DropOwnedStmt)) {
    return any_of<RoleSpec>(castNode(DropOwnedStmt, command)->roles, [&](const RoleSpec* role) {
      const char* owner = to_text(get_rolespec_oid(role, false));
      return is_ours(2, owner) || is_ours(3, owner);
    });
  }
  const auto* drop = castNode(DropStmt, command);
  return any_of<Node>(drop->objects, [&](Node* name) {
    return is_ours(drop->removeType == OBJECT_EXTENSION ? 0 : 1, strVal(name));
  });
}

// One that TRUNCATE has restarted would give its one value to the real nextval().
void park_all() {
  repair_here(
      "SELECT setval(q.seqrelid, q.seqmax) FROM pg_sequence q JOIN pg_class c ON c.oid = q.seqrelid"
      " WHERE q.seqmax = $1::int8 AND NOT pg_is_other_temp_schema(c.relnamespace)",
      {to_text(kMark)});
}

// As in a dump of the schema alone.
void park_if_marked(const CreateSeqStmt& command) {
  if (any_of<DefElem>(command.options, [](DefElem* option) {
        return is_option(option, "maxvalue") && !removes_mark(option);
      })) {
    const Oid sequence = RangeVarGetRelid(command.sequence, NoLock, true);
    if (const auto definition = definition_of(sequence); definition && definition->past) {
      park(sequence);
    }
  }
}

// Whether any sequence has been made or altered during the client's statement. The answer holds for
// all of it, because other event triggers may run commands of their own before ours is called.
bool has_sequence_changed() {
  static std::optional<TimestampTz> changed_in;
  if (!changed_in) {
    changed_in = GetCurrentStatementStartTimestamp();
    CacheRegisterSyscacheCallback(
        SEQRELID, [](Datum, int, uint32) { changed_in = GetCurrentStatementStartTimestamp(); }, 0);
  }
  return changed_in == GetCurrentStatementStartTimestamp();
}

bool adds_primary_key(const AlterTableCmd* step) {
  return step->subtype == AT_AddConstraint && IsA(step->def, Constraint) &&
         castNode(Constraint, step->def)->contype == CONSTR_PRIMARY;
}

// The columns of the steps of one type, as an SQL array.
const char* columns_named_by(const List* steps, AlterTableType type) {
  const char* names = "";
  for (int index = 0; index < list_length(steps); ++index) {
    const auto* step = list_nth_node(AlterTableCmd, steps, index);
    if (step->subtype == type) {
      const char* name =
          type == AT_AddColumn ? castNode(ColumnDef, step->def)->colname : step->name;
      names = psprintf("%s%s%s", names, *names != '\0' ? ", " : "", quote_literal_cstr(name));
    }
  }
  return psprintf("ARRAY[%s]::pg_catalog.name[]", names);
}

void run_each_result(const char* query) {
  SPI_connect();
  SPI_execute(query, false, 0);
  const SPITupleTable* statements = SPI_tuptable;
  for (std::uint64_t row = 0; row < statements->numvals; ++row) {
    SPI_execute(SPI_getvalue(statements->vals[row], statements->tupdesc, 1), false, 0);
  }
  SPI_finish();
}

void give_new_keys_their_kind(Node* command) {
  const List* steps = NIL;
  bool makes_columns = IsA(command, CreateStmt) || IsA(command, CreateSchemaStmt);
  bool makes_primary_key = false;
  if (IsA(command, AlterTableStmt)) {
    steps = castNode(AlterTableStmt, command)->cmds;
    makes_primary_key = any_of<AlterTableCmd>(steps, adds_primary_key);
    makes_columns = any_of<AlterTableCmd>(
        steps, [](const AlterTableCmd* step) { return step->subtype == AT_AddColumn; });
  } else if (IsA(command, AlterSeqStmt) &&
             !any_of<DefElem>(castNode(AlterSeqStmt, command)->options, [](const DefElem* option) {
               return is_option(option, "owned_by");
             })) {
    return;
  }
  if (has_sequence_changed() || makes_primary_key) {
    // A column that gets an identity has a new sequence too, but its rows' keys must stay.
    run_each_result(psprintf("SELECT %s.convert_new_keys(%s, %s, %s, %s, %s, %s)", kHelperSchema,
                             flag_text(makes_columns), columns_named_by(steps, AT_AddColumn),
                             columns_named_by(steps, AT_AddIdentity), flag_text(makes_primary_key),
                             flag_text(IsA(command, AlterSeqStmt)), flag_text(is_restoring())));
  }
}

}  // namespace

SQL_FUNCTION(snowflake_sequences_before_ddl) {
  Node* command = command_of(fcinfo);
  if (IsA(command, AlterSeqStmt)) {
    if (!is_setting_kind()) {
      keep_mark(*castNode(AlterSeqStmt, command));
    }
  } else if ((IsA(command, DropStmt) || IsA(command, DropOwnedStmt)) && drops_extension(command)) {
    park_all();
    detach();
  }
  PG_RETURN_VOID();
}

SQL_FUNCTION(snowflake_sequences_after_ddl) {
  Node* command = command_of(fcinfo);
  // pg_upgrade starts from a fresh pg_proc. It restores this trigger after the functions, and then
  // fires it by making it a member of the extension.
  if (IsBinaryUpgrade) {
    attach();
  } else if (!is_setting_kind() && !IsA(command, AlterExtensionContentsStmt)) {
    if (IsA(command, CreateSeqStmt)) {
      park_if_marked(*castNode(CreateSeqStmt, command));
    }
    if (default_sequence_kind() == SequenceKind::kSnowflake && !creating_extension) {
      give_new_keys_their_kind(command);
    }
  }
  PG_RETURN_VOID();
}

}  // namespace snowflake::sequences
