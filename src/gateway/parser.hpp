#pragma once

// Reads one HTTP request into a Request. Beast's own message would allocate for every header, and
// only a few of those matter here.

#include <boost/beast/core/string.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/version.hpp>

#include "core/ascii.hpp"
#include "gateway/exchange.hpp"

namespace snowflake::gateway {

namespace http = boost::beast::http;
using boost::system::error_code;

// For the head of a request, and again for its body.
inline constexpr std::size_t kLargestPart = 8192;

class Parser final : public http::basic_parser<true> {
 public:
  enum Outcome {
    kComplete = 0,
    kIncomplete = 1,
    kBad = 400,
    kLongBody = 413,
    kLongHead = 431,
    kUnknownCoding = 501
  };

  explicit Parser(Request& request) : request_(request) {
    header_limit(kLargestPart);
    body_limit(kLargestPart);
  }

  // Takes what it has read off the front of `input`.
  Outcome read(std::string_view& input) {
    while (!is_done()) {
      const bool in_body = is_header_done();
      error_code error = http::error::need_more;
      const std::size_t used =
          input.empty() ? 0 : put(boost::asio::buffer(input.data(), input.size()), error);
      input.remove_prefix(used);
      const bool needs_more = error == http::error::need_more;
      // Beast's limits leave out a chunk's framing, and the lines that it has already passed on.
      std::size_t& size = in_body ? body_size_ : head_size_;
      size += used;
      if (size + (needs_more ? input.size() : 0) > kLargestPart ||
          error == http::error::header_limit || error == http::error::body_limit) {
        return in_body || error == http::error::body_limit ? kLongBody : kLongHead;
      }
      if (error) {
        return needs_more ? kIncomplete : kBad;
      }
      if (is_header_done() && judge_head() != kComplete) {
        return judge_head();
      }
    }
    return kComplete;
  }

  static const char* explain(Outcome refusal) {
    if (refusal == kUnknownCoding) {
      return "the only transfer coding is chunked";
    }
    return refusal == kBad ? "the request is not valid HTTP"
                           : "a request's head and body may each have 8192 bytes";
  }

  // True once, if the caller waits for "100 Continue" before it sends the body.
  bool awaits_consent() { return is_header_done() && std::exchange(expects_continue_, false); }

 protected:
  using View = boost::beast::string_view;

  void on_request_impl(http::verb method, View, View target, int version, error_code&) override {
    version_ = version;
    if (method == http::verb::get || method == http::verb::post) {
      request_.method = Method::kGetOrPost;
    } else if (method == http::verb::head) {
      request_.method = Method::kHead;
    }
    request_.target.assign(target.data(), target.size());
  }

  void on_field_impl(http::field name, View, View value, error_code&) override {
    const std::string_view text(value.data(), value.size());
    if (constexpr std::string_view kBearer = "Bearer ";
        name == http::field::authorization && same_word(text.substr(0, kBearer.size()), kBearer)) {
      request_.bearer = trim(text.substr(kBearer.size()));
    } else if (name == http::field::transfer_encoding) {
      has_coding_ = true;
      has_other_coding_ |= !same_word(text, "chunked");
    } else if (name == http::field::host) {
      ++hosts_;
    } else if (name == http::field::expect) {
      expects_continue_ = boost::beast::iequals(value, "100-continue");
    }
  }

  std::size_t on_body_impl(View body, error_code&) override {
    request_.body.append(body.data(), body.size());
    return body.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, View body, error_code& error) override {
    return on_body_impl(body, error);
  }

#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field, View, View, error_code&) override {}
#endif
  void on_response_impl(int, View, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, View, error_code&) override {}
  void on_finish_impl(error_code&) override {}

 private:
  // RFC 9112, sections 3.2 and 6. A proxy in front may take such a request to end elsewhere.
  Outcome judge_head() const {
    if (hosts_ > 1 || (has_coding_ && (!chunked() || version_ < 11))) {
      return kBad;
    }
    return has_other_coding_ ? kUnknownCoding : kComplete;
  }

  Request& request_;
  int version_ = 0;
  int hosts_ = 0;
  bool has_coding_ = false;
  bool has_other_coding_ = false;
  std::size_t head_size_ = 0;
  std::size_t body_size_ = 0;
  bool expects_continue_ = false;
};

}  // namespace snowflake::gateway
