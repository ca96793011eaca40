#include "adopt/advice.hpp"

#include "adopt/output.hpp"

namespace snowflake::adopt {

// The findings come by rank. Those that follow each other with one remedy share its line.
void Advice::give(const Result& plan) {
  std::vector<std::pair<std::string, int>> ranks;
  std::string remedy;
  const auto go_on_to = [&remedy](const std::string& next) {
    if (next != remedy && !remedy.empty()) {
      print("    " + remedy);
    }
    remedy = next;
  };
  for (int row = 0; row < plan.rows(); ++row) {
    const std::string kind = plan.text(kKind, row);
    const std::string title = plan.text(kTitle, row);
    const std::string detail = plan.text(kDetail, row);
    if (kind == "summary" && summary_.empty()) {
      summary_ = detail;
      keys_to_change_ = std::stoi(title);
    } else if (kind == "warning" && given_.insert(detail).second) {
      go_on_to(plan.text(kRemedy, row));
      print("  warning: " + detail);
    } else if (kind == "obstacle") {
      if (ranks.empty() || ranks.back().first != title) {
        go_on_to("");
        print(title + ":");
        ranks.emplace_back(title, 0);
      }
      go_on_to(plan.text(kRemedy, row));
      print("  obstacle: " + detail);
      ++ranks.back().second;
    }
  }
  go_on_to("");
  if (!ranks.empty()) {
    sum_up();
    for (const auto& [title, count] : ranks) {
      print(title + ": " + std::to_string(count));
    }
    throw Error{"the obstacles above are in the way. Mend each, or accept it if it has a name."};
  }
}

void Advice::sum_up() const {
  if (!summary_.empty()) {
    print(summary_);
  }
}

}  // namespace snowflake::adopt
