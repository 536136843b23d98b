#include "core/secret_file.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/status.h"

namespace rlserve {

absl::StatusOr<std::string> ReadSecretFile(const std::string& path) {
  constexpr size_t kMostBytes = 4 << 20;
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (file == nullptr) return absl::ErrnoToStatus(errno, "cannot open " + path);
  std::string text;
  while (std::feof(file.get()) == 0) {
    char piece[4096];
    text.append(piece, std::fread(piece, 1, sizeof piece, file.get()));
    if (std::ferror(file.get()) != 0) return absl::ErrnoToStatus(errno, "cannot read " + path);
    if (text.size() > kMostBytes) return Invalid(path, " is larger than 4 MiB");
  }
  if (absl::StrContains(text, '\0')) return Invalid(path, " is not text; save it as UTF-8");
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

std::vector<TokenLine> TokenLines(absl::string_view text) {
  const std::string plain = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  std::vector<TokenLine> lines;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(plain, '\n')) {
    std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t,:;\"'"), absl::SkipEmpty());
    words.erase(std::ranges::find(words, '#', [](const std::string& word) { return word[0]; }),
                words.end());
    ++number;
    if (!words.empty()) lines.push_back({number, std::move(words)});
  }
  return lines;
}

bool IsToken(absl::string_view word) {
  return !word.empty() && std::ranges::all_of(word, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("-._~+/=", c);
  });
}

}  // namespace rlserve
