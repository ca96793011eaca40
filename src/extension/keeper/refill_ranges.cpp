#include "extension/keeper/refill_ranges.hpp"

#include "extension/keeper/maintain_lease.hpp"
#include "extension/keeper/transaction.hpp"
#include "extension/pg/clock.hpp"
#include "extension/segments/range_cache.hpp"

namespace snowflake {
namespace {

using State = Request::State;

constexpr Micros kPrefetchRetry = std::chrono::seconds{1};

struct Job {
  RequestKind kind = RequestKind::kRefill;
  SourceKey source;
  std::int64_t count = 0;
  RangeBuffer::Generation generation = 0;  // of the buffer that a refill is for
};

// A request that is taken but not answered was left by a keeper that stopped.
bool is_open(const Request& request, SlotKey key) {
  return request.source.database == key &&
         (request.state == State::kPending || request.state == State::kTaken);
}

// Requests for the same refill, or for tickets of one segment, share a commit.
// The search goes round, so that none is always last.
std::optional<Job> take_requests(SlotKey key) {
  static std::size_t cursor = 0;
  const std::span<Request> requests = all_requests();
  const std::size_t start = cursor;
  std::optional<Job> job;
  for (std::size_t offset = 1; offset <= requests.size(); ++offset) {
    Request& request = requests[(start + offset) % requests.size()];
    if (!is_open(request, key)) {
      continue;
    }
    if (!job) {
      cursor = start + offset;
      job = {request.kind, request.source, request.count};
    } else if (job->kind != RequestKind::kRange && job->kind == request.kind &&
               job->source == request.source) {
      job->count += request.count;
    } else {
      request.state = State::kPending;
      continue;
    }
    request.state = State::kTaken;
  }
  return job;
}

CachedSource* first_to_prefetch(SlotKey key) {
  CachedSource* first = nullptr;
  for (CachedSource& cached : all_cached_sources()) {
    if (cached.prefetch_at && cached.key.database == key &&
        (first == nullptr || cached.prefetch_at < first->prefetch_at)) {
      first = &cached;
    }
  }
  return first;
}

// Returns false if the buffer has been filled since it was asked for.
bool size_refill(Job& job) {
  CachedSource& cached = find_or_cache(job.source);
  job.count = cached.buffer.next_step(uptime());
  job.generation = cached.generation;
  cached.prefetch_at.reset();
  return cached.buffer.needs_refill();
}

// A segment that lists several registries stays with one until it fails.
std::size_t failures_so_far(const SourceKey& source) {
  return locked([&] { return find_or_cache(source).failures; });
}

std::int64_t highest_seen(const SourceKey& source, std::size_t registry) {
  return locked([&] {
    const CachedSource& cached = find_or_cache(source);
    return cached.seen_from == registry ? cached.seen : -1;
  });
}

void answer_requests(const Job& job, Range range, const std::optional<Failure>& failure,
                     bool worth_retrying) {
  std::int64_t tickets = 0;
  for (Request& request : all_requests()) {
    if (request.state != State::kTaken || request.source.database != job.source.database) {
      continue;
    }
    if (job.kind == RequestKind::kTicket && !failure && tickets == range.count) {
      request.state = State::kPending;  // it will hear that the values have run out
      continue;
    }
    request.state = State::kAnswered;
    request.range =
        job.kind == RequestKind::kTicket ? Range{range.at(tickets++), 1, range.stride} : range;
    request.failure = failure;
    request.worth_retrying = worth_retrying;
  }
}

void run(Slot& slot, const Job& job) {
  Range range;
  std::size_t choice = 0;
  bool has_alternatives = false;
  const Attempt outcome = attempt([&] {
    const std::optional<Source> source =
        pin_extension(job.source.database)
            ? std::optional{find_source(job.source.name, job.source.day)}
            : std::nullopt;
    if (!source || source->key != job.source) {
      ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
              errmsg("\"%s\" or its registry is being changed", job.source.name.data()));
    }
    has_alternatives = source->registries.size() > 1;
    choice = failures_so_far(job.source) % source->registries.size();
    range = reserve_from(source->registries[choice], *source, job.count,
                         job.kind == RequestKind::kRange, highest_seen(job.source, choice));
  });
  locked([&] {
    // Waiting may free a pool, but not a counter's name.
    const bool worth_retrying = outcome.failure &&
                                outcome.failure->sqlstate != ERRCODE_CONFIGURATION_LIMIT_EXCEEDED &&
                                (has_alternatives || !outcome.failure->is_final());
    CachedSource& cached = find_or_cache(job.source);
    cached.failures += outcome.failure ? 1 : 0;
    if (!outcome.failure) {
      cached.seen = range.last();
      cached.seen_from = choice;
    }
    if (job.kind == RequestKind::kRefill && !outcome.failure) {
      // A restore that has emptied the buffer meanwhile may have brought values of this range.
      if (cached.generation == job.generation) {
        offer_range(job.source, range);
      }
    } else if (job.kind == RequestKind::kRefill && worth_retrying) {
      cached.prefetch_at = uptime() + kPrefetchRetry;
      slot.prefetch_wanted = true;
    }
    answer_requests(job, range, outcome.failure, worth_retrying);
  });
}

}  // namespace

std::optional<Micros> refill_ranges(Slot& slot, SlotKey key) {
  if (!locked([&] { return slot.uses_ranges; })) {
    return std::nullopt;
  }
  attach_range_cache();
  std::optional<Micros> rest;
  const std::optional<Job> job = locked([&] {
    std::optional<Job> found = take_requests(key);
    if (!found && slot.prefetch_wanted) {
      const CachedSource* cached = first_to_prefetch(key);
      slot.prefetch_wanted = cached != nullptr;
      rest = cached != nullptr ? std::optional{*cached->prefetch_at - uptime()} : std::nullopt;
      if (rest && rest <= Micros{0}) {
        found = {RequestKind::kRefill, cached->key};
      }
    }
    if (found && found->kind == RequestKind::kRefill && !size_refill(*found)) {
      answer_requests(*found, {}, std::nullopt, false);
      found.reset();
      rest = Micros{0};
    }
    return found;
  });
  if (job) {
    run(slot, *job);
    rest = Micros{0};
  }
  if (rest == Micros{0}) {
    ConditionVariableBroadcast(&slot.progress);
  }
  return rest;
}

}  // namespace snowflake
