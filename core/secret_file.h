// Files of tokens, keys and certificates, as servers and clients read them.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rlserve {

// The text of a file or pipe, without a byte order mark. An error names the path.
absl::StatusOr<std::string> ReadSecretFile(const std::string& path);

struct TokenLine {
  int number = 0;
  std::vector<std::string> words;
};

// The lines that are neither blank nor comments. Spaces, commas, colons, semicolons and quotes part
// the words, and a word that begins with '#' begins a comment.
std::vector<TokenLine> TokenLines(absl::string_view text);

// Whether it has only the characters of a bearer token (RFC 6750, section 2.1).
bool IsToken(absl::string_view word);

}  // namespace rlserve
