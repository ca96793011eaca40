// The SQL functions that hand out values of segments and counters.

#include "extension/lease/keeper_control.hpp"
#include "extension/pg/clock.hpp"
#include "extension/pg/layout_type.hpp"
#include "extension/pg/values.hpp"
#include "extension/segments/range_cache.hpp"
#include "extension/segments/uncommitted.hpp"

namespace snowflake {
namespace {

using State = Request::State;

// What one call site last drew from, kept for as long as its query. Rights are checked when it is
// filled in, as a query's rights to its tables are checked when it starts.
struct Site {
  SourceKey key;
  std::size_t name_length = 0;
  Oid user = InvalidOid;
  Slot* slot = nullptr;
  CachedSource* cached = nullptr;
  RangeBuffer::Generation generation = 0;

  bool is_for(std::string_view name, std::int64_t day) const {
    return cached != nullptr && key.day == day && user == GetUserId() &&
           name == std::string_view{key.name.data(), name_length};
  }
};

SourceName name_argument(FunctionCallInfo fcinfo) {
  return to_source_name(view_of(PG_GETARG_TEXT_PP(0)));
}

Site& site_of(FunctionCallInfo fcinfo) {
  if (unlikely(fcinfo->flinfo->fn_extra == nullptr)) {
    fcinfo->flinfo->fn_extra = new (MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(Site))) Site;
  }
  return *static_cast<Site*>(fcinfo->flinfo->fn_extra);
}

[[noreturn]] void refuse_after_timeout(const SourceKey& key,
                                       const std::optional<Failure>& failure) {
  ereport(
      ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
      errmsg("could not reserve values of \"%s\" within snowflake.wait_timeout", key.name.data()),
      failure ? errdetail("The keeper's last error was: %s", failure->summary())
              : errdetail("The keeper has not answered."),
      errhint("Check the registry. Values resume by themselves once it answers."));
}

Range ask_keeper(RequestKind kind, const Source& source, std::int64_t count, KeeperWait& wait) {
  constexpr Micros kPauseBeforeRetry = Millis{50};
  const SourceKey& key = source.key;
  if (std::ranges::all_of(source.registries, &Registry::is_local)) {
    check_not_blocking_keeper(key.is_counter() ? "snowflake_counter_days"
                                               : "snowflake_segment_marks");
  }
  Slot& slot = my_slot();
  attach_range_cache();
  Request& request = my_request();
  for (std::optional<Failure> last_failure;; nap(kPauseBeforeRetry, "SnowflakeRegistry")) {
    locked([&] {
      request = {State::kPending, kind, key, count};
      slot.uses_ranges = true;
    });
    const auto answered = [&] { return locked([&] { return request.state == State::kAnswered; }); };
    while (!answered()) {
      if (wait.timed_out()) {
        locked([&] { request.state = State::kNone; });
        refuse_after_timeout(key, last_failure);
      }
      wait.sleep(slot, answered);
    }
    KeeperWait::end();
    if (!request.failure) {
      return request.range;
    }
    if (!request.worth_retrying) {
      request.failure->raise();
    }
    last_failure = request.failure;
  }
}

Range reserve_now(FunctionCallInfo fcinfo, RequestKind kind, std::int64_t count) {
  check_primary();
  const Source source = find_source(name_argument(fcinfo), kNoDay);
  KeeperWait wait;
  return source.uncommitted ? reserve_uncommitted(source, count)
                            : ask_keeper(kind, source, count, wait);
}

pg_noinline void ask_for_prefetch(const Site& site) {
  locked([&] {
    if (site.cached->generation == site.generation) {
      site.cached->prefetch_at = uptime();
      site.slot->prefetch_wanted = true;
    }
  });
  start_keeper(*site.slot);
  call_keeper(*site.slot);
}

inline std::optional<std::int64_t> take(const Site& site) {
  const RangeBuffer::Taken taken = site.cached->buffer.take(site.generation);
  if (unlikely(taken.refill_due)) {
    ask_for_prefetch(site);
  }
  return taken.value;
}

// Another registry has other counts, so the two must never be paired with the same second.
bool may_count_at(Slot& slot, const SourceKey& key, Instant at) {
  if (std::exchange(slot.counter_registry, key.identity).value_or(key.identity) != key.identity) {
    for (CachedSource& cached : all_cached_sources()) {
      if (cached.key.is_counter() && cached.key.database == key.database) {
        invalidate(cached);
      }
    }
    slot.counters_resume_at = std::chrono::ceil<std::chrono::seconds>(wall_clock() + Micros{1});
  }
  // After a long step back of the clock, waiting would be an outage for nothing.
  return at >= slot.counters_resume_at || at < slot.counters_resume_at - std::chrono::seconds{2};
}

// `at` is the time that a counter's value will carry. Nothing is returned if it must be a later
// one.
std::optional<std::int64_t> take_slowly(Site& site, std::string_view name, std::int64_t day,
                                        Instant at) {
  check_primary();
  site = {};
  const Source source = find_source(to_source_name(name), day);
  Slot& slot = my_slot();
  attach_range_cache();
  if (source.key.is_counter() && !locked([&] { return may_count_at(slot, source.key, at); })) {
    return std::nullopt;
  }
  if (source.uncommitted) {
    return reserve_uncommitted(source, 1).first;
  }
  for (KeeperWait wait;; ask_keeper(RequestKind::kRefill, source, 0, wait)) {
    locked([&] {
      CachedSource& cached = find_or_cache(source.key);
      site = {source.key, name.size(), GetUserId(), &slot, &cached, cached.generation};
    });
    if (const std::optional<std::int64_t> value = take(site)) {
      return value;
    }
  }
}

inline std::optional<std::int64_t> next_value(FunctionCallInfo fcinfo, std::int64_t day,
                                              Instant at) {
  const std::string_view name = view_of(PG_GETARG_TEXT_PP(0));
  Site& site = site_of(fcinfo);
  if (likely(site.is_for(name, day))) {
    if (const std::optional<std::int64_t> value = take(site)) {
      return value;
    }
  }
  return in_scratch_memory([&] { return take_slowly(site, name, day, at); });
}

}  // namespace

