#pragma once

#include "gateway/service.hpp"

namespace snowflake::gateway {

// Fills in the reply and returns true, or returns false while the exchange must wait.
bool answer(Service& service, Exchange& exchange);

// The routes. `key` is the end of the path, percent-decoded. They throw Error.
using Route = bool(Service& service, Exchange& exchange, const std::string& key);

Route leaf_segment, leaf_snowflake, leaf_decode, leaf_cache, leaf_db;
Route tinyid_ids, tinyid_ids_simple, tinyid_range, tinyid_range_simple;
Route own_ids, own_values, own_decode, health, life, metrics;

}  // namespace snowflake::gateway
