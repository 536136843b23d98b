#include "server/web/http_access.h"

#include <arpa/inet.h>
#include <httplib.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "core/suggest.h"

namespace rlserve {
namespace {

// Of HOST or HOST:PORT, in the form in which names are compared.
std::string NameIn(absl::string_view host) {
  const absl::string_view name = absl::ConsumePrefix(&host, "[") ? host.substr(0, host.find(']'))
                                                                 : host.substr(0, host.find(':'));
  return absl::AsciiStrToLower(absl::StripSuffix(name, "."));
}

// A web page can point a name of its own at this port (DNS rebinding), and would then be allowed to
// read the answers. It cannot do so with an address, nor make a browser leave out the header.
bool IsExpected(const httplib::Request& request, const Gate& gate,
                const std::vector<std::string>& names) {
  if (!request.has_header("Host")) return true;
  const std::string name = NameIn(request.get_header_value("Host"));
  in6_addr ignored;
  return inet_pton(AF_INET, name.c_str(), &ignored) == 1 ||
         inet_pton(AF_INET6, name.c_str(), &ignored) == 1 || std::ranges::count(names, name) > 0 ||
         (gate.encrypts() && gate.tls()->Covers(name));
}

// Returns whether the request may go on, and otherwise answers it.
bool Admit(const httplib::Request& request, httplib::Response& response, const Gate& gate,
           const std::vector<std::string>& names) {
  const auto refuse = [&](int status, absl::string_view reason) {
    response.status = status;
    response.set_content(absl::StrCat(reason, "\n"), "text/plain");
    return false;
  };
  if (!IsExpected(request, gate, names)) {
    return refuse(403, absl::StrCat("the server is not known as ",
                                    Quote(NameIn(request.get_header_value("Host"))),
                                    "; start it with that name in --http-host"));
  }
  if (request.path == "/healthz" || gate.is_private()) return true;
  const auto* connection = static_cast<const SSL*>(request.ssl);
  const Caller caller{
      .token = Caller::TokenIn(request.get_header_value("Authorization")),
      .certified = connection != nullptr && SSL_get0_peer_certificate(connection) != nullptr};
  const absl::Status status = gate.Admit(caller, Role::kObserver, "this page");
  if (status.ok()) return true;
  if (!gate.wants_token()) return refuse(403, status.message());
  response.set_header("WWW-Authenticate", R"(Basic realm="rlserve: the password is your token")");
  response.set_header("WWW-Authenticate", R"(Bearer realm="rlserve")");
  return refuse(401, status.message());
}

// Newer versions of cpp-httplib hide its type.
[[maybe_unused]] SSL_CTX* OpenSslContext(SSL_CTX& context) { return &context; }
[[maybe_unused]] SSL_CTX* OpenSslContext(void* context) { return static_cast<SSL_CTX*>(context); }

// Each handshake takes its certificate and authorities from the gate's latest context.
void Configure(SSL_CTX* context, const Gate& gate) {
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // A resumed session would outlive the authority that vouched for its client.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_num_tickets(context, 0);
  // A bad certificate fails the handshake. Having none does not, so that health checks stay open.
  if (gate.wants_certificate()) SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  const auto use_latest = [](SSL* connection, int*, void* its_gate) {
    const std::shared_ptr<const Tls> tls = static_cast<const Gate*>(its_gate)->tls();
    return SSL_set_SSL_CTX(connection, tls->context()) != nullptr ? SSL_CLIENT_HELLO_SUCCESS
                                                                  : SSL_CLIENT_HELLO_ERROR;
  };
  SSL_CTX_set_client_hello_cb(context, use_latest, const_cast<Gate*>(&gate));
}

}  // namespace

std::unique_ptr<httplib::Server> GuardedHttpServer(const Gate& gate,
                                                   std::vector<std::string> hosts) {
  char machine[HOST_NAME_MAX + 1] = {};
  gethostname(machine, HOST_NAME_MAX);
  hosts.insert(hosts.end(), {"localhost", machine});
  std::ranges::transform(hosts, hosts.begin(), NameIn);

  std::unique_ptr<httplib::Server> server;
  if (gate.encrypts()) {
    server = std::make_unique<httplib::SSLServer>([&gate](auto&& context) {
      Configure(OpenSslContext(context), gate);
      return true;
    });
  } else {
    server = std::make_unique<httplib::Server>();
  }
  server->set_pre_routing_handler([&gate, names = std::move(hosts)](const httplib::Request& request,
                                                                    httplib::Response& response) {
    using enum httplib::Server::HandlerResponse;
    return Admit(request, response, gate, names) ? Unhandled : Handled;
  });
  return server;
}

}  // namespace rlserve
