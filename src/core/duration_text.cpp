#include "core/duration_text.hpp"

#include <array>
#include <cmath>
#include <cstdio>
#include <span>

#include "core/ascii.hpp"

namespace snowflake {
namespace {

constexpr double kSecond = 1e6;
constexpr double kMinute = 60 * kSecond;
constexpr double kHour = 60 * kMinute;
constexpr double kDay = 24 * kHour;
// Up to here a double holds each microsecond, and no deadline overflows.
constexpr double kLongest = 36'500 * kDay;

struct Unit {
  double micros;
  std::array<std::string_view, 5> names;
};

constexpr auto kUnits = std::to_array<Unit>({
    {7 * kDay, {"w", "week", "weeks"}},
    {kDay, {"d", "day", "days"}},
    {kHour, {"h", "hr", "hrs", "hour", "hours"}},
    {kMinute, {"min", "mins", "minute", "minutes"}},
    {kSecond, {"s", "sec", "secs", "second", "seconds"}},
    {1e3, {"ms", "msec", "msecs", "millisecond", "milliseconds"}},
    {1, {"us", "usec", "usecs", "microsecond", "microseconds"}},
});
constexpr auto kIsoDate = std::to_array<Unit>({{7 * kDay, {"w"}}, {kDay, {"d"}}});
constexpr auto kIsoTime = std::to_array<Unit>({{kHour, {"h"}}, {kMinute, {"m"}}, {kSecond, {"s"}}});

std::string_view take_while(std::string_view& text, bool (*fits)(char)) {
  const std::string_view taken =
      text.substr(0, std::ranges::find_if_not(text, fits) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

bool take(std::string_view& text, char wanted) {
  const bool found = !text.empty() && to_lower(text.front()) == wanted;
  text.remove_prefix(found ? 1 : 0);
  return found;
}

// libc++ has no from_chars for a double, and strtod follows the program's locale.
std::optional<double> take_number(std::string_view& text) {
  const std::string_view whole = take_while(text, is_digit);
  const std::string_view fraction = take(text, '.') ? take_while(text, is_digit) : "";
  double number = 0;
  double weight = 1;
  for (const char digit : whole) {
    number = number * 10 + (digit - '0');
  }
  for (const char digit : fraction) {
    number += (weight /= 10) * (digit - '0');
  }
  return whole.empty() && fraction.empty() ? std::nullopt : std::optional{number};
}

// Adds up numbers with units, from the largest unit down. What follows them stays in the text.
double take_terms(std::string_view& text, std::span<const Unit> units) {
  double sum = 0;
  for (const Unit& unit : units) {
    std::string_view rest = text;
    const std::optional<double> number = take_number(rest);
    const std::string_view word = take_while(rest = trim(rest), is_letter);
    const auto is_word = [&](std::string_view name) { return same_word(name, word); };
    if (number && !word.empty() && std::ranges::any_of(unit.names, is_word)) {
      sum += *number * unit.micros;
      text = trim(rest);
    }
  }
  return sum;
}

// All three fields: people read "01:30" in two ways.
std::optional<double> clock_form(std::string_view text) {
  const int hours = whole_number<int>(take_while(text, is_digit)).value_or(-1);
  const int minutes =
      whole_number<int>(take(text, ':') ? take_while(text, is_digit) : "").value_or(60);
  const double seconds = take(text, ':') ? take_number(text).value_or(60) : 60;
  if (hours < 0 || minutes >= 60 || seconds >= 60 || !text.empty()) {
    return std::nullopt;
  }
  return hours * kHour + minutes * kMinute + seconds * kSecond;
}

std::optional<double> iso_form(std::string_view text) {
  std::string_view date = text.substr(0, text.find_first_of("Tt"));
  std::string_view time = text.substr(std::min(date.size() + 1, text.size()));
  const bool is_whole = !text.empty() && to_lower(text.back()) != 't' &&
                        text.find_first_of(kSpaces) == std::string_view::npos;
  const double sum = take_terms(date, kIsoDate) + take_terms(time, kIsoTime);
  return is_whole && date.empty() && time.empty() ? std::optional{sum} : std::nullopt;
}

std::optional<double> read_micros(std::string_view text) {
  if (take(text, 'p')) {
    return iso_form(text);
  }
  if (text.find(':') == std::string_view::npos) {
    const double sum = take_terms(text, kUnits);
    return text.empty() ? std::optional{sum} : std::nullopt;
  }
  const double days = take_terms(text, std::span(kUnits).first(2));
  const std::optional<double> time = clock_form(text);
  return time ? std::optional{days + *time} : std::nullopt;
}

}  // namespace

Parsed<Micros> parse_duration(std::string_view text) {
  const auto refuse = [](const char* problem) -> Parsed<Micros> {
    return {.problem = problem, .hint = "Write a number and ms, s, min, h or d, as in 30s."};
  };
  text = trim(text);
  std::string_view unit = text;
  const std::optional<double> number = take_number(unit);
  if (number && unit.empty()) {
    return *number == 0 ? Parsed<Micros>{} : refuse("The number needs a unit.");
  }
  if (number && same_word(trim(unit), "m")) {
    return refuse("The unit m could be minutes or milliseconds.");
  }
  const std::optional<double> micros = text.empty() ? std::nullopt : read_micros(text);
  if (!micros) {
    return refuse("It is not a length of time.");
  }
  if (*micros > kLongest) {
    return refuse("It is longer than 100 years.");
  }
  return {Micros{std::llround(*micros)}};
}

std::array<char, 32> format_duration(Micros length) {
  const long long micros = length.count();
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%lld.%06lld s", micros / 1'000'000, micros % 1'000'000);
  return text;
}

}  // namespace snowflake
