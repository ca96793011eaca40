#pragma once

// Beats let only one copy of a holder's memory go on with a lease, after a VM is forked or a
// snapshot is resumed twice. The copies share a token, so the registry also keeps the lease's
// latest beat: a number that each heartbeat raises by a random step. It refuses a heartbeat or a
// release whose sender has not seen that beat.
//
// A beat whose answer was lost may or may not have arrived, so it is repeated. A repeat brings no
// more of the window, because both copies may send the same one.

#include <cstdint>

namespace snowflake {

struct Beat {
  std::int64_t answered = 0;  // the latest that the registry is known to have had
  std::int64_t sent = 0;
  bool is_repeat = false;
};

class Beats {
 public:
  // `random` must be drawn now: what was drawn earlier is in every copy.
  Beat next(std::uint64_t random) {
    constexpr std::uint64_t kLongestStep = 1U << 24U;
    const bool is_repeat = sent_ != answered_;
    sent_ += is_repeat ? 0 : static_cast<std::int64_t>(1 + random % kLongestStep);
    return {answered_, sent_, is_repeat};
  }

  // The registry has accepted the beat that next() returned.
  void accepted() { answered_ = sent_; }

  // What a release presents.
  Beat latest() const { return {answered_, sent_, true}; }

  // Sends a new beat, after a repeat if one is owed. `send` returns nothing if the lease is lost.
  template <typename Send>
  auto renew(std::uint64_t random, Send&& send) {
    for (;;) {
      const Beat beat = next(random);
      const auto until = send(beat);
      if (until) {
        accepted();
      }
      if (!until || !beat.is_repeat) {
        return until;
      }
    }
  }

 private:
  std::int64_t answered_ = 0;
  std::int64_t sent_ = 0;
};

}  // namespace snowflake
