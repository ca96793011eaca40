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
    const std::size_t count = service.tokens.load(*service.options.tokens);
    service.check_tokens();
    log(Level::kInfo, "read " + std::to_string(count) + " tokens");
  }
}

void reload_tokens(Service& service) {
  try {
    load_tokens(service);
  } catch (const Error& error) {
    log(Level::kError, "kept the old tokens: " + error.text());
  }
}

// A mistake in the flags ends the gateway. A registry that is down or full does not: the gateway
// keeps trying, and meanwhile /healthz says 503.
void await_first_attempt(Service& service) {
  const client::ErrandPtr listing = service.options.needs_lease() ? nullptr : service.listing();
  client::block_on(2 * protocol::kPatience, [&](client::Wait& wait) {
    if (listing) {
      const std::optional<Error> failure = listing->failure();
      if (failure && !client::is_final(*failure)) {
        log(Level::kError, failure->text());
        return true;
      }
      return listing->await(wait, "reach the registry") != nullptr;
    }
    const std::optional<client::Failure> failure = service.ids.report().failure;
    return (failure && !client::is_final(failure->error)) || service.ids.await_lease(wait);
  });
}

void run(Options& options) {
  std::signal(SIGPIPE, SIG_IGN);
  allow_all_files();
  options.client.log = [](const std::string& news) { log_limited("lease", Level::kError, news); };
  options.client.log_recovery = [] {
    log_limited("lease", Level::kInfo, "the registry answers again");
  };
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
    if (!options) {
      std::fprintf(stderr, "snowflake-gateway: %s\nTry \"snowflake-gateway --help\".\n",
                   error.text().c_str());
      return kBadUsage;
    }
    log(Level::kError, error.text());
    return kFailure;
  } catch (const std::exception& exception) {
    log(Level::kError, exception.what());
    return kFailure;
  }
}
