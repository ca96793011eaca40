#include "core/pool_text.hpp"

#include <cstdint>
#include <cstdio>
#include <optional>

#include "core/ascii.hpp"

namespace snowflake {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::uint32_t kGreatest = INT32_MAX - 1;  // one past it is still an SQL integer

std::optional<std::uint32_t> parse_node(std::string_view text) {
  const auto node = whole_number<std::uint32_t>(text);
  return node <= kGreatest ? node : std::nullopt;
}

// A pool in the terms of an int4range, where an empty bound leaves that side open.
struct Bounds {
  char opening = '[';
  std::string_view first;
  std::string_view last;
  char closing = ']';
};

std::optional<Bounds> split_range(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (comma == kNowhere || (text.back() != ']' && text.back() != ')')) {
    return std::nullopt;
  }
  return Bounds{text.front(), trim(text.substr(1, comma - 1)),
                trim(text.substr(comma + 1, text.size() - comma - 2)), text.back()};
}

// Word processors and chat programs turn a hyphen into an en dash.
std::optional<Bounds> split_span(std::string_view text) {
  Bounds bounds{.first = text, .last = text};
  for (const std::string_view separator : {"-", "..", "\xE2\x80\x93"}) {
    if (const std::size_t at = text.find(separator); at != kNowhere) {
      bounds = {.first = trim(text.substr(0, at)),
                .last = trim(text.substr(at + separator.size()))};
    }
  }
  return bounds.first.empty() || bounds.last.empty() ? std::nullopt : std::optional{bounds};
}

}  // namespace

Parsed<PoolRange> parse_pool(std::string_view text) {
  text = trim(text);
  const std::optional<Bounds> bounds =
      text.starts_with('[') || text.starts_with('(') ? split_range(text) : split_span(text);
  const auto first = bounds ? parse_node(bounds->first) : std::nullopt;
  const auto last = bounds ? parse_node(bounds->last) : std::nullopt;
  if (!bounds || (!first && !bounds->first.empty()) || (!last && !bounds->last.empty())) {
    return {.problem = "Write a pool as FIRST-LAST, such as 10-19, or as a range, such as [10,20).",
            .culprit = text};
  }
  const int left_out = (bounds->opening == '(' ? 1 : 0) + (bounds->closing == ')' ? 1 : 0);
  if (first && last && *first + left_out > *last) {
    return {.problem =
                "It has no node id. Write a pool as FIRST-LAST with the lower one first, such as "
                "10-19.",
            .culprit = text};
  }
  // With a precision of 0, a zero prints as nothing: an open side.
  PoolRange range{};
  std::snprintf(range.data(), range.size(), "%c%.*u,%.*u%c", bounds->opening, first ? 1 : 0,
                first.value_or(0), last ? 1 : 0, last.value_or(0), bounds->closing);
  return {range};
}

}  // namespace snowflake
