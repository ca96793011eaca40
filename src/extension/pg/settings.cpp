#include "extension/pg/settings.hpp"

#include <climits>

#include "extension/pg/server.hpp"

namespace snowflake {
namespace {

bool auto_claim_setting;
bool own_write_setting;
int clock_tolerance_ms;
int max_clock_skew_ms;
int max_clock_jump_s;
int max_lease_s;
int wait_timeout_ms;
int max_keepers_setting;
int default_sequence_kind_setting;

constexpr std::array<config_enum_entry, 3> kSequenceKinds{
    {{"local", static_cast<int>(SequenceKind::kLocal), false},
     {"snowflake", static_cast<int>(SequenceKind::kSnowflake), false},
     {}}};

void define_integer(const char* name, const char* description, int* value, int initial, int least,
                    int unit, int most = INT_MAX) {
  *value = initial;
  DefineCustomIntVariable(name, description, nullptr, value, initial, least, most, PGC_SUSET, unit,
                          nullptr, nullptr, nullptr);
}

}  // namespace

void define_settings() {
  DefineCustomBoolVariable("snowflake.auto_claim",
                           "Lets the first call in a database claim a node from its own registry.",
                           nullptr, &auto_claim_setting, false, PGC_SUSET, 0, nullptr, nullptr,
                           nullptr);
  DefineCustomBoolVariable("snowflake.own_write", "On while the extension writes its own tables.",
                           nullptr, &own_write_setting, false, PGC_SUSET,
                           GUC_NO_SHOW_ALL | GUC_DISALLOW_IN_FILE, nullptr, nullptr, nullptr);
  define_integer("snowflake.clock_tolerance", "Longest backward clock step that is waited out.",
                 &clock_tolerance_ms, 5, 0, GUC_UNIT_MS);
  define_integer("snowflake.max_clock_skew",
                 "Furthest that a holder's clock may be from this registry's.", &max_clock_skew_ms,
                 5000, 1, GUC_UNIT_MS);
  define_integer("snowflake.max_clock_jump", "Longest forward clock step that is followed.",
                 &max_clock_jump_s, 30 * SECS_PER_DAY, 1, GUC_UNIT_S);
  constexpr int kLongest = kLongestLease / std::chrono::seconds{1};
  define_integer("snowflake.max_lease", "Longest lease that this registry grants.", &max_lease_s,
                 kLongest, 1, GUC_UNIT_S, kLongest);
  define_integer("snowflake.wait_timeout", "Longest wait for a lease, a tick or a range.",
                 &wait_timeout_ms, 15000, 1, GUC_UNIT_MS);
  define_integer("snowflake.max_keepers", "Most background workers that run at once.",
                 &max_keepers_setting, 3, 1, 0);
  DefineCustomEnumVariable("snowflake.default_sequence_kind",
                           "The kind that snowflake_sequences gives the sequence of a new key.",
                           nullptr, &default_sequence_kind_setting, kSequenceKinds[0].val,
                           kSequenceKinds.data(), PGC_USERSET, 0, nullptr, nullptr, nullptr);
  reserve_setting_prefix("snowflake");
}

bool auto_claim() { return auto_claim_setting; }
bool own_write() { return own_write_setting; }
Micros clock_tolerance() { return Millis{clock_tolerance_ms}; }
Micros max_clock_skew() { return Millis{max_clock_skew_ms}; }
Micros max_clock_jump() { return std::chrono::seconds{max_clock_jump_s}; }
Micros max_lease() { return std::chrono::seconds{max_lease_s}; }
Micros wait_timeout() { return Millis{wait_timeout_ms}; }
int max_keepers() { return max_keepers_setting; }
SequenceKind default_sequence_kind() {
  return static_cast<SequenceKind>(default_sequence_kind_setting);
}

}  // namespace snowflake
