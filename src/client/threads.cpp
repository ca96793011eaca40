#include "client/threads.hpp"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <system_error>

namespace snowflake::client {
namespace {

// Shared by each thread while it runs in libpq, and taken alone by fork(). A child would otherwise
// inherit a lock of libpq, OpenSSL or the resolver from a thread that it does not have.
// libc++'s has no constant constructor, and another library's initialiser may be the first to use
// it.
std::shared_mutex& in_libpq() {
  static auto* mutex = new std::shared_mutex;
  return *mutex;
}

struct ExitActions {
  std::mutex mutex;
  std::map<const AtExit*, std::function<void()>> all;
  std::atomic<pid_t> process{};  // vfork() makes a child without telling pthread_atfork's handlers
};

// Never destroyed: a host may close a client in any of its destructors.
ExitActions& exit_actions() {
  static auto* actions = new ExitActions;
  return *actions;
}

void run_exit_actions() {
  if (exit_actions().process == getpid()) {
    const std::scoped_lock lock(exit_actions().mutex);
    for (const auto& [owner, action] : exit_actions().all) {
      action();
    }
  }
}

// Handlers run from the last to the first. OpenSSL adds its own during the first connection, and
// ours must run while that library still works.
void watch_for_exit() {
  static constinit std::atomic<bool> is_watching{false};
  if (!is_watching.exchange(true)) {
    std::atexit(run_exit_actions);
  }
}

bool await_registry(int socket, int events, Micros longest, const std::atomic<Uptime>& give_up_at) {
  if (uptime() >= give_up_at.load()) {
    throw Error{"the client was closed before the registry answered", protocol::kConnectionFailed};
  }
  in_libpq().unlock_shared();
  const bool ready = protocol::await_file(socket, events, std::min<Micros>(longest, Millis{50}));
  in_libpq().lock_shared();
  return ready;
}

}  // namespace

void watch_for_forks() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static int problem = 0;
  pthread_once(&once, [] {
    in_libpq();
    exit_actions();
    problem = pthread_atfork([] { in_libpq().lock(); }, [] { in_libpq().unlock(); },
                             [] {
                               ++fork_generation;
                               // Only the thread that locked it may unlock it, and this is another.
                               std::construct_at(&in_libpq());
                               std::construct_at(&exit_actions());
                             });
  });
  if (problem != 0) {
    throw std::system_error(problem, std::generic_category());
  }
}

std::thread start_thread(std::function<void()> body) {
  struct BlockedSignals {
    sigset_t before{};
    BlockedSignals() {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_SETMASK, &all, &before);
    }
    ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before, nullptr); }
  };
  const BlockedSignals inherited_by_the_thread;
  return std::thread([body = std::move(body)] {
    // Each body takes up its work from shared state, so after a lack of memory it can start again.
    for (;;) {
      try {
        body();
        return;
      } catch (const std::exception&) {
        std::this_thread::sleep_for(Millis{50});
      }
    }
  });
}

AtExit::AtExit(std::function<void()> action) {
  const std::scoped_lock lock(exit_actions().mutex);
  exit_actions().process = getpid();
  exit_actions().all.emplace(this, std::move(action));
}

AtExit::~AtExit() {
  const std::scoped_lock lock(exit_actions().mutex);
  exit_actions().all.erase(this);
}

Line::Line(const Settings& settings, const std::atomic<Uptime>& give_up_at)
    : connection_({.keywords = {{"fallback_application_name", settings.terms.holder},
                                {"dbname", settings.conninfo},
                                {"client_encoding", "UTF8"}},
                   .wait = [&give_up_at](int socket, int events, Micros longest) {
                     return await_registry(socket, events, longest, give_up_at);
                   }}) {}

Line::~Line() {
  const std::shared_lock lock(in_libpq());
  connection_.close();
}

std::optional<Error> Line::attempt(const std::function<void(Connection&)>& work) {
  const std::shared_lock lock(in_libpq());
  try {
    connection_.open(uptime() + protocol::kPatience);
    watch_for_exit();
    work(connection_);
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& exception) {
    return to_error(exception);
  }
}

Error to_error(const std::exception& exception) { return {exception.what(), "53000"}; }

}  // namespace snowflake::client
