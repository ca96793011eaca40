#pragma once

// The library's own threads, and how they stay out of the host program's way.

#include <atomic>
#include <thread>

#include "client/settings.hpp"

namespace snowflake::client {

// Rises in the child of each fork(). It is the permit that ids and values are drawn with, so a
// child can draw nothing from what it inherited.
inline constinit std::atomic<std::uint64_t> fork_generation{1};

inline std::uint64_t this_process() { return fork_generation.load(std::memory_order_relaxed); }

// Must be called before a client is made.
void watch_for_forks();

// The thread blocks every signal, so that none meant for the host is delivered to it.
std::thread start_thread(std::function<void()> body);

// While it exists, exit() runs its action, but only in the process that made it.
class AtExit {
 public:
  explicit AtExit(std::function<void()> action);
  AtExit(const AtExit&) = delete;
  AtExit& operator=(const AtExit&) = delete;
  ~AtExit();
};

// One thread's connection to the registry.
class Line {
 public:
  // A call ends at once when the monotonic clock has reached `give_up_at`.
  Line(const Settings& settings, const std::atomic<Uptime>& give_up_at);
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line();

  // Connects if need be, and does the work. Returns its failure.
  std::optional<Error> attempt(const std::function<void(Connection&)>& work);

 private:
  Connection connection_;
};

// For an exception of the standard library: out of memory, threads or files.
Error to_error(const std::exception& exception);

}  // namespace snowflake::client
