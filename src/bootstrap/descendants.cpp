#include "bootstrap/descendants.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>

#include "bootstrap/machine.hpp"

namespace snowflake::bootstrap {
namespace {

namespace fs = std::filesystem;

// The file reads "PID (NAME) STATE PARENT ...", and a name can hold any character.
pid_t parent_of(const fs::path& process) {
  std::array<char, 256> start{};
  std::ifstream(process / "stat").read(start.data(), start.size() - 1);
  const char* name_end = std::strrchr(start.data(), ')');
  pid_t parent = 0;
  return name_end != nullptr && std::sscanf(name_end, ") %*c %d", &parent) == 1 ? parent : 0;
}

std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error), end; entry != end; entry.increment(error)) {
    if (const pid_t process = std::atoi(entry->path().filename().c_str()); process > 0) {
      children.emplace(parent_of(entry->path()), process);
    }
  }
  return children;
}

}  // namespace

Descendants::Descendants() {
  std::error_code error;
  if (fs::read_symlink("/proc/self", error) != std::to_string(getpid())) {
    throw Error{"cannot watch a program: /proc is not mounted for this process's namespace"};
  }
  checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the program's orphans");
  strangers_ = list();
}

// Parents come before their children.
std::vector<pid_t> Descendants::list() const {
  std::multimap<pid_t, pid_t> children = children_by_parent();
  std::vector<pid_t> found{getpid()};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (const auto child = children.extract(found[next])) {
      if (std::find(strangers_.begin(), strangers_.end(), child.mapped()) == strangers_.end()) {
        found.push_back(child.mapped());
      }
    }
  }
  return {found.begin() + 1, found.end()};
}

void Descendants::signal(int number) const {
  for (const pid_t process : list()) {
    ::kill(process, number);
  }
}

// A child stays listed until it is reaped here, so none can slip by through forking and exiting.
void Descendants::kill() const {
  for (Micros pause = 1ms; !list().empty(); pause = std::min<Micros>(2 * pause, 100ms)) {
    signal(SIGKILL);
    nap(pause);
    reap_children();
  }
}

void reap_children() {
  while (waitpid(-1, nullptr, WNOHANG) > 0) {
  }
}

}  // namespace snowflake::bootstrap
