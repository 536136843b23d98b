#include "server/access/tokens.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "core/secret_file.h"
#include "core/status.h"

namespace rlserve {
namespace {

// Nothing slows a guesser down, so a token must be too long to guess.
constexpr size_t kShortest = 16;
constexpr size_t kFewestDifferent = 6;

absl::Status CheckToken(const std::string& token, int line) {
  constexpr char kAdvice[] = "; make one with `openssl rand -hex 32`";
  if (!IsToken(token)) {
    return Invalid("the token on line ", line,
                   " may have only letters, digits and -._~+/=", kAdvice);
  }
  if (token.size() < kShortest || std::set(token.begin(), token.end()).size() < kFewestDifferent) {
    return Invalid("the token on line ", line, " is weak: it needs ", kShortest, " characters, ",
                   kFewestDifferent, " of them different", kAdvice);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tokens> Tokens::Parse(absl::string_view text) {
  Tokens tokens;
  for (auto& [line, words] : TokenLines(text)) {
    if (!ParseRole(words.front())) std::swap(words.front(), words.back());
    const std::optional<Role> role = ParseRole(words.front());
    if (!role || words.size() != 2) {
      return Invalid("line ", line,
                     " must be a role (observer, client or admin) and a token; a comment begins "
                     "with #");
    }
    RETURN_IF_ERROR(CheckToken(words.back(), line));
    const Digest digest = DigestOf(words.back());
    if (const auto twin = std::ranges::find(tokens.entries_, digest, &Entry::digest);
        twin != tokens.entries_.end()) {
      return Invalid("lines ", twin->line, " and ", line, " have the same token");
    }
    tokens.entries_.push_back({digest, *role, line});
  }
  return tokens;
}

std::optional<Role> Tokens::Find(absl::string_view token) const {
  const Digest digest = DigestOf(token);
  std::optional<Role> role;
  for (const Entry& entry : entries_) {
    if (CRYPTO_memcmp(digest.data(), entry.digest.data(), digest.size()) == 0) role = entry.role;
  }
  return role;
}

Tokens::Digest Tokens::DigestOf(absl::string_view token) {
  Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), digest.data());
  return digest;
}

}  // namespace rlserve
