// The event triggers. Other people's DDL pays for whatever they do, so this only asks whether a
// command touched the extension. after_ddl() in src/schema/native/guard.sql sees to those that did.

#include "extension/pg/catalog.hpp"
#include "extension/pg/members.hpp"
#include "extension/pg/spi.hpp"
#include "extension/pg/values.hpp"

extern "C" {
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "commands/event_trigger.h"
#include "commands/extension.h"
#include "utils/catcache.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
}

namespace snowflake {
namespace {

template <typename Test>
bool any_of_our_relations(Test&& test) {
  const List* relations = member_relations();
  for (int index = 0; index < list_length(relations); ++index) {
    if (test(list_nth_oid(relations, index))) {
      return true;
    }
  }
  return false;
}

// Whatever alters a table, or puts anything on it, takes such a lock and announces a change. The
// lock alone lasts for the rest of a long migration, and the announcement may be another session's.
bool changes_a_table() {
  static std::uint64_t changes_seen = 0;
  return std::exchange(changes_seen, relation_changes()) != relation_changes() &&
         any_of_our_relations(
             [](Oid table) { return has_locked(table, ShareUpdateExclusiveLock); });
}

bool is_subscribed(Oid relation) {
  CatCList* subscriptions = SearchSysCacheList1(SUBSCRIPTIONRELMAP, ObjectIdGetDatum(relation));
  const bool found = subscriptions->n_members > 0;
  ReleaseSysCacheList(subscriptions);
  return found;
}

// A new owner could change what the extension runs as a superuser.
bool matters_who_owns(const ObjectAddress& object) {
  return is_member(object) || list_member_oid(used_by_relations(), object.objectId);
}

// A role may create an object in a schema that the usual look-up would deny it.
ObjectAddress table_named(const RangeVar* name) {
  return {RelationRelationId,
          name->schemaname != nullptr
              ? get_relname_relid(name->relname, get_namespace_oid(name->schemaname, true))
              : RelnameGetRelid(name->relname)};
}

ObjectAddress type_named(List* qualified) {
  char* schema = nullptr;
  char* name = nullptr;
  DeconstructQualifiedName(qualified, &schema, &name);
  return {TypeRelationId,
          schema != nullptr ? GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(name),
                                              get_namespace_oid(schema, true))
                            : TypenameGetTypid(name)};
}

ObjectAddress object_of(const AlterOwnerStmt& statement) {
  if (statement.objectType == OBJECT_TYPE || statement.objectType == OBJECT_DOMAIN) {
    return type_named(castNode(List, statement.object));
  }
  Relation unused = nullptr;
  return get_object_address(statement.objectType, statement.object, &unused, AccessShareLock, true);
}

bool gives_away_what_we_use(const AlterTableStmt& statement) {
  for (int index = 0; index < list_length(statement.cmds); ++index) {
    if (list_nth_node(AlterTableCmd, statement.cmds, index)->subtype == AT_ChangeOwner) {
      return matters_who_owns(table_named(statement.relation));
    }
  }
  return false;
}

// A constraint trigger is attached to the table after FROM too, under the weakest lock.
bool is_trigger_from_our_table(Node* command) {
  const RangeVar* from =
      IsA(command, CreateTrigStmt) ? castNode(CreateTrigStmt, command)->constrrel : nullptr;
  return from != nullptr && is_member(table_named(from));
}

bool has_trigger_from_our_table(const CreateSchemaStmt& statement) {
  for (int index = 0; index < list_length(statement.schemaElts); ++index) {
    if (is_trigger_from_our_table(static_cast<Node*>(list_nth(statement.schemaElts, index)))) {
      return true;
    }
  }
  return false;
}

bool touches_extension(Node* command) {
  if (changes_a_table()) {
    return true;
  }
  switch (nodeTag(command)) {
    case T_CreateTrigStmt:
      return is_trigger_from_our_table(command);
    case T_CreateSchemaStmt:
      return has_trigger_from_our_table(*castNode(CreateSchemaStmt, command));
    case T_AlterTableStmt:
      return gives_away_what_we_use(*castNode(AlterTableStmt, command));
    case T_AlterOwnerStmt:
      return matters_who_owns(object_of(*castNode(AlterOwnerStmt, command)));
    case T_RenameStmt:
      return castNode(RenameStmt, command)->renameType == OBJECT_SCHEMA &&
             get_namespace_oid(castNode(RenameStmt, command)->newname, true) ==
                 installation().schema;
    case T_AlterExtensionContentsStmt:
      return strcmp(castNode(AlterExtensionContentsStmt, command)->extname, "snowflake") == 0;
    case T_CreatePublicationStmt:
    case T_AlterPublicationStmt:
      return is_published_whole(installation().schema);
    case T_CreateSubscriptionStmt:
    case T_AlterSubscriptionStmt:
      return any_of_our_relations(is_subscribed);
    default:
      return false;
  }
}

}  // namespace

SQL_FUNCTION(snowflake_guard_ddl) {
  if (!CALLED_AS_EVENT_TRIGGER(fcinfo)) {
    elog(ERROR, "the guard must be called as an event trigger");
  }
  const auto& event = *reinterpret_cast<EventTriggerData*>(fcinfo->context);
  if (!OidIsValid(get_namespace_oid(kPrivateSchema, true))) {
    ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
            errmsg("cannot rename the private schema of extension \"snowflake\""),
            errhint("Its functions find each other by the name %s.", kPrivateSchema));
  }
  if (!creating_extension && touches_extension(event.parsetree)) {
    repair_here("SELECT snowflake_internal.after_ddl($1, $2::bool)",
                {GetCommandTagName(event.tag), flag_text(superuser())});
  }
  PG_RETURN_VOID();
}

// PostgreSQL takes all that a script creates or grants for the extension's own, which pg_dump
// leaves out. It ends that itself when the script ends.
SQL_FUNCTION(snowflake_record_as_ours) {
  creating_extension = PG_GETARG_BOOL(0) && CurrentExtensionObject == installation().extension;
  PG_RETURN_VOID();
}

}  // namespace snowflake
