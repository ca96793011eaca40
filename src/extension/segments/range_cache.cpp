#include "extension/segments/range_cache.hpp"

#include <memory>

#include "extension/pg/clock.hpp"
#include "extension/pg/shared_memory.hpp"

extern "C" {
#include "common/hashfn.h"
#include "storage/proc.h"
}

namespace snowflake {
namespace {

constexpr std::size_t kCacheSize = 8192;
constexpr std::size_t kEntriesPerSource = 32;

struct Cache {
  RangeBuffer::Generation last_generation = 0;
  std::array<CachedSource, kCacheSize + kEntriesPerSource> sources{};
};

Cache& cache() { return shared<Region::kRanges, Cache>(); }

Request* requests = nullptr;

std::span<CachedSource> entries_for(const SourceKey& key) {
  const uint32 hash = hash_combine(
      hash_bytes(reinterpret_cast<const unsigned char*>(key.name.data()), sizeof key.name),
      hash_bytes_uint32(key.database.database + static_cast<uint32>(key.day)));
  return all_cached_sources().subspan(hash % kCacheSize, kEntriesPerSource);
}

}  // namespace

void attach_range_cache() {
  cache();
  if (requests == nullptr) {
    requests = static_cast<Request*>(
        attach_region(Region::kRequests, MaxBackends * sizeof(Request), [](void* at) {
          std::uninitialized_value_construct_n(static_cast<Request*>(at), MaxBackends);
        }));
  }
}

std::span<CachedSource> all_cached_sources() {
  SNOWFLAKE_ASSERT(slots_are_locked());
  return cache().sources;
}

CachedSource* find_cached(const SourceKey& key) {
  const std::span<CachedSource> entries = entries_for(key);
  const auto found = std::find_if(entries.begin(), entries.end(),
                                  [&](const CachedSource& entry) { return entry.key == key; });
  return found != entries.end() ? &*found : nullptr;
}

CachedSource& find_or_cache(const SourceKey& key) {
  CachedSource* found = find_cached(key);
  if (found == nullptr) {
    const std::span<CachedSource> entries = entries_for(key);
    found = &*std::min_element(entries.begin(), entries.end(), [](const auto& a, const auto& b) {
      return a.active_at < b.active_at;
    });
    found->key = key;
    found->seen = -1;
    invalidate(*found);
  }
  found->active_at = uptime();
  return *found;
}

void invalidate(CachedSource& cached) {
  cached.generation = ++cache().last_generation;
  cached.prefetch_at.reset();
  cached.buffer.reset(cached.generation);
}

void discard_cached_ranges(const SourceName& name) {
  const SlotKey database = my_slot_key();
  attach_range_cache();
  locked([&] {
    for (CachedSource& cached : all_cached_sources()) {
      if (cached.key.database == database && cached.key.name == name) {
        invalidate(cached);
      }
    }
  });
}

void offer_range(const SourceKey& key, Range range) {
  CachedSource& cached = find_or_cache(key);
  if (cached.buffer.needs_refill()) {
    cached.buffer.refill(range, uptime());
  }
  cached.prefetch_at.reset();
}

std::span<Request> all_requests() { return {requests, static_cast<std::size_t>(MaxBackends)}; }

Request& my_request() { return all_requests()[MyProc - ProcGlobal->allProcs]; }

}  // namespace snowflake
