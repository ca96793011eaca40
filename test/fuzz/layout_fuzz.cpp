#include "core/layout_text.hpp"
#include "fuzz/fuzz.hpp"

void snowflake::check_text(std::string_view text) {
  const Parsed<Layout> parsed = parse_layout(text);
  if (!accepted(parsed, text)) {
    return;
  }
  const Layout& layout = parsed.value;
  require(parse_layout(format_layout(layout).data()).value == layout, "it is read as written");
  require(layout.compose(layout.decode(layout.max_id())) == layout.max_id(), "fields fill the id");
  require(layout.starts_at() < layout.expires_at(), "it has some time");
  const IdRange all = layout.ids_between(Instant::min(), Instant::max());
  require(all.first == 0 && all.last == layout.max_id(), "all time holds all ids");
}
