#pragma once

// Reading a request's text, and writing users' text so that it stays text.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace snowflake::gateway {

// A percent sign that starts no escape stands for itself.
std::string percent_decoded(std::string_view text, bool plus_is_space);

// Takes a name and its value off the front of a query string or a form.
std::pair<std::string, std::string> take_pair(std::string_view& form);

// The first value of that name in a query string or a form.
std::optional<std::string> form_value(std::string_view form, std::string_view name);

// Nothing unless all of the text, apart from spaces around it, is a number.
std::optional<std::int64_t> to_integer(std::string_view text);

bool is_utf8(std::string_view text);

// With its quotes. In a text that is not UTF-8, all but ASCII becomes U+FFFD.
std::string json_string(std::string_view text);
std::string html_text(std::string_view text);
std::string metric_label(std::string_view text);

}  // namespace snowflake::gateway
