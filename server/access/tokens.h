// The bearer tokens that a server accepts.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/access/roles.h"

namespace rlserve {

class Tokens {
 public:
  // Each line is a role and a token, in either order. An error gives the line's number, and none of
  // its words, since any of them may be a secret.
  static absl::StatusOr<Tokens> Parse(absl::string_view text);

  int size() const { return static_cast<int>(entries_.size()); }
  // The time that it takes does not depend on how much of a known token `token` shares.
  std::optional<Role> Find(absl::string_view token) const;

 private:
  // SHA-256, which gives every token the same length.
  using Digest = std::array<unsigned char, 32>;

  struct Entry {
    Digest digest;
    Role role;
    int line;
  };

  static Digest DigestOf(absl::string_view token);

  std::vector<Entry> entries_;
};

}  // namespace rlserve
