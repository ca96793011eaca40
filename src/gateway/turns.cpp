#include "gateway/turns.hpp"

#include <utility>

namespace snowflake::gateway {

std::unique_ptr<Turns::Place> Turns::join(const void* source, std::size_t count) {
  const std::scoped_lock lock(mutex_);
  return std::make_unique<Place>(queues_[source], count, ++arrivals_);
}

Turns::Place::Place(Queue& queue, std::size_t count, std::uint64_t arrival)
    : queue_(queue), count_(count), ticket_(queue.served + count, arrival) {
  const std::scoped_lock lock(queue_.mutex);
  queue_.tickets.insert(ticket_);
}

Turns::Place::~Place() {
  const std::scoped_lock lock(queue_.mutex);
  queue_.tickets.erase(ticket_);
  queue_.served += count_;
}

bool Turns::Place::has_turn(client::Wait& wait) {
  constexpr int kAtOnce = 4;
  constexpr int kFarBack = 200;
  constexpr Micros kPauseForEach{500};
  if (const std::uint64_t draws = queue_.draws; std::exchange(draws_seen_, draws) != draws) {
    wait.note_progress();
  }
  const std::scoped_lock lock(queue_.mutex);
  int ahead = 0;
  for (auto each = queue_.tickets.begin(); *each != ticket_ && ahead < kFarBack; ++each) {
    ++ahead;
  }
  wait.pause_for(ahead * kPauseForEach);
  return ahead < kAtOnce || wait.timed_out();
}

}  // namespace snowflake::gateway
