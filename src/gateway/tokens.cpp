#include "gateway/tokens.hpp"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <sstream>

#include "client/segments.hpp"
#include "core/ascii.hpp"
#include "gateway/text.hpp"
#include "protocol/error.hpp"

namespace snowflake::gateway {
namespace {

using protocol::Error;

constexpr std::size_t kLargestFile = std::size_t{4} << 20;

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargestFile + 1, '\0');
  file.read(text.data(), std::ssize(text));
  if (!file.is_open() || file.bad()) {
    throw Error{"could not read tokens file \"" + path + "\": " + std::strerror(errno), "58030"};
  }
  if (!file.eof()) {
    throw Error{"tokens file \"" + path + "\" is larger than 4 MB", "54000"};
  }
  text.resize(file.gcount());
  return text;
}

// Makes every line end a newline, and what looks like a space a space. Files that were joined have
// byte-order marks in the middle.
std::string plain(std::string_view text) {
  constexpr auto kForms = std::to_array<std::pair<std::string_view, char>>({{"\r\n", '\n'},
                                                                            {"\r", '\n'},
                                                                            {"\uFEFF", ' '},
                                                                            {"\u00A0", ' '},
                                                                            {"\u200B", ' '},
                                                                            {"\u3000", ' '}});
  std::string result;
  while (!text.empty()) {
    const auto* form = std::find_if(kForms.begin(), kForms.end(),
                                    [&](const auto& each) { return text.starts_with(each.first); });
    result += form != kForms.end() ? form->second : text[0];
    text.remove_prefix(form != kForms.end() ? form->first.size() : 1);
  }
  return result;
}

// Whether a word without quotes begins or ends as those of CSV, YAML or a word processor do.
bool has_punctuation(std::string_view word) {
  constexpr auto kMarks = std::to_array<std::string_view>(
      {":", ",", ";", "|", "\"", "'", "`", "\u2018", "\u2019", "\u201C", "\u201D"});
  return word.starts_with('=') || word == "-" ||
         std::ranges::any_of(kMarks, [&](std::string_view mark) {
           return word.starts_with(mark) || word.ends_with(mark);
         });
}

// The words before a comment, each bare or between two quotes of one kind. Nothing if one is
// neither.
std::optional<std::vector<std::string_view>> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  while (!(line = trim(line)).empty() && !line.starts_with('#')) {
    const bool is_quoted = line.starts_with('"') || line.starts_with('\'');
    const std::size_t end = is_quoted ? line.find(line[0], 1) : line.find_first_of(" \t#");
    const std::string_view word = line.substr(0, end).substr(is_quoted ? 1 : 0);
    if (is_quoted ? end == std::string_view::npos || word.empty() : has_punctuation(word)) {
      return std::nullopt;
    }
    line.remove_prefix(word.size() + (is_quoted ? 2 : 0));
    if (!line.empty() && line.find_first_of(" \t#") != 0) {
      return std::nullopt;
    }
    words.push_back(word);
  }
  return words;
}

}  // namespace

Tokens::Digest Tokens::digest_of(std::string_view token) {
  Digest digest{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

std::size_t Tokens::load(const std::string& path) {
  std::istringstream lines(plain(read_file(path)));
  BySegment loaded;
  Lines first_lines;
  std::size_t count = 0;
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    const auto problem = [&](const char* what, const char* hint) {
      return Error{"line " + std::to_string(number) + " of tokens file \"" + path + "\" " + what,
                   "22P02", "", hint};
    };
    const auto words = words_of(line);
    const auto is_text = [](std::string_view word) {
      return is_utf8(word) && word.find('\0') == std::string_view::npos;
    };
    if (words ? !std::ranges::all_of(*words, is_text) : !is_text(line)) {
      throw problem("is not UTF-8", "Save the file as UTF-8.");
    }
    if (words && words->empty()) {
      continue;
    }
    if (!words || words->size() != 2) {
      throw problem(words ? "does not have two words" : "has punctuation around a word",
                    "Write a token, white space and a segment's name. Put a word that has spaces "
                    "or punctuation between \" and \". # starts a comment.");
    }
    const std::string segment{words->back()};
    if (segment.size() > client::kLongestName) {
      throw problem("has a name of over 63 bytes", "Write the token first, and then the name.");
    }
    loaded[segment].push_back(digest_of(words->front()));
    first_lines.emplace(segment, number);
    ++count;
  }
  const std::scoped_lock lock(mutex_);
  if (loaded.empty() && by_segment_.empty()) {
    throw Error{"tokens file \"" + path + "\" has no tokens, so it would guard nothing", "22P02",
                "", "Fill it, or leave out --tokens."};
  }
  for (const auto& [segment, digests] : by_segment_) {
    loaded.try_emplace(segment);
  }
  by_segment_.swap(loaded);
  first_lines_.swap(first_lines);
  return count;
}

bool Tokens::guards(std::string_view segment) const {
  const std::scoped_lock lock(mutex_);
  return by_segment_.contains(segment);
}

void Tokens::guard_if_given_as_token(const std::string& segment) {
  const Digest digest = digest_of(segment);
  const std::scoped_lock lock(mutex_);
  if (std::ranges::any_of(by_segment_, [&](const auto& entry) {
        return std::ranges::count(entry.second, digest) > 0;
      })) {
    by_segment_.try_emplace(segment);
  }
}

Tokens::Lines Tokens::first_lines() const {
  const std::scoped_lock lock(mutex_);
  return first_lines_;
}

bool Tokens::allows(std::string_view token, std::string_view segment) const {
  const Digest given = digest_of(token);
  const std::scoped_lock lock(mutex_);
  const auto listed = by_segment_.find(segment);
  if (listed == by_segment_.end()) {
    return false;
  }
  bool matches = false;
  for (const Digest& digest : listed->second) {
    matches |= CRYPTO_memcmp(digest.data(), given.data(), given.size()) == 0;
  }
  return matches;
}

}  // namespace snowflake::gateway
