#include "core/epoch_text.hpp"

#include <cstdio>
#include <optional>

#include "core/ascii.hpp"

namespace snowflake {
namespace {

namespace chrono = std::chrono;

constexpr const char* kMalformed =
    "The epoch is neither Unix milliseconds nor a time like 2024-01-01T00:00:00Z.";

// Reads fixed-width fields, and remembers whether any was missing or out of range.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  bool accept(std::string_view choices) {
    const bool found = !rest_.empty() && choices.find(rest_.front()) != std::string_view::npos;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  void expect(std::string_view choices) { ok_ = accept(choices) && ok_; }

  bool skip_spaces() {
    const bool found = accept(kSpaces);
    rest_ = trim(rest_);
    return found;
  }

  bool at_digit() const { return !rest_.empty() && is_digit(rest_.front()); }

  int number(int digits, int greatest) {
    int value = 0;
    for (; digits > 0 && at_digit(); --digits, rest_.remove_prefix(1)) {
      value = value * 10 + (rest_.front() - '0');
    }
    ok_ = ok_ && digits == 0 && value <= greatest;
    return value;
  }

  bool ok() const { return ok_; }
  std::string_view rest() const { return trim(rest_); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

Millis scan_time_of_day(Scanner& scanner) {
  Millis time = chrono::hours{scanner.number(2, 23)};
  scanner.expect(":");
  time += chrono::minutes{scanner.number(2, 59)};
  if (scanner.accept(":")) {
    time += chrono::seconds{scanner.number(2, 59)};
    if (scanner.accept(".")) {
      // Digits past the millisecond must be zeros.
      for (int weight = 100; scanner.at_digit(); weight /= 10) {
        time += Millis{weight * scanner.number(1, weight > 0 ? 9 : 0)};
      }
    }
  }
  return time;
}

std::optional<Millis> parse_offset(std::string_view text) {
  if (same_word(text, "z") || same_word(text, "utc")) {
    return Millis{0};
  }
  Scanner scanner(text);
  scanner.expect("+-");
  Millis offset = chrono::hours{scanner.number(2, 23)};
  if (scanner.accept(":") || scanner.at_digit()) {
    offset += chrono::minutes{scanner.number(2, 59)};
  }
  if (!scanner.ok() || !scanner.rest().empty()) {
    return std::nullopt;
  }
  return text.front() == '-' ? -offset : offset;
}

Parsed<Millis> parse_iso(std::string_view text) {
  Scanner scanner(text);
  const chrono::year year{scanner.number(4, 9999)};
  scanner.expect("-");
  const int month = scanner.number(2, 12);
  scanner.expect("-");
  const chrono::year_month_day date = year / month / scanner.number(2, 31);
  Millis time{0};
  const bool spaced = scanner.skip_spaces();
  if (spaced ? scanner.at_digit() : scanner.accept("Tt")) {
    time = scan_time_of_day(scanner);
  }
  if (!scanner.ok() || !date.ok()) {
    return {.problem = kMalformed};
  }
  if (scanner.rest().empty()) {
    return {.problem = "The epoch has no UTC offset, so it is a different instant in each zone."};
  }
  const std::optional<Millis> offset = parse_offset(scanner.rest());
  if (!offset) {
    return {.problem = "The epoch's UTC offset is not Z or a number like +08:00."};
  }
  const chrono::sys_time<Millis> epoch = chrono::sys_days{date} + time - *offset;
  const chrono::year utc_year = chrono::year_month_day{chrono::floor<chrono::days>(epoch)}.year();
  if (utc_year < chrono::year{1} || utc_year > chrono::year{9999}) {
    return {.problem = "The epoch is not within the years 1 to 9999."};
  }
  return {epoch.time_since_epoch()};
}

// Whether the digits also read as YYYYMMDDhhmm or YYYYMMDDhhmmss, from 1900 to 2099.
bool is_compact_time(std::string_view digits) {
  Scanner scanner(digits);
  const bool is_date =
      scanner.number(4, 2099) >= 1900 && scanner.number(2, 12) > 0 && scanner.number(2, 31) > 0;
  scanner.number(2, 23);
  scanner.number(2, 59);
  if (scanner.at_digit()) {
    scanner.number(2, 59);
  }
  return is_date && scanner.ok() && scanner.rest().empty();
}

}  // namespace

Parsed<Millis> parse_epoch(std::string_view text) {
  if (text.empty() || !std::all_of(text.begin(), text.end(), is_digit)) {
    return parse_iso(text);
  }
  if (is_compact_time(text)) {
    return {.problem = text.size() == 12
                           ? "The epoch could be a time as YYYYMMDDhhmm, or Unix milliseconds in "
                             "1976. Write it like 2024-01-01T00:00:00Z."
                           : "The epoch could be a time as YYYYMMDDhhmmss, or Unix milliseconds "
                             "after 2500. Write it like 2024-01-01T00:00:00Z."};
  }
  const std::int64_t millis = whole_number<std::int64_t>(text).value_or(INT64_MAX);
  // As milliseconds, these bounds are the years 1973 and 5138.
  if (millis >= 100'000'000'000'000) {
    return {.problem = "The epoch looks like microseconds or nanoseconds, not milliseconds."};
  }
  if (millis != 0 && millis < 100'000'000'000) {
    return {.problem = "The epoch looks like seconds, not milliseconds."};
  }
  return {Millis{millis}};
}

std::array<char, 64> format_epoch(Millis epoch) {
  const chrono::days day = chrono::floor<chrono::days>(epoch);
  const chrono::year_month_day date{chrono::sys_days{day}};
  const int millis = static_cast<int>((epoch - day).count());
  std::array<char, 16> fraction{};
  if (millis % 1000 != 0) {
    std::snprintf(fraction.data(), fraction.size(), ".%03d", millis % 1000);
  }
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%04d-%02u-%02uT%02d:%02d:%02d%sZ", int{date.year()},
                unsigned{date.month()}, unsigned{date.day()}, millis / 3'600'000,
                millis / 60'000 % 60, millis / 1000 % 60, fraction.data());
  return text;
}

}  // namespace snowflake
