#pragma once

// The tokens that guard segments. No message here quotes a line of the file.

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace snowflake::gateway {

class Tokens {
 public:
  // Returns how many lines there are. Throws protocol::Error, and then keeps the tokens it had.
  std::size_t load(const std::string& path);

  // A segment that a file has named stays guarded. Taking out its last token, or reading the file
  // while it is being written, must not open it to everyone.
  bool guards(std::string_view segment) const;

  // For a segment that exists. A line with its two words swapped must not leave the segment open.
  void guard_if_given_as_token(const std::string& segment);

  using Lines = std::map<std::string, int>;
  // Where the file first names each segment.
  Lines first_lines() const;

  bool allows(std::string_view token, std::string_view segment) const;

 private:
  // Digests have one length, so the time to compare them tells nothing of a token's.
  using Digest = std::array<unsigned char, 32>;
  using BySegment = std::map<std::string, std::vector<Digest>, std::less<>>;

  static Digest digest_of(std::string_view token);

  mutable std::mutex mutex_;
  BySegment by_segment_;
  Lines first_lines_;
};

}  // namespace snowflake::gateway
