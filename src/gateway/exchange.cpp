#include "gateway/exchange.hpp"

#include <ctime>

#include "client/refusals.hpp"
#include "core/ascii.hpp"
#include "gateway/text.hpp"

namespace snowflake::gateway {
namespace {

const char* reason_phrase(int status) {
  constexpr auto kPhrases = std::to_array<std::pair<int, const char*>>({
      {200, "OK"},
      {400, "Bad Request"},
      {401, "Unauthorized"},
      {403, "Forbidden"},
      {404, "Not Found"},
      {405, "Method Not Allowed"},
      {409, "Conflict"},
      {413, "Payload Too Large"},
      {415, "Unsupported Media Type"},
      {431, "Request Header Fields Too Large"},
      {501, "Not Implemented"},
      {503, "Service Unavailable"},
  });
  for (const auto& [code, phrase] : kPhrases) {
    if (code == status) {
      return phrase;
    }
  }
  return "Internal Server Error";
}

std::string_view header_for(int status) {
  switch (status) {
    case 401:
      return "WWW-Authenticate: Bearer realm=\"snowflake\"\r\n";
    case 405:
      return "Allow: GET, POST\r\n";
    case 415:
      return "Accept: application/x-www-form-urlencoded\r\n";
    case 503:
      return "Retry-After: 1\r\n";
    default:
      return "";
  }
}

// The program never sets a locale, so the names are English.
const char* http_date() {
  thread_local std::time_t shown = -1;
  thread_local std::array<char, 40> text{};
  if (const std::time_t now = std::time(nullptr); std::exchange(shown, now) != now) {
    std::tm fields{};
    std::strftime(text.data(), text.size(), "%a, %d %b %Y %T GMT", gmtime_r(&now, &fields));
  }
  return text.data();
}

}  // namespace

std::optional<std::string> Request::parameter(std::string_view name) const {
  const std::size_t query = std::min(path().size() + 1, target.size());
  if (auto value = form_value(std::string_view(target).substr(query), name)) {
    return value;
  }
  return form_value(trim(body), name);
}

bool Request::has_only(std::span<const std::string_view> parameters) const {
  std::size_t count = 0;
  for (std::string_view form = trim(body); !form.empty();) {
    const auto [name, value] = take_pair(form);
    if ((!name.empty() || !value.empty()) &&
        (++count > parameters.size() || std::ranges::count(parameters, name) == 0 ||
         parameter(name) != value)) {
      return false;
    }
  }
  return true;
}

void Exchange::reset(Micros longest_wait) {
  request.method = Method::kOther;
  exact_key_is_unknown = false;
  reply.status = 200;
  failure.reset();
  route = "";
  wait = client::Wait(longest_wait);
  segment = nullptr;
  for (std::string* text : {&request.target, &request.body, &request.bearer, &segment_name}) {
    empty_out(*text);
  }
  numbers.clear();
}

bool Exchange::send(const char* type, std::string body) {
  numbers.clear();
  reply = {reply.status, type, std::move(body)};
  return true;
}

bool Exchange::send_numbers(const char* type, std::string_view before, std::string_view quote,
                            std::string_view after) {
  reply = {reply.status, type, std::string(before), quote, after};
  return true;
}

bool Exchange::refuse(int status, std::string_view message, std::string_view sqlstate) {
  reply.status = status;
  failure = {std::string(message), std::string(sqlstate),
             status == 503 ? Level::kError : Level::kWarning};
  return send(kJson, R"({"timestamp":)" + std::to_string(client::unix_millis(wall_clock())) +
                         R"(,"status":)" + std::to_string(status) + R"(,"error":")" +
                         reason_phrase(status) + R"(","message":)" + json_string(message) +
                         R"(,"path":)" + json_string(request.path()) +
                         (sqlstate.empty() ? "" : R"(,"sqlstate":)" + json_string(sqlstate)) + '}');
}

void Exchange::begin_reply(std::string& output, bool keep_alive) {
  const std::size_t length = reply.body.size() + numbers.text_size(reply.quote) + reply.end.size();
  output.append("HTTP/1.1 ").append(std::to_string(reply.status)).append(" ");
  output.append(reason_phrase(reply.status)).append("\r\nDate: ").append(http_date());
  output.append("\r\nContent-Type: ").append(reply.type);
  output.append("\r\nContent-Length: ").append(std::to_string(length));
  // A cache that kept a reply would hand out its ids twice.
  output.append("\r\nCache-Control: no-store\r\nConnection: ");
  output.append(keep_alive ? "keep-alive\r\n" : "close\r\n");
  output.append(header_for(reply.status)).append("\r\n");
  if (request.method != Method::kHead) {
    output.append(reply.body);
  }
  // A slow reader must not hold these.
  empty_out(reply.body);
  lookup = errand = nullptr;
  place.reset();
}

bool Exchange::continue_reply(std::string& output) {
  const bool is_last = numbers.write(output, reply.quote, kPiece);
  output.append(is_last ? reply.end : "");
  return is_last;
}

}  // namespace snowflake::gateway
