#include "gateway/log.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>
#include <utility>

#include "client/refusals.hpp"
#include "protocol/clocks.hpp"

namespace snowflake::gateway {
namespace {

constexpr Micros kPeriod = std::chrono::seconds{10};
constexpr int kLinesInPeriod = 10;

struct Allowance {
  Uptime until;
  int written = 0;
  std::int64_t left_out = 0;
};

}  // namespace

void log(Level level, std::string_view message) {
  constexpr std::array kNames{" INFO ", " WARNING ", " ERROR "};
  std::string line = format_epoch(Millis{client::unix_millis(wall_clock())}).data();
  line.append(kNames.at(static_cast<std::size_t>(level))).append(message);
  // A line break in a caller's text could pass for another line of the log.
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  std::fputs((line + '\n').c_str(), stderr);
}

void log_limited(const std::string& kind, Level level, std::string_view message) {
  static std::mutex mutex;
  static std::map<std::string, Allowance> allowances;
  std::unique_lock lock(mutex);
  Allowance& allowance = allowances[kind];
  if (uptime() >= allowance.until) {
    allowance = {uptime() + kPeriod, 0, allowance.left_out};
  }
  if (allowance.written == kLinesInPeriod) {
    ++allowance.left_out;
    return;
  }
  ++allowance.written;
  const std::int64_t left_out = std::exchange(allowance.left_out, 0);
  lock.unlock();
  log(level,
      std::string(message) +
          (left_out > 0 ? " (" + std::to_string(left_out) + " like this were left out)" : ""));
}

}  // namespace snowflake::gateway
