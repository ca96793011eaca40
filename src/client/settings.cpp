#include "client/settings.hpp"

#include <cerrno>
#include <cstdlib>

#include "core/ascii.hpp"
#include "core/duration_text.hpp"
#include "core/ordinal.hpp"
#include "core/pool_text.hpp"
#include "protocol/connection_string.hpp"

namespace snowflake::client {
namespace {

constexpr std::size_t kLongestOptions = 4096;

[[noreturn]] void refuse(const std::string& message, const std::string& hint) {
  throw Error{message, "22023", "", hint};
}

[[noreturn]] void refuse_value(std::string_view name, std::string_view text, const char* hint) {
  refuse("invalid " + std::string(name) + " \"" + std::string(text) + '"', hint);
}

std::string to_range(const std::string& text) {
  const Parsed<PoolRange> pool = parse_pool(text);
  if (!pool) {
    refuse_value("pool", text, pool.problem);
  }
  return pool.value.data();
}

bool to_flag(std::string_view name, std::string_view text) {
  const auto is = [&](const char* word) { return same_word(text, word); };
  if (!std::ranges::any_of(std::array{"on", "true", "1", "off", "false", "0"}, is)) {
    refuse_value(name, text, "Write on or off.");
  }
  return is("on") || is("true") || is("1");
}

std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

// A word, or anything between two quotes of one kind.
std::string take_value(std::string_view& text) {
  if (!text.starts_with('\'') && !text.starts_with('"')) {
    return std::string(take_until(text, kSpaces));
  }
  const std::size_t end = text.find(text[0], 1);
  if (end == std::string_view::npos) {
    refuse("an option's quote is not closed", "Write it like holder='notes api'.");
  }
  const std::string_view value = text.substr(1, end - 1);
  text.remove_prefix(end + 1);
  return std::string(value);
}

const char* program_name() {
#ifdef __GLIBC__
  return program_invocation_short_name;
#else
  return "libsnowflakeid";
#endif
}

}  // namespace

std::int32_t to_count(std::string_view name, std::string_view text) {
  const auto number = whole_number<std::int32_t>(trim(text));
  if (!number) {
    refuse_value(name, trim(text), "Give a whole number.");
  }
  return *number;
}

Micros to_duration(std::string_view name, std::string_view text) {
  const Parsed<Micros> length = parse_duration(text);
  if (!length) {
    throw Error{"invalid " + std::string(name) + " \"" + std::string(trim(text)) + '"', "22023",
                length.problem, length.hint};
  }
  return length.value;
}

std::string ordinal_node(const std::string& hostname, std::int32_t lanes) {
  const Parsed<std::int32_t> parsed = parse_ordinal(hostname);
  if (!parsed) {
    throw Error{"host name \"" + hostname + "\" has no ordinal", "22023", parsed.problem,
                "Give the option ordinal a name that ends in a number, or use a pool."};
  }
  return std::to_string(std::int64_t{parsed.value} * lanes);
}

void Settings::set(std::string_view name, const Text& value) {
  const auto is = [&](const char* word) { return same_word(name, word); };
  // An unset variable in the caller's text must not quietly select a default node.
  const auto text = [&]() -> const std::string& {
    if (!value || value->empty()) {
      refuse("option " + std::string(name) + " has no value", "Give it one, or leave it out.");
    }
    return *value;
  };
  if (is("node")) {
    terms.node = std::to_string(to_count(name, text()));
  } else if (is("lanes")) {
    terms.lanes = std::to_string(to_count(name, text()));
  } else if (is("pool")) {
    terms.pool = to_range(text());
  } else if (is("lease")) {
    terms.lease = format_duration(to_duration(name, text())).data();
  } else if (is("holder")) {
    terms.holder = text();
  } else if (is("ordinal")) {
    ordinal = value ? text() : "";
  } else if (is("wait")) {
    wait = std::max<Micros>(to_duration(name, text()), Millis{1});
  } else if (is("clock_tolerance")) {
    clock_tolerance = to_duration(name, text());
  } else if (is("lazy")) {
    lazy = !value || to_flag(name, text());
  } else {
    // Anything but a word may be a connection string in the wrong place, with its password.
    const bool is_word = std::ranges::all_of(name, [](char c) { return is_letter(c) || c == '_'; });
    refuse("unknown option" + (is_word ? " \"" + std::string(name) + '"' : ""),
           "The options are node, ordinal, pool, lease, lanes, holder, wait, clock_tolerance and "
           "lazy, with spaces between them. Quote a value that has a space: holder='notes api'.");
  }
}

void Settings::set_all(std::string_view options) {
  if (options.size() > kLongestOptions) {
    refuse("the options are too long",
           "Use at most " + std::to_string(kLongestOptions) + " bytes.");
  }
  while (!(options = trim(options)).empty()) {
    const std::string_view name = take_until(options, " \t\r\n=");
    Text value;
    options = trim(options);
    if (options.starts_with('=')) {
      options.remove_prefix(1);
      const bool is_apart = trim(options).data() != options.data();
      value = take_value(options = trim(options));
      // In "holder= node=3" the holder is empty, and the node is not its value.
      if (is_apart && value->find('=') != std::string::npos) {
        value->clear();
      }
      // In "lease=1 min" the unit is no option of its own.
      std::string_view rest = trim(options);
      const std::string joined = *value + ' ' + std::string(take_until(rest, kSpaces));
      if (!same_word(name, "holder") && !parse_duration(*value) && parse_duration(joined)) {
        value = joined;
        options = rest;
      }
    }
    set(name, value);
  }
}

void Settings::complete() {
  if (terms.node && ordinal) {
    refuse("node and ordinal cannot be used together", "Give one of them.");
  }
  if (ordinal) {
    terms.node = ordinal_node(ordinal->empty() ? host_name() : *ordinal, lanes());
  }
  terms.holder = terms.holder.value_or(program_name());
  const char* variable = std::getenv("SNOWFLAKE_REGISTRY");
  if (conninfo.empty() && variable != nullptr) {
    conninfo = variable;
    protocol::check_connection_string(conninfo);
  } else if (conninfo.find('=') != std::string::npos || conninfo.find("://") != std::string::npos) {
    protocol::check_connection_string(conninfo);
  }
}

std::int32_t Settings::lanes() const { return to_count("lanes", terms.lanes.value_or("1")); }

}  // namespace snowflake::client
