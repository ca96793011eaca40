#include "gateway/numbers.hpp"

#include <array>
#include <charconv>

namespace snowflake::gateway {
namespace {

using Digits = std::array<char, 20>;

std::string_view spelt(std::int64_t number, Digits& digits) {
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

}  // namespace

void Numbers::append(std::span<const std::int64_t> numbers) {
  Digits digits{};
  for (const std::int64_t number : numbers) {
    const auto next = static_cast<std::uint64_t>(number);
    Run* run = runs_.empty() ? nullptr : &runs_.back();
    if (run != nullptr && run->count == 1) {
      run->spacing = next - run->first;
    }
    if (run != nullptr && next == run->first + run->count * run->spacing) {
      ++run->count;
    } else {
      runs_.push_back({next});
    }
    digits_ += spelt(number, digits).size();
  }
  size_ += numbers.size();
}

void Numbers::clear() {
  empty_out(runs_);
  size_ = digits_ = runs_written_ = written_ = 0;
}

std::size_t Numbers::text_size(std::string_view quote) const {
  return size_ == 0 ? 0 : digits_ + size_ * (2 * quote.size() + 1) - 1;
}

bool Numbers::write(std::string& text, std::string_view quote, std::size_t enough) {
  Digits digits{};
  for (; written_ < size_ && text.size() < enough; ++written_) {
    Run& run = runs_[runs_written_];
    text.append(written_ > 0 ? "," : "").append(quote);
    text.append(spelt(static_cast<std::int64_t>(run.first), digits)).append(quote);
    run.first += run.spacing;
    runs_written_ += --run.count == 0 ? 1 : 0;
  }
  return written_ == size_;
}

}  // namespace snowflake::gateway
