#include "client/segments.hpp"

#include "protocol/statements.hpp"

namespace snowflake::client {
namespace {

Range to_range(const protocol::Result& row) {
  return {std::stoll(row.text(0)), std::stoll(row.text(1)), std::stoll(row.text(2))};
}

}  // namespace

protocol::Result Segment::reserve_rising(Connection& registry, std::int64_t count) {
  protocol::Result row = registry.call(
      protocol::kReserve,
      {name_, std::nullopt, std::to_string(count), "false", std::to_string(last_reserved_)});
  last_reserved_ = to_range(row).last();
  return row;
}

void Segment::refill(Connection& registry) {
  std::unique_lock lock(mutex_);
  if (buffer_.needs_refill()) {
    const std::int64_t step = buffer_.next_step(uptime());
    lock.unlock();
    const Range range = to_range(reserve_rising(registry, step));
    lock.lock();
    buffer_.refill(range, uptime());
  }
  // From here on a taker may find the next refill due, and must not take this one for it.
  refill_.reset();
}

ErrandPtr Segment::start_refill() {
  const std::scoped_lock lock(mutex_);
  if (!refill_ || refill_->has_ended()) {
    refill_ = errands_.start(name_, [this](Connection& registry) {
      refill(registry);
      return protocol::Result{};
    });
  }
  return refill_;
}

void Segment::prefetch() {
  try {
    start_refill();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // The caller has its value. Whoever finds the buffer empty asks again, and gets the error.
  }
}

bool Segment::await_values(Wait& wait, ErrandPtr& refill) {
  for (;; refill.reset()) {
    if (const auto [current, next] = remaining(); current.count + next.count > 0) {
      refill.reset();
      return true;
    }
    refill = refill ? refill : start_refill();
    if (refill->await(wait, goal()) == nullptr) {
      return false;
    }
  }
}

bool Segment::fill(std::span<std::int64_t>& rest, Wait& wait, ErrandPtr& refill) {
  while (!rest.empty()) {
    const RangeBuffer::Taken taken = take();
    if (taken.refill_due) {
      prefetch();
    }
    if (taken.value) {
      rest.front() = *taken.value;
      rest = rest.subspan(1);
      wait.note_progress();
      refill.reset();
    } else if (!await_values(wait, refill)) {
      return false;
    }
  }
  return true;
}

std::optional<Range> Segment::reserve(Wait& wait, ErrandPtr& reservation) {
  if (!reservation) {
    reservation =
        errands_.start(name_, [this](Connection& registry) { return reserve_rising(registry, 0); });
  }
  const protocol::Result* row = reservation->await(wait, goal());
  return row != nullptr ? std::optional{to_range(*row)} : std::nullopt;
}

std::int64_t Segment::step() const {
  const std::scoped_lock lock(mutex_);
  return buffer_.step();
}

std::array<Range, 2> Segment::remaining() const {
  const std::scoped_lock lock(mutex_);
  return buffer_.remaining();
}

// All lookups have one subject, which is no segment's name. A flood of unknown names then occupies
// one thread, and leaves the others to refills.
ErrandPtr look_up_segment(Errands& errands, const std::string& name,
                          std::function<void()> on_found) {
  if (name.empty() || name.size() > kLongestName) {
    throw Error{"invalid name of a segment", "22023",
                "It has " + std::to_string(name.size()) + " bytes.",
                "A name has 1 to " + std::to_string(kLongestName) + " bytes."};
  }
  return errands.start("", [name, on_found = std::move(on_found)](Connection& registry) {
    protocol::Result found = registry.call(protocol::kFindSegment, {name});
    if (!found.empty()) {
      on_found();
    }
    return found;
  });
}

bool await_lookup(const Errand& lookup, const std::string& name, Wait& wait) {
  const protocol::Result* found = lookup.await(wait, "look up segment \"" + name + '"');
  if (found != nullptr && found->empty()) {
    throw Error{"segment \"" + name + "\" does not exist", "42704", "",
                "Make it in the registry with snowflake_create_segment()."};
  }
  return found != nullptr;
}

}  // namespace snowflake::client
