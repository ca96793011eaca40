// Preloaded into a test server, this moves the wall clock of all its processes at once.
// SNOWFLAKE_CLOCK_FILE holds one 64-bit integer, which the test overwrites in place: an offset in
// microseconds, or, if it is larger than any offset, the Unix time at which the clock stands still.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr std::int64_t kMicrosPerSecond = 1'000'000;
constexpr std::int64_t kLargestOffset = 1'500'000'000 * kMicrosPerSecond;

using Setting = std::atomic<std::int64_t>;

const Setting& map_setting() noexcept {
  const char* path = std::getenv("SNOWFLAKE_CLOCK_FILE");
  const int file = path != nullptr ? open(path, O_RDONLY) : -1;
  void* mapped = mmap(nullptr, sizeof(Setting), PROT_READ, MAP_SHARED, file, 0);
  if (mapped == MAP_FAILED) {
    std::abort();  // falling back to the real time would let a test pass for nothing
  }
  close(file);
  return *static_cast<Setting*>(mapped);
}

const Setting& setting = map_setting();

int real_clock(clockid_t clock, timespec* reading) {
  static const auto next =
      reinterpret_cast<int (*)(clockid_t, timespec*)>(dlsym(RTLD_NEXT, "clock_gettime"));
  return next(clock, reading);
}

std::int64_t wall_micros() {
  const std::int64_t value = setting.load();
  timespec real{};
  real_clock(CLOCK_REALTIME, &real);
  return value > kLargestOffset ? value
                                : real.tv_sec * kMicrosPerSecond + real.tv_nsec / 1000 + value;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
extern "C" int clock_gettime(clockid_t clock, timespec* reading) noexcept {
  if (clock != CLOCK_REALTIME) {
    return real_clock(clock, reading);
  }
  const std::int64_t micros = wall_micros();
  *reading = {micros / kMicrosPerSecond, micros % kMicrosPerSecond * 1000};
  return 0;
}

extern "C" int gettimeofday(timeval* reading, void*) noexcept {
  const std::int64_t micros = wall_micros();
  *reading = {micros / kMicrosPerSecond, micros % kMicrosPerSecond};
  return 0;
}

extern "C" time_t time(time_t* reading) noexcept {
  const time_t seconds = wall_micros() / kMicrosPerSecond;
  return reading != nullptr ? *reading = seconds : seconds;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
