#pragma once

// The ids or values of a reply. They are kept as evenly spaced runs, and become text only as fast
// as the caller reads: the largest batch is some hundred bytes here, and two megabytes as text.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace snowflake::gateway {

class Numbers {
 public:
  void append(std::span<const std::int64_t> numbers);
  void clear();
  std::size_t size() const { return size_; }

  // As text they have commas between them, and each stands between two of `quote`.
  std::size_t text_size(std::string_view quote) const;

  // Appends those that follow, until the text has `enough` bytes. True once all are written.
  bool write(std::string& text, std::string_view quote, std::size_t enough);

 private:
  // Unsigned, so that no difference overflows.
  struct Run {
    std::uint64_t first = 0;
    std::uint64_t spacing = 0;
    std::uint64_t count = 1;
  };

  std::vector<Run> runs_;
  std::size_t size_ = 0;
  std::size_t digits_ = 0;
  std::size_t runs_written_ = 0;
  std::size_t written_ = 0;
};

// An idle connection keeps the memory of a small request, but not of a large one.
template <typename Container>
void empty_out(Container& container) {
  constexpr std::size_t kKept = 1024;
  container.clear();
  if (container.capacity() * sizeof(typename Container::value_type) > kKept) {
    container.shrink_to_fit();
  }
}

}  // namespace snowflake::gateway
