// Checks the ids that clients received. It shares no code with the extension.
// Usage: audit_ids NODE_BITS SEQUENCE_BITS WINDOWS [SERVER FILE]...
// WINDOWS has lines of "server node first_id end_id", and each FILE has one id a line.
// It prints "ids N", "duplicates N" and "strays N", and its first findings as errors.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <string>
#include <vector>

namespace {

using Id = std::int64_t;
using Windows = std::map<Id, Id>;  // from the first id to the end
using WindowsByNode = std::map<Id, Windows>;

constexpr std::int64_t kFindingsShown = 10;

[[noreturn]] void fail(const std::string& message) {
  std::cerr << message << '\n';
  std::exit(EXIT_FAILURE);
}

std::ifstream open(const std::string& path) {
  std::ifstream file(path);
  if (!file) {
    fail("could not open " + path);
  }
  return file;
}

Id parse(const std::string& text) {
  Id value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) {
    fail("not a number: \"" + text + '"');
  }
  return value;
}

std::map<std::string, WindowsByNode> read_windows(const std::string& path) {
  std::map<std::string, WindowsByNode> by_server;
  std::ifstream file = open(path);
  std::string server;
  for (Id node = 0, first = 0, end = 0; file >> server >> node >> first >> end;) {
    // A lease that was released unused leaves an empty window, which may share its start.
    if (first < end) {
      // A registry that was rolled back lists a window again, with an older end.
      Id& latest_end = by_server[server][node][first];
      latest_end = std::max(latest_end, end);
    }
  }
  return by_server;
}

bool covers(const Windows& windows, Id id) {
  const auto later = windows.upper_bound(id);
  return later != windows.begin() && id < std::prev(later)->second;
}

std::int64_t count_duplicates(std::vector<Id>& ids) {
  std::sort(ids.begin(), ids.end());
  std::int64_t duplicates = 0;
  for (std::size_t i = 1; i < ids.size(); ++i) {
    if (ids[i] == ids[i - 1] && ++duplicates <= kFindingsShown) {
      std::cerr << ids[i] << " was received twice\n";
    }
  }
  return duplicates;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 3 || arguments.size() % 2 == 0) {
    fail("usage: audit_ids NODE_BITS SEQUENCE_BITS WINDOWS [SERVER FILE]...");
  }
  const Id node_mask = (Id{1} << parse(arguments[0])) - 1;
  const Id sequence_bits = parse(arguments[1]);
  auto windows = read_windows(arguments[2]);

  std::vector<Id> ids;
  std::int64_t strays = 0;
  for (std::size_t i = 3; i < arguments.size(); i += 2) {
    WindowsByNode& granted = windows[arguments[i]];
    std::ifstream file = open(arguments[i + 1]);
    for (std::string line; std::getline(file, line);) {
      const Id id = ids.emplace_back(parse(line));
      if (!covers(granted[id >> sequence_bits & node_mask], id) && ++strays <= kFindingsShown) {
        std::cerr << id << " is in no window of server " << arguments[i] << '\n';
      }
    }
  }
  const std::int64_t duplicates = count_duplicates(ids);
  std::cout << "ids " << ids.size() << "\nduplicates " << duplicates << "\nstrays " << strays
            << '\n';
}
