#pragma once

// A request and its reply, with nothing of sockets.

#include <string>

#include "client/segments.hpp"
#include "gateway/log.hpp"
#include "gateway/numbers.hpp"
#include "gateway/turns.hpp"

namespace snowflake::gateway {

inline constexpr const char* kPlainText = "text/plain;charset=UTF-8";
inline constexpr const char* kJson = "application/json;charset=UTF-8";
inline constexpr const char* kHtml = "text/html;charset=UTF-8";

inline constexpr std::int64_t kLargestBatch = 100'000;

// A reply's numbers are written in pieces of about this many bytes.
inline constexpr std::size_t kPiece = 16'384;

enum class Method { kGetOrPost, kHead, kOther };

struct Request {
  Method method = Method::kOther;
  std::string target;
  std::string body;
  std::string bearer;  // the token of its Authorization header

  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }

  // From the query, or else from a form in the body.
  std::optional<std::string> parameter(std::string_view name) const;

  // Whether all of the body is a form of these parameters, and none says other than the query.
  bool has_only(std::span<const std::string_view> parameters) const;
};

// Its text is the body, the exchange's numbers and the end.
struct Reply {
  int status = 200;
  const char* type = kPlainText;
  std::string body;
  std::string_view quote;
  std::string_view end;
};

// What the log gets, also where the reply says nothing.
struct Failure {
  std::string cause;
  std::string sqlstate{};
  Level level = Level::kWarning;
};

// A route that must wait returns false, and is run again from its start after wait.pause(). What
// it has achieved so far stays here.
struct Exchange {
  explicit Exchange(Micros longest_wait) : wait(longest_wait) {}

  // Ready for the connection's next request.
  void reset(Micros longest_wait);

  // Each returns true, for a route to return.
  bool send(const char* type, std::string body);
  bool send_numbers(const char* type, std::string_view before = "", std::string_view quote = "",
                    std::string_view after = "");
  bool refuse(int status, std::string_view message, std::string_view sqlstate = "");

  // Append the reply as HTTP: first up to its numbers, and then piece by piece. The second returns
  // true with the last piece.
  void begin_reply(std::string& output, bool keep_alive);
  bool continue_reply(std::string& output);

  Request request;
  Reply reply;
  std::optional<Failure> failure;
  std::string_view route;  // its path, without any text of the caller's
  client::Wait wait;
  std::string segment_name;  // as it was asked for
  client::Segment* segment = nullptr;
  client::ErrandPtr lookup;
  client::ErrandPtr errand;
  std::unique_ptr<Turns::Place> place;
  bool exact_key_is_unknown = false;
  Numbers numbers;
};

}  // namespace snowflake::gateway
