#pragma once

// This machine's clocks and name, and waiting.

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include "bootstrap/error.hpp"
#include "core/time.hpp"

namespace snowflake::bootstrap {

using namespace std::chrono_literals;

inline Uptime uptime() { return std::chrono::floor<Micros>(std::chrono::steady_clock::now()); }

// The monotonic clock is read first, so a pause between the two makes a deadline early, not late.
inline Now now() {
  const Uptime steady = uptime();
  return {std::chrono::floor<Micros>(std::chrono::system_clock::now()), steady};
}

inline std::string host_name() {
  std::array<char, 256> name{};
  checked(gethostname(name.data(), name.size() - 1), "get this host's name");
  return name.data();
}

// Whether the file became ready. A signal ends the wait early, and so does a minute.
inline bool await_file(int file, int events, Micros longest) {
  pollfd request{file, static_cast<short>(events), 0};
  const Millis timeout = std::chrono::ceil<Millis>(std::clamp<Micros>(longest, 0s, 1min));
  return poll(&request, 1, static_cast<int>(timeout.count())) > 0;
}

inline void nap(Micros duration) { await_file(-1, 0, duration); }

}  // namespace snowflake::bootstrap
