#include "bootstrap/supervision.hpp"

#include <sys/wait.h>

#include "bootstrap/machine.hpp"

namespace snowflake::bootstrap {
namespace {

// Here for the signal handler, which works even while the wrapper waits for the registry.
int channel = -1;

void forward(int number, siginfo_t* origin, void*) {
  const int saved = errno;
  // When a terminal hangs up, only the session's leader is told.
  const bool to_group =
      origin->si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
  Supervision::order(
      {.kind = to_group ? Order::kTerminalSignal : Order::kSignal, .signal = number});
  errno = saved;
}

void forward_signals() {
  struct sigaction action {};
  action.sa_sigaction = forward;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int number :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGPWR}) {
    sigaction(number, &action, nullptr);
  }
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) {
    sigaction(number, &action, nullptr);
  }
  // A closed stderr is no reason to stop renewing.
  std::signal(SIGPIPE, SIG_IGN);
}

}  // namespace

void Supervision::start(const Term& term, char** program) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "create a socket");
  // If it was inherited as ignored, the program's exit status would be thrown away.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t all;
  sigset_t original;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &original);
  watchdog_ = checked(fork(), "start the watchdog");
  if (watchdog_ == 0) {
    close(ends[0]);
    be_watchdog(ends[1], term, program, original);
  }
  close(ends[1]);
  channel = ends[0];
  forward_signals();
  sigprocmask(SIG_SETMASK, &original, nullptr);
}

void Supervision::order(const Order& order) { send_message(channel, order); }

std::optional<Report> Supervision::await_report(Micros longest) const {
  reap_children();
  if (!await_file(channel, POLLIN, longest)) {
    return std::nullopt;
  }
  Report report{};
  ssize_t size = recv(channel, &report, sizeof report, 0);
  // A watchdog that left orders unread causes one error, which comes ahead of its report.
  if (size < 0 && errno == ECONNRESET) {
    size = recv(channel, &report, sizeof report, 0);
  }
  if (size != sizeof report) {
    return take_over(Ending::kWatchdogFailed);
  }
  waitpid(watchdog_, nullptr, 0);
  return report;
}

Report Supervision::take_over(Ending ending) const {
  descendants_.kill();
  return {ending, kSignalBase + SIGKILL, std::nullopt};
}

}  // namespace snowflake::bootstrap
