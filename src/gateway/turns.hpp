#pragma once

// The order in which large batches draw from one source: a few at a time, and a small one before a
// large one that came at about the same time.
// If a thousand drew at once, they would take every tick, and a caller who wants one id would wait
// in vain.

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "client/wait.hpp"

namespace snowflake::gateway {

class Turns {
 public:
  class Place;

  // `source` only tells one queue from another.
  std::unique_ptr<Place> join(const void* source, std::size_t count);

 private:
  using Ticket =
      std::pair<std::uint64_t, std::uint64_t>;  // when it is due, and the order of arrival

  struct Queue {
    std::mutex mutex;  // guards the tickets
    std::set<Ticket> tickets;
    std::atomic<std::uint64_t> draws{};
    // The counts of the batches that have left. By size alone, smaller ones could pass for ever.
    std::atomic<std::uint64_t> served{};
  };

  std::mutex mutex_;
  std::map<const void*, Queue> queues_;
  std::uint64_t arrivals_ = 0;
};

class Turns::Place {
 public:
  Place(Queue& queue, std::size_t count, std::uint64_t arrival);
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place();

  // A wait does not run out while the queue moves. Once it has, the batch may draw at any place,
  // and so learns why nothing moves.
  bool has_turn(client::Wait& wait);
  void note_draw() { ++queue_.draws; }

 private:
  Queue& queue_;
  const std::size_t count_;
  const Ticket ticket_;
  std::uint64_t draws_seen_ = 0;
};

}  // namespace snowflake::gateway
