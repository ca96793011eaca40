#pragma once

#include <sys/types.h>

#include <vector>

namespace snowflake::bootstrap {

// The processes that this one starts from now on, and all that they start. Unlike a process group,
// this is a set that none of them can leave: orphans become this process's children.
class Descendants {
 public:
  Descendants();

  void signal(int number) const;

  // Returns when all are gone.
  void kill() const;

 private:
  std::vector<pid_t> list() const;

  // Children that a shell started before it replaced itself with this program.
  std::vector<pid_t> strangers_;
};

// Collects the children that have ended.
void reap_children();

}  // namespace snowflake::bootstrap
