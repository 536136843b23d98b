// How a client knows its server, and proves itself to it.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rlserve {

// What is left empty is taken from the environment variable beside it.
struct Credentials {
  bool operator==(const Credentials&) const = default;

  // Use TLS, as each of the next three implies.
  bool tls = false;  // RLSERVE_TLS
  // The authorities that vouch for the server, in PEM, instead of the system's.
  std::string ca_file;  // RLSERVE_CA
  // The name in the server's certificate, if that is not the host in its address.
  std::string tls_name;  // RLSERVE_TLS_NAME
  // For mutual TLS.
  std::string cert_file;  // RLSERVE_CERT
  std::string key_file;   // RLSERVE_KEY
  // One or the other. The file is read again when the server refuses its token.
  std::string token_file;  // RLSERVE_TOKEN_FILE
  std::string token;       // RLSERVE_TOKEN
  // Send the token even without TLS to an address other than loopback.
  bool insecure = false;  // RLSERVE_INSECURE
  bool ignore_environment = false;
};

// Credentials with their files read.
struct Secrets {
  // With no credentials given, a private server's token comes before the environment.
  static absl::StatusOr<Secrets> Load(Credentials given, const std::string& address);

  // What to do about gRPC's `complaint` at a first connection.
  std::string Diagnose(absl::string_view address, absl::string_view complaint) const;

  Credentials source;
  std::string ca;
  std::string cert;
  std::string key;
};

absl::StatusOr<std::string> ReadTokenFile(const std::string& path);

// Of HOST:PORT.
bool IsLoopback(const std::string& address);

}  // namespace rlserve
