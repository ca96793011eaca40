// The routes for load balancers and Prometheus.

#include "client/refusals.hpp"
#include "gateway/routes.hpp"
#include "gateway/text.hpp"

namespace snowflake::gateway {
namespace {

class Page {
 public:
  // A name that ends in _total is a counter's.
  void begin(const std::string& name, const char* help) {
    name_ = "snowflake_gateway_" + name;
    text_ += "# HELP " + name_ + ' ' + help + "\n# TYPE " + name_ +
             (name.ends_with("_total") ? " counter\n" : " gauge\n");
  }

  void sample(const std::string& labels, std::int64_t value) {
    text_ += name_ + labels + ' ' + std::to_string(value) + '\n';
  }

  void add(const std::string& name, const char* help, std::int64_t value) {
    begin(name, help);
    sample("", value);
  }

  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

Micros time_left(const client::LeaseReport& lease) {
  return lease.grant
             ? std::max(lease.layout->start_of(lease.grant->window.until) - wall_clock(), Micros{0})
             : Micros{0};
}

// Without a lease, the gateway can serve while it has values at hand or can get some.
bool health_of_segments(Service& service, Exchange& exchange) {
  const auto has_values = [](const client::Segment* segment) {
    const auto [current, next] = segment->remaining();
    return current.count + next.count > 0;
  };
  if (std::ranges::none_of(service.segments.all(), has_values)) {
    exchange.errand = exchange.errand ? exchange.errand : service.listing();
    try {
      if (exchange.errand->await(exchange.wait, "reach the registry") == nullptr) {
        return false;
      }
    } catch (const Error& error) {
      return exchange.refuse(503, "no values are at hand: " + error.text(), error.sqlstate);
    }
  }
  return exchange.send(kJson, R"({"state":"active"})");
}

}  // namespace

bool life(Service&, Exchange& exchange, const std::string&) {
  return exchange.send(kJson, R"({"state":"running"})");
}

bool health(Service& service, Exchange& exchange, const std::string&) {
  if (!service.options.needs_lease()) {
    return health_of_segments(service, exchange);
  }
  const client::LeaseReport lease = service.ids.report();
  if (!lease.is_active) {
    return exchange.refuse(
        503,
        "no lease covers the present" + (lease.failure ? ": " + lease.failure->error.text() : ""),
        "55000");
  }
  const Instant until = lease.layout->start_of(lease.grant->window.until);
  return exchange.send(kJson, R"({"state":"active","node_id":)" +
                                  std::to_string(lease.grant->node) + R"(,"valid_until":")" +
                                  format_epoch(Millis{client::unix_millis(until)}).data() + "\"}");
}

bool metrics(Service& service, Exchange& exchange, const std::string&) {
  const client::LeaseReport lease = service.ids.report();
  const Counts& counts = service.counts;
  Page page;
  // An alert on the lease must not fire where none is needed.
  if (service.options.needs_lease()) {
    page.add("lease_active", "1 if the lease covers the present.", lease.is_active ? 1 : 0);
    page.add("lease_remaining_seconds", "How long ids would flow without the registry.",
             std::chrono::floor<std::chrono::seconds>(time_left(lease)).count());
    page.add("node_id", "The lowest leased node id, or -1.", lease.grant ? lease.grant->node : -1);
    page.add("failed_heartbeats_total", "Renewals that failed.", lease.failed_heartbeats);
    page.add("tick_waits_total", "Waits for the next tick.", service.ids.tick_waits());
    page.add("clock_rollbacks_total", "Draws that found the clock behind the last id.",
             service.ids.clock_rollbacks());
    page.add("ids_total", "Ids handed out.", counts.ids);
  }
  page.add("segment_values_total", "Values of segments handed out.", counts.segment_values);
  page.add("bad_tokens_total", "Requests refused for their token.", counts.bad_tokens);
  page.add("failed_requests_total", "Requests that a route failed, whatever their status.",
           counts.failed_requests);
  page.add("connections", "Open connections.", counts.connections);
  page.add("refused_connections_total", "Connections beyond the limit.",
           counts.refused_connections);
  page.begin("replies_total", "Replies, by HTTP status.");
  for (std::size_t status = 0; status < counts.replies.size(); ++status) {
    if (counts.replies[status] > 0) {
      page.sample("{status=\"" + std::to_string(status) + "\"}", counts.replies[status]);
    }
  }
  page.begin("segment_cached_values", "Values that can be handed out without the registry.");
  for (const client::Segment* segment : service.segments_for(exchange.request)) {
    const auto [current, next] = segment->remaining();
    page.sample("{segment=" + metric_label(segment->name()) + '}', current.count + next.count);
  }
  return exchange.send("text/plain; version=0.0.4; charset=utf-8", page.text());
}

}  // namespace snowflake::gateway
