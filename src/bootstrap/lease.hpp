#pragma once

// A program's lease, and the term that each answer of the registry gives it.

#include "bootstrap/connect.hpp"
#include "bootstrap/term.hpp"
#include "client/lease_calls.hpp"

namespace snowflake::bootstrap {

struct Lease {
  std::string node;
  Token token;
  Term term;
  Beats beats{};
};

Lease acquire_lease(Connection& registry, const Options& options, const Text& node);

// False if the lease is lost.
bool renew_lease(Connection& registry, Lease& lease);

}  // namespace snowflake::bootstrap
