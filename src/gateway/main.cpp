#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "gateway/server.hpp"

namespace snowflake::gateway {
namespace {

enum ExitStatus { kSuccess = 0, kFailure = 1, kBadUsage = 2 };

void allow_all_files() {
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
}

void load_tokens(Service& service) {
  if (service.options.tokens) {
    say("read " + std::to_string(service.tokens.load(*service.options.tokens)) + " tokens");
  }
}

void reload_tokens(Service& service) {
  try {
    load_tokens(service);
  } catch (const Error& error) {
    say("kept the old tokens: " + error.text());
  }
}

// A mistake in the flags ends the gateway. A registry that is down or full does not: the lease
// comes by itself, and until then /healthz says 503.
void await_first_attempt(Service& service) {
  client::block_on(2 * protocol::kPatience, [&](client::Wait& wait) {
    const std::optional<client::Failure> failure = service.ids.report().failure;
    return (failure && !client::is_final(failure->error)) || service.ids.await_lease(wait);
  });
}

void run(Options& options) {
  std::signal(SIGPIPE, SIG_IGN);
  allow_all_files();
  options.client.log = say;
  Service service(options);
  load_tokens(service);
  serve(service, {.prepare = [&] { await_first_attempt(service); },
                  .reload = [&] { reload_tokens(service); }});
}

}  // namespace
}  // namespace snowflake::gateway

int main(int argc, char** argv) {
  using namespace snowflake::gateway;
  std::optional<Options> options;
  try {
    options = parse_options(argc, argv);
    if (options->request == snowflake::program::Request::kRun) {
      run(*options);
    } else {
      const bool is_help = options->request == snowflake::program::Request::kHelp;
      std::fputs(is_help ? kHelpText : "snowflake-gateway " SNOWFLAKE_VERSION "\n", stdout);
    }
    return kSuccess;
  } catch (const Error& error) {
    say(error.text() + (options ? "" : "\nTry \"snowflake-gateway --help\"."));
    return options ? kFailure : kBadUsage;
  } catch (const std::exception& exception) {
    say(exception.what());
    return kFailure;
  }
}
