#pragma once

// A client's lease, and the thread that runs its state machine against the registry.

#include <condition_variable>
#include <mutex>

#include "client/threads.hpp"

namespace snowflake::client {

struct Failure {
  Error error;
  Uptime began;  // of the attempt
};

// A copy of what the keeper knows.
struct LeaseReport {
  std::optional<Grant> grant;    // with the window's present end
  std::optional<Layout> layout;  // of the latest grant, which may be over
  std::optional<Failure> failure;
  std::optional<Id> last_id;
  Instant last_heartbeat;
  bool is_active = false;
  bool was_lost = false;
  std::int64_t failed_heartbeats = 0;
};

class Keeper {
 public:
  explicit Keeper(const Settings& settings);
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;

  ~Keeper() { let_go(); }

  // Releases the lease, if the registry answers soon. Only this thread can then take another: a
  // host's last exit handlers may need ids, but its other threads must not undo the release.
  void let_go();

  Generator& generator() { return state_.generator(); }

  // Someone is waiting for a window. The first call starts the thread.
  void hurry();

  LeaseReport report() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  void run();
  void step(Line& line, Lock& lock);
  void acquire(Connection& registry);
  void renew(Connection& registry);
  void release(Connection& registry);
  void record(std::optional<Error> error, Uptime began);

  LeaseState state_;  // only the thread changes its lease, so the thread reads that unlocked
  const Settings& settings_;
  const std::int32_t claim_;
  std::atomic<Uptime> give_up_at_{Uptime::max()};  // set when the client closes
  std::optional<Granted> unopened_;                // the thread's: a grant not yet drawn from

  mutable std::mutex mutex_;  // guards state_ and all below, and is never held during a call
  std::condition_variable wake_;
  std::optional<Layout> layout_;
  std::optional<Failure> failure_;
  Uptime renew_not_before_;
  std::int64_t failed_heartbeats_ = 0;
  std::optional<std::thread::id> sole_user_;
  std::thread thread_;
};

}  // namespace snowflake::client
