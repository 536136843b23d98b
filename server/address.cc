#include "server/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include <cstring>
#include <memory>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "core/status.h"
#include "core/suggest.h"
#include "server/store/files.h"

namespace rlserve {

std::string Address::ToString() const {
  return absl::StrCat(absl::StrContains(host, ':') ? "[" + host + "]" : host, ":", port);
}

absl::StatusOr<Address> ListeningAddress(const std::string& text, const std::string& flag,
                                         bool beyond_loopback) {
  Address address;
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || colon == 0 ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return Invalid(flag, " is ", Quote(text), ", but takes HOST:PORT, such as 127.0.0.1:50051");
  }
  const std::string host(
      absl::StripSuffix(absl::StripPrefix(absl::string_view(text).substr(0, colon), "["), "]"));
  // One family, so that two servers cannot split "localhost" between them.
  const addrinfo hints{.ai_family = absl::StrContains(host, ':') ? AF_INET6 : AF_INET,
                       .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(host.c_str(), absl::StrCat(address.port).c_str(), &hints, &found)) {
    return Invalid(flag, " is ", Quote(text), ": ", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  char numeric[NI_MAXHOST] = {};
  getnameinfo(found->ai_addr, found->ai_addrlen, numeric, sizeof numeric, nullptr, 0,
              NI_NUMERICHOST);
  address.host = numeric;

  if (!beyond_loopback && !absl::StartsWith(address.host, "127.") && address.host != "::1") {
    return NotNow(
        flag, " ", text,
        " is not a loopback address, so it needs TLS (--tls-cert and --tls-key) and authentication "
        "(--tokens or --client-ca); pass --insecure to listen there without them");
  }
  // Neither gRPC nor cpp-httplib tells its caller why a port could not be had.
  const Descriptor probe(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int yes = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (bind(probe.get(), found->ai_addr, found->ai_addrlen) != 0) {
    return NotNow("cannot listen on ", address.ToString(), ": ", std::strerror(errno),
                  "; choose another address with ", flag);
  }
  return address;
}

}  // namespace rlserve
