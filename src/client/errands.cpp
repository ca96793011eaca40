#include "client/errands.hpp"

namespace snowflake::client {

bool Errand::has_ended() const {
  const std::scoped_lock lock(mutex_);
  return result_ || (failure_ && is_final(*failure_));
}

std::optional<Error> Errand::failure() const {
  const std::scoped_lock lock(mutex_);
  return failure_;
}

const protocol::Result* Errand::await(Wait& wait, std::string_view goal) const {
  const std::scoped_lock lock(mutex_);
  if (result_) {
    return &*result_;
  }
  if (failure_ && is_final(*failure_)) {
    throw Error{*failure_};
  }
  if (wait.timed_out()) {
    refuse_after_timeout("could not " + std::string(goal), failure_);
  }
  wait.pause_for_answer();
  return nullptr;
}

void Errand::attempt(Line& line) {
  std::optional<protocol::Result> result;
  std::optional<Error> failure =
      line.attempt([&](Connection& registry) { result = work_(registry); });
  const std::scoped_lock lock(mutex_);
  result_ = std::move(result);
  failure_ = std::move(failure);
}

Errands::~Errands() {
  {
    const std::scoped_lock lock(mutex_);
    give_up_at_ = uptime();
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) {
    thread.join();
  }
}

ErrandPtr Errands::start(std::string subject, Errand::Work work) {
  auto errand = std::make_shared<Errand>(std::move(subject), std::move(work));
  const std::scoped_lock lock(mutex_);
  // While the registry is silent nothing leaves the queue, though callers give up.
  while (!queue_.empty() && queue_.front().expired()) {
    queue_.pop_front();
  }
  if (threads_.size() < kMostThreads && running_.size() + queue_.size() >= threads_.size()) {
    threads_.reserve(kMostThreads);
    threads_.push_back(start_thread([this] { run(); }));
  }
  queue_.push_back(errand);
  wake_.notify_one();
  return errand;
}

ErrandPtr Errands::take_next() {
  queue_.remove_if([](const auto& queued) { return queued.expired(); });
  for (auto queued = queue_.begin(); queued != queue_.end(); ++queued) {
    ErrandPtr errand = queued->lock();
    if (errand && std::ranges::none_of(running_, [&](const ErrandPtr& other) {
          return other->subject_ == errand->subject_;
        })) {
      running_.push_back(errand);
      queue_.erase(queued);
      return errand;
    }
  }
  return nullptr;
}

void Errands::run() {
  constexpr Millis kPauseBeforeRetry{100};
  Line line(settings_, give_up_at_);
  std::unique_lock lock(mutex_);
  while (!is_closing()) {
    const ErrandPtr errand = take_next();
    if (!errand) {
      wake_.wait(lock);
      continue;
    }
    lock.unlock();
    errand->attempt(line);
    const bool has_ended = errand->has_ended();
    if (!has_ended && !is_closing()) {
      std::this_thread::sleep_for(kPauseBeforeRetry);
    }
    lock.lock();
    running_.remove(errand);
    if (!has_ended) {
      queue_.push_back(errand);
    }
    // An errand on the same subject may be waiting, and this thread may take another.
    if (queue_.size() > 1) {
      wake_.notify_one();
    }
  }
}

}  // namespace snowflake::client
