// A layout's arithmetic.

#include <gtest/gtest.h>

#include "core/layout_text.hpp"
#include "unit/vectors.hpp"

namespace snowflake {
namespace {

using namespace std::chrono_literals;

Layout layout_of(std::string_view text) {
  const Parsed<Layout> parsed = parse_layout(text);
  EXPECT_TRUE(parsed) << text;
  return parsed.value;
}

Instant time_of(const VectorRow& row) { return Instant{Millis{std::stoll(row.at("unix_ms"))}}; }

std::pair<Id, Id> ends(IdRange range) { return {range.first, range.last}; }

TEST(Layout, DecodesRealIds) {
  const std::map<std::string, Micros> tolerances{{"ms", 1us}, {"s", 1s}, {"min", 1min}};
  for (const VectorRow& row : read_vectors("decode.tsv")) {
    SCOPED_TRACE(row.at("id"));
    const Layout layout = layout_of(row.at("preset"));
    const Id id = std::stoll(row.at("id"));
    const Fields fields = layout.decode(id);
    EXPECT_LT(abs(layout.start_of(fields.tick) - time_of(row)), tolerances.at(row.at("precision")));
    if (!row.at("node").empty()) {
      EXPECT_EQ(std::to_string(fields.node), row.at("node"));
    }
    if (!row.at("sequence").empty()) {
      EXPECT_EQ(std::to_string(fields.sequence), row.at("sequence"));
    }
    EXPECT_EQ(layout.compose(fields), id);
  }
}

TEST(Layout, KnowsItsLimits) {
  EXPECT_EQ(layout_of("default"), kDefaultLayout);
  EXPECT_EQ(kDefaultLayout.max_id(), INT64_MAX);
  EXPECT_EQ(kDefaultLayout.expires_at(),
            std::chrono::sys_days{2093y / 9 / 6} + 15h + 47min + 35552ms);
  EXPECT_EQ(layout_of("js53").max_id(), 9007199254740991);
  EXPECT_EQ(layout_of("js53").max_lanes(), 32);
  EXPECT_EQ(layout_of("baidu").max_lanes(), 1024);
  EXPECT_EQ(layout_of("sonyflake").max_lanes(), 1);
  EXPECT_EQ(layout_of("time=1 node=30 sequence=32 epoch=0").decode(INT64_MAX),
            (Fields{{1}, (1 << 30) - 1, 0xFFFF'FFFF}));
}

TEST(Layout, RoundsTimesToTicksAndClampsThem) {
  const Layout layout = layout_of("time=4 node=1 sequence=1 epoch=0 tick=10ms");
  const std::vector<std::tuple<Instant, int, int>> cases{
      {Instant::min(), -1, 0},  {Instant{-1us}, -1, 0},   {Instant{0us}, 0, 0},
      {Instant{1us}, 0, 1},     {Instant{9999us}, 0, 1},  {Instant{10ms}, 1, 1},
      {Instant{150ms}, 15, 15}, {Instant{159ms}, 15, 16}, {Instant{160ms}, 16, 16},
      {Instant{1h}, 16, 16},    {Instant::max(), 16, 16}};
  for (const auto& [at, holding, next] : cases) {
    SCOPED_TRACE(at.time_since_epoch().count());
    EXPECT_EQ(layout.tick_at(at).count, holding);
    EXPECT_EQ(layout.tick_from(at).count, next);
  }
}

TEST(Layout, BoundsTheIdsOfATime) {
  const Layout layout = layout_of("time=4 node=1 sequence=1 epoch=0 tick=10ms");
  EXPECT_EQ(ends(layout.ids_at(Instant{15ms})), ends({4, 7}));
  EXPECT_EQ(ends(layout.ids_at(Instant::min())), ends({0, 0}));
  EXPECT_EQ(ends(layout.ids_at(Instant::max())), ends({63, 63}));
  EXPECT_EQ(ends(layout.ids_between(Instant::min(), Instant::max())), ends({0, 63}));
  EXPECT_EQ(ends(layout.ids_between(Instant{1ms}, Instant{30ms})), ends({4, 11}));
  EXPECT_EQ(ends(layout.ids_between(Instant{1ms}, Instant{9ms})), ends({}));
  EXPECT_EQ(ends(layout.ids_between(Instant::max(), Instant::min())), ends({}));
}

TEST(Layout, SaturatesOnlyWhereAnInstantEnds) {
  const Layout layout = layout_of("time=62 sequence=1 epoch=0001-01-01Z tick=3600s");
  EXPECT_EQ(layout.expires_at(), Instant::max());
  EXPECT_EQ(layout.start_of(layout.last_tick()), Instant::max());
  // Its distance from the epoch does not fit 64 bits, but the instant does.
  const Instant late = floor<std::chrono::hours>(Instant::max());
  EXPECT_EQ(layout.start_of(layout.tick_at(late)), late);
  EXPECT_EQ(layout.start_of(layout.tick_at(late) + 1), Instant::max());
}

}  // namespace
}  // namespace snowflake
