#include "core/duration_text.hpp"

#include <gtest/gtest.h>

#include "unit/vectors.hpp"

namespace snowflake {
namespace {

TEST(DurationText, ReadsTheVectors) {
  for (const VectorRow& row : read_vectors("durations.tsv")) {
    const Parsed<Micros> read = parse_duration(row.at("text"));
    EXPECT_EQ(read ? std::to_string(read.value.count()) : "refused", row.at("microseconds"))
        << row.at("text");
    EXPECT_EQ(read.hint == nullptr, bool{read}) << row.at("text");
  }
}

TEST(DurationText, NamesWhatIsAmbiguous) {
  EXPECT_STREQ(parse_duration("5\n").problem, "The number needs a unit.");
  EXPECT_STREQ(parse_duration("5m").problem, "The unit m could be minutes or milliseconds.");
}

TEST(DurationText, RefusesNothingAndTooMuch) {
  EXPECT_FALSE(parse_duration(""));
  EXPECT_FALSE(parse_duration(" \n"));
  EXPECT_FALSE(parse_duration(std::string(1 << 20, '9') + "s"));
}

}  // namespace
}  // namespace snowflake
