#include "core/ordinal.hpp"

#include <gtest/gtest.h>

#include <string>

namespace snowflake {
namespace {

TEST(Ordinal, IsTheNumberThatEndsTheFirstLabel) {
  for (const auto& [hostname, expected] : {std::pair{"notes-api-7", 7},
                                           {"notes-api-7.notes.svc", 7},
                                           {"db-0", 0},
                                           {"db-007", 7},
                                           {"db-3-12.zone-9.", 12},
                                           {" db-5\n", 5},
                                           {"db-2147483647", 2147483647}}) {
    const Parsed<std::int32_t> ordinal = parse_ordinal(hostname);
    ASSERT_TRUE(ordinal) << hostname;
    EXPECT_EQ(ordinal.value, expected) << hostname;
  }
}

TEST(Ordinal, IsNeverGuessed) {
  for (const char* hostname : {"", ".", "-", "7", "-7", "db", "db7", "db-", "db-7a", "db-+7",
                               "db- 7", "db-7-a", "db.zone-7", "10.0.0.7", "db-\u0667"}) {
    EXPECT_FALSE(parse_ordinal(hostname)) << hostname;
  }
}

TEST(Ordinal, DoesNotWrap) {
  EXPECT_EQ(parse_ordinal("db-2147483648").culprit, "2147483648");
  EXPECT_FALSE(parse_ordinal("db-4294967303"));
  EXPECT_FALSE(parse_ordinal("db-" + std::string(1 << 20, '9')));
}

}  // namespace
}  // namespace snowflake
