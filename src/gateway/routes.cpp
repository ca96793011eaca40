// Which route a path leads to, and how each family of routes reports a failure.

#include "gateway/routes.hpp"

#include "gateway/text.hpp"

namespace snowflake::gateway {
namespace {

void fail_as_leaf(Exchange& exchange, const Error& error) {
  exchange.refuse(error.is(kBadToken) ? 401 : 500, error.text(), error.sqlstate);
}

void fail_as_tinyid(Exchange& exchange, const Error& error) {
  exchange.send(kJson, error.is(kBadToken) ? R"({"data":null,"code":5,"message":"token is error"})"
                                           : R"({"data":null,"code":6,"message":)" +
                                                 json_string(error.text()) + '}');
}

void fail_in_silence(Exchange& exchange, const Error&) { exchange.send(kPlainText, ""); }

void fail_honestly(Exchange& exchange, const Error& error) {
  constexpr auto kStatuses = std::to_array<std::pair<const char*, int>>({{"22023", 400},
                                                                         {kBadToken, 401},
                                                                         {"42501", 403},
                                                                         {"42704", 404},
                                                                         {"2200H", 409},
                                                                         {"", 503}});
  const auto* found = std::find_if(kStatuses.begin(), kStatuses.end(),
                                   [&](const auto& each) { return error.is(each.first); });
  exchange.refuse(found->second, error.text(), error.sqlstate);
}

constexpr auto kToken = std::to_array<std::string_view>({"token"});
constexpr auto kCount = std::to_array<std::string_view>({"count", "token"});
constexpr auto kRange = std::to_array<std::string_view>({"bizType", "token"});
constexpr auto kBatch = std::to_array<std::string_view>({"bizType", "batchSize", "token"});
constexpr auto kId = std::to_array<std::string_view>({"snowflakeId", "token"});

struct Entry {
  std::string_view path;  // a key follows one that ends in a slash
  Route* route;
  Family family;
  void (*fail)(Exchange&, const Error&);
  std::span<const std::string_view> parameters = kToken;
  bool uses_up_ids = true;
};

constexpr auto kEntries = std::to_array<Entry>({
    {"/api/snowflake/get/", leaf_snowflake, kLeafIds, fail_as_leaf},
    {"/api/segment/get/", leaf_segment, kLeafSegments, fail_as_leaf},
    {"/v1/ids", own_ids, kOwnIds, fail_honestly, kCount},
    {"/v1/segments/", own_values, kOwnSegments, fail_honestly, kCount},
    {"/tinyid/id/nextId", tinyid_ids, kTinyId, fail_as_tinyid, kBatch},
    {"/tinyid/id/nextIdSimple", tinyid_ids_simple, kTinyId, fail_in_silence, kBatch},
    {"/tinyid/id/nextSegmentId", tinyid_range, kTinyId, fail_as_tinyid, kRange},
    {"/tinyid/id/nextSegmentIdSimple", tinyid_range_simple, kTinyId, fail_in_silence, kRange},
    {"/decodeSnowflakeId", leaf_decode, kLeafIds, fail_as_leaf, kId, false},
    {"/cache", leaf_cache, kLeafSegments, fail_as_leaf, kToken, false},
    {"/db", leaf_db, kLeafSegments, fail_as_leaf, kToken, false},
    {"/v1/decode/", own_decode, kOwnIds, fail_honestly, kToken, false},
    {"/healthz", health, kAll, fail_honestly, kToken, false},
    {"/livez", life, kAll, fail_honestly, kToken, false},
    {"/metrics", metrics, kAll, fail_honestly, kToken, false},
});

bool leads_to(std::string_view path, const Entry& entry) {
  return entry.path.ends_with('/')
             ? path.starts_with(entry.path) && path.size() > entry.path.size() &&
                   path.find('/', entry.path.size()) == std::string_view::npos
             : path == entry.path;
}

// A proxy may send "http://host/path".
std::string_view bare_path(std::string_view path) {
  if (const std::size_t scheme = path.find("://");
      !path.starts_with('/') && scheme != std::string_view::npos) {
    path.remove_prefix(std::min(path.find('/', scheme + 3), path.size()));
  }
  path.remove_suffix(path.ends_with('/') ? 1 : 0);
  return path;
}

}  // namespace

bool answer(Service& service, Exchange& exchange) {
  const std::string_view path = bare_path(exchange.request.path());
  const auto* entry = std::find_if(kEntries.begin(), kEntries.end(),
                                   [&](const Entry& each) { return leads_to(path, each); });
  if (entry == kEntries.end() || (entry->family & service.options.families) == 0) {
    return exchange.refuse(404, "there is no such route");
  }
  exchange.route = entry->path;
  const Method method = exchange.request.method;
  if (method == Method::kOther || (method == Method::kHead && entry->uses_up_ids)) {
    return exchange.refuse(405, "use GET or POST");
  }
  if (!exchange.request.has_only(entry->parameters)) {
    std::string form;
    for (const std::string_view name : entry->parameters) {
      form.append(form.empty() ? "" : "&").append(name).append("=...");
    }
    return exchange.refuse(415,
                           "a body must be a form like " + form + ", and agree with the query");
  }
  try {
    return entry->route(service, exchange, percent_decoded(path.substr(entry->path.size()), false));
  } catch (const Error& error) {
    ++service.counts.failed_requests;
    entry->fail(exchange, error);
    const bool is_callers = error.is("22023") || error.is("42704") || error.is(kBadToken);
    exchange.failure = {error.text(), error.sqlstate, is_callers ? Level::kWarning : Level::kError};
    return true;
  }
}

}  // namespace snowflake::gateway
