// The C interface. Exceptions end here.

#include "client/ids.hpp"
#include "client/refusals.hpp"
#include "client/segments.hpp"
#include "client/snowflake_id.h"
#include "core/layout_text.hpp"

using namespace snowflake;
using namespace snowflake::client;

// It is the segment, not a pointer to one: that load would take a sixth of a value's time.
struct snowflake_segment : Segment {
  using Segment::Segment;

  std::atomic<snowflake_client*> client{};
  std::atomic<snowflake_segment*> heir{};  // what stands for it in the child of a fork
};

namespace {

// All that one process has of a client. The child of a fork makes its own, and never locks or
// frees its parent's: those threads are not there, and those sockets are still in use.
struct Session {
  explicit Session(const Settings& settings) : ids(settings), segments(settings) {}

  Ids ids;
  Segments<snowflake_segment> segments;
  const std::uint64_t process = this_process();
  std::mutex mutex;              // guards the layout
  std::optional<Layout> layout;  // read for decoding, before there is a lease
  AtExit release{[this] { ids.let_go(); }};
};

}  // namespace

struct snowflake_client {
  explicit snowflake_client(Settings given)
      : settings(std::move(given)), latest(new Session(settings)) {}
  snowflake_client(const snowflake_client&) = delete;
  snowflake_client& operator=(const snowflake_client&) = delete;

  ~snowflake_client() {
    if (latest.load()->process == this_process()) {
      delete latest.load();
    }
  }

  Session& session() {
    Session* found = latest.load();
    if (found->process != this_process()) {
      auto own = std::make_unique<Session>(settings);
      if (latest.compare_exchange_strong(found, own.get())) {
        found = own.release();
      }
    }
    return *found;
  }

  const Settings settings;
  std::atomic<Session*> latest;
};

namespace {

// A text that is too long is cut between two characters.
void copy_text(std::span<char> target, std::string_view text) {
  std::size_t length = std::min(text.size(), target.size() - 1);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) {
    --length;
  }
  *std::copy_n(text.begin(), length, target.begin()) = '\0';
}

void describe(snowflake_error* error, std::string_view sqlstate, std::string_view message) {
  if (error != nullptr) {
    copy_text(error->sqlstate, sqlstate);
    copy_text(error->message, message);
  }
}

// Returns 0, or -1 with the error filled in. It does not catch everything, because the unwinding
// of a cancelled thread must pass.
template <typename Body>
int guarded(snowflake_error* error, Body body) {
  try {
    try {
      body();
      return 0;
    } catch (const Error& failure) {
      describe(error, failure.sqlstate, failure.text());
    }
  } catch (const std::bad_alloc&) {
    describe(error, "53200", "out of memory");
  } catch (const std::exception& exception) {
    describe(error, "53000", exception.what());
  }
  return -1;
}

template <typename T>
T& required(T* argument, const char* name) {
  if (argument == nullptr) {
    throw Error{std::string(name) + " is NULL", "22023", "",
                "Check the result of the call that was to provide it."};
  }
  return *argument;
}

snowflake_segment& open_segment(snowflake_client& client, const std::string& name) {
  ErrandPtr lookup;
  snowflake_segment& segment = *block_on(client.settings.wait, [&](Wait& wait) {
    return client.session().segments.open(name, wait, lookup);
  });
  segment.client = &client;
  return segment;
}

Layout layout_of(snowflake_client& client) {
  Session& session = client.session();
  std::unique_lock lock(session.mutex);
  if (const std::optional<Layout> of_lease = session.ids.report().layout) {
    return *of_lease;
  }
  if (!session.layout) {
    lock.unlock();
    const ErrandPtr errand = session.segments.errands().start("", [&session](Connection& registry) {
      const Layout layout = read_layout(registry);
      const std::scoped_lock writing(session.mutex);
      session.layout = layout;
      return protocol::Result{};
    });
    block_on(client.settings.wait,
             [&](Wait& wait) { return errand->await(wait, "read the registry's layout"); });
    lock.lock();
  }
  return *session.layout;
}

[[gnu::noinline]] Id next_slowly(snowflake_client* client, snowflake_error* error) {
  Id id = -1;
  snowflake_next_many(client, &id, 1, error);
  return id;
}

[[gnu::noinline]] int prefetch(Segment& segment) {
  segment.prefetch();
  return 0;
}

// Returns 0 if a value was at hand, and else what `otherwise` returns.
template <typename Otherwise>
int take_or(Segment& segment, std::int64_t* value, Otherwise otherwise) {
  if (const RangeBuffer::Taken taken = segment.take(); taken.value) [[likely]] {
    *value = *taken.value;
    return taken.refill_due ? prefetch(segment) : 0;
  }
  return otherwise();
}

