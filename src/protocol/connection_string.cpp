#include "protocol/connection_string.hpp"

#include <iomanip>
#include <sstream>

#include "core/ascii.hpp"
#include "protocol/error.hpp"

namespace snowflake::protocol {
namespace {

constexpr std::size_t kLongest = 4096;

// The parameter that libpq's message quotes last, unless it could be a piece of a password.
std::string refused_parameter(const std::string& text, std::string_view message) {
  message = message.substr(0, message.rfind('"'));
  const std::string name{message.substr(message.rfind('"') + 1)};
  const std::size_t at = text.find(name + '=');
  const auto is_plain = [](char c) { return is_letter(c) || c == '_'; };
  const bool is_safe = at != std::string::npos && std::ranges::all_of(name, is_plain) &&
                       text.find("password") >= at && text.find('@', at) == std::string::npos;
  return is_safe ? name : "";
}

ConnectionOptions parse(const std::string& text) {
  char* message = nullptr;
  ConnectionOptions options{
      text.size() <= kLongest ? PQconninfoParse(tidied(text).c_str(), &message) : nullptr,
      PQconninfoFree};
  const std::unique_ptr<char, decltype(&PQfreemem)> owned{message, PQfreemem};
  if (const std::string name = message ? refused_parameter(text, message) : ""; !name.empty()) {
    throw Error{"registry is not a valid connection string", "22023",
                "Its parameter \"" + name + "\" is not one that libpq can read.",
                "Leave it out. Other drivers have parameters of their own."};
  }
  for (const PQconninfoOption* each = options.get(); each && each->keyword; ++each) {
    if (each->val != nullptr) {
      return options;
    }
  }
  throw Error{"registry is not a valid connection string", "22023",
              "It is not shown, because it may hold a password.",
              "Write 'host=... dbname=... user=...' or 'postgresql://...', in at most " +
                  std::to_string(kLongest) + " bytes."};
}

}  // namespace

std::string tidied(const std::string& text) {
  const std::string_view bare = trim(text);
  return bare.starts_with("postgres://") || bare.starts_with("postgresql://") ? std::string(bare)
                                                                              : text;
}

void check_connection_string(const std::string& text) { parse(text); }

std::string redacted(const std::string& text) {
  const ConnectionOptions options = parse(text);
  std::ostringstream shown;
  for (const PQconninfoOption* each = options.get(); each->keyword != nullptr; ++each) {
    // libpq marks passwords with * and debugging options, which include SCRAM keys, with D.
    if (each->val == nullptr || each->dispchar[0] != '\0') {
      continue;
    }
    const std::string_view value = each->val;
    shown << (shown.tellp() > 0 ? " " : "") << each->keyword << '=';
    if (value.empty() || value.find_first_of(" \t\n'\\") != std::string_view::npos) {
      shown << std::quoted(value, '\'');
    } else {
      shown << value;
    }
  }
  return shown.str();
}

}  // namespace snowflake::protocol
