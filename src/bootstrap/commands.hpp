#pragma once

#include "bootstrap/options.hpp"

namespace snowflake::bootstrap {

// Each returns the exit status, or throws Error.
int claim(const Options& options);
int release(const Options& options);
int status(const Options& options);
int run(const Options& options);

}  // namespace snowflake::bootstrap
