#include "core/layout_text.hpp"

#include <cinttypes>
#include <cstdio>
#include <optional>

#include "core/ascii.hpp"
#include "core/epoch_text.hpp"
#include "core/presets.hpp"

namespace snowflake {
namespace {

constexpr std::string_view kSeparators = " \t\r\n,;";
constexpr std::size_t kNowhere = std::string_view::npos;
constexpr int kMaxNodeBits = 30;  // so that one past the last node is still an SQL integer

constexpr const char* kSignBitHint =
    "Published widths often count the sign bit, which is always 0. Take one bit from the time: "
    "41/13/10 is 'time=40 node=13 sequence=10', and 42/5/5/12 is 'time=41 datacenter=5 worker=5 "
    "sequence=12', each followed by its epoch.";

// Bit fields come first, so that `key < kEpoch` picks them out.
enum Key { kTime, kNode, kDatacenter, kWorker, kSequence, kEpoch, kTick, kKeyCount };
constexpr std::array<std::string_view, kKeyCount> kKeyNames{
    "time", "node", "datacenter", "worker", "sequence", "epoch", "tick"};

struct Settings {
  std::array<std::optional<std::string_view>, kKeyCount> values;
  std::array<char, kKeyCount + 1> order{};  // the bit fields' initials, as written
};

// Where the word that precedes text[equals] starts.
std::size_t key_start(std::string_view text, std::size_t equals) {
  const std::size_t last = text.substr(0, equals).find_last_not_of(kSpaces);
  return last == kNowhere ? 0 : text.find_last_of(kSeparators, last) + 1;
}

// A value may hold spaces, so it runs up to the word before the next equals sign.
Parsed<Settings> split(std::string_view text) {
  Settings settings;
  std::size_t fields = 0;
  while (!text.empty()) {
    const std::size_t equals = text.find('=');
    const std::string_view name = trim(text.substr(0, equals));
    const auto* known = std::find_if(kKeyNames.begin(), kKeyNames.end(),
                                     [&](std::string_view key) { return same_word(key, name); });
    if (known == kKeyNames.end() || equals == kNowhere) {
      return {.problem = "The fields are time, node, datacenter, worker, sequence, epoch and tick.",
              .culprit = name};
    }
    const auto key = known - kKeyNames.begin();
    if (settings.values[key]) {
      return {.problem = "A field is given twice.", .culprit = name};
    }
    text.remove_prefix(equals + 1);
    const std::size_t next = text.find('=');
    const std::size_t end = next == kNowhere ? text.size() : key_start(text, next);
    settings.values[key] = trim(text.substr(0, end), kSeparators);
    text.remove_prefix(end);
    if (key < kEpoch) {
      settings.order[fields++] = known->front();
    }
  }
  return {settings};
}

std::optional<int> parse_number(std::string_view text, int greatest) {
  const std::optional<int> value = whole_number(text, 1);
  return value <= greatest ? value : std::nullopt;
}

std::optional<Millis> parse_tick(std::string_view text) {
  constexpr int kHour = 3'600'000;
  constexpr auto kUnits = std::to_array<std::pair<std::string_view, int>>({{"ms", 1},
                                                                           {"msec", 1},
                                                                           {"millisecond", 1},
                                                                           {"milliseconds", 1},
                                                                           {"s", 1000},
                                                                           {"sec", 1000},
                                                                           {"second", 1000},
                                                                           {"seconds", 1000}});
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  for (const auto& [unit, millis] : kUnits) {
    if (same_word(unit, trim(text.substr(digits)))) {
      const std::optional<int> count = parse_number(text.substr(0, digits), kHour / millis);
      return count ? std::optional{Millis{*count * millis}} : std::nullopt;
    }
  }
  return std::nullopt;
}

Parsed<Layout> divide_bits(const Settings& settings) {
  constexpr std::array<std::string_view, 5> kOrders{"tns", "tdws", "tsn", "tsdw", "ts"};
  const std::string_view order = settings.order.data();
  if (std::find(kOrders.begin(), kOrders.end(), order) == kOrders.end()) {
    return {.problem =
                "A layout has time first, a sequence, and either a node or a datacenter followed "
                "by a worker."};
  }
  std::array<std::uint8_t, kEpoch> bits{};
  int total = 0;
  for (int key = 0; key < kEpoch; ++key) {
    if (const auto& value = settings.values[key]) {
      const std::optional<int> width = parse_number(*value, 62);
      if (!width) {
        return {.problem = "A field's width is a number of bits, from 1 to 62.", .culprit = *value};
      }
      bits[key] = static_cast<std::uint8_t>(*width);
      total += *width;
    }
  }
  if (total > 63) {
    return {.problem = "The fields add up to more than 63 bits.",
            .hint = total == 64 ? kSignBitHint : nullptr};
  }
  const int node_bits = bits[kNode] + bits[kDatacenter] + bits[kWorker];
  if (node_bits > kMaxNodeBits) {
    return {.problem = "The node has more than 30 bits."};
  }
  return {{.time_bits = bits[kTime],
           .node_bits = static_cast<std::uint8_t>(node_bits),
           .datacenter_bits = bits[kDatacenter],
           .sequence_bits = bits[kSequence],
           .sequence_above_node = order.back() != 's'}};
}

Parsed<Layout> parse_fields(std::string_view text) {
  const Parsed<Settings> settings = split(text);
  if (!settings) {
    return {.problem = settings.problem, .culprit = settings.culprit};
  }
  Parsed<Layout> layout = divide_bits(settings.value);
  if (!layout) {
    return layout;
  }
  const auto& epoch_text = settings.value.values[kEpoch];
  if (!epoch_text) {
    return {.problem = "The epoch is missing."};
  }
  const Parsed<Millis> epoch = parse_epoch(*epoch_text);
  if (!epoch) {
    return {.problem = epoch.problem, .culprit = *epoch_text};
  }
  const std::string_view tick_text = settings.value.values[kTick].value_or("1ms");
  const std::optional<Millis> tick = parse_tick(tick_text);
  if (!tick) {
    return {.problem = "The tick is a whole number with the unit ms or s, from 1ms to 3600s.",
            .culprit = tick_text};
  }
  layout.value.epoch = epoch.value;
  layout.value.tick = *tick;
  return layout;
}

// Whether the text is bare widths, such as 42/5/5/12, that add up to 64.
bool lists_64_bits(std::string_view text) {
  int total = 0;
  while (!text.empty() && total < 64) {
    const std::size_t end = std::min(text.find_first_of("/-+, "), text.size());
    const std::optional<int> width = parse_number(text.substr(0, end), 62);
    if (!width) {
      return false;
    }
    total += *width;
    text = trim(text.substr(end), "/-+, ");
  }
  return text.empty() && total == 64;
}

}  // namespace

Parsed<Layout> parse_layout(std::string_view text) {
  text = trim(text, kSeparators);
  if (text.find('=') != kNowhere) {
    return parse_fields(text);
  }
  for (const Preset& preset : kPresets) {
    if (same_word(preset.name, text)) {
      return parse_fields(preset.fields);
    }
  }
  return {.problem = "No preset has that name.",
          .hint = lists_64_bits(text) ? kSignBitHint : nullptr};
}

std::array<char, 192> format_layout(const Layout& layout) {
  std::array<char, 40> node{};
  if (layout.datacenter_bits > 0) {
    std::snprintf(node.data(), node.size(), " datacenter=%d worker=%d", layout.datacenter_bits,
                  layout.worker_bits());
  } else if (layout.node_bits > 0) {
    std::snprintf(node.data(), node.size(), " node=%d", layout.node_bits);
  }
  const bool seconds = layout.tick.count() % 1000 == 0;
  std::array<char, 192> text{};
  std::snprintf(text.data(), text.size(), "time=%d%s sequence=%d%s epoch=%.30s tick=%" PRId64 "%s",
                layout.time_bits, layout.sequence_above_node ? "" : node.data(),
                layout.sequence_bits, layout.sequence_above_node ? node.data() : "",
                format_epoch(layout.epoch).data(), layout.tick.count() / (seconds ? 1000 : 1),
                seconds ? "s" : "ms");
  return text;
}

}  // namespace snowflake
