// The commands claim and release.

#include "bootstrap/commands.hpp"
#include "bootstrap/retry.hpp"

namespace snowflake::bootstrap {
namespace {

bool is_standby(Connection& server) {
  return server.query("SELECT pg_catalog.pg_is_in_recovery()").text() == "t";
}

// The plain edition has an owner in place of a superuser, and checks for that role itself.
bool has_plain_edition(Connection& server) {
  return server.has_extension() &&
         server
             .query(
                 "SELECT FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) "
                 "'snowflake'")
             .empty();
}

void begin_as_superuser(Connection& server) {
  if (server.query("SHOW is_superuser").text() != "on" && !has_plain_edition(server)) {
    throw Error{"must be superuser to claim or release a node\nHINT:  Name one with --username."};
  }
  server.begin("READ WRITE");
}

void create_extension(Connection& server, const Text& schema) {
  if (schema && server
                    .query("SELECT FROM pg_catalog.pg_namespace"
                           " WHERE nspname OPERATOR(pg_catalog.=) $1",
                           {schema})
                    .empty()) {
    server.query("CREATE SCHEMA " + server.quote(*schema));
  }
  server.query("CREATE EXTENSION snowflake" + (schema ? " SCHEMA " + server.quote(*schema) : ""));
}

// Each of these could write a parameter, and so the registry's password, to the server's log.
void keep_parameters_out_of_log(Connection& server) {
  server.set_local("log_parameter_max_length", "0");
  server.set_local("log_parameter_max_length_on_error", "0");
  server.set_local("debug_print_plan", "off");
  server.set_local("auto_explain.log_min_duration", "-1");
  server.set_local("pgaudit.log_parameter", "off");
}

Result ask(Connection& server, const char* sql, const std::vector<Text>& parameters = {}) {
  return server.query(server.with_schema(sql), parameters);
}

bool has_layout(Connection& server, const std::string& layout) {
  return ask(server, "SELECT @.snowflake_current_layout() OPERATOR(@.=) $1::@.snowflake_layout",
             {layout})
             .text() == "t";
}

// Another claim may be setting the same layout and freezing it, so this looks under the lease
// lock. The lock is dropped if there is nothing to do: its holder would replace a good lease.
void set_layout(Connection& server, const std::string& layout) {
  server.query("SAVEPOINT unlocked");
  ask(server, "SELECT snowflake_internal.lock_claim()");
  if (has_layout(server, layout)) {
    server.query("ROLLBACK TO unlocked");
  } else {
    ask(server, "SELECT @.snowflake_set_layout($1::@.snowflake_layout)", {layout});
  }
  server.query("RELEASE unlocked");
}

// The node is the server's, so it is the server's name that counts, wherever this runs.
Text pinned_node(Connection& server, const Options& options) {
  if (!options.ordinal) {
    return options.node;
  }
  return options.ordinal->empty()
             ? ask(server, "SELECT @.snowflake_ordinal() * coalesce($1::int8, 1)", {options.lanes})
                   .text()
             : options.node_of(*options.ordinal);
}

// One transaction, so a claim that fails leaves no extension and no layout behind.
std::string claim_node(Connection& server, const Options& options) {
  begin_as_superuser(server);
  if (!server.has_extension()) {
    create_extension(server, options.schema);
  }
  server.set_local("search_path", "pg_catalog, pg_temp");
  if (options.layout && !has_layout(server, *options.layout)) {
    set_layout(server, *options.layout);
  }
  if (options.registry) {
    keep_parameters_out_of_log(server);
  }
  const Result node =
      ask(server,
          "SELECT @.snowflake_claim_node($1::int4, $2::int4range, $3::text, $4::text, "
          "$5::interval, $6::int4, $7::bool)",
          {pinned_node(server, options), options.pool, options.registry, options.holder,
           options.lease, options.lanes, options.accept_clock ? "true" : "false"});
  if (options.layout && !has_layout(server, *options.layout)) {
    throw Error{
        "the registry has another layout than --layout\n"
        "HINT:  Leave it out, or call snowflake_set_layout() in the registry before its first "
        "grant."};
  }
  server.commit("COMMIT");
  return node.text();
}

}  // namespace

int claim(const Options& options) {
  Connection server(connection_settings(options));
  // Of two that create the schema or the extension at once, one gets one of these errors.
  const Text node = keep_trying(server, options.wait, {"23505", "42P06", "42710"}, [&] {
    return is_standby(server) ? Text{} : claim_node(server, options);
  });
  if (node) {
    std::puts(node->c_str());
  } else if (options.standby_ok) {
    say("the server is a standby, so nothing was claimed");
  } else {
    throw Error{
        "cannot claim a node on a standby\n"
        "DETAIL:  It takes up its primary's claim when it is promoted.\n"
        "HINT:  Connect to the primary, or pass --standby-ok."};
  }
  return kSuccess;
}

int release(const Options& options) {
  Connection server(connection_settings(options));
  keep_trying(server, options.wait, {}, [&] {
    begin_as_superuser(server);
    ask(server, "SELECT @.snowflake_release_node()");
    server.commit("COMMIT");
  });
  return kSuccess;
}

}  // namespace snowflake::bootstrap
