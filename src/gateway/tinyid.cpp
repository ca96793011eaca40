// Didi TinyID's routes. Each has a form in JSON and a "simple" one in plain text.

#include "gateway/routes.hpp"
#include "gateway/text.hpp"

namespace snowflake::gateway {
namespace {

enum Form { kInJson, kSimple };

// TinyID always asks for a token, so its routes serve only the segments of the tokens file.
bool open_listed(Service& service, Exchange& exchange) {
  const std::string name = exchange.request.parameter("bizType").value_or("");
  if (!service.tokens.guards(name)) {
    ++service.counts.bad_tokens;
    throw Error{"bizType is no segment of the tokens file", kBadToken};
  }
  return service.open_segment(exchange, name);
}

constexpr std::string_view kAfterList = R"(],"code":200,"message":""})";

bool next_ids(Service& service, Exchange& exchange, Form form) {
  const std::string size = exchange.request.parameter("batchSize").value_or("");
  const std::optional<std::int64_t> count = size.empty() ? 1 : to_integer(size);
  if (!count) {
    return exchange.refuse(400, "batchSize is not an integer");
  }
  if (!open_listed(service, exchange) ||
      !service.draw_values(exchange, std::clamp<std::int64_t>(*count, 0, kLargestBatch))) {
    return false;
  }
  return form == kSimple ? exchange.send_numbers(kPlainText)
                         : exchange.send_numbers(kJson, R"({"data":[)", "", kAfterList);
}

// TinyID's client hands out each x with currentId < x <= maxId and x % delta == remainder.
bool next_range(Service& service, Exchange& exchange, Form form) {
  const std::optional<Range> range = open_listed(service, exchange)
                                         ? exchange.segment->reserve(exchange.wait, exchange.errand)
                                         : std::nullopt;
  if (!range) {
    return false;
  }
  // Each of its threads adds delta once more before it looks, and a sum that wraps passes the look.
  constexpr std::int64_t kMostThreads = 1 << 20;
  if (range->first < 0 || range->last() > INT64_MAX - kMostThreads * range->stride) {
    throw Error{"segment \"" + exchange.segment_name + "\" is outside the range of TinyID's client",
                "2200H"};
  }
  service.counts.segment_values += range->count;
  const std::int64_t before = range->first - 1;
  const std::string current = std::to_string(before);
  const std::string loading = std::to_string(before + (range->last() - before) / 5);
  const std::string max = std::to_string(range->last());
  const std::string delta = std::to_string(range->stride);
  const std::string remainder = std::to_string(range->first % range->stride);
  if (form == kSimple) {
    return exchange.send(kPlainText,
                         current + ',' + loading + ',' + max + ',' + delta + ',' + remainder);
  }
  return exchange.send(kJson, R"({"data":{"maxId":)" + max + R"(,"loadingId":)" + loading +
                                  R"(,"currentId":)" + current + R"(,"delta":)" + delta +
                                  R"(,"remainder":)" + remainder + R"(},"code":200,"message":""})");
}

}  // namespace

bool tinyid_ids(Service& service, Exchange& exchange, const std::string&) {
  return next_ids(service, exchange, kInJson);
}

bool tinyid_ids_simple(Service& service, Exchange& exchange, const std::string&) {
  return next_ids(service, exchange, kSimple);
}

bool tinyid_range(Service& service, Exchange& exchange, const std::string&) {
  return next_range(service, exchange, kInJson);
}

bool tinyid_range_simple(Service& service, Exchange& exchange, const std::string&) {
  return next_range(service, exchange, kSimple);
}

}  // namespace snowflake::gateway
