#pragma once

// One connection. It belongs to one thread, and never blocks it: a request that must wait is
// tried again by a timer.

#include <netinet/tcp.h>
#include <poll.h>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <set>

#include "gateway/parser.hpp"
#include "gateway/routes.hpp"

namespace snowflake::gateway {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;
using Timer = asio::basic_waitable_timer<std::chrono::steady_clock,
                                         asio::wait_traits<std::chrono::steady_clock>, Executor>;

class Session;

// A thread's connections.
struct Loop {
  std::set<Session*> sessions;
  bool is_stopping = false;
  asio::io_context context{1};
};

// Each step starts the next and returns, which clang-tidy takes for recursion.
// NOLINTBEGIN(misc-no-recursion)
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(Service& service, Loop& loop, Socket socket)
      : service_(service), loop_(loop), socket_(std::move(socket)) {
    loop_.sessions.insert(this);
  }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  ~Session() {
    loop_.sessions.erase(this);
    --service_.counts.connections;
    service_.counts.page_bytes -= page_bytes_;
  }

  void start() {
    error_code ignored;
    socket_.set_option(asio::ip::tcp::no_delay(true), ignored);
    socket_.non_blocking(true, ignored);
    // Else the kernel would hold megabytes for a caller who does not read.
    const int unsent = kPiece;
    setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent, sizeof unsent);
    begin_request();
    watch();
  }

  // The gateway is stopping. A connection between two requests has nothing to finish.
  void wind_up() {
    const bool is_idle = parser_ && !parser_->got_some();
    if (deadline_ != Uptime::max()) {
      deadline_ = std::min(deadline_, uptime() + (is_idle ? kIdleGrace : kGrace));
      watch();
    }
  }

 private:
  static constexpr Micros kGrace = std::chrono::seconds{2};
  // A request may be on its way.
  static constexpr Micros kIdleGrace = Millis{100};
  // Pages are text from the start, so those that wait for their readers share a limit.
  static constexpr std::int64_t kMostPageBytes = 32 << 20;

  void allow(Micros time) {
    deadline_ = uptime() + (loop_.is_stopping ? std::min(time, kGrace) : time);
  }

  // Requests only move the deadline, which is cheaper than setting the timer for each.
  void watch() {
    watchdog_.expires_at(std::min(deadline_, uptime() + service_.options.idle_timeout));
    watchdog_.async_wait([weak = weak_from_this()](error_code cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) {
        if (uptime() < self->deadline_) {
          self->watch();
        } else {
          self->socket_.close(cancelled);
        }
      }
    });
  }

  void begin_request() {
    exchange_.reset(service_.options.client.wait);
    parser_.emplace(exchange_.request);
    allow(service_.options.idle_timeout);
    if (buffered_ == 0) {
      read();
    } else {
      // Through the queue, so that a caller who pipelines takes turns with the others.
      asio::post(socket_.get_executor(), [self = shared_from_this()] { self->parse(); });
    }
  }

  void read() {
    socket_.async_read_some(asio::buffer(input_) + buffered_,
                            [self = shared_from_this()](error_code error, std::size_t size) {
                              if (!error) {
                                self->buffered_ += size;
                                self->parse();
                              }
                            });
  }

  void parse() {
    std::string_view rest(input_.data(), buffered_);
    // Some callers send an empty line after a body.
    while (!parser_->got_some() && (rest.starts_with('\r') || rest.starts_with('\n'))) {
      rest.remove_prefix(1);
    }
    const Parser::Outcome outcome = parser_->read(rest);
    std::memmove(input_.data(), rest.data(), rest.size());
    buffered_ = rest.size();
    if (outcome == Parser::kComplete) {
      deadline_ = Uptime::max();
      try_to_answer();
    } else if (outcome != Parser::kIncomplete) {
      exchange_.refuse(outcome, Parser::explain(outcome));
      reply(false);
    } else {
      if (error_code ignored; parser_->awaits_consent()) {
        socket_.write_some(asio::buffer(std::string_view("HTTP/1.1 100 Continue\r\n\r\n")),
                           ignored);
      }
      read();
    }
  }

  void try_to_answer() {
    if (answer(service_, exchange_)) {
      reply(parser_->keep_alive() && !loop_.is_stopping);
    } else {
      pause_.expires_after(exchange_.wait.pause());
      pause_.async_wait([self = shared_from_this()](error_code) {
        if (!self->has_gone()) {
          self->try_to_answer();
        }
      });
    }
  }

  // A caller who has closed only its sending half still reads. It looks like one who has left until
  // a byte is sent, so it gets the letter that every reply starts with.
  bool has_gone() {
    pollfd state{socket_.native_handle(), POLLRDHUP, 0};
    if (error_code ignored; poll(&state, 1, 0) > 0 && state.revents == POLLRDHUP && written_ == 0) {
      written_ = socket_.write_some(asio::buffer("H", 1), ignored);
    }
    return (state.revents & (POLLERR | POLLHUP)) != 0;
  }

  void reply(bool keep_alive) {
    if (const std::size_t size = exchange_.reply.body.size(); size > kPiece) {
      page_bytes_ = static_cast<std::int64_t>(size);
      const std::int64_t waiting = service_.counts.page_bytes += page_bytes_;
      if (waiting > kMostPageBytes) {
        exchange_.refuse(503, "too many pages wait for their readers", "53200");
      }
    }
    if (error_code ignored; exchange_.failure) {
      service_.log_failure(exchange_, socket_.remote_endpoint(ignored).address().to_string());
    }
    ++service_.counts.replies.at(exchange_.reply.status);
    keep_alive_ = keep_alive;
    parser_.reset();
    exchange_.begin_reply(output_, keep_alive);
    is_last_piece_ = exchange_.continue_reply(output_);
    // Most replies leave at once, which saves a round through the queue.
    error_code error;
    written_ += socket_.write_some(asio::buffer(output_) + written_, error);
    if (written_ < output_.size() || !is_last_piece_) {
      allow(service_.options.idle_timeout);
      watch();
    }
    write_rest();
  }

  void write_rest() {
    if (written_ == output_.size() && !is_last_piece_) {
      output_.clear();
      written_ = 0;
      is_last_piece_ = exchange_.continue_reply(output_);
    }
    if (written_ < output_.size()) {
      socket_.async_write_some(asio::buffer(output_) + written_,
                               [self = shared_from_this()](error_code error, std::size_t size) {
                                 if (!error) {
                                   self->written_ += size;
                                   self->write_rest();
                                 }
                               });
      return;
    }
    empty_out(output_);
    written_ = 0;
    if (page_bytes_ > 0) {
      service_.counts.page_bytes -= std::exchange(page_bytes_, 0);
    }
    if (keep_alive_) {
      begin_request();
    } else {
      error_code ignored;
      socket_.shutdown(Socket::shutdown_send, ignored);
      allow(Millis{500});
      drain();
    }
    if (!keep_alive_ || loop_.is_stopping) {
      watch();
    }
  }

  // Closing with unread input would reset the connection, and the caller could lose the reply.
  void drain() {
    socket_.async_read_some(asio::buffer(input_),
                            [self = shared_from_this()](error_code error, std::size_t) {
                              if (!error) {
                                self->drain();
                              }
                            });
  }

  Service& service_;
  Loop& loop_;
  Socket socket_;
  Timer watchdog_{socket_.get_executor()};
  Timer pause_{socket_.get_executor()};
  Uptime deadline_;  // none while a route works: its wait has a limit of its own
  Exchange exchange_{service_.options.client.wait};
  std::optional<Parser> parser_;                // none while a reply leaves
  std::array<char, kLargestPart + 1> input_{};  // never full: the parser refuses before that
  std::size_t buffered_ = 0;
  std::string output_;
  std::size_t written_ = 0;
  std::int64_t page_bytes_ = 0;
  bool is_last_piece_ = true;
  bool keep_alive_ = false;
};
// NOLINTEND(misc-no-recursion)

}  // namespace snowflake::gateway
