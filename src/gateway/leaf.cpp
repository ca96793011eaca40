// Meituan Leaf's routes.

#include <ctime>

#include "client/refusals.hpp"
#include "gateway/routes.hpp"
#include "gateway/text.hpp"

namespace snowflake::gateway {
namespace {

using Row = std::vector<std::string>;

// As Leaf prints it: in the gateway's own time zone.
std::string local_time(std::int64_t unix_ms) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(Millis{unix_ms});
  const std::time_t seconds = whole.count();
  std::tm fields{};
  std::array<char, 40> text{};
  localtime_r(&seconds, &fields);
  std::strftime(text.data(), text.size(), "%F %T.", &fields);
  return text.data() + std::to_string(1000 + (Millis{unix_ms} - whole).count()).substr(1);
}

bool send_table(Exchange& exchange, const char* title, const std::vector<Row>& rows) {
  std::string page =
      std::string("<!DOCTYPE html>\n<title>") + title + "</title>\n<table border=1>\n";
  for (const Row& row : rows) {
    page += "<tr>";
    for (const std::string& cell : row) {
      page += (&row == rows.data() ? "<th>" : "<td>") + html_text(cell);
    }
    page += '\n';
  }
  return exchange.send(kHtml, page + "</table>\n");
}

std::string span_of(Range range) {
  return range.count > 0 ? std::to_string(range.first) + " to " + std::to_string(range.last()) : "";
}

}  // namespace

bool leaf_segment(Service& service, Exchange& exchange, const std::string& key) {
  return service.open_leaf_key(exchange, key) && service.draw_values(exchange, 1) &&
         exchange.send_numbers(kPlainText);
}

bool leaf_snowflake(Service& service, Exchange& exchange, const std::string&) {
  return service.draw_ids(exchange, 1) && exchange.send_numbers(kPlainText);
}

bool leaf_decode(Service& service, Exchange& exchange, const std::string&) {
  const std::optional<std::string> text = exchange.request.parameter("snowflakeId");
  if (!text) {
    return exchange.refuse(400, "parameter snowflakeId is missing");
  }
  const std::optional<Layout> layout = service.layout(exchange);
  if (!layout) {
    return false;
  }
  const Id id = to_integer(*text).value_or(-1);
  if (id < 0 || id > layout->max_id()) {
    return exchange.send(kJson, R"({"errorMsg":"snowflakeId is not an id of this layout"})");
  }
  const Fields fields = layout->decode(id);
  const std::int64_t time = client::unix_millis(layout->start_of(fields.tick));
  return exchange.send(kJson, R"({"workerId":")" + std::to_string(fields.node) +
                                  R"(","sequenceId":")" + std::to_string(fields.sequence) +
                                  R"(","timestamp":")" + std::to_string(time) + '(' +
                                  local_time(time) + ")\"}");
}

bool leaf_cache(Service& service, Exchange& exchange, const std::string&) {
  std::vector<Row> rows{{"segment", "step", "range in use", "next range"}};
  for (const client::Segment* segment : service.segments_for(exchange.request)) {
    const auto [current, next] = segment->remaining();
    rows.push_back(
        {segment->name(), std::to_string(segment->step()), span_of(current), span_of(next)});
  }
  return send_table(exchange, "Segments in this gateway", rows);
}

bool leaf_db(Service& service, Exchange& exchange, const std::string&) {
  if (!exchange.errand) {
    exchange.errand = service.listing(true);
  }
  const protocol::Result* list = exchange.errand->await(exchange.wait, "list the segments");
  if (list == nullptr) {
    return false;
  }
  std::vector<Row> rows{{"segment", "mark", "step"}};
  for (int row = 0; row < list->rows(); ++row) {
    if (service.admits(exchange.request, list->text(0, row))) {
      rows.push_back({list->text(0, row), list->text(1, row), list->text(2, row)});
    }
  }
  return send_table(exchange, "Segments in the registry", rows);
}

}  // namespace snowflake::gateway
