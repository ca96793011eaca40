#pragma once

#include "bootstrap/descendants.hpp"
#include "bootstrap/watchdog.hpp"

namespace snowflake::bootstrap {

// The wrapper's hold on its watchdog. A process has one at most.
class Supervision {
 public:
  // Starts the program, and forwards signals to it from then on.
  void start(const Term& term, char** program);

  static void order(const Order& order);

  // The report, if it comes within that time. Then nothing of the program is left.
  std::optional<Report> await_report(Micros longest) const;

  // Does the job of a watchdog that has died or does not act.
  Report take_over(Ending ending) const;

 private:
  Descendants descendants_;
  pid_t watchdog_ = 0;
};

}  // namespace snowflake::bootstrap
