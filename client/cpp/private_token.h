// How a user's commands get into a private server of theirs, given nothing but its address.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace rlserve {

// The token lies in /tmp/rlserve-UID/HOST:PORT, which its server keeps locked. No variable moves
// that folder, because the two commands may run in different environments.
class PrivateToken {
 public:
  // 128 random bits.
  static std::string Draw();
  // The token of this user's server at `address`, if one is running.
  static std::optional<std::string> Find(const std::string& address);
  // Lets Find succeed while the result lives. Null if the folder is unusable, or someone else's.
  static std::unique_ptr<PrivateToken> Publish(const std::string& address,
                                               const std::string& token);

  PrivateToken(const PrivateToken&) = delete;
  ~PrivateToken();

 private:
  PrivateToken(std::string path, int descriptor);

  std::string path_;
  int descriptor_;
};

}  // namespace rlserve
