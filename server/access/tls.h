// A server's certificate and key, and the authorities that it trusts.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace rlserve {

// Immutable, and known to be sound.
class Tls {
 public:
  // In PEM. `client_ca` is empty unless clients are to show certificates.
  struct Texts {
    bool operator==(const Texts&) const = default;

    std::string certificate;
    std::string key;
    std::string client_ca;
  };

  // An error names the flag whose file is at fault.
  static absl::StatusOr<std::shared_ptr<const Tls>> Parse(Texts texts);

  // gRPC takes the texts, and the HTTP port the context.
  const Texts& texts() const { return texts_; }
  SSL_CTX* context() const { return context_.get(); }

  // Whether the certificate is for this host name.
  bool Covers(const std::string& host) const;
  bool expired() const;

 private:
  Texts texts_;
  std::shared_ptr<SSL_CTX> context_;
};

}  // namespace rlserve