SQL_FUNCTION(snowflake_segment_nextval) { PG_RETURN_INT64(*next_value(fcinfo, kNoDay, {})); }

SQL_FUNCTION(snowflake_ticket) {
  PG_RETURN_INT64(reserve_now(fcinfo, RequestKind::kTicket, 1).first);
}

SQL_FUNCTION(snowflake_segment_reserve) {
  const std::int64_t count = PG_GETARG_INT64(1);
  if (count < 1) {
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
            errmsg("cannot reserve " INT64_FORMAT " values", count), errhint("Ask for 1 or more."));
  }
  const Range range = reserve_now(fcinfo, RequestKind::kRange, count);
  return make_row(result_type(fcinfo), {Int64GetDatum(range.first), Int64GetDatum(range.last()),
                                        Int32GetDatum(range.stride)});
}

SQL_FUNCTION(snowflake_counter_nextval) {
  constexpr Layout kCounter{.epoch = Millis{1'659'312'000'000},
                            .tick = Millis{1000},
                            .time_bits = 31,
                            .sequence_bits = 32};
  for (const KeeperWait wait; !wait.timed_out(); nap(Millis{10}, "SnowflakeTick")) {
    // The day and the second come from one reading, so a count is never paired with another day.
    const Instant now = wall_clock();
    check_within_time(kCounter, now);
    const std::optional<std::int64_t> count = next_value(
        fcinfo, std::chrono::floor<std::chrono::days>(now).time_since_epoch().count(), now);
    if (count > kCounter.max_sequence()) {
      refuse_exhausted(name_argument(fcinfo), kCounter.max_sequence());
    }
    if (count) {
      PG_RETURN_INT64(kCounter.compose({.tick = kCounter.tick_at(now), .sequence = *count}));
    }
  }
  refuse_after_timeout({.name = name_argument(fcinfo)}, std::nullopt);
}

SQL_FUNCTION(snowflake_cached_ranges) {
  const SourceKey key{my_slot_key(), name_argument(fcinfo), kNoDay, PG_GETARG_INT64(1)};
  attach_range_cache();
  std::array<Range, 2> ranges{};
  const std::int64_t step = locked([&]() -> std::int64_t {
    const CachedSource* cached = find_cached(key);
    ranges = cached != nullptr ? cached->buffer.remaining() : ranges;
    return cached != nullptr ? cached->buffer.step() : 0;
  });
  const auto first = [](Range range) {
    return range.count > 0 ? Column{Int64GetDatum(range.first)} : std::nullopt;
  };
  const auto last = [](Range range) {
    return range.count > 0 ? Column{Int64GetDatum(range.last())} : std::nullopt;
  };
  return make_row(result_type(fcinfo),
                  {step > 0 ? Column{Int32GetDatum(step)} : std::nullopt, first(ranges[0]),
                   last(ranges[0]), first(ranges[1]), last(ranges[1])});
}

}  // namespace snowflake
