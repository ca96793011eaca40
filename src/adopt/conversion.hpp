#pragma once

// Converting one key. The server plans each task: see src/schema/internal/adopt/online/journal.sql.

#include <set>

#include "adopt/session.hpp"

namespace snowflake::adopt {

class Converter {
 public:
  explicit Converter(const Options& options);

  Session& session() { return session_; }

  // Whether there was anything to do. Throws Error, also for an obstacle.
  bool convert(const std::string& relation);

  // Those that converted keys drew from.
  const std::set<std::string>& old_sequences() const { return old_sequences_; }

 private:
  bool advise(std::set<std::string>& sequences);
  Result list_tasks();
  void run_tasks(Result tasks);
  void run_with_locks(const std::string& task);
  void fill(const std::string& task);

  const Options& options_;
  Session session_;
  std::string lock_timeout_;
  Micros pause_;
  std::string request_;  // a snowflake_internal.request, as text
  std::set<std::string> warnings_, old_sequences_;
};

}  // namespace snowflake::adopt
