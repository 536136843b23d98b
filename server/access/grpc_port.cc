// This uses gRPC's C API. Its C++ wrapper aborts when asked to authenticate calls without TLS, and
// has no way to replace a certificate with one that has been checked first.
#include "server/access/grpc_port.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <grpcpp/security/server_credentials.h>

#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "core/status.h"

namespace rlserve {
namespace {

absl::string_view View(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

// What gRPC's callbacks work with. gRPC owns it.
class Guard {
 public:
  Guard(const Gate& gate, Counters& counters) : gate_(gate), counters_(counters) {}

  // Called as each connection is accepted.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* guard, grpc_ssl_server_certificate_config** config) {
    Guard& self = *static_cast<Guard*>(guard);
    const std::shared_ptr<const Tls> tls = self.gate_.tls();
    if (std::exchange(self.fetched_, tls) == tls) {
      return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    }
    const auto& [certificate, key, client_ca] = tls->texts();
    const grpc_ssl_pem_key_cert_pair pair = {key.c_str(), certificate.c_str()};
    // gRPC asserts that there are authorities, even where it asks no client for a certificate.
    const std::string& authorities = client_ca.empty() ? certificate : client_ca;
    *config = grpc_ssl_server_certificate_config_create(authorities.c_str(), &pair, 1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  static void Process(void* guard, grpc_auth_context* context, const grpc_metadata* headers,
                      size_t count, grpc_process_auth_metadata_done_cb done, void* call) {
    const absl::Status status = static_cast<Guard*>(guard)->Judge(context, {headers, count});
    done(call, nullptr, 0, nullptr, 0, static_cast<grpc_status_code>(status.code()),
         std::string(status.message()).c_str());
  }

  static void Destroy(void* guard) { delete static_cast<Guard*>(guard); }

 private:
  absl::Status Judge(const grpc_auth_context* context, std::span<const grpc_metadata> headers) {
    if (!gate_.authenticates()) return absl::OkStatus();
    grpc_auth_property_iterator certificates =
        grpc_auth_context_find_properties_by_name(context, GRPC_X509_PEM_CERT_PROPERTY_NAME);
    Caller caller{.certified = grpc_auth_property_iterator_next(&certificates) != nullptr};
    absl::string_view path;
    for (const grpc_metadata& header : headers) {
      if (View(header.key) == ":path") path = View(header.value);
      if (View(header.key) == "authorization") caller.token = Caller::TokenIn(View(header.value));
    }
    const std::optional<Role> needed = RoleFor(path);
    if (!needed) {
      RETURN_IF_ERROR(gate_.Admit(caller, Role::kObserver, "an unknown method"));
      // At this code, grpcurl and others fall back to an older version of a service.
      return absl::UnimplementedError(
          "the server has no such method, or none that a role may call");
    }
    const absl::string_view method = path.substr(path.rfind('.') + 1);
    absl::Status status = gate_.Admit(caller, *needed, method);
    if (!status.ok()) counters_.methods[std::string(method)].Count(status.code(), {});
    return status;
  }

  const Gate& gate_;
  Counters& counters_;
  // gRPC holds a lock while it calls Fetch.
  std::shared_ptr<const Tls> fetched_;
};

// Owns credentials of the C API. In newer versions of gRPC its own class does that.
template <class Base = grpc::ServerCredentials, bool = std::is_abstract_v<Base>>
class Credentials final : public Base {
 public:
  explicit Credentials(grpc_server_credentials* credentials) : Base(credentials) {}
};

template <class Base>
class Credentials<Base, true> final : public Base {
 public:
  explicit Credentials(grpc_server_credentials* credentials) : credentials_(credentials) {}
  ~Credentials() override { grpc_server_credentials_release(credentials_); }

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_);
  }

  grpc_server_credentials* const credentials_;
};

}  // namespace

std::shared_ptr<grpc::ServerCredentials> GuardedCredentials(const Gate& gate, Counters& counters) {
  if (!gate.encrypts() && !gate.authenticates()) return grpc::InsecureServerCredentials();
  auto* guard = new Guard(gate, counters);
  // A handshake without a certificate succeeds, so that health checks stay open.
  const auto asked = gate.wants_certificate() ? GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY
                                              : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE;
  grpc_server_credentials* credentials =
      gate.encrypts() ? grpc_ssl_server_credentials_create_with_options(
                            grpc_ssl_server_credentials_create_options_using_config_fetcher(
                                asked, Guard::Fetch, guard))
                      : grpc_insecure_server_credentials_create();
  grpc_server_credentials_set_auth_metadata_processor(credentials,
                                                      {Guard::Process, Guard::Destroy, guard});
  return std::make_shared<Credentials<>>(credentials);
}

}  // namespace rlserve
