#include "program/psql_options.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "protocol/connection_string.hpp"

namespace snowflake::program {
namespace {

// Without a terminal, getpass() would read the standard input, which may be a program's.
Text ask_password() {
  const int terminal = open("/dev/tty", O_RDWR);
  const char* typed = terminal >= 0 && close(terminal) == 0 ? getpass("Password: ") : nullptr;
  return typed != nullptr ? Text{typed} : std::nullopt;
}

}  // namespace

Text unless_set(const char* variable, const char* value) {
  return std::getenv(variable) == nullptr ? Text{value} : std::nullopt;
}

std::vector<Flag> PsqlOptions::flags() {
  return {
      {.name = "dbname", .store = into(dbname), .is_secret = true, .letter = 'd'},
      {.name = "host", .store = into(host), .letter = 'h'},
      {.name = "port", .store = into(port), .letter = 'p'},
      {.name = "username", .store = into(username), .letter = 'U'},
      {.name = "no-password", .store = into(no_password), .argument = no_argument, .letter = 'w'},
      {.name = "password", .store = into(password), .argument = no_argument, .letter = 'W'}};
}

// Anything without these signs is the name of a database.
void PsqlOptions::check() const {
  const std::string text = dbname.value_or("");
  try {
    if (text.find('=') != std::string::npos || text.find("://") != std::string::npos) {
      protocol::check_connection_string(text);
    }
  } catch (const protocol::Error& error) {
    throw UsageError{"invalid connection string. " + error.detail};
  }
}

protocol::ConnectionSettings PsqlOptions::settings(const char* program) const {
  protocol::ConnectionSettings settings{
      .keywords = {{"fallback_application_name", program},
                   {"client_encoding", unless_set("PGCLIENTENCODING", "UTF8")},
                   {"host", host},
                   {"port", port},
                   {"user", username},
                   {"dbname", dbname}},
      .peer = "server",
      .prefers_primary = false,
      .on_notice = [program](const protocol::Error& notice) {
        std::fprintf(stderr, "%s: %s\n", program, notice.text().c_str());
      }};
  if (!no_password && password) {
    settings.keywords.emplace_back("password", ask_password());
  } else if (!no_password) {
    settings.ask_password = ask_password;
  }
  return settings;
}

}  // namespace snowflake::program
