#include "adopt/conversion.hpp"

#include <algorithm>

#include "adopt/output.hpp"

namespace snowflake::adopt {
namespace {

using namespace std::chrono_literals;

// A writer may wait for a row until its batch commits.
constexpr Micros kBatchTime = 100ms;
// Without a limit, a batch would grow over empty pages, and then meet full ones.
constexpr std::int64_t kMostPages = 256;

enum TaskColumn { kKind, kTitle, kStatements, kWhole };

std::string as_flag(const Text& flag) { return flag ? "true" : "false"; }

std::string as_array(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) {
    text += text.empty() ? "\"" : ",\"";
    for (const char c : item) {
      text += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    }
    text += '"';
  }
  return '{' + text + '}';
}

// Pauses that double, so that the application has most of the time to itself.
class BackOff {
 public:
  void wait(const std::string& reason) {
    if (uptime() >= next_message_) {
      print("    will try again: " + reason);
      next_message_ = uptime() + 10s;
    }
    nap(pause_);
    pause_ = std::min<Micros>(2 * pause_, 2s);
  }

  void reset() { pause_ = kFirstPause; }

 private:
  static constexpr Micros kFirstPause = 50ms;
  Micros pause_ = kFirstPause;
  Uptime next_message_;
};

}  // namespace

Converter::Converter(const Options& options)
    : options_(options),
      session_(options),
      lock_timeout_(options.lock_timeout.value_or("250ms")),
      pause_(session_.interval("--pause", options.pause.value_or("0"), 0s)) {
  session_.interval("--lock-timeout", lock_timeout_, 1ms);
}

bool Converter::convert(const std::string& relation) {
  request_ =
      session_
          .query(
              "SELECT snowflake_internal.online_request($1::oid::regclass, $2::name, $3::text[],"
              " $4::bool, $5::bool, $6::name[])",
              {relation, options_.column, as_array(options_.also), as_flag(options_.widen_only),
               as_flag(options_.force), session_.schemas()})
          .text();
  std::set<std::string> sequences;
  const bool is_clear = options_.abort || advise(sequences);
  if (!is_clear) {
    throw Error{"the obstacles above are in the way"};
  }
  Result tasks = list_tasks();
  if (tasks.empty()) {
    print("  nothing to do");
    return false;
  }
  if (options_.dry_run) {
    for (int row = 0; row < tasks.rows(); ++row) {
      print("  would " + tasks.text(kTitle, row));
    }
    return true;
  }
  run_tasks(std::move(tasks));
  old_sequences_.merge(sequences);
  return true;
}

// Returns whether there is no obstacle. A warning that several tables share is given once.
bool Converter::advise(std::set<std::string>& sequences) {
  const Result advice = session_.query(
      "SELECT * FROM snowflake_internal.online_advice($1::snowflake_internal.request)", {request_});
  bool is_clear = true;
  for (int row = 0; row < advice.rows(); ++row) {
    const std::string kind = advice.text(0, row);
    const std::string text = advice.text(1, row);
    if (kind == "sequence") {
      sequences.insert(text);
    } else if (kind != "warning" || warnings_.insert(text).second) {
      print(("  " + kind).append(": ").append(text));
    }
    is_clear = is_clear && kind != "obstacle";
  }
  return is_clear;
}

Result Converter::list_tasks() {
  return session_.query(
      "SELECT kind, title, statements[1], t"
      " FROM snowflake_internal.online_tasks($1::snowflake_internal.request, $2::bool) t",
      {request_, as_flag(options_.abort)});
}

// What follows a swap is known only once the swap is done, so the tasks are then listed again.
void Converter::run_tasks(Result tasks) {
  for (; !tasks.empty(); tasks = list_tasks()) {
    for (int row = 0; row < tasks.rows(); ++row) {
      const std::string kind = tasks.text(kKind, row);
      print("  " + tasks.text(kTitle, row));
      if (kind == "fill") {
        fill(tasks.text(kWhole, row));
      } else if (kind == "alone") {
        session_.execute(tasks.text(kStatements, row));
      } else {
        run_with_locks(tasks.text(kWhole, row));
      }
      if (kind == "swap") {
        break;
      }
    }
  }
}

void Converter::run_with_locks(const std::string& task) {
  const std::string statement =
      session_
          .query(
              "SELECT snowflake_internal.task_statement($1::snowflake_internal.request,"
              " $2::snowflake_internal.task, $3::interval)",
              {request_, task, lock_timeout_})
          .text();
  for (BackOff back_off; const Text refusal = session_.execute(statement);) {
    back_off.wait(*refusal);
  }
}

void Converter::fill(const std::string& task) {
  Progress progress;
  BackOff back_off;
  for (std::int64_t pages = 1;;) {
    const Uptime start = uptime();
    const Result batch = session_.query(
        "SELECT * FROM snowflake_internal.fill($1::snowflake_internal.request, "
        "$2::snowflake_internal.task,"
        " $3::bigint, $4::interval)",
        {request_, task, std::to_string(pages), lock_timeout_});
    const Micros took = std::max<Micros>(uptime() - start, 1ms);
    const std::int64_t done = std::stoll(batch.text(0));
    const std::int64_t total = std::stoll(batch.text(1));
    if (batch.text(2) == "t") {
      pages = std::max<std::int64_t>(pages / 4, 1);
      back_off.wait("another transaction holds a lock on a row or the table");
      continue;
    }
    if (done == total) {
      return;
    }
    back_off.reset();
    progress.show(done, total);
    pages = std::clamp<std::int64_t>(pages * kBatchTime / took, 1, std::min(2 * pages, kMostPages));
    nap(pause_);
  }
}

}  // namespace snowflake::adopt
