#pragma once

// The ranges in shared memory, and the requests that callers leave for the keeper.
// Everything but RangeBuffer::take is used inside locked().

#include "extension/segments/source.hpp"

namespace snowflake {

struct alignas(64) CachedSource {
  RangeBuffer buffer;
  RangeBuffer::Generation generation = 0;  // 0 if it was never used
  SourceKey key;
  Uptime active_at{};
  std::size_t failures = 0;
  std::int64_t seen = -1;             // the highest value reserved,
  std::size_t seen_from = 0;          // and from which of the source's registries
  std::optional<Uptime> prefetch_at;  // when the keeper should fetch the next range
};

enum class RequestKind : std::uint8_t { kRefill, kTicket, kRange };

// Each process has one, so an abandoned request needs no clean-up.
struct Request {
  enum class State : std::uint8_t { kNone, kPending, kTaken, kAnswered };

  State state = State::kNone;
  RequestKind kind = RequestKind::kRefill;
  SourceKey source;
  std::int64_t count = 0;

  Range range;
  std::optional<Failure> failure;
  bool worth_retrying = false;
};

// Must come before the rest, outside locked().
void attach_range_cache();

std::span<CachedSource> all_cached_sources();
CachedSource* find_cached(const SourceKey& key);

// Where there is no room it evicts an idle source, whose cached values become a gap.
CachedSource& find_or_cache(const SourceKey& key);

// Throws away its ranges, and makes every caller look its source up again.
void invalidate(CachedSource& cached);

// Outside locked(). Throws away this database's ranges of the segment and the counter of that name.
void discard_cached_ranges(const SourceName& name);

// Keeps a range unless the buffer has no room for it by now.
void offer_range(const SourceKey& key, Range range);

std::span<Request> all_requests();
Request& my_request();

}  // namespace snowflake
