#pragma once

// No error here quotes the string, as libpq's own do: it may hold a password.

#include <libpq-fe.h>

#include <memory>
#include <string>

namespace snowflake::protocol {

using ConnectionOptions = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

// Without the white space around a URL, as a file or a secret leaves it. libpq would take that for
// a part of the URL.
std::string tidied(const std::string& text);

// Throws Error unless libpq can read the string, and it sets something.
void check_connection_string(const std::string& text);

// The string without its secrets. Throws as check_connection_string does.
std::string redacted(const std::string& text);

}  // namespace snowflake::protocol
