#include "gateway/text.hpp"

#include <array>
#include <boost/beast/websocket/detail/utf8_checker.hpp>
#include <charconv>
#include <cstdio>

#include "core/ascii.hpp"

namespace snowflake::gateway {
namespace {

// `escape` gives a character's replacement, or the empty string to keep it.
template <typename Escape>
std::string escaped(std::string_view text, Escape escape) {
  std::string result;
  for (const char c : text) {
    const std::string replacement = escape(c);
    result += replacement.empty() ? std::string(1, c) : replacement;
  }
  return result;
}

std::string backslashed(char c) {
  if (c == '\n') {
    return "\\n";
  }
  return c == '"' || c == '\\' ? std::string{'\\', c} : "";
}

}  // namespace

std::string percent_decoded(std::string_view text, bool plus_is_space) {
  std::string decoded;
  for (; !text.empty(); text.remove_prefix(1)) {
    std::uint8_t byte = 0;
    if (text[0] == '%' && text.size() > 2 &&
        std::from_chars(text.data() + 1, text.data() + 3, byte, 16).ptr == text.data() + 3) {
      decoded += static_cast<char>(byte);
      text.remove_prefix(2);
    } else {
      decoded += plus_is_space && text[0] == '+' ? ' ' : text[0];
    }
  }
  return decoded;
}

std::pair<std::string, std::string> take_pair(std::string_view& form) {
  const std::string_view pair = form.substr(0, form.find('&'));
  const std::string_view name = pair.substr(0, pair.find('='));
  form.remove_prefix(std::min(pair.size() + 1, form.size()));
  return {percent_decoded(name, true),
          percent_decoded(pair.substr(std::min(name.size() + 1, pair.size())), true)};
}

std::optional<std::string> form_value(std::string_view form, std::string_view name) {
  while (!form.empty()) {
    if (auto pair = take_pair(form); pair.first == name) {
      return std::move(pair.second);
    }
  }
  return std::nullopt;
}

std::optional<std::int64_t> to_integer(std::string_view text) {
  text = trim(text);
  text.remove_prefix(text.size() > 1 && text[0] == '+' && is_digit(text[1]) ? 1 : 0);
  return whole_number<std::int64_t>(text, INT64_MIN);
}

bool is_utf8(std::string_view text) {
  return boost::beast::websocket::detail::check_utf8(text.data(), text.size());
}

std::string json_string(std::string_view text) {
  const auto escape = [is_valid = is_utf8(text)](char c) {
    const auto byte = static_cast<std::uint8_t>(c);
    if (byte >= ' ' && (byte < 0x80 || is_valid)) {
      return backslashed(c);
    }
    std::array<char, 8> code{};
    std::snprintf(code.data(), code.size(), "\\u%04x", byte < ' ' ? byte : 0xFFFD);
    return std::string(code.data());
  };
  return '"' + escaped(text, escape) + '"';
}

std::string html_text(std::string_view text) {
  return escaped(text, [](char c) {
    const bool is_markup = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    return is_markup ? "&#" + std::to_string(c) + ';' : "";
  });
}

std::string metric_label(std::string_view text) { return '"' + escaped(text, backslashed) + '"'; }

}  // namespace snowflake::gateway
