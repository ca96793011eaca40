#include "extension/pg/members.hpp"

#include "extension/pg/catalog.hpp"

extern "C" {
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/indexing.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
}

namespace snowflake {
namespace {

using DependencyTest = bool (*)(const FormData_pg_depend& row);

// A list that lasts until a relation changes. It is made again if that happens meanwhile.
struct Cached {
  List* oids = NIL;
  std::uint64_t changes_seen = 0;

  template <typename Fill>
  const List* get(Fill&& fill) {
    if (const std::uint64_t now = relation_changes(); changes_seen != now) {
      changes_seen = 0;
      list_free(std::exchange(oids, NIL));
      fill();
      changes_seen = now;
    }
    return oids;
  }

  // Returns false, so that a search goes on.
  bool add(Oid oid) {
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    oids = list_append_unique_oid(oids, oid);
    MemoryContextSwitchTo(caller);
    return false;
  }
};

Cached relations, used;
std::uint64_t changes = 1;

// The object's class and oid are neighbouring columns.
bool any_row(Oid index, AttrNumber class_column, const ObjectAddress& object, DependencyTest test) {
  Relation dependencies = table_open(DependRelationId, AccessShareLock);
  std::array<ScanKeyData, 2> keys{};
  ScanKeyInit(keys.data(), class_column, BTEqualStrategyNumber, F_OIDEQ, object.classId);
  ScanKeyInit(&keys[1], static_cast<AttrNumber>(class_column + 1), BTEqualStrategyNumber, F_OIDEQ,
              object.objectId);
  SysScanDesc scan =
      systable_beginscan(dependencies, index, true, nullptr, keys.size(), keys.data());
  HeapTuple tuple = systable_getnext(scan);
  while (tuple != nullptr && !test(*reinterpret_cast<Form_pg_depend>(GETSTRUCT(tuple)))) {
    tuple = systable_getnext(scan);
  }
  systable_endscan(scan);
  table_close(dependencies, AccessShareLock);
  return tuple != nullptr;
}

bool note_use(const FormData_pg_depend& row) {
  return row.refclassid != NamespaceRelationId && used.add(row.refobjid);
}

bool any_used_by(const ObjectAddress& object, DependencyTest test) {
  return any_row(DependDependerIndexId, Anum_pg_depend_classid, object, test);
}

bool any_user_of(const ObjectAddress& object, DependencyTest test) {
  return any_row(DependReferenceIndexId, Anum_pg_depend_refclassid, object, test);
}

}  // namespace

bool is_member(const ObjectAddress& object) {
  return any_used_by(object, [](const FormData_pg_depend& row) {
    return row.deptype == 'e' && row.refobjid == installation().extension;
  });
}

const List* member_relations() {
  return relations.get([] {
    any_user_of({ExtensionRelationId, installation().extension}, [](const FormData_pg_depend& row) {
      return row.classid == RelationRelationId && row.deptype == 'e' && relations.add(row.objid);
    });
  });
}

const List* used_by_relations() {
  return used.get([] {
    const List* tables = member_relations();
    for (int index = 0; index < list_length(tables); ++index) {
      const ObjectAddress table{RelationRelationId, list_nth_oid(tables, index)};
      any_used_by(table, note_use);
      any_user_of(table, [](const FormData_pg_depend& row) {
        return row.deptype == 'a' && any_used_by({row.classid, row.objid}, note_use);
      });
    }
  });
}

// A script that adds a relation, and a drop of the extension, change the others too. While the list
// is incomplete, any relation may be one of ours.
std::uint64_t relation_changes() {
  static bool is_watching = false;
  if (!std::exchange(is_watching, true)) {
    CacheRegisterRelcacheCallback(
        [](Datum, Oid relation) {
          const bool may_be_ours = relations.changes_seen != changes || !OidIsValid(relation) ||
                                   list_member_oid(relations.oids, relation);
          changes += may_be_ours ? 1 : 0;
        },
        0);
  }
  return changes;
}

}  // namespace snowflake
