#include "client/cpp/credentials.h"

#include <arpa/inet.h>

#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "client/cpp/private_token.h"
#include "core/secret_file.h"
#include "core/status.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

void Default(std::string& value, const char* variable) {
  if (!value.empty()) return;
  value = std::string(absl::StripAsciiWhitespace(absl::NullSafeStringView(std::getenv(variable))));
}

absl::Status Default(bool& value, const char* variable) {
  std::string text;
  Default(text, variable);
  if (value || text.empty() || absl::SimpleAtob(text, &value)) return absl::OkStatus();
  return Invalid(variable, " is ", Quote(text), ", but takes 1 or 0");
}

absl::Status AddEnvironment(Credentials& credentials) {
  Default(credentials.ca_file, "RLSERVE_CA");
  Default(credentials.tls_name, "RLSERVE_TLS_NAME");
  Default(credentials.cert_file, "RLSERVE_CERT");
  Default(credentials.key_file, "RLSERVE_KEY");
  if (credentials.token.empty() && credentials.token_file.empty()) {
    Default(credentials.token_file, "RLSERVE_TOKEN_FILE");
    Default(credentials.token, "RLSERVE_TOKEN");
  }
  RETURN_IF_ERROR(Default(credentials.tls, "RLSERVE_TLS"));
  return Default(credentials.insecure, "RLSERVE_INSECURE");
}

// gRPC would only log what is wrong with the file.
absl::StatusOr<std::string> ReadPem(const std::string& path, absl::string_view kind) {
  if (path.empty()) return "";
  ASSIGN_OR_RETURN(std::string text, ReadSecretFile(path));
  if (!absl::StrContains(text, absl::StrCat(kind, "-----")) ||
      absl::StrContains(text, "ENCRYPTED")) {
    return Invalid(path, " must hold a ", absl::AsciiStrToLower(kind),
                   " in PEM, with no passphrase");
  }
  return text;
}

}  // namespace

absl::StatusOr<Secrets> Secrets::Load(Credentials given, const std::string& address) {
  if (given == Credentials()) {
    if (std::optional<std::string> token = PrivateToken::Find(address)) {
      return Secrets{.source = {.token = *std::move(token)}};
    }
  }
  if (!given.ignore_environment) RETURN_IF_ERROR(AddEnvironment(given));
  given.tls |= !given.ca_file.empty() || !given.tls_name.empty() || !given.cert_file.empty();
  if (given.cert_file.empty() != given.key_file.empty()) {
    return Invalid("a client certificate and its key go together");
  }
  if (!given.token_file.empty()) {
    if (!given.token.empty()) return Invalid("give either a token or a token file, not both");
    ASSIGN_OR_RETURN(given.token, ReadTokenFile(given.token_file));
  }
  if (!given.token.empty() && !IsToken(given.token)) {
    return Invalid("a token may have only letters, digits and -._~+/=");
  }
  if (!given.token.empty() && !given.tls && !given.insecure && !IsLoopback(address)) {
    return NotNow("the token would travel to ", address,
                  " unencrypted; use TLS (--ca FILE, or --tls), or pass --insecure");
  }
  Secrets secrets{.source = given};
  ASSIGN_OR_RETURN(secrets.ca, ReadPem(given.ca_file, "CERTIFICATE"));
  ASSIGN_OR_RETURN(secrets.cert, ReadPem(given.cert_file, "CERTIFICATE"));
  ASSIGN_OR_RETURN(secrets.key, ReadPem(given.key_file, "PRIVATE KEY"));
  return secrets;
}

// gRPC reports these failures under one code, so only its wording tells them apart.
std::string Secrets::Diagnose(absl::string_view address, absl::string_view complaint) const {
  const std::string said = absl::AsciiStrToLower(complaint);
  const auto says = [&](const auto&... words) { return (absl::StrContains(said, words) || ...); };
  const std::string server = absl::StrCat("the server at ", address);
  if (says("certificate verify failed")) {
    return absl::StrCat("the certificate of ", server, " has expired, or is not from ",
                        ca.empty() ? "an authority that this system trusts" : source.ca_file,
                        "; give its authority's certificate with --ca");
  }
  if (says("is not in peer certificate")) {
    return absl::StrCat("the certificate of ", server,
                        " is for another name; use that name in the address or in --tls-name");
  }
  if (says("wrong version number", "packet length too long")) {
    return server + " does not use TLS; leave out --tls, --ca and --cert, and their variables";
  }
  if (!cert.empty() && says("empty address list", "secure subchannel")) {
    return absl::StrCat(source.key_file, " is not the key of ", source.cert_file);
  }
  if (says("socket closed", "reset by peer", "broken pipe", "alert", "handshake")) {
    return server + (!source.tls    ? " hung up; if it uses TLS, give --ca FILE or --tls"
                     : cert.empty() ? " hung up; does it use TLS?"
                                    : " hung up; it may not trust the certificate in --cert");
  }
  return absl::StrCat("no rlserve server answers at ", address, "; start one with `rlserve serve`");
}

absl::StatusOr<std::string> ReadTokenFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadSecretFile(path));
  const std::vector<TokenLine> lines = TokenLines(text);
  if (lines.size() == 1 && lines[0].words.size() == 1 && IsToken(lines[0].words[0])) {
    return lines[0].words[0];
  }
  return Invalid(path, " must hold one token, without its role");
}

bool IsLoopback(const std::string& address) {
  const std::string host = address.substr(0, address.rfind(':'));
  in_addr numeric;
  return host == "localhost" || host == "[::1]" ||
         (absl::StartsWith(host, "127.") && inet_pton(AF_INET, host.c_str(), &numeric) == 1);
}

}  // namespace rlserve
