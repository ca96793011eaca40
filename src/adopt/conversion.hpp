#pragma once

// Converting keys by one plan. The server plans each task: see
// src/schema/internal/adopt/online/journal.sql.

#include "adopt/session.hpp"

namespace snowflake::adopt {

class Converter {
 public:
  explicit Converter(const Options& options);

  Session& session() { return session_; }

  // Returns how many of the tables, given as oids, needed a change. Throws Error, also for an
  // obstacle.
  int convert(const std::vector<std::string>& relations);

 private:
  void run(const Result& plan, int row);
  void run_with_locks(const std::string& task);
  void fill(const std::string& relation);
  void wait_for_snapshots(const std::string& marker);

  const Options& options_;
  Session session_;
  std::string lock_timeout_;
  std::string request_;            // a snowflake_internal.request, as text
  std::string widen_only_, path_;  // two of its fields
};

}  // namespace snowflake::adopt
