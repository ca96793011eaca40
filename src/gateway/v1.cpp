// The gateway's own routes. Ids are strings, which JavaScript reads without loss.

#include "client/refusals.hpp"
#include "gateway/routes.hpp"
#include "gateway/text.hpp"

namespace snowflake::gateway {
namespace {

std::size_t count_of(const Request& request) {
  const std::optional<std::string> text = request.parameter("count");
  const std::int64_t count = text ? to_integer(*text).value_or(0) : 1;
  if (count < 1 || count > kLargestBatch) {
    throw Error{"count must be a whole number from 1 to " + std::to_string(kLargestBatch), "22023"};
  }
  return count;
}

bool send_list(Exchange& exchange) {
  return exchange.send_numbers(kJson, R"({"ids":[)", "\"", "]}");
}

}  // namespace

bool own_ids(Service& service, Exchange& exchange, const std::string&) {
  return service.draw_ids(exchange, count_of(exchange.request)) && send_list(exchange);
}

bool own_values(Service& service, Exchange& exchange, const std::string& key) {
  const std::size_t count = count_of(exchange.request);
  return service.open_segment(exchange, key) && service.draw_values(exchange, count) &&
         send_list(exchange);
}

bool own_decode(Service& service, Exchange& exchange, const std::string& key) {
  const std::optional<Id> id = to_integer(key);
  if (!id) {
    throw Error{"an id is a whole number below 2^63", "22023"};
  }
  const std::optional<Layout> layout = service.layout(exchange);
  if (!layout) {
    return false;
  }
  const Fields fields = client::checked_decode(*layout, *id);
  const std::int64_t time = client::unix_millis(layout->start_of(fields.tick));
  return exchange.send(kJson, R"({"id":")" + std::to_string(*id) + R"(","created_at":")" +
                                  format_epoch(Millis{time}).data() + R"(","unix_ms":)" +
                                  std::to_string(time) + R"(,"node_id":)" +
                                  std::to_string(fields.node) + R"(,"sequence":)" +
                                  std::to_string(fields.sequence) + '}');
}

}  // namespace snowflake::gateway
