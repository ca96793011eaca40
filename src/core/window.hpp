#pragma once

// The registry's arithmetic. Windows on one node id never overlap, because each starts at or after
// the node's mark: the end of the window before it.

#include "core/layout.hpp"

namespace snowflake {

// The ticks from `from` up to, but not including, `until`.
struct Window {
  Tick from;
  Tick until;

  bool operator==(const Window&) const = default;
};

// A window of the lease's length, but at least three ticks, cut off at the layout's end.
// `mark` is Tick{0} for a node id that was never granted.
Window grant_window(const Layout& layout, Tick mark, Instant clock, Micros lease);

// The end of a window after a heartbeat. It never moves back.
Tick renewed_until(const Layout& layout, Tick until, Instant clock, Micros lease);

// The end of a window whose holder made no id dated `unused_from` or later.
Tick released_until(const Layout& layout, Window window, Instant unused_from);

}  // namespace snowflake
