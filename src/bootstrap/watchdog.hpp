#pragma once

// `run` is three processes:
//
//   wrapper     talks to the registry, and so may hang; it is what users signal, stop and kill
//   watchdog    its child, in a session of its own; watches the clocks and waits for nothing else
//   program     the watchdog's child, in the wrapper's process group, so that it has the terminal
//
// The watchdog ends the program unless the wrapper keeps extending the term. If the watchdog dies,
// the kernel kills the program and the wrapper kills what that has started.

#include <sys/socket.h>

#include <csignal>
#include <optional>

#include "bootstrap/term.hpp"

namespace snowflake::bootstrap {

// From the wrapper to the watchdog.
struct Order {
  enum Kind { kExtend, kSignal, kTerminalSignal, kGiveUp } kind;
  int signal;
  Term term;
};

enum class Ending {
  kByItself,
  kNotRenewed,
  kLeaseLost,
  kClockBehind,
  kWrapperDied,
  kWatchdogFailed
};

// From the watchdog to the wrapper, once the program and all its descendants are gone.
struct Report {
  Ending ending;
  int exit_status;
  std::optional<Instant> unused_from;
};

// Never blocks, and is safe in a signal handler. A lost order can only end the program early.
template <typename Message>
void send_message(int channel, const Message& message) {
  send(channel, &message, sizeof message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

// The watchdog process. It starts with all signals blocked, and gives the program `program_mask`.
[[noreturn]] void be_watchdog(int channel, const Term& term, char** program,
                              const sigset_t& program_mask);

}  // namespace snowflake::bootstrap
