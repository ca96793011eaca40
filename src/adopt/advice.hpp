#pragma once

// Showing the warnings and obstacles of a plan, so that a long list can be read.

#include <set>

#include "adopt/session.hpp"

namespace snowflake::adopt {

// The columns of snowflake_internal.online_plan.
enum PlanColumn { kKind, kTitle, kDetail, kRemedy, kTask };

class Advice {
 public:
  // Prints what no earlier plan has said. Throws Error if there is an obstacle.
  void give(const Result& plan);
  void sum_up() const;

  int keys_to_change() const { return keys_to_change_; }

 private:
  std::set<std::string> given_;
  std::string summary_;  // of the first plan
  int keys_to_change_ = 0;
};

}  // namespace snowflake::adopt
