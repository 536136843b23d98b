// Who may use a server. The command line fills this in, and does not link the server.
#pragma once

#include <string>
#include <vector>

namespace rlserve {

// With none of these, nothing is encrypted and every caller may do everything.
struct AccessOptions {
  // PEM files that turn on TLS for both ports.
  std::string certificate_file;
  std::string key_file;
  // A PEM file of authorities. Callers need a certificate from one of them.
  std::string client_ca_file;
  // What such a certificate allows where there are no tokens; empty stands for "client".
  std::string client_role;
  // Callers need one of its tokens, and have that token's role.
  std::string tokens_file;
  // Instead of the files: an admin's token, which guards the gRPC port alone.
  std::string private_token;
  // Further names by which the HTTP port may be reached.
  std::vector<std::string> http_hosts;
};

}  // namespace rlserve
