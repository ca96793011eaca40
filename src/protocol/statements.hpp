#pragma once

// The protocol: every statement that a server or a program sends to a registry. docs/protocol.md
// has the rules for changing them.
//
// Each is one statement with no session state, so a transaction pooler can stand in between.
// `@.` stands for the registry's schema. Parameters travel as text. The registry may have any
// search_path, so each type and operator is named with its schema.

#include <string_view>

namespace snowflake::protocol {

// Passes the statement to `append` in pieces, with the quoted schema in place of each `@`.
template <typename Append>
void expand_schema(std::string_view sql, std::string_view schema, Append&& append) {
  for (std::size_t at = sql.find("@."); at != std::string_view::npos; at = sql.find("@.")) {
    append(sql.substr(0, at));
    append(schema);
    sql.remove_prefix(at + 1);
  }
  append(sql);
}

// The schema of each edition that is installed. Any role may name a function like the plain
// edition's, so only that of the database's owner, its members or a superuser counts.
inline constexpr const char* kFindSchema =
    "SELECT n.nspname FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n"
    " ON n.oid OPERATOR(pg_catalog.=) e.extnamespace"
    " WHERE e.extname OPERATOR(pg_catalog.=) 'snowflake'"
    " UNION SELECT n.nspname FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n"
    " ON n.oid OPERATOR(pg_catalog.=) p.pronamespace"
    " WHERE p.proname OPERATOR(pg_catalog.=) '_snowflake_plain_version'"
    " AND pg_catalog.pg_has_role(p.proowner, 'pg_database_owner', 'MEMBER')";

// The layout, and a text that tells this database from any other that is running.
inline constexpr const char* kIdentify =
    "SELECT @.snowflake_current_layout(), pg_catalog.concat(pg_catalog.current_database(), ' ',"
    " @._snowflake_micros(pg_catalog.pg_postmaster_start_time()))";

// Leases.

// Unless $8 is NULL, the window ends at the last column until the first heartbeat.
inline constexpr const char* kAcquire =
    "SELECT node_id, token, @._snowflake_micros(valid_from), @._snowflake_micros(valid_until),"
    " @._snowflake_micros(@._snowflake_put_on_probation(token, $8::pg_catalog.int4))"
    " FROM @.snowflake_acquire_lease($1, $2::pg_catalog.int4, $3::pg_catalog.int4range,"
    " $4::pg_catalog.interval, $5::pg_catalog.int4, $6::pg_catalog.timestamptz, $7)";

// The same, but the lease is cut to max_lease, and further if few node ids are free.
inline constexpr const char* kAcquireAtMost =
    "SELECT node_id, token, @._snowflake_micros(valid_from), @._snowflake_micros(valid_until),"
    " @._snowflake_micros(@._snowflake_put_on_probation(token, $8::pg_catalog.int4))"
    " FROM @._snowflake_acquire_for_server($1, $2::pg_catalog.int4, $3::pg_catalog.int4range,"
    " $4::pg_catalog.interval, $5::pg_catalog.int4, $6::pg_catalog.timestamptz, $7,"
    " @.snowflake_current_layout(), is_local => false, resuming => false, accept_clock => true,"
    " patient => false, may_shorten => true)";

// $14 asks for a shorter lease if few node ids are free.
inline constexpr const char* kAcquireForServer =
    "SELECT node_id, token, @._snowflake_micros(valid_from), @._snowflake_micros(coalesce("
    " @._snowflake_put_on_probation(token, $13::pg_catalog.int4), valid_until))"
    " FROM @._snowflake_acquire_for_server($1, $2::pg_catalog.int4, $3::pg_catalog.int4range,"
    " $4::pg_catalog.interval, $5::pg_catalog.int4, $6::pg_catalog.timestamptz, $7,"
    " $8::@.snowflake_layout, $9::pg_catalog.bool, $10::pg_catalog.bool, $11::pg_catalog.bool,"
    " $12::pg_catalog.bool, $14::pg_catalog.bool)";

// The same from a database that has not been updated, whose registry may not have been either.
inline constexpr const char* kAcquireBeforeUpdate =
    "SELECT node_id, token, @._snowflake_micros(valid_from), @._snowflake_micros(coalesce("
    " @._snowflake_put_on_probation(token, $13::pg_catalog.int4), valid_until))"
    " FROM @._snowflake_acquire_for_server(CASE WHEN pg_catalog.set_config('snowflake_call.wishes',"
    " pg_catalog.concat(CASE WHEN $14::pg_catalog.bool THEN 'shorten' END,"
    " CASE WHEN $9::pg_catalog.bool THEN 'random' END), true) IS NOT NULL THEN $1 END,"
    " $2::pg_catalog.int4, $3::pg_catalog.int4range, $4::pg_catalog.interval, $5::pg_catalog.int4,"
    " $6::pg_catalog.timestamptz, $7, $8::@.snowflake_layout, $9::pg_catalog.bool,"
    " $10::pg_catalog.bool, $11::pg_catalog.bool, $12::pg_catalog.bool)";

// $3 to $5 are a Beat. The answer is NULL if the lease is lost, and to a repeat it is only the
// clock.
inline constexpr const char* kHeartbeat =
    "SELECT @._snowflake_micros(CASE WHEN @._snowflake_beat($1::pg_catalog.uuid,"
    " $3::pg_catalog.int8, $4::pg_catalog.int8, $5::pg_catalog.bool)"
    " THEN CASE WHEN $5::pg_catalog.bool THEN $2::pg_catalog.timestamptz"
    " ELSE @._snowflake_heartbeat_if_current($1::pg_catalog.uuid, $2::pg_catalog.timestamptz) END "
    "END)";

inline constexpr const char* kRelease =
    "SELECT @.snowflake_release_lease($1::pg_catalog.uuid, $2::pg_catalog.timestamptz)"
    " WHERE @._snowflake_beat($1::pg_catalog.uuid, $3::pg_catalog.int8, $4::pg_catalog.int8, true)";

// For a claiming transaction, for a database's own registry, and before the update.
inline constexpr const char* kHeartbeatWithoutBeat =
    "SELECT @._snowflake_micros(@._snowflake_heartbeat_if_current($1::pg_catalog.uuid,"
    " $2::pg_catalog.timestamptz))";

inline constexpr const char* kReleaseWithoutBeat =
    "SELECT @.snowflake_release_lease($1::pg_catalog.uuid, $2::pg_catalog.timestamptz)";

inline constexpr const char* kGrantPast =
    "SELECT @._snowflake_grant_past($1::pg_catalog.timestamptz, $2::pg_catalog.timestamptz,"
    " $3::pg_catalog.int4range, $4, $5, $6::@.snowflake_layout)";

// Triage.

inline constexpr const char* kHasLeases = "SELECT FROM @.snowflake_history LIMIT 1";

// About $5 of the leases that ended after $6 and began by $4, on node ids up to $3. They come in
// the order of node and end, from after node $1 and time $2. An end that is infinite comes as NULL.
inline constexpr const char* kLeasesAfter =
    "SELECT node_id, holder, host, @._snowflake_micros(valid_from),"
    "  CASE WHEN pg_catalog.isfinite(valid_until) THEN @._snowflake_micros(valid_until) END"
    " FROM @.snowflake_history WHERE (node_id, valid_until)"
    "  OPERATOR(pg_catalog.>) ($1::pg_catalog.int4, $2::pg_catalog.timestamptz)"
    " AND node_id OPERATOR(pg_catalog.<=) $3::pg_catalog.int4"
    " AND valid_from OPERATOR(pg_catalog.<=) $4::pg_catalog.timestamptz"
    " AND valid_until OPERATOR(pg_catalog.>) $6::pg_catalog.timestamptz"
    " ORDER BY node_id, valid_until FETCH FIRST ($5::pg_catalog.int8) ROWS WITH TIES";

inline constexpr const char* kNodesInUse =
    "SELECT pg_catalog.count(*) FROM @.node_registry"
    " WHERE node_id OPERATOR(pg_catalog.<@) $1::pg_catalog.int4range"
    " AND valid_until OPERATOR(pg_catalog.>) pg_catalog.clock_timestamp()";

// Segments and counters.

inline constexpr const char* kFindSegment =
    "SELECT id, start, stride, remainder, next_value FROM @.snowflake_segment_definitions"
    " JOIN @.snowflake_segment_marks USING (name) WHERE name OPERATOR(pg_catalog.=) $1";

// Those that the caller may draw from.
inline constexpr const char* kListSegments =
    "SELECT name, next_value, step FROM @.snowflake_segment_definitions d"
    " JOIN @.snowflake_segment_marks USING (name)"
    " WHERE 'public' OPERATOR(pg_catalog.=) ANY (d.users) OR EXISTS (SELECT FROM "
    "pg_catalog.pg_roles r"
    "  WHERE pg_catalog.pg_has_role(r.oid, 'USAGE') AND (r.rolname OPERATOR(pg_catalog.=) d.owner"
    "   OR r.rolname OPERATOR(pg_catalog.=) ANY (d.users) OR r.oid OPERATOR(pg_catalog.=) (SELECT"
    "    relowner FROM pg_catalog.pg_class c WHERE c.oid OPERATOR(pg_catalog.=) d.tableoid)))"
    " ORDER BY name";

inline constexpr const char* kCreateSegment =
    "SELECT @._snowflake_create_segment_here($1, $2::pg_catalog.int8, $3::pg_catalog.int4,"
    " $4::pg_catalog.int4, $5::pg_catalog.int4)";

// The last parameter of each is the highest value that the caller has had from that mark, or -1.
inline constexpr const char* kReserve =
    "SELECT * FROM @._snowflake_reserve($1, $2::pg_catalog.int8, $3::pg_catalog.int8,"
    " $4::pg_catalog.bool, $5::pg_catalog.int8)";

inline constexpr const char* kReserveCount =
    "SELECT * FROM @._snowflake_reserve_count($1, $2::pg_catalog.int8, $3::pg_catalog.int8,"
    " $4::pg_catalog.int8)";

inline constexpr const char* kReserveBeforeUpdate =
    "SELECT * FROM @._snowflake_reserve($1, $2::pg_catalog.int8, $3::pg_catalog.int8,"
    " $4::pg_catalog.bool)";

inline constexpr const char* kReserveCountBeforeUpdate =
    "SELECT * FROM @._snowflake_reserve_count($1, $2::pg_catalog.int8, $3::pg_catalog.int8)";

}  // namespace snowflake::protocol
