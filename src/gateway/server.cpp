// Listening, the threads and the signals. This is the one file that compiles Asio.

// Calls that take an error_code then return nothing.
#define BOOST_ASIO_NO_DEPRECATED

#include "gateway/server.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/signal_set.hpp>

#include "gateway/session.hpp"

namespace snowflake::gateway {
namespace {

using Acceptor = asio::basic_socket_acceptor<asio::ip::tcp, Executor>;

// A request that runs out of memory loses its connection, and no other.
void run_to_end(asio::io_context& context) {
  while (!context.stopped()) {
    try {
      context.run();
    } catch (const std::exception& exception) {
      log_limited("dropped", Level::kError,
                  std::string("dropped a connection: ") + exception.what());
    }
  }
}

class Worker {
 public:
  Worker() : thread_(client::start_thread([this] { run_to_end(loop_.context); })) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Waits for the requests in flight.
  ~Worker() {
    keep_running_.reset();
    thread_.join();
  }

  Executor executor() { return loop_.context.get_executor(); }

  void adopt(Service& service, Socket socket) {
    asio::post(executor(), [this, &service, socket = std::move(socket)]() mutable {
      std::make_shared<Session>(service, loop_, std::move(socket))->start();
    });
  }

  void wind_up() {
    asio::post(executor(), [this] {
      loop_.is_stopping = true;
      for (Session* session : loop_.sessions) {
        session->wind_up();
      }
    });
  }

 private:
  Loop loop_;
  asio::executor_work_guard<Executor> keep_running_{executor()};
  std::thread thread_;
};

class Server {
 public:
  Server(Service& service, const Hooks& hooks)
      : service_(service), hooks_(hooks), workers_(service.options.threads) {}

  void run() {
    const std::string address = listen();
    hooks_.prepare();
    log(Level::kInfo, "listening on " + address);
    await_signal();
    accept();
    context_.run();
  }

 private:
  std::string listen() {
    const Options& options = service_.options;
    try {
      const asio::ip::tcp::endpoint wanted(
          asio::ip::make_address(options.host == "localhost" ? "127.0.0.1" : options.host),
          options.port);
      acceptor_ = Acceptor(context_.get_executor(), wanted);
    } catch (const boost::system::system_error& error) {
      throw Error{"could not listen on " + options.host + " port " + std::to_string(options.port) +
                      ": " + error.code().message(),
                  "58030", "", "Give --listen a free port and one of this machine's IP addresses."};
    }
    const auto bound = acceptor_.local_endpoint();
    const std::string host = bound.address().to_string();
    return (bound.address().is_v6() ? '[' + host + ']' : host) + ':' + std::to_string(bound.port());
  }

  void await_signal() {
    signals_.async_wait([this](error_code, int number) {
      if (number == SIGHUP) {
        hooks_.reload();
        await_signal();
      } else {
        stop();
      }
    });
  }

  // Connections that the kernel has accepted are in flight too.
  void stop() {
    log(Level::kInfo, "stopping");
    error_code error;
    acceptor_.non_blocking(true, error);
    for (int left = SOMAXCONN; left > 0 && !error; --left) {
      Worker& worker = next_worker();
      if (Socket socket = acceptor_.accept(worker.executor(), error); !error) {
        admit(worker, std::move(socket));
      }
    }
    acceptor_.close(error);
    asio::post(context_, [this] {
      for (Worker& worker : workers_) {
        worker.wind_up();
      }
    });
  }

  Worker& next_worker() { return workers_[turn_++ % workers_.size()]; }

  void accept() {
    if (!acceptor_.is_open()) {
      return;
    }
    Worker& worker = next_worker();
    acceptor_.async_accept(worker.executor(), [this, &worker](error_code error, Socket socket) {
      if (!error) {
        admit(worker, std::move(socket));
        accept();
      } else if (acceptor_.is_open()) {
        log_limited("accept", Level::kError, "could not accept a connection: " + error.message());
        // Out of files, it would fail again at once.
        pause_.expires_after(Millis{50});
        pause_.async_wait([this](error_code) { accept(); });
      }
    });
  }

  void admit(Worker& worker, Socket socket) {
    Counts& counts = service_.counts;
    if (counts.connections < service_.options.max_connections) {
      ++counts.connections;
      worker.adopt(service_, std::move(socket));
      return;
    }
    ++counts.refused_connections;
    Exchange exchange(Micros{0});
    exchange.refuse(503, "too many connections", "53300");
    error_code ignored;
    service_.log_failure(exchange, socket.remote_endpoint(ignored).address().to_string());
    std::string text;
    exchange.begin_reply(text, false);
    socket.non_blocking(true, ignored);
    socket.write_some(asio::buffer(text), ignored);
    socket.shutdown(Socket::shutdown_send, ignored);
    text.resize(kLargestPart);
    socket.read_some(asio::buffer(text), ignored);
  }

  Service& service_;
  const Hooks& hooks_;
  asio::io_context context_{1};
  asio::signal_set signals_{context_, SIGTERM, SIGINT, SIGHUP};
  Acceptor acceptor_{context_.get_executor()};
  Timer pause_{context_.get_executor()};
  std::vector<Worker> workers_;
  std::size_t turn_ = 0;
};

}  // namespace

void serve(Service& service, const Hooks& hooks) { Server(service, hooks).run(); }

}  // namespace snowflake::gateway