[[gnu::noinline]] int segment_next_slowly(snowflake_segment* handle, std::int64_t* value,
                                          snowflake_error* error) {
  const auto wait_for_value = [&] {
    return guarded(error, [&] {
      snowflake_client& client = *required(handle, "segment").client;
      std::span rest(&required(value, "value"), 1);
      snowflake_segment& segment = open_segment(client, handle->name());
      handle->heir = &segment != handle ? &segment : nullptr;
      ErrandPtr refill;
      block_on(client.settings.wait, [&](Wait& wait) { return segment.fill(rest, wait, refill); });
    });
  };
  Segment* heir = handle != nullptr && value != nullptr ? handle->heir.load() : nullptr;
  return heir != nullptr ? take_or(*heir, value, wait_for_value) : wait_for_value();
}

}  // namespace

snowflake_client* snowflake_open(const char* conninfo, const char* options,
                                 snowflake_error* error) {
  snowflake_client* opened = nullptr;
  guarded(error, [&] {
    Settings settings{.conninfo = conninfo != nullptr ? conninfo : ""};
    settings.set_all(options != nullptr ? options : "");
    settings.complete();
    watch_for_forks();
    auto client = std::make_unique<snowflake_client>(std::move(settings));
    if (!client->settings.lazy) {
      block_on(client->settings.wait,
               [&](Wait& wait) { return client->session().ids.await_lease(wait); });
    }
    opened = client.release();
  });
  return opened;
}

[[gnu::flatten]] int64_t snowflake_next(snowflake_client* client, snowflake_error* error) {
  if (client != nullptr) [[likely]] {
    const Draw draw = client->latest.load(std::memory_order_acquire)->ids.draw();
    if (draw.outcome == Draw::Outcome::kIssued) [[likely]] {
      return draw.id;
    }
  }
  return next_slowly(client, error);
}

int snowflake_next_many(snowflake_client* client, int64_t* ids, size_t count,
                        snowflake_error* error) {
  return guarded(error, [&] {
    Ids& source = required(client, "client").session().ids;
    std::span rest(count > 0 ? &required(ids, "ids") : ids, count);
    block_on(client->settings.wait, [&](Wait& wait) { return source.fill(rest, wait); });
  });
}

snowflake_segment* snowflake_open_segment(snowflake_client* client, const char* name,
                                          snowflake_error* error) {
  snowflake_segment* opened = nullptr;
  guarded(error, [&] {
    snowflake_segment& segment = open_segment(required(client, "client"), &required(name, "name"));
    ErrandPtr refill;
    block_on(client->settings.wait, [&](Wait& wait) { return segment.await_values(wait, refill); });
    opened = &segment;
  });
  return opened;
}

[[gnu::flatten]] int snowflake_segment_next(snowflake_segment* segment, int64_t* value,
                                            snowflake_error* error) {
  const auto slowly = [=] { return segment_next_slowly(segment, value, error); };
  return segment != nullptr && value != nullptr ? take_or(*segment, value, slowly) : slowly();
}

int snowflake_decode(snowflake_client* client, int64_t id, snowflake_fields* fields,
                     snowflake_error* error) {
  return guarded(error, [&] {
    const Layout layout = layout_of(required(client, "client"));
    const Fields decoded = checked_decode(layout, id);
    required(fields, "fields") = {unix_millis(layout.start_of(decoded.tick)), decoded.sequence,
                                  decoded.node};
  });
}

int snowflake_get_status(snowflake_client* client, snowflake_status* status,
                         snowflake_error* error) {
  return guarded(error, [&] {
    const Ids& ids = required(client, "client").session().ids;
    const LeaseReport lease = ids.report();
    const std::optional<Grant>& grant = lease.grant;
    required(status, "status") = {
        .active = lease.is_active,
        .node_id = grant ? grant->node : -1,
        .lanes = grant ? grant->lanes : -1,
        .valid_until = grant ? unix_millis(grant->layout.start_of(grant->window.until)) : -1,
        .last_heartbeat = lease.layout ? unix_millis(lease.last_heartbeat) : -1,
        .last_id = lease.last_id.value_or(-1),
        .tick_waits = ids.tick_waits(),
        .clock_rollbacks = ids.clock_rollbacks(),
        .failed_heartbeats = lease.failed_heartbeats};
    if (lease.layout) {
      copy_text(status->layout, format_layout(*lease.layout).data());
    }
    if (lease.failure) {
      describe(&status->last_error, lease.failure->error.sqlstate, lease.failure->error.text());
    }
  });
}

void snowflake_close(snowflake_client* client) { delete client; }

const char* snowflake_version() { return SNOWFLAKE_VERSION; }
