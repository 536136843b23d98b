// Where the server listens.
#pragma once

#include <string>

#include "absl/status/statusor.h"

namespace rlserve {

struct Address {
  std::string ToString() const;

  std::string host;  // Numeric.
  int port = 0;
};

// Resolves HOST:PORT to one address, and says why if the server may not or cannot listen there.
// `flag` is the option that the text came from. Unless `beyond_loopback`, it must be loopback.
absl::StatusOr<Address> ListeningAddress(const std::string& text, const std::string& flag,
                                         bool beyond_loopback);

}  // namespace rlserve
