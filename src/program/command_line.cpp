#include "program/command_line.hpp"

#include <algorithm>
#include <cstring>

namespace snowflake::program {
namespace {

// The codes of the flags that have no letter follow this one.
constexpr int kHelpCode = 256;

void store(const Flag& flag) {
  // An unset shell variable must not quietly select a default node or registry.
  if (optarg != nullptr && *optarg == '\0' && flag.letter == 0) {
    throw UsageError{std::string("--") + flag.name + " is empty"};
  }
  flag.store(optarg != nullptr ? Text{optarg} : std::nullopt);
  if (optarg != nullptr && flag.is_secret) {
    std::fill_n(optarg, std::strlen(optarg), 'x');
  }
}

// A flag's value may be a secret, so only its name is quoted.
[[noreturn]] void refuse_flag(const std::string& word, bool lacks_value) {
  const std::string name = word.substr(0, word.starts_with("--") ? word.find_first_of("= ") : 2);
  throw UsageError{lacks_value ? name + " needs a value" : "invalid option " + name};
}

}  // namespace

Request read_command_line(int argc, char** argv, const std::vector<Flag>& flags,
                          const TakeWord& take) {
  std::string letters = "+:V";
  std::vector<option> list;
  for (const Flag& flag : flags) {
    const int code = flag.letter != 0 ? flag.letter : kHelpCode + 1 + static_cast<int>(list.size());
    list.push_back({flag.name, flag.argument, nullptr, code});
    if (flag.letter != 0) {
      letters.append(1, flag.letter).append(flag.argument == no_argument ? "" : ":");
    }
  }
  list.insert(
      list.end(),
      {{"help", no_argument, nullptr, kHelpCode}, {"version", no_argument, nullptr, 'V'}, {}});

  while (optind < argc) {
    const std::string word = argv[optind];
    const int code = getopt_long(argc, argv, letters.c_str(), list.data(), nullptr);
    if (code == kHelpCode || code == 'V' || word == "-?") {
      return code == 'V' ? Request::kVersion : Request::kHelp;
    }
    if (code == -1) {
      if (optind == argc || !take(argv + optind, word == "--")) {
        break;
      }
      ++optind;
    } else if (const auto found = std::ranges::find(list, code, &option::val);
               found != list.end()) {
      store(flags.at(found - list.begin()));
    } else {
      refuse_flag(word, code == ':');
    }
  }
  return Request::kRun;
}

}  // namespace snowflake::program
