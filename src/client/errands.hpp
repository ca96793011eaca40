#pragma once

// Calls to the registry that are not about the lease. They run on a few threads with connections
// of their own, so that none delays a heartbeat. Errands on one subject run one at a time, so that
// a segment whose row is locked cannot occupy every thread.

#include <condition_variable>
#include <list>
#include <mutex>

#include "client/threads.hpp"
#include "client/wait.hpp"

namespace snowflake::client {

// It is repeated until it succeeds, fails for good, or is no longer held by anyone.
class Errand {
 public:
  using Work = std::function<protocol::Result(Connection&)>;

  Errand(std::string subject, Work work) : subject_(std::move(subject)), work_(std::move(work)) {}

  bool has_ended() const;

  // Of the last attempt.
  std::optional<Error> failure() const;

  // The result, or null if it is yet to come. `goal` completes "could not ..." after a timeout.
  const protocol::Result* await(Wait& wait, std::string_view goal) const;

 private:
  friend class Errands;

  void attempt(Line& line);

  const std::string subject_;
  const Work work_;
  mutable std::mutex mutex_;
  std::optional<protocol::Result> result_;
  std::optional<Error> failure_;
};

using ErrandPtr = std::shared_ptr<Errand>;

class Errands {
 public:
  explicit Errands(const Settings& settings) : settings_(settings) {}
  Errands(const Errands&) = delete;
  Errands& operator=(const Errands&) = delete;
  ~Errands();

  ErrandPtr start(std::string subject, Errand::Work work);

 private:
  static constexpr std::size_t kMostThreads = 4;

  void run();
  ErrandPtr take_next();
  bool is_closing() const { return give_up_at_.load() != Uptime::max(); }

  const Settings& settings_;
  std::atomic<Uptime> give_up_at_{Uptime::max()};
  std::mutex mutex_;  // guards all below
  std::condition_variable wake_;
  std::list<std::weak_ptr<Errand>> queue_;
  std::list<ErrandPtr> running_;
  std::vector<std::thread> threads_;
};

}  // namespace snowflake::client
