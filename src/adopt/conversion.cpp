#include "adopt/conversion.hpp"

#include <algorithm>

#include "adopt/advice.hpp"
#include "adopt/output.hpp"

namespace snowflake::adopt {
namespace {

using namespace std::chrono_literals;

// A writer may wait for a row until its batch commits.
constexpr Micros kBatchTime = 100ms;
// Without a limit, a batch would grow over empty pages, and then meet full ones.
constexpr std::int64_t kMostPages = 256;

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
      print("    " + reason);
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
      lock_timeout_(std::to_string(options.lock_timeout.count()) + " microseconds") {}

// What follows a round of tasks is known only once they are done, so the plan is then made again.
int Converter::convert(const std::vector<std::string>& relations) {
  const Result request = session_.query(
      "SELECT r, r.widen_only, r.path FROM snowflake_internal.online_request($1::oid[], $2::name,"
      " $3::text[], $4::bool, $5::bool, $6::text[], $7::bool, $8::bool, $9::name[]) r",
      {as_array(relations), options_.column, as_array(options_.also), as_flag(options_.widen_only),
       as_flag(options_.force), as_array(options_.accept), as_flag(options_.move_columns),
       as_flag(options_.also_suggested), session_.schemas()});
  request_ = request.text(0);
  widen_only_ = request.text(1);
  path_ = request.text(2);
  Advice advice;
  int changed = 0;
  for (bool is_done = false; !is_done;) {
    const Result plan = session_.query(
        "SELECT * FROM snowflake_internal.online_plan($1::snowflake_internal.request, $2::bool,"
        " $3::bool)",
        {request_, as_flag(options_.abort), as_flag(options_.dry_run)});
    advice.give(plan);
    is_done = true;
    for (int row = 0; row < plan.rows(); ++row) {
      if (plan.cell(row, kTask) != nullptr) {
        print((options_.dry_run ? "  would " : "  ") + plan.text(kTitle, row));
        changed = std::max({changed, advice.keys_to_change(), 1});
        if (!options_.dry_run) {
          run(plan, row);
          is_done = false;
        }
      }
    }
  }
  advice.sum_up();
  return changed;
}

void Converter::run(const Result& plan, int row) {
  const std::string kind = plan.text(kKind, row);
  if (kind == "fill") {
    fill(plan.text(kDetail, row));
  } else if (kind == "wait") {
    wait_for_snapshots(plan.text(kDetail, row));
  } else if (kind == "alone") {
    session_.execute(plan.text(kDetail, row));
  } else {
    run_with_locks(plan.text(kTask, row));
  }
}

void Converter::run_with_locks(const std::string& task) {
  const std::string statement =
      session_
          .query(
              "SELECT snowflake_internal.task_statement($1::snowflake_internal.task, $2::bool,"
              " $3::interval)",
              {task, widen_only_, lock_timeout_})
          .text();
  for (BackOff back_off; const Text refusal = session_.execute(statement);) {
    back_off.wait("will try again: " + *refusal);
  }
}

void Converter::wait_for_snapshots(const std::string& marker) {
  for (BackOff back_off;;) {
    session_.execute("VACUUM " + marker);
    const std::string holders =
        session_.query("SELECT snowflake_internal.older_snapshots($1::regclass)", {marker}).text();
    if (holders.empty()) {
      return;
    }
    back_off.wait("waiting for " + holders);
  }
}

void Converter::fill(const std::string& relation) {
  Progress progress;
  BackOff back_off;
  std::int64_t done = 0;
  std::int64_t total = 0;
  std::string file = "0";
  for (std::int64_t pages = 1;;) {
    const Uptime start = uptime();
    const Result batch = session_.query(
        "SELECT * FROM snowflake_internal.fill($1::oid, $2, $3::bigint, $4::interval, $5::bigint,"
        " $6::bigint, $7::oid)",
        {relation, path_, std::to_string(pages), lock_timeout_, std::to_string(done),
         std::to_string(total), file});
    const Micros took = std::max<Micros>(uptime() - start, 1ms);
    done = std::stoll(batch.text(0));
    total = std::stoll(batch.text(1));
    file = batch.text(2);
    if (batch.text(3) == "t") {
      pages = std::max<std::int64_t>(pages / 4, 1);
      back_off.wait("will try again: another transaction holds a lock on a row or the table");
      continue;
    }
    if (done == total) {
      return;
    }
    back_off.reset();
    progress.show(done, total);
    pages = std::clamp<std::int64_t>(pages * kBatchTime / took, 1, std::min(2 * pages, kMostPages));
    nap(options_.pause);
  }
}

}  // namespace snowflake::adopt
