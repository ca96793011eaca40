#pragma once

// What the routes share: the lease, the segments, the tokens and the counts. Any thread may call
// it. A call that takes an Exchange returns false or nothing while that must wait.

#include "client/ids.hpp"
#include "gateway/exchange.hpp"
#include "gateway/options.hpp"
#include "gateway/tokens.hpp"

namespace snowflake::gateway {

using client::Error;

// A caller's token is missing or wrong. The registry's own refusals of a login are 28000.
inline constexpr const char* kBadToken = "28P01";

struct Counts {
  std::atomic<std::int64_t> ids{};
  std::atomic<std::int64_t> segment_values{};
  std::atomic<std::int64_t> bad_tokens{};
  std::atomic<std::int64_t> failed_requests{};
  std::atomic<std::int64_t> connections{};
  std::atomic<std::int64_t> refused_connections{};
  std::atomic<std::int64_t> page_bytes{};                // of the large pages that are being sent
  std::array<std::atomic<std::int64_t>, 600> replies{};  // by status
};

class Service {
 public:
  explicit Service(const Options& given)
      : options(given), ids(given.client), segments(given.client) {}

  // Each leaves that many in exchange.numbers.
  bool draw_ids(Exchange& exchange, std::size_t count);
  bool draw_values(Exchange& exchange, std::size_t count);

  // Each sets exchange.segment. Leaf's key may also be a segment's name, a dot and anything.
  // They throw kBadToken unless the caller may draw from it.
  bool open_segment(Exchange& exchange, const std::string& name);
  bool open_leaf_key(Exchange& exchange, const std::string& key);

  // Whether the request has one of the segment's tokens, or the segment needs none.
  bool admits(const Request& request, std::string_view segment) const;

  // The segments that have had values here, and that the caller may draw from.
  std::vector<const client::Segment*> segments_for(const Request& request);

  // The rows of kListSegments. Callers share one that is under way, or under a second old if they
  // do not ask for a fresh one.
  client::ErrandPtr listing(bool fresh = false);

  // Warns of each line of the tokens file whose segment the role cannot draw from. A misspelt name
  // would leave the real segment open.
  void check_tokens();

  std::optional<Layout> layout(Exchange& exchange);

  void log_failure(const Exchange& exchange, const std::string& caller) const;

  const Options& options;
  Tokens tokens;  // before the segments, whose threads read it until they end
  client::Ids ids;
  client::Segments<client::Segment> segments;
  Counts counts;

 private:
  // A key that the registry did not know, though it knew the name before the key's last dot.
  struct CutKey {
    Uptime checked_at;
    client::ErrandPtr check;
  };

  bool is_cut_key(const std::string& key);
  void note_cut_key(const std::string& key);

  Turns turns_;
  // Two threads that took values in alternation would leave their replies no runs to keep.
  std::mutex filling_;
  std::mutex mutex_;  // guards all below
  std::map<std::string, CutKey> cut_keys_;
  client::ErrandPtr listing_;
  Uptime listed_at_;
  client::ErrandPtr tokens_check_;
};

}  // namespace snowflake::gateway
