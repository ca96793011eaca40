#include "gateway/service.hpp"

#include "gateway/text.hpp"
#include "protocol/statements.hpp"

namespace snowflake::gateway {
namespace {

// No segment has this name, so a flood of lookups does not make the gateway look unhealthy.
std::string listing_subject() {
  std::string subject(client::kLongestName + 1, '*');
  return subject;
}

// Draws one slice, and then lets the thread's other connections have their turn.
template <typename Fill>
bool draw(Exchange& exchange, std::size_t count, Turns& turns, const void* source, Fill fill) {
  constexpr std::size_t kSmallBatch = 256;
  // When a tick begins, the small batches that waited for it come first.
  constexpr Micros kHeadStart{200};
  if (count > kSmallBatch && !exchange.place) {
    exchange.place = turns.join(source, count);
  }
  if (exchange.place && !exchange.place->has_turn(exchange.wait)) {
    return false;
  }
  thread_local std::array<std::int64_t, 4096> slice;
  const std::size_t wanted = std::min(count - exchange.numbers.size(), slice.size());
  std::span rest(slice.data(), wanted);
  const bool is_filled = fill(rest);
  exchange.numbers.append({slice.data(), wanted - rest.size()});
  if (exchange.place) {
    if (rest.size() < wanted) {
      exchange.place->note_draw();
    }
    exchange.wait.pause_for(is_filled ? Micros{0} : exchange.wait.pause() + kHeadStart);
  }
  return exchange.numbers.size() == count;
}

bool could_be_name(std::string_view text) {
  return !text.empty() && text.size() <= client::kLongestName && is_utf8(text) &&
         text.find('\0') == std::string_view::npos;
}

}  // namespace

bool Service::draw_ids(Exchange& exchange, std::size_t count) {
  const bool is_complete = draw(exchange, count, turns_, &ids,
                                [&](std::span<Id>& rest) { return ids.fill(rest, exchange.wait); });
  counts.ids += is_complete ? static_cast<std::int64_t>(count) : 0;
  return is_complete;
}

bool Service::draw_values(Exchange& exchange, std::size_t count) {
  const bool is_complete =
      draw(exchange, count, turns_, exchange.segment, [&](std::span<std::int64_t>& rest) {
        const std::scoped_lock lock(filling_);
        return exchange.segment->fill(rest, exchange.wait, exchange.errand);
      });
  counts.segment_values += is_complete ? static_cast<std::int64_t>(count) : 0;
  return is_complete;
}

bool Service::admits(const Request& request, std::string_view segment) const {
  return !options.tokens || !tokens.guards(segment) ||
         (!request.bearer.empty() && tokens.allows(request.bearer, segment)) ||
         tokens.allows(request.parameter("token").value_or(""), segment);
}

std::vector<const client::Segment*> Service::segments_for(const Request& request) {
  std::vector<const client::Segment*> all = segments.all();
  std::erase_if(all, [&](const client::Segment* segment) {
    return segment->step() == 0 || !admits(request, segment->name());
  });
  return all;
}

client::ErrandPtr Service::listing(bool fresh) {
  const std::scoped_lock lock(mutex_);
  if (!listing_ ||
      (listing_->has_ended() && (fresh || uptime() - listed_at_ > std::chrono::seconds{1}))) {
    listed_at_ = uptime();
    listing_ = segments.errands().start(listing_subject(), [](client::Connection& registry) {
      return registry.call(protocol::kListSegments);
    });
  }
  return listing_;
}

void Service::check_tokens() {
  const std::scoped_lock lock(mutex_);
  tokens_check_ = segments.errands().start(listing_subject(), [this](client::Connection& registry) {
    const protocol::Result usable = registry.call(protocol::kListSegments);
    Tokens::Lines lines = tokens.first_lines();
    for (int row = 0; row < usable.rows(); ++row) {
      lines.erase(usable.text(0, row));
      tokens.guard_if_given_as_token(usable.text(0, row));
    }
    for (const auto& [name, line] : lines) {
      log_limited("tokens", Level::kWarning,
                  "line " + std::to_string(line) +
                      " of the tokens file names no segment that the gateway's role may draw from");
    }
    return protocol::Result{};
  });
}

// A name that neither the registry nor the tokens file knows may be a token in the wrong place.
void Service::log_failure(const Exchange& exchange, const std::string& caller) const {
  const Failure& failure = exchange.failure.value();
  std::string cause = failure.cause;
  if (options.tokens && exchange.segment == nullptr && !tokens.guards(exchange.segment_name)) {
    const std::string name = '"' + exchange.segment_name + '"';
    if (const std::size_t at = cause.find(name); at != std::string::npos) {
      cause.replace(at, name.size(), "(name withheld)");
    }
  }
  const std::string kind = std::string(exchange.route.empty() ? "-" : exchange.route) + ' ' +
                           std::to_string(exchange.reply.status) + ' ' +
                           (failure.sqlstate.empty() ? "-" : failure.sqlstate);
  log_limited(kind, failure.level, caller + ' ' + kind + ' ' + cause);
}

bool Service::open_segment(Exchange& exchange, const std::string& name) {
  if (exchange.segment != nullptr) {
    return true;
  }
  if (!could_be_name(name)) {
    throw Error{"there is no such segment: a name has 1 to 63 bytes of UTF-8", "42704"};
  }
  exchange.segment_name = name;
  if (!admits(exchange.request, name)) {
    ++counts.bad_tokens;
    throw Error{"segment \"" + name + "\" needs one of its tokens", kBadToken, "",
                "Send it as the parameter token, or in the header Authorization: Bearer."};
  }
  exchange.segment = segments.open(name, exchange.wait, exchange.lookup);
  return exchange.segment != nullptr;
}

bool Service::open_leaf_key(Exchange& exchange, const std::string& key) {
  const std::size_t dot = key.rfind('.');
  if (dot == std::string::npos || exchange.segment != nullptr || segments.find(key) != nullptr) {
    return open_segment(exchange, key);
  }
  if (!exchange.exact_key_is_unknown && !is_cut_key(key)) {
    try {
      return open_segment(exchange, key);
    } catch (const Error& error) {
      if (!error.is("42704")) {
        throw;
      }
    }
  }
  if (!std::exchange(exchange.exact_key_is_unknown, true)) {
    exchange.lookup.reset();
  }
  if (!open_segment(exchange, key.substr(0, dot))) {
    return false;
  }
  note_cut_key(key);
  return true;
}

// Remembered, so that such a key neither waits for the registry each time nor fails when that is
// down. The exact name is looked for again in the background, since someone may create it.
bool Service::is_cut_key(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = cut_keys_.find(key);
  if (found == cut_keys_.end()) {
    return false;
  }
  CutKey& known = found->second;
  if (uptime() - known.checked_at > std::chrono::seconds{1} &&
      (!known.check || known.check->has_ended())) {
    known = {uptime(), segments.look_up(key)};
  }
  return true;
}

void Service::note_cut_key(const std::string& key) {
  constexpr std::size_t kMostCutKeys = 1024;
  const std::scoped_lock lock(mutex_);
  if (could_be_name(key) && !cut_keys_.contains(key)) {
    if (cut_keys_.size() >= kMostCutKeys) {
      cut_keys_.clear();
    }
    cut_keys_.emplace(key, CutKey{uptime()});
  }
}

std::optional<Layout> Service::layout(Exchange& exchange) {
  const bool is_known = ids.report().layout || ids.await_lease(exchange.wait);
  return is_known ? ids.report().layout : std::nullopt;
}

}  // namespace snowflake::gateway
